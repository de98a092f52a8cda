"""The Python package's functions, against the command."""

import inspect
import json
import os
import re
import signal
import sys
import threading

import numpy as np
import pytest
from command_support import NORTH, UTM, WEST, assess, grid
from command_support import hamlet as command
from front_end_support import KINDS, SHAPES, features, write_inputs
from osgeo import gdal, ogr
from support import ROOT, importing_from, run

sys.path.insert(0, str(ROOT / "python"))
import hamlet


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path)


def files_in_memory():
    return [name for name in gdal.ReadDirRecursive("/vsimem/") or () if not name.endswith("/")]


def python(script, **env):
    return run(sys.executable, "-c", script, env=importing_from(ROOT / "python") | env).stdout


def test_every_command_has_a_function_with_its_flags():
    for name, described in hamlet.library.commands().items():
        parameters = inspect.signature(getattr(hamlet, name)).parameters
        keywords = {key.rstrip("_") for key, p in parameters.items() if p.kind == p.KEYWORD_ONLY}
        flags = {flag["name"].replace("-", "_") for flag in described["flags"]}
        assert keywords - {"progress"} == flags, name
        assert ("options" in parameters) == bool(described["product_options"]), name


def test_results_are_the_commands():
    result = hamlet.assess("map.tif", "labels.gpkg", field="kind")
    assert result == assess("map.tif", "labels.gpkg", "--field", "kind")
    assert result.text == command("assess", "map.tif", "labels.gpkg", "--field=kind", "-q").stdout

    assert hamlet.sample("map.tif", 12, seed=3, output="a.gpkg")["count"] == 12
    command("sample", "map.tif", "-n", 12, "--seed", 3, "-o", "b.gpkg")
    assert features("a.gpkg") == features("b.gpkg")

    printed = command("info", "scene.tif", "--bands", "3,2,1", "--model", "toy.json", "--json")
    assert hamlet.info("scene.tif", bands=(3, 2, 1), model="toy.json") == json.loads(printed.stdout)


def test_buildings_are_outlined_and_counted():
    assert hamlet.buildings("scene.tif", model="toy.json", output="roofs.gpkg")["buildings"] == 24
    found = hamlet.extents("roofs.gpkg", small_settlement=10, output="towns.gpkg")
    assert found["types"]["small_settlement"]["building_count"] == 24
    density = hamlet.open("scene.tif", "density", model="toy.json")
    total = hamlet.zones(density, "wards.gpkg", output="wards.csv")["totals"]["count"]
    assert total == pytest.approx(density.ReadAsArray()[0].sum(), rel=1e-4)
    assert hamlet.zones("map.tif", grid=64, output="grid.gpkg")["zones"] >= 4
    wards = ogr.Open("wards.gpkg")
    assert hamlet.map("scene.tif", zones=wards, model="toy.json", output="all")["buildings"] == 24


@pytest.mark.parametrize(
    "keywords, count",
    [
        ({"fill_holes": True}, 2),
        ({"merge": 45}, 1),
        ({"merge": "0.045km"}, 1),
        ({"min_area": 4000.0}, 0),
        ({"class_": 0, "area": np.array([WEST, NORTH - 128, WEST + 60, NORTH])}, 1),
    ],
)
def test_keywords(keywords, count):
    assert hamlet.polygons("map.tif", output="a.gpkg", **keywords)["settlements"] == count


def test_errors_and_warnings(capfd):
    with pytest.raises(hamlet.HamletError, match=r"missing\.tif"):
        hamlet.polygons("missing.tif", output="a.gpkg")
    with pytest.raises(hamlet.HamletError, match="no flag --modle"):
        hamlet.info("scene.tif", modle="toy.json")
    with pytest.raises(TypeError, match="not ndarray"):
        hamlet.info(np.zeros((3, 8, 8)))
    with open("points.csv", "w") as file:
        file.write(f"x,y,kind\n{WEST + 4},{NORTH - 4},1\n{WEST + 36},{NORTH - 4},0\n,,1\n")
    with pytest.warns(hamlet.HamletWarning) as caught:
        assert hamlet.assess("map.tif", "points.csv", field="kind")["overall_accuracy"] == 1
    assert caught[0].filename == __file__
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", ["gdal", "memory", "rasterio", "warped", "xarray"])
def test_imagery_of_every_kind(kind):
    image = gdal.Open("scene.tif")
    if kind == "memory":
        image = gdal.Translate("", image, format="MEM")
    elif kind == "xarray":
        centres = np.arange(256) / 2 + 0.25
        image = pytest.importorskip("xarray").DataArray(
            image.ReadAsArray().T,
            dims=("x", "y", "band"),
            coords={"x": WEST + centres, "y": NORTH - centres},
            attrs={"crs": f"EPSG:{UTM}"},
        )
    elif kind != "gdal":
        image = pytest.importorskip("rasterio").open("scene.tif")
        if kind == "warped":
            image = pytest.importorskip("rasterio.vrt").WarpedVRT(image)
    before = files_in_memory()
    assert hamlet.info(image)["resolved"] == hamlet.info("scene.tif")["resolved"]
    hamlet.polygons(hamlet.open(image, model="toy.json"), output="a.gpkg")
    command("polygons", "hamlet://scene.tif?product=settlement&model=toy.json", "-o", "b.gpkg")
    assert features("a.gpkg") == features("b.gpkg") != []
    assert files_in_memory() == before


