"""The network's products: their values, grids and edges."""

import json
import re

import numpy as np
import pytest
from network_support import (
    BUILTIN,
    metres,
    outputs,
    overlaps,
    reference,
    write_copying_network,
    write_random_network,
)
from osgeo import gdal
from scenes import town, write_mosaic
from scipy import ndimage
from support import Log, config, read, run, url, write_raster

PRODUCTS = ["settlement", "probability", "features", "building_probability", "buildings", "density"]


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    return write_random_network(tmp_path_factory.mktemp("model") / "random.json")


@pytest.fixture(scope="module")
def copying(tmp_path_factory):
    return write_copying_network(tmp_path_factory.mktemp("model") / "copying.json")


def sigmoid(code):
    return 1 / (1 + np.exp((128 - code) / 16))


def test_the_builtin_network_equals_the_integer_reference(tmp_path, device):
    image = town(150, 210)
    source = write_raster(tmp_path / "a.tif", image, **metres(0.5))
    expected = outputs(BUILTIN, image)
    roofs = read(source, "building_probability", pixel_factor=2, device=device)
    assert np.array_equal(roofs, expected[..., 1].astype(np.float32))
    assert len(np.unique(roofs)) > 20

    down, across = overlaps(10, 8, 75), overlaps(14, 8, 105)
    means = down @ expected[..., 0] @ across.T / np.outer(down.sum(1), across.sum(1))
    for model in ("builtin", "builtin:network", "BUILTIN:Network", BUILTIN):
        probability = read(source, "probability", model=model, device=device)
        assert np.allclose(probability, [1 - means, means], atol=1e-6)
    threshold = reference.load(BUILTIN).threshold
    assert np.array_equal(read(source, "settlement", device=device), probability[1] >= threshold)
    count = read(source, "density", device=device)[0]
    assert np.allclose(count, down @ expected[..., 3] @ across.T, rtol=1e-5, atol=1e-7)


def test_tiles_leave_no_seams(tmp_path, noisy, device):
    image = town(1060, 1100)
    valid = np.add(*np.mgrid[:1060, :1100]) > 300
    source = write_raster(tmp_path / "a.tif", image * valid, nodata=0, **metres(0.5))
    roofs = read(source, "building_probability", model=noisy, pixel_factor=2, device=device)
    seen = valid.reshape(530, 2, 550, 2).any((1, 3))
    expected = np.where(seen, outputs(noisy, image, valid)[..., 1], np.nan).astype(np.float32)
    assert np.array_equal(roofs, expected, equal_nan=True)


def test_the_features_are_the_means_of_the_hidden_channels(tmp_path, noisy, device):
    image = town(96, 128)
    source = write_raster(tmp_path / "a.tif", image, **metres(0.5))
    dataset = gdal.Open(url(source, "features", model=noisy, device=device))
    names = [dataset.GetRasterBand(n + 1).GetDescription() for n in range(dataset.RasterCount)]
    assert names[:5] == [f"network{name}_1x1" for name in ("_near", "_roof", "_core", "_logit", 0)]
    features = dataset.ReadAsArray()
    means = outputs(noisy, image).reshape(6, 8, 8, 8, 4).mean((1, 3))
    assert np.allclose(features[:3], np.moveaxis(means[..., :3], -1, 0), atol=1e-6)
    assert np.allclose(1 / (1 + np.exp(-features[3])), means[..., 0], atol=2e-4)
    pixels = reference.network_input(np.moveaxis(image, 0, -1))
    tensors = reference.tensors(reference.load(noisy), pixels)
    finer = np.floor(tensors[5].reshape(6, 2, 8, 2, 32).mean((1, 3)) + 0.5)
    assert np.array_equal(np.moveaxis(features[4:], 0, -1), np.dstack([tensors[4], finer]))


