"""Does with one layer what a QGIS user does. test_qgis.py runs it in the system's Python.

    qgis_session.py LAYER FOLDER [WIDTH HEIGHT]

It writes what QGIS made of the layer to FOLDER/layer.json, and with a size its full view to
FOLDER/view.png. Each step is announced on standard error, among the plugin's debug lines.
"""

import json
import sys
from pathlib import Path

from qgis.core import (
    QgsApplication,
    QgsMapRendererParallelJob,
    QgsMapSettings,
    QgsRasterBandStats,
    QgsRasterLayer,
)
from qgis.PyQt.QtCore import QSize
from qgis.PyQt.QtGui import QColor


def step(name):
    print(f"STEP {name}", file=sys.stderr, flush=True)


def describe(layer):
    extent, renderer = layer.extent(), layer.renderer()
    facts = {
        "crs": layer.crs().authid(),
        "extent": [extent.xMinimum(), extent.yMinimum(), extent.xMaximum(), extent.yMaximum()],
        "bands": [layer.bandName(band + 1) for band in range(layer.bandCount())],
        "renderer": renderer.type(),
    }
    if renderer.type() == "paletted":
        facts["classes"] = [entry.label for entry in renderer.classes()]
    elif renderer.type() != "singlebandpseudocolor":
        channels = ["red", "green", "blue"] if renderer.type() == "multibandcolor" else [None]
        methods = [f"{c}ContrastEnhancement" if c else "contrastEnhancement" for c in channels]
        stretches = [getattr(renderer, method)() for method in methods]
        facts["stretch"] = [(s.minimumValue(), s.maximumValue()) for s in stretches]
    return facts


def open_properties(layer):
    """What the Information, Symbology and Histogram pages ask of the provider."""
    provider = layer.dataProvider()
    assert layer.htmlMetadata()
    provider.bandStatistics(
        1, QgsRasterBandStats.Min | QgsRasterBandStats.Max, layer.extent(), 250_000
    )
    if layer.renderer().type() == "paletted":
        provider.histogram(1, 0, 0, 1, layer.extent(), 250_000)


def render(layer, size, path):
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(layer.crs())
    settings.setOutputSize(size)
    settings.setExtent(layer.extent())
    settings.setBackgroundColor(QColor(0, 0, 0, 0))
    job = QgsMapRendererParallelJob(settings)
    job.start()
    job.waitForFinished()
    assert not job.errors(), [error.message for error in job.errors()]
    job.renderedImage().save(str(path))


def main(name, folder, *size):
    step("load")
    layer = QgsRasterLayer(name, "layer")
    assert layer.isValid(), layer.error().message()
    (Path(folder) / "layer.json").write_text(json.dumps(describe(layer)))
    step("properties")
    open_properties(layer)
    step("view")
    if size:
        render(layer, QSize(*map(int, size)), Path(folder) / "view.png")


if __name__ == "__main__":
    application = QgsApplication([], False, sys.argv[2])
    application.initQgis()
    main(*sys.argv[1:])
    application.exitQgis()
