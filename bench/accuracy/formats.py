"""The texture model's F1 on one scene stored in several ways.

With --stretch, it instead tries percentiles for the range of imagery that is not Byte.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
from measuring import Pair, assess, print_header, print_row, recipe, settled_share
from osgeo import gdal

# Central parts, in pixels, of scenes that have a CRS.
SCENES = {
    "molndal/kvarnbyn": [1024, 512, 2048, 1536],
    "pardubice/southeast": [512, 0, 2048, 2048],
    "east_africa/zanzibar_1": [0, 0, 2048, 1024],
}
MODEL = "builtin:textures"
LUMA = np.array([0.299, 0.587, 0.114])
ELEVEN_BITS = [[0, 255, 0, 2047]]


def to_utm(image: Path, window: list[int], output: Path) -> Path:
    part = gdal.Translate("", str(image), format="VRT", srcWin=window)
    (longitude, latitude), *_ = gdal.Info(part, format="json")["wgs84Extent"]["coordinates"][0]
    code = (32600 if latitude >= 0 else 32700) + int(longitude + 180) // 6 + 1
    gdal.Warp(str(output), part, dstSRS=f"EPSG:{code}", resampleAlg="cubic", dstAlpha=True)
    return output


def variants(byte: Path, folder: Path) -> dict[str, Path]:
    rgb = {"bandList": [1, 2, 3], "maskBand": "4", "creationOptions": ["PHOTOMETRIC=RGB"]}
    translations = {
        "11-bit UInt16": {**rgb, "outputType": gdal.GDT_UInt16, "scaleParams": ELEVEN_BITS},
        "11-bit Int16": {**rgb, "outputType": gdal.GDT_Int16, "scaleParams": ELEVEN_BITS},
        "Float32, 0 to 1": {**rgb, "outputType": gdal.GDT_Float32, "scaleParams": [[0, 255, 0, 1]]},
        "twice the resolution": {"widthPct": 200, "heightPct": 200, "resampleAlg": "cubic"},
        "green band alone": {"bandList": [2], "maskBand": "4"},
    }
    paths = {"Byte RGB": byte}
    for n, (name, options) in enumerate(translations.items()):
        paths[name] = folder / f"variant{n}.tif"
        gdal.Translate(str(paths[name]), str(byte), **options)
    paths["degrees"] = folder / "degrees.tif"
    gdal.Warp(str(paths["degrees"]), str(byte), dstSRS="EPSG:4326", resampleAlg="cubic")
    return paths


def compare_formats(folder: Path) -> None:
    columns = []
    for scene, window in SCENES.items():
        image = recipe.DATA / "scenes" / f"{scene}.tif"
        reference = image.with_stem(f"{image.stem}_reference")
        paths = variants(to_utm(image, window, folder / "byte.tif"), folder)
        columns.append(
            {name: assess([(path, reference)], MODEL)["f1"] for name, path in paths.items()}
        )
    print_header("stored as", *SCENES)
    for name in columns[0]:
        print_row(name, *(f"{column[name]:.3f}" for column in columns))


def percentile_range(image: Path, low: float | None, high: float) -> str:
    grey = recipe.read_rgb(image)[::3, ::3] @ LUMA
    return f"&range={np.percentile(grey, low) if low else 0},{np.percentile(grey, high)}"


def compare_stretches() -> None:
    """A Byte scene with a range is what Hamlet would see of the same values in any other type."""
    regions = ("east_africa", "khartoum", "paris", "rio", "shanghai", "molndal")
    towns = [recipe.labelled_scenes(recipe.DATA / "scenes" / region)[:4] for region in regions]
    empty = recipe.labelled_scenes(recipe.DATA / "empty")
    print_header("black", "white", "mean F1", "empty land called settlement")

    def row(black: str, white: str, low: float | None, high: float | None) -> None:
        def measure(pair: Pair) -> dict[str, float]:
            return assess([pair], MODEL, percentile_range(pair[0], low, high) if high else "")

        f1 = np.mean([np.mean([measure(pair)["f1"] for pair in town]) for town in towns])
        alarms = np.mean([settled_share(measure(pair)) for pair in empty])
        print_row(black, white, f"{f1:.3f}", f"{alarms:.2%}")

    row("0", "255", None, None)
    for low, high in itertools.product((None, 0.5), (98, 99.5, 99.9)):
        row(f"percentile {low}" if low else "0", f"percentile {high}", low, high)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stretch", action="store_true")
    if parser.parse_args().stretch:
        compare_stretches()
    else:
        with tempfile.TemporaryDirectory() as folder:
            compare_formats(Path(folder))


if __name__ == "__main__":
    main()
