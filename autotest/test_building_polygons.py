"""hamlet buildings, on roofs that are drawn from known shapes."""

import numpy as np
import pytest
from command_support import (
    NORTH,
    UTM,
    WEST,
    box,
    crs_of,
    grid,
    hamlet,
    refusal,
    write_layer,
    write_map,
)
from network_support import metres, write_copying_network
from osgeo import gdal, ogr, osr
from scipy import ndimage
from support import read, url, write_raster
from vector_support import TRUE, features_from, overlapping_pairs


@pytest.fixture
def buildings(tmp_path):
    """Runs the command, and checks that each building is one valid polygon, apart from the rest."""

    def make(*words):
        found = features_from("buildings", tmp_path, *words)
        assert [f["id"] for f in found] == list(range(1, len(found) + 1))
        assert all(f["shape"].IsValid() and f["shape"].GetGeometryCount() == 1 for f in found)
        assert not overlapping_pairs([f["shape"] for f in found])
        return found

    return make


def rectangle(x, y, width, height, degrees):
    corners = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j, -1 - 1j]) / 2
    turned = (corners.real * width + 1j * corners.imag * height) * np.exp(1j * np.radians(degrees))
    return f"POLYGON(({','.join(f'{WEST + x + p.real} {NORTH - y + p.imag}' for p in turned)}))"


def draw(folder, shapes, source=None):
    source = source or write_map(folder / "roofs.tif", np.zeros((600, 600)), 0.5)
    gdal.Rasterize(
        gdal.Open(source, gdal.GA_Update), str(write_layer(folder / "true.gpkg", shapes)),
        burnValues=[1],
    )  # fmt: skip
    return source


def corners(feature):
    return np.array(feature["shape"].GetGeometryRef(0).GetGeometryRef(0).GetPoints()[:-1])


def best_match(found, wkt):
    shape = ogr.CreateGeometryFromWkt(wkt)
    scores = [shape.Intersection(f["shape"]).Area() / shape.Union(f["shape"]).Area() for f in found]
    return found[np.argmax(scores)], max(scores)


@pytest.mark.parametrize("in_degrees", [False, True])
def test_rectangles_come_out_square_on_the_ground(buildings, tmp_path, in_degrees):
    shapes = [rectangle(20 + 25 * i, 128, 14, 8, 17 * i) for i in range(11)]  # across two strips
    source = None
    if in_degrees:
        source = write_raster(
            tmp_path / "roofs.tif", np.zeros((900, 800), np.uint8), epsg=4326,
            transform=(15, 5e-6, 0, 48.7535, 0, -5e-6),
        )  # fmt: skip
    found = buildings(draw(tmp_path, shapes, source), "--class", "1")
    assert len(found) == len(shapes)
    for feature in found:
        feature["shape"].TransformTo(crs_of(32633))
        assert feature["area_m2"] == pytest.approx(feature["shape"].Area() * TRUE, 1e-4)
        assert feature["mean_prob"] is None
    for shape in shapes:
        feature, score = best_match(found, shape)
        a, b, c, _ = corners(feature)
        assert score > 0.92 and np.dot(a - b, c - b) == pytest.approx(0, abs=0.01)


def test_other_shapes_keep_their_form(buildings, tmp_path):
    def geometry(wkt):
        return ogr.CreateGeometryFromWkt(wkt)

    ell = geometry(rectangle(50, 50, 30, 30, 20)).Difference(
        geometry(rectangle(62, 58, 20, 20, 20))
    )
    hut = geometry(f"POINT({WEST + 120} {NORTH - 50})").Buffer(4)
    court = geometry(box(150, 30, 190, 70)).Difference(geometry(box(160, 40, 180, 60)))
    shapes = [shape.ExportToWkt() for shape in (ell, hut, court)]
    found = buildings(draw(tmp_path, shapes), "--class", "1")
    matches = [best_match(found, shape) for shape in shapes]
    assert all(score > 0.9 for _, score in matches)
    assert all(6 <= len(corners(feature)) <= 12 for feature, _ in matches[:2])
    assert matches[2][0]["shape"].GetGeometryRef(0).GetGeometryCount() == 2


def crowded_roofs(height, width):
    noise = ndimage.gaussian_filter(np.random.default_rng(4).random((height, width)), 2.5)
    roofs = noise == ndimage.maximum_filter(noise, 9)
    owners = ndimage.label(roofs)[0][
        tuple(ndimage.distance_transform_edt(~roofs, return_indices=True)[1])
    ]
    return (owners == np.roll(owners, 1, 0)) & (owners == np.roll(owners, 1, 1))


