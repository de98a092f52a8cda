"""Times both built-in models in turn, from a compressed file to a map, as whole processes.

Needs a build, real imagery in HAMLET_DATA, and about 1 GB of temporary space.
"""

import os
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from osgeo import gdal
from run import Run, gpu_memory_peak, make_mosaic, make_parser, make_scene, row, run_once, translate

MODELS = ("builtin:network", "builtin:textures")


def compare(work: str, source: Path, device: str, repeats: int, **config: str) -> None:
    """The two take turns, so that a busy spell slows both."""
    commands = [translate(source, device, "-oo", f"model={model}") for model in MODELS]
    turns = [[run_once(command, **config) for command in commands] for _ in range(repeats)]

    def describe(command: list[str], runs: tuple[Run, ...]) -> str:
        seconds = statistics.median(run.seconds for run in runs)
        text = f"{seconds:.2f} s; {max(run.mebibytes for run in runs):.0f} MiB"
        return text + (f", GPU {gpu_memory_peak(command)} MiB" if device == "cuda" else "")

    row(work, *map(describe, commands, zip(*turns, strict=True)))


def main() -> None:
    arguments = make_parser(__doc__, repeats=7).parse_args()
    side, device = arguments.side, arguments.device
    os.environ.update(
        GDAL_DRIVER_PATH=str(arguments.build.resolve() / "gdalplugins"), GDAL_CACHEMAX="256"
    )
    gdal.UseExceptions()

    with tempfile.TemporaryDirectory() as folder:
        scene, small = Path(folder, "scene.tif"), Path(folder, "small.tif")
        with ProcessPoolExecutor(1) as other:
            other.submit(make_scene, scene, side).result()
            other.submit(make_scene, small, 4096).result()
        print(f"| work | {' | '.join(MODELS)} |\n|---|---|---|")
        compare(f"{side**2 / 1e6:.0f} Mpixel, {device}", scene, device, arguments.repeats)
        if device == "cuda":
            compare(f"{side**2 / 1e5:.0f} Mpixel, cuda", make_mosaic(scene, side), device, 1)
        compare("17 Mpixel, one core", small, "cpu", 3, GDAL_NUM_THREADS="1")


if __name__ == "__main__":
    main()
