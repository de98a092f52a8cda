"""What the tests of the Python package and of the QGIS plugin share."""

import numpy as np
from command_support import UTM, box, grid, write_layer, write_map
from network_support import write_copying_network
from osgeo import ogr
from support import write_raster

SHAPES, KINDS = [box(0, 0, 32, 64), box(80, 0, 128, 64)], ["settlement", "other"]


def write_inputs(folder):
    """A scene with 24 roofs in its west, a model that finds them, labels, wards and a map."""
    image = np.random.default_rng(0).integers(1, 30, (3, 256, 256), np.uint8)
    rows, columns = np.indices((256, 256))
    image[:, (rows % 32 >= 4) & (columns % 32 >= 4) & (columns < 96)] = 230
    write_raster(folder / "scene.tif", image, transform=grid(0.5), epsg=UTM)
    write_copying_network(folder / "toy.json")
    write_layer(folder / "labels.gpkg", SHAPES, KINDS)
    write_layer(folder / "wards.gpkg", [box(0, 0, 64, 128), box(64, 0, 128, 128)], ["W", "E"])
    write_map(folder / "map.tif", np.indices((16, 16))[1] % 8 < 3)


def features(path, layer=0):
    dataset = ogr.Open(str(path))
    return [feature.ExportToJson() for feature in dataset.GetLayer(layer)]
