"""Works QGIS's own window as a user does, for test_qgis_plugin.py, which gives it to `qgis --code`.

It writes what came of each step to window.json, in the current folder.
"""

import json
import os
import shutil
import traceback
from pathlib import Path

import processing
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from processing.tools.dataobjects import createContext
from qgis.core import (
    QgsApplication,
    QgsExpression,
    QgsExpressionContextUtils,
    QgsGeometry,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
    QgsVectorLayerUtils,
)
from qgis.PyQt.QtCore import QCoreApplication, QEventLoop, QPoint, QSize, Qt, QTimer
from qgis.PyQt.QtTest import QTest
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


def name_the_file(name="fixes"):
    dialog = iface.mainWindow().findChildren(QFileDialog)[-1]
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(HERE / name))
    dialog.accept()


def retrain():
    click("Retrain and redraw")
    wait_until(lambda: plugin.task is None)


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
    retrain()
    choices = labels.editorWidgetSetup(field).config()["map"]
    return {"choices": choices, "cells": [before, settled_cells(layer)], "source": layer.source()}


def click_roofs():
    """On blue roofs, which this network misses."""
    (layer,) = run_dialog("layer", INPUT=str(HERE / "roofs.tif"), MODEL=str(HERE / "blind.json"))
    for each in project.layerTreeRoot().findLayers():
        each.setItemVisibilityChecked(each.layer() == layer)
    iface.mapCanvas().setDestinationCrs(layer.crs())
    QTimer.singleShot(0, lambda: name_the_file("missed.gpkg"))
    (clicks,) = new_layers(lambda: click("Click missed roofs"))
    for wkt in json.loads((HERE / "clicks.json").read_text()):
        clicks.addFeature(QgsVectorLayerUtils.createFeature(clicks, QgsGeometry.fromWkt(wkt)))
    (roofs,) = new_layers(retrain)
    return {"source": roofs.source(), "colours": len(set(drawn([roofs], layer.extent())))}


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


def drawn(layers, extent):
    settings = QgsMapSettings()
    settings.setLayers(layers)
    settings.setExtent(extent)
    settings.setOutputSize(QSize(600, 600))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    image = job.renderedImage()
    return [image.pixel(x, y) for x in range(0, 600, 7) for y in range(0, 600, 7)]


def look_at_district(scene):
    root = project.layerTreeRoot()
    (zones,), (classes,) = project.mapLayersByName("Zones"), project.mapLayersByName("Settlement")
    label = QgsExpression(zones.labeling().settings().fieldName)
    contexts = (
        QgsExpressionContextUtils.createFeatureBasedContext(each, zones.fields())
        for each in zones.getFeatures()
    )
    bare, covered = drawn([scene], scene.extent()), drawn(root.checkedLayers(), scene.extent())
    return {
        "tree": [[node.name(), node.isVisible()] for node in root.findLayers()],
        "imagery_showing": sum(a == b for a, b in zip(bare, covered, strict=True)) / len(bare),
        "classes": [[each.label, each.color.alpha()] for each in classes.renderer().classes()],
        "zone_labels": [label.evaluate(each) for each in contexts],
    }


def correct_district():
    marks = project.addMapLayer(
        QgsVectorLayer(shutil.copy("labels.gpkg", str(HERE / "marks.gpkg")))
    )
    iface.setActiveLayer(marks)

    added = new_layers(retrain)
    sources = {each.name(): each.source() for each in added}
    project.removeMapLayers([each.id() for each in (marks, *added)])
    return sources


def count_squares(scene):
    """Twelve squares get as many clicks as their ids, with slips that must leave no trace."""
    root, canvas = project.layerTreeRoot(), iface.mapCanvas()
    before = root.checkedLayers()
    QTimer.singleShot(0, lambda: name_the_file("squares"))
    click("Count squares")
    shown = [each.name() for each in root.checkedLayers()]
    view, left = canvas.viewport(), Qt.MouseButton.LeftButton
    for number in range(1, 13):
        for step in range(number + 1):
            QTest.mouseClick(view, left, pos=view.rect().center() + QPoint(step, step))
        QTest.mouseClick(view, Qt.MouseButton.RightButton)
        QTest.mouseClick(view, left, pos=QPoint(2, 2))
        for key in (Qt.Key.Key_Return, Qt.Key.Key_B, Qt.Key.Key_N):
            QTest.keyClick(canvas, key)
    click("Count squares")
    squares, resumed = plugin.review.layer, plugin.review.number.value()
    plugin.review._go_to(squares.featureCount())
    last_words = plugin.review.status.text()
    is_at_last = plugin.review.number.value() == squares.featureCount()
    plugin.review.close()
    is_restored = set(before) <= set(root.checkedLayers())
    values = {"INPUT": project.mapLayersByName("Density")[0].id(), "REFERENCE": squares.id()}
    figures = processing.run("hamlet:assess", {**values, "OUTPUT": "TEMPORARY_OUTPUT"})
    folder = str(Path(project.mapLayersByName("Density")[0].source()).parent)
    values = {**TOY, "INPUT": [scene.id()], "ZONES": str(HERE / "wards.gpkg"), "OUTPUT": folder}
    run_dialog("map", **values, COUNTED=squares.id(), OVERWRITE=True)
    (zones,) = project.mapLayersByName("Zones")
    estimate = sum(zone["estimated_count"] for zone in zones.getFeatures())
    project.removeMapLayers([squares.id(), plugin.review.clicks.id()])
    return {
        "shown": shown,
        "resumed": resumed,
        "last_words": last_words,
        "is_at_last": is_at_last,
        "is_restored": is_restored,
        "counts": [square["count"] for square in json.loads(figures["JSON"])["squares"]],
        "estimates": [figures["BUILDING_COUNT"], estimate],
    }


def main():
    scene = project.addMapLayer(QgsRasterLayer(TOY["INPUT"], "scene"))
    for algorithm in plugin.provider.algorithms():  # each opens with only a raster to offer
        processing.createAlgorithmDialog(algorithm.id()).close()
    wards = str(HERE / "wards.gpkg")
    district = run_dialog("map", **{**TOY, "INPUT": [TOY["INPUT"]] * 2, "ZONES": wards})
    facts = {
        **look_at_district(scene),
        "district": {each.name(): each.renderer().type() for each in district},
        "counting": count_squares(scene),
        "district_correction": correct_district(),
    }
    batch = run_batch(
        "hamlet:buildings",
        {**TOY, "OUTPUT": "all.gpkg"},
        {**TOY, "OUTPUT": "large.gpkg", "MIN_AREA": "1ha"},
    )
    (layer,) = run_dialog("layer", INPUT=TOY["INPUT"])
    return {
        **facts,
        "batch": sorted(each.featureCount() for each in batch),
        "correction": correct(layer),
        "sample": label_a_sample(layer),
        "clicks": click_roofs(),
    }


def run_and_quit():
    try:
        (HERE / "window.json").write_text(json.dumps(main()))
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # QGIS would ask whether to save the project


QTimer.singleShot(0, run_and_quit)
