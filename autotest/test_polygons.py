"""hamlet polygons, against SciPy's labelling and GDAL's rasteriser."""

import numpy as np
import pytest
from command_support import (
    NORTH,
    UTM,
    WEST,
    box,
    crs_of,
    hamlet,
    middle_threshold,
    name_classes,
    refusal,
    write_layer,
    write_map,
    write_scene,
)
from osgeo import gdal, ogr, osr
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from support import pixels_computed, read, url, write_raster

EIGHT = np.ones((3, 3))
CELL_AREA = 64 / 0.9996**2  # UTM's scale on its central meridian


def features_of(path):
    dataset = ogr.Open(str(path))
    return [(f.items(), f.GetGeometryRef().Clone()) for f in dataset.GetLayer(0)]


@pytest.fixture
def polygons(tmp_path):
    """Runs the command, checks that every feature is valid, and gives the features with a raster
    of their ids."""

    def make(source, *flags):
        output = tmp_path / "out.gpkg"
        hamlet("polygons", source, "-o", output, "--overwrite", *flags)
        features = features_of(output)
        assert [fields["id"] for fields, _ in features] == list(range(1, len(features) + 1))
        assert all(g.IsValid() and g.GetGeometryName() == "MULTIPOLYGON" for _, g in features)
        like = gdal.Open(str(source))
        ids = gdal.GetDriverByName("MEM").Create(
            "", like.RasterXSize, like.RasterYSize, 1, gdal.GDT_Int32
        )
        ids.SetGeoTransform(like.GetGeoTransform())
        ids.SetProjection(like.GetProjection())
        gdal.Rasterize(ids, str(output), attribute="id", add=True)
        return features, ids.ReadAsArray()

    return make


def assert_same_parts(ids, labels):
    assert np.array_equal(ids > 0, labels > 0)
    pairs = np.unique(np.stack([ids.ravel(), labels.ravel()]), axis=1)
    assert pairs.shape[1] == len(np.unique(ids)) == len(np.unique(labels))


def random_mask(density, shape=(61, 83)):
    return np.random.default_rng(5).random(shape) < density


def test_cells_that_touch_at_a_corner(tmp_path, polygons):
    [(fields, outline)], _ = polygons(write_map(tmp_path / "map.tif", [[1, 0], [255, 1]]))
    assert (outline.GetGeometryCount(), outline.GetArea()) == (2, 128)
    assert fields["area_m2"] == pytest.approx(2 * CELL_AREA, rel=1e-6)
    assert fields["mean_prob"] is None


@pytest.mark.parametrize("density", [0, 0.2, 0.45, 0.6, 0.8, 1])
def test_random_maps(tmp_path, polygons, density):
    mask = random_mask(density, (270, 31))
    features, ids = polygons(write_map(tmp_path / "map.tif", mask))
    assert_same_parts(ids, ndimage.label(mask, EIGHT)[0])
    cells = np.bincount(ids.ravel())[1:]
    assert [outline.GetArea() for _, outline in features] == list(64 * cells)
    assert [fields["area_m2"] for fields, _ in features] == pytest.approx(CELL_AREA * cells, 1e-6)
    assert sum(outline.GetGeometryCount() for _, outline in features) == ndimage.label(mask)[1]


@pytest.mark.parametrize(
    "steps", [(8, 0, 0, -8), (5, 0, 0, 11), (6, 3, 2, -9)], ids=["square", "south-up", "skewed"]
)
@pytest.mark.parametrize("distance", [7, 16, 30.5])
def test_merge(tmp_path, polygons, steps, distance):
    mask = random_mask(0.025, (45, 50))
    transform = (WEST, *steps[:2], NORTH, *steps[2:])
    source = write_raster(tmp_path / "m.tif", mask.astype(np.uint8), transform=transform, epsg=UTM)
    _, ids = polygons(source, "--merge", f"{distance}m")

    def outline(y, x):
        corners = [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1), (x, y)]
        points = (
            "{} {}".format(*gdal.ApplyGeoTransform(transform, *map(float, c))) for c in corners
        )
        return ogr.CreateGeometryFromWkt(f"POLYGON(({','.join(points)}))")

    cells = [outline(*place) for place in np.argwhere(mask)]
    labels = np.zeros(mask.shape, int)
    near = np.array([[a.Distance(b) <= distance for a in cells] for b in cells])
    labels[mask] = connected_components(near)[1] + 1
    assert_same_parts(ids, labels)