def test_crowded_roofs_never_overlap(buildings, tmp_path):
    roofs = crowded_roofs(400, 300)
    found = buildings(write_map(tmp_path / "roofs.tif", roofs, 0.5), "--class", "1")
    sizes = np.bincount(ndimage.label(roofs)[0].ravel())[1:]
    assert len(found) == (sizes >= 12).sum() > 100
    assert sum(f["area_m2"] for f in found) == pytest.approx(roofs.sum() / 4, 0.04)


def test_ragged_roofs_with_holes_stay_valid_and_keep_their_area(tmp_path):
    noise = ndimage.gaussian_filter(np.random.default_rng(1).random((150, 300)), 1.2)
    roofs = noise > np.quantile(noise, 0.55)
    source = write_map(tmp_path / "roofs.tif", roofs, 0.5)
    shapes = [f["shape"] for f in features_from("buildings", tmp_path, source, "--class", "1")]
    assert all(shape.IsValid() for shape in shapes) and not overlapping_pairs(shapes)
    assert any(shape.GetGeometryRef(0).GetGeometryCount() > 1 for shape in shapes)
    assert sum(shape.Area() for shape in shapes) == pytest.approx(roofs.sum() / 4, 0.08)


@pytest.mark.parametrize("size, threshold", [(0.5, 0.5), (0.5, 0.02), (0.58, 0.7)])
def test_skipping_faint_land_loses_no_pixel_of_a_roof(tmp_path, size, threshold):
    random = np.random.default_rng(2)
    image = np.zeros((3, 290, 600), np.uint8)
    image[2] = 20
    for y, x, level in random.integers((290, 600, 256), size=(150, 3)):
        image[0, y : y + 9, x : x + 9] = level
    image[:, 100:171:7, 201:400:9] = 0
    scene = write_raster(tmp_path / "scene.tif", image, nodata=0, **metres(size))
    model = write_copying_network(tmp_path / "model.json")
    probability = read(scene, "building_probability", model=model)
    labels = ndimage.label(probability >= np.float32(threshold), np.ones((3, 3)))[0]
    roofs = (labels > 0) & (np.bincount(labels.ravel())[labels] >= 3 / size**2)
    expected = np.where(np.isnan(probability), 255, roofs)
    assert np.array_equal(read(scene, "buildings", model=model, threshold=threshold), expected)

    found = features_from("buildings", tmp_path, scene, "--model", model, "--threshold", threshold)
    labels = ndimage.label(roofs)[0]
    large = np.flatnonzero(np.bincount(labels.ravel()) >= 3 / size**2)[1:]
    means = sorted(ndimage.mean(probability, labels, large))
    assert len(means) > 30 and sorted(f["mean_prob"] for f in found) == pytest.approx(means)


def test_many_strips_give_the_same_on_any_number_of_threads(buildings, tmp_path, monkeypatch):
    roofs = crowded_roofs(2100, 60)
    source = write_map(tmp_path / "roofs.tif", roofs, 0.5)
    results = []
    for threads in "1", "2", "8":
        monkeypatch.setenv("GDAL_NUM_THREADS", threads)
        found = buildings(source, "--class", "1")
        results.append([(f["area_m2"], f["shape"].ExportToWkb()) for f in found])
    sizes = np.bincount(ndimage.label(roofs)[0].ravel())[1:]
    assert len(results[0]) == (sizes >= 12).sum() > 100
    assert results[0] == results[1] == results[2]


def test_a_fault_in_a_late_strip_leaves_no_file(tmp_path):
    roofs = crowded_roofs(2100, 60).astype(np.float32)
    roofs[1600, 5] = 0.5
    source = write_raster(tmp_path / "roofs.tif", roofs, transform=grid(0.5), epsg=UTM)
    error = refusal("buildings", source, "--class", "1", "-o", tmp_path / "out.gpkg")
    assert "holds the value 0.5" in error
    assert [path.name for path in tmp_path.iterdir()] == ["roofs.tif"]


def test_a_roof_on_the_corner_of_four_windows_is_one(buildings, tmp_path):
    roofs = np.zeros((540, 8220), np.uint8)
    roofs[500:520, 8180:8210] = 1
    (found,) = buildings(write_map(tmp_path / "roofs.tif", roofs, 0.5), "--class", "1")
    assert len(corners(found)) == 4 and found["shape"].Area() == pytest.approx(150, 0.01)


