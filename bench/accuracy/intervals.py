"""How often the intervals of hamlet assess hold the truth, over many samples of one real map."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from land import UNKNOWN, UNSEEN_MODEL, Scene, keep_the_networks_work, load
from measuring import Figures, hamlet, print_header, print_row
from osgeo import ogr


def label(points: Path, scene: Scene) -> None:
    dataset = ogr.Open(str(points), 1)
    layer = dataset.GetLayer(0)
    for point in layer:
        point["reference"] = int(scene.truth[scene.cell(*point.GetGeometryRef().GetPoint_2D())])
        layer.SetFeature(point)


def figures_of(report: Figures, suffix: str = "") -> list[float]:
    area = report["classes"][1][f"reference_area_m2{suffix}"] / 1e4
    keys = "users_accuracy", "producers_accuracy", "overall_accuracy"
    return [area, *(100 * report[key + suffix] for key in keys)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--points", type=int, default=400)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        keep_the_networks_work(folder)
        (scene,) = load("chateaugiron", UNSEEN_MODEL)
        known = np.where(scene.truth == UNKNOWN, UNKNOWN, scene.mapped).astype(np.uint8)
        mapped, points = scene.write(known, folder / "map.tif"), folder / "points.shp"
        truth = scene.write(scene.truth, folder / "truth.tif")
        exact = figures_of(json.loads(hamlet("assess", mapped, truth, "--json")))
        reports = []
        for seed in range(arguments.samples):
            flags = ["-n", arguments.points, "--seed", seed, "--overwrite"]
            hamlet("sample", mapped, *flags, "-o", points)
            label(points, scene)
            reports.append(json.loads(hamlet("assess", mapped, points, "--json")))
    values = np.array([figures_of(report) for report in reports])
    margins = np.array([figures_of(report, "_ci95") for report in reports])
    held = np.mean(np.abs(values - exact) <= margins, axis=0)
    print_header("figure", "truth", "mean estimate", "mean half-width", "intervals that hold it")
    titles = "settlement (ha)", "user's (%)", "producer's (%)", "overall (%)"
    for i, title in enumerate(titles):
        numbers = exact[i], values[:, i].mean(), margins[:, i].mean()
        print_row(title, *(f"{number:.1f}" for number in numbers), f"{held[i]:.1%}")


if __name__ == "__main__":
    main()
