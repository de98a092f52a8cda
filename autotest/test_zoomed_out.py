"""Downsampled reads, overviews, previews and approximate statistics."""

import contextlib

import numpy as np
import pytest
from osgeo import gdal
from scenes import TILED, town, write_mosaic, write_town
from support import Log, read, run, url, write_raster


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_town(tmp_path_factory.mktemp("zoom") / "a.tif", 530, 1130, options=TILED)


@pytest.fixture(scope="module")
def province(tmp_path_factory):
    """100,000 pixels a side, and nodata but for one town, so that little needs computing."""
    folder = tmp_path_factory.mktemp("province")
    member = write_town(folder / "a.tif", 2200, 2200, options=TILED)
    return write_mosaic(folder / "a.vrt", member, 100_000, 100_000, [(49_152, 49_152)])


@pytest.mark.parametrize("product", ["probability", "texton_words", "settlement"])
@pytest.mark.parametrize("size", [(1, 1), (13, 7), (60, 40)])
def test_a_resized_read_samples_the_exact_result(scene, product, size):
    dataset = gdal.Open(url(scene, product))
    copy = gdal.GetDriverByName("MEM").CreateCopy("", dataset)
    for window in [(0, 0, dataset.RasterXSize, dataset.RasterYSize), (3.25, 5.5, 41, 23)]:
        actual, expected = (d.ReadRaster(*window, *size) for d in (dataset, copy))
        assert actual == expected


def test_floats_are_averaged_from_the_exact_result_and_words_never(scene):
    average = {"buf_xsize": 35, "buf_ysize": 17, "resample_alg": gdal.GRIORA_Average}
    dataset = gdal.Open(url(scene, "probability"))
    expected = dataset.ReadAsArray(0, 0, 70, 34).reshape(2, 17, 2, 35, 2).mean((2, 4))
    np.testing.assert_allclose(dataset.ReadAsArray(0, 0, 70, 34, **average), expected, atol=1e-6)
    words = gdal.Open(url(scene, "texton_words"))
    expected = words.ReadAsArray(0, 0, 70, 34)[1::2, 1::2]
    np.testing.assert_array_equal(words.ReadAsArray(0, 0, 70, 34, **average), expected)


def test_overviews_of_words_hold_every_nth_pixel(scene):
    product = "dsift_words"
    dataset = gdal.Open(url(scene, product))
    band, whole = dataset.GetRasterBand(1), dataset.ReadAsArray()
    assert band.GetOverviewCount() >= 3
    for level in range(band.GetOverviewCount()):
        step = 2 << level
        np.testing.assert_array_equal(band.GetOverview(level).ReadAsArray(), whole[::step, ::step])
    second = gdal.OpenEx(url(scene, product), open_options=["OVERVIEW_LEVEL=1"])
    np.testing.assert_array_equal(second.ReadAsArray(1, 2, 5, 3), whole[::4, ::4][2:5, 1:6])


def test_a_preview_shows_a_lattice_of_exact_cells(province):
    dataset = gdal.Open(
        url(province, "probability", preview="yes", nodata=0, model="builtin:textures")
    )
    with Log() as log:
        view = dataset.GetRasterBand(2).ReadAsArray(buf_xsize=625, buf_ysize=625)
    assert 0 < log.computed() <= 4 * 208**2
    # The lattice's step is 128 cells, and its cell 24, 24 is the one that lies in the town.
    exact = gdal.Open(url(province, "probability", nodata=0, model="builtin:textures"))
    expected = exact.ReadAsArray(3152, 3152, 1, 1)[1, 0, 0]
    assert np.argwhere(np.isfinite(view))[[0, -1]].tolist() == [[307, 307], [319, 319]]
    np.testing.assert_allclose(view[307:320, 307:320], expected, atol=2e-3)
    assert dataset.ReadRaster(3140, 3140, 20, 20) == exact.ReadRaster(3140, 3140, 20, 20)


