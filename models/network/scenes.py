"""Packed scenes: imagery and labels in files that need no GDAL, and what each region is for."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from reference import Bytes, Floats

PIXEL_SIZE = 0.5
UNKNOWN = 255
# The fourth label is 0 off roofs, and on one the logarithm of its area in m2, times this.
CODES_PER_LOG_AREA = 20
# Buildings a square metre where the density logit is 0.
DENSITY_UNIT = 0.01


class Region(NamedTuple):
    share: float  # of the labelled crops; variety counts for more than area
    unlabelled_share: float = 0  # of the crops from land with no labels
    roof_trust: float = 1  # under 1 where roofs lie off their outlines, or are merged


REGIONS = {
    "accra": Region(1.5, 1.0, 0.8),
    "banepa": Region(1.3, 2.0),
    "catanduanes": Region(0.35),
    "chateaugiron": Region(2.2),
    "dubai": Region(2.5, 0, 0.1),
    "east_africa": Region(1.6),
    "khartoum": Region(1.0),
    "molndal": Region(2.2),
    "pardubice": Region(2.2, 0.2),
    "pardubice_town": Region(2.0, 0.6, 0.4),
    "paris": Region(0.8),
    "rio": Region(1.6, 0, 0.6),
    "shanghai": Region(0.9),
    "vegas": Region(1.3),
    "unsettled": Region(1.8),
    "settled": Region(0, 1.2),
    "unlabelled": Region(0, 5.0),
}
VALIDATION = ("chateaugiron", "east_africa", "rio", "vegas")
EMPTY = "empty"  # for tests alone


@dataclass
class Scene:
    region: str
    name: str
    image: Bytes  # rows x columns x RGB
    labels: Bytes  # rows x columns x (near, roof, core, size)
    pixel_size: Floats  # metres across and down
    centres: Floats  # of buildings, in metres across and down


def read_scene(path: Path) -> Scene:
    region, name = path.stem.split("-", 1)
    with np.load(path) as file:
        image = np.asarray(cv2.imdecode(file["jpeg"], cv2.IMREAD_COLOR)[..., ::-1], np.uint8)
        labels = np.stack(list(file["labels"]), -1)
        return Scene(region, name, image, labels, file["pixel_size"], file["centres"])


def read_scenes(folder: Path, regions: list[str]) -> list[Scene]:
    paths = [path for region in regions for path in sorted(folder.glob(f"{region}-*.npz"))]
    if not paths:
        raise SystemExit(f"{folder} has no scenes of {', '.join(regions)}: run pack.py first")
    with ThreadPoolExecutor() as pool:
        return list(pool.map(read_scene, paths))


def training_regions(validation: bool) -> list[str]:
    return [name for name in REGIONS if not (validation and name in VALIDATION)]
