"""NDVI by the product and by the VRTs of `hamlet vrt --pixel-function`, which must agree."""

import itertools
import os
import sys

import numpy as np
import pytest
from osgeo import gdal, gdal_array
from support import pixels_computed, read, run, url, write_raster

NAN = np.nan
UTM = {"transform": (500000, 10, 0, 4000000, 0, -10), "epsg": 32633}
TILED = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1"]


def reference(red, nir):
    red, nir = np.asarray(red, np.float64), np.asarray(nir, np.float64)
    with np.errstate(all="ignore"):
        return np.where(nir + red == 0, NAN, (nir - red) / (nir + red))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6, equal_nan=True)


def assert_same_bits(actual, expected):
    np.testing.assert_array_equal(actual.view(np.uint32), expected.view(np.uint32))


def noise(height, width):
    """Red and near infrared, with a few zeros."""
    return np.random.default_rng(1).integers(0, 300, (2, height, width), np.uint16)


def derived_vrt(path, *sources, **options):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    run("hamlet", "vrt", *sources, "--product=ndvi", "--pixel-function", *flags, "-o", path)
    return gdal.Open(str(path))


@pytest.fixture(params=["product", "pixel_function"])
def open_ndvi(request, tmp_path):
    numbers = itertools.count()

    def open_it(source, **options):
        if request.param == "product":
            return gdal.Open(url(source, "ndvi", **options))
        return derived_vrt(tmp_path / f"ndvi{next(numbers)}.vrt", source, **options)

    return open_it


@pytest.fixture
def pair(tmp_path):
    """Writes one row of red and one of near infrared, and lets `change` edit the dataset."""

    def write(red, nir, dtype=np.uint16, change=lambda dataset: None, **keywords):
        path = write_raster(tmp_path / "pair.tif", np.array([[red], [nir]], dtype), **keywords)
        dataset = gdal.Open(path, gdal.GA_Update)
        dataset.GetRasterBand(1).SetDescription("red")
        dataset.GetRasterBand(2).SetDescription("nir")
        change(dataset)
        return path

    return write


def calibrate(*scales_and_offsets):
    def change(dataset):
        for number, (scale, offset) in enumerate(scales_and_offsets, 1):
            dataset.GetRasterBand(number).SetScale(scale)
            dataset.GetRasterBand(number).SetOffset(offset)

    return change


def test_unsigned_values_neither_wrap_nor_truncate(open_ndvi, pair, device):
    dataset = open_ndvi(pair([2, 65535, 0], [1, 65535, 0], **UTM), device=device)
    assert_close(dataset.ReadAsArray(), [[-1 / 3, 0, NAN]])
    assert dataset.GetGeoTransform() == UTM["transform"]
    assert dataset.GetSpatialRef().GetAuthorityCode(None) == "32633"
    assert dataset.GetRasterBand(1).DataType == gdal.GDT_Float32
    assert np.isnan(dataset.GetRasterBand(1).GetNoDataValue())


