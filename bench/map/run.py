"""Times `hamlet map` on the CPU, beside gdal_translate of the density alone. It needs GNU time."""

import argparse
import os
import subprocess
import tempfile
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


def write_folder(folder: Path, scene: Path, side: int, count: int) -> None:
    """Links to the scene, which their sidecars put at so many places, in two rows."""
    folder.mkdir()
    for index in range(count):
        west, north = 500000 + index // 2 * side / 2, 6400000 - index % 2 * side / 2
        os.link(scene, folder / f"{index}.tif")
        place = f"<GeoTransform>{west},0.5,0,{north},0,-0.5</GeoTransform>"
        (folder / f"{index}.tif.aux.xml").write_text(f"<PAMDataset>{place}</PAMDataset>")


def measure(*command: object) -> tuple[float, float, float]:
    """Seconds on the clock and of the processors, and MiB at the peak."""
    settings = {"GDAL_DRIVER_PATH": str(BUILD / "gdalplugins"), "HAMLET_DEVICE": "cpu"}
    environment = {**os.environ, **settings, "HAMLET_CACHE_DIR": ""}
    words = ["time", "--format", "%e %U %S %M", *map(str, command)]
    result = subprocess.run(words, check=True, env=environment, capture_output=True, text=True)
    clock, user, system, peak = map(float, result.stderr.split()[-4:])
    return clock, user + system, peak / 1024


def compare(source: Path, pixels: int, runs: int) -> None:
    density = ["gdal_translate", f"hamlet://{source}?product=density", f"{source}.density.tif"]
    district = [BUILD / "bin/hamlet", "map", source, "--overwrite", "-o", f"{source}.district"]
    alone, whole = np.min([[measure(*density), measure(*district)] for _ in range(runs)], 0)
    cells = [
        f"{clock:.1f} s ({busy:.1f} s); {peak:.0f} MiB" for clock, busy, peak in (alone, whole)
    ]
    print(f"| {pixels / 1e6:.0f} | {' | '.join(cells)} | {whole[0] / alone[0]:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=14336, help="of the scene, in pixels")
    parser.add_argument("--scenes", type=int, default=10, help="in the folder; 0 for no folder")
    parser.add_argument("--runs", type=int, default=1, help="of which the best counts")
    arguments = parser.parse_args()
    side = arguments.side
    gdal.UseExceptions()
    print("| Mpixel | `gdal_translate` (processor time) | `hamlet map` | ratio on the clock |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        scene, folder = Path(name, "scene.tif"), Path(name, "scenes")
        write_scene(scene, side)
        compare(scene, side**2, arguments.runs)
        if arguments.scenes:
            write_folder(folder, scene, side, arguments.scenes)
            compare(folder, arguments.scenes * side**2, arguments.runs)


if __name__ == "__main__":
    main()
