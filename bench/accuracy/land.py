"""The validation regions as cells, for the benchmarks of correcting and sampling."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from measuring import ROOT, recipe
from numpy.typing import NDArray
from osgeo import gdal

gdal.UseExceptions()
gdal.AllRegister()  # again, now that the plugin is on its path

REGIONS = ("chateaugiron", "east_africa", "rio", "vegas")
UNSEEN_MODEL = ROOT / "models" / "network" / "validation.json"  # it has seen none of the regions
UNKNOWN = 255

Cells: TypeAlias = NDArray[np.uint8]


def product(image: Path, model: Path | str, name: str = "settlement") -> str:
    return f"hamlet://{image}?product={name}&model={model}"


def read_map(image: Path, model: Path | str) -> Cells:
    return np.asarray(gdal.Open(product(image, model)).ReadAsArray(), np.uint8)


@dataclass
class Scene:
    image: Path
    grid: gdal.Dataset  # the first map
    mapped: Cells
    truth: Cells

    def write(self, cells: Cells, path: Path) -> Path:
        """Saves classes on the map's grid."""
        height, width = cells.shape
        dataset = gdal.GetDriverByName("GTiff").Create(str(path), width, height)
        dataset.SetGeoTransform(self.grid.GetGeoTransform())
        dataset.SetProjection(self.grid.GetProjection())
        dataset.GetRasterBand(1).SetNoDataValue(UNKNOWN)
        dataset.GetRasterBand(1).WriteArray(cells)
        return path

    def place(self, column: float, row: float) -> tuple[float, float]:
        x, y = gdal.ApplyGeoTransform(self.grid.GetGeoTransform(), float(column), float(row))
        return x, y

    def cell(self, x: float, y: float) -> tuple[int, int]:
        inverse = gdal.InvGeoTransform(self.grid.GetGeoTransform())
        column, row = gdal.ApplyGeoTransform(inverse, x, y)
        return int(row), int(column)


def majority(reference: Path, grid: gdal.Dataset) -> Cells:
    """Hamlet's rule for the class of a cell."""
    reduce, _, enlarge = grid.GetMetadataItem("pixel_factor").partition("/")
    side = 16 * int(reduce) // int(enlarge or 1)
    pixels = gdal.Open(str(reference)).ReadAsArray()
    shape = (grid.RasterYSize, side, grid.RasterXSize, side)

    def count(mask: NDArray[np.bool_]) -> NDArray[np.int64]:
        padding = [(0, -size % side) for size in mask.shape]
        return np.asarray(np.pad(mask, padding).reshape(shape).sum((1, 3)))

    known, settled = count(pixels != UNKNOWN), count(pixels == 1)
    inside = count(np.ones(pixels.shape, bool))
    return np.where(2 * known >= inside, 2 * settled > known, UNKNOWN).astype(np.uint8)


def load(region: str, model: Path | str) -> list[Scene]:
    scenes = []
    for image, reference in recipe.labelled_scenes(recipe.DATA / "scenes" / region):
        grid = gdal.Open(product(image, model))
        mapped = grid.ReadAsArray()
        truth = np.where(mapped == UNKNOWN, UNKNOWN, majority(reference, grid)).astype(np.uint8)
        scenes.append(Scene(image, grid, mapped, truth))
    return scenes


def halves(scenes: list[Scene]) -> tuple[list[Cells], list[Cells]]:
    """The truth of each half: every other scene of many, or else the west and the east of each."""
    parts: tuple[list[Cells], list[Cells]] = ([], [])
    for number, scene in enumerate(scenes):
        columns = np.arange(scene.truth.shape[1])
        side = number % 2 if len(scenes) >= 8 else 2 * columns >= columns.size
        for half, part in enumerate(parts):
            part.append(np.where(side == half, scene.truth, UNKNOWN).astype(np.uint8))
    return parts


def f1(maps: list[Cells], truths: list[Cells]) -> float:
    mapped, truth = (np.concatenate([cells.ravel() for cells in each]) for each in (maps, truths))
    mapped, truth = mapped[truth != UNKNOWN] == 1, truth[truth != UNKNOWN] == 1
    return float(2 * np.sum(mapped & truth) / (mapped.sum() + truth.sum()))


def keep_the_networks_work(folder: Path) -> None:
    """Every round reads the same imagery, so it need go through the network only once."""
    os.environ.setdefault("HAMLET_CACHE_DIR", str(folder / "cache"))
