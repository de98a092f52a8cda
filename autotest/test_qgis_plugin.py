"""The QGIS plugin, against the command. QGIS is slow to start, so most tests share one session."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from command_support import assess, grid, hamlet
from front_end_support import features, write_inputs
from osgeo import gdal
from support import QGIS_PYTHON, ROOT, read, run
from tuning_support import clicks, houses, write_land, write_network

HERE = Path(__file__).parent
SUFFIXES = (".tif", ".gpkg")
ZIP = os.environ.get("HAMLET_QGIS_ZIP")  # from scripts/check-packages
MISSED = [roof for roof in houses() if roof[2]][:4]


@pytest.fixture(scope="module")
def folder(qgis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    write_inputs(folder)
    (folder / "scenes").mkdir()
    shutil.copy(folder / "scene.tif", folder / "scenes")
    plugins = folder / "profiles/default/python/plugins"
    shutil.unpack_archive(ZIP, plugins) if ZIP else shutil.copytree(ROOT / "qgis", plugins)
    settings = folder / "profiles/default/QGIS/QGIS3.ini"
    settings.parent.mkdir()
    settings.write_text("[PythonPlugins]\nhamlet=true\n")
    return folder


def in_qgis(folder, *command, fails=False, **env):
    env = {"QT_QPA_PLATFORM": "offscreen", "QGIS_CUSTOM_CONFIG_PATH": folder, **env}
    if ZIP:
        env |= {"GDAL_DRIVER_PATH": "disable", "PATH": "/usr/bin:/bin"}
    return run("timeout", 300, *command, env=env, cwd=folder, fails=fails)


@pytest.fixture(scope="module")
def session(folder):
    scene = str(folder / "scene.tif")
    huge = gdal.Translate(str(folder / "huge.vrt"), scene, width=30_000, height=30_000)
    huge.SetGeoTransform(grid(0.5))
    del huge
    hamlet("vrt", "huge.vrt", "--model", "toy.json", "-o", "huge_map.vrt", cwd=folder)
    gdal.Translate(str(folder / "pyramid.tif"), scene).BuildOverviews("AVERAGE", [2])
    gdal.VectorTranslate(str(folder / "reference.json"), str(folder / "labels.gpkg"))
    in_qgis(folder, QGIS_PYTHON, HERE / "qgis_plugin_session.py")
    return json.loads((folder / "session.json").read_text())


@pytest.fixture(scope="module")
def qgis_process():
    """Debian 12's script of that name adds a flag that the program refuses."""
    found = shutil.which("qgis_process", path=Path(QGIS_PYTHON).parent)
    return shutil.which(f"{found}.bin") or found or pytest.skip("no qgis_process: install qgis")


# What each step of qgis_model.py writes, and the command that must give the same.
STEPS = {
    "train.json": "train ../scene.tif ../labels.gpkg --field kind --from ../toy.json",
    "layer.vrt": "vrt ../scene.tif --model train.json",
    "sample.gpkg": "sample layer.vrt -n 12 --seed 3",
    "assess.json": "assess layer.vrt ../labels.gpkg --field kind",
    "polygons.gpkg": "polygons layer.vrt --merge 45m --fill-holes",
    "buildings.gpkg": "buildings ../scene.tif --model train.json",
    "extents.gpkg": "extents buildings.gpkg --small-settlement 10",
    "zones.gpkg": "zones hamlet://../scene.tif?product=density&model=train.json ../wards.gpkg",
    "map": "map ../scene.tif --model train.json --zones ../wards.gpkg",
}


def contents(path):
    if path.is_dir():
        return {each.name: contents(each) for each in path.iterdir() if each.suffix in SUFFIXES}
    if path.suffix == ".json":
        return json.loads(path.read_text())
    dataset = gdal.OpenEx(str(path))
    if dataset.RasterCount:
        return dataset.GetGeoTransform(), dataset.ReadRaster()
    found = [features(path, layer) for layer in range(dataset.GetLayerCount())]
    assert all(found), path
    return found


