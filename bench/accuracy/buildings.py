"""A network's accuracy on the validation split: over cells, over roof pixels, and in counts.

The default model is the one that was trained without those regions. Counts are compared hectare by
hectare, in the scenes that have a polygon for each building.
"""

import argparse
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from measuring import (
    ROOT,
    VALIDATION,
    Pair,
    assess,
    print_header,
    print_row,
    recipe,
    settled_share,
)
from numpy.typing import NDArray
from osgeo import gdal, ogr
from scipy import ndimage

UNKNOWN = 255


@dataclass
class Tally:
    roofs: NDArray[np.int64] = field(default_factory=lambda: np.zeros(3, np.int64))  # both, each
    counts: list[NDArray[np.float64]] = field(default_factory=list)  # true, density, components


def open_product(image: Path, product: str, model: str) -> gdal.Dataset:
    return gdal.Open(f"hamlet://{image}?product={product}&model={model}")


def working_span(dataset: gdal.Dataset) -> float:
    """Source pixels along a working pixel."""
    reduce, _, enlarge = dataset.GetMetadataItem("pixel_factor").partition("/")
    return int(reduce) / int(enlarge or 1)


def at_centres(values: NDArray[np.uint8], span: float, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """What a grid of `span` source pixels says of each source pixel."""
    rows, columns = (((np.arange(side) + 0.5) / span).astype(int) for side in shape)
    return values[rows][:, columns]


def footprint_centres(image: Path) -> NDArray[np.float64] | None:
    """In the image's pixels, as rows and columns; None if it has no polygons."""
    stems = (image.stem, image.stem.rpartition("_")[0])
    files = [path for stem in stems for path in image.parent.glob(f"{stem}_buildings.geojson*")]
    if not files:
        return None
    source, vectors = (
        gdal.Open(str(image)),
        ogr.Open("/vsigzip/" * (files[0].suffix == ".gz") + str(files[0])),
    )
    inverse = gdal.InvGeoTransform(source.GetGeoTransform())
    centres = []
    for feature in vectors.GetLayer():
        centre = feature.geometry().Centroid()
        if source.GetSpatialRef():
            centre.AssignSpatialReference(feature.geometry().GetSpatialReference())
            centre.TransformTo(source.GetSpatialRef())
        centres.append(gdal.ApplyGeoTransform(inverse, centre.GetX(), centre.GetY())[::-1])
    return np.array(centres).reshape(-1, 2)


def block_sums(values: NDArray[np.generic], side: int) -> NDArray[np.float64]:
    padded = np.pad(values.astype(float), [(0, -size % side) for size in values.shape])
    return np.asarray(padded.reshape(len(padded) // side, side, -1, side).sum((1, 3)))


def add_scene(tally: Tally, image: Path, model: str) -> None:
    truth_path = image.with_stem(f"{image.stem}_buildings")
    if not truth_path.exists():
        return
    truth = gdal.Open(str(truth_path)).ReadAsArray()
    known = truth != UNKNOWN
    buildings = open_product(image, "buildings", model)
    span, roofs = working_span(buildings), buildings.ReadAsArray()
    mapped, true = at_centres(roofs, span, truth.shape)[known] == 1, truth[known] == 1
    tally.roofs += [(mapped & true).sum(), mapped.sum(), true.sum()]

    centres = footprint_centres(image)
    if centres is None:
        return
    density = np.nan_to_num(open_product(image, "density", model).ReadAsArray()[0])
    cell = 16 * span
    labelled = block_sums(known.repeat(2, 0).repeat(2, 1), round(2 * cell)) / (2 * cell) ** 2

    def count(points: NDArray[np.float64]) -> NDArray[np.float64]:
        inside = points[((points >= 0) & (points < truth.shape)).all(1)]
        inside = inside[known[tuple(inside.astype(int).T)]]
        cells = np.zeros(density.shape)
        np.add.at(cells, tuple((inside / cell).astype(int).T), 1)
        return cells

    labels, found = ndimage.label(roofs == 1, np.ones((3, 3)))
    middles = np.array(ndimage.center_of_mass(roofs == 1, labels, range(1, found + 1))) + 0.5
    seen = (
        block_sums(np.ones(truth.shape).repeat(2, 0).repeat(2, 1), round(2 * cell))
        / (2 * cell) ** 2
    )
    planes = count(centres), density * labelled / seen, count(middles.reshape(-1, 2) * span)
    size = float(buildings.GetMetadataItem("source_pixel_size") or 0.5)
    side = round(100 / (cell * size))
    enough = block_sums(labelled, side) >= side**2 / 2
    tally.counts.append(np.array([block_sums(plane, side)[enough] for plane in planes]))


def measure(scenes: list[Pair], model: str) -> list[float]:
    tally = Tally()
    for image, _ in scenes:
        add_scene(tally, image, model)
    true, *estimates = np.hstack(tally.counts)
    figures = [assess(scenes, model)["f1"], 2 * tally.roofs[0] / tally.roofs[1:].sum()]
    for counts in estimates:
        figures += [1 - ((counts - true) ** 2).mean() / true.var(), counts.sum() / true.sum() - 1]
    return figures


def print_figures(name: str, figures: list[float], sign: str = "+") -> None:
    formats = [".3f", ".3f", ".2f", f"{sign}.0%", ".2f", f"{sign}.0%"]
    print_row(name, *map(format, figures, formats))


def report(model: str) -> None:
    counts = ("R2, density", "its total", "R2, buildings", "their total")
    print_header("region", "F1, cells", "F1, roofs", *counts)
    rows = []
    for region in VALIDATION:
        rows.append(measure(recipe.labelled_scenes(recipe.DATA / "scenes" / region), model))
        print_figures(region, rows[-1])
    table = np.array(rows)
    table[:, [3, 5]] = abs(table[:, [3, 5]])
    print_figures("mean", table.mean(0).tolist(), sign="")
    share = settled_share(assess(recipe.labelled_scenes(recipe.DATA / "empty"), model))
    print(f"\nIt calls {share:.2%} of the empty land settlement.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=str(ROOT / "models/network/validation.json"))
    model = parser.parse_args().model
    gdal.UseExceptions()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("HAMLET_CACHE_DIR", folder)  # so that the model runs once
        report(model)


if __name__ == "__main__":
    main()
