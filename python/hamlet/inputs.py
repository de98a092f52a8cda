"""Other libraries' rasters and vectors as things that GDAL can read.

None of those libraries is imported here: their objects are known by their attributes.
"""

from __future__ import annotations

import os
import uuid
import weakref
from typing import TYPE_CHECKING, Any, TypeAlias

from osgeo import gdal, ogr, osr

from hamlet.errors import HamletError, checked, gdal_errors

if TYPE_CHECKING:
    import geopandas
    import rasterio.io
    import xarray

Name: TypeAlias = "str | os.PathLike[str]"
Raster: TypeAlias = "Name | gdal.Dataset | rasterio.io.DatasetReader | xarray.DataArray"
Vectors: TypeAlias = "Name | gdal.Dataset | ogr.DataSource | ogr.Layer | geopandas.GeoDataFrame"

FIELD_TYPES = {"i": ogr.OFTInteger64, "u": ogr.OFTInteger64, "b": ogr.OFTInteger, "f": ogr.OFTReal}
# Pixels pass as bytes, since GDAL's gdal_array fails under a newer NumPy than it was built for.
PIXEL_TYPES = {
    "uint8": gdal.GDT_Byte,
    "uint16": gdal.GDT_UInt16,
    "int16": gdal.GDT_Int16,
    "uint32": gdal.GDT_UInt32,
    "int32": gdal.GDT_Int32,
    "uint64": gdal.GDT_UInt64,
    "int64": gdal.GDT_Int64,
    "float32": gdal.GDT_Float32,
    "float64": gdal.GDT_Float64,
}
WIDER_TYPES = {"bool": "uint8", "int8": "int16", "float16": "float32"}
AXES = [("y", "x"), ("lat", "lon"), ("latitude", "longitude")]


def _crs(text: str) -> osr.SpatialReference:
    crs = osr.SpatialReference()
    if crs.SetFromUserInput(text):
        raise HamletError(f"'{text}' is not a CRS: give WKT or a code such as EPSG:32633")
    crs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return crs


def _in_memory(pixels: Any, nodata: float | None, title: str) -> gdal.Dataset:  # noqa: ANN401
    """A copy of an array of bands x rows x columns. `title` is what messages call it."""
    dtype = WIDER_TYPES.get(pixels.dtype.name, pixels.dtype.name)  # in this machine's byte order
    data_type = PIXEL_TYPES.get(dtype)
    if data_type is None:
        raise HamletError(f"Hamlet reads no pixels of type {dtype}: convert them with astype()")
    count, height, width = pixels.shape
    dataset = checked(gdal.GetDriverByName("MEM").Create("", width, height, count, data_type))
    dataset.SetDescription(title)
    for number, plane in enumerate(pixels, 1):
        band = dataset.GetRasterBand(number)
        band.WriteRaster(0, 0, width, height, plane.astype(dtype, copy=False).tobytes())
        if nodata is not None:
            band.SetNoDataValue(float(nodata))
    return dataset


def _is_its_file(source: rasterio.io.DatasetReader) -> bool:
    """False for a MemoryFile, a WarpedVRT, an overview, or a file that is open for writing."""
    if source.mode != "r" or source.options or hasattr(source, "src_dataset"):
        return False
    return os.path.exists(source.name)


def _from_rasterio(source: rasterio.io.DatasetReader) -> str | gdal.Dataset:
    """rasterio may have a GDAL of its own, so its handle is of no use."""
    if _is_its_file(source):
        return source.name
    dataset = _in_memory(source.read(), source.nodata, "the rasterio dataset")
    if not source.transform.is_identity:
        dataset.SetGeoTransform(source.transform.to_gdal())
    if source.crs:
        dataset.SetSpatialRef(_crs(source.crs.to_wkt()))
    for i in range(source.count):
        band = dataset.GetRasterBand(i + 1)
        band.SetColorInterpretation(int(source.colorinterp[i]))
        band.SetDescription(source.descriptions[i] or "")
        band.SetScale(source.scales[i])
        band.SetOffset(source.offsets[i])
    if [flag.name for flag in source.mask_flag_enums[0]] == ["per_dataset"]:
        dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
        mask = dataset.GetRasterBand(1).GetMaskBand()
        mask.WriteRaster(0, 0, source.width, source.height, source.read_masks(1).tobytes())
    return dataset


def _edge_and_step(centres: xarray.DataArray) -> tuple[float, float]:
    values = centres.values.astype(float)
    step = (values[-1] - values[0]) / max(len(values) - 1, 1)
    if step == 0 or abs(values[1:] - values[:-1] - step).max() > abs(step) / 100:
        raise HamletError(
            f"the DataArray's {centres.name} needs two or more evenly spaced coordinates: "
            "put it on a regular grid"
        )
    return values[0] - step / 2, step


