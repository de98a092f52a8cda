"""CUDA as it is installed: drivers that do not suit, and processes that use the GPU themselves."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from command_support import hamlet
from scenes import write_town
from support import ROOT, run, url


def build_driver(folder, version):
    """A stand-in for NVIDIA's library, which says what CUDA it runs and no more."""
    if not shutil.which("cc"):
        pytest.skip("no C compiler to make a driver with")
    source = f"int cuDriverGetVersion(int *version) {{ *version = {version}; return 0; }}"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    return {"LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")}


def test_a_driver_that_is_too_old_is_a_problem(tmp_path, gpu_problem):
    if gpu_problem and "no CUDA support" in gpu_problem:
        pytest.skip("this build has no CUDA support")
    env = build_driver(tmp_path, 10020)
    report = hamlet("doctor", env=env, fails=True).stdout
    assert re.search(
        r"^PROBLEM +GPU +the NVIDIA driver is too old: it runs CUDA 10.2", report, re.M
    )

    source = write_town(tmp_path / "a.tif", 32, 32)
    log = run("gdal_translate", url(source, "settlement"), tmp_path / "b.tif", env=env).stderr
    assert re.search(r"Warning.*using the CPU, because the NVIDIA driver is too old", log)
    name = url(source, "settlement", device="cuda")
    assert "too old" in run("gdal_translate", name, tmp_path / "c.tif", env=env, fails=True).stderr


KEEPS_CONTEXT = """
import ctypes, sys
from osgeo import gdal
gdal.UseExceptions()
driver, own = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
def current():
    context = ctypes.c_void_p()
    assert driver.cuCtxGetCurrent(ctypes.byref(context)) == 0
    return context.value
assert driver.cuInit(0) == 0
if sys.argv[1] == "own":
    assert driver.cuCtxCreate_v2(ctypes.byref(own), 0, 0) == 0
for name in sys.argv[2:]:
    dataset = gdal.Open(name)
    dataset.ReadRaster()
    assert current() == own.value, name
    del dataset
    assert current() == own.value, name
"""


@pytest.mark.parametrize("context", ["own", "none"])
@pytest.mark.parametrize("threads", ["1", "4"])
def test_a_read_leaves_the_callers_context_as_it_was(tmp_path, gpu, context, threads):
    source = write_town(tmp_path / "a.tif", 64, 64)
    names = [
        url(source, name, device="cuda") for name in ("density", "features", "components", "psrm")
    ]
    names.append(url(source, "ndvi", red=1, nir=2, device="cuda"))
    run(sys.executable, "-c", KEEPS_CONTEXT, context, *names, env={"GDAL_NUM_THREADS": threads})


@pytest.mark.parametrize(
    ("nvcc", "expected"),
    [
        ("11.5.119", "75-real;80-real;80-virtual"),
        ("11.8.89", "75-real;80-real;90-real;90-virtual"),
        ("12.4.131", "75-real;80-real;90a-real;90-virtual"),
        ("13.0.88", "75-real;80-real;90a-real;100-real;120-real;90-virtual"),
    ],
)
def test_the_default_architectures_are_those_that_nvcc_knows(tmp_path, nvcc, expected):
    script = tmp_path / "choose.cmake"
    script.write_text(
        f'include("{ROOT}/cmake/CudaArchitectures.cmake")\n'
        f'hamlet_cuda_architectures({nvcc} chosen)\nmessage(STATUS "${{chosen}}")'
    )
    assert run("cmake", "-P", script).stdout == f"-- {expected}\n"
