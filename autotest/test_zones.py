"""hamlet zones, against GEOS's intersections and the ellipsoid's formula."""

import csv
import zipfile

import numpy as np
import pytest
from command_support import (
    NORTH,
    WEST,
    box,
    crs_of,
    hamlet,
    name_classes,
    refusal,
    write_layer,
    write_map,
)
from network_support import metres, write_copying_network
from osgeo import gdal, ogr
from support import pixels_computed, read, url, write_raster
from vector_support import TRUE, features_from, features_of, write_density


@pytest.fixture
def zones(tmp_path):
    return lambda *words, **options: features_from("zones", tmp_path, *words, **options)


@pytest.fixture
def halves(tmp_path):
    """80 x 80 m: settlement in the west, and nodata in the south-east quarter."""
    classes = np.zeros((10, 10))
    classes[:, :5], classes[5:, 5:] = 1, 255
    path = write_map(tmp_path / "halves.tif", classes)
    name_classes(path, "other", "settlement", "water")
    return path


def figures(zone, *names):
    return [zone[name] / TRUE for name in names]


def ring(*points):
    return f"({','.join(f'{WEST + x} {NORTH - y}' for x, y in [*points, points[0]])})"


def between_parallels(south, north, degrees):
    """The area of WGS 84 between two parallels, over that many degrees of longitude."""
    e, sines = 0.0818191908426215, np.sin(np.radians([south, north]))
    q = (1 - e**2) * (sines / (1 - (e * sines) ** 2) + np.arctanh(e * sines) / e)
    return 6378137**2 * np.radians(degrees) * (q[1] - q[0]) / 2


def test_edge_cells_count_by_their_exact_share(zones, tmp_path):
    random = np.random.default_rng(0)
    counts = random.random((12, 14)).astype(np.float32)
    shapes = []
    for _ in range(12):  # stars, which overlap and run off the map, in either winding
        angles = np.sort(random.uniform(0, 2 * np.pi, 9))[:: random.choice([1, -1])]
        points = random.uniform(10, 90, 2) + (
            random.uniform(10, 60, 9) * np.array([np.cos(angles), np.sin(angles)])
        ).T  # fmt: skip
        shapes.append(ogr.CreateGeometryFromWkt(f"POLYGON({ring(*points)})").MakeValid())
    shapes.append(shapes[0].Buffer(20).Difference(shapes[0]))
    layer = write_layer(tmp_path / "stars.gpkg", [shape.ExportToWkt() for shape in shapes])
    found = zones(write_density(tmp_path / "d.tif", counts), layer)
    cells = [box(8 * x, 8 * y, 8 * x + 8, 8 * y + 8) for y, x in np.ndindex(counts.shape)]
    for zone, shape in zip(found, shapes, strict=True):
        shares = [shape.Intersection(ogr.CreateGeometryFromWkt(c)).Area() / 64 for c in cells]
        assert zone["count"] == pytest.approx(np.dot(shares, counts.ravel()), 1e-7)
        assert zone["roof_area"] == pytest.approx(100 * zone["count"], 1e-6)
        outside = shape.Area() - 64 * sum(shares)
        assert figures(zone, "area_m2", "unseen_m2") == pytest.approx(
            [shape.Area(), outside], abs=0.05
        )


@pytest.mark.parametrize("epsg", [32633, 4326, 3857])
def test_nodata_and_land_off_the_map_are_unseen(zones, halves, tmp_path, epsg):
    shapes = [box(4, 4, 60, 60), box(-20, 0, 20, 10), box(500, 0, 600, 100)]
    found = zones(halves, write_layer(tmp_path / "z.gpkg", shapes, ["a", "b", "c"], epsg=epsg))
    names = ["area_m2", "unseen_m2", "other_m2", "settlement_m2", "water_m2"]
    assert list(found[0]) == ["kind", *names, "shape"]
    expected = [[3136, 400, 720, 2016, 0], [400, 200, 0, 200, 0], [1e4, 1e4, 0, 0, 0]]
    assert np.allclose([figures(zone, *names) for zone in found], expected, atol=0.05)
    assert found[0]["shape"].GetSpatialReference().GetAuthorityCode(None) == str(epsg)