def test_messages_name_objects_and_not_their_copies():
    xarray, geopandas = pytest.importorskip("xarray"), pytest.importorskip("geopandas")
    image = xarray.DataArray(gdal.Open("scene.tif").ReadAsArray(), dims=("band", "y", "x"))
    for function in (hamlet.info, hamlet.open):
        with pytest.raises(hamlet.HamletError, match=r"^the DataArray has no band 7"):
            function(image, bands=7)
        with pytest.raises(TypeError, match="exclude takes no DataArray"):
            function("scene.tif", exclude=image)
    with pytest.raises(hamlet.HamletError, match=r"^the DataArray has 3 bands"):
        hamlet.polygons(image, output="a.gpkg")
    swapped = geopandas.GeoDataFrame(
        {"kind": KINDS[::-1]}, geometry=geopandas.GeoSeries.from_wkt(SHAPES, crs=UTM)
    )
    with pytest.warns(hamlet.HamletWarning, match="feature 2 of the GeoDataFrame$"):
        hamlet.train("scene.tif", swapped, field="kind", from_="toy.json", output="a.json")


@pytest.mark.parametrize("dtype", ["int8", ">u2", "float16", "int64"])
def test_arrays_need_no_gdal_array(dtype, monkeypatch):
    """That module fails under a newer NumPy than it was built for."""
    xarray, _ = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    monkeypatch.setitem(sys.modules, "osgeo.gdal_array", None)
    monkeypatch.delattr("osgeo.gdal_array")
    image = xarray.DataArray(np.array([[[1, 30]], [[3, 10]]], dtype), dims=("band", "y", "x"))
    assert hamlet.open_xarray(image, "ndvi", red=1, nir=2).values.tolist() == [[[0.5, -0.5]]]


def test_a_slice_of_a_lazy_array_keeps_its_place():
    pytest.importorskip("dask.array"), pytest.importorskip("xarray")
    lazy = hamlet.open_xarray(gdal.Open("scene.tif"), model="toy.json")
    hamlet.polygons(lazy[0, 4:, 2:], output="a.gpkg")
    dataset = ogr.Open("a.gpkg")
    assert dataset.GetLayer().GetExtent() == (WEST + 16, WEST + 48, NORTH - 128, NORTH - 32)
    with pytest.raises(hamlet.HamletError, match="evenly spaced"):
        hamlet.polygons(lazy[0, [0, 1, 5]], output="b.gpkg")


@pytest.mark.parametrize("kind", ["dataset", "layer", "geopandas"])
def test_labels_of_every_kind(kind):
    labels = dataset = ogr.Open("labels.gpkg")
    if kind == "layer":
        labels = dataset.GetLayer()
    elif kind == "geopandas":
        geopandas = pytest.importorskip("geopandas")
        shapes = geopandas.GeoSeries.from_wkt(SHAPES, crs=UTM).to_crs(4326)
        labels = geopandas.GeoDataFrame({"kind": KINDS, "note": [1.5, None]}, geometry=shapes)
    found = hamlet.assess("map.tif", labels, field="kind", area=labels)
    assert found == hamlet.assess("map.tif", "labels.gpkg", field="kind")


def test_ctrl_c_stops_a_command_while_other_threads_run():
    huge = gdal.Translate("huge.vrt", "scene.tif", width=200_000, height=200_000)
    huge.SetGeoTransform(grid(0.5))
    huge.FlushCache()
    lazy, before, running = hamlet.open(huge, model="toy.json"), os.listdir(), threading.Event()
    threading.Thread(target=lambda: running.wait() and os.kill(os.getpid(), signal.SIGINT)).start()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        hamlet.polygons(lazy, output="a.gpkg", progress=lambda share: running.set())
    signal.signal(signal.SIGINT, handler)
    assert os.listdir() == before


def test_the_bar(capsys):
    hamlet.polygons("map.tif", output="a.gpkg", progress=True)
    assert capsys.readouterr().err.endswith(f"\rhamlet polygons [{'#' * 30}] 100%\n")


def test_importing_registers_the_driver_and_needs_no_extras():
    script = """
import sys
sys.modules.update(dask=None, xarray=None, numpy=None, onnxruntime=None)
import hamlet
from osgeo import gdal
print(gdal.Open("hamlet://scene.tif?product=settlement").RasterXSize)
print(hamlet.polygons("map.tif", output="a.gpkg")["settlements"])
try:
    hamlet.open_array
except ImportError as error:
    print(error)
"""
    assert python(script, GDAL_DRIVER_PATH="disable").startswith("16\n2\nhamlet.open_array needs")


def test_the_manuals_examples():
    pytest.importorskip("geopandas"), pytest.importorskip("rasterio")
    page = (ROOT / "docs" / "python.md").read_text()
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)
    assert names["scores"]["f1"] > 0.9
    assert names["found"]["settlements"] == len(names["towns"]) == 1
