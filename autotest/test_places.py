"""Labels, areas and outputs anywhere on Earth, at any extent and in every type of geometry."""

import numpy as np
import pytest
from command_support import NORTH, UTM, WEST, assess, box, crs_of, grid, hamlet, refusal, write_map
from osgeo import gdal, ogr, osr
from support import write_raster

MAP = np.zeros((64, 64), np.uint8)
MAP[8:24, 8:24] = MAP[28:36, 20:44] = MAP[40:48, 40:56] = 1
BLOCKS = [(8, 8, 24, 24), (20, 28, 44, 36), (40, 40, 56, 48)]
SETTLED = int(MAP.sum())
PERFECT = [[MAP.size - SETTLED, 0], [0, SETTLED]]
HALF_TURN = 20037508.342789244

# The middle block lies across the antimeridian, or on the pole.
PLACES = {
    "degrees across 180": (4326, (180 - 32 * 7.5e-5, 7.5e-5, 0, -16.8, 0, -7.2e-5)),
    "degrees across -180": (4326, (-180 - 32 * 7.5e-5, 7.5e-5, 0, 52, 0, -7.2e-5)),
    "0 to 360": (4326, (260, 7.5e-5, 0, 30, 0, -7.2e-5)),
    "Mercator across 180": (3857, (HALF_TURN - 256, 8, 0, -1.9e6, 0, -8)),
    "UTM across 180": (32760, (819533, 8, 0, 8140404, 0, -8)),
    "south pole": (3031, (-250, 8, 0, 250, 0, -8)),
    "north pole": (3413, (-250, 8, 0, 250, 0, -8)),
    "rotated": (UTM, (WEST, 6, 5, NORTH, 5, -6)),
}
everywhere = pytest.mark.parametrize("place", PLACES)


def write_map_in(path, crs, transform, pixels=MAP):
    write_raster(path, pixels, nodata=255, transform=transform)
    gdal.Open(str(path), gdal.GA_Update).SetProjection(f"EPSG:{crs}" if type(crs) is int else crs)
    return path


def cells(transform, left, top, right, bottom):
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    points = (gdal.ApplyGeoTransform(transform, *corner) for corner in corners)
    return f"POLYGON(({','.join(f'{x!r} {y!r}' for x, y in points)}))"


def rectangle(*corners):
    return cells((0, 1, 0, 0, 0, 1), *corners)


def write_shapes(path, shapes, epsg, classes=None, options=()):
    name = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".geojson": "GeoJSON"}[path.suffix]
    dataset = ogr.GetDriverByName(name).CreateDataSource(str(path))
    layer = dataset.CreateLayer("labels", crs_of(epsg) if epsg else None, options=list(options))
    layer.CreateField(ogr.FieldDefn("kind", ogr.OFTInteger))
    layer.StartTransaction()
    for i, shape in enumerate(shapes):
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetGeometry(ogr.CreateGeometryFromWkt(shape) if type(shape) is str else shape)
        feature["kind"] = classes[i] if classes else 1
        layer.CreateFeature(feature)
    layer.CommitTransaction()
    return path


def matrix(*words):
    return assess(*words)["confusion_matrix"]


def centres_in(epsg, source_epsg, transform, shape=MAP.shape):
    """The x and y of each cell's centre, with longitudes from -180 to 180."""
    rows, columns = np.indices(shape) + 0.5
    points = [
        gdal.ApplyGeoTransform(transform, *p) for p in zip(columns.flat, rows.flat, strict=True)
    ]
    moved = osr.CoordinateTransformation(crs_of(source_epsg), crs_of(epsg)).TransformPoints(points)
    x, y, _ = np.array(moved).T.reshape(3, *shape)
    return ((x + 180) % 360 - 180 if epsg == 4326 else x), y


def shapes_in(path):
    dataset = ogr.Open(str(path))
    return [feature.GetGeometryRef().Clone() for feature in dataset.GetLayer(0)]


@everywhere
@pytest.mark.parametrize("extension", ["kml", "geojsonl"])
def test_outputs_in_degrees_cover_the_settled_cells(tmp_path, place, extension):
    pixels = MAP.copy()
    pixels[29:31, 30:34] = 0  # a hole, across the antimeridian or beside the pole
    source = write_map_in(tmp_path / "map.tif", *PLACES[place], pixels)
    hamlet("polygons", source, "-o", tmp_path / f"out.{extension}")
    shapes = shapes_in(tmp_path / f"out.{extension}")
    assert len(shapes) == 3 and all(shape.IsValid() for shape in shapes)
    assert all(abs(x) <= 180 for shape in shapes for x in shape.GetEnvelope()[:2])
    point = ogr.Geometry(ogr.wkbPoint)
    prepared = [shape.CreatePreparedGeometry() for shape in shapes]
    for x, y, settled in zip(
        *(a.flat for a in centres_in(4326, *PLACES[place])), pixels.flat, strict=True
    ):
        point.SetPoint_2D(0, x, y)
        assert sum(shape.Intersects(point) for shape in prepared) == settled


