"""Downsampled reads, overviews, previews and approximate statistics."""

import numpy as np
import pytest
from osgeo import gdal
from scenes import TILED, town, write_mosaic, write_town
from support import Log, read, url, write_raster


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


def test_floats_are_averaged_from_the_exact_result_and_classes_never(scene):
    average = {"buf_xsize": 35, "buf_ysize": 17, "resample_alg": gdal.GRIORA_Average}
    dataset = gdal.Open(url(scene, "probability"))
    expected = dataset.ReadAsArray(0, 0, 70, 34).reshape(2, 17, 2, 35, 2).mean((2, 4))
    np.testing.assert_allclose(dataset.ReadAsArray(0, 0, 70, 34, **average), expected, atol=1e-6)
    words = gdal.Open(url(scene, "texton_words"))
    expected = words.ReadAsArray(0, 0, 70, 34)[1::2, 1::2]
    np.testing.assert_array_equal(words.ReadAsArray(0, 0, 70, 34, **average), expected)


@pytest.mark.parametrize("product", ["dsift_words", "settlement"])
def test_overviews_hold_every_nth_pixel(scene, product):
    dataset = gdal.Open(url(scene, product))
    band, whole = dataset.GetRasterBand(1), dataset.ReadAsArray()
    assert band.GetOverviewCount() >= 3
    for level in range(band.GetOverviewCount()):
        step = 2 << level
        np.testing.assert_array_equal(band.GetOverview(level).ReadAsArray(), whole[::step, ::step])
    second = gdal.OpenEx(url(scene, product), open_options=["OVERVIEW_LEVEL=1"])
    np.testing.assert_array_equal(second.ReadAsArray(1, 2, 5, 3), whole[::4, ::4][2:5, 1:6])


def test_a_preview_shows_a_lattice_of_exact_cells(province):
    dataset = gdal.Open(url(province, "probability", preview="yes", nodata=0))
    with Log() as log:
        view = dataset.GetRasterBand(2).ReadAsArray(buf_xsize=625, buf_ysize=625)
    assert 0 < log.computed() <= 4 * 208**2
    # The lattice's step is 128 cells, and its cell 24, 24 is the one that lies in the town.
    exact = gdal.Open(url(province, "probability", nodata=0))
    expected = exact.ReadAsArray(3152, 3152, 1, 1)[1, 0, 0]
    assert np.argwhere(np.isfinite(view))[[0, -1]].tolist() == [[307, 307], [319, 319]]
    np.testing.assert_allclose(view[307:320, 307:320], expected, atol=2e-3)
    assert dataset.ReadRaster(3140, 3140, 20, 20) == exact.ReadRaster(3140, 3140, 20, 20)


def test_a_small_view_is_exact_even_with_preview(scene):
    views = [gdal.Open(url(scene, "probability", preview=flag)) for flag in ("yes", "no")]
    with_preview, exact = (view.ReadRaster(buf_xsize=9, buf_ysize=9) for view in views)
    assert with_preview == exact


@pytest.mark.parametrize("product", ["settlement", "features", "texton_words"])
def test_approximate_statistics_do_bounded_work(tmp_path, province, product):
    with Log() as log:
        dataset = gdal.Open(url(province, product, nodata=0))
        band = dataset.GetRasterBand(1)
        low, high, mean, _ = band.GetStatistics(True, True)
        # GDAL keeps statistics as text, to 14 digits.
        assert band.ComputeRasterMinMax(True) == pytest.approx((low, high), rel=1e-13, abs=0)
        assert sum(band.GetHistogram(low - 1, high + 1, 10, approx_ok=True)) > 0
    assert low <= mean <= high
    assert log.computed() + log.computed("words") < 10e6
    assert log.decoded() < 40e6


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
