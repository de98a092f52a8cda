"""The correction loop: draw labels on a map, retrain its model, and redraw it."""

from __future__ import annotations

import itertools
import json
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsDataProvider,
    QgsDefaultValue,
    QgsEditorWidgetSetup,
    QgsExpression,
    QgsProcessingUtils,
    QgsProject,
    QgsRasterLayer,
    QgsTask,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface

from . import library, maps, sources, styles

FIELD = "kind"
SAMPLE_FIELD = "reference"
FIRST_MODEL = "hamlet/first_model"
COLOURS = ("#1a9850", "#542788", "#2166ac", "#e08214", "#c51b7d", "#35978f")


def add_label_layer(iface: QgisInterface, path: str) -> None:
    """Writes an empty GeoPackage, and starts drawing in it."""
    classes = maps.class_names(iface)
    empty = QgsVectorLayer(f"Polygon?field={FIELD}:string", "labels", "memory")
    empty.setCrs(iface.mapCanvas().mapSettings().destinationCrs())
    project = QgsProject.instance()
    failed, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
        empty, path, project.transformContext(), QgsVectorFileWriter.SaveVectorOptions()
    )
    if failed:
        raise library.HamletError(f"cannot write {path}: {message}")

    layer = QgsVectorLayer(path, Path(path).stem, "ogr")
    field = layer.fields().indexOf(FIELD)
    choices = {"map": [{name: name} for name in classes]}
    layer.setEditorWidgetSetup(field, QgsEditorWidgetSetup("ValueMap", choices))
    layer.setEditorWidgetSetup(layer.fields().indexOf("fid"), QgsEditorWidgetSetup("Hidden", {}))
    layer.setDefaultValueDefinition(field, QgsDefaultValue(QgsExpression.quotedString(classes[0])))
    styles.colour_by(layer, FIELD, dict(zip(classes, itertools.cycle(COLOURS))))
    layer.saveStyleToDatabase("labels", "", True, "")
    project.addMapLayer(layer, False)
    project.layerTreeRoot().insertLayer(0, layer)
    iface.setActiveLayer(layer)
    layer.startEditing()
    iface.actionAddFeature().trigger()


def _label_field(layer: object) -> str | None:
    names = layer.fields().names() if isinstance(layer, QgsVectorLayer) else []
    return next((name for name in (FIELD, SAMPLE_FIELD) if name in names), None)


def _free_stem(labels: QgsVectorLayer) -> str:
    """Each round has files of its own, beside the labels, so nothing shows an old model."""
    file = Path(labels.source().partition("|")[0])
    stem = file.with_suffix("") if file.is_file() else Path(QgsProcessingUtils.tempFolder(), "map")
    stems = (f"{stem}_{number}" for number in itertools.count(1))
    return next(
        each
        for each in stems
        if not any(Path(each + end).exists() for end in (".json", ".vrt", ".hamlet"))
    )


class Retraining(QgsTask):
    """Corrects the layer's first model by all the labels, so a deleted label is forgotten."""

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("Retraining Hamlet's model")
        self.iface = iface
        layers = maps.candidates(iface)
        layer, recipe = next(((x, r) for x in layers if (r := maps.recipe_of(x))), (None, ""))
        labels = next(filter(_label_field, layers), None)
        if layer is None:
            raise library.HamletError("there is no map in view: make one with 'Add a lazy layer'")
        if labels is None:
            raise library.HamletError("there are no labels in view: draw some in a new label layer")
        if labels.isEditable() and not labels.commitChanges(False):
            raise library.HamletError(f"cannot save the labels: {' '.join(labels.commitErrors())}")
        self.layer_id, self.recipe = layer.id(), recipe
        self.first_model: str = layer.customProperty(FIRST_MODEL, "")
        self.labels, self.field = sources.name_of(labels), _label_field(labels)
        self.stem = _free_stem(labels)
        self.result = library.Result()
        self.problem = ""

    def _progress(self, share: float) -> None:
        self.setProgress(100 * share)
        if self.isCanceled():
            raise library.HamletError("cancelled")

    def _retrain(self) -> None:
        facts = library.run("info", [(None, self.recipe)], [], lambda share: None)
        self.first_model = self.first_model or facts["resolved"]["model"]
        # The image must be read as the layer reads it.
        recipe = json.loads(Path(self.recipe).read_bytes())
        keys = [option["name"] for option in library.commands()["train"]["product_options"]]
        given = {key: str(recipe[key]) for key in (*keys, "pixel_size") if key in recipe}
        if "exclude" in given:
            given["exclude"] = facts["resolved"]["exclude"]
        words = [f"--{key.replace('_', '-')}={value}" for key, value in given.items()]
        words += [f"--field={self.field}", f"--from={self.first_model}", "-o", f"{self.stem}.json"]
        inputs = [(None, facts["source"]["name"]), (None, self.labels)]
        self.result = library.run("train", inputs, words, self._progress)
        words = [f"--model={self.stem}.json", "-o", f"{self.stem}.vrt"]
        library.run("vrt", [(None, self.recipe)], words, lambda share: None)

    def run(self) -> bool:
        try:
            self._retrain()
        except library.HamletError as error:
            self.problem = sources.with_layer_names(str(error))
        return not self.problem

    def finished(self, succeeded: bool) -> None:
        bar = self.iface.messageBar()
        if not succeeded:
            if not self.isCanceled():
                bar.pushCritical("Hamlet", self.problem)
            return
        layer: QgsRasterLayer | None = QgsProject.instance().mapLayer(self.layer_id)
        if layer is not None:
            layer.setCustomProperty(FIRST_MODEL, self.first_model)
            options = QgsDataProvider.ProviderOptions()
            layer.setDataSource(f"{self.stem}.vrt", layer.name(), "gdal", options)
            layer.triggerRepaint()
        saved = f"The new model is {self.stem}.json"
        bar.pushMessage("Hamlet", saved, self.result.text, Qgis.MessageLevel.Success, 15)
        for text in self.result.warnings:
            bar.pushWarning("Hamlet", sources.with_layer_names(text))
