"""The algorithms. Their flags and help come from the library, and all else from this table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Kind = Literal["raster", "rasters", "folder", "vector", "layer"]
Output = Literal["raster", "points", "polygons", "model", "report", "folder"]


@dataclass(frozen=True)
class Operand:
    name: str
    label: str
    kind: Kind
    optional: bool = False


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    operands: tuple[Operand, ...]
    output: Output
    output_label: str
    figures: tuple[str, ...] = ()  # the numbers of the command's JSON that a model can pass on

    @property
    def command(self) -> str:
        return "vrt" if self.name == "layer" else self.name


MAP = Operand("INPUT", "Map", "raster")
LABELS = Operand("LABELS", "Labels", "layer")
REFERENCE = Operand("REFERENCE", "Reference labels", "layer")
SOURCE = Operand("INPUT", "Imagery, density or footprints", "layer")
ZONES = Operand("ZONES", "Zones", "vector", optional=True)
FOLDER = Operand("FOLDER", "Or a folder of scenes", "folder", optional=True)
SCENE = Operand("INPUT", "Imagery", "raster", optional=True)
SCENES = Operand("INPUT", "Imagery", "rasters", optional=True)
ACCURACIES = ("overall_accuracy", "users_accuracy", "producers_accuracy", "f1", "iou")

ENTRIES = (
    Entry("map", "Map a district", (SCENES, FOLDER), "folder", "Results", ("building_count",)),
    Entry("layer", "Add a lazy layer", (SCENE, FOLDER), "raster", "Hamlet layer"),
    Entry("train", "Train or correct a model", (SCENE, FOLDER, LABELS), "model", "Model"),
    Entry("sample", "Draw points to label", (MAP,), "points", "Sample", ("count",)),
    Entry("assess", "Assess accuracy", (MAP, REFERENCE), "report", "Figures", ACCURACIES),
    Entry("polygons", "Outline a map", (MAP,), "polygons", "Polygons", ("settlements", "area_m2")),
    Entry(
        "buildings", "Outline buildings", (SCENE, FOLDER), "polygons", "Buildings", ("buildings",)
    ),
    Entry("extents", "Settlement extents", (SOURCE,), "polygons", "Extents", ("settlements",)),
    Entry("zones", "Add up by zone", (MAP, ZONES), "polygons", "Totals by zone"),
)

# Flags whose work QGIS does itself, and options that are not about settlements.
OMITTED = {"output", "overwrite", "format", "layer", "missing-layer", "pixel-function"}
OMITTED |= {"connectivity", "value", "algorithm", "psrm_size", "projections", "variant", "step"}
MAIN_OPTIONS = {"product", "model", "threshold", "preview", "exclude"}
PRODUCTS = ("settlement", "probability", "density", "buildings", "building_probability", "ndvi")
