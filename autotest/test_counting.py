"""Counted squares: drawing them, reading them back, and the estimate."""

import csv
import json
import shutil
import subprocess

import numpy as np
import pytest
from command_support import (
    NORTH,
    UTM,
    WEST,
    assess,
    box,
    crs_of,
    grid,
    hamlet,
    refusal,
    write_layer,
)
from osgeo import gdal, ogr, osr
from support import write_raster

CELL, SIDE = 8, 256
KEYS = ("building_count", "building_count_low", "building_count_high")


def write_density(path, counts):
    bands = np.float32([counts, counts * 50])
    write_raster(path, bands, nodata=np.nan, transform=grid(CELL), epsg=UTM)
    dataset = gdal.Open(str(path), gdal.GA_Update)
    for number, name in enumerate(("count", "roof_area"), 1):
        dataset.GetRasterBand(number).SetDescription(name)
    return path


def make_land():
    """The map has 4 in 5 of a town in the west, and is blind to farms in the east."""
    random = np.random.default_rng(5)
    columns = np.indices((SIDE, SIDE))[1]
    truth = random.random((SIDE, SIDE)) < np.where(columns < 64, 0.12, 0.008)
    return truth, (truth & (columns < 64) & (random.random(truth.shape) < 0.8)).astype(float)


TRUTH, MAPPED = make_land()


@pytest.fixture(scope="module")
def density(tmp_path_factory):
    return write_density(tmp_path_factory.mktemp("map") / "density.tif", MAPPED)


def draw(density, path, *words):
    hamlet("sample", density, "--squares", "-o", path, *words)
    return path


def cells_of(square):
    west, east, south, north = square.geometry().GetEnvelope()
    edges = np.array([NORTH - north, NORTH - south, west - WEST, east - WEST]) / CELL
    top, bottom, left, right = edges.round().astype(int)
    return slice(top, bottom), slice(left, right)


def count(path, wanted=lambda square: True, click=False, truth=TRUTH):
    dataset = ogr.Open(str(path), 1)
    squares, points = dataset.GetLayerByName("squares"), dataset.GetLayerByName("buildings")
    dataset.StartTransaction()
    for square in filter(wanted, list(squares)):
        down, across = cells_of(square)
        square["done" if click else "count"] = 1 if click else int(truth[down, across].sum())
        squares.SetFeature(square)
        for y, x in np.argwhere(truth[down, across]) if click else ():
            point = ogr.Feature(points.GetLayerDefn())
            at = WEST + (across.start + x + 0.5) * CELL, NORTH - (down.start + y + 0.5) * CELL
            point.SetGeometry(ogr.CreateGeometryFromWkt("POINT ({} {})".format(*at)))
            points.CreateFeature(point)
    dataset.CommitTransaction()
    return path


def squares_of(path):
    dataset = ogr.Open(str(path))
    return [{**s.items(), "shape": s.geometry().Clone()} for s in dataset.GetLayer("squares")]


def estimate(*words):
    result = assess(*words)
    return pytest.approx([result[key] for key in KEYS], rel=1e-6)


@pytest.fixture(scope="module")
def counted(density):
    return count(draw(density, density.with_name("counted.gpkg")))


def test_squares_are_apart_and_wait_to_be_counted(density, tmp_path):
    path = draw(density, tmp_path / "squares.gpkg")
    squares, dataset = squares_of(path), ogr.Open(str(path))
    assert [s["id"] for s in squares] == list(range(1, 101))
    assert all(s["count"] is None and s["done"] is False and s["weight"] >= 1 for s in squares)
    assert dataset.GetLayer("buildings").GetFeatureCount() == 0
    land = ogr.Geometry(ogr.wkbMultiPolygon)
    for square in squares:
        land.AddGeometry(square["shape"].GetGeometryRef(0))
    assert land.UnionCascaded().GetArea() == pytest.approx(land.GetArea())
    assert "0 counted squares" in refusal("assess", density, path)


def test_the_estimate_finds_what_the_map_is_blind_to(density, counted):
    result = assess(density, counted)
    assert result["mapped_count"] == MAPPED.sum() < result["building_count_low"]
    assert result["building_count_low"] < TRUTH.sum() < result["building_count_high"]
    assert result["building_count_high"] - result["building_count_low"] < 0.25 * TRUTH.sum()
    assert 100 < result["squares_to_halve"] <= 300


