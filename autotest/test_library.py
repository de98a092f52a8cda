"""The C API: its results, errors and open datasets, its exports, and its one engine."""

import contextlib
import ctypes
import json
import os
import re
import shutil
import sys
import threading

import numpy as np
import pytest
from command_support import (
    UTM,
    assess,
    box,
    crs_of,
    hamlet,
    middle_threshold,
    write_layer,
    write_map,
    write_scene,
)
from library import PATH, call, commands, lib, open_product
from osgeo import gdal, ogr
from support import BUILD, ROOT, pixels_computed, run, url

PLUGIN = BUILD / "gdalplugins" / "gdal_HAMLET.so"
HALVES = np.tile(np.arange(10) < 5, (10, 1))
TEXTURES = "builtin:textures"
FAST = ["--features", "colour,structure", "--classifier", "svm"]


@contextlib.contextmanager
def messages():
    seen = []
    gdal.PushErrorHandler(lambda *message: seen.append(message))
    gdal.SetCurrentErrorHandlerCatchDebug(False)
    try:
        yield seen
    finally:
        gdal.PopErrorHandler()


def in_memory(path):
    return gdal.GetDriverByName("MEM").CreateCopy("", gdal.Open(str(path)))


def layer_in_memory(*shapes):
    dataset = gdal.GetDriverByName("Memory").Create("", 0, 0, 0, gdal.GDT_Unknown)
    layer = dataset.CreateLayer("shapes", crs_of(UTM))
    for wkt in shapes:
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetGeometry(ogr.CreateGeometryFromWkt(wkt))
        layer.CreateFeature(feature)
    return dataset


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_scene(tmp_path_factory.mktemp("scene") / "scene.tif", 160, 320)


def exports(path):
    return {
        line.split()[-1] for line in run("nm", "-D", "--defined-only", path).stdout.splitlines()
    }


def test_only_the_public_functions_are_exported():
    header = (ROOT / "include" / "hamlet.h").read_text()
    declared = set(re.findall(r"^(?!typedef)\w.*?\b(Hamlet\w+)(?:\(|; +/\*)", header, re.MULTILINE))
    assert exports(PATH) == declared | {"GDALRegister_HAMLET", "hm_driver_kit_for"}
    assert exports(PLUGIN) == {"GDALRegister_HAMLET"}
    assert "[libhamlet.so.0]" in run("readelf", "-d", PATH).stdout


def test_the_description_has_every_flag_of_the_help():
    for command in commands():
        flags = command["flags"] + command["product_options"]
        listed = re.findall(r"^  (?:-., )?--([\w-]+)", hamlet(command["name"], "-h").stdout, re.M)
        names = {flag["name"].replace("_", "-") for flag in flags}
        assert names == set(listed) - {"help", "quiet", "json"}


def test_results_are_the_commands_and_nothing_is_printed(tmp_path, capfd):
    source = write_map(tmp_path / "map.tif", HALVES)
    reference = write_map(tmp_path / "reference.tif", HALVES.T)
    with messages() as seen:
        assert call("assess", [source, reference]) == assess(source, reference)
        made = call("polygons", [source], "-o", tmp_path / "out.gpkg")
    assert made["settlements"] == 1 and made["area_m2"] == pytest.approx(3200 / 0.9996**2)
    assert seen == [] and capfd.readouterr() == ("", "")


def test_one_error_with_a_code(tmp_path):
    source = write_map(tmp_path / "map.tif", HALVES)
    for code, command, operands, *words in [
        (gdal.CPLE_IllegalArg, "paint", []),
        (gdal.CPLE_IllegalArg, "polygons", [source], "--merge", "far"),
        (gdal.CPLE_OpenFailed, "polygons", [tmp_path / "none.tif"], "-o", tmp_path / "a.gpkg"),
        (gdal.CPLE_FileIO, "polygons", [source], "-f", "GPKG", "-o", source),
    ]:
        with messages() as seen:
            assert call(command, operands, *words) is None
        assert [message[:2] for message in seen] == [(gdal.CE_Failure, code)]


def test_a_missing_output_is_one_error():
    for command in commands():
        if any(flag["name"] == "output" for flag in command["flags"]):
            with messages() as seen:
                assert call(command["name"], ["a.tif"] * command["least_operands"]) is None
            [(_, code, text)] = seen
            assert code == gdal.CPLE_IllegalArg and text.startswith("name the output with -o")


def test_every_command_prints_json(tmp_path):
    source = write_map(tmp_path / "map.tif", HALVES)
    assert all("--json" in hamlet(each["name"], "-h").stdout for each in commands())
    printed = hamlet("polygons", source, "-o", tmp_path / "a.gpkg", "--json").stdout
    assert json.loads(printed)["settlements"] == 1
    refused = hamlet("polygons", source, "-o", "-", "-f", "CSV", "--json", fails=True)
    assert "--json needs standard output" in refused.stderr