def test_qgis_process_runs_every_algorithm_as_the_command_does(folder, session, qgis_process):
    """One model chains them all. QGIS is given only the library, and no GDAL plugin."""
    chained = re.findall(r'"hamlet:(\w+)"', (folder / "all.model3").read_text())
    assert set(chained) == set(session["help"])
    ours, theirs = folder / "by_command", folder / "by_qgis"
    ours.mkdir(), theirs.mkdir()
    values = ["SCENE=scene.tif", "LABELS=labels.gpkg", "WARDS=wards.gpkg"]
    values += [f"{Path(name).stem}:OUTPUT={theirs / name}" for name in STEPS]
    in_qgis(folder, qgis_process, "run", "all.model3", "--", *values, GDAL_DRIVER_PATH="disable")
    for name, line in STEPS.items():
        if line.startswith("assess"):
            (ours / name).write_text(hamlet(*line.split(), "--json", cwd=ours).stdout)
        else:
            hamlet(*line.split(), "-o", name, cwd=ours)
        assert contents(theirs / name) == contents(ours / name), name


def test_a_district_and_a_folder_of_scenes(folder, session):
    assert json.loads(session["map"]["JSON"])["buildings"] == 24
    assert session["map"]["renderers"] == {
        "Settlement": "paletted",
        "Density": "singlebandpseudocolor",
        "Extents": "categorizedSymbol",
        "Buildings": "singleSymbol",
        "Zones": "singleSymbol",
    }
    assert "renderers" not in session["unloaded"] and session["unloaded"]["BUILDING_COUNT"] > 0
    names = ("district/settlement.tif", "settlement.vrt", "folder.vrt")
    assert len({bytes(gdal.Open(str(folder / name)).ReadRaster()) for name in names}) == 1


def test_layers_in_memory(folder, session):
    flags = ["--field", "kind", "--from", "toy.json"]
    hamlet("train", "scenes", "labels.gpkg", *flags, "-o", "own.json", cwd=folder)
    assert (folder / "model.json").read_text() == (folder / "own.json").read_text()
    scores = assess(folder / "map.tif", folder / "labels.gpkg", "--field", "kind")
    assert json.loads((folder / "memory.json").read_text()) == scores
    assert session["memory"]["F1"] == scores["f1"]


def test_unsaved_edits_and_selections_count(session):
    assert session["edited"]["USERS_ACCURACY"] == 1 > session["memory"]["USERS_ACCURACY"]
    (zone,) = features(session["selection"]["OUTPUT"])
    assert json.loads(zone)["properties"]["kind"] == "E"


def test_no_output_replaces_an_input_layers_file(folder, session):
    for name in "onto_filtered", "onto_selected", "onto_reference":
        assert "is an input" in session[name]["error"], name
    assert len(features(folder / "wards.gpkg")) == len(features(folder / "reference.json")) == 2


def test_a_raster_layers_options_and_nodata_hold(folder, session):
    for zone in (json.loads(each)["properties"] for each in features(folder / "nodata.gpkg")):
        assert zone["unseen_m2"] / zone["area_m2"] == pytest.approx(5 / 8, rel=1e-3)
    assert "hidden has several nodata values" in session["nodata_range"]["error"]
    for name in "option.vrt", "options/settlement.tif":  # QGIS has removed its temporary files
        assert gdal.Open(str(folder / name)).ReadAsArray().any()
    for name in "option.vrt", "options/settlement.tif":
        assert gdal.Open(str(folder / name)).GetMetadataItem("source_size") == "128x128"


def test_dialogs_have_plain_labels_and_show_defaults(folder, session):
    dialogs = session["dialogs"]
    assert dialogs["map"]["NIR"] == ["Number of the near-infrared band", None]
    assert dialogs["map"]["MODEL"] == ["Model file (default: builtin)", None]
    assert dialogs["buildings"]["MIN_AREA"] == ["Smallest building", "3m2"]
    assert dialogs["sample"]["NUMBER"][1] == 400 and dialogs["train"]["WORDS"][1] == 32
    assert session["defaults"]["error"] is None
    assert "from_hash" in json.loads((folder / "defaults.json").read_text())["training"]


