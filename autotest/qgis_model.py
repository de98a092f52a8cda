"""Writes a Processing model that chains every algorithm, as the model designer would."""

from qgis.core import QgsProcessingModelAlgorithm as Model
from qgis.core import QgsProcessingModelChildAlgorithm as Step
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.core import (
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterVectorLayer,
)


def write(path):
    """Its inputs are SCENE, LABELS and WARDS, and a step NAME has the output NAME:OUTPUT. A step
    that names its algorithm passes its result on in memory, or in a temporary file."""
    model = Model("everything")

    def given(definition):
        model.addModelParameter(definition, QgsProcessingModelParameter(definition.name()))
        return Source.fromModelParameter(definition.name())

    def step(name, algorithm=None, **values):
        child = Step(algorithm or f"hamlet:{name}")
        child.setChildId(name)
        child.setDescription(name)
        for key, value in values.items():
            source = value if isinstance(value, Source) else Source.fromStaticValue(value)
            child.addParameterSources(key, [source])
        output = QgsProcessingModelOutput("OUTPUT")
        output.setChildId(name)
        output.setChildOutputName("OUTPUT")
        child.setModelOutputs({} if algorithm else {"OUTPUT": output})
        model.addChildAlgorithm(child)
        return Source.fromChildOutput(name, "OUTPUT")

    scene = given(QgsProcessingParameterRasterLayer("SCENE"))
    labels = given(QgsProcessingParameterVectorLayer("LABELS"))
    wards = given(QgsProcessingParameterVectorLayer("WARDS"))
    labels = step("copy", "native:extractbyexpression", INPUT=labels, EXPRESSION="true")
    trained = step("train", INPUT=scene, LABELS=labels, FIELD="kind", FROM="toy.json")
    classes = step("layer", INPUT=scene, MODEL=trained)
    density = step("density", "hamlet:layer", INPUT=scene, MODEL=trained, PRODUCT="density")
    step("sample", INPUT=classes, NUMBER=12, SEED=3)
    step("assess", INPUT=classes, REFERENCE=labels, FIELD="kind")
    step("polygons", INPUT=classes, MERGE="45m", FILL_HOLES="all")
    step("extents", INPUT=step("buildings", INPUT=scene, MODEL=trained), SMALL_SETTLEMENT=10)
    step("zones", INPUT=density, ZONES=wards)
    step("map", INPUT=scene, MODEL=trained, ZONES=wards)
    model.updateDestinationParameters()
    assert model.toFile(path)