def test_faulty_zones_count_their_land_once(zones, halves, tmp_path):
    bow = f"POLYGON({ring((0, 0), (20, 20), (20, 0), (0, 20))})"
    twice = f"MULTIPOLYGON({box(0, 0, 20, 20)[7:]},{box(10, 0, 30, 20)[7:]})"
    layer = write_layer(tmp_path / "z.gpkg", [bow, twice, f"POINT({WEST} {NORTH})"])
    result = hamlet("zones", halves, layer, "-o", tmp_path / "out.gpkg")
    assert "1 of the zones" in result.stderr
    areas = [zone["settlement_m2"] for zone in features_of(tmp_path / "out.gpkg")]
    assert areas == [pytest.approx(200 * TRUE), pytest.approx(600 * TRUE), None]


@pytest.mark.parametrize("west", [10, 179.5])
def test_areas_in_degrees_are_the_ellipsoids(zones, tmp_path, west):
    source = write_raster(
        tmp_path / "map.tif", np.ones((100, 100), np.uint8), epsg=4326,
        transform=(west, 0.01, 0, 61, 0, -0.01),
    )  # fmt: skip
    left, right = west + 0.255, (west + 1.5 + 180) % 360 - 180
    table = tmp_path / "z.csv"
    corners = f"{left} 59,{right} 59,{right} 60.505,{left} 60.505,{left} 59"
    table.write_text(f'name,WKT\nward,"POLYGON(({corners}))"\n')
    (zone,) = zones(source, table)
    assert zone["area_m2"] == pytest.approx(between_parallels(59, 60.505, 1.245), 1e-5)
    assert zone["class_1_m2"] == pytest.approx(between_parallels(60, 60.505, 0.745), 1e-5)
    assert "WKT" not in zone


@pytest.mark.parametrize(
    "place", [{}, {"epsg": 4326, "transform": (15, 1e-4, 2e-6, 49, 1e-6, -7e-5)}]
)
def test_a_grid_adds_up_to_the_map(zones, tmp_path, place):
    counts = np.random.default_rng(1).random((300, 2100)).astype(np.float32)  # four chunks
    found = zones(write_density(tmp_path / "d.tif", counts, **place), "--grid", "500m")
    assert sum(zone["count"] for zone in found) == pytest.approx(counts.sum(dtype=float), 1e-5)
    assert [zone["id"] for zone in found] == list(range(1, len(found) + 1))
    assert np.allclose([zone["area_m2"] for zone in found], 250000 * TRUE, rtol=1e-4)
    assert all(np.array(zone["shape"].GetEnvelope()) % 500 == pytest.approx(0) for zone in found)
    centre = found[0]["shape"].Centroid()
    centre.AssignSpatialReference(crs_of(32633))
    centre.TransformTo(crs_of(4326))
    assert (found[0]["lon"], found[0]["lat"]) == pytest.approx(centre.GetPoint_2D())


def test_with_no_crs_the_pixel_size_gives_areas(zones, tmp_path):
    source = write_raster(tmp_path / "map.tif", np.ones((10, 20), np.uint8))
    assert "give --pixel-size" in refusal(
        "zones", source, "--grid", "20m", "-o", tmp_path / "a.csv"
    )
    found = zones(source, "--grid", "15m", "--pixel-size", "2m")
    assert [zone["class_1_m2"] for zone in found] == pytest.approx([225, 225, 150, 75, 75, 50])


def test_overviews_are_not_read(zones, tmp_path):
    source = write_map(tmp_path / "map.tif", np.ones((512, 512)))
    gdal.Open(source, gdal.GA_Update).BuildOverviews("NONE", [2, 4])
    (zone,) = zones(source, write_layer(tmp_path / "z.gpkg", [box(0, 0, 4096, 4096)]))
    assert zone["class_1_m2"] == pytest.approx(zone["area_m2"])


def test_only_the_tiles_under_zones_are_computed(tmp_path):
    image = np.full((3, 256, 8192), 200, np.uint8)
    scene = write_raster(tmp_path / "scene.tif", image, **metres(0.5))
    options = {"model": write_copying_network(tmp_path / "model.json"), "device": "cpu"}
    ends = f"MULTIPOLYGON({box(0, 4e5, 50, 400050)[7:]},{box(4000, 4e5, 4050, 400050)[7:]})"
    layer = write_layer(tmp_path / "z.gpkg", [ends])
    source = url(scene, "density", **options)
    work = []
    for where in ([layer], ["--grid", "1km"]):
        words = ["-o", tmp_path / "out.gpkg", "--overwrite", "--debug", "HAMLET"]
        work.append(pixels_computed(hamlet("zones", source, *where, *words).stderr, "network"))
    assert 0 < work[0] <= work[1] / 2
    total = sum(zone["count"] for zone in features_of(tmp_path / "out.gpkg"))
    assert total == pytest.approx(read(scene, "density", **options)[0].sum(dtype=float))


