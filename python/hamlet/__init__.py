"""Hamlet's products as lazy Dask and xarray arrays. `python -m hamlet.cluster` maps a mosaic."""

from importlib.util import find_spec

if find_spec("osgeo") is None:
    raise ImportError(
        "hamlet needs the Python bindings of the GDAL that has the plugin: install python3-gdal "
        "(and make a venv with --system-site-packages), or conda's gdal"
    )

from hamlet.arrays import open_array, open_xarray
from hamlet.product import HamletError

__all__ = ["HamletError", "open_array", "open_xarray"]
