"""What the tests of the Python package share. Importing it skips a module if Dask is missing."""

import sys

import numpy as np
import pytest
from support import ROOT, write_raster

pytest.importorskip("dask.array", reason="Dask is not installed")
pytest.importorskip("distributed", reason="Dask distributed is not installed")

PACKAGE = ROOT / "python"
sys.path.insert(0, str(PACKAGE))

TRANSFORM = (500000, 0.5, 0, 4000000, 0, -0.5)


def write_scene(path, height, width, seed=0):
    """Red, green, blue and NIR in patches of different contrast, with a corner of nodata."""
    random = np.random.default_rng(seed)

    def squares(side, *planes):
        values = random.uniform(-1, 1, (*planes, height // side + 1, width // side + 1))
        return values.repeat(side, -2).repeat(side, -1)[..., :height, :width]

    pixels = (128 + 110 * squares(70) ** 2 * squares(9, 4)).astype(np.uint8)
    pixels[:, :40, :60] = 0
    options = ["TILED=YES", "PHOTOMETRIC=RGB", "ALPHA=UNSPECIFIED"]
    return write_raster(path, pixels, nodata=0, transform=TRANSFORM, epsg=32633, options=options)