@pytest.mark.parametrize("size", [(0.3, 0.3), (0.72, 0.72), (0.31, 0.58), (0.11, 0.11), (1.6, 1.6)])
def test_the_network_sees_true_metres_and_answers_on_the_released_grid(tmp_path, copying, size):
    height, width = 203, 157
    image = ndimage.zoom(np.random.default_rng(1).uniform(60, 200, (3, 29, 23)), (1, 7, 7), order=1)
    image = image[:, :height, :width].astype(np.uint8)
    source = write_raster(tmp_path / "a.tif", image, **metres(*size))
    released = gdal.Open(url(source, "settlement", model="builtin:textures"))
    dataset = gdal.Open(url(source, "density", model=copying, nodata="none"))
    assert dataset.GetGeoTransform() == released.GetGeoTransform()
    rows, columns = released.RasterYSize, released.RasterXSize
    assert (dataset.RasterYSize, dataset.RasterXSize) == (rows, columns)

    span_x, span_y = 0.5 / size[0], 0.5 / size[1]
    down = overlaps(int(np.ceil(height / span_y)), span_y, height, smooth=True)
    across = overlaps(int(np.ceil(width / span_x)), span_x, width, smooth=True)
    seen = np.floor(down @ image @ across.T / np.outer(down.sum(1), across.sum(1)) + 0.5)
    expected = outputs(copying, seen.astype(np.uint8))
    cell = dataset.GetGeoTransform()[1] / metres(*size)["transform"][1]
    down = overlaps(rows, cell / span_y / 2, height / span_y / 2)
    across = overlaps(columns, cell / span_x / 2, width / span_x / 2)
    count, area = dataset.ReadAsArray()
    # A mean that falls on a half may round either way.
    assert np.allclose(count, down @ expected[..., 3] @ across.T, rtol=0.02, atol=0.02)
    assert count.sum() == pytest.approx((down @ expected[..., 3] @ across.T).sum(), rel=2e-3)
    assert np.allclose(area, down @ (expected[..., 1] >= 0.5) @ across.T, atol=1.1)


@pytest.mark.parametrize("latitude", [0, 58])
def test_roof_area_is_in_true_square_metres(tmp_path, copying, latitude):
    image = np.full((3, 320, 320), 20, np.uint8)
    image[:, 60:260, 40:280] = 255
    step = 5e-6
    transform = (12, step, 0, latitude, 0, -step)
    source = write_raster(tmp_path / "a.tif", image, epsg=4326, transform=transform)
    degree = {0: 110574 * 111319, 58: 111377 * 59133}[latitude]
    area = read(source, "density", model=copying)[1].sum()
    assert area == pytest.approx(200 * 240 * step**2 * degree, rel=0.01)


def test_the_size_of_pixels_with_no_crs_can_be_given(tmp_path, noisy):
    image = town(200, 240)
    bare = write_raster(tmp_path / "bare.tif", image)
    for size, options in [(0.5, {}), (0.25, {"pixel_size": "25cm"}), (0.25, {"pixel_factor": 2})]:
        placed = write_raster(tmp_path / f"{size}.tif", image, **metres(size))
        expected = read(placed, "density", model=noisy)
        assert np.allclose(read(bare, "density", model=noisy, **options), expected, rtol=1e-4)


def test_imagery_that_is_too_coarse_needs_a_pixel_factor(tmp_path, noisy):
    source = write_raster(tmp_path / "a.tif", town(64, 64), **metres(30))
    with pytest.raises(RuntimeError, match="over four times coarser"):
        read(source, "buildings")
    bare = write_raster(tmp_path / "bare.tif", town(64, 64))
    assert np.array_equal(
        read(source, "probability", model=noisy, pixel_factor=1),
        read(bare, "probability", model=noisy),
    )


def test_every_layout_and_type_gives_what_its_bytes_give(tmp_path, noisy, device):
    image = town(96, 112)

    def roofs(pixels, **options):
        path = write_raster(
            tmp_path / f"{len(list(tmp_path.iterdir()))}.tif", pixels, **metres(0.5)
        )
        return read(path, "building_probability", model=noisy, device=device, **options)

    expected = roofs(image)
    assert np.array_equal(
        roofs(image.astype(np.uint16) * 8, range="0,2040", bands="1,2,3"), expected
    )
    assert np.array_equal(roofs(image / 255, range="0,1", bands="1,2,3"), expected)
    shifted = image.astype(np.int16) - 100
    assert np.array_equal(roofs(shifted[::-1], range="-100,155", bands="3,2,1"), expected)
    assert np.array_equal(roofs(image[1]), roofs(image[[1, 1, 1]]))
    assert np.array_equal(roofs(image[1].astype(np.float32), range="0,255"), roofs(image[1]))


