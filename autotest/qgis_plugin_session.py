"""Runs the plugin's algorithms in one QGIS, in the current folder, for test_qgis_plugin.py.

It writes what came of each to session.json, and a model for qgis_process to all.model3.
"""

import json
import sys
from pathlib import Path

from qgis.core import (
    QgsApplication,
    QgsFeatureRequest,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProject,
    QgsRasterLayer,
    QgsRasterRange,
    QgsVectorLayer,
)

sys.path.insert(0, str(Path("profiles/default/python/plugins").resolve()))
import hamlet
import qgis_model


class Feedback(QgsProcessingFeedback):
    error = None
    warnings = ()
    text = ""

    def pushConsoleInfo(self, info):
        self.text += info

    def pushWarning(self, warning):
        self.warnings += (warning,)

    def reportError(self, error, fatalError=False):
        self.error = error


def run(name, output, cancel=False, **values):
    """Also loads and styles the result, as the Processing dialog does."""
    context, feedback = QgsProcessingContext(), Feedback()
    context.setProject(QgsProject.instance())
    if cancel:
        feedback.cancel()
    values["OUTPUT"] = QgsProcessingOutputLayerDefinition(
        str(Path(output).absolute()), context.project()
    )
    algorithm = QgsApplication.processingRegistry().algorithmById(f"hamlet:{name}")
    results, _ = algorithm.run(values, context, feedback)
    facts = {**results, "error": feedback.error, "progress": feedback.progress()}
    facts["warnings"], facts["text"] = feedback.warnings, feedback.text
    for path, details in context.layersToLoadOnCompletion().items() if results else ():
        layer = QgsProcessingUtils.mapLayerFromString(path, context)
        if layer is not None and details.postProcessor():
            details.postProcessor().postProcessLayer(layer, context, feedback)
            facts.setdefault("renderers", {})[details.name] = layer.renderer().type()
            facts["renderer"] = layer.renderer().type()
            facts["bands"] = getattr(layer.renderer(), "usesBands", list)()
    return facts


def add(layer):
    return QgsProject.instance().addMapLayer(layer)


def with_nodata(*ranges):
    layer = add(QgsRasterLayer(str(Path("map.tif").absolute()), "hidden"))
    layer.dataProvider().setUseSourceNoDataValue(1, False)
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(*each) for each in ranges])
    return layer


def dialogs():
    """Each parameter's label, and what its box shows at first."""
    return {
        algorithm.name(): {
            each.name(): [each.description(), each.defaultValueForGui() or None]
            for each in algorithm.parameterDefinitions()
        }
        for algorithm in plugin.provider.algorithms()
    }


def main():
    toy = {"INPUT": "scene.tif", "MODEL": "toy.json"}
    labels = QgsProject.instance().addMapLayer(QgsVectorLayer("labels.gpkg"))
    in_memory = labels.materialize(QgsFeatureRequest())
    labels.startEditing()
    labels.changeAttributeValue(2, labels.fields().indexOf("kind"), "settlement")
    labels.setName("my labels")
    wards = QgsProject.instance().addMapLayer(QgsVectorLayer("wards.gpkg"))
    wards.select(2)
    selection = QgsProcessingFeatureSourceDefinition(wards.id(), True)
    scores = {"INPUT": "map.tif", "FIELD": "kind"}
    filtered = add(QgsVectorLayer(str(Path("wards.gpkg").absolute())))
    filtered.setSubsetString("kind = 'E'")
    halved = add(
        QgsRasterLayer(f"{Path('pyramid.tif').absolute()}|option:OVERVIEW_LEVEL=0", "half")
    )
    defaults = {name: shown for name, (_, shown) in dialogs()["train"].items()}
    return {
        "dialogs": dialogs(),
        "defaults": run(
            "train",
            "defaults.json",
            **{**defaults, "INPUT": "scene.tif", "LABELS": "labels.gpkg", "FIELD": "kind"},
        ),
        "onto_filtered": run("zones", "wards.gpkg", INPUT="map.tif", ZONES=filtered),
        "onto_selected": run("zones", "wards.gpkg", INPUT="map.tif", ZONES=selection),
        "onto_reference": run("assess", "reference.json", REFERENCE="reference.json", **scores),
        "nodata": run("zones", "nodata.gpkg", INPUT=with_nodata((0, 0)), ZONES="wards.gpkg"),
        "nodata_range": run("sample", "refused.gpkg", INPUT=with_nodata((0, 9))),
        "option": run("layer", "option.vrt", INPUT=halved, MODEL="toy.json"),
        "options": run("map", "options", INPUT=[halved, halved], MODEL="toy.json", LOAD=False),
        "help": {each.name(): each.shortHelpString() for each in plugin.provider.algorithms()},
        "settlement": run("layer", "settlement.vrt", **toy),
        "probability": run("layer", "probability.vrt", PRODUCT="probability", **toy),
        "density": run("layer", "density.vrt", PRODUCT="density", **toy),
        "train": run(
            "train",
            "model.json",
            FOLDER="scenes",
            LABELS=in_memory,
            FIELD="kind",
            FROM="toy.json",
        ),
        "memory": run("assess", "memory.json", REFERENCE=in_memory, **scores),
        "edited": run("assess", "edited.json", REFERENCE=labels, **scores),
        "misnamed": run("assess", "misnamed.json", INPUT="map.tif", REFERENCE=labels, FIELD="sort"),
        "doubtful": run(
            "train",
            "doubtful.json",
            INPUT="scene.tif",
            FIELD="kind",
            LABELS=labels,
            FROM="toy.json",
        ),
        "ambiguous": run("buildings", "refused.gpkg", FOLDER="scenes", **toy),
        "unloaded": run("map", "unloaded", FOLDER="scenes", MODEL="toy.json", LOAD=False),
        "again": run("map", "unloaded", FOLDER="scenes", MODEL="toy.json", LOAD=False),
        "buildings": run("buildings", "buildings.gpkg", **toy),
        "extents": run("extents", "extents.gpkg", INPUT="buildings.gpkg"),
        "selection": run("zones", "selection.gpkg", INPUT="map.tif", ZONES=selection),
        "map": run("map", "district", INPUT=["scene.tif"], MODEL="toy.json", ZONES=selection),
        "folder": run("layer", "folder.vrt", FOLDER="scenes", MODEL="toy.json"),
        "refused": run("polygons", "refused.gpkg", INPUT="map.tif", MERGE="far"),
        "cancelled": run("polygons", "cancelled.gpkg", cancel=True, INPUT="huge_map.vrt"),
    }


if __name__ == "__main__":
    application = QgsApplication([], False, "profile")
    application.initQgis()
    plugin = hamlet.classFactory(None)
    plugin.initProcessing()
    Path("session.json").write_text(json.dumps(main()))
    qgis_model.write("all.model3")
    plugin.unload()
    QgsProject.instance().clear()  # no layer may outlive QGIS
    application.exitQgis()
