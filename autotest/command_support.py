"""What the tests of the command and of other programs share."""

import json

import numpy as np
from osgeo import gdal, ogr, osr
from support import read, run, write_raster

UTM, WEST, NORTH = 32633, 500_000, 5_400_000


def grid(pixel_size):
    return (WEST, pixel_size, 0, NORTH, 0, -pixel_size)


def crs_of(epsg):
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(epsg)
    crs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return crs


def box(left, top, right, bottom):
    """A rectangle in metres east and south of the grids' corner, as WKT in UTM."""
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    return f"POLYGON(({','.join(f'{WEST + x} {NORTH - y}' for x, y in corners)}))"


def write_layer(path, shapes, classes=None, *, epsg=UTM, layer="labels"):
    """Writes WKT that is in UTM to a layer in any CRS, with a field `kind` if there are classes."""
    name = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".geojson": "GeoJSON"}[path.suffix]
    driver = ogr.GetDriverByName(name)
    dataset = driver.Open(str(path), 1) if path.exists() else driver.CreateDataSource(str(path))
    table = dataset.CreateLayer(layer, crs_of(epsg) if epsg else None)
    if classes:
        types = {int: ogr.OFTInteger, float: ogr.OFTReal, str: ogr.OFTString}
        table.CreateField(ogr.FieldDefn("kind", types[type(classes[0])]))
    for i, wkt in enumerate(shapes):
        geometry = ogr.CreateGeometryFromWkt(wkt)
        if epsg and epsg != UTM:
            geometry.Transform(osr.CoordinateTransformation(crs_of(UTM), crs_of(epsg)))
        feature = ogr.Feature(table.GetLayerDefn())
        feature.SetGeometry(geometry)
        if classes and classes[i] is not None:
            feature["kind"] = classes[i]
        table.CreateFeature(feature)
    return path


def write_map(path, classes, cell_size=8, **options):
    pixels = np.asarray(classes, np.uint8)
    return write_raster(path, pixels, nodata=255, transform=grid(cell_size), epsg=UTM, **options)


def name_classes(path, *names):
    dataset = gdal.Open(path)
    dataset.GetRasterBand(1).SetCategoryNames(list(names))


def write_scene(path, height=400, width=600):
    """Red, green, blue and near infrared at 0.5 m: a town in the west, and a plain in the east."""
    random = np.random.default_rng(1)
    rows, columns = np.indices((height, width))
    roofs = random.integers(60, 250, (3, height // 28 + 1, width // 28 + 1))
    built = (rows % 28 < 18) & (columns % 28 < 20) & (columns < width // 2)
    ground = np.array([70, 110, 60]).reshape(3, 1, 1)
    visible = np.where(built, roofs[:, rows // 28, columns // 28], ground)
    near_infrared = np.where(built, 70, 120 + 100 * rows / height)
    pixels = np.vstack([visible, [near_infrared]]) + random.integers(0, 5, (4, height, width))
    options = ["PHOTOMETRIC=RGB", "ALPHA=UNSPECIFIED", "TILED=YES"]
    write_raster(path, pixels.astype(np.uint8), transform=grid(0.5), epsg=UTM, options=options)
    dataset = gdal.Open(str(path), gdal.GA_Update)
    dataset.GetRasterBand(4).SetDescription("NIR")
    return path


def middle_threshold(scene, **options):
    """A threshold that gives a map with both classes, whatever the built-in model makes of it."""
    return float(np.median(read(scene, "probability", **options)[1]))


def hamlet(*words, **options):
    return run("hamlet", *words, **options)


def refusal(*words, **options):
    """The one line of error that a command fails with."""
    lines = hamlet(*words, fails=True, **options).stderr.splitlines()
    errors = [line for line in lines if not line.startswith("hamlet: warning: ")]
    assert len(errors) == 1 and errors[0].startswith("hamlet: error: "), lines
    return errors[0]


def assess(*words):
    return json.loads(hamlet("assess", *words, "--json").stdout)
