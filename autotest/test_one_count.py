"""The headline, zones, settlements and buildings of hamlet map add up to one count, however the
work is cut up."""

import json
import resource
import signal
import subprocess

import numpy as np
import pytest
from command_support import NORTH, UTM, WEST, box, hamlet, refusal, write_layer
from district_support import contents, rows, scene, village
from network_support import write_copying_network
from onnx_models import declared, node, tensor, write_model
from osgeo import gdal, ogr
from scipy import ndimage
from support import pixels_computed, read, write_raster
from vector_support import overlapping_pairs

DEBUG = {"CPL_DEBUG": "HAMLET"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_copying_network(tmp_path_factory.mktemp("model") / "copying.json")


def mapped(*words, **options):
    return json.loads(hamlet("map", *words, "--json", **options).stdout)


def total(folder, layer, field="building_count"):
    return sum(row[field] for row in rows(folder / "settlements.gpkg", layer))


def assert_one_count(folder, result):
    for count in (
        total(folder, "buildings"),
        total(folder, "extents"),
        total(folder, "zones", "count"),
    ):
        assert count == pytest.approx(result["building_count"], rel=1e-6)


def test_a_real_town_keeps_its_count(data, tmp_path):
    """The town has 688 footprints. Three copies of a strip of it are wide enough for overviews."""
    town = gdal.Open(str(data("scenes/pardubice/southeast.tif")))
    result = mapped(town.GetDescription(), "-o", tmp_path / "town")
    assert 0.8 * 688 < result["building_count"] < 1.2 * 688

    strip = scene(tmp_path / "strip.tif", np.tile(town.ReadAsArray(0, 600, 3000, 400), (1, 1, 3)))
    wards = write_layer(tmp_path / "w.gpkg", [box(0, 0, 1111, 200), box(1111, 0, 4500, 200)])
    out = tmp_path / "out"
    result = mapped(strip, "--zones", wards, "-o", out)
    assert_one_count(out, result)
    assert gdal.Open(str(out / "settlement.tif")).GetRasterBand(1).GetOverviewCount() > 0
    density = np.nansum(gdal.Open(str(out / "density.tif")).ReadAsArray()[0])
    assert 200 < 0.93 * density < result["building_count"] <= density
    hectares = gdal.Warp("", str(out / "density.tif"), options="-of MEM -r sum -tr 100 100")
    assert np.nansum(hectares.ReadAsArray()[0]) == pytest.approx(density, rel=0.01)


def test_each_outline_has_its_share_and_haze_has_none(tmp_path, model):
    pixels = np.zeros((3, 256, 1200), np.uint8)
    pixels[1] = 20
    pixels[:, 40:56, 40:56] = np.uint8([255, 255, 135])[:, None, None]
    pixels[:, 100:116, 1000:1048] = np.uint8([255, 255, 135])[:, None, None]  # across two parts
    source = scene(tmp_path / "a.tif", pixels)
    result = mapped(source, "--model", model, "-o", tmp_path / "out")
    house, block = rows(tmp_path / "out/settlements.gpkg", "buildings")
    assert house["building_count"] == pytest.approx(0.64 * np.exp(7 / 16), rel=1e-5)
    assert block["building_count"] == pytest.approx(3 * house["building_count"], rel=1e-5)

    pixels[:, 200:202, 600:602] = np.uint8([255, 20, 240])[:, None, None]  # too small for a roof
    hazy = scene(tmp_path / "b.tif", pixels)
    assert read(hazy, "density", model=model)[0].sum() > result["building_count"] + 10
    again = mapped(hazy, "--model", model, "-o", tmp_path / "hazy")
    assert (again["settlements"], again["building_count"]) == (2, result["building_count"])


def test_faint_outlines_with_no_count_do_not_join_settlements(tmp_path, model):
    pixels = np.full((3, 256, 1200), 20, np.uint8)
    pixels[1] = 255
    for x in range(100, 1100, 100):
        pixels[0, 40:56, x : x + 16] = 136
    for x in (40, 1140):
        pixels[:, 40:56, x : x + 16] = np.uint8([255, 255, 135])[:, None, None]
    source = scene(tmp_path / "a.tif", pixels)
    assert ndimage.label(read(source, "buildings", model=model) == 1)[1] == 12
    result = mapped(source, "--model", model, "-o", tmp_path / "out")
    assert (result["settlements"], result["buildings"]) == (2, 2)
    words = [source, "--model", model, "--threshold", 0.5, "-o", tmp_path / "all.gpkg", "--json"]
    assert json.loads(hamlet("buildings", *words).stdout)["buildings"] == 12


@pytest.fixture(scope="module")
def district(tmp_path_factory, model):
    root = tmp_path_factory.mktemp("district")
    source = scene(root / "a.tif", village(1300, 2200))
    wards = [box(0, 0, 512, 650), box(512, 0, 1100, 300), box(512, 300, 1100, 650)]
    words = [source, "--model", model, "--zones", write_layer(root / "wards.gpkg", wards)]
    return root, words, mapped(*words, "-o", root / "whole")


def test_roofs_on_the_borders_of_parts_are_whole_and_apart(district, model):
    root, words, result = district
    assert_one_count(root / "whole", result)
    labels = ndimage.label(read(words[0], "buildings", model=model) == 1)[0]
    sizes = np.bincount(labels.ravel())[1:]
    assert result["buildings"] == (sizes >= 12).sum() > 300
    assert len(np.intersect1d(labels[:, 1023], labels[:, 1024])) > 3
    found = rows(root / "whole/settlements.gpkg", "buildings")
    assert not overlapping_pairs([ogr.CreateGeometryFromWkt(row["wkt"]) for row in found])
    density = read(words[0], "density", model=model)[0].sum()
    assert result["building_count"] == pytest.approx(density, rel=0.005)


def test_the_index_finds_each_feature_and_follows_edits(district, tmp_path):
    """On such small pages, the buildings' tree has three levels."""
    _, words, result = district
    mapped(*words, "-o", tmp_path, env={"OGR_SQLITE_PRAGMA": "page_size=512"})
    assert result["buildings"] > 18 * 18
    layers = ogr.Open(str(tmp_path / "settlements.gpkg"), update=True)
    assert [layer.GetName() for layer in layers] == ["extents", "buildings", "zones"]
    for name in "extents", "buildings":
        layer = layers.GetLayerByName(name)
        assert layer.TestCapability(ogr.OLCFastSpatialFilter)
        added = layer.GetFeature(1)
        layer.DeleteFeature(1)
        added.SetFID(9999)
        layer.CreateFeature(added)
        for feature in list(layer):
            for x, y in feature.geometry().GetGeometryRef(0).GetGeometryRef(0).GetPoints()[:4]:
                layer.SetSpatialFilterRect(x - 1e-3, y - 1e-3, x + 1e-3, y + 1e-3)
                assert [found.GetFID() for found in layer] == [feature.GetFID()]
        tree = f"rtree_{name}_geom"
        check = layers.ExecuteSQL(f"SELECT rtreecheck('{tree}'), MIN(id) > 1 FROM {tree}")
        assert list(check.GetNextFeature().items().values()) == ["ok", 1]
        layers.ReleaseResultSet(check)


@pytest.mark.parametrize("threads", ["1", "7"])
def test_any_number_of_threads_gives_the_same(district, tmp_path, threads):
    root, words, _ = district
    mapped(*words, "-o", tmp_path, env={"GDAL_NUM_THREADS": threads})
    assert contents(tmp_path) == contents(root / "whole")


def test_each_device_gives_the_same(district, tmp_path, device):
    root, words, _ = district
    mapped(*words, "--device", device, "-o", tmp_path)
    assert contents(tmp_path) == contents(root / "whole")


def test_shards_are_merged_and_damaged_ones_made_again(district, tmp_path):
    root, words, _ = district
    words = ["map", *words, "--job", "a", "-o", tmp_path]
    for shard in "0,0,64,999", "64,0,999,64", "64,64,999,64":
        hamlet(*words, "--shard", shard)
    assert [path.name for path in tmp_path.iterdir()] == [".hamlet-work"]
    saved = {path: path.read_bytes() for path in tmp_path.glob("*/*.parts")}
    assert pixels_computed(hamlet(*words, env=DEBUG).stderr, "network") == 0
    assert contents(tmp_path) == contents(root / "whole")

    (tmp_path / ".hamlet-work").mkdir()
    for (path, content), cut in zip(saved.items(), [-5, None, 30], strict=True):
        path.write_bytes(content[:cut] if cut else content[:999] + b"\xa5" * 9 + content[1008:])
    hamlet(*words, "--overwrite")
    assert contents(tmp_path) == contents(root / "whole")
    assert "needs --job" in refusal("map", words[1], "--shard", "0,0,1,1", "-o", tmp_path / "a")


def test_results_are_written_though_the_partial_ones_do_not_fit(district, tmp_path):
    root, words, _ = district
    largest = max(path.stat().st_size for path in (root / "whole").iterdir())

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest + 100_000,) * 2)

    hamlet("map", *words, "--job", "a", "--shard", "0,0,999,999", "-o", tmp_path / "all")
    assert next(tmp_path.glob("all/*/*.parts")).stat().st_size > largest + 100_000
    subprocess.run(
        ["hamlet", "map", *words, "-o", tmp_path / "out"], check=True, preexec_fn=limit_files
    )
    assert contents(tmp_path / "out") == contents(root / "whole")


