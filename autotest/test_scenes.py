"""Folders of scenes, and land that is excluded."""

import json
import os
import shutil

import numpy as np
import pytest
from command_support import NORTH, UTM, WEST, box, grid, hamlet, refusal, write_layer
from network_support import write_copying_network
from osgeo import gdal, osr
from support import Log, config, read, run, url, write_raster

RANDOM = np.random.default_rng(3).integers(1, 256, (3, 96, 160), np.uint8)
NDVI = {"red": 1, "nir": 2}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "scenes").mkdir()
    return tmp_path / "scenes"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_copying_network(tmp_path_factory.mktemp("model") / "copying.json")


def scene(path, pixels, east=0, south=0, size=0.5, **options):
    transform = (WEST + east, size, 0, NORTH - south, 0, -size)
    return write_raster(path, pixels, transform=transform, epsg=UTM, **options)


def plain(value, bands=3, height=96, width=96):
    return np.full((bands, height, width), value, np.uint8)


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("nodata", [None, 0])
def test_overlapping_parts_give_the_whole(tmp_path, folder, model, nodata):
    whole = scene(tmp_path / "whole.tif", RANDOM)
    scene(folder / "b.tif", RANDOM[:, :, :100], nodata=nodata)
    scene(folder / "a.tif", RANDOM[:, :, 70:], east=35, nodata=nodata)
    assert gdal.Open(url(folder, "ndvi", **NDVI)).GetGeoTransform() == grid(0.5)
    assert_same(read(folder, "ndvi", **NDVI), read(whole, "ndvi", **NDVI))
    assert_same(read(folder, "density", model=model), read(whole, "density", model=model))


@pytest.mark.parametrize("collar", ["nodata", "option", "alpha", "mask"])
def test_a_collar_does_not_hide_the_scene_below(tmp_path, folder, collar):
    pixels = RANDOM.copy()
    pixels[0, :, 120] = 0  # one band at nodata is still a pixel
    whole = scene(tmp_path / "whole.tif", pixels)
    scene(folder / "a.tif", np.concatenate([pixels[:, :, :100], plain(9, width=60)], 2))
    top = pixels.copy()
    top[:, :, :100] = 0
    seen = top.any(0).astype(np.uint8) * 255
    if collar == "alpha":
        scene(folder / "b.tif", [*top, seen], options=["PHOTOMETRIC=RGB", "ALPHA=YES"])
    else:
        scene(folder / "b.tif", top, nodata=0 if collar == "nodata" else None)
    if collar == "mask":
        dataset = gdal.Open(str(folder / "b.tif"), gdal.GA_Update)
        dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
        dataset.GetRasterBand(1).GetMaskBand().WriteArray(seen)
        del dataset
    options = {"nodata": 0} if collar == "option" else {}
    found = read(folder, "lm_responses", **options)
    assert_same(found, read(whole, "lm_responses"))


@pytest.mark.parametrize("options", [{}, {"nodata": "none"}])
def test_land_between_scenes_is_unseen(folder, model, options):
    scene(folder / "a.tif", plain(240))
    scene(folder / "b.tif", plain(20), east=96)
    assert_same(
        read(folder, "settlement", model=model, **options), [[1] * 6 + [255] * 6 + [0] * 6] * 6
    )


@pytest.mark.parametrize("product", ["settlement", "density", "buildings"])
def test_a_wide_gap_is_skipped_with_the_same_result(tmp_path, folder, model, product):
    whole = np.zeros((3, 96, 12160), np.uint8)
    whole[:, :, :160] = whole[:, :, 12000:] = RANDOM
    scene(folder / "a.tif", RANDOM)
    scene(folder / "b.tif", RANDOM, east=6000)
    with Log() as log:
        found = read(folder, product, model=model)
    assert log.decoded() < whole[0].size
    assert_same(found, read(scene(tmp_path / "whole.tif", whole, nodata=0), product, model=model))


def test_a_folder_trains_the_model_that_its_whole_does(tmp_path, folder):
    pixels = RANDOM // 4
    pixels[:, :, 80:] += 150
    whole = scene(tmp_path / "whole.tif", pixels)
    scene(folder / "a.tif", pixels[:, :, :100])
    scene(folder / "b.tif", pixels[:, :, 70:], east=35)
    shapes = [box(0, 0, 40, 48), box(40, 0, 80, 48)]
    labels = write_layer(tmp_path / "labels.gpkg", shapes, ["other", "settlement"])
    maps = []
    for source in (folder, whole):
        words = ["--field=kind", "--features=colour", "--overwrite", "-o", tmp_path / "model.json"]
        hamlet("train", source, labels, *words)
        maps.append(read(whole, "probability", model=tmp_path / "model.json")[1])
    assert_same(*maps)
    assert (maps[0][:, :4] < 0.5).all() and (maps[0][:, 6:] > 0.5).all()


