"""Fixtures for all tests. HAMLET_BUILD names the build folder; by default, build/."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

# GDAL looks for plugins when it is imported.
os.environ.setdefault("HAMLET_BUILD", str(Path(__file__).parent.parent / "build"))
os.environ["GDAL_DRIVER_PATH"] = os.path.abspath(f"{os.environ['HAMLET_BUILD']}/gdalplugins")

from osgeo import gdal
from server import serve
from support import BUILD, DATA, QGIS_PYTHON, ROOT, SANITIZED

os.environ["PATH"] = f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}"
gdal.UseExceptions()

# scripts/test puts ONNX Runtime's wheel here.
WHEELS = str(BUILD / "wheels")
sys.path.append(WHEELS)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), WHEELS]))


@pytest.fixture(scope="session")
def gpu_problem():
    """Why the GPU cannot be used, or None if it can."""
    probe = "/vsimem/gpu_probe.tif"
    gdal.GetDriverByName("GTiff").Create(probe, 1, 1).FlushCache()
    try:
        gdal.Open(f"hamlet://{probe}?product=lm_responses&device=cuda").ReadRaster()
    except RuntimeError as error:
        if os.environ.get("HAMLET_TEST_DEVICE") == "cuda":
            raise
        return str(error)
    return None


@pytest.fixture
def gpu(gpu_problem):
    """Skips the test where there is no GPU."""
    if gpu_problem:
        pytest.skip(f"no GPU: {gpu_problem}")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Runs the test on both devices."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture(scope="session")
def data():
    """Gives the path of a file or folder of the real imagery, or skips the test."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"no real imagery: {name} is not in HAMLET_DATA")
        return DATA / name

    return find


@pytest.fixture(scope="session")
def builtin_pixel_size():
    return json.loads((ROOT / "models" / "builtin.json").read_text())["pixel_size"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The test's folder, as GDAL reaches it over HTTP on loopback."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serve(tmp_path) as name:
        yield name


@pytest.fixture(scope="session")
def qgis():
    """QGIS can load only a plugin that was built for its own GDAL."""
    if SANITIZED:
        pytest.skip("QGIS does not run under the sanitizers")
    probe = (
        "from importlib.util import find_spec; from osgeo import gdal;"
        "print(find_spec('qgis') and find_spec('qgis').origin and gdal.VersionInfo())"
    )
    found = os.path.exists(QGIS_PYTHON) and subprocess.run(
        [QGIS_PYTHON, "-c", probe], capture_output=True
    )
    version = found.stdout.decode().strip() if found else ""
    if not version.isdigit():
        pytest.skip("no QGIS: install python3-qgis and qgis-providers")
    if version != gdal.VersionInfo():
        pytest.skip("QGIS uses another GDAL than this build")