def test_a_small_view_is_exact_even_with_preview(scene):
    views = [gdal.Open(url(scene, "probability", preview=flag)) for flag in ("yes", "no")]
    with_preview, exact = (view.ReadRaster(buf_xsize=9, buf_ysize=9) for view in views)
    assert with_preview == exact


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    """Gives a product's lazy forms and its saved copy. About half of the map is settlement."""
    folder = tmp_path_factory.mktemp("maps")
    pixels = town(512, 1024)
    pixels[:, :100, :200] = 0
    scene = write_raster(
        folder / "a.tif", pixels, nodata=0, transform=(5e5, 0.5, 0, 1e6, 0, -0.5), epsg=32633
    )
    middle = float(np.nanmedian(read(scene, "probability")[1]))
    forms = {}
    for product, options in {"settlement": {"threshold": middle}, "probability": {}}.items():
        names = [url(scene, product, **options), str(folder / f"{product}.vrt")]
        run("hamlet", "vrt", names[0], "-o", names[1])
        gdal.Translate(str(folder / f"{product}.tif"), names[0]).FlushCache()
        forms[product] = names, str(folder / f"{product}.tif")
    return forms


def assert_like_the_saved_copy(forms, resample):
    names, saved = forms
    with Log():  # GDAL warns that it does not interpolate a palette
        expected = resample(saved)
        for name in names:
            np.testing.assert_allclose(resample(name), expected, atol=1e-6, err_msg=name)


SHARED_METHODS = ["bilinear", "cubic", "cubicspline", "lanczos", "average", "rms", "mode"]


@pytest.mark.parametrize("product", ["settlement", "probability"])
@pytest.mark.parametrize(
    "method", ["near", *SHARED_METHODS, "max", "min", "med", "q1", "q3", "sum"]
)
def test_gdalwarp_gives_what_it_does_of_a_saved_copy(maps, product, method):
    options = f"-of MEM -ot Float32 -ts 8 4 -r {method}"
    assert_like_the_saved_copy(
        maps[product], lambda name: gdal.Warp("", name, options=options).ReadAsArray()
    )


@pytest.mark.parametrize("product", ["settlement", "probability"])
@pytest.mark.parametrize("method", ["nearest", *SHARED_METHODS, "gauss"])
@pytest.mark.parametrize("size", [(8, 4), (23, 13), (100, 50)])
def test_rasterio_and_gdal_translate_give_what_they_do_of_a_saved_copy(maps, product, method, size):
    options = f"-of MEM -outsize {size[0]} {size[1]} -r {method}"
    assert_like_the_saved_copy(
        maps[product], lambda name: gdal.Translate("", name, options=options).ReadAsArray()
    )
    number = {
        name.removeprefix("GRIORA_").lower(): getattr(gdal, name)
        for name in dir(gdal)
        if name.startswith("GRIORA_")
    }
    request = {
        "buf_xsize": size[0],
        "buf_ysize": size[1],
        "resample_alg": number.get(method, gdal.GRIORA_NearestNeighbour),
    }

    def read_both_ways(name):
        dataset = gdal.Open(name)
        return np.append(
            dataset.ReadAsArray(**request), dataset.GetRasterBand(1).ReadAsArray(**request)
        )

    assert_like_the_saved_copy(maps[product], read_both_ways)


def test_a_sum_counts_every_settled_cell(maps):
    (name, _), _ = maps["settlement"]
    sums = gdal.Warp("", name, options="-of MEM -ot Float32 -ts 8 4 -r sum").ReadAsArray()
    settled = gdal.Open(name).ReadAsArray() == 1
    assert 0.3 < settled.mean() < 0.7
    np.testing.assert_allclose(sums, settled.reshape(4, 8, 8, 8).sum((1, 3)), atol=1e-4)


def test_the_mode_of_labels_is_of_all_their_pixels(tmp_path):
    mask = np.ones((64, 64), np.uint8)
    mask[::4, ::4] = 0  # all that the overviews hold
    dataset = gdal.Open(url(write_raster(tmp_path / "a.tif", mask), "components"))
    assert dataset.ReadAsArray(buf_xsize=8, buf_ysize=8, resample_alg=gdal.GRIORA_Mode).all()


