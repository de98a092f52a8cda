"""What hamlet train --from makes of rough boxes and of clean corrections, and how long it takes."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from land import (
    REGIONS,
    UNKNOWN,
    UNSEEN_MODEL,
    Cells,
    Scene,
    f1,
    keep_the_networks_work,
    load,
    product,
    read_map,
)
from measuring import print_header, print_row, recipe, run, train
from osgeo import gdal, ogr
from scipy import ndimage

BOXES, WRONG_BOXES, POINTS, PATCHES = 20, 2, 30, 12
SMALL = 40  # cells: about a quarter of a hectare
CORNERS = np.ones((3, 3))

Box = tuple[int, int, int, int]  # top, left, bottom and right, in cells
Mark = tuple[int, list[Box], int]  # a scene, the boxes that make one shape, and its class


def groups(cells: Cells) -> tuple[Cells, int]:
    numbers, count = ndimage.label(cells == 1, CORNERS)
    return numbers, count


def rough_boxes(scenes: list[Scene], random: np.random.Generator) -> list[Mark]:
    """Half are loose boxes around settlements. Half are of other land, with up to a tenth of
    settlement in them. Then a tenth of all the boxes get the wrong class."""
    settled: list[Mark] = []
    other: list[Mark] = []
    for number, scene in enumerate(scenes):
        for rows, columns in ndimage.find_objects(groups(scene.truth)[0]):
            if max(rows.stop - rows.start, columns.stop - columns.start) <= 30:
                box = (rows.start - 2, columns.start - 2, rows.stop + 2, columns.stop + 2)
                settled.append((number, [box], 1))
        side = min(scene.truth.shape) // 25 + 4
        for top, left in np.ndindex(*np.array(scene.truth.shape) // side):
            box = (top * side, left * side, (top + 1) * side, (left + 1) * side)
            inside = scene.truth[box[0] : box[2], box[1] : box[3]]
            if 0 < np.mean(inside != 0) <= 0.1:
                other.append((number, [box], 0))
    marks = [
        each[i] for each in (settled, other) for i in random.permutation(len(each))[: BOXES // 2]
    ]
    for i in random.permutation(len(marks))[:WRONG_BOXES]:
        marks[i] = (marks[i][0], marks[i][1], 1 - marks[i][2])
    return marks


def errors(scenes: list[Scene], least: int, count: int, random: np.random.Generator) -> list[Mark]:
    """Single cells that are wrong, or whole patches of at least so many."""
    marks: list[Mark] = []
    for number, scene in enumerate(scenes):
        for kind in 0, 1:
            wrong = np.logical_and(scene.truth == kind, scene.mapped == 1 - kind)
            patches = ndimage.label(wrong)[0] if least > 1 else np.cumsum(wrong) * wrong.ravel()
            cells: dict[int, list[Box]] = {}
            for y, x in np.argwhere(wrong):
                cells.setdefault(patches.flat[y * wrong.shape[1] + x], []).append(
                    (y, x, y + 1, x + 1)
                )
            marks += [(number, boxes, kind) for boxes in cells.values() if len(boxes) >= least]
    return [marks[i] for i in random.permutation(len(marks))[:count]]


def write_marks(scene: Scene, marks: list[Mark], path: Path) -> Path:
    path.unlink(missing_ok=True)
    dataset = ogr.GetDriverByName("ESRI Shapefile").CreateDataSource(str(path))
    layer = dataset.CreateLayer("marks", scene.grid.GetSpatialRef())
    layer.CreateField(ogr.FieldDefn("kind"))
    for _, boxes, kind in marks:
        shape = ogr.Geometry(ogr.wkbPolygon)
        for top, left, bottom, right in boxes:
            ring = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
            corners = ",".join("{} {}".format(*scene.place(*corner)) for corner in ring)
            shape = shape.Union(ogr.CreateGeometryFromWkt(f"POLYGON(({corners}))"))
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetGeometry(shape)
        feature["kind"] = ("other", "settlement")[kind]
        layer.CreateFeature(feature)
    return path


def correct(scenes: list[Scene], marks: list[Mark], model: Path, folder: Path) -> list[Cells]:
    pairs = [
        (scene.image, write_marks(scene, own, folder / f"marks{number}.shp"))
        for number, scene in enumerate(scenes)
        if (own := [mark for mark in marks if mark[0] == number])
    ]
    corrected = train(pairs, folder / "corrected.json", "--from", model, "--field", "kind")
    return [read_map(scene.image, corrected) for scene in scenes]


def small_ones_kept(scenes: list[Scene], maps: list[Cells]) -> str:
    found = kept = 0
    for scene, mapped in zip(scenes, maps, strict=True):
        numbers, count = groups(scene.truth)
        sizes, before, after = (
            np.bincount(numbers[cells == 1], minlength=count + 1)[1:]
            for cells in (scene.truth, scene.mapped, mapped)
        )
        found += np.sum((sizes <= SMALL) & (before > 0))
        kept += np.sum((sizes <= SMALL) & (before > 0) & (after > 0))
    return f"{kept / found:.0%} of {found}"


def measure(scenes: list[Scene], model: Path, folder: Path) -> list[str]:
    random = np.random.default_rng(0)
    first, truths = [scene.mapped for scene in scenes], [scene.truth for scene in scenes]
    maps = correct(scenes, rough_boxes(scenes, random), model, folder)
    before, after = (sum(np.sum(cells == 1) for cells in each) for each in (first, maps))
    figures = [f"{after / before - 1:+.1%}", small_ones_kept(scenes, maps)]
    for least, count in (1, POINTS), (3, PATCHES):
        marks = errors(scenes, least, count, random)
        maps = correct(scenes, marks, model, folder)
        met = [maps[number][box[:2]] == kind for number, boxes, kind in marks for box in boxes]
        figures.append(f"{np.mean(met):.0%}; F1 {f1(maps, truths) - f1(first, truths):+.3f}")
    return figures


def time_a_round(model: Path, folder: Path) -> None:
    """The peer is mapping the same scene: 14 Mpixel at the network's own pixel size."""
    image = folder / "timed.tif"
    source = recipe.labelled_scenes(recipe.DATA / "scenes" / "chateaugiron")[0][0]
    whole = gdal.Warp("", str(source), format="VRT", dstSRS="EPSG:2154", xRes=0.5, yRes=0.5)
    gdal.Translate(
        str(image), whole, srcWin=[1200, 1200, 3760, 3760], creationOptions=["TILED=YES"]
    )
    grid = gdal.Open(product(image, model))
    cells = np.full((grid.RasterYSize, grid.RasterXSize), UNKNOWN, np.uint8)
    cells.flat[np.random.default_rng(0).permutation(cells.size)[:8]] = [0, 1] * 4
    labels = Scene(image, grid, cells, cells).write(cells, folder / "timed_labels.tif")
    del os.environ["HAMLET_CACHE_DIR"]
    print()
    print_header("14 Mpixel on two threads", "seconds", "processor seconds")
    os.environ["GDAL_NUM_THREADS"] = "2"
    for title in "the first map", "a round of 8 labels", "a round that fills a cache", "the next":
        if "cache" in title:
            os.environ["HAMLET_CACHE_DIR"] = str(folder / "timed_cache")
        start, used = time.perf_counter(), sum(os.times()[2:4])
        if "map" in title:
            run("gdal_translate", product(image, model), folder / "timed_map.tif")
        else:
            train([(image, labels)], folder / "timed.json", "--from", model)
        seconds = time.perf_counter() - start, sum(os.times()[2:4]) - used
        print_row(title, *(f"{figure:.1f}" for figure in seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=UNSEEN_MODEL, help="the model to correct")
    parser.add_argument("--only", nargs="*", choices=REGIONS, default=REGIONS)
    arguments = parser.parse_args()
    print_header(
        "region",
        "rough boxes: area",
        "small settlements kept",
        f"{POINTS} wrong cells: as labelled",
        f"{PATCHES} wrong patches: as labelled",
    )
    with tempfile.TemporaryDirectory() as name:
        keep_the_networks_work(Path(name))
        for region in arguments.only:
            print_row(region, *measure(load(region, arguments.model), arguments.model, Path(name)))
        time_a_round(arguments.model, Path(name))


if __name__ == "__main__":
    main()
