"""Times the same jobs through Python and QGIS, beside the command or gdal_translate.

A client's own start is timed apart, and taken off. Needs a build, real imagery in HAMLET_DATA,
Dask, and a Python that has QGIS.
"""

import os
import sys
import tempfile
from pathlib import Path

from common import HAMLET, ROOT, heading, load_plugin, row, run_in_turns

COMMANDS = ("map", "buildings")
PRODUCTS = ("settlement", "density", "building_probability", "textons")
CLIENTS = {"python": "Python", "dask": "Python, as a Dask array", "qgis": "QGIS"}


def in_python(client: str, job: str, scene: str, output: str) -> None:
    sys.path.insert(0, str(ROOT / "python"))
    import hamlet

    if client == "dask":
        import dask.array  # noqa: F401
    if job in COMMANDS:
        getattr(hamlet, job)(scene, output=output, overwrite=True)
    elif job in PRODUCTS and client == "dask":
        hamlet.open_array(scene, job).compute()
    elif job in PRODUCTS:
        hamlet.open(scene, job).ReadAsArray()


def in_qgis(job: str, scene: str, output: str) -> None:
    """A lazy layer is read at its full resolution, as QGIS draws it."""
    sys.path.insert(0, str(ROOT / "qgis"))
    import hamlet
    from qgis.core import (
        QgsApplication,
        QgsProcessingContext,
        QgsProcessingFeedback,
        QgsRasterLayer,
    )

    def run(name: str, **values: object) -> None:
        algorithm = QgsApplication.processingRegistry().algorithmById(f"hamlet:{name}")
        if not algorithm.run(values, QgsProcessingContext(), QgsProcessingFeedback())[1]:
            sys.exit(f"{name} failed in QGIS")

    application = QgsApplication([], False, str(Path(scene).with_name("profile")))
    application.initQgis()
    plugin = hamlet.classFactory(None)
    plugin.initProcessing()
    if job in COMMANDS:
        run(job, INPUT=[scene] if job == "map" else scene, OUTPUT=output, OVERWRITE=True)
    elif job in PRODUCTS:
        run("layer", INPUT=scene, PRODUCT=job, OUTPUT=f"{output}.vrt")
        layer = QgsRasterLayer(f"{output}.vrt")
        if layer.dataProvider().block(1, layer.extent(), layer.width(), layer.height()).isEmpty():
            sys.exit(f"QGIS could not read {job}")
        del layer
    plugin.unload()
    application.exitQgis()


def compare(folder: Path, side: int, repeats: int, device: str) -> None:
    from run import make_scene

    scene = folder / "scene.tif"
    make_scene(scene, side)
    config = {
        "HAMLET_DEVICE": device,
        "QT_QPA_PLATFORM": "offscreen",
        "XDG_RUNTIME_DIR": str(folder),
    }

    def calls(job: str, output: Path) -> list[list[object]]:
        return [[sys.executable, __file__, "--as", each, job, scene, output] for each in CLIENTS]

    starts = run_in_turns(calls("nothing", folder), repeats, **config)
    heading(f"{side**2 / 1e6:.1f} Mpixel", "the command or `gdal_translate`", *CLIENTS.values())
    row("starting", "", *(f"{start.seconds:.2f} s" for start in starts))
    for job in COMMANDS + PRODUCTS:
        output = folder / (f"{job}.gpkg" if job == "buildings" else job)
        plain: list[object] = [HAMLET, job, scene, "--overwrite", "-o", output]
        if job in PRODUCTS:
            plain = ["gdal_translate", "-of", "MEM", f"hamlet://{scene}?product={job}", "copy"]
        floor, *runs = run_in_turns([plain, *calls(job, output)], repeats, **config)
        ratios = (
            (a.seconds - b.seconds) / floor.seconds for a, b in zip(runs, starts, strict=True)
        )
        row(job, f"{floor.seconds:.2f} s", *(f"{ratio:.2f}" for ratio in ratios))


def main() -> None:
    if sys.argv[1:3] == ["--as", "qgis"]:
        return in_qgis(*sys.argv[3:])
    if sys.argv[1:2] == ["--as"]:
        return in_python(*sys.argv[2:])
    from run import make_parser

    arguments = make_parser(__doc__, repeats=3).parse_args()
    load_plugin()
    os.environ["PATH"] = os.pathsep.join([str(HAMLET.parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as folder:
        for side in (arguments.side // 4, arguments.side):
            compare(Path(folder), side, arguments.repeats, arguments.device)


if __name__ == "__main__":
    main()