def test_an_area_gives_what_its_zone_has(district, tmp_path):
    root, words, _ = district
    area = write_layer(tmp_path / "area.gpkg", [box(512, 0, 1100, 300)])
    result = mapped(*words, "--area", area, "-o", tmp_path / "out")
    assert_one_count(tmp_path / "out", result)
    ward = rows(root / "whole/settlements.gpkg", "zones")[1]
    assert result["building_count"] == pytest.approx(ward["count"], rel=1e-9)
    assert result["unseen_m2"] == 0 and result["seen_m2"] == pytest.approx(588 * 300, rel=0.02)
    west = rows(tmp_path / "out/settlements.gpkg", "zones")[0]
    assert west["unseen_m2"] == pytest.approx(west["area_m2"])
    assert np.isnan(gdal.Open(str(tmp_path / "out/density.tif")).ReadAsArray()[:, :, :64]).all()
    alone = hamlet("buildings", *words[:3], "--area", area, "-o", tmp_path / "b.gpkg", "--json")
    assert json.loads(alone.stdout)["building_count"] == result["building_count"]


def test_the_rules_of_extents(district, tmp_path):
    _, words, usual = district
    rules = ["--cell", "20m", "--small-settlement", "3"]
    result = mapped(*words, *rules, "-o", tmp_path)
    hamlet("extents", *words[:3], *rules, "-o", tmp_path / "alone.gpkg")
    assert rows(tmp_path / "settlements.gpkg", "extents") == rows(
        tmp_path / "alone.gpkg", "extents"
    )
    assert result["settlements"] > usual["settlements"]
    assert_one_count(tmp_path, result)


