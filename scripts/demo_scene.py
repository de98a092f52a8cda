"""Maps a scene, and leaves a GeoTIFF, a VRT and a picture of the image beside its map.

    demo_scene.py OUTPUT_FOLDER [IMAGE]

An IMAGE is mapped with the built-in model. Without one, a synthetic scene is drawn; a model is
trained on its western part, maps all of it, and is assessed on the rest. scripts/demo runs this,
with `hamlet` and gdal_translate on the PATH and the plugin in GDAL_DRIVER_PATH.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import synthetic_scene
from osgeo import gdal

PICTURE_SIDE = 1000
TRAINING_SHARE = 0.45
TINT = np.array([255, 40, 90])


def run(*command: object, capture: bool = False) -> str:
    """Shows a command as a user would type it, and runs it."""
    words = [str(word) for word in command]
    if not capture:
        print(f"\n$ {shlex.join(words)}", flush=True)
    result = subprocess.run(words, stdout=subprocess.PIPE if capture else None, text=True)
    if result.returncode:
        sys.exit(f"The demo stopped, because {words[0]} failed.")
    return result.stdout or ""


def make_map(image: str, folder: Path, *options: object) -> None:
    run("hamlet", "vrt", image, *options, "-o", folder / "map.vrt", "--overwrite")
    run("gdal_translate", "-co", "COMPRESS=DEFLATE", folder / "map.vrt", folder / "map.tif")


def read_picture(image: str, resolved: dict[str, str], width: int, height: int) -> np.ndarray:
    """The image in the bands and stretch that the model saw, as rows x columns x 3."""
    bands = [int(number) for number in resolved["bands"].split(",")]
    whole = gdal.Open(image)
    paletted = whole.GetRasterBand(bands[0]).GetColorTable() is not None
    source = gdal.Translate("", whole, format="VRT", rgbExpand="rgb") if paletted else whole
    bands = [1, 2, 3] if paletted else (bands * 3)[:3]
    small = gdal.Translate(
        "", source, format="MEM", bandList=bands, width=width, height=height, resampleAlg="average"
    )
    low, high = (float(value) for value in resolved["range"].split(","))
    stretched = (np.nan_to_num(small.ReadAsArray().astype(float)) - low) / (high - low)
    return 255 * np.moveaxis(stretched, 0, -1).clip(0, 1)


def draw_comparison(image: str, folder: Path) -> None:
    """The image, and beside it the same with settlement tinted and the rest paled."""
    facts = json.loads(run("hamlet", "info", folder / "map.hamlet", "--json", capture=True))
    source, resolved = facts["source"], facts["resolved"]
    shrink = max(1, source["width"] / PICTURE_SIDE, source["height"] / PICTURE_SIDE)
    width, height = (max(1, round(source[side] / shrink)) for side in ("width", "height"))
    picture = read_picture(image, resolved, width, height)

    reduce, _, enlarge = resolved["pixel_factor"].partition("/")
    span = 16 * int(reduce) / int(enlarge or 1)
    rows = ((np.arange(height) + 0.5) * source["height"] / height / span).astype(int)
    columns = ((np.arange(width) + 0.5) * source["width"] / width / span).astype(int)
    classes = gdal.Open(str(folder / "map.tif")).ReadAsArray()[np.ix_(rows, columns)]
    pale = 110 + 0.55 * picture.mean(axis=2, keepdims=True)
    tinted = np.where(classes[..., None] == 1, 0.55 * picture + 0.45 * TINT, pale)

    both = np.hstack([picture, np.full((height, 12, 3), 255), tinted]).astype(np.uint8)
    canvas = gdal.GetDriverByName("MEM").Create("", both.shape[1], height, 3)
    canvas.WriteArray(np.moveaxis(both, -1, 0))
    gdal.Translate(str(folder / "map.png"), canvas, format="PNG")


def map_synthetic_scene(folder: Path) -> str:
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
    run("hamlet", "assess", folder / "map.tif", *labels, unseen, "--quiet")
    cleaning = ("--merge", "30m", "--min-area", "500m2", "--fill-holes")
    polygons = folder / "settlements.gpkg"
    run("hamlet", "polygons", folder / "map.vrt", *cleaning, "-o", polygons, "--overwrite")
    return str(scene)


def main() -> None:
    parser = argparse.ArgumentParser(description="Maps the settlements of a scene.")
    parser.add_argument("folder", type=Path, help="where the results go")
    parser.add_argument("image", nargs="?", help="by default, a synthetic scene")
    arguments = parser.parse_args()
    folder, image = arguments.folder, arguments.image
    gdal.UseExceptions()
    folder.mkdir(parents=True, exist_ok=True)
    if image and Path(image).resolve() in {(folder / n).resolve() for n in ("map.tif", "map.png")}:
        sys.exit(f"{image} is one of the demo's outputs: copy it elsewhere first.")

    if image:
        make_map(image, folder)
    else:
        image = map_synthetic_scene(folder)
    draw_comparison(image, folder)
    print(f"\nThe picture: {folder / 'map.png'}")
    print(f"The map:     {folder / 'map.tif'}")
    print(f"For QGIS:    {folder / 'map.vrt'}, which computes the map as you look at it")


if __name__ == "__main__":
    main()
