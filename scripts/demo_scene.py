"""Maps a scene, and leaves a report, rasters, layers and a VRT.

    demo_scene.py OUTPUT_FOLDER [IMAGE]

An IMAGE is mapped with the built-in model. Without one, a synthetic scene is drawn; a model is
trained on its western part, maps all of it, and is assessed on the rest. scripts/demo runs this,
with `hamlet` on the PATH.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

import synthetic_scene
from osgeo import gdal

TRAINING_SHARE = 0.45


def run(*command: object) -> None:
    """Shows a command as a user would type it, and runs it."""
    words = [str(word) for word in command]
    print(f"\n$ {shlex.join(words)}", flush=True)
    if subprocess.run(words).returncode:
        sys.exit(f"The demo stopped, because {words[0]} failed.")


def make_map(image: str, folder: Path, *options: object) -> None:
    run("hamlet", "vrt", image, *options, "-o", folder / "map.vrt", "--overwrite")
    run("hamlet", "map", image, *options, "-o", folder, "--overwrite")


def map_synthetic_scene(folder: Path) -> None:
    print("No image was given, so this draws a SYNTHETIC scene: villages, fields, woods, a river.")
    scene, houses, model = folder / "scene.tif", folder / "houses.geojson", folder / "model.json"
    west, south, east, north = synthetic_scene.draw(scene, houses)
    split = west + TRAINING_SHARE * (east - west)
    trained = f"{west:.0f},{south:.0f},{split:.0f},{north:.0f}"
    unseen = f"{split:.0f},{south:.0f},{east:.0f},{north:.0f}"

    labels = (houses, "--buffer", "6m", "--area")
    run("hamlet", "train", scene, *labels, trained, "-o", model, "--overwrite")
    make_map(str(scene), folder, "--model", model)
    print("\nThe accuracy in the east, which the model has not seen (real imagery is harder):")
    run("hamlet", "assess", folder / "settlement.tif", *labels, unseen, "--quiet")


def main() -> None:
    parser = argparse.ArgumentParser(description="Maps the settlements of a scene.")
    parser.add_argument("folder", type=Path, help="where the results go")
    parser.add_argument("image", nargs="?", help="or a folder; by default, a synthetic scene")
    arguments = parser.parse_args()
    folder = arguments.folder
    gdal.UseExceptions()
    folder.mkdir(parents=True, exist_ok=True)
    if arguments.image:
        make_map(arguments.image, folder)
    else:
        map_synthetic_scene(folder)
    print(f"\nFor QGIS:   {folder / 'map.vrt'}, which computes the map as you look at it")
    print(f"The report: {folder / 'report.html'}")


if __name__ == "__main__":
    main()
