"""The products under GDAL's own tools, and rasterio, by each of the three ways to open them."""

import json
import shutil

import numpy as np
import pytest
from command_support import UTM, grid, hamlet, middle_threshold, write_scene
from osgeo import gdal, ogr
from scipy import ndimage
from support import run, url, write_raster

FORMS = ["string", "recipe", "vrt"]


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    """For each product, its three names and its pixels."""
    folder = tmp_path_factory.mktemp("products")
    scene = write_scene(folder / "scene.tif", 530, 700)
    specks = np.random.default_rng(2).random((40, 130)) < 0.2
    mask = np.kron(specks, np.ones((5, 5))).astype(np.uint8)
    write_raster(folder / "mask.tif", mask, transform=grid(0.5), epsg=UTM)
    found = {}
    for product, source, options in [
        ("ndvi", scene, {}),
        ("probability", scene, {}),
        ("settlement", scene, {"threshold": middle_threshold(scene)}),
        ("texton_words", scene, {}),
        ("components", folder / "mask.tif", {}),
    ]:
        string = url(source, product, **options)
        hamlet("vrt", string, "-o", folder / f"{product}.vrt")
        found[product] = {
            "string": string,
            "recipe": str(folder / f"{product}.hamlet"),
            "vrt": str(folder / f"{product}.vrt"),
            "pixels": gdal.Open(string).ReadAsArray(),
        }
    yield found
    assert not list(folder.glob("*.aux.xml"))


def script(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.mark.parametrize("form", ["string", "vrt"])
@pytest.mark.parametrize("product", ["ndvi", "settlement", "components"])
def test_gdalinfo_stats_are_exact(tmp_path, products, product, form):
    report = run("gdalinfo", "-json", "-stats", products[product][form], cwd=tmp_path)
    statistics = json.loads(report.stdout)["bands"][0]["metadata"][""]
    pixels = products[product]["pixels"].astype(float)
    found = [float(statistics[f"STATISTICS_{k}"]) for k in ("MINIMUM", "MAXIMUM", "MEAN", "STDDEV")]
    assert found == pytest.approx([pixels.min(), pixels.max(), pixels.mean(), pixels.std()], 1e-6)
    assert report.stderr == "" and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("product", "form"),
    [("ndvi", "vrt"), ("probability", "recipe"), ("settlement", "string"), ("components", "vrt")],
)
def test_gdalwarp_multi(tmp_path, products, product, form):
    saved, warped = str(tmp_path / "saved.tif"), tmp_path / "warped.tif"
    gdal.Translate(saved, products[product]["string"])
    flags = ["-t_srs", "EPSG:4326", "-et", "0"]
    threads = ["-multi", "-wo", "NUM_THREADS=2", "-wm", "1"]
    run("gdalwarp", *flags, *threads, products[product][form], warped)
    expected = gdal.Warp("", saved, options=[*flags, "-of", "MEM"]).ReadAsArray()
    assert np.array_equal(gdal.Open(str(warped)).ReadAsArray(), expected, equal_nan=True)


@pytest.mark.parametrize("form", ["string", "vrt"])
@pytest.mark.parametrize("product", ["settlement", "texton_words", "components"])
def test_a_cogs_overviews_hold_only_values_that_exist(tmp_path, products, product, form):
    output, pixels = tmp_path / "cog.tif", products[product]["pixels"]
    run("gdal_translate", "-of", "COG", "-co", "BLOCKSIZE=128", products[product][form], output)
    cog = gdal.Open(str(output))
    band = cog.GetRasterBand(1)
    assert np.array_equal(band.ReadAsArray(), pixels)
    assert band.GetOverviewCount() > 0 or max(pixels.shape) <= 128
    for level in range(band.GetOverviewCount()):
        overview, step = band.GetOverview(level).ReadAsArray(), 2 << level
        if form == "string":
            assert np.array_equal(overview, pixels[::step, ::step])
        # A VRT rounds an overview's size, so its pixels may come from a step or two away.
        for y, x in np.argwhere(overview)[::7]:
            top, left = max(y - 1, 0) * step, max(x - 1, 0) * step
            assert overview[y, x] in pixels[top : (y + 3) * step, left : (x + 3) * step]


@pytest.mark.parametrize("form", ["string", "vrt"])
def test_gdal_polygonize(tmp_path, products, form):
    output, labels = tmp_path / "parts.geojson", products["components"]["pixels"]
    run(script("gdal_polygonize.py"), "-8", products["components"][form], output)
    dataset = ogr.Open(str(output))
    areas = np.zeros(labels.max() + 1)
    for feature in dataset.GetLayer(0):
        areas[feature["DN"]] += feature.GetGeometryRef().GetArea()
    assert np.array_equal(areas, np.bincount(ndimage.label(labels, np.ones((3, 3)))[0].ravel()) / 4)


def test_gdal2tiles(tmp_path, products):
    """gdal2tiles takes no palette, so the map goes through a VRT that expands it."""

    def tiles(source, name):
        coloured = tmp_path / f"{name}.vrt"
        gdal.Translate(str(coloured), source, rgbExpand="rgba")
        flags = ["-z", "17", "-r", "near", "-w", "none", "--processes=2"]
        run(script("gdal2tiles.py"), *flags, coloured, tmp_path / name)
        paths = (tmp_path / name).glob("17/*/*.png")
        images = {path.parts[-2:]: gdal.Open(str(path)).ReadAsArray() for path in paths}
        return {place: np.concatenate([image, opaque])[:4] for place, image in images.items()}

    # GDAL 3.13 leaves out an alpha band that is all opaque, and a tile that is all clear.
    opaque, clear = np.full((1, 256, 256), 255), np.zeros((4, 256, 256))
    gdal.Translate(str(tmp_path / "saved.tif"), products["settlement"]["string"])
    lazy = tiles(products["settlement"]["vrt"], "lazy")
    saved = tiles(str(tmp_path / "saved.tif"), "saved")
    assert lazy.keys() <= saved.keys()
    lazy, saved = (np.array([each.get(place, clear) for place in saved]) for each in (lazy, saved))
    assert len(lazy) > 1 and np.array_equal(lazy[:, 3], saved[:, 3] * (lazy[:, 3] > 0))
    settled = np.all(np.moveaxis(saved, 1, -1) == (215, 48, 39, 255), axis=-1)
    assert settled.any() and np.array_equal(lazy[:, 3] == 255, settled)


@pytest.mark.parametrize("form", FORMS)
def test_rasterio(products, form):
    rasterio = pytest.importorskip("rasterio")
    for product in products.values():
        with rasterio.open(product[form]) as dataset:
            assert dataset.crs.to_epsg() == UTM
            assert dataset.transform.to_gdal() == gdal.Open(product["string"]).GetGeoTransform()
            pixels = product["pixels"].reshape(dataset.count, *dataset.shape)
            assert np.array_equal(dataset.read(window=((3, 30), (5, 41))), pixels[:, 3:30, 5:41])