def test_imagery_gives_what_its_product_gives(buildings, tmp_path):
    image = np.zeros((3, 128, 2200), np.uint8)
    image[2] = 20  # black ground would be a collar
    image[:2, 40:80, 1000:1060] = 255  # across two tiles
    image[:, 40:60, 2030:2070] = 140
    scene = write_raster(tmp_path / "scene.tif", image, **metres(0.5))
    model = write_copying_network(tmp_path / "model.json")
    found = sorted(buildings(scene, "--model", model), key=lambda f: f["area_m2"])
    labels = ndimage.label(read(scene, "buildings", model=model) == 1)[0]
    probability = read(scene, "building_probability", model=model)
    assert [f["area_m2"] for f in found] == pytest.approx(
        np.bincount(labels.ravel())[:0:-1] / 4, 1e-4
    )
    assert [f["mean_prob"] for f in found] == pytest.approx(
        ndimage.mean(probability, labels, [2, 1])
    )
    assert len(buildings(scene, "--model", model, "--min-area", "300m2")) == 1
    assert len(buildings(scene, "--model", model, "--threshold", found[0]["mean_prob"] + 0.1)) == 1

    for product in ("buildings", "building_probability"):
        gdal.Translate(str(tmp_path / f"{product}.tif"), url(scene, product, model=model))
    saved = buildings(
        tmp_path / "buildings.tif", "--probability", tmp_path / "building_probability.tif"
    )
    assert {f["mean_prob"] for f in saved} == {f["mean_prob"] for f in found}
    assert "is an input" in refusal(
        "buildings", scene, "--model", model, "-f", "GeoJSON", "-o", model, "--overwrite"
    )
    bare = write_raster(tmp_path / "bare.tif", image.repeat(2, 1).repeat(2, 2))
    areas = [f["area_m2"] for f in buildings(bare, "--model", model, "--pixel-size", "0.25m")]
    assert sorted(areas) == pytest.approx([f["area_m2"] for f in found], 1e-4)


def test_missing_from(buildings, tmp_path):
    source = draw(tmp_path, [box(x, 10, x + 10, 20) for x in (10, 22, 50, 80)])
    road = f"LINESTRING({WEST} {NORTH - 15},{WEST + 99} {NORTH - 15})"
    known = [box(13, 12, 23, 22), f"POINT({WEST + 55} {NORTH - 15})", road]
    layer = write_layer(tmp_path / "known.geojson", known, epsg=4326)
    found = buildings(source, "--class", "1", "--missing-from", layer)
    assert [round(f["shape"].GetEnvelope()[0] - WEST) for f in found] == [22, 80]


def test_of_openstreetmap_only_the_buildings_count(tmp_path):
    if not gdal.GetDriverByName("OSM"):
        pytest.skip("this GDAL has no OSM driver")
    to_degrees = osr.CoordinateTransformation(crs_of(32633), crs_of(4326))
    nodes, ways = "", ""
    for way, (wkt, key) in enumerate(
        [(box(9, 9, 21, 21), "building"), (box(0, 0, 99, 99), "landuse")], 1
    ):
        shape = ogr.CreateGeometryFromWkt(wkt)
        points = shape.GetGeometryRef(0).GetPoints()
        for i, (lon, lat, _) in enumerate(to_degrees.TransformPoints(points[:4])):
            nodes += f'<node id="{10 * way + i}" lon="{lon}" lat="{lat}"/>'
        members = "".join(f'<nd ref="{10 * way + i % 4}"/>' for i in range(5))
        ways += f'<way id="{way}">{members}<tag k="{key}" v="yes"/></way>'
    (tmp_path / "map.osm").write_text(f'<osm version="0.6">{nodes}{ways}</osm>')
    source = draw(tmp_path, [box(10, 10, 20, 20), box(50, 10, 60, 20)])
    words = ["--class", "1", "--missing-from", tmp_path / "map.osm", "-o", tmp_path / "a.gpkg"]
    assert "1 building, 100 m2" in hamlet("buildings", source, *words).stdout
    (village,) = features_from("extents", tmp_path, tmp_path / "map.osm")
    assert village["building_area"] == pytest.approx(144, 0.01)


def test_a_mask_is_not_taken_for_imagery(tmp_path):
    source = draw(tmp_path, [box(100, 100, 110, 110)])
    assert "such as --class 1" in refusal("buildings", source, "-o", tmp_path / "out.gpkg")