def test_a_later_and_better_map_narrows_the_interval(density, counted, tmp_path):
    result = assess(write_density(tmp_path / "later.tif", TRUTH * 0.5), counted)
    assert result["building_count"] == pytest.approx(TRUTH.sum())
    assert result["standard_error"] < 1e-3 < assess(density, counted)["standard_error"]
    assert 0.98 * TRUTH.sum() < result["building_count_low"] < TRUTH.sum() - 1


def test_an_empty_map_still_gives_an_estimate(tmp_path):
    empty = write_density(tmp_path / "empty.tif", MAPPED * 0)
    result = assess(empty, count(draw(empty, tmp_path / "squares.gpkg")))
    assert result["building_count_low"] < TRUTH.sum() < result["building_count_high"]
    result = assess(empty, count(draw(empty, tmp_path / "none.gpkg"), truth=TRUTH * 0))
    assert result["building_count"] == result["building_count_low"] == 0
    assert 10 < result["building_count_high"] < 100


def test_a_census_is_exact(density, tmp_path):
    census = count(draw(density, tmp_path / "all.gpkg", "-n", 5000))
    assert estimate(density, census) == [TRUTH.sum()] * 3


def test_clicks_are_a_count_and_are_never_overwritten(density, counted, tmp_path):
    path = draw(density, draw(density, tmp_path / "clicked.gpkg"), "--overwrite")
    assert estimate(density, count(path, click=True)) == estimate(density, counted).expected
    for each in (path, counted):
        assert "would be lost" in refusal("sample", density, "--squares", "-o", each, "--overwrite")
    gdal.VectorTranslate(str(tmp_path / "table.csv"), str(path), layers=["squares"])
    assert "no layer buildings" in refusal("assess", density, tmp_path / "table.csv")


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.shp", "t.geojson"])
def test_other_formats_give_the_same(density, counted, tmp_path, name):
    crs = None if name in ("t.csv", "t.xlsx") else "EPSG:4326"
    gdal.VectorTranslate(str(tmp_path / name), str(counted), layers=["squares"], dstSRS=crs)
    assert estimate(density, tmp_path / name) == estimate(density, counted).expected


def write_sheet(path, counted, change, **dialect):
    rows = [{k: v for k, v in s.items() if k != "shape"} for s in squares_of(counted)]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(map(change, rows))
    return path


def test_a_sheet_with_decimal_commas_and_a_slip(density, counted, tmp_path):
    def commas(row):
        return {k: str(v).replace(".", ",") if isinstance(v, float) else v for k, v in row.items()}

    sheet = write_sheet(tmp_path / "a.csv", counted, commas, delimiter=";")
    assert estimate(density, sheet) == estimate(density, counted).expected
    sheet.write_text(sheet.read_text() + "Total;9000;700;0;1;1;1;1;1;\n")
    assert estimate(density, sheet) == estimate(density, counted).expected
    sheet.write_text("Squares of our district\n" + sheet.read_text())
    assert "first row must have the headings" in refusal("assess", density, sheet)
    sheet = write_sheet(tmp_path / "b.csv", counted, lambda row: row | {"count": "3 or 4"})
    assert "'3 or 4' as its count" in refusal("assess", density, sheet)


def test_a_workbook_whose_numbers_are_text(density, counted, tmp_path):
    gdal.VectorTranslate(
        str(tmp_path / "a.xlsx"), str(write_sheet(tmp_path / "a.csv", counted, dict))
    )
    assert estimate(density, tmp_path / "a.xlsx") == estimate(density, counted).expected


def test_empty_squares_may_not_be_skipped(density, counted, tmp_path):
    sheet = write_sheet(tmp_path / "a.csv", counted, lambda r: r | {"count": r["count"] or None})
    assert "give an empty square the count 0" in refusal("assess", density, sheet)


def only(where, squares, path):
    gdal.VectorTranslate(str(path), str(squares), layers=["squares"], where=where)
    return path


@pytest.mark.parametrize("where", ["count > 0", "corners LIKE '(500%'", "id <> 7"])
def test_rows_may_not_be_filtered_out(density, counted, tmp_path, where):
    filtered = only(where, counted, tmp_path / "a.gpkg")
    absent = min({*range(1, 101)} - {square["id"] for square in squares_of(filtered)})
    assert f"lacks square {absent}, so" in refusal("assess", density, filtered)


def test_rows_may_not_be_renumbered(density, counted, tmp_path):
    sheet = write_sheet(tmp_path / "a.csv", counted, lambda row: row | {"id": 101 - row["id"]})
    assert "were renumbered" in refusal("assess", density, sheet)


