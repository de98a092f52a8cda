"""hamlet doctor."""

import re
import shutil
import subprocess

import pytest
from command_support import hamlet
from osgeo import gdal
from support import BUILD, run

PLUGIN = BUILD / "gdalplugins" / "gdal_HAMLET.so"


def problem(**env):
    """The one problem that the doctor finds, and its cure."""
    report = hamlet("doctor", env=env, fails=True).stdout
    [found] = re.findall(r"^PROBLEM +(.*)\n +cure: +(.*)", report, re.M)
    return found


def build_plugin(folder, source):
    if not shutil.which("cc"):
        pytest.skip("no C compiler to make a stray plugin with")
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / PLUGIN.name]
    subprocess.run(command, input=source, text=True, check=True)


def test_a_sound_installation(gpu_problem):
    report = hamlet("doctor").stdout
    assert f"running with GDAL {gdal.VersionInfo('RELEASE_NAME')}" in report
    assert re.search(rf"^ok +plugin +{re.escape(str(PLUGIN))}$", report, re.M)
    absent = "no NVIDIA driver is installed|no CUDA support|CUDA found no GPU"
    assert not gpu_problem or re.search(absent, gpu_problem)
    assert re.search(rf"^ok +GPU +{f'none.*({absent})' if gpu_problem else 'cuda'}", report, re.M)


def test_gdal_starts_silently_with_no_gpu():
    result = run("gdalinfo", "--formats", env={"CUDA_VISIBLE_DEVICES": ""})
    assert "HAMLET" in result.stdout and result.stderr == ""


def test_a_plugin_that_gdal_does_not_find(tmp_path):
    finding, cure = problem(GDAL_DRIVER_PATH=str(tmp_path))
    assert str(tmp_path) in finding and f'GDAL_DRIVER_PATH="{PLUGIN.parent}:' in cure
    assert "GDAL_SKIP" in problem(GDAL_SKIP="HAMLET")[1]

    subfolder = tmp_path / ".".join(gdal.VersionInfo("RELEASE_NAME").split(".")[:2])
    subfolder.mkdir()
    (tmp_path / PLUGIN.name).symlink_to(PLUGIN)
    assert problem(GDAL_DRIVER_PATH=str(tmp_path))[1].endswith(f"into {subfolder}")


def test_a_plugin_for_another_gdal(tmp_path):
    build_plugin(
        tmp_path,
        """int GDALCheckVersion(int, int, const char *);
           void GDALRegister_HAMLET(void) { GDALCheckVersion(3, 1, "HAMLET"); }""",
    )
    finding, cure = problem(GDAL_DRIVER_PATH=str(tmp_path))
    assert "compiled against GDAL 3.1" in finding and "build Hamlet against GDAL" in cure


def test_a_plugin_of_another_release_is_reported_and_not_used(tmp_path):
    build_plugin(
        tmp_path,
        """void *GDALCreateDriver(void);
           void GDALSetDescription(void *, const char *);
           int GDALSetMetadataItem(void *, const char *, const char *, const char *);
           int GDALRegisterDriver(void *);
           void GDALRegister_HAMLET(void) {
               void *driver = GDALCreateDriver();
               GDALSetDescription(driver, "HAMLET");
               GDALSetMetadataItem(driver, "HAMLET_VERSION", "0.0.1", "");
               GDALRegisterDriver(driver);
           }""",
    )
    assert problem(GDAL_DRIVER_PATH=str(tmp_path))[0].endswith("is of Hamlet 0.0.1")


def test_settings_that_cannot_work(tmp_path):
    report = hamlet("doctor", env={"HAMLET_DEVICE": "cuda:63"}, fails=True).stdout
    assert re.search(r"PROBLEM +GPU +HAMLET_DEVICE asks for one", report)
    (tmp_path / "file").touch()
    report = hamlet("doctor", "--config", "HAMLET_CACHE_DIR", tmp_path / "file", fails=True).stdout
    assert re.search(r"PROBLEM +cache", report)
    assert "gdal-bin" in problem(PATH=str(BUILD / "bin"))[1]
