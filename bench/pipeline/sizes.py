"""Times file to map against the file's size, beside the floors, and draws sizes.png in the build.

Needs a build with -DHAMLET_BENCH=ON, Matplotlib, real imagery in HAMLET_DATA, and about 1 GB of
temporary space.
"""

import os
import statistics
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from osgeo import gdal
from run import MOSAIC, make_mosaic, make_parser, make_scene, run_once, translate

HALVINGS = 4


def time_all(
    source: Path, files: list[Path], build: Path, device: str, repeats: int
) -> dict[str, float]:
    """The commands take turns, so that a busy spell slows them all."""
    decoder, names = str(build / "bench/bench_decode"), [str(file) for file in files]
    commands = {
        model: translate(source, device, "-oo", f"model={model}")
        for model in ("builtin:network", "builtin:textures")
    }
    if device == "cuda":
        commands["decoding and starting CUDA"] = [decoder, "--cuda", *names]
    commands["decoding"] = [decoder, *names]
    turns = [[run_once(command).seconds for command in commands.values()] for _ in range(repeats)]
    return dict(zip(commands, map(statistics.median, zip(*turns, strict=True)), strict=True))


def draw(table: dict[float, dict[str, float]], title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in table[min(table)]:
        style = "o-" if name.startswith("builtin") else "o--"
        axes.loglog(list(table), [row[name] for row in table.values()], style, label=name)
    axes.set(xlabel="Mpixel", ylabel="seconds", title=title)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3, which="both")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    arguments = make_parser(__doc__, repeats=3).parse_args()
    build, device = arguments.build.resolve(), arguments.device
    os.environ["GDAL_DRIVER_PATH"] = str(build / "gdalplugins")
    gdal.UseExceptions()

    table = {}
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "scene.tif")
        for side in (arguments.side >> n for n in range(HALVINGS, -1, -1)):
            make_scene(scene, side)
            table[side**2 / 1e6] = time_all(scene, [scene], build, device, arguments.repeats)
        if device == "cuda":
            mosaic, members = make_mosaic(scene, arguments.side), MOSAIC[0] * MOSAIC[1]
            table[members * arguments.side**2 / 1e6] = time_all(
                mosaic, [scene] * members, build, device, arguments.repeats
            )

    titles = ["Mpixel", *table[min(table)]]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for size, row in table.items():
        print(f"| {size:.1f} | {' | '.join(f'{seconds:.2f} s' for seconds in row.values())} |")
    cores = len(os.sched_getaffinity(0))
    draw(table, f"From file to map: device={device}, {cores} cores", build / "sizes.png")


if __name__ == "__main__":
    main()
