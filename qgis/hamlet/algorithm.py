"""A command as a Processing algorithm."""

from __future__ import annotations

import html
import json
import os
import re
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
    QgsProcessingUtils,
)
from qgis.PyQt.QtGui import QIcon

from . import district, library, onnx_runtime, sources, styles
from .catalogue import OMITTED, SCENE, Entry
from .parameters import for_flag, for_operand, for_output

Values = dict[str, Any]
LAYER_TYPES = ("raster", "source", "layer", "multilayer")


def is_given(value: object) -> bool:
    """An empty parameter may be None, an empty string or Qt's NULL, but 0 is a value."""
    return bool(value) or isinstance(value, (int, float))


def _keep_columns(text: str) -> str:
    """The dialog's log is HTML, in which a run of plain spaces is one."""
    return re.sub(r"(?m)^ +| {2,}", lambda run: "\N{NO-BREAK SPACE}" * len(run[0]), text)


class Algorithm(QgsProcessingAlgorithm):
    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self.entry = entry
        self.flag_names: dict[str, str] = {}  # by parameter
        self.inputs: list[tuple[str | None, str]] = []
        self.words: list[str] = []
        self.origins: list[str] = []  # the files of the input layers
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
        return QIcon(styles.ICON)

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
                self.flag_names[parameter.name()] = flag["name"].replace("_", "-")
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
            layer = QgsProcessingUtils.mapLayerFromString(value.source.staticValue(), context)
            self.origins.append(sources.file_of(layer))
            return [sources.copy_features(source)]
        if self.parameterDefinition(name).type() == "multilayer":
            layers = self.parameterAsLayerList(values, name, context)
        else:
            layers = [self.parameterAsLayer(values, name, context)]
        if not layers or None in layers:
            raise QgsProcessingException(f"{name}: cannot open {value}")
        self.origins += map(sources.file_of, layers)
        return [sources.name_of(layer, lasting=self.entry.name == "layer") for layer in layers]

    def _flag_words(self, values: Values, name: str, context: QgsProcessingContext) -> list[str]:
        parameter = self.parameterDefinition(name)
        flag, kind = self.flag_names[name], parameter.type()
        # The box shows the command's default, which some flags refuse to be told.
        is_told = name in ("PRODUCT", "NUMBER")
        is_default = not is_told and values.get(name) == parameter.defaultValue()
        if is_default or not is_given(values.get(name)):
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
        self.inputs, self.words, self.origins = [], [], []
        for operand in self.entry.operands:
            self.inputs += [(None, each) for each in self._names(values, operand.name, context)]
        for name, flag in self.flag_names.items():
            if self.parameterDefinition(name).type() in LAYER_TYPES:
                self.inputs += [(flag, each) for each in self._names(values, name, context)]
            else:
                self.words += self._flag_words(values, name, context)
        if "--overwrite" in self.words and context.project():
            district.unload(
                self.parameterAsFileOutput(values, "OUTPUT", context), context.project()
            )
        return True

    def _run(self, words: list[str], feedback: QgsProcessingFeedback) -> library.Result:
        def progress(share: float) -> None:
            feedback.setProgress(100 * share)
            if feedback.isCanceled() and share < 1:
                raise QgsProcessingException("Cancelled")

        words = [*words, *(f"--origin={each}" for each in self.origins if each)]
        try:
            result = library.run(self.entry.command, self.inputs, words, progress)
        except library.HamletError as error:
            message = onnx_runtime.with_offer(str(error))
            if box := self.parameterDefinition("OVERWRITE"):
                message = message.replace("add --overwrite", f"tick '{box.description()}'")
            raise QgsProcessingException(sources.with_layer_names(message)) from None
        for text in result.warnings:
            feedback.pushWarning(sources.with_layer_names(text))
        feedback.pushConsoleInfo(_keep_columns(sources.with_layer_names(result.text)))
        return result

    def _load_district(self, folder: str, values: Values, context: QgsProcessingContext) -> None:
        keys = {option["name"].replace("_", "-") for option in self.described["product_options"]}
        options = [word for word in self.words if word[2:].partition("=")[0] in keys]
        scenes = [name for flag, name in self.inputs if flag is None]
        has_zones = is_given(values.get("ZONES"))
        field = self.parameterAsString(values, "FIELD", context) if has_zones else None
        district.load(folder, {"scenes": scenes, "options": options}, field, context)

    def processAlgorithm(
        self, values: Values, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Values:
        if self.entry.output in ("model", "report", "folder"):
            output = self.parameterAsFileOutput(values, "OUTPUT", context)
        else:
            output = self.parameterAsOutputLayer(values, "OUTPUT", context)

        if self.entry.output == "report":
            files = (each for each in self.origins if os.path.exists(each))
            if os.path.exists(output) and any(os.path.samefile(output, each) for each in files):
                raise QgsProcessingException(f"{output} is an input: choose another output")
            result = self._run(self.words, feedback)
            Path(output).write_text(json.dumps(result, indent=2) + "\n")
        elif self.entry.output == "folder":
            result = self._run([*self.words, f"--output={output}"], feedback)
            if self.parameterAsBoolean(values, "LOAD", context) and context.project():
                self._load_district(output, values, context)
        else:
            result = self._run([*self.words, f"--output={output}", "--overwrite"], feedback)
        if self.entry.name in styles.BY_ALGORITHM:
            styles.when_loaded(output, context, styles.BY_ALGORITHM[self.entry.name])
        figures = {figure.upper(): result.get(figure) for figure in self.entry.figures}
        return {"OUTPUT": output, "JSON": json.dumps(result), **figures}
