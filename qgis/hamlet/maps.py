"""Finding the project's maps, and what they are made from."""

from __future__ import annotations

from osgeo import gdal
from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.gui import QgisInterface

DEFAULT_CLASSES = ["other", "settlement"]


def candidates(iface: QgisInterface) -> list[QgsMapLayer]:
    """The active layer, then the visible ones from the top."""
    visible = QgsProject.instance().layerTreeRoot().checkedLayers()
    return [layer for layer in (iface.activeLayer(), *visible) if layer is not None]


def _open(layer: QgsMapLayer) -> gdal.Dataset | None:
    is_gdal = isinstance(layer, QgsRasterLayer) and layer.providerType() == "gdal"
    return gdal.Open(layer.source()) if is_gdal and layer.isValid() else None


def recipe_of(layer: QgsMapLayer) -> str | None:
    """The recipe file of a lazy layer that applies a model."""
    dataset = _open(layer)
    if dataset is None or not dataset.GetMetadataItem("model"):
        return None
    return next((name for name in dataset.GetFileList() or () if name.endswith(".hamlet")), None)


def class_names(iface: QgisInterface) -> list[str]:
    """Those of the first map of settlement in view."""
    for dataset in filter(None, map(_open, candidates(iface))):
        if dataset.GetMetadataItem("product") == "settlement":
            return dataset.GetRasterBand(1).GetCategoryNames() or DEFAULT_CLASSES
    return DEFAULT_CLASSES