@pytest.mark.parametrize("density", [0.35, 0.5])
def test_filled_holes_take_in_their_islands(tmp_path, polygons, density):
    mask = random_mask(density)
    mask[10:40, 10:40] = np.pad(np.pad(mask[13:37, 13:37], 2), 1, constant_values=1)
    source = write_map(tmp_path / "map.tif", mask)
    filled = ndimage.binary_fill_holes(mask)
    assert_same_parts(polygons(source, "--fill-holes")[1], ndimage.label(filled, EIGHT)[0])

    holes = ndimage.label(filled & ~mask)[0]
    small = mask | (holes > 0) & (np.bincount(holes.ravel())[holes] <= 3)
    assert_same_parts(polygons(source, "--fill-holes", "192m2")[1], ndimage.label(small, EIGHT)[0])


def test_min_area_applies_after_merging(tmp_path, polygons):
    source = write_map(tmp_path / "map.tif", [[1, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1]])
    for area in (["128m2"], ["0.0128", "ha"], ["0,01 ha"], ["1000 sq ft"], ["100m²"]):
        ids = polygons(source, "--min-area", *area, "--merge=8")[1]
        assert ids.tolist() == [[1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 2, 2]]


def test_area_and_class(tmp_path, polygons):
    source = write_map(tmp_path / "map.tif", np.full((5, 150), 2))
    name_classes(source, "other", "settlement", "water")
    shapes = [box(8, 8, 32, 16), box(1120, 0, 1128, 400)]
    area = write_layer(tmp_path / "area.geojson", shapes, epsg=4326)
    expected = np.zeros((5, 150), int)
    expected[1, 1:4], expected[:, 140] = 1, 2
    assert np.array_equal(polygons(source, "--area", area, "--class", "Water")[1], expected)
    assert "some have 2" in hamlet("polygons", source, "-o", tmp_path / "none.gpkg").stderr
    assert "other, settlement, water" in refusal("polygons", source, "-o", "x.gpkg", "--class=sea")


@pytest.mark.parametrize(
    ("epsg", "transform"),
    [
        (4326, (10, 1e-4, 0, 65, 0, -1e-4)),
        (4326, (10, 0.1, 0, 75, 0, -0.1)),
        (3857, (1e6, 20, 0, 9e6, 0, -20)),
        (2263, (1e6, 25, 0, 2e5, 0, -25)),
    ],
)
def test_areas_are_true_in_any_crs(tmp_path, polygons, epsg, transform):
    pixels = np.ones((300, 280), np.uint8)
    source = write_raster(tmp_path / "map.tif", pixels, transform=transform, epsg=epsg)
    [(fields, outline)], _ = polygons(source)
    outline.Segmentize(transform[1])
    outline.Transform(osr.CoordinateTransformation(crs_of(epsg), crs_of(6933)))  # equal-area
    assert fields["area_m2"] == pytest.approx(outline.GetArea(), rel=1e-5)


def test_a_map_with_gcps(tmp_path):
    source = write_raster(tmp_path / "map.tif", np.array([[0, 1], [0, 0]], np.uint8))
    gcps = [gdal.GCP(WEST + 8 * x, NORTH - 8 * y, 0, x, y) for x, y in [(0, 0), (2, 0), (0, 2)]]
    gdal.Open(source, gdal.GA_Update).SetGCPs(gcps, crs_of(UTM))
    hamlet("polygons", source, "-o", tmp_path / "out.gpkg")
    [(fields, outline)] = features_of(tmp_path / "out.gpkg")
    assert outline.GetEnvelope() == pytest.approx((WEST + 8, WEST + 16, NORTH - 8, NORTH), abs=1e-6)
    assert fields["area_m2"] == pytest.approx(CELL_AREA, rel=1e-5)


def test_a_map_with_no_crs(tmp_path, polygons):
    source = write_raster(tmp_path / "map.tif", np.array([[1, 1, 0, 1]], np.uint8))
    assert [fields["area_m2"] for fields, _ in polygons(source)[0]] == [None, None]
    assert "--pixel-size" in refusal("polygons", source, "-o", tmp_path / "x.shp", "--merge", "9m")
    [(fields, _)], _ = polygons(source, "--merge", "9m", "--pixel-size", "8m")
    assert fields["area_m2"] == 192


@pytest.mark.parametrize("form", ["string", "map.hamlet", "map.vrt", "saved"])
def test_mean_probability(tmp_path, polygons, form):
    scene = write_scene(tmp_path / "scene.tif")
    threshold = middle_threshold(scene)
    source, flags = url(scene, "settlement", threshold=threshold), []
    if form == "saved":
        gdal.Translate(str(tmp_path / "map.tif"), source)
        source, flags = tmp_path / "map.tif", ["--probability", url(scene, "probability")]
    elif form != "string":
        hamlet("vrt", scene, "--threshold", threshold, "-o", tmp_path / "map.vrt")
        source = tmp_path / form
    features, ids = polygons(source, *flags)
    assert features and np.array_equal(ids > 0, read(scene, "settlement", threshold=threshold) == 1)
    means = ndimage.mean(read(scene, "probability")[1], ids, range(1, len(features) + 1))
    assert [fields["mean_prob"] for fields, _ in features] == pytest.approx(means, rel=1e-6)