def _from_xarray(array: xarray.DataArray) -> gdal.Dataset:
    y, x = next((axes for axes in AXES if set(axes) <= set(array.dims)), (None, None))
    if x is None or array.ndim > 3:
        raise HamletError(
            f"a DataArray needs the dimensions y and x, and at most one more for its bands, "
            f"not {array.dims}"
        )
    facts = {**array.encoding, **array.attrs}
    mapping = array.coords.get(facts.get("grid_mapping", "spatial_ref"))
    place = {} if mapping is None else mapping.attrs

    pixels = array.transpose(..., y, x).values.reshape(-1, array.sizes[y], array.sizes[x])
    nodata = array.attrs.get("_FillValue", array.attrs.get("nodata"))
    dataset = _in_memory(pixels, nodata, "the DataArray")
    # The coordinates come first, since slicing leaves GeoTransform as it was.
    if x in array.coords and y in array.coords:
        (left, width), (top, height) = _edge_and_step(array[x]), _edge_and_step(array[y])
        dataset.SetGeoTransform((left, width, 0, top, 0, height))
    elif "GeoTransform" in place:
        dataset.SetGeoTransform([float(word) for word in place["GeoTransform"].split()])
    if crs := place.get("crs_wkt") or place.get("spatial_ref") or facts.get("crs"):
        dataset.SetSpatialRef(_crs(f"EPSG:{crs}" if isinstance(crs, int) else str(crs)))
    if "band_name" in array.coords:
        for number, name in enumerate(array["band_name"].values.flat, 1):
            dataset.GetRasterBand(number).SetDescription(str(name))
    if "class_names" in facts:
        dataset.GetRasterBand(1).SetCategoryNames(list(facts["class_names"]))
    return dataset


def _vectors_in_memory(title: str) -> gdal.Dataset:
    """`title` is what messages call it."""
    name = "MEM" if int(gdal.VersionInfo()) >= 3_11_00_00 else "Memory"
    dataset = gdal.GetDriverByName(name).Create("", 0, 0, 0, gdal.GDT_Unknown)
    dataset.SetDescription(title)
    return dataset


def _from_geopandas(frame: geopandas.GeoDataFrame) -> gdal.Dataset:
    dataset = _vectors_in_memory("the GeoDataFrame")
    layer = dataset.CreateLayer("features", _crs(frame.crs.to_wkt()) if frame.crs else None)
    columns = []
    for name, column in frame.drop(columns=frame.geometry.name).infer_objects().items():
        field_type = FIELD_TYPES.get(column.dtype.kind, ogr.OFTString)
        layer.CreateField(ogr.FieldDefn(str(name), field_type))
        convert = {ogr.OFTString: str, ogr.OFTReal: float}.get(field_type, int)
        cells = zip(column, column.isna(), strict=True)
        columns.append([None if missing else convert(value) for value, missing in cells])
    for shape, *values in zip(frame.geometry, *columns, strict=True):
        feature = ogr.Feature(layer.GetLayerDefn())
        if shape is not None and not shape.is_empty:
            feature.SetGeometry(ogr.CreateGeometryFromWkb(shape.wkb))
        for index, value in enumerate(values):
            if value is not None:
                feature.SetField(index, value)
        layer.CreateFeature(feature)
    return dataset


def for_gdal(thing: Any) -> str | gdal.MajorObject:  # noqa: ANN401
    """A dataset's name, or an open dataset."""
    if isinstance(thing, (str, os.PathLike)):
        return os.fspath(thing)
    if isinstance(thing, (gdal.Dataset, ogr.DataSource)):
        if not hasattr(thing, "this") or thing.this is None:
            raise HamletError("the dataset is closed: open it again, or give its name")
        return thing
    with gdal_errors():
        if isinstance(thing, ogr.Layer):
            dataset = _vectors_in_memory(f"the layer {thing.GetName()}")
            checked(dataset.CopyLayer(thing, thing.GetName()))
            return dataset
        if hasattr(thing, "read_masks"):
            return _from_rasterio(thing)
        if hasattr(thing, "dims") and hasattr(thing, "dtype"):
            return _from_xarray(thing)
        if hasattr(thing, "set_geometry"):
            return _from_geopandas(thing)
    raise TypeError(
        "Hamlet reads a path, a GDAL or rasterio dataset, a DataArray or a GeoDataFrame, "
        f"not {type(thing).__name__}"
    )


def is_list(value: object) -> bool:
    """True for an array of one dimension too, such as a GeoDataFrame's total_bounds."""
    return isinstance(value, (tuple, list)) or getattr(value, "ndim", None) == 1


def as_text(key: str, value: Any) -> str:  # noqa: ANN401
    """The value of a flag or an option that takes no open dataset."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if is_list(value):
        return ",".join(map(str, value))
    if any(hasattr(value, mark) for mark in ("this", "read_masks", "set_geometry", "dims")):
        raise TypeError(f"{key} takes no {type(value).__name__}: save it, and give its path")
    return str(value)


def _remove_files(folder: str) -> None:
    for name in gdal.ReadDir(folder) or ():
        gdal.Unlink(f"{folder}/{name}")


class MemoryFile:
    """An open raster under a name, which lasts as long as this object. Pixels are copied only if
    they are in no file."""

    def __init__(self, dataset: gdal.Dataset) -> None:
        has_file = dataset.GetDescription() and dataset.GetDriver().ShortName != "MEM"
        folder = f"/vsimem/hamlet-{uuid.uuid4().hex}"
        self.name = f"{folder}/image.{'vrt' if has_file else 'tif'}"
        self.title = dataset.GetDescription() or "the dataset"
        weakref.finalize(self, _remove_files, folder).atexit = False
        # GTiff would take a fourth band for alpha.
        last = dataset.GetRasterBand(dataset.RasterCount).GetColorInterpretation()
        options = [] if has_file or last == gdal.GCI_AlphaBand else ["ALPHA=UNSPECIFIED"]
        with gdal_errors():
            dataset.FlushCache()
            driver = gdal.GetDriverByName("VRT" if has_file else "GTiff")
            checked(driver.CreateCopy(self.name, dataset, options=options)).FlushCache()
