"""How results are drawn. Class maps and density bring their own colours."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from osgeo import gdal
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsColorRampShader,
    QgsFillSymbol,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterLayer,
    QgsRasterShader,
    QgsRendererCategory,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

ICON = str(Path(__file__).with_name("icon.svg"))
RED = "#d73027"
TYPES = {"hamlet": "#fec44f", "small_settlement": "#ec7014", "built_up_area": "#8c2d04"}
RAMP = {0.1: "#00fed976", 0.3: "#befed976", 0.6: "#e6f0541e", 1.0: "#ff7a0026"}  # alpha first


def _fill(colour: str, alpha: int) -> QgsFillSymbol:
    inside = f"#{alpha:02x}{colour[1:]}"
    return QgsFillSymbol.createSimple(
        {"color": inside, "outline_color": colour, "outline_width": "0.5"}
    )


def colour_by(layer: QgsVectorLayer, field: str, colours: dict[str, str]) -> None:
    categories = [
        QgsRendererCategory(value, _fill(colour, 110), value.replace("_", " "))
        for value, colour in colours.items()
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))


def _style_probability(layer: QgsRasterLayer) -> None:
    """There is a band for each class, which QGIS would show as red, green and blue."""
    dataset = gdal.Open(layer.source())
    if dataset.GetMetadataItem("product") != "probability":
        return
    names = [dataset.GetRasterBand(i + 1).GetDescription() for i in range(dataset.RasterCount)]
    band = names.index("settlement") + 1 if "settlement" in names else 2
    ramp = QgsColorRampShader(0, 1)
    ramp.setColorRampItemList(
        [QgsColorRampShader.ColorRampItem(p, QColor(colour), f"{p}") for p, colour in RAMP.items()]
    )
    shader = QgsRasterShader(0, 1)
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), band, shader)
    renderer.setClassificationMin(0)
    renderer.setClassificationMax(1)
    layer.setRenderer(renderer)


def style(layer: QgsMapLayer) -> None:
    if isinstance(layer, QgsRasterLayer):
        layer.loadDefaultStyle()  # the .qml beside it, which Processing does not look for
        _style_probability(layer)
    elif {"type", "building_count"} <= set(layer.fields().names()):
        colour_by(layer, "type", TYPES)
    elif "mean_prob" in layer.fields().names():
        layer.setRenderer(QgsSingleSymbolRenderer(_fill(RED, 60)))
    layer.triggerRepaint()


class Styler(QgsProcessingLayerPostProcessorInterface):
    # QGIS keeps only the C++ half of a post-processor.
    alive: ClassVar[list[Styler]] = []

    def __init__(self) -> None:
        super().__init__()
        self.alive.append(self)

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        style(layer)
