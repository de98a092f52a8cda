"""The pixel functions in VRTs written by hand, by `hamlet vrt` and by `gdal raster calc`."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
from osgeo import gdal
from small_model import write_model
from support import ROOT, pixels_computed, read, run, url, write_raster

NAN = np.nan
EXAMPLES = ROOT / "examples"


def by_hand(function, source, bands, *, transfer="Float32", data_type="Float32", **arguments):
    dataset = gdal.Open(source)
    attributes = " ".join(f"{key}={quoteattr(str(value))}" for key, value in arguments.items())
    sources = "".join(
        f"<SimpleSource><SourceFilename>{source}</SourceFilename>"
        f"<SourceBand>{band}</SourceBand></SimpleSource>"
        for band in bands
    )
    return f"""<VRTDataset rasterXSize="{dataset.RasterXSize}" rasterYSize="{dataset.RasterYSize}">
      <VRTRasterBand dataType="{data_type}" band="1" subClass="VRTDerivedRasterBand">
        <PixelFunctionType>{function}</PixelFunctionType>
        <PixelFunctionArguments {attributes}/>
        <SourceTransferType>{transfer}</SourceTransferType>{sources}
      </VRTRasterBand></VRTDataset>"""


def evaluate(*arguments, **keywords):
    return gdal.Open(by_hand(*arguments, **keywords)).ReadAsArray()


def write_vrt(path, *arguments, fails=False, cwd=None):
    command = ["hamlet", "vrt", *arguments, "--pixel-function", "-o", path]
    result = run(*command, fails=fails, cwd=cwd)
    return result.stderr if fails else gdal.Open(str(path))


@pytest.fixture
def pair(tmp_path):
    return write_raster(tmp_path / "pair.tif", np.array([[[1, 2, 9]], [[3, 1, 1]]], np.uint16))


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """Squares of different textures at 0.5 m, and a corner of nodata."""
    random = np.random.default_rng(2)
    contrast = random.uniform(0, 1, (5, 6)).repeat(24, 0).repeat(24, 1)
    blocks = random.uniform(-100, 100, (3, 30, 36)).repeat(4, 1).repeat(4, 2)
    pixels = (128 + contrast * blocks).astype(np.uint8)
    pixels[:, :20, :40] = 0
    path = tmp_path_factory.mktemp("scene") / "scene.tif"
    return write_raster(path, pixels, nodata=0, transform=(5e5, 0.5, 0, 4e6, 0, -0.5), epsg=32633)


@pytest.fixture
def features(tmp_path):
    values = np.random.default_rng(3).uniform(0, 0.5, (12, 10, 10)).astype(np.float32)
    return write_raster(tmp_path / "features.tif", values)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, [0.5, -1 / 3, -0.8]),
        ({"src_nodata": 1}, [NAN, NAN, NAN]),
        ({"src_nodata": "9,3"}, [NAN, -1 / 3, NAN]),
        ({"src_nodata": "nan 3"}, [NAN, -1 / 3, -0.8]),
        ({"band_scale": 2, "band_offset": -3, "src_nodata": 9}, [2, NAN, NAN]),
        ({"BAND_SCALE": "1, 2", "device": "CPU"}, [5 / 7, 0, -7 / 11]),
    ],
)
@pytest.mark.parametrize("transfer", ["UInt16", "Int32", "Float64"])
def test_ndvi_arguments(pair, transfer, arguments, expected):
    ndvi = evaluate("hamlet_ndvi", pair, [1, 2], transfer=transfer, **arguments)
    np.testing.assert_allclose(ndvi, [expected], rtol=1e-7)


def test_a_row_longer_than_a_piece(tmp_path, device):
    pixels = np.random.default_rng(4).integers(0, 9, (2, 2, 300_000), np.uint8)
    source = write_raster(tmp_path / "long.tif", pixels)
    ndvi = evaluate("hamlet_ndvi", source, [1, 2], transfer="Byte", device=device)
    np.testing.assert_array_equal(ndvi, read(source, "ndvi", red=1, nir=2))


@pytest.mark.parametrize(
    ("function", "count", "arguments", "message"),
    [
        ("ndvi", 0, {}, "needs 2 sources .red, then near infrared., and the band has 0"),
        ("ndvi", 1, {}, "needs 2 sources"),
        ("ndvi", 3, {}, "needs 2 sources"),
        ("ndvi", 2, {"masks": 1}, "needs 3 sources"),
        ("ndvi", 1, {"masks": -1}, "masks must be a whole number from 0 to 8"),
        ("ndvi", 2, {"scale": 2}, "scale=2 is not one of its own: src_nodata, band_scale, "),
        ("ndvi", 2, {"band_scale": "1x"}, "band_scale must be a number"),
        ("ndvi", 2, {"band_scale": ""}, "band_scale must be a number"),
        ("ndvi", 2, {"band_scale": "0"}, "band_scale must not be 0"),
        ("ndvi", 2, {"band_offset": "nan"}, "band_offset must be a number"),
        ("ndvi", 2, {"band_offset": "1,2,3"}, "or two as RED,NIR"),
        ("ndvi", 2, {"src_nodata": -1, "transfer": "UInt16"}, "UInt16, which cannot hold it"),
        ("ndvi", 2, {"transfer": "CFloat32"}, "SourceTransferType> to a real type"),
        ("ndvi", 2, {"device": "gpu"}, "auto, cpu, cuda or cuda:N"),
        ("ndvi", 2, {"device": "cuda:99"}, "device=cuda cannot be used"),
        ("texton_word", 47, {}, "needs 48 sources .the bands of the product lm_responses"),
        ("texton_word", 48, {"transfer": "Byte"}, "add <SourceTransferType>Float32"),
        ("dsift_word", 48, {}, "needs 128 sources"),
        ("dsift_word", 128, {"model": "missing.json"}, "missing.json"),
        ("probability", 0, {}, "the product features"),
        ("probability", 2, {"class": 2}, "class must be a whole number from 0 to 1"),
        ("probability", 2, {"class": 0.5}, "class must be a whole number"),
        ("settlement", 2, {}, "the product features"),
        ("settlement", 2, {"threshold": 1.5}, "threshold must be a number from 0 to 1"),
    ],
)
def test_misuse_is_an_error(pair, function, count, arguments, message):
    with pytest.raises(RuntimeError, match=f"hamlet_{function}: .*{message}"):
        evaluate(f"hamlet_{function}", pair, [1] * count, **arguments)


def test_more_classes_need_a_class_and_take_a_threshold(features, tmp_path):
    model = write_model(tmp_path / "model.json", classes=3)
    with pytest.raises(RuntimeError, match="3 classes: set class to one from 0 to 2"):
        evaluate("hamlet_probability", features, range(1, 13), model=model)
    bands = range(1, 13)
    chance = evaluate("hamlet_probability", features, bands, model=model, **{"class": 1})
    threshold = float(np.median(chance))
    classes = evaluate("hamlet_settlement", features, bands, model=model, threshold=threshold)
    assert np.array_equal(classes == 1, chance.astype(float) >= threshold)


@pytest.mark.parametrize("classes", [None, 2, 3])
@pytest.mark.parametrize("product", ["probability", "settlement"])
def test_classifiers_equal_their_products(scene, tmp_path, device, product, classes):
    options = {"device": device}
    if classes:
        options["model"] = write_model(tmp_path / "model.json", classes)
    if (product, classes) == ("settlement", 2):
        options["threshold"] = np.nanmedian(read(scene, "probability", **options)[1])
    flags = [f"--{key}={value}" for key, value in options.items()]
    derived = write_vrt(tmp_path / "map.vrt", scene, "--product", product, *flags)
    direct = gdal.Open(url(scene, product, **{"model": "builtin:textures", **options}))
    assert f"hamlet_{product}" in (tmp_path / "map.vrt").read_text()
    np.testing.assert_array_equal(derived.ReadAsArray(), direct.ReadAsArray())
    assert len(np.unique(direct.ReadAsArray())) > (2 if classes else 1)
    assert derived.GetGeoTransform() == direct.GetGeoTransform()
    ours, theirs = derived.GetRasterBand(1), direct.GetRasterBand(1)
    assert ours.GetCategoryNames() == theirs.GetCategoryNames()
    np.testing.assert_equal(ours.GetNoDataValue(), theirs.GetNoDataValue())


@pytest.mark.parametrize("product", ["texton_words", "dsift_words"])
def test_words_agree_with_their_products(scene, tmp_path, device, product):
    derived = write_vrt(tmp_path / "words.vrt", scene, "--product", product, "--device", device)
    words, expected = derived.ReadAsArray(), read(scene, product, pixel_factor=1, device=device)
    assert len(np.unique(expected)) > 4
    assert (words == expected).mean() >= 0.995
    np.testing.assert_array_equal(words == 255, expected == 255)


def test_a_changed_model_is_never_served_stale(features, tmp_path):
    path = write_model(tmp_path / "model.json")
    dataset = gdal.Open(by_hand("hamlet_probability", features, range(1, 13), model=path))
    before, stamp = dataset.ReadAsArray(), path.stat()
    model = json.loads(path.read_text())
    model["classifier"]["layers"][0]["weights"].reverse()
    path.write_text(json.dumps(model))
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert path.stat().st_size == stamp.st_size
    np.testing.assert_allclose(dataset.ReadAsArray(), 1 - before, atol=1e-5)
    assert abs(before - 0.5).max() > 0.1
    path.unlink()
    with pytest.raises(RuntimeError, match=r"model\.json"):
        dataset.ReadAsArray()


def test_a_model_is_parsed_once(features, tmp_path):
    write_model(tmp_path / "model.json")
    vrt = by_hand("hamlet_settlement", features, range(1, 13), model="model.json", device="cpu")
    script = (
        "import sys; from osgeo import gdal; gdal.UseExceptions(); vrt = gdal.Open(sys.argv[1])\n"
        "for row in range(10): vrt.ReadRaster(0, row, 10, 1)"
    )
    log = run(sys.executable, "-c", script, vrt, env={"CPL_DEBUG": "HAMLET"}, cwd=tmp_path).stderr
    assert pixels_computed(log, "hamlet_settlement") == 100
    assert log.count("loads the model") == 1


def test_threads_with_more_models_than_are_kept(features, tmp_path, device):
    models = [write_model(tmp_path / f"{seed}.json", seed=seed) for seed in range(20)]

    def probabilities(model):
        return evaluate("hamlet_probability", features, range(1, 13), model=model, device=device)

    serial = [probabilities(model) for model in models]
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(probabilities, models * 3)), serial * 3)
    assert len({result.tobytes() for result in serial}) == len(models)


@pytest.mark.parametrize("preview", ["no", "yes"])
def test_approximate_statistics_are_of_the_output(tmp_path, preview):
    pixels = np.array([100, 300], np.uint16)[:, None, None] * np.ones((1024, 1024), np.uint16)
    source = write_raster(tmp_path / "pyramid.tif", pixels)
    gdal.Open(source, gdal.GA_Update).BuildOverviews("AVERAGE", [2, 4, 8, 16])
    flags = ["--product=ndvi", "--red=1", "--nir=2", "--band-offset=200"]
    dataset = write_vrt(tmp_path / "ndvi.vrt", source, *flags, f"--preview={preview}")
    assert dataset.GetRasterBand(1).ComputeRasterMinMax(True) == (0.25, 0.25)
    assert dataset.GetRasterBand(1).ComputeStatistics(True) == [0.25, 0.25, 0.25, 0]
    del dataset  # GDAL writes the VRT anew, with the statistics
    run("gdal_translate", "-outsize", "10%", "10%", tmp_path / "ndvi.vrt", tmp_path / "small.tif")
    assert (gdal.Open(str(tmp_path / "small.tif")).ReadAsArray() == 0.25).all()


def test_two_files_meet_on_the_finer_grid(tmp_path):
    red = np.array([[10, 20, 0], [40, 50, 60]], np.uint8)
    nir = np.arange(-1, 23, dtype=np.int16).reshape(4, 6) * 100
    files = [
        write_raster(tmp_path / "red.tif", red, nodata=0, transform=(0, 20, 0, 40, 0, -20)),
        write_raster(tmp_path / "nir.tif", nir, nodata=-100, transform=(10, 10, 0, 30, 0, -10)),
    ]
    dataset = write_vrt(tmp_path / "ndvi.vrt", *files)
    assert dataset.GetGeoTransform() == (10, 10, 0, 30, 0, -10)
    red = np.where(red == 0, NAN, red).repeat(2, 0).repeat(2, 1)[1:, 1:]
    nir = np.where(nir == -100, NAN, nir)[:3, :5]
    np.testing.assert_allclose(dataset.ReadAsArray(), (nir - red) / (nir + red), atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "place", "message"),
    [
        ((2, 2), {"transform": (0, 1, 0, 2, 0, -1), "epsg": 32634}, "gdalwarp"),
        ((2, 2), {"transform": (0, 1, 0.1, 2, 0, -1), "epsg": 32633}, "gdalwarp"),
        ((2, 2), {"transform": (9, 1, 0, 2, 0, -1), "epsg": 32633}, "do not overlap"),
        ((3, 3), {}, "georeferenc"),
        ((3, 2, 2), {"transform": (0, 1, 0, 2, 0, -1), "epsg": 32633}, "--nir"),
    ],
)
def test_two_files_that_do_not_match(tmp_path, shape, place, message):
    here = {"transform": (0, 1, 0, 2, 0, -1), "epsg": 32633}
    red = write_raster(tmp_path / "red.tif", np.ones((2, 2), np.uint8), **here)
    nir = write_raster(tmp_path / "nir.tif", np.ones(shape, np.uint8), **place)
    assert message in write_vrt(tmp_path / "ndvi.vrt", red, nir, fails=True)
    assert not (tmp_path / "ndvi.vrt").exists()


def test_what_no_function_can_do_is_refused(scene, tmp_path):
    def refusal(*arguments):
        return write_vrt(tmp_path / "map.vrt", scene, *arguments, fails=True)

    assert "no pixel function" in refusal("--product=textons")
    assert "--pixel-factor 1" in refusal("--product=dsift_words", "--pixel-factor=2")
    assert "ndvi" in refusal(scene, "--product=settlement")


def test_a_folder_can_move_and_a_lost_source_is_an_error(pair, scene, tmp_path):
    folder = tmp_path / "a & b"
    folder.mkdir()
    for source in (pair, scene):
        shutil.copy(source, folder)
    write_model(tmp_path / "model.json")
    ndvi_flags = ["--product=ndvi", "--red=1", "--nir=2"]
    map_flags = ["--product=settlement", "--model=../model.json"]
    expected = {
        "ndvi.vrt": write_vrt(
            folder / "ndvi.vrt", "pair.tif", *ndvi_flags, cwd=folder
        ).ReadRaster(),
        "map.vrt": write_vrt(folder / "map.vrt", "scene.tif", *map_flags, cwd=folder).ReadRaster(),
    }
    moved = folder.rename(tmp_path / "moved")
    for name, pixels in expected.items():
        assert gdal.Open(str(moved / name)).ReadRaster() == pixels
    for source in moved.glob("*.tif"):
        source.unlink()
    for name in expected:
        run("gdal_translate", moved / name, tmp_path / "lost.tif", fails=True)


@pytest.mark.parametrize("example", sorted(path.name for path in EXAMPLES.glob("*.vrt")))
def test_examples(request, tmp_path, example):
    if "cuda" in example:
        request.getfixturevalue("gpu")
    result = run(
        "gdal_translate", EXAMPLES / example, tmp_path / "out.tif", env={"CPL_DEBUG": "HAMLET"}
    )
    assert "cuda" not in example or "of hamlet_ndvi on cuda" in result.stderr
    pixels = gdal.Open(str(tmp_path / "out.tif")).ReadAsArray()
    if example.startswith("ndvi"):
        red, nir = gdal.Open(str(EXAMPLES / "village.tif")).ReadAsArray()[[0, 3]].astype(float)
        np.testing.assert_allclose(pixels, (nir - red) / (nir + red), atol=1e-6)
    else:
        assert (pixels == read(EXAMPLES / "village.tif", "texton_words")).mean() >= 0.995


@pytest.mark.skipif(int(gdal.VersionInfo()) < 3120000, reason="needs GDAL 3.12")
def test_gdal_raster_calc(tmp_path):
    pixels = np.array([[[1, 2, 9, 5]], [[3, 1, 1, 5]]], np.uint16)
    source = write_raster(tmp_path / "pair.tif", pixels, nodata=9)
    calc = ["gdal", "raster", "calc", "--dialect=builtin", "--flatten", "--overwrite", "-i", source]
    calc += ["--ot=Float32", "-o", tmp_path / "ndvi.tif"]
    run(*calc, "--nodata=nan", "--calc=hamlet_ndvi(band_offset=1,device=cpu)")
    ndvi = gdal.Open(str(tmp_path / "ndvi.tif")).ReadAsArray()
    np.testing.assert_allclose(ndvi, [[1 / 3, -1 / 5, NAN, 0]], atol=1e-6)