def test_messages_name_a_layer_and_not_its_copy(session):
    assert "my labels has no field" in session["misnamed"]["error"]
    assert session["doubtful"]["warnings"][0].endswith("feature 2 of my labels")


def test_a_refusal_names_the_box_that_replaces_results(session):
    assert session["again"]["error"].endswith("tick 'Replace earlier results' to replace it")


def test_tables_keep_their_columns_in_the_log(folder, session):
    printed = hamlet("assess", "map.tif", "labels.gpkg", "--field", "kind", "-q", cwd=folder).stdout
    shown = session["memory"]["text"]
    assert "  " in printed and "  " not in shown
    assert shown.replace("\N{NO-BREAK SPACE}", " ") == printed


def test_results_are_styled(session):
    assert session["settlement"]["renderer"] == "paletted"
    for name, band in [("probability", 2), ("density", 1)]:
        assert (session[name]["renderer"], session[name]["bands"]) == (
            "singlebandpseudocolor",
            [band],
        )
    assert session["extents"]["renderer"] == "categorizedSymbol"


def test_errors_cancelling_and_help(folder, session):
    assert (session["buildings"]["error"], session["buildings"]["progress"]) == (None, 100)
    assert "--merge" in session["refused"]["error"] and "far" in session["refused"]["error"]
    assert "not both" in session["ambiguous"]["error"]
    assert "Cancelled" in session["cancelled"]["error"]
    assert not [*folder.glob("refused*"), *folder.glob("cancelled*"), *folder.glob(".hamlet*")]
    assert all(len(text) > 200 for text in session["help"].values())


@pytest.fixture(scope="module")
def window(folder):
    """QGIS asks its home for news as it starts, so it is given no network."""
    offline = ["unshare", "--map-root-user", "--net"]
    program = shutil.which("qgis", path=Path(QGIS_PYTHON).parent)
    if not program or not shutil.which("xvfb-run"):
        pytest.skip("no window for QGIS: install qgis, xvfb and xauth")
    if subprocess.run([*offline, "true"], capture_output=True).returncode:
        pytest.skip("unshare cannot keep QGIS off the network")
    write_land(folder / "roofs.tif", houses())
    write_network(folder / "blind.json")
    (folder / "clicks.json").write_text(json.dumps(clicks(MISSED)))
    words = [program, "--nologo", "--code", HERE / "qgis_window_session.py"]
    in_qgis(folder, *offline, "xvfb-run", "--auto-servernum", *words, QT_QPA_PLATFORM="xcb")
    return json.loads((folder / "window.json").read_text())


def test_the_dialogs(window, session):
    assert window["district"] == session["map"]["renderers"]
    assert window["batch"] == [0, 24]


def test_a_district_is_outlines_over_the_imagery(window):
    assert window["tree"] == [
        ["Zones", True],
        ["Extents", True],
        ["Buildings", True],
        ["Density", False],
        ["Settlement", False],
        ["scene", True],
    ]
    assert 0.5 < window["imagery_showing"] < 0.99
    assert window["classes"] == [["other", 0], ["settlement", 140]]
    west, east = window["zone_labels"]
    assert re.fullmatch(r"W\n[1-9][\d,]* buildings", west) and east == "E\n0 buildings"


def test_a_district_can_be_corrected(folder, window):
    assert window["district_correction"] == {"Corrected map": str(folder / "marks_1.vrt")}
    flags = ["--field", "kind", "--from", "toy.json"]
    hamlet("train", "scene.tif", "marks.gpkg", *flags, "-o", "marked.json", cwd=folder)
    expected = read(folder / "scene.tif", "settlement", model=folder / "marked.json")
    assert (gdal.Open(str(folder / "marks_1.vrt")).ReadAsArray() == expected).all()


