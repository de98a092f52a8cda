"""Works QGIS's own window as a user does, for test_qgis_plugin.py, which gives it to `qgis --code`.

It writes what came of each step to window.json, in the current folder.
"""

import json
import os
import traceback
from pathlib import Path

import processing
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from processing.tools.dataobjects import createContext
from qgis.core import (
    QgsApplication,
    QgsGeometry,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayerUtils,
)
from qgis.PyQt.QtCore import QCoreApplication, QEventLoop, QTimer
from qgis.PyQt.QtWidgets import QFileDialog, QLineEdit, QPushButton
from qgis.utils import iface, plugins

HERE = Path.cwd()
TOY = {"INPUT": str(HERE / "scene.tif"), "MODEL": str(HERE / "toy.json")}
project, plugin = QgsProject.instance(), plugins["hamlet"]


def wait_until(condition):
    while not condition():
        QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.AllEvents, 50)


def click(title):
    next(action for action in plugin.toolbar.actions() if action.text() == title).trigger()


def new_layers(action):
    before = set(project.mapLayers())
    action()
    return [layer for key, layer in project.mapLayers().items() if key not in before]


def run_dialog(name, **values):
    """The output is left temporary."""
    dialog = processing.createAlgorithmDialog(f"hamlet:{name}", values)
    ended = []
    dialog.algorithmFinished.connect(lambda *result: ended.append(result))

    def run():
        dialog.runAlgorithm()
        wait_until(lambda: ended)

    return new_layers(run)


def run_batch(name, *rows):
    dialog = BatchAlgorithmDialog(QgsApplication.processingRegistry().createAlgorithmById(name))
    panel = dialog.mainWidget()
    panel.checkLoadLayersOnCompletion.setChecked(True)
    panel.addRow(len(rows) - panel.batchRowCount())
    for row, values in enumerate(rows):
        for key in values.keys() - {"OUTPUT"}:
            wrapper = panel.wrappers[row][panel.parameter_to_column[key]]
            wrapper.setParameterValue(values[key], createContext())
        output = panel.tblParameters.cellWidget(row + 1, panel.parameter_to_column["OUTPUT"])
        output.setValue(str(HERE / values["OUTPUT"]))
    wanted = project.count() + len(rows)

    def run():
        dialog.runAlgorithm()
        wait_until(lambda: project.count() >= wanted)

    return new_layers(run)


def settled_cells(layer):
    block = layer.dataProvider().block(1, layer.extent(), layer.width(), layer.height())
    return bytes(block.data()).count(1)


def name_the_file():
    dialog = iface.mainWindow().findChild(QFileDialog)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(HERE / "fixes"))
    dialog.accept()


def correct(layer):
    """Labels the scene's empty south-east corner as settlement."""
    QTimer.singleShot(0, name_the_file)
    (labels,) = new_layers(lambda: click("New label layer"))
    field, whole = labels.fields().indexOf("kind"), layer.extent()
    corner = QgsRectangle(
        whole.xMaximum() - 48, whole.yMinimum(), whole.xMaximum(), whole.yMinimum() + 48
    )
    shape = QgsGeometry.fromRect(corner)
    labels.addFeature(QgsVectorLayerUtils.createFeature(labels, shape, {field: "settlement"}))
    before = settled_cells(layer)
    click("Retrain and redraw")
    wait_until(lambda: plugin.task is None)
    choices = labels.editorWidgetSetup(field).config()["map"]
    return {"choices": choices, "cells": [before, settled_cells(layer)], "source": layer.source()}


def label_a_sample(layer):
    (points,) = run_dialog("sample", INPUT=layer.id(), NUMBER=6)
    iface.setActiveLayer(points)
    click("Label a sample")
    buttons = {button.text(): button for button in plugin.review.findChildren(QPushButton)}
    for title in ("&1 other", "&1 other", "&Back", "&2 settlement"):
        buttons[title].click()
    click("Label a sample")
    labels = {point["id"]: point["reference"] or None for point in points.getFeatures()}
    return {
        "labels": [labels[key] for key in sorted(labels)],
        "status": plugin.review.status.text(),
    }


def main():
    project.addMapLayer(QgsRasterLayer(TOY["INPUT"], "scene"))
    district = run_dialog("map", **{**TOY, "INPUT": [TOY["INPUT"]]})
    batch = run_batch(
        "hamlet:buildings",
        {**TOY, "OUTPUT": "all.gpkg"},
        {**TOY, "OUTPUT": "large.gpkg", "MIN_AREA": "1ha"},
    )
    (layer,) = run_dialog("layer", INPUT=TOY["INPUT"])
    return {
        "district": {each.name(): each.renderer().type() for each in district},
        "batch": sorted(each.featureCount() for each in batch),
        "correction": correct(layer),
        "sample": label_a_sample(layer),
    }


def run_and_quit():
    try:
        (HERE / "window.json").write_text(json.dumps(main()))
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # QGIS would ask whether to save the project


QTimer.singleShot(0, run_and_quit)
