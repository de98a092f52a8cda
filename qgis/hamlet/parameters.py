"""Commands' operands, flags and outputs as Processing's parameters."""

from __future__ import annotations

import re
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorDestination,
)

from .catalogue import MAIN_OPTIONS, PRODUCTS, Entry, Operand

Types = QgsProcessing.SourceType
EXAMPLES = {"length": "30m", "area": "500m2", "optional area": "500m2, or all"}


def for_operand(operand: Operand) -> QgsProcessingParameterDefinition:
    name, label, optional = operand.name, operand.label, operand.optional
    if operand.kind == "raster":
        return QgsProcessingParameterRasterLayer(name, label, optional=optional)
    if operand.kind == "rasters":
        return QgsProcessingParameterMultipleLayers(
            name, label, Types.TypeRaster, optional=optional
        )
    if operand.kind == "folder":
        folder = QgsProcessingParameterFile.Behavior.Folder
        return QgsProcessingParameterFile(name, label, folder, optional=optional)
    if operand.kind == "vector":
        return QgsProcessingParameterFeatureSource(name, label, optional=optional)
    return QgsProcessingParameterMapLayer(name, label, types=[Types.TypeRaster, Types.TypeVector])


def for_output(entry: Entry) -> QgsProcessingParameterDefinition:
    label = entry.output_label
    if entry.output == "raster":
        return QgsProcessingParameterRasterDestination("OUTPUT", label)
    if entry.output == "folder":
        return QgsProcessingParameterFolderDestination("OUTPUT", label)
    if entry.output in ("model", "report"):
        return QgsProcessingParameterFileDestination("OUTPUT", label, "JSON files (*.json)")
    shape = Types.TypeVectorPoint if entry.output == "points" else Types.TypeVectorPolygon
    return QgsProcessingParameterVectorDestination("OUTPUT", label, shape)


def _by_type(entry: Entry, flag: dict[str, Any], label: str) -> QgsProcessingParameterDefinition:
    name, kind = flag["name"].upper().replace("-", "_"), flag.get("kind")
    if name == "PRODUCT":
        return QgsProcessingParameterEnum(
            name, label, list(PRODUCTS), defaultValue=PRODUCTS[0], usesStaticStrings=True
        )
    if name == "FIELD":
        layer = "ZONES" if entry.name == "map" else entry.operands[-1].name
        return QgsProcessingParameterField(name, label, None, layer, optional=True)
    if name in ("MODEL", "EXCLUDE") or flag.get("value") == "MODEL":
        return QgsProcessingParameterFile(name, label, optional=True)
    if kind == "switch" or flag.get("type") == "boolean":
        return QgsProcessingParameterBoolean(name, label, False)
    if kind == "choice":
        choices = flag["value"].split("|")
        return QgsProcessingParameterEnum(
            name, label, choices, optional=True, usesStaticStrings=True
        )
    if kind == "integer":
        limits = {"minValue": flag["least"], "maxValue": flag["most"]}
        return QgsProcessingParameterNumber(name, label, optional=True, **limits)
    if kind == "input" and flag["value"] == "RASTER":
        return QgsProcessingParameterRasterLayer(name, label, optional=True)
    if kind == "input":
        return QgsProcessingParameterFeatureSource(name, label, [Types.TypeVector], optional=True)
    label += f" (such as {EXAMPLES[kind]})" if kind in EXAMPLES else ""
    return QgsProcessingParameterString(name, label, optional=True)


def for_flag(entry: Entry, flag: dict[str, Any]) -> QgsProcessingParameterDefinition:
    """`flag` is a flag or a product option, as HamletDescribeCommands() gives it."""
    label = flag["name"].replace("-", " ").replace("_", " ").capitalize()
    parameter = _by_type(entry, flag, label)
    # An area is always a layer here.
    parameter.setHelp(re.sub(r", or XMIN.*? CRS", "", flag["help"]))
    is_option = "kind" not in flag
    if flag["name"] in ("pixel-size", "seed") or (is_option and flag["name"] not in MAIN_OPTIONS):
        parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return parameter