@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
)
def test_every_real_type(open_ndvi, pair, dtype):
    code = gdal_array.NumericTypeCodeToGDALTypeCode(np.dtype(dtype))
    if not code or gdal_array.GDALTypeCodeToNumericTypeCode(code) != np.dtype(dtype):
        pytest.skip(f"this GDAL has no {np.dtype(dtype)}")
    limits = np.finfo(dtype) if dtype[0] == "f" else np.iinfo(dtype)
    low = 1 if dtype[0] == "u" else -3
    top = limits.max / 4 if dtype == "f8" else limits.max
    red, nir = np.array([[low, top, 5, 9], [7, top // 2, 9, 5]], dtype)
    expected = reference(red, nir)
    expected[2:] = NAN
    assert_close(open_ndvi(pair(red, nir, dtype, nodata=9)).ReadAsArray(), [expected])


def test_scale_and_offset_apply_and_can_be_overridden(open_ndvi, pair, device):
    sentinel = calibrate((1e-4, -0.1), (1e-4, -0.1))
    source = pair([1718, 700, 1000, 0], [3338, 1300, 1000, 3000], change=sentinel, nodata=0)
    dataset = open_ndvi(source, device=device)
    assert_close(dataset.ReadAsArray(), [[0.0162 / 0.03056, NAN, NAN, NAN]])
    assert dataset.GetMetadataItem("band_scale") == "0.0001"
    assert dataset.GetMetadataItem("band_offset") == "-0.1"

    dataset = open_ndvi(source, band_offset=0, device=device)
    assert_close(dataset.ReadAsArray(), [[1620 / 5056, 0.3, 0, NAN]])
    assert dataset.GetMetadataItem("band_offset") == "0"


def test_each_band_has_its_own_calibration_and_nodata(open_ndvi, pair, tmp_path):
    source = pair([1, 2, 3, 4], [2, 1, 3, 2], change=calibrate((2, 1), (3, 0)))
    stack = gdal.Translate(str(tmp_path / "stack.vrt"), source)
    stack.GetRasterBand(1).SetNoDataValue(4)
    stack.GetRasterBand(2).SetNoDataValue(1)
    stack = None
    dataset = open_ndvi(tmp_path / "stack.vrt")
    assert_close(dataset.ReadAsArray(), [[3 / 9, NAN, 2 / 16, NAN]])
    assert dataset.GetMetadataItem("band_scale") == "2,3"


def test_nodata_can_be_overridden(open_ndvi, pair):
    source = pair([9, 1, 1], [1, 9, 3], nodata=9)
    assert_close(open_ndvi(source).ReadAsArray(), [[NAN, NAN, 0.5]])
    assert_close(open_ndvi(source, nodata=3).ReadAsArray(), [[-0.8, 0.8, NAN]])
    assert_close(open_ndvi(source, nodata="none").ReadAsArray(), [[-0.8, 0.8, 0.5]])


def test_floats_that_are_not_finite_or_are_an_inexact_nodata(open_ndvi, pair):
    source = pair([NAN, np.inf, -9999.9, -1], [1, 1, 1, 3], np.float32, nodata=-9999.9)
    assert_close(open_ndvi(source).ReadAsArray(), [[NAN, NAN, NAN, 2]])


def test_a_mask_band_hides_pixels(open_ndvi, pair, device):
    def mask(dataset):
        dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
        dataset.GetRasterBand(1).GetMaskBand().WriteArray(np.array([[255, 0]], np.uint8))

    source = pair([1, 1], [3, 3], change=mask)
    assert_close(open_ndvi(source, device=device).ReadAsArray(), [[0.5, NAN]])
    assert_close(open_ndvi(source, nodata="none").ReadAsArray(), [[0.5, 0.5]])


def test_alpha_hides_pixels_unless_it_is_the_near_infrared(open_ndvi, tmp_path):
    def write(name, planes):
        path = write_raster(tmp_path / name, np.array(planes, np.uint8)[:, None])
        dataset = gdal.Open(path, gdal.GA_Update)
        dataset.GetRasterBand(4).SetColorInterpretation(gdal.GCI_Undefined)
        dataset.GetRasterBand(len(planes)).SetColorInterpretation(gdal.GCI_AlphaBand)
        return path

    planes = [[1, 1, 1], [0, 0, 0], [0, 0, 0], [0, 3, 3]]
    assert_close(open_ndvi(write("naip.tif", planes), nir=4).ReadAsArray(), [[-1, 0.5, 0.5]])
    drone = write("drone.tif", [*planes, [255, 1, 0]])
    assert_close(open_ndvi(drone, red=1, nir=4).ReadAsArray(), [[-1, 0.5, NAN]])


def test_unknown_bands_are_asked_for(tmp_path):
    source = write_raster(tmp_path / "rgb.tif", np.ones((3, 2, 2), np.uint8))
    with pytest.raises(RuntimeError, match="nir="):
        gdal.Open(url(source, "ndvi"))


def test_files_of_different_resolution_stacked_by_gdalbuildvrt(open_ndvi, tmp_path):
    red = np.arange(1, 17, dtype=np.uint16).reshape(4, 4)
    nir = np.array([[10, 20], [30, 40]], np.uint16)
    files = [
        write_raster(tmp_path / "red.tif", red, **UTM),
        write_raster(tmp_path / "nir.tif", nir, transform=(5e5, 20, 0, 4e6, 0, -20), epsg=32633),
    ]
    run("gdalbuildvrt", "-separate", "-resolution", "highest", tmp_path / "stack.vrt", *files)
    ndvi = open_ndvi(tmp_path / "stack.vrt", red=1, nir=2).ReadAsArray()
    assert_close(ndvi, reference(red, nir.repeat(2, 0).repeat(2, 1)))


@pytest.mark.parametrize(
    ("name", "red", "nir"),
    [
        ("naip_chico_2020_0", 1, 4),
        ("naip_eureka_2020_4", 1, 4),
        ("naip_palm_springs_2020_31", 1, 4),
        ("naip_riverside_2020_29", 1, 4),
        ("rotterdam_ms2", 3, 4),
        ("shanghai_8band", 5, 7),
    ],
)
def test_real_imagery(open_ndvi, data, device, name, red, nir):
    source = data(f"formats/{name}.tif")
    bands = gdal.Open(str(source)).ReadAsArray()
    ndvi = open_ndvi(source, red=red, nir=nir, device=device).ReadAsArray()
    assert_close(ndvi, reference(bands[red - 1], bands[nir - 1]))


def test_real_imagery_in_two_files(data, tmp_path):
    files = [data(f"formats/vegas_{band}.tif") for band in "RN"]
    expected = reference(*(gdal.Open(str(file)).ReadAsArray() for file in files))
    assert_close(derived_vrt(tmp_path / "ndvi.vrt", *files).ReadAsArray(), expected)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Large enough that a read of all of it goes straight to the caller's buffer."""
    pixels = noise(1100, 1300)
    path = tmp_path_factory.mktemp("ndvi") / "large.tif"
    return write_raster(path, pixels, nodata=7, options=TILED), pixels


def test_any_window_is_the_crop_of_the_whole(open_ndvi, large, device):
    source, pixels = large
    dataset = open_ndvi(source, red=1, nir=2, device=device)
    whole = dataset.ReadAsArray()
    assert_close(whole, np.where((pixels == 7).any(0), NAN, reference(*pixels)))
    for x, y, width, height in [(0, 0, 1, 1), (250, 1000, 9, 100), (3, 5, 1297, 1091)]:
        window = dataset.ReadAsArray(x, y, width, height)
        assert_same_bits(window, whole[y : y + height, x : x + width])
    assert_same_bits(read(source, "ndvi", red=1, nir=2, device="cpu"), whole)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8", "c8"])
def test_any_buffer_type_and_spacing(open_ndvi, large, device, dtype):
    dataset = open_ndvi(large[0], red=1, nir=2, device=device)
    band = dataset.GetRasterBand(1)
    for height, width in [(3, 5), large[1].shape[1:]]:
        floats = band.ReadAsArray(0, 0, width, height)
        expected = gdal_array.OpenArray(floats).ReadAsArray(buf_obj=np.empty(floats.shape, dtype))
        # Which integer GDAL makes of NaN depends on its version, and on the spacing.
        defined = ~np.isnan(floats) | (dtype[0] in "fc")
        for across, down in [(1, 1), (2, 2), (1, -1)]:
            padded = np.full((2 * height, 2 * width + 1), 42, dtype)
            view = padded[::down, ::across][:height, :width]
            band.ReadAsArray(0, 0, width, height, buf_obj=view)
            np.testing.assert_array_equal(view[defined], expected[defined])
            assert np.count_nonzero(padded != 42) == view.size


@pytest.fixture
def with_overviews(tmp_path):
    """NDVI is 0.5, but -0.5 by the overviews, whose top row is nodata."""
    pixels = np.array([100, 300], np.uint16)[:, None, None] * np.ones((512, 512), np.uint16)
    path = write_raster(tmp_path / "pyramid.tif", pixels, nodata=0, options=TILED)
    dataset = gdal.Open(path, gdal.GA_Update)
    dataset.BuildOverviews("NEAREST", [4])
    for number, value in [(1, 300), (2, 100)]:
        level = np.full((128, 128), value, np.uint16)
        level[0] = 0
        dataset.GetRasterBand(number).GetOverview(0).WriteArray(level)
    return path


def test_only_a_preview_uses_the_overviews(open_ndvi, with_overviews):
    exact = open_ndvi(with_overviews, red=1, nir=2)
    assert (exact.ReadAsArray(buf_xsize=128, buf_ysize=128) == 0.5).all()
    preview = open_ndvi(with_overviews, red=1, nir=2, preview="yes")
    zoomed_out = preview.ReadAsArray(buf_xsize=128, buf_ysize=128)
    assert np.isnan(zoomed_out[0]).all()
    assert (zoomed_out[1:] == -0.5).all()
    assert (preview.ReadAsArray() == 0.5).all()


def test_a_zoomed_out_read_samples_the_exact_result(large):
    whole = read(large[0], "ndvi", red=1, nir=2)
    for preview in ["no", "yes"]:
        dataset = gdal.Open(url(large[0], "ndvi", red=1, nir=2, preview=preview))
        assert_same_bits(dataset.ReadAsArray(buf_xsize=260, buf_ysize=220), whole[2::5, 2::5])


def test_the_product_can_be_a_source(large, tmp_path):
    inner = url(large[0], "ndvi", red=1, nir=2)
    saved = write_raster(tmp_path / "ndvi.tif", gdal.Open(inner).ReadAsArray(), nodata=NAN)
    nested, plain = (
        gdal.Open(url(name, "lm_responses", range="-1,1")).ReadAsArray(500, 500, 20, 20)
        for name in (inner, saved)
    )
    assert_same_bits(nested, plain)


def test_a_product_can_be_its_source(tmp_path):
    inner = url(write_raster(tmp_path / "grey.tif", noise(40, 50)[0]), "lm_responses")
    responses = gdal.Open(inner).ReadAsArray()
    expected = reference(responses[44], responses[47]).astype(np.float32)
    assert_close(read(inner, "ndvi", red=45, nir=48), expected)


def bytes_read():
    with open("/proc/self/io") as counters:
        return int(counters.readline().split()[1])


@pytest.mark.skipif(sys.platform != "linux", reason="counts bytes through /proc")
@pytest.mark.parametrize(("width", "height"), [(1300, 1), (100, 100), (1300, 220), (1300, 1100)])
def test_a_block_is_decoded_once_whatever_the_windows(tmp_path, width, height):
    source = write_raster(tmp_path / "tiled.tif", noise(1100, 1300), options=TILED)
    band = (dataset := gdal.Open(url(source, "ndvi", red=1, nir=2))).GetRasterBand(1)
    before = bytes_read()
    for y, x in itertools.product(range(0, 1100, height), range(0, 1300, width)):
        band.ReadRaster(x, y, width, height)
    assert 0.9 < (bytes_read() - before) / os.path.getsize(source) < 1.3
    del dataset


def test_the_log_names_the_device(large, tmp_path, device):
    for chosen in [device, "auto"]:
        name = url(large[0], "ndvi", red=1, nir=2, device=chosen)
        log = run("gdal_translate", name, tmp_path / "ndvi.tif", env={"CPL_DEBUG": "HAMLET"}).stderr
        assert pixels_computed(log, "ndvi") == large[1][0].size
        assert f"of ndvi on {'cpu' if chosen == 'auto' else chosen}" in log


def test_a_truncated_source_fails_the_read(open_ndvi, large, tmp_path):
    source = tmp_path / "truncated.tif"
    gdal.Translate(str(source), large[0], format="COG", creationOptions=["OVERVIEWS=NONE"])
    os.truncate(source, source.stat().st_size * 2 // 3)
    dataset = open_ndvi(source, red=1, nir=2)
    with pytest.raises(RuntimeError, match=r"truncated\.tif"):
        dataset.ReadAsArray()