@everywhere
def test_labels_in_degrees(tmp_path, place):
    source = write_map_in(tmp_path / "map.tif", *PLACES[place])
    hamlet("polygons", source, "-o", tmp_path / "labels.kml")
    world = write_shapes(tmp_path / "world.gpkg", [rectangle(-180, -90, 180, 90)], 4326)
    assert matrix(source, tmp_path / "labels.kml", "--area", world) == PERFECT


@pytest.mark.parametrize("place", list(PLACES)[:5])
@pytest.mark.parametrize("west", [-180, 0])
def test_footprints_that_were_not_cut_at_the_antimeridian(tmp_path, place, west):
    epsg, transform = PLACES[place]
    shapes = [ogr.CreateGeometryFromWkt(cells(transform, *block)) for block in BLOCKS]
    for shape in shapes:
        shape.Transform(osr.CoordinateTransformation(crs_of(epsg), crs_of(4326)))
        ring = shape.GetGeometryRef(0)
        for i, (x, y, *_) in enumerate(ring.GetPoints()):
            ring.SetPoint_2D(i, (x - west) % 360 + west, y)
    source = write_map_in(tmp_path / "map.tif", epsg, transform)
    labels = write_shapes(tmp_path / "labels.gpkg", shapes, 4326)
    assert matrix(source, labels) == [[48 * 40 - SETTLED, 0], [0, SETTLED]]


@pytest.mark.parametrize("place", ["south pole", "UTM across 180"])
def test_projected_labels_over_a_map_in_degrees(tmp_path, place):
    epsg, transform = PLACES[place]
    if epsg == 3031:
        degrees = (0, 360 / 64, 0, -90 + 64 * 5e-5, 0, -5e-5)
    else:
        degrees = PLACES["degrees across 180"][1]
    x, y = centres_in(epsg, 4326, degrees)
    columns, rows = (x - transform[0]) / 8, (y - transform[3]) / -8
    inside = (abs(columns - 32) < 20) & (abs(rows - 32) < 12)
    # Small pieces of a cell could go either way.
    source = write_map_in(tmp_path / "map.tif", 4326, degrees, inside.astype(np.uint8))
    labels = write_shapes(tmp_path / "labels.gpkg", [cells(transform, 12, 20, 52, 44)], epsg)
    [[_, extra], [missed, found]] = matrix(source, labels, "--area", "-360,-90,360,90")
    assert found > 300 and extra + missed < 0.01 * found


def test_a_label_raster_at_the_other_end_of_the_world(tmp_path):
    _, transform = PLACES["0 to 360"]
    source = write_map_in(tmp_path / "map.tif", 4326, transform)
    labels = write_map_in(tmp_path / "labels.tif", 4326, (-100, *transform[1:]))
    assert matrix(source, labels) == matrix(labels, source) == PERFECT


@pytest.mark.parametrize("west", [-180, 0])
def test_a_map_of_the_whole_world(tmp_path, west):
    longitudes = (west + 2.5 + 5 * np.arange(72) + 180) % 360 - 180
    pixels = np.zeros((36, 72), np.uint8)
    pixels[14:18, (abs(longitudes) < 20) | (abs(longitudes) > 170)] = 1
    source = write_map_in(tmp_path / "map.tif", 4326, (west, 5, 0, 90, 0, -5), pixels)
    shapes = [rectangle(-20, 0, 20, 20), rectangle(170, 0, 190, 20)]
    labels = write_shapes(tmp_path / "labels.gpkg", shapes, 4326)
    assert matrix(source, labels, "--area", "-1e9,-90,1e9,90") == [[36 * 72 - 48, 0], [0, 48]]
    assert matrix(source, labels, "--area", "160,0,-160,20") == [[16, 0], [0, 16]]


@pytest.mark.parametrize("epsg", [4326, 3857])
def test_continents_over_a_small_scene(tmp_path, epsg):
    """The border between them is one long edge, which bends in UTM."""
    transform = (WEST + 150_000, *grid(8)[1:])
    _, y = centres_in(epsg, UTM, transform)
    border, far = float(y[30, 30] + y[31, 30]) / 2, 179 if epsg == 4326 else 2e7
    source = write_map_in(tmp_path / "map.tif", UTM, transform, (y > border).astype(np.uint8))
    shapes = [rectangle(-far, border, far, far / 2.1), rectangle(-far, -far / 2.1, far, border)]
    labels = write_shapes(tmp_path / "labels.gpkg", shapes, epsg, [1, 0])
    [[other, extra], [missed, found]] = matrix(source, labels, "--field", "kind")
    assert other + extra + missed + found == MAP.size and extra + missed <= 4