NAMES = ["007", "=1+1", "-5", 'Ñandú, <b>&"', "1e3"]


def test_names_stay_text_in_csv(halves, tmp_path):
    layer = write_layer(tmp_path / "z.gpkg", [box(0, 0, 8, 8)] * len(NAMES), NAMES)
    assert "'=1+1' for a formula" in hamlet("zones", halves, layer, "-o", tmp_path / "t.csv").stderr
    guarded = ["007", "'=1+1", *NAMES[2:]]
    text = (tmp_path / "t.csv").read_text("utf-8")
    assert text.startswith("\ufeffkind,area_m2") and '"007"' in text
    assert [row[0] for row in csv.reader(text.splitlines()[1:])] == guarded
    rows = features_of(tmp_path / "t.csv")
    assert [row["kind"] for row in rows] == guarded
    assert rows[0]["settlement_m2"] == pytest.approx(64 * TRUE)


def test_names_stay_text_in_xlsx(zones, halves, tmp_path):
    if not gdal.GetDriverByName("XLSX"):
        pytest.skip("this GDAL has no XLSX driver")
    layer = write_layer(tmp_path / "z.gpkg", [box(0, 0, 8, 8)] * len(NAMES), NAMES)
    assert [row["kind"] for row in zones(halves, layer, name="t.xlsx")] == NAMES
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")


def test_own_fields_are_kept_whatever_their_names(zones, halves, tmp_path):
    table = tmp_path / "z.csv"
    table.write_text("fid,AREA_M2,WKT\n" + f'x,Łódź 水,"{box(0, 0, 8, 8)}"\n,,\n  \n' * 2, "utf-8")
    for name in ("out.gpkg", "out.shp"):
        assert list(zones(halves, table, name=name)[1].values())[:2] == ["x", "Łódź 水"]
    assert list(features_of(tmp_path / "out.gpkg")[0])[:3] == ["fid", "zone_AREA_M2", "area_m2"]
    keyed = tmp_path / "keyed.gpkg"
    table.write_text("AREA_M2,WKT\n" + f'x,"{box(0, 0, 8, 8)}"\n' * 2)
    gdal.VectorTranslate(
        str(keyed), str(table), options=["-select", "AREA_M2", "-lco", "FID=ward_id"]
    )
    assert [zone["ward_id"] for zone in zones(halves, keyed)] == [1, 2]


def test_refusals(halves, tmp_path):
    def refused(*words):
        return refusal("zones", *words, "-o", tmp_path / "out.csv")

    far = write_layer(tmp_path / "far.gpkg", [box(900, 900, 990, 990)])
    points = write_layer(tmp_path / "points.gpkg", [f"POINT({WEST} {NORTH})"])
    noise = np.random.default_rng(0).integers(0, 255, (3, 64, 64), np.uint8)
    latin = tmp_path / "latin.csv"
    latin.write_text(f'name,WKT\nBâti,"{box(0, 0, 8, 8)}"\n', "latin-1")
    assert "either a file of zones or --grid" in refused(halves)
    assert "either a file of zones or --grid" in refused(halves, far, "--grid", "1m")
    assert "make --grid larger" in refused(halves, "--grid", "1mm")
    assert "no zone of" in refused(halves, far)
    assert "zones must be polygons" in refused(halves, points)
    assert "not in UTF-8" in refused(halves, latin)
    assert "neither a map" in refused(write_map(tmp_path / "rgb.tif", noise), "--grid", "1km")
    assert "imagery" in refused(write_map(tmp_path / "pan.tif", noise[0]), "--grid", "1km")
    unflagged = write_density(tmp_path / "d.tif", np.full((4, 4), -9999.0))
    assert "make it the file's nodata" in refused(unflagged, "--grid", "1km")
    assert not (tmp_path / "out.csv").exists()
