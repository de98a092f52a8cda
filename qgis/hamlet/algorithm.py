"""A command as a Processing algorithm."""

from __future__ import annotations

import html
import json
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsFeatureRequest,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterBoolean,
)
from qgis.PyQt.QtGui import QIcon

from . import library, sources
from .catalogue import OMITTED, SCENE, Entry
from .parameters import for_flag, for_operand, for_output
from .styles import ICON, Styler

Values = dict[str, Any]
DISTRICT_LAYERS = {
    "Settlement": "settlement.tif",
    "Density": "density.tif",
    "Extents": "settlements.gpkg|layername=extents",
    "Buildings": "settlements.gpkg|layername=buildings",
}
LAYER_TYPES = ("raster", "source", "layer", "multilayer")


def is_given(value: object) -> bool:
    """An empty parameter may be None, an empty string or Qt's NULL, but 0 is a value."""
    return bool(value) or isinstance(value, (int, float))


def _load_district(folder: str, context: QgsProcessingContext) -> None:
    for name, source in DISTRICT_LAYERS.items() if context.project() else ():
        details = QgsProcessingContext.LayerDetails(name, context.project(), name)
        details.forceName = True
        context.addLayerToLoadOnCompletion(f"{folder}/{source}", details)
        context.layerToLoadOnCompletionDetails(f"{folder}/{source}").setPostProcessor(Styler())


class Algorithm(QgsProcessingAlgorithm):
    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self.entry = entry
        self.flag_names: dict[str, str] = {}  # by parameter
        self.inputs: list[tuple[str | None, str]] = []
        self.words: list[str] = []
        self.described: Values = {"flags": [], "product_options": []}
        self.problem = ""
        try:
            self.described = library.commands()[entry.command]
        except library.HamletError as error:
            self.problem = str(error)

    def createInstance(self) -> Algorithm:
        return Algorithm(self.entry)

    def name(self) -> str:
        return self.entry.name

    def displayName(self) -> str:
        return self.entry.title

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def shortDescription(self) -> str:
        return self.described.get("summary", "").capitalize()

    def shortHelpString(self) -> str:
        if self.problem:
            return html.escape(self.problem)
        described = (self.parameterDefinition(name) for name in self.flag_names)
        lines = [f"<b>{p.description()}</b>: {html.escape(p.help())}" for p in described]
        return "\n".join([html.escape(self.described["description"].replace("\n", " ")), *lines])

    def initAlgorithm(self, config: Values | None = None) -> None:
        for operand in self.entry.operands:
            self.addParameter(for_operand(operand))
        # QGIS asks before it replaces a file, but not what is in a folder.
        omitted = OMITTED - {"overwrite"} if self.entry.output == "folder" else OMITTED
        for flag in self.described["flags"] + self.described["product_options"]:
            if flag["name"] not in omitted:
                parameter = for_flag(self.entry, flag)
                self.flag_names[parameter.name()] = flag["name"]
                self.addParameter(parameter)
        if self.entry.output == "folder":  # QGIS offers this only for a layer
            self.addParameter(QgsProcessingParameterBoolean("LOAD", "Load the results", True))
        self.addParameter(for_output(self.entry))
        self.addOutput(QgsProcessingOutputString("JSON", "All figures, as JSON"))
        for figure in self.entry.figures:
            self.addOutput(QgsProcessingOutputNumber(figure.upper(), figure.replace("_", " ")))

    def _names(self, values: Values, name: str, context: QgsProcessingContext) -> list[str]:
        """The datasets of a layer parameter."""
        value = values.get(name)
        if not is_given(value):
            return []
        if name == "FOLDER":
            return [self.parameterAsFile(values, name, context)]
        if isinstance(value, QgsProcessingFeatureSourceDefinition):  # such as a selection
            source = self.parameterAsSource(values, name, context)
            source.setInvalidGeometryCheck(QgsFeatureRequest.InvalidGeometryCheck.GeometryNoCheck)
            return [sources.copy_features(source)]
        if self.parameterDefinition(name).type() == "multilayer":
            layers = self.parameterAsLayerList(values, name, context)
        else:
            layers = [self.parameterAsLayer(values, name, context)]
        if not layers or None in layers:
            raise QgsProcessingException(f"{name}: cannot open {value}")
        return [sources.name_of(layer) for layer in layers]

    def _flag_words(self, values: Values, name: str, context: QgsProcessingContext) -> list[str]:
        flag, kind = self.flag_names[name], self.parameterDefinition(name).type()
        if not is_given(values.get(name)):
            return []
        if kind == "boolean":
            return [f"--{flag}"] if self.parameterAsBoolean(values, name, context) else []
        if kind == "number":
            return [f"--{flag}={self.parameterAsInt(values, name, context)}"]
        text = self.parameterAsString(values, name, context)
        return [f"--{flag}"] if (name, text) == ("FILL_HOLES", "all") else [f"--{flag}={text}"]

    def prepareAlgorithm(
        self, values: Values, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        """Layers belong to the main thread, on which this runs."""
        if self.problem:
            raise QgsProcessingException(self.problem)
        has_layer, has_folder = (is_given(values.get(name)) for name in ("INPUT", "FOLDER"))
        if not has_layer and not has_folder:
            raise QgsProcessingException("choose the imagery, or a folder of scenes")
        if has_layer and has_folder and SCENE in self.entry.operands:
            raise QgsProcessingException("choose the imagery or a folder of scenes, not both")
        self.inputs, self.words = [], []
        for operand in self.entry.operands:
            self.inputs += [(None, each) for each in self._names(values, operand.name, context)]
        for name, flag in self.flag_names.items():
            if self.parameterDefinition(name).type() in LAYER_TYPES:
                self.inputs += [(flag, each) for each in self._names(values, name, context)]
            else:
                self.words += self._flag_words(values, name, context)
        return True

    def _run(self, words: list[str], feedback: QgsProcessingFeedback) -> library.Result:
        def progress(share: float) -> None:
            feedback.setProgress(100 * share)
            if feedback.isCanceled() and share < 1:
                raise QgsProcessingException("Cancelled")

        try:
            result = library.run(self.entry.command, self.inputs, words, progress)
        except library.HamletError as error:
            raise QgsProcessingException(sources.with_layer_names(str(error))) from None
        for text in result.warnings:
            feedback.pushWarning(sources.with_layer_names(text))
        feedback.pushConsoleInfo(sources.with_layer_names(result.text))
        return result

    def processAlgorithm(
        self, values: Values, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Values:
        if self.entry.output in ("model", "report", "folder"):
            output = self.parameterAsFileOutput(values, "OUTPUT", context)
        else:
            output = self.parameterAsOutputLayer(values, "OUTPUT", context)

        if self.entry.output == "report":
            result = self._run(self.words, feedback)
            Path(output).write_text(json.dumps(result, indent=2) + "\n")
        elif self.entry.output == "folder":
            result = self._run([*self.words, f"--output={output}"], feedback)
            if self.parameterAsBoolean(values, "LOAD", context):
                _load_district(output, context)
        else:
            result = self._run([*self.words, f"--output={output}", "--overwrite"], feedback)
        if context.willLoadLayerOnCompletion(output):
            context.layerToLoadOnCompletionDetails(output).setPostProcessor(Styler())
        figures = {figure.upper(): result[figure] for figure in self.entry.figures}
        return {"OUTPUT": output, "JSON": json.dumps(result), **figures}