def test_warnings_reach_the_callers_handler(tmp_path):
    source = write_map(tmp_path / "map.tif", HALVES)
    with messages() as seen:
        assert call("polygons", [source], "--pixel-size", "1m", "-o", tmp_path / "out.gpkg")
    [(level, _, text)] = seen
    assert level == gdal.CE_Warning and "--pixel-size is not used" in text


def test_progress_and_cancelling(tmp_path, scene):
    labels = write_layer(tmp_path / "labels.gpkg", [box(0, 0, 80, 80), box(80, 0, 160, 80)], [1, 0])
    words = [[scene, labels], "--field", "kind", *FAST, "-o", tmp_path / "model.json"]
    with messages() as seen:
        assert call("train", *words, progress=lambda done: done < 0.5) is None
    assert [message[:2] for message in seen] == [(gdal.CE_Failure, gdal.CPLE_UserInterrupt)]
    assert list(tmp_path.iterdir()) == [labels]
    steps = []
    assert call("train", *words, progress=lambda done: steps.append(done) or True) is not None
    assert steps == sorted(steps) and steps[-1] == 1


def test_cancelling_one_call_leaves_another_running(tmp_path):
    source = write_map(tmp_path / "map.tif", HALVES)
    both_begun, results = threading.Barrier(2), {}

    def work(goes_on):
        waited = []

        def progress(_):
            waited.append(waited or both_begun.wait(60))
            return goes_on

        with messages():
            output = tmp_path / f"{goes_on}.gpkg"
            results[goes_on] = call("polygons", [source], "-o", output, progress=progress)

    threads = [threading.Thread(target=work, args=[goes_on]) for goes_on in (True, False)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert results[True]["settlements"] == 1 and results[False] is None


def test_datasets_in_memory_give_what_their_files_do(tmp_path, scene):
    shapes, area = [box(0, 0, 80, 80)], [box(0, 0, 160, 72)]
    files = [write_layer(tmp_path / f"{i}.gpkg", s) for i, s in enumerate([shapes, area])]
    image, footprints, inside = in_memory(scene), layer_in_memory(*shapes), layer_in_memory(*area)
    call("train", [scene, files[0]], *FAST, "-o", tmp_path / "a.json", area=files[1])
    call("train", [image, footprints], *FAST, "-o", tmp_path / "b.json", area=inside)
    assert (tmp_path / "a.json").read_text() == (tmp_path / "b.json").read_text()

    for name, source in ("a.npy", scene), ("b.npy", image):
        call("psrm", [source, source], "--projections", 2, "-o", tmp_path / name)
    assert (tmp_path / "a.npy").read_bytes() == (tmp_path / "b.npy").read_bytes()
    assert call("info", [image])["product"] == call("info", [scene])["product"]

    saved = write_map(tmp_path / "map.tif", HALVES)
    classes = in_memory(saved)
    assert call("assess", [classes, classes], area=inside) == assess(
        saved, saved, "--area", files[1]
    )
    assert not [name for name in gdal.ReadDir("/vsimem") or [] if "open-dataset" in name]


def test_a_product_of_a_dataset_in_memory(tmp_path, scene):
    threshold, image = middle_threshold(scene), in_memory(scene)
    product = open_product(image, f"threshold={threshold}")
    call("polygons", [product], "-o", tmp_path / "a.csv")
    with messages() as seen:
        assert call("vrt", [product], "-o", tmp_path / "a.vrt") is None
    assert "save it first" in seen[0][2]
    lib.GDALClose(product)
    hamlet("polygons", url(scene, "settlement", threshold=threshold), "-o", tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


@pytest.mark.parametrize("was_read", [False, True])
def test_a_product_with_open_options_has_its_probabilities(tmp_path, scene, was_read):
    options = {"threshold": middle_threshold(scene, model=TEXTURES), "model": TEXTURES}
    words = [f"{key}={value}" for key, value in options.items()]
    product = gdal.OpenEx(url(scene, "settlement"), open_options=words)
    if was_read:
        product.ReadRaster()
    assert call("polygons", [product], "-o", tmp_path / "a.csv")["settlements"] > 0
    hamlet("polygons", url(scene, "settlement", **options), "-o", tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


def test_a_product_keeps_the_model_that_it_was_opened_with(tmp_path, scene):
    model = tmp_path / "model.json"
    shutil.copy(ROOT / "models" / "builtin.json", model)
    threshold = middle_threshold(scene, model=model)
    product = gdal.Open(url(scene, "settlement", model=model, threshold=threshold))
    before = call("polygons", [product], "-o", tmp_path / "a.csv")["area_m2"]
    shutil.copy(ROOT / "models" / "network.json", model)
    assert call("polygons", [product], "-o", tmp_path / "b.csv")["area_m2"] == before > 0


def test_messages_name_open_datasets_as_the_caller_knows_them(tmp_path):
    classes = in_memory(write_map(tmp_path / "map.tif", HALVES))
    labels = layer_in_memory(box(0, 0, 40, 80))
    with messages() as seen:
        call("assess", [classes, labels], "--field", "kind")
        classes.SetDescription("my map")
        call("polygons", [classes], "--pixel-size", "1m", "-o", tmp_path / "a.csv")
    assert "input 2 has no field" in seen[0][2]
    assert seen[1][2] == "my map has a CRS, so --pixel-size is not used"


def test_an_open_file_counts_as_it_is_now(tmp_path):
    saved = write_map(tmp_path / "map.tif", HALVES)
    dataset = gdal.Open(str(saved))
    assert call("vrt", [dataset], "--product", "components", "-o", tmp_path / "parts.vrt")
    dataset.GetRasterBand(1).SetNoDataValue(1)
    assert call("assess", [dataset, saved])["unmapped_cells"] == 50
    with messages() as seen:
        assert call("polygons", [dataset], "-f", "GPKG", "-o", saved, "--overwrite") is None
    assert "is an input" in seen[0][2]

    labels = write_layer(tmp_path / "labels.gpkg", [box(0, 0, 40, 80), box(40, 0, 80, 80)], [1, 0])
    vectors = gdal.OpenEx(str(labels))
    vectors.GetLayer(0).SetAttributeFilter("kind = 1")
    with messages():
        assert call("assess", [tmp_path / "parts.vrt", vectors], "--field", "kind")["cells"] == 50


ONE_ENGINE = """
import ctypes as c, sys
order, path, name = sys.argv[1:]
if order == "plugin first":
    from osgeo import gdal
lib = c.CDLL(path)
if order == "library first":
    lib.GDALRegister_HAMLET()
from osgeo import gdal
lib.GDALRegister_HAMLET()
gdal.Open(name).ReadRaster()
print("then through the library", file=sys.stderr, flush=True)
lib.HamletRun.restype = c.c_void_p
words = (c.c_char_p * 4)(name.encode(), b"-o", b"/vsimem/a.gpkg", None)
assert lib.HamletRun(b"polygons", 0, None, words, None, None)
"""


@pytest.mark.parametrize("order", ["plugin first", "library first", "no plugin"])
def test_a_process_has_one_engine(scene, order):
    """What the driver computed, the library finds in the cache."""
    env = {"CPL_DEBUG": "HAMLET"} | ({"GDAL_DRIVER_PATH": "disable"} if "no" in order else {})
    log = run(sys.executable, "-c", ONE_ENGINE, order, PATH, url(scene, "settlement"), env=env)
    before, after = log.stderr.split("then through the library")
    assert pixels_computed(before, r"\w+") > 0 and pixels_computed(after, r"\w+") == 0


def test_the_library_is_plain_c_and_needs_no_driver(tmp_path, scene):
    assert "GDALDataset" not in re.sub(r"GDALDataset[A-Z]\w+", "", run("nm", "-DCu", PATH).stdout)
    shutil.copy(PATH, tmp_path / "libhamlet.so.0")
    folders = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("LD_LIBRARY_PATH")]))
    env = {"GDAL_DRIVER_PATH": "disable", "LD_LIBRARY_PATH": folders}
    name = url(scene, "settlement", threshold=middle_threshold(scene))
    hamlet("vrt", name, "-o", tmp_path / "map.vrt", env=env)
    assert f">/vsihamlet/{tmp_path}/map.hamlet<" in (tmp_path / "map.vrt").read_text()
    expected = hamlet("polygons", name, "-o", "-", "-f", "CSV").stdout
    for source in name, tmp_path / "map.hamlet", tmp_path / "map.vrt":
        assert hamlet("polygons", source, "-o", "-", "-f", "CSV", env=env).stdout == expected
        words = ["-f", "CSV", "-o", scene, "--overwrite"]
        assert "is an input" in hamlet("polygons", source, *words, env=env, fails=True).stderr


def test_a_plugin_of_another_release_is_refused():
    lib.hm_driver_kit_for.restype = ctypes.c_void_p
    with messages() as seen:
        assert lib.hm_driver_kit_for(b"0.0.1") is None
    assert "the plugin is of Hamlet 0.0.1" in seen[0][2]