def test_area_bounds_the_work_on_a_huge_map(tmp_path):
    scene = write_scene(tmp_path / "scene.tif")
    huge = tmp_path / "huge.vrt"
    gdal.Translate(str(huge), str(scene), srcWin=(0, 0, 100_000, 100_000))
    area = f"{WEST},{NORTH - 200},{WEST + 300},{NORTH}"
    source = url(huge, "settlement", threshold=middle_threshold(scene))
    log = hamlet("polygons", source, "--area", area, "-o", tmp_path / "a.gpkg", "--debug", "HAMLET")
    assert features_of(tmp_path / "a.gpkg")
    assert 0 < pixels_computed(log.stderr, "network") < 10e6


@pytest.mark.parametrize("extension", ["shp", "geojson", "fgb", "csv", "gml", "sqlite", "shp.zip"])
def test_formats(tmp_path, extension):
    output = tmp_path / f"out.{extension}"
    hamlet("polygons", write_map(tmp_path / "map.tif", [[1, 0, 1, 1]]), "-o", output)
    found = sorted(
        (int(fields["id"]), outline.GetArea()) for fields, outline in features_of(output)
    )
    assert found == [(1, 64), (2, 128)]


@pytest.mark.parametrize("extension", ["shp", "kml", "kmz", "geojson"])
@pytest.mark.parametrize("row_step", [-8, 8], ids=["north-up", "south-up"])
def test_holes_and_islands_survive_each_format(tmp_path, extension, row_step):
    """A Shapefile tells a hole from a shell only by the way that it runs."""
    mask = random_mask(0.6, (20, 20)).astype(np.uint8)
    transform = (WEST, 8, 0, NORTH, 0, row_step)
    source = write_raster(tmp_path / "map.tif", mask, transform=transform, epsg=UTM)
    hamlet("polygons", source, "-o", tmp_path / f"out.{extension}")
    features = features_of(tmp_path / f"out.{extension}")
    for fields, outline in features:
        outline.TransformTo(crs_of(UTM))
        assert outline.IsValid()
        assert outline.GetArea() / 64 == pytest.approx(fields["area_m2"] / CELL_AREA, rel=1e-5)
    assert sum(outline.GetArea() for _, outline in features) == pytest.approx(64 * mask.sum())


def test_geojson_keeps_the_place_of_a_crs_that_has_no_code(tmp_path):
    source = write_raster(
        tmp_path / "map.tif", np.ones((1, 1), np.uint8), transform=(0, 8, 0, 0, 0, -8)
    )
    crs = osr.SpatialReference()
    crs.ImportFromProj4("+proj=laea +lat_0=50 +lon_0=20 +datum=WGS84")
    gdal.Open(source, gdal.GA_Update).SetSpatialRef(crs)
    hamlet("polygons", source, "-o", tmp_path / "out.geojson")
    [(_, outline)] = features_of(tmp_path / "out.geojson")
    assert outline.Centroid().GetPoint_2D() == pytest.approx((20, 50), abs=1e-3)


def test_many_polygons_go_to_geopackage_in_few_transactions(tmp_path):
    dots = np.zeros((640, 640), np.uint8)
    dots[::2, ::2] = 1
    output = tmp_path / "out.gpkg"
    hamlet("polygons", write_map(tmp_path / "map.tif", dots), "-o", output)
    dataset = ogr.Open(str(output))
    assert dataset.GetLayer(0).GetFeatureCount() == 102_400
    commits = int.from_bytes(output.read_bytes()[24:28], "big")  # SQLite's file change counter
    assert commits < 50


def test_what_cannot_be_done(tmp_path):
    source, output = write_map(tmp_path / "map.tif", [[1]]), tmp_path / "out.gpkg"
    shares = write_raster(tmp_path / "shares.tif", np.array([[0.25, 1]], np.float32))
    assert "not a map of classes" in refusal("polygons", shares, "-o", output)
    assert "map's grid" in refusal("polygons", source, "-o", output, "--probability", shares)
    assert "--format" in refusal("polygons", source, "-o", tmp_path / "out.what")
    assert "ogrinfo --formats" in refusal("polygons", source, "-o", output, "-f", "PNG")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["map.tif", "shares.tif"]