def test_scenes_may_differ_in_crs_pixel_size_and_bands(tmp_path, folder, model):
    scene(folder / "rgb.tif", plain(240, height=192, width=192))
    scene(folder / "pan.tif", 160 + RANDOM[0, :, :64] // 8, east=80, size=1)
    bgrn = plain(20, 4, 384, 128)
    bgrn[2] = 255
    dataset = gdal.Open(scene(tmp_path / "bgrn.tif", bgrn, east=140, size=0.25), gdal.GA_Update)
    for number, colour in enumerate([gdal.GCI_BlueBand, gdal.GCI_GreenBand, gdal.GCI_RedBand, 0]):
        dataset.GetRasterBand(number + 1).SetColorInterpretation(colour)
    gdal.Warp(str(folder / "degrees.tif"), dataset, dstSRS="EPSG:4326")
    density = gdal.Open(url(folder, "density", model=model))
    assert density.GetSpatialRef().GetAuthorityCode(None) == str(UTM)
    assert density.GetGeoTransform()[1] == 8
    assert np.nansum(density.ReadAsArray()[1]) == pytest.approx(172 * 96, rel=0.015)


def test_scenes_meet_across_the_antimeridian(folder):
    step = 2**-17
    for name, west, pixels in [
        ("a.tif", 180 - 80 * step, RANDOM[:, :, :80]),
        ("b.tif", -180, RANDOM[:, :, 80:]),
    ]:
        transform = (west, step, 0, -16, 0, -step)
        write_raster(folder / name, pixels, transform=transform, epsg=4326, nodata=0)
    whole = write_raster(folder.parent / "whole.tif", RANDOM)
    assert_same(read(folder, "ndvi", **NDVI), read(whole, "ndvi", **NDVI))


def test_files_that_are_left_out_are_named(folder, model):
    image = scene(folder / "a.tif", RANDOM)
    expected = read(image, "density", model=model)
    gdal.Open(image).BuildOverviews("NEAREST", [2])
    gdal.Translate(str(folder / "density.tif"), url(folder, "density", model=model))
    hamlet("vrt", folder, "-o", folder / "map.vrt")
    hamlet("vrt", folder, "-o", folder / "map.vrt", "--overwrite")
    write_raster(folder / "browse.tif", plain(7))
    (folder / "notes.txt").write_text("cloudy")
    (folder / ".DS_Store").write_text("")
    with Log() as log:
        assert_same(read(folder, "density", model=model), expected)
    named = [os.path.basename(warning.split(" is left out: ")[0]) for warning in log.warnings]
    assert sorted(named) == ["browse.tif", "density.tif", "map.hamlet", "map.vrt", "notes.txt"]


@pytest.mark.parametrize("content", [b"", b"II*\0\x08\0\0\0", b"<html>Forbidden</html>"])
def test_a_scene_that_does_not_open_fails_the_run(tmp_path, folder, content):
    image = scene(folder / "a.tif", RANDOM)
    assert "gone.dat" in refusal("map", image, tmp_path / "gone.dat", "-o", tmp_path / "out")
    (folder / "b.TIF").write_bytes(content)
    assert f"cannot open the scene {folder}/b.TIF" in refusal("info", folder)


@pytest.mark.parametrize("kind, prefix", [("zip", "/vsizip/"), ("gztar", "/vsitar/")])
def test_an_archive_is_refused_with_a_cure_that_works(tmp_path, folder, kind, prefix):
    scene(folder / "a.tif", RANDOM[:, :, :80])
    scene(folder / "b.tif", RANDOM[:, :, 80:], east=40)
    archive = shutil.make_archive(tmp_path / "delivery/order", kind, tmp_path, "scenes")
    for name in archive, tmp_path / "delivery":
        assert f"unpack it, or put {prefix} before its name" in refusal("info", name)
    assert_same(read(prefix + archive, "ndvi", **NDVI), read(folder, "ndvi", **NDVI))


def part(row, column):
    return np.s_[..., 8 * row : 8 * row + 8, 8 * column : 8 * column + 8]


def place_by_world_file(folder, row, column):
    write_raster(folder / f"{row}_{column}.tif", RANDOM[part(row, column)], epsg=UTM)
    centre = f"{WEST + 4 * column + 0.25}\n{NORTH - 4 * row - 0.25}\n"
    (folder / f"{row}_{column}.tfw").write_text(f"0.5\n0\n0\n-0.5\n{centre}")


def cut_up(folder, whole=RANDOM):
    """An image as 240 files, which are enough to be opened on all threads."""
    for row, column in np.ndindex(12, 20):
        scene(folder / f"{row}_{column}.tif", whole[part(row, column)], 4 * column, 4 * row)


@pytest.mark.parametrize("threads", ["1", "4"])
def test_each_file_of_a_large_folder_is_judged(tmp_path, folder, threads):
    cut_up(folder)
    expected = read(scene(tmp_path / "whole.tif", RANDOM), "ndvi", **NDVI)
    shifted = "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=500004 +datum=WGS84"
    other = scene(tmp_path / "other.tif", RANDOM[:, 40:48, 40:48], east=24, south=20)
    gdal.Translate(str(folder / "5_5.tif"), other, outputSRS=shifted)
    gdal.Translate(str(folder / "6_ndvi.tif"), url(other, "ndvi", **NDVI))
    write_raster(folder / "7_browse.tif", plain(7))
    with config(GDAL_NUM_THREADS=threads), Log() as log:
        np.testing.assert_allclose(read(folder, "ndvi", **NDVI), expected, atol=1e-4)
    named = [os.path.basename(warning.split(" is left out: ")[0]) for warning in log.warnings]
    assert named == ["6_ndvi.tif", "7_browse.tif"]
    (folder / "9_9.tif").write_bytes(b"II*\0\x08\0\0\0")
    failure = refusal("info", folder, env={"GDAL_NUM_THREADS": threads})
    assert f"cannot open the scene {folder}/9_9.tif" in failure


def test_gdal_is_asked_about_one_of_the_files_with_the_same_header(tmp_path, folder):
    cut_up(folder)
    debug = {"CPL_DEBUG": "GTiff", "GDAL_NUM_THREADS": "1"}
    result = run("gdal_translate", url(folder, "ndvi", **NDVI), tmp_path / "out.tif", env=debug)
    assert 0 < result.stderr.count("ScanDirectories") < 10  # which looks for a file's mask


def test_a_file_is_not_taken_to_be_like_the_one_before(tmp_path, folder):
    cut_up(folder)
    expected = read(scene(tmp_path / "whole.tif", RANDOM), "ndvi", **NDVI)

    def rewrite(row, column, east=0, **options):
        path = folder / f"{row}_{column}.tif"
        return scene(path, RANDOM[part(row, column)], 4 * column + east, 4 * row, **options)

    shifted = osr.SpatialReference()
    shifted.ImportFromProj4("+proj=tmerc +lon_0=15 +k=0.9996 +x_0=500004 +datum=WGS84")
    for column in (4, 5):
        path = rewrite(1, column, east=4)
        with open(f"{path}.aux.xml", "w") as sidecar:
            sidecar.write(f"<PAMDataset><SRS>{shifted.ExportToWkt()}</SRS></PAMDataset>")
        gdal.Open(rewrite(2, column, east=4), gdal.GA_Update).SetSpatialRef(shifted)
        place_by_world_file(folder, 3, column)
        gdal.Open(rewrite(4, column), gdal.GA_Update).SetMetadataItem("AREA_OR_POINT", "Point")
        scene(folder / f"5_{column}.tif", plain(9, 3, 8, 8), 4 * column, 20, nodata=9)
        with config(GDAL_TIFF_INTERNAL_MASK="YES"):
            gdal.Open(rewrite(6, column), gdal.GA_Update).CreateMaskBand(gdal.GMF_PER_DATASET)
        expected[part(5, column)] = expected[part(6, column)] = np.nan
        rewrite(7, column, options=["ENDIANNESS=BIG"])
        rewrite(8, column, options=["BIGTIFF=YES"])
    with config(GDAL_NUM_THREADS=1):
        assert_same(read(folder, "ndvi", **NDVI), expected)


def test_a_name_tells_among_files_with_the_same_header(folder):
    cut_up(folder, RANDOM[:2].astype(np.uint16))
    (folder / "5_5.tif").rename(folder / "5_dem.tif")
    with Log() as log:
        gdal.Open(url(folder, "ndvi", **NDVI))
    assert log.warnings == [f"{folder}/5_dem.tif is left out: it is an elevation model"]


def test_a_large_folder_depends_on_its_world_files(tmp_path, folder):
    cut_up(folder)
    place_by_world_file(folder, 5, 5)
    output = link(folder / "5_5.tfw", tmp_path / "a.csv")
    assert "is an input" in refusal("psrm", folder, "-o", output)


def test_a_large_folder_opens_as_the_member_of_a_vrt(tmp_path, folder):
    """GDAL then holds a lock, which a worker would need for a mask or a VRT."""
    cut_up(folder)
    for row in range(12):
        mask = gdal.Open(str(folder / f"{row}_0.tif"))
        mask.CreateMaskBand(gdal.GMF_PER_DATASET)
        mask.GetRasterBand(1).GetMaskBand().Fill(255)
        del mask
        moved = (folder / f"{row}_1.tif").rename(tmp_path / f"{row}.tif")
        gdal.Translate(str(folder / f"{row}_1.tif"), str(moved), format="VRT")
    gdal.BuildVRT(str(tmp_path / "outer.vrt"), [url(folder, "ndvi", **NDVI)])
    run("gdal_translate", "outer.vrt", "out.tif", cwd=tmp_path, env={"GDAL_NUM_THREADS": "4"})
    expected = read(scene(tmp_path / "whole.tif", RANDOM), "ndvi", **NDVI)
    assert_same(gdal.Open(str(tmp_path / "out.tif")).ReadAsArray(), expected)


def test_what_cannot_be_a_mosaic_is_refused(tmp_path, folder):
    assert "no georeferenced image in" in refusal("info", folder)
    image = scene(folder / "a.tif", RANDOM)
    assert "is an input" in refusal("psrm", folder, "-o", link(image, tmp_path / "a.csv"))
    scene(folder / "pan.tif", RANDOM[0], east=80)
    assert "pan.tif has no band 3" in refusal("info", folder, "--bands", "3,2,1")
    scene(folder / "pan.tif", RANDOM[0].astype(np.uint16), east=80)
    assert "pan.tif is UInt16" in refusal("info", folder)


def link(target, path):
    os.link(target, path)
    return path


def test_a_folder_that_is_a_dataset_stays_one(tmp_path):
    image = scene(tmp_path / "a.tif", RANDOM[0])
    gdal.Translate(str(tmp_path / "a.zarr"), image, format="Zarr")
    assert_same(read(tmp_path / "a.zarr", "components"), read(image, "components"))


def test_caches_see_scenes_come_change_and_go(tmp_path, folder, model):
    def settled():
        with Log() as log:
            return read(folder, "settlement", model=model).sum(), log.decoded() > 0

    scene(folder / "a.tif", plain(20))
    with config(HAMLET_CACHE_DIR=tmp_path / "cache"):
        assert [settled(), settled()] == [(0, True), (0, False)]
        scene(folder / "b.tif", plain(240, width=48))
        assert settled() == (18, True)
        scene(folder / "b.tif", plain(240, width=32))
        assert settled() == (12, True)
        (folder / "b.tif").unlink()
        assert settled()[0] == 0


def cloud(path, left=16):
    """It covers the pixels from 2 * left to 96 across, and from 0 to 64 down."""
    if path.suffix != ".tif":
        path.unlink(missing_ok=True)
        return write_layer(path, [box(left, -100, 48, 32)], epsg=4326)
    mask = np.zeros((20, 30), np.uint8)
    mask[:16, left // 2 : 24] = 4
    mask[18] = 255
    return scene(path, mask, size=2, nodata=255)


@pytest.mark.parametrize("name", ["cloud.tif", "cloud.gpkg", "cloud.geojson"])
@pytest.mark.parametrize("product", ["ndvi", "settlement", "density", "buildings", "texton_words"])
def test_excluded_land_is_as_nodata(tmp_path, model, name, product):
    options = {"ndvi": NDVI, "texton_words": {}}.get(product, {"model": model})
    image = scene(tmp_path / "image.tif", RANDOM)
    for left in (16, 32):  # the cache must see the change
        holed = RANDOM.copy()
        holed[:, :64, 2 * left : 96] = 0
        expected = read(scene(tmp_path / "holed.tif", holed, nodata=0), product, **options)
        assert_same(read(image, product, exclude=cloud(tmp_path / name, left), **options), expected)


def test_a_mask_may_be_in_another_crs_or_have_none(tmp_path):
    image = scene(tmp_path / "image.tif", RANDOM)
    mask = np.zeros((96, 160), np.uint8)
    mask[20:60, 30:90] = 1
    bare = write_raster(tmp_path / "bare.tif", mask)
    fine = scene(tmp_path / "fine.tif", mask.repeat(8, 0).repeat(8, 1), size=0.5 / 8)
    gdal.Warp(str(tmp_path / "degrees.tif"), fine, dstSRS="EPSG:4326")
    for name in (bare, tmp_path / "degrees.tif"):
        assert_same(np.isnan(read(image, "ndvi", exclude=name, **NDVI)), mask)


def test_land_is_excluded_from_a_nested_product(tmp_path):
    ndvi = url(
        scene(tmp_path / "image.tif", plain(9) * np.uint8([[[1]], [[2]], [[1]]])), "ndvi", **NDVI
    )
    labels = read(ndvi, "components", exclude=cloud(tmp_path / "cloud.gpkg"))
    assert (labels == 1).sum() == 96 * 96 - 64 * 64


def test_a_recipe_holds_the_mask_by_a_relative_path(tmp_path, folder, model):
    scene(folder / "a.tif", plain(240))
    cloud(folder / "cloud.tif")
    words = ["scenes", "--exclude", "scenes/cloud.tif", "--model", model, "-o", "map.hamlet"]
    assert hamlet("vrt", *words, cwd=tmp_path).stderr == ""
    assert json.loads((tmp_path / "map.hamlet").read_text())["exclude"] == "scenes/cloud.tif"
    classes = gdal.Open(str(tmp_path / "map.hamlet")).ReadAsArray()
    assert ((classes == 255).sum(), (classes == 1).sum()) == (16, 20)


def test_bad_masks_are_refused(tmp_path):
    image = scene(tmp_path / "image.tif", RANDOM)
    small = write_raster(tmp_path / "small.tif", plain(1, 1))
    for mask, words in [(image, "has 3 bands"), (small, "is 96 x 96"), ("none.tif", "none.tif")]:
        assert words in refusal("info", image, "--exclude", mask)
    polygons = write_layer(tmp_path / "far.gpkg", [box(9000, 0, 9100, 100)])
    for far in (polygons, scene(tmp_path / "far.tif", plain(1, 1), east=9000)):
        assert "nothing would be excluded" in refusal("info", image, "--exclude", far)
    for shape in (f"POINT({WEST + 9} {NORTH - 9})", f"LINESTRING({WEST} {NORTH},{WEST + 9} 0)"):
        marks = write_layer(tmp_path / f"{shape[:4]}.gpkg", [shape])
        assert "has points or lines" in refusal("info", image, "--exclude", marks)


@pytest.mark.parametrize("value", [1, 255])
def test_a_mask_whose_cloud_is_its_nodata_excludes_it(tmp_path, value):
    mask = np.zeros((96, 160), np.uint8)
    mask[20:60, 30:90] = value
    exclude = scene(tmp_path / "cloud.tif", mask, nodata=value)
    found = read(scene(tmp_path / "image.tif", RANDOM), "ndvi", exclude=exclude, **NDVI)
    assert_same(np.isnan(found), mask > 0)


def test_a_detailed_polygon_excludes_the_pixels_that_gdal_draws(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 20000)
    rings = []
    for radius in (20 + 3 * np.sin(40 * angles), 9 + 2 * np.sin(25 * angles)):
        points = np.c_[WEST + 40 + radius * np.cos(angles), NORTH - 24 + radius * np.sin(angles)]
        rings.append("(" + ",".join(f"{x:.5f} {y:.5f}" for x, y in points) + ")")
    shape = f"POLYGON({','.join(rings)})"
    lake = write_layer(tmp_path / "lake.gpkg", [shape])
    drawn = gdal.Open(scene(tmp_path / "drawn.tif", np.zeros((96, 160), np.uint8)), gdal.GA_Update)
    gdal.Rasterize(drawn, str(lake), burnValues=[1])
    found = read(scene(tmp_path / "image.tif", RANDOM), "ndvi", exclude=lake, **NDVI)
    assert_same(np.isnan(found), drawn.ReadAsArray())


@pytest.mark.parametrize("command, field", [("buildings", "area_m2"), ("extents", "building_area")])
def test_commands_take_a_folder_that_also_holds_vectors(tmp_path, folder, model, command, field):
    pixels = plain(20)
    pixels[:, 32:64, 32:64] = 255
    scene(folder / "a.tif", pixels[:, :, :56])
    scene(folder / "b.tif", pixels[:, :, 40:], east=20)
    write_layer(folder / "wards.shp", [box(0, 0, 10, 10)])
    hamlet(command, folder, "--model", model, "-o", tmp_path / "out.geojson")
    (feature,) = json.loads((tmp_path / "out.geojson").read_text())["features"]
    area = feature["properties"][field]
    assert area == pytest.approx(256, rel=0.01)