@pytest.mark.parametrize(
    ("product", "side"), [("settlement", 32), ("probability", 32), ("texton_words", 256)]
)
def test_approximate_statistics_are_those_of_nine_blocks(province, product, side):
    with Log() as log:
        dataset = gdal.Open(url(province, product, nodata=0))
        band = dataset.GetRasterBand(1)
        found = band.GetStatistics(True, True)
        histogram = band.GetHistogram(-0.5, 39.5, 40, approx_ok=True)
    assert log.computed() + log.computed("words") < 10e6
    assert log.decoded() < 40e6
    # Only the middle one is in the town.
    start = -(-dataset.RasterXSize // side) // 2 * side
    values = band.ReadAsArray(start, start, side, side).astype(float)
    assert found == pytest.approx([values.min(), values.max(), values.mean(), values.std()])
    assert band.ComputeRasterMinMax(True) == pytest.approx(found[:2])
    assert histogram == np.histogram(values, 40, (-0.5, 39.5))[0].tolist()


def stored_statistics(name):
    dataset = gdal.Translate("", name, format="MEM") if isinstance(name, str) else name
    return {k: v for k, v in dataset.GetRasterBand(1).GetMetadata().items() if "STATISTICS" in k}


@pytest.mark.parametrize("form", ["string", "vrt"])
def test_statistics_of_labels_are_true_or_absent(tmp_path, form):
    mask = np.zeros((900, 900), np.uint8)
    mask[::2, ::3] = 1
    name = url(write_raster(tmp_path / "a.tif", mask), "components")
    if form == "vrt":
        run("hamlet", "vrt", name, "-o", tmp_path / "a.vrt")
        assert not stored_statistics(str(tmp_path / "a.vrt"))
        return
    dataset = gdal.Open(name)
    band = dataset.GetRasterBand(1)
    band.GetStatistics(True, True)
    assert not stored_statistics(dataset)
    dataset.ReadRaster(0, 0, 1, 1)
    assert band.GetStatistics(True, True)[:2] == [0, mask.sum()]
    assert stored_statistics(gdal.Translate("", dataset, format="MEM"))[
        "STATISTICS_MAXIMUM"
    ] == str(mask.sum())


@pytest.mark.parametrize("product", ["components", "psrm", "settlement"])
@pytest.mark.parametrize("form", ["string", "vrt"])
def test_what_no_sample_shows_is_absent(tmp_path, product, form):
    member = write_town(tmp_path / "a.tif", 20, 20)
    empty = write_mosaic(tmp_path / "a.vrt", member, 100_000, 100_000, [(0, 0)])
    options = {"psrm": {"projections": 1}, "settlement": {"model": "builtin:textures"}}
    name = url(empty, product, nodata=0, **options.get(product, {}))
    if form == "vrt":
        run("hamlet", "vrt", name, "-o", tmp_path / "map.vrt")
        name = str(tmp_path / "map.vrt")
    with Log() as log:
        dataset = gdal.Open(name)
        band = dataset.GetRasterBand(1)
        with contextlib.suppress(RuntimeError):
            band.ComputeStatistics(True)
    assert log.decoded() < 40e6
    assert not stored_statistics(dataset)
    if form == "string":
        assert (band.GetMinimum(), band.GetMaximum()) == (None, None)


def test_statistics_of_a_small_raster_are_exact(tmp_path):
    pixels = town(300, 400)
    pixels[:, :100] = 0
    name = url(write_raster(tmp_path / "a.tif", pixels, nodata=0), "probability")
    values = gdal.Open(name).ReadAsArray()[0].astype(float)
    values = values[np.isfinite(values)]
    for approximate in (True, False):
        dataset = gdal.Open(name)
        found = dataset.GetRasterBand(1).ComputeStatistics(approximate)
        assert found == pytest.approx(
            [values.min(), values.max(), values.mean(), values.std()], abs=1e-6
        )
        histogram = dataset.GetRasterBand(1).GetHistogram(0, 1.25, 5, approx_ok=approximate)
        assert histogram == np.histogram(values, 5, (0, 1.25))[0].tolist()
    del dataset
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]


def test_a_read_reports_progress_and_can_be_cancelled(tmp_path):
    source = write_town(tmp_path / "a.tif", 300, 1100)
    dataset, steps = gdal.Open(url(source, "texton_words")), []
    with pytest.raises(RuntimeError, match="cancelled"):
        dataset.ReadAsArray(callback=lambda *_: 0)
    whole = dataset.ReadAsArray(callback=lambda done, *_: steps.append(done) or 1)
    assert len(steps) > 2
    assert steps[-1] == 1
    np.testing.assert_array_equal(whole, read(source, "texton_words", bands="1,2,3", nodata="none"))