def test_an_area_far_larger_than_the_map(tmp_path):
    source = write_map(tmp_path / "map.tif", MAP)
    assert matrix(source, source, "--area", "-1e15,-1e15,1e15,1e15") == PERFECT


def solid(left, top, right, bottom):
    """The faces of a house: floor, roof and walls."""
    plan = [(left, top), (right, top), (right, bottom), (left, bottom)]
    plan = [(WEST + x, NORTH - y) for x, y in plan]
    faces = [[(*p, z) for p in plan] for z in (0, 9)]
    return faces + [
        [(*p, 0), (*q, 0), (*q, 9), (*p, 9)] for p, q in zip(plan, plan[1:] + plan[:1], strict=True)
    ]


def spell(faces):
    return ",".join("((" + ",".join(f"{x} {y} {z}" for x, y, z in f + f[:1]) + "))" for f in faces)


HOUSE = solid(64, 64, 192, 192)
TRIANGLES = [t for a, b, c, d in HOUSE for t in ([a, b, c], [a, c, d])]
RING = box(64, 64, 192, 192).removeprefix("POLYGON")


@pytest.mark.parametrize(
    "shape",
    [
        f"TIN Z({spell(TRIANGLES)})",
        f"POLYHEDRALSURFACE Z({spell(HOUSE)})",
        f"MULTIPOLYGON Z({spell(HOUSE)})",
        f"GEOMETRYCOLLECTION Z({','.join('TRIANGLE Z' + spell([t]) for t in TRIANGLES)})",
        f"POLYGON M{spell(HOUSE[:1])}",
        f"MULTISURFACE(CURVEPOLYGON(COMPOUNDCURVE{RING}))",
        f"GEOMETRYCOLLECTION(MULTIPOLYGON({RING}),LINESTRING{RING[1:-1]},POINT EMPTY)",
    ],
    ids=["TIN", "polyhedron", "faces", "triangles", "measured", "compound curve", "collection"],
)
@pytest.mark.parametrize("buffer", [0, 8])
def test_types_of_geometry(tmp_path, shape, buffer):
    source = write_map(tmp_path / "map.tif", np.ones((64, 64)))
    labels = write_shapes(tmp_path / "labels.gpkg", [shape], UTM)
    assert matrix(source, labels, "--buffer", buffer)[1][1] == (16 + buffer // 4) ** 2


def test_a_circle_and_a_buffered_arc(tmp_path):
    x, y = WEST + 256, NORTH - 256
    circle = f"CIRCULARSTRING({x - 200} {y},{x + 200} {y},{x - 200} {y})"
    source = write_map(tmp_path / "map.tif", np.ones((64, 64)))
    disc = write_shapes(tmp_path / "disc.gpkg", [f"CURVEPOLYGON({circle})"], UTM)
    assert matrix(source, disc)[1][1] == pytest.approx(np.pi * 25**2, rel=0.01)
    arc = write_shapes(tmp_path / "arc.gpkg", [circle], UTM)
    assert matrix(source, arc, "--buffer", 24)[1][1] == pytest.approx(np.pi * 300, rel=0.02)


@pytest.mark.parametrize("step", [1, -1])
def test_the_smaller_polygon_wins(tmp_path, step):
    """The long strip is the larger, though little of it is on the map."""
    shapes = [cells(grid(8), *block) for block in BLOCKS]
    shapes += [box(0, 0, 512, 512), box(0, 0, 8, 1e6), box(-1e4, -1e4, 1e4, 1e4)]
    classes = [1, 1, 1, 0, 1, 1]
    labels = write_shapes(tmp_path / "labels.gpkg", shapes[::step], UTM, classes[::step])
    assert matrix(write_map(tmp_path / "map.tif", MAP), labels, "--field", "kind") == PERFECT


@pytest.mark.parametrize("name", ["labels.gpkg", "labels.shp", "labels.geojson"])
def test_labels_with_no_crs_are_in_the_rasters(tmp_path, name):
    labels = write_shapes(tmp_path / name, [cells(grid(8), *block) for block in BLOCKS], None)
    source = write_map(tmp_path / "map.tif", MAP)
    assert matrix(source, labels, "--area", "0,0,1e7,1e7") == PERFECT


@pytest.mark.parametrize(
    "crs",
    [
        "",
        'LOCAL_CS["unnamed",UNIT["metre",1]]',
        'LOCAL_CS["Undefined Cartesian SRS",UNIT["Meter",1]]',
        'LOCAL_CS["Site",UNIT["unknown",1]]',
        'GEOGCS["Undefined geographic SRS",DATUM["unknown",SPHEROID["unknown",6378137,298.25]],'
        'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]]',
    ],
    ids=["empty", "unnamed", "undefined Cartesian", "no unit", "undefined geographic"],
)
def test_no_crs_however_it_is_spelled(tmp_path, crs):
    source = gdal.Translate(str(tmp_path / "map.vrt"), str(write_map(tmp_path / "map.tif", MAP)))
    source.SetProjection(crs)
    source = None
    source = tmp_path / "map.vrt"
    assert assess(source, source)["classes"][1]["map_area_m2"] is None
    assert assess(source, source, "--pixel-size", "2m")["classes"][1]["map_area_m2"] == 4 * SETTLED
    assert "only longitudes and latitudes" in refusal("polygons", source, "-o", tmp_path / "a.kml")


def test_a_site_grid_has_true_lengths(tmp_path):
    source = write_map_in(tmp_path / "map.tif", 'LOCAL_CS["Mine",UNIT["foot",0.3048]]', grid(8))
    area = assess(source, source)["classes"][1]["map_area_m2"]
    assert area == pytest.approx(SETTLED * (8 * 0.3048) ** 2)


def test_geojson_in_a_crs_that_epsg_lacks(tmp_path):
    crs = osr.SpatialReference()
    crs.SetFromUserInput("ESRI:54009")
    source = gdal.Translate(str(tmp_path / "map.vrt"), str(write_map(tmp_path / "map.tif", MAP)))
    source.SetSpatialRef(crs)
    source = None
    hamlet("polygons", tmp_path / "map.vrt", "-o", tmp_path / "out.geojson")
    assert matrix(tmp_path / "map.vrt", tmp_path / "out.geojson")[1] == [0, SETTLED]
    assert shapes_in(tmp_path / "out.geojson")[0].GetEnvelope()[3] < 90


@pytest.mark.parametrize("epsg", [UTM, 4326])
def test_only_features_near_the_scene_are_read(tmp_path, epsg):
    """A line would be refused if it were read. It still counts towards the footprints' extent."""
    shapes = [cells(grid(8), *block) for block in BLOCKS]
    shapes.append(f"LINESTRING({WEST + 9000} {NORTH - 9000},{WEST + 9100} {NORTH - 9000})")
    shapes = [ogr.CreateGeometryFromWkt(shape) for shape in shapes]
    for shape in shapes:
        shape.Transform(osr.CoordinateTransformation(crs_of(UTM), crs_of(epsg)))
    labels = write_shapes(tmp_path / "labels.gpkg", shapes, epsg)
    source = write_map(tmp_path / "map.tif", MAP)
    assert matrix(source, labels) == [[56 * 56 - SETTLED, 0], [0, SETTLED]]


def test_lengths_and_areas_agree_on_rpcs(tmp_path):
    """Cells of 8 m on the equator, placed by RPCs that bend."""
    source = write_raster(tmp_path / "map.tif", MAP, nodata=255)
    terms = {
        "LINE_NUM": "0 0 -1 0 0 0 0 0 1e-4",
        "SAMP_NUM": "0 1",
        "LINE_DEN": "1",
        "SAMP_DEN": "1",
    }
    rpc = {f"{k}_COEFF": v + " 0" * (20 - len(v.split())) for k, v in terms.items()}
    rpc |= dict.fromkeys(["LINE_OFF", "SAMP_OFF", "LINE_SCALE", "SAMP_SCALE"], "32")
    rpc |= {"LAT_OFF": "0", "LONG_OFF": "180", "HEIGHT_OFF": "0", "HEIGHT_SCALE": "1"}
    rpc |= {"LAT_SCALE": str(256 / 110574.3), "LONG_SCALE": str(256 / 111319.5)}
    gdal.Open(str(source), gdal.GA_Update).SetMetadata(rpc, "RPC")
    area = assess(source, source)["classes"][1]["map_area_m2"]
    assert area == pytest.approx(64 * SETTLED, rel=1e-3)
    for merge, count in (("31.5m", 3), ("32.5m", 1)):
        hamlet("polygons", source, "--merge", merge, "-o", tmp_path / f"{count}.kml")
        assert len(shapes_in(tmp_path / f"{count}.kml")) == count
    world = write_shapes(tmp_path / "world.gpkg", [rectangle(-180, -90, 180, 90)], 4326)
    assert matrix(source, tmp_path / "3.kml", "--area", world) == PERFECT