@pytest.mark.parametrize("size", [0.5, 0.33, 1.1])
def test_what_is_not_seen_is_nodata_and_its_values_change_nothing(tmp_path, noisy, size):
    image = town(150, 170).astype(np.float32)
    y, x = np.mgrid[:150, :170]
    valid = (x + 2 * y > 130) & (np.hypot(x - 110, y - 90) > 24) & ((x != 150) | (y != 20))
    options = {"range": "0,255", "bands": "1,2,3"}
    one = write_raster(tmp_path / "a.tif", np.where(valid, image, np.nan), **metres(size))
    other = write_raster(
        tmp_path / "b.tif", np.where(valid, image, 9e9), nodata=9e9, **metres(size)
    )
    pixels = read(one, "texton_words", **options) == 255
    padded = np.pad(
        pixels * 1.0, [(0, -side % 16) for side in pixels.shape], constant_values=np.nan
    )
    hidden = np.nanmean(padded.reshape(len(padded) // 16, 16, -1, 16), (1, 3))
    sure = (abs(hidden - 0.5) > 0.06) | (size == 0.5)  # a working pixel may be seen in part
    for product in PRODUCTS:
        values = read(one, product, model=noisy, **options)
        assert np.array_equal(values, read(other, product, model=noisy, **options), equal_nan=True)
        missing = values == 255 if values.dtype == np.uint8 else np.isnan(values)
        if product.startswith("building"):
            assert (missing == pixels).all(), product
        elif product == "features":
            assert (missing == (hidden == 1)).all()
        else:
            assert (missing == (hidden > 0.5))[..., sure].all(), product


def test_an_empty_scene_is_all_nodata(tmp_path):
    source = write_raster(tmp_path / "a.tif", np.zeros((70, 90), np.uint16), nodata=0)
    with Log() as log:
        assert (read(source, "buildings") == 255).all()
        assert np.isnan(read(source, "density")).all()
    assert log.computed("network") == 0


@pytest.mark.parametrize("product", PRODUCTS)
def test_any_window_equals_the_crop_of_the_whole(tmp_path, noisy, device, product):
    image = town(300, 1500) * (np.add(*np.mgrid[:300, :1500]) > 200)
    source = write_raster(tmp_path / "a.tif", image, nodata=0, **metres(0.57))
    whole = read(source, product, model=noisy, device="cpu")
    random = np.random.default_rng(3)
    with config(HAMLET_CACHEMAX=0, GDAL_NUM_THREADS=3):
        dataset = gdal.Open(url(source, product, model=noisy, device=device, nodata="0.0"))
        for _ in range(3):
            y, x = (int(random.integers(side - 2)) for side in whole.shape[-2:])
            height, width = (whole.shape[-2] - y) // 2 + 1, (whole.shape[-1] - x) // 2 + 1
            crop = whole[..., y : y + height, x : x + width]
            assert np.array_equal(dataset.ReadAsArray(x, y, width, height), crop, equal_nan=True)


def terraces(height, width):
    """Rows of houses of 10 x 12 m that touch, with cores 1 m in from their walls."""
    image = np.zeros((3, height, width), np.uint8)
    image[2] = 20  # black ground would be a collar
    count = 0
    for top in range(8, height - 30, 36):
        for left in range(6, width - 26, 20):
            image[0, top : top + 24, left : left + 20] = 255
            image[1, top + 2 : top + 22, left + 2 : left + 18] = 255
            count += 1
    return image, count


def test_touching_buildings_are_parted_across_tiles(tmp_path, copying):
    image, count = terraces(600, 1100)
    source = write_raster(tmp_path / "a.tif", image, **metres(0.5))
    dataset = gdal.Open(url(source, "buildings", model=copying))
    band = dataset.GetRasterBand(1)
    assert (band.DataType, band.GetNoDataValue()) == (gdal.GDT_Byte, 255)
    assert band.GetColorTable().GetColorEntry(0)[3] == 0
    roofs = band.ReadAsArray()
    assert not roofs[image[0] == 0].any()
    assert roofs.sum() > 0.94 * (image[0] > 0).sum()
    assert ndimage.label(roofs, np.ones((3, 3)))[1] == count
    assert read(url(source, "buildings", model=copying), "components").max() == count


def test_a_shed_with_no_core_is_a_building_and_a_speck_is_not(tmp_path, copying):
    image = np.full((3, 64, 64), 20, np.uint8)
    image[0, 10:16, 10:16] = image[0, 40:42, 40:42] = 255
    image[0, 30:40, 10:20] = 140
    source = write_raster(tmp_path / "a.tif", image, **metres(0.5))
    roofs = read(source, "buildings", model=copying)
    assert roofs[12, 12] == roofs[35, 15] == 1 and not roofs[38:44, 38:44].any()
    strict = read(source, "buildings", model=copying, threshold=sigmoid(150))
    assert strict[12, 12] == 1 and not strict[28:42].any()


def test_a_read_computes_only_its_tiles_and_products_share_them(tmp_path, noisy):
    member = write_raster(tmp_path / "a.tif", town(256, 256))
    source = write_mosaic(tmp_path / "a.vrt", member, 200_000, 200_000, [(102_700, 102_700)])
    with Log() as log:
        gdal.Open(url(source, "settlement", model=noisy)).ReadAsArray(6420, 6420, 8, 8)
        gdal.Open(url(source, "density", model=noisy)).ReadAsArray(6420, 6420, 8, 8)
    assert log.computed("network") == 1024 * 1024


def test_the_disk_cache_serves_every_product_and_device(tmp_path, noisy, device):
    source = write_raster(tmp_path / "a.tif", town(200, 300), nodata=1, **metres(0.6))
    env = {"HAMLET_CACHE_DIR": str(tmp_path / "cache"), "CPL_DEBUG": "HAMLET"}
    first = url(source, "settlement", model=noisy, device=device)
    assert "of network on" in run("gdal_translate", first, tmp_path / "1.tif", env=env).stderr
    second = url(source, "density", model=noisy, device="cpu")
    log = run("gdal_translate", second, tmp_path / "2.tif", env=env).stderr
    assert "of network on" not in log and "decoded" not in log
    assert np.array_equal(
        gdal.Open(str(tmp_path / "2.tif")).ReadAsArray(), gdal.Open(second).ReadAsArray()
    )


def test_a_preview_shows_true_cells_for_little_work(tmp_path, copying):
    stripes = np.zeros((3, 32, 32), np.uint8)
    stripes[0, :, 16:], stripes[2] = 200, 20
    member = write_raster(tmp_path / "a.tif", stripes)
    source = str(tmp_path / "a.vrt")
    gdal.Translate(source, member, format="VRT", width=16 * 768, height=16 * 768)
    with Log() as log:
        dataset = gdal.Open(url(source, "probability", model=copying, preview="yes"))
        view = dataset.GetRasterBand(2).ReadAsArray(buf_xsize=96, buf_ysize=96)
    assert (view[:, :48] == 0).all() and np.allclose(view[:, 48:], sigmoid(200))
    assert log.computed("network") <= 48 * 48 * 64 * 64


def test_plain_builtin_is_the_texture_model_for_words_and_features(tmp_path):
    source = write_raster(tmp_path / "a.tif", town(64, 64))

    def model_of(product, **options):
        return gdal.Open(url(source, product, **options)).GetMetadataItem("model_hash")

    textures = model_of("settlement", model="builtin:textures")
    network = model_of("settlement", model=BUILTIN)
    assert {model_of(name) for name in ("texton_words", "dsift", "features")} == {textures}
    assert {model_of(name) for name in set(PRODUCTS) - {"features"}} == {network}
    assert gdal.Open(url(source, "features")).RasterCount == 630


@pytest.mark.parametrize(
    ("product", "model", "message"),
    [
        ("buildings", "builtin:textures", "needs a model with a network"),
        ("texton_words", "builtin:network", "has no textons codebook"),
        ("settlement", "builtin:netwrok", "the built-in ones are builtin:network"),
    ],
)
def test_a_model_that_cannot_give_the_product(tmp_path, product, model, message):
    with pytest.raises(RuntimeError, match=message):
        gdal.Open(url(write_raster(tmp_path / "a.tif", town(32, 32)), product, model=model))


@pytest.mark.parametrize(
    ("layer", "key", "value", "message"),
    [
        (0, "input", 1, "layer 1 of the network, input must be a whole number from 0 to 0"),
        (1, "channels", 48, "a multiple of 32"),
        (1, "size", 2, "size must be 1 or 3"),
        (3, "add", 1, "add must name a tensor"),
        (0, "weights", "AAAA", "weights must be 18432 bytes in Base64"),
        (4, "weights", "QEBA" * 341 + "QA==", "within 63 of zero"),
        (0, "bias", [2**31 - 1] * 32, "could overflow"),
        (0, "multipliers", [-1] * 32, "each of multipliers must be a whole number from 0"),
        (5, "stride", 2, "last layer must have a stride of 4"),
        (None, "features", [9], "each of network.features"),
        (None, "pixel_size", None, "network.pixel_size must be a number"),
    ],
)
def test_a_damaged_network_is_refused_at_open(tmp_path, noisy, layer, key, value, message):
    with open(noisy) as file:
        model = json.load(file)
    (model["network"] if layer is None else model["network"]["layers"][layer])[key] = value
    (tmp_path / "bad.json").write_text(json.dumps(model))
    source = write_raster(tmp_path / "a.tif", town(32, 32))
    with pytest.raises(RuntimeError, match=re.escape(message)):
        gdal.Open(url(source, "settlement", model=tmp_path / "bad.json"))