def test_the_correction_loop(folder, window):
    correction = window["correction"]
    assert correction["choices"] == [{"other": "other"}, {"settlement": "settlement"}]
    assert correction["source"] == str(folder / "fixes_1.vrt")
    flags = ["--field", "kind", "--from", "builtin"]
    hamlet("train", "scene.tif", "fixes.gpkg", *flags, "-o", "fixed.json", cwd=folder)
    expected = read(folder / "scene.tif", "settlement", model=folder / "fixed.json").sum()
    assert correction["cells"][0] < correction["cells"][1] == expected


def test_clicked_roofs_are_outlined(folder, window):
    assert window["clicks"]["source"] == str(folder / "missed_1_roofs.vrt")
    assert window["clicks"]["colours"] > 1
    roofs = gdal.Open(window["clicks"]["source"]).ReadAsArray()
    assert all(roofs[2 * y + 6, 2 * x + 6] == 1 for x, y, _ in MISSED)


def test_counting_squares(window):
    counting = window["counting"]
    assert counting["shown"] == ["squares: clicks", "scene"] and counting["is_restored"]
    assert counting["counts"] == list(range(1, 13)) and counting["resumed"] == 13
    assert "model.json" in counting["last_words"] and counting["is_at_last"]
    assert counting["estimates"][0] == pytest.approx(counting["estimates"][1])


def test_labelling_a_sample(window):
    assert window["sample"]["labels"] == ["other", "settlement", None, None, None, None]
    assert window["sample"]["status"] == "Point 3 of 6"


def test_qgis_process_gives_figures(folder, qgis_process):
    values = ["INPUT=scene.tif", "MODEL=toy.json", f"OUTPUT={folder}/roofs.gpkg"]
    words = [qgis_process, "--json", "run", "hamlet:buildings", "--", *values]
    printed = in_qgis(folder, *words).stdout
    assert json.loads(printed)["results"]["BUILDINGS"] == len(features(folder / "roofs.gpkg")) == 24


def test_a_built_in_model_can_be_named(folder, qgis_process):
    values = ["INPUT=scene.tif", "MODEL=builtin:textures", f"OUTPUT={folder}/textures.vrt"]
    in_qgis(folder, qgis_process, "run", "hamlet:layer", "--", *values)
    assert "builtin:textures" in (folder / "textures.hamlet").read_text()


GET_ONNX_RUNTIME = """
import sys
from qgis.core import QgsApplication
application = QgsApplication([], False)
application.initQgis()
sys.path.insert(0, "profiles/default/python/plugins")
from hamlet.onnx_runtime import Download
download = Download(None)
assert download.run(), download.problem
"""


@pytest.mark.skipif(not ZIP, reason="it downloads, so only scripts/check-packages runs it")
def test_the_zip_gets_onnx_runtime_for_adapting(folder, qgis_process):
    values = ["INPUT=scene.tif", "ADAPT=true", f"OUTPUT={folder}/adapted"]
    words = [qgis_process, "run", "hamlet:map", "--", *values]
    assert "Plugins > Hamlet > Get ONNX Runtime" in in_qgis(folder, *words, fails=True).stderr
    in_qgis(folder, QGIS_PYTHON, "-c", GET_ONNX_RUNTIME)
    in_qgis(folder, *words)
    assert (folder / "adapted" / "model.json").exists()


def test_it_says_how_to_install_hamlet(folder, qgis_process):
    if ZIP or "libhamlet" in run("/sbin/ldconfig", "-p").stdout:
        pytest.skip("Hamlet is in the plugin, or installed in the system")
    words = [qgis_process, "run", "hamlet:layer", "--", "INPUT=scene.tif", "OUTPUT=none.vrt"]
    result = in_qgis(folder, *words, fails=True, PATH="/usr/bin:/bin", GDAL_DRIVER_PATH="disable")
    assert "cmake --install" in result.stdout + result.stderr
