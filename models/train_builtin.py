#!/usr/bin/env python3
"""Trains builtin:textures from the imagery in HAMLET_DATA, and writes models/builtin.json.

It cuts random, altered views from every region and gives them to `hamlet train`. It needs GDAL's
Python bindings, NumPy and OpenCV. HAMLET_BUILD names the build folder; by default, build/.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterable
from pathlib import Path

import augment
import cv2
import numpy as np
from augment import UNKNOWN, Pixels
from osgeo import gdal, gdal_array

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("HAMLET_BUILD", ROOT / "build")).resolve()
DATA = Path(os.environ.get("HAMLET_DATA", ROOT.parent / "shared" / "data")).resolve()

PIXEL_SIZE = 0.5
# Imagery is brought to within a factor of root 2 of the model's pixel size, if it has a CRS.
VIEW_SIZES = (0.33, 0.8)
# A model meets less familiar roofs away from home, and is too slow there to call them settlement.
THRESHOLD = 0.4

# Metres a pixel. Dubai's is not stated.
REGIONS = {
    "banepa": 0.27,
    "catanduanes": 0.29,
    "chateaugiron": 0.85,
    "dubai": 0.7,
    "east_africa": 0.29,
    "khartoum": 0.5,
    "molndal": 0.52,
    "pardubice": 0.47,
    "paris": 0.5,
    "rio": 0.5,
    "shanghai": 0.5,
}
CHIPS, CHIP_SIZE = "chips", 0.3
# A chip has one label. The other settled chips have too much open ground for that.
CHIP_LABELS = {"unsettled/*": 0, "settled/denseresidential*": 1, "settled/mobilehomepark*": 1}

Pair = tuple[Path, Path]
gdal.UseExceptions()


def labelled_scenes(folder: Path) -> list[Pair]:
    references = sorted(folder.glob("*_reference.tif"))
    if not references:
        sys.exit(f"{folder} has no labelled scenes: set HAMLET_DATA to the folder of imagery")
    return [(path.with_name(path.name.replace("_reference", "")), path) for path in references]


def read_rgb(path: Path) -> Pixels:
    return np.ascontiguousarray(np.moveaxis(gdal_array.LoadFile(str(path)), 0, -1))


def load(region: str) -> list[tuple[Pixels, Pixels]]:
    if region != CHIPS:
        pairs = labelled_scenes(DATA / "scenes" / region)
        return [(read_rgb(image), gdal_array.LoadFile(str(labels))) for image, labels in pairs]
    chips = [
        (read_rgb(path), label)
        for pattern, label in CHIP_LABELS.items()
        for path in sorted((DATA / CHIPS).glob(f"{pattern}.jpg"))
    ]
    return [(image, np.full(image.shape[:2], label, np.uint8)) for image, label in chips]


def save(pixels: Pixels, path: Path, flagged: bool = False) -> Path:
    planes = np.moveaxis(pixels, -1, 0) if pixels.ndim == 3 else pixels
    dataset = gdal_array.OpenArray(np.ascontiguousarray(planes))
    gdal.Translate(str(path), dataset, noData=0 if flagged else None)
    return path


def write_views(region: str, folder: Path) -> list[Pair]:
    """A region's share grows as the cube root of its area: variety counts for more than size."""
    rng = np.random.default_rng(zlib.crc32(region.encode()))
    pixel_size = REGIONS.get(region, CHIP_SIZE)
    scenes = load(region)
    places = [16 * np.argwhere(labels[::16, ::16] != UNKNOWN) for _, labels in scenes]
    areas = np.array([len(p) for p in places]) * (16 * pixel_size / PIXEL_SIZE) ** 2 / 1e6
    chances = np.sqrt(areas) / np.sqrt(areas).sum()

    views: list[Pair] = []
    wanted = 3.5e6 * np.cbrt(areas.sum())
    while wanted > 0:
        n = rng.choice(len(scenes), p=chances)
        row, column = rng.choice(places[n])
        zoom = pixel_size / augment.log_uniform(rng, *VIEW_SIZES)
        image, labels = augment.cut(scenes[n][0], scenes[n][1], (row, column), zoom, rng)
        if (labelled := np.count_nonzero(labels != UNKNOWN)) > labels.size / 20:
            stem = f"{region}_{len(views)}"
            image, flagged = augment.obscure(augment.repaint(image, rng), labels, rng)
            image_path = save(image, folder / f"{stem}.tif", flagged)
            views.append((image_path, save(labels, folder / f"{stem}_reference.tif")))
            wanted -= labelled
    return views


def write_all_views(folder: Path) -> dict[str, list[Pair]]:
    cv2.setNumThreads(1)
    return {region: write_views(region, folder) for region in [*REGIONS, CHIPS]}


def train(views: Iterable[list[Pair]], model: Path, *flags: str) -> None:
    files = [path for pairs in views for pair in pairs for path in pair]
    settings = [f"--pixel-size={PIXEL_SIZE}m", f"--threshold={THRESHOLD}", "--overwrite", *flags]
    settings.append("--features=textons,dsift,structure,colour")
    subprocess.run([BUILD / "bin" / "hamlet", "train", *files, *settings, "-o", model], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "models" / "builtin.json")
    output = parser.parse_args().output
    with tempfile.TemporaryDirectory() as folder:
        train(write_all_views(Path(folder)).values(), output)


if __name__ == "__main__":
    main()
