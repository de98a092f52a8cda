"""What the tests of zones, extents and buildings share."""

import numpy as np
from command_support import UTM, grid, hamlet
from osgeo import gdal, ogr
from support import write_raster

TRUE = 1 / 0.9996**2  # square metres in one of UTM's, on its central meridian


def features_of(path):
    """The fields of each feature, with its geometry as `shape`."""
    dataset = ogr.Open(str(path))
    return [
        {**f.items(), "shape": f.GetGeometryRef() and f.GetGeometryRef().Clone()}
        for f in dataset.GetLayer(0)
    ]


def features_from(command, folder, *words, name="out.gpkg"):
    warnings = hamlet(command, *words, "-o", folder / name, "--overwrite").stderr
    assert not warnings or name.endswith(".shp"), warnings  # which shortens the fields' names
    return features_of(folder / name)


def write_density(path, counts, roof_areas=None, **place):
    """By default, cells are 8 m wide and each building has 100 m2."""
    bands = np.array([counts, counts * 100 if roof_areas is None else roof_areas], np.float32)
    write_raster(path, bands, **{"nodata": np.nan, "transform": grid(8), "epsg": UTM, **place})
    dataset = gdal.Open(str(path), gdal.GA_Update)
    for number, name in enumerate(["count", "roof_area"], 1):
        dataset.GetRasterBand(number).SetDescription(name)
    return path


def overlapping_pairs(shapes):
    boxes = np.array([shape.GetEnvelope() for shape in shapes])
    west, east, south, north = boxes.T
    near = (west[:, None] <= east) & (south[:, None] <= north)
    pairs = np.argwhere(np.triu(near & near.T, 1))
    return [(i, j) for i, j in pairs if shapes[i].Intersects(shapes[j])]
