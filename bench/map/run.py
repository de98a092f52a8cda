"""Times `hamlet map` on the CPU, beside gdal_translate of the density alone."""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from osgeo import gdal

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HAMLET_BUILD", ROOT / "build"))
DATA = Path(os.environ.get("HAMLET_DATA", ROOT.parent / "shared/data"))


def write_scene(path: Path, side: int) -> None:
    """A real town, repeated."""
    town = gdal.Open(str(DATA / "scenes/molndal/kvarnbyn.tif")).ReadAsArray()
    margins = [(0, 0), *((0, max(side - length, 0)) for length in town.shape[1:])]
    options = ["TILED=YES", "COMPRESS=DEFLATE", "BIGTIFF=IF_SAFER"]
    dataset = gdal.GetDriverByName("GTiff").Create(str(path), side, side, 3, options=options)
    dataset.SetGeoTransform((500000, 0.5, 0, 6400000, 0, -0.5))
    dataset.SetProjection("EPSG:32632")
    dataset.WriteArray(np.pad(town, margins, "wrap")[:, :side, :side])


def seconds(command: list[str | Path]) -> tuple[float, float]:
    """On the clock, and of the processors."""
    settings = {"GDAL_DRIVER_PATH": str(BUILD / "gdalplugins"), "HAMLET_DEVICE": "cpu"}
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    start = time.perf_counter()
    environment = {**os.environ, **settings, "HAMLET_CACHE_DIR": ""}
    subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=8192, help="of the scene, in pixels")
    parser.add_argument("--runs", type=int, default=3, help="of which the best counts")
    arguments = parser.parse_args()
    gdal.UseExceptions()
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "scene.tif")
        write_scene(scene, arguments.side)
        density = f"hamlet://{scene}?product=density"
        commands: list[list[str | Path]] = [
            ["gdal_translate", density, Path(folder, "density.tif")],
            [BUILD / "bin/hamlet", "map", scene, "--overwrite", "-o", Path(folder, "district")],
        ]
        times = np.min([[seconds(each) for each in commands] for _ in range(arguments.runs)], 0)
    print(
        f"| {arguments.side**2 / 1e6:.0f} Mpixel | `gdal_translate`, s | `hamlet map`, s | ratio |"
    )
    print("|---|---|---|---|")
    for name, (alone, whole) in zip(("clock", "processor"), times.T, strict=True):
        print(f"| {name} | {alone:.1f} | {whole:.1f} | {whole / alone:.2f} |")


if __name__ == "__main__":
    main()