def test_land_between_scenes_is_unseen_and_not_computed(tmp_path, model):
    (tmp_path / "scenes").mkdir()
    for far in 0, 20480:
        place = (WEST + far, 0.5, 0, NORTH - far, 0, -0.5)
        write_raster(tmp_path / f"scenes/{far}.tif", village(512, 512), transform=place, epsg=UTM)
    wards = write_layer(
        tmp_path / "wards.gpkg", [box(0, 0, 9000, 9000), box(9000, 9000, 20736, 20736)]
    )
    words = ["map", tmp_path / "scenes", "--model", model, "--zones", wards, "--json"]
    done = hamlet(*words, "-o", tmp_path / "out", env=DEBUG)
    result = json.loads(done.stdout)
    assert pixels_computed(done.stderr, "network") <= 2 * 1024**2
    assert_one_count(tmp_path / "out", result)
    assert result["seen_m2"] == pytest.approx(2 * 256**2, rel=0.002)
    assert result["unseen_m2"] == pytest.approx(20736**2, rel=0.002)
    near, far = rows(tmp_path / "out/settlements.gpkg", "zones")
    assert near["count"] == pytest.approx(far["count"], rel=1e-6)
    assert near["area_m2"] - near["unseen_m2"] == pytest.approx(256**2, rel=0.002)