def test_rows_may_be_dealt_out(density, counted, tmp_path):
    for turn in range(2):
        only(f"id % 2 = {turn}", counted, tmp_path / f"{turn}.gpkg")
    assert estimate(density, tmp_path) == estimate(density, counted).expected
    blank = count(draw(density, tmp_path / "blank.gpkg"), lambda square: 20 < square["id"] <= 70)
    share = only("id > 20 AND id <= 70", counted, tmp_path / "share.gpkg")
    assert estimate(density, share) == estimate(density, blank).expected


def test_sharing_topping_up_and_stopping_early(density, counted, tmp_path):
    whole = estimate(density, counted).expected
    for name, half in (("ann", range(1, 51)), ("bo", range(45, 101))):
        count(draw(density, tmp_path / f"{name}.gpkg"), lambda s, half=half: s["id"] in half)
    assert estimate(density, tmp_path) == whole
    half = assess(density, tmp_path / "ann.gpkg")
    assert half["building_count_low"] < TRUTH.sum() < half["building_count_high"]

    larger = draw(density, tmp_path / "larger.gpkg", "-n", 200)
    assert [s["corners"] for s in squares_of(larger)[:100]] == [
        s["corners"] for s in squares_of(counted)
    ]
    count(larger, lambda square: square["id"] > 100)
    other = count(draw(density, tmp_path / "other.gpkg", "--seed", 1))
    for more in (larger, other):
        result = assess(density, counted, more)
        assert result["counted_squares"] == 200
        assert whole[1] < result["building_count_low"] or result["building_count_high"] < whole[2]
        assert result["building_count_low"] < TRUTH.sum() < result["building_count_high"]
    count(tmp_path / "bo.gpkg", truth=TRUTH * 2)
    assert "counted twice" in refusal("assess", density, tmp_path)


def test_stopping_early_gives_the_smaller_sample(density, counted, tmp_path):
    """Even in a census, whose weights are all 1, though its first squares are the likeliest."""
    census = count(draw(density, tmp_path / "all.gpkg", "-n", 5000), lambda s: s["id"] <= 100)
    assert estimate(density, census) == estimate(density, counted).expected


def test_only_the_land_that_had_a_chance_is_vouched_for(density, counted, tmp_path):
    north = f"{WEST},{NORTH - 1000},{WEST + 2048},{NORTH}"
    part = count(draw(density, tmp_path / "part.gpkg", "--area", north))
    assert min(s["shape"].GetEnvelope()[2] for s in squares_of(part)) == NORTH - 1000
    assert "drawn from only about 2.05 km2" in refusal("assess", density, part)
    for squares in (part, counted):
        result = assess(density, squares, "--area", north)
        assert result["building_count_low"] < TRUTH[:125].sum() < result["building_count_high"]
        inside = [s for s in squares_of(squares) if s["shape"].GetEnvelope()[3] > NORTH - 1000]
        assert result["counted_squares"] == len(inside)


def test_squares_that_tuned_the_model_cannot_assess_it(density, counted, tmp_path):
    def tuned_on(squares):
        land = ogr.Geometry(ogr.wkbMultiPolygon)
        for square in squares:
            land.AddGeometry(square["shape"].GetGeometryRef(0))
        land.Transform(osr.CoordinateTransformation(crs_of(UTM), crs_of(4326)))
        tuned = shutil.copy(density, tmp_path / "tuned.tif")
        gdal.Open(str(tuned), gdal.GA_Update).SetMetadataItem("tuned_on", land.ExportToWkt())
        return tuned

    assert "cannot also assess" in refusal("assess", tuned_on(squares_of(counted)), counted)
    result = assess(tuned_on(squares_of(counted)[:7]), counted)
    assert (result["tuned_squares"], result["counted_squares"]) == (7, 93)


def test_zones_add_up_and_hold_the_truth(density, counted, tmp_path):
    shapes = [box(0, 0, 512, 1024), box(0, 1024, 512, 2048), box(512, 0, 2048, 2048)]
    zones = write_layer(tmp_path / "zones.gpkg", shapes, ["a", "b", "blind"])
    result = assess(density, counted, "--zones", zones)
    truths = TRUTH[:128, :64].sum(), TRUTH[128:, :64].sum(), TRUTH[:, 64:].sum()
    for zone, truth in zip(result["zones"], truths, strict=True):
        assert truth / 2 < zone["estimated_count_low"] < truth < zone["estimated_count_high"]
    total = sum(zone["estimated_count"] for zone in result["zones"])
    assert total == pytest.approx(result["building_count"])
    printed = hamlet("assess", density, counted, "--zones", zones).stdout.splitlines()[-3:]
    for zone, line in zip(result["zones"], printed, strict=True):  # outwards, as in the report
        ends = np.floor(zone["estimated_count_low"]), np.ceil(zone["estimated_count_high"])
        assert line.split()[2:4] == [f"{end:.0f}" for end in ends]


