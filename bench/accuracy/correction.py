"""How much hamlet train --from gains: it labels one half of a region and scores the other.

Each figure is the change in F1 over cells, as the mean of both ways round.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from land import (
    REGIONS,
    UNKNOWN,
    UNSEEN_MODEL,
    Cells,
    Scene,
    f1,
    halves,
    keep_the_networks_work,
    load,
    product,
)
from measuring import hamlet, print_header, print_row, train
from osgeo import gdal, ogr

ROUNDS = {
    f"{count} {how}": (how, count) for count in (30, 100, 300) for how in ("random", "uncertain")
} | {"all": ("all", 0)}


def at_random(truths: list[Cells], count: int, seed: int) -> list[Cells]:
    cells = np.concatenate([truth.ravel() for truth in truths])
    known = np.random.default_rng(seed).permutation(np.flatnonzero(cells != UNKNOWN))
    cells[known[count:]] = UNKNOWN
    parts = np.split(cells, np.cumsum([truth.size for truth in truths])[:-1])
    return [part.reshape(truth.shape) for part, truth in zip(parts, truths, strict=True)]


def where_uncertain(
    scenes: list[Scene], truths: list[Cells], count: int, model: Path, folder: Path
) -> list[Cells]:
    """Each scene gets its share of the points, among the cells that can be labelled."""
    sizes = np.cumsum([0] + [np.sum(truth != UNKNOWN) for truth in truths])
    shares = np.diff(np.round(count * sizes / sizes[-1]).astype(int))
    labels = [np.full_like(truth, UNKNOWN) for truth in truths]
    for scene, truth, share, cells in zip(scenes, truths, shares, labels, strict=True):
        if share == 0:
            continue
        known = np.where(truth == UNKNOWN, UNKNOWN, scene.mapped).astype(np.uint8)
        chances = product(scene.image, model, "probability")
        flags = ["--uncertain", "--probability", chances, "-n", share, "--overwrite"]
        hamlet("sample", scene.write(known, folder / "map.tif"), *flags, "-o", folder / "ask.gpkg")
        points = ogr.Open(str(folder / "ask.gpkg"))
        for point in points.GetLayer(0):
            cell = scene.cell(*point.GetGeometryRef().GetPoint_2D())
            cells[cell] = truth[cell]
    return labels


def correct(scenes: list[Scene], labels: list[Cells], model: Path, folder: Path) -> Path:
    pairs = [
        (scene.image, scene.write(cells, folder / f"labels{number}.tif"))
        for number, (scene, cells) in enumerate(zip(scenes, labels, strict=True))
        if np.any(cells != UNKNOWN)
    ]
    return train(pairs, folder / "corrected.json", "--from", model)


def gain(scenes: list[Scene], truths: list[Cells], model: Path) -> float:
    maps = [scene.mapped.copy() for scene in scenes]
    for scene, truth, mapped in zip(scenes, truths, maps, strict=True):
        if columns := np.flatnonzero((truth != UNKNOWN).any(axis=0)).tolist():
            left, right = columns[0], columns[-1] + 1
            dataset = gdal.Open(product(scene.image, model))
            mapped[:, left:right] = dataset.ReadAsArray(left, 0, right - left, len(mapped))
    return f1(maps, truths) - f1([scene.mapped for scene in scenes], truths)


def measure(scenes: list[Scene], how: str, count: int, model: Path, folder: Path) -> float:
    gains = []
    parts = halves(scenes)
    for seed, (known, scored) in enumerate((parts, parts[::-1])):
        if how == "random":
            known = at_random(known, count, seed)
        elif how == "uncertain":
            known = where_uncertain(scenes, known, count, model, folder)
        gains.append(gain(scenes, scored, correct(scenes, known, model, folder)))
    return float(np.mean(gains))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=UNSEEN_MODEL, help="the model to correct")
    parser.add_argument("--only", nargs="+", choices=ROUNDS, default=list(ROUNDS))
    arguments = parser.parse_args()
    model = arguments.model
    print_header("labels", *REGIONS, "mean")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        keep_the_networks_work(folder)
        regions = [load(region, model) for region in REGIONS]
        first = [
            np.mean([f1([scene.mapped for scene in scenes], half) for half in halves(scenes)])
            for scenes in regions
        ]
        print_row("none: F1", *(f"{figure:.3f}" for figure in [*first, np.mean(first)]))
        for title in arguments.only:
            how, count = ROUNDS[title]
            gains = [measure(scenes, how, count, model, folder) for scenes in regions]
            print_row(title, *(f"{figure:+.3f}" for figure in [*gains, np.mean(gains)]))


if __name__ == "__main__":
    main()
