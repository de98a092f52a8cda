"""Draws village.tif, the examples' input: roofs and a pond in a meadow, at 0.5 m."""

from pathlib import Path

import numpy as np
from osgeo import gdal, osr

BANDS = ["red", "green", "blue", "nir"]
MEADOW, ROOF, SHADOW = (50, 90, 45, 180), (190, 110, 90, 170), (25, 35, 30, 50)
POND = (30, 50, 70, 10)
SIZE = 64

rows, columns = np.mgrid[:SIZE, :SIZE]
pixels = np.full((SIZE, SIZE, len(BANDS)), MEADOW, np.uint8)
pixels[np.hypot(rows - 48, columns - 46) < 11] = POND
for top, left in [(5, 5), (7, 26), (4, 46), (26, 8), (45, 6)]:
    pixels[top + 2 : top + 14, left + 2 : left + 16] = SHADOW
    pixels[top : top + 12, left : left + 14] = ROOF
pixels += np.random.default_rng(0).integers(0, 4, (SIZE, SIZE, 1), np.uint8) * 3

gdal.UseExceptions()
options = ["COMPRESS=DEFLATE", "PHOTOMETRIC=RGB", "ALPHA=UNSPECIFIED"]
path = str(Path(__file__).with_name("village.tif"))
dataset = gdal.GetDriverByName("GTiff").Create(path, SIZE, SIZE, len(BANDS), options=options)
dataset.SetGeoTransform((500000, 0.5, 0, 5500000, 0, -0.5))
dataset.SetProjection(osr.GetUserInputAsWKT("EPSG:32633"))
for index, name in enumerate(BANDS):
    dataset.GetRasterBand(index + 1).SetDescription(name)
    dataset.GetRasterBand(index + 1).WriteArray(pixels[:, :, index])
dataset = None