TOWN = np.random.default_rng(1).poisson(0.25, (SIDE, SIDE))


def check_town(folder, truth, mapped, seeds, side=8):
    """Gives the truth of a grid of zones, and in each sample their estimates, lows and highs."""
    cells = SIDE // side
    corners = [CELL * cells * np.array([x, y]) for y, x in np.ndindex(side, side)]
    shapes = [box(*corner, *(corner + CELL * cells)) for corner in corners]
    zones = write_layer(folder / "zones.gpkg", shapes, list(map(str, corners)))
    density = write_density(folder / "density.tif", mapped)
    figures = []
    for seed in seeds:
        squares = count(draw(density, folder / f"{seed}.gpkg", "--seed", seed), truth=truth)
        each = assess(density, squares, "--zones", zones)["zones"]
        figures.append([[z[f"estimated_count{e}"] for e in ("", "_low", "_high")] for z in each])
    return truth.reshape(side, cells, side, cells).sum((1, 3)).ravel(), *np.moveaxis(figures, 2, 0)


def test_zones_with_few_squares_hold_the_truth_where_the_map_is_far_worse(tmp_path):
    """It has a third of four zones, each of which gets about one square."""
    is_poor = np.isin(np.arange(64), [9, 22, 43, 62])
    mapped = TOWN * np.kron(np.where(is_poor, 0.3, 0.9).reshape(8, 8), np.ones((32, 32)))
    truth, value, low, high = check_town(tmp_path, TOWN, mapped, range(2))
    holds = (low <= truth) & (truth <= high)
    assert holds[:, is_poor].all() and holds.mean() >= 0.95
    assert np.median(abs(value / truth - 1)) < 0.05


def test_zones_with_many_squares_have_narrow_intervals(tmp_path):
    mapped = np.random.default_rng(2).binomial(TOWN, 0.8).astype(float)
    truth, _, low, high = check_town(tmp_path, TOWN, mapped, [0], side=2)
    assert ((0.8 * truth < low) & (low < truth) & (truth < high) & (high < 1.3 * truth)).all()


def test_a_pocket_that_one_square_shows_may_hide_in_any_zone(density, counted, tmp_path):
    """Such as 100 lock-up garages, which the map takes for a few houses."""
    square = next(s for s in squares_of(counted) if s["count"] > 5)
    sheet = write_sheet(
        tmp_path / "a.csv",
        counted,
        lambda row: row | {"count": row["count"] + 100 * (row["id"] == square["id"])},
    )
    shapes = [box(0, 512 * i, 2048, 512 * i + 512) for i in range(4)]
    zones = write_layer(tmp_path / "zones.gpkg", shapes, list("abcd"))
    for zone in assess(density, sheet, "--zones", zones)["zones"]:
        assert zone["estimated_count_high"] - zone["estimated_count"] > 80 * (square["weight"] - 1)


SURVEY = """
library(survey)
s <- read.csv(file("stdin"))
design <- svydesign(~1, weights = ~weight, fpc = ~chance, pps = "brewer", data = s)
design <- calibrate(design, ~ 0 + density + seen_m2, c(%r, %r), variance = 1 / s$weight)
total <- svytotal(~count, design)
cat(sprintf("[%%.12g, %%.12g]", coef(total), SE(total)))
"""


def test_the_estimate_equals_that_of_survey(density, tmp_path):
    """In a sample that was stopped early."""
    if not shutil.which("Rscript"):
        pytest.skip("needs R, with its package survey")
    result = assess(density, count(draw(density, tmp_path / "s.gpkg"), lambda s: s["id"] <= 80))
    rows = [result["squares"][0], *(square.values() for square in result["squares"])]
    done = subprocess.run(
        [
            "Rscript",
            "-e",
            SURVEY.strip().replace("\n", ";") % (result["density_total"], result["seen_m2"]),
        ],
        input="".join(",".join(map(str, row)) + "\n" for row in rows),
        capture_output=True,
        text=True,
        check=True,
    )
    ours = [result["building_count"], result["standard_error"]]
    assert ours == pytest.approx(json.loads(done.stdout), rel=1e-8)
