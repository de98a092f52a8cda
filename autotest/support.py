"""What the tests share."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import numpy as np
from osgeo import gdal, gdal_array, osr

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("HAMLET_BUILD", ROOT / "build")).resolve()
DATA = Path(os.environ.get("HAMLET_DATA", ROOT.parent / "shared" / "data")).resolve()
GOLDEN = ROOT / "tests" / "golden"
QGIS_PYTHON = sys.executable if Path(sys.prefix, "bin", "qgis").exists() else "/usr/bin/python3"
SANITIZED = "san" in os.environ.get("LD_PRELOAD", "")


def url(source, product, **options):
    pairs = {"product": product, **options}
    query = "&".join(f"{key}={quote(str(value), safe='/,:')}" for key, value in pairs.items())
    return f"hamlet://{source}?{query}"


def read(source, product, **options):
    return gdal.Open(url(source, product, **options)).ReadAsArray()


def write_raster(path, pixels, *, nodata=None, transform=None, epsg=None, options=()):
    """Writes rows x columns, or bands x rows x columns, as a GeoTIFF, and returns its path."""
    planes = np.asarray(pixels).reshape(-1, *np.shape(pixels)[-2:])
    count, height, width = planes.shape
    data_type = gdal_array.NumericTypeCodeToGDALTypeCode(planes.dtype)
    driver = gdal.GetDriverByName("GTiff")
    dataset = driver.Create(str(path), width, height, count, data_type, list(options))
    if transform:
        dataset.SetGeoTransform(transform)
    if epsg:
        crs = osr.SpatialReference()
        crs.ImportFromEPSG(epsg)
        dataset.SetSpatialRef(crs)
    for number, plane in enumerate(planes, 1):
        if nodata is not None:
            dataset.GetRasterBand(number).SetNoDataValue(nodata)
        dataset.GetRasterBand(number).WriteArray(plane)
    return str(path)


def importing_from(folder):
    """The environment in which a child process looks there first for Python's modules."""
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ["PYTHONPATH"]])}


def run(*command, fails=False, env=None, cwd=None):
    """Runs a command, which must succeed, or with `fails` must fail without crashing."""
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=600,
    )
    assert result.returncode > 0 if fails else result.returncode == 0, result.stdout + result.stderr
    return result


@contextlib.contextmanager
def config(**options):
    """Sets GDAL's config options for a while."""
    before = {key: gdal.GetConfigOption(key) for key in options}
    try:
        for key, value in options.items():
            gdal.SetConfigOption(key, str(value))
        yield
    finally:
        for key, value in before.items():
            gdal.SetConfigOption(key, value)


def pixels_computed(log, what):
    """Adds up the lines "computed N pixels of WHAT on DEVICE" that CPL_DEBUG=HAMLET prints."""
    return sum(int(n) for n in re.findall(rf"computed (\d+) pixels of {what} on", log))


def pixels_decoded(log):
    return sum(int(n) for n in re.findall(r"decoded (\d+) pixels", log))


class Log:
    """What the plugin reports on this thread while it is used as a context manager."""

    def __init__(self):
        self.text = ""
        self.warnings = []
        self._stack = contextlib.ExitStack()

    def __enter__(self):
        self._stack.enter_context(config(CPL_DEBUG="HAMLET"))
        gdal.PushErrorHandler(self._handle)
        self._stack.callback(gdal.PopErrorHandler)
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def _handle(self, kind, number, message):
        self.text += message + "\n"
        if kind == gdal.CE_Warning:
            self.warnings.append(message)

    def computed(self, what="records"):
        return pixels_computed(self.text, what)

    def decoded(self):
        return pixels_decoded(self.text)
