"""/vsihamlet/ gives what the driver does."""

import time

import pytest
import test_windows
from command_support import write_scene
from osgeo import gdal
from scenes import TILED, write_mosaic, write_town
from support import Log, config, run, url

OPTIONS = {"ndvi": {"nir": 2}, "components": {"value": 25}, "psrm": {"psrm_size": 32}}
OPTIONS["psrm"]["projections"] = 1
PRODUCTS = [*test_windows.PRODUCTS, *OPTIONS, "buildings", "building_probability", "density"]


def served(source, product, **options):
    return url(source, product, **options).replace("hamlet://", "/vsihamlet/", 1)


def facts(dataset):
    transform = dataset.GetGeoTransform()  # which has GDAL 3.6 read the .aux.xml
    bands = [dataset.GetRasterBand(i + 1) for i in range(dataset.RasterCount)]
    names, table = bands[0].GetCategoryNames(), bands[0].GetColorTable()
    return (
        transform,
        dataset.GetSpatialRef().GetAuthorityCode(None),
        {key: value for key, value in dataset.GetMetadata().items() if key != "AREA_OR_POINT"},
        [(b.GetDescription(), b.DataType, str(b.GetNoDataValue())) for b in bands],
        bands[0].GetOverviewCount(),
        names,
        [table.GetColorEntry(i)[:3] for i, _ in enumerate(names or ())],
    )


@pytest.mark.parametrize("product", PRODUCTS)
def test_each_product_is_the_drivers(tmp_path, product):
    scene, options = write_scene(tmp_path / "a.tif", 70, 300), OPTIONS.get(product, {})
    expected, found = (gdal.Open(name(scene, product, **options)) for name in (url, served))
    assert found.GetDriver().ShortName == "GTiff"
    assert facts(found) == facts(expected)
    assert found.ReadRaster() == expected.ReadRaster()
    for level in range(found.GetRasterBand(1).GetOverviewCount()):
        a, b = (each.GetRasterBand(1).GetOverview(level) for each in (found, expected))
        assert a.ReadRaster() == b.ReadRaster()


def test_the_window_tests(tmp_path, monkeypatch):
    monkeypatch.setattr(test_windows, "url", served)
    test_windows.test_any_window_is_the_crop_of_the_whole(tmp_path, "cpu", "textons", (290, 300))
    test_windows.test_windows_of_a_resampled_source(tmp_path, "cpu", "1/3")
    test_windows.test_any_buffer_type_spacing_and_order_of_bands(tmp_path)
    test_windows.test_sixteen_threads_match_a_serial_read(tmp_path, "cpu")


def test_the_file_is_the_same_in_pieces_of_any_size(tmp_path):
    name = served(write_town(tmp_path / "a.tif", 600, 600), "texton_words")
    size, found = gdal.VSIStatL(name).size, []
    for piece in (size, 100_003, 4093):
        file = gdal.VSIFOpenL(name, "rb")
        found.append(b"".join(gdal.VSIFReadL(1, piece, file) for _ in range(0, size, piece)))
        gdal.VSIFCloseL(file)
    assert len(found[0]) == size and found[0] == found[1] == found[2]


@pytest.mark.parametrize("tiles", [1, 3])  # GDAL tells of at most nine tiles of floats
def test_nothing_is_computed_ahead_of_a_lone_window(tmp_path, tiles):
    scene = write_town(tmp_path / "a.tif", 2048, 2048, options=TILED)
    side = 512 * tiles
    with config(GDAL_NUM_THREADS=2), Log() as log:
        gdal.Open(served(scene, "ndvi", nir=2)).ReadRaster(0, 0, side - 9, side - 9)
    assert log.computed("ndvi") == side * side


@pytest.mark.parametrize("width", [512, 1024])
def test_the_workers_go_ahead_of_a_scan_in_windows(tmp_path, width):
    scene = write_town(tmp_path / "a.tif", 512, 3 * width, options=TILED)
    other = url(write_town(tmp_path / "b.tif", 16, 16), "texton_words")
    with config(GDAL_NUM_THREADS=2), Log() as log:
        dataset = gdal.Open(served(scene, "ndvi", nir=2))
        for x in (0, width):
            dataset.ReadRaster(x, 0, width, 512)
        for _ in range(1000):
            gdal.Open(other).ReadRaster()  # any read reports the workers' work
            if log.computed("ndvi") == 3 * width * 512:
                break
            time.sleep(0.01)
    assert log.computed("ndvi") == 3 * width * 512


def test_opening_a_huge_mosaic_is_cheap(tmp_path):
    member = write_town(tmp_path / "a.tif", 200, 200, options=TILED)
    mosaic = write_mosaic(tmp_path / "a.vrt", member, 10**7, 10**7, [(0, 0)])
    with Log() as log:
        assert "Size is 625000, 625000" in gdal.Info(served(mosaic, "settlement"))
    assert log.computed() == log.decoded() == 0


def test_only_a_preview_has_overviews_of_values(tmp_path):
    scene = write_town(tmp_path / "a.tif", 64, 600)
    exact, preview = (gdal.Open(served(scene, "textons", preview=p)) for p in ("no", "yes"))
    assert exact.GetRasterBand(1).GetOverviewCount() == 0
    half = preview.GetRasterBand(1).GetOverview(0).ReadAsArray()
    assert (half == exact.GetRasterBand(1).ReadAsArray()[::2, ::2]).all()


def test_errors_name_their_cause_and_nothing_is_left(tmp_path):
    scene = write_scene(tmp_path / "a.tif", 64, 64)
    refused = run("gdalinfo", served(scene, "density", colour=1), fails=True)
    assert "the option 'colour' is unknown" in refused.stderr
    assert run("gdalinfo", "-stats", served(scene, "settlement")).stderr == ""
    assert [file.name for file in tmp_path.iterdir()] == ["a.tif"]

    cut = write_town(tmp_path / "cut.tif", 600, 600, options=TILED)
    with open(cut, "r+b") as file:
        file.truncate(5000)
    failed = run("gdal_translate", served(cut, "texton_words"), tmp_path / "b.tif", fails=True)
    assert "cut.tif" in failed.stderr.splitlines()[0]