def test_a_model_that_gives_no_counts_counts_its_outlines(district, tmp_path):
    _, words, _ = district
    weights = np.float32([[0, 0, 0], [20, 0, 0]]).reshape(2, 3, 1, 1)
    onnx = write_model(
        tmp_path / "roofs.onnx",
        [node("Conv", ["x", "w", "b"], "c"), node("Softmax", ["c"], "y", axis=1)],
        [tensor("w", weights), tensor("b", np.float32([0, -10]))],
        [declared("x", ["N", 3, 256, 256])],
        [declared("y", ["N", 2, 256, 256])],
    )
    out = tmp_path / "out"
    mapped(*words, "-o", out)
    result = mapped(words[0], "--model", onnx, *words[3:], "-o", out, "--overwrite")
    assert result["building_count"] == result["buildings"] > 300
    assert_one_count(out, result)
    assert not list(out.glob("density.*"))


def round_clouds(side, width):
    """On a lattice that is no multiple of a cell."""
    y, x = np.mgrid[:side, :side]
    step = 2 * width + 3
    return np.hypot(x % step - step / 2, y % step - step / 2) < width / 2


@pytest.mark.parametrize("width", [40, 140])
def test_broken_cloud_is_unseen_by_its_true_area(model, tmp_path, width):
    cloud = round_clouds(1024, width)
    image, mask = (
        scene(tmp_path / "i.tif", village(1024, 1024)),
        scene(tmp_path / "c.tif", cloud[None].astype("u1")),
    )
    wards = write_layer(tmp_path / "w.gpkg", [box(0, 0, 512, 512)])
    out, true = tmp_path / "out", pytest.approx(cloud.sum() / 4, rel=0.1)
    result = mapped(image, "--model", model, "--exclude", mask, "--zones", wards, "-o", out)
    assert result["unseen_m2"] == true
    assert total(out, "zones", "unseen_m2") == pytest.approx(result["unseen_m2"])
    for name in ("density", "settlement"):
        table = tmp_path / f"{name}.gpkg"
        hamlet("zones", out / f"{name}.tif", wards, "-o", table)
        assert rows(table, "zones")[0]["unseen_m2"] == pytest.approx(result["unseen_m2"])
    textures = read(image, "settlement", model="builtin:textures", exclude=mask)
    assert (textures == 255).sum() * 8**2 == true


def test_a_roof_counts_in_a_cell_that_is_mostly_unseen(model, tmp_path):
    pixels = np.full((3, 256, 256), 20, np.uint8)
    pixels[:, 100:120, 128:134] = np.uint8([255, 255, 130])[:, None, None]
    hidden = np.zeros((1, 256, 256), np.uint8)
    hidden[:, :, 134:] = 1
    words = [scene(tmp_path / "i.tif", pixels), "--model", model]
    whole = mapped(*words, "-o", tmp_path / "whole")
    cut = mapped(*words, "--exclude", scene(tmp_path / "c.tif", hidden), "-o", tmp_path / "cut")
    assert cut["unseen_m2"] == pytest.approx(128 * 64, rel=0.01)
    assert cut["building_count"] == pytest.approx(whole["building_count"], rel=0.01)
    assert cut["building_count"] > 0
