"""QGIS's layers as names that Hamlet can open."""

from __future__ import annotations

import os
import uuid

from osgeo import gdal
from qgis.core import (
    QgsCoordinateTransformContext,
    QgsFeatureSource,
    QgsMapLayer,
    QgsProcessingException,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

_layer_names: dict[str, str] = {}  # by the path of a copy


def with_layer_names(text: str) -> str:
    """A message that names layers, and not the files that they were copied to."""
    for path, name in _layer_names.copy().items():
        text = text.replace(path, name)
    return text


def copy_features(source: QgsFeatureSource) -> str:
    """Writes what QGIS shows, with its unsaved edits, to a temporary file."""
    path = QgsProcessingUtils.generateTempFilename(f"{uuid.uuid4().hex}.gpkg")
    _layer_names[path] = source.sourceName()
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.fileEncoding, options.layerName = "GPKG", "UTF-8", "features"
    options.layerOptions = ["FID=hamlet_fid", "GEOMETRY_NAME=hamlet_geometry"]
    writer = QgsVectorFileWriter.create(
        path,
        source.fields(),
        source.wkbType(),
        source.sourceCrs(),
        QgsCoordinateTransformContext(),
        options,
    )
    if writer.hasError() or not writer.addFeatures(source.getFeatures()):
        raise QgsProcessingException(f"cannot copy {source.sourceName()}: {writer.errorMessage()}")
    del writer  # which closes the file
    return path


def _own_file(layer: QgsVectorLayer) -> str | None:
    """The layer's file, if that holds just what QGIS shows."""
    provider = layer.dataProvider()
    if layer.providerType() != "ogr" or layer.isModified() or layer.subsetString():
        return None
    if layer.crs() != provider.crs() or layer.fields().names() != provider.fields().names():
        return None
    path = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())["path"]
    dataset = gdal.OpenEx(path, gdal.OF_VECTOR) if os.path.isfile(path) else None
    is_plain = "|option:" not in layer.source() and "|geometrytype=" not in layer.source()
    return path if is_plain and dataset and dataset.GetLayerCount() == 1 else None


def name_of(layer: QgsMapLayer) -> str:
    if isinstance(layer, QgsVectorLayer):
        return _own_file(layer) or copy_features(layer)
    if layer.providerType() != "gdal":
        raise QgsProcessingException(
            f"GDAL cannot read the layer {layer.name()}: export it as a GeoTIFF first"
        )
    # A file with no CRS is given the project's in some setups, which says nothing about it.
    if layer.dataProvider().crs().isValid() and layer.crs() != layer.dataProvider().crs():
        raise QgsProcessingException(
            f"the layer {layer.name()} has another CRS than its file: give the file that CRS with "
            "Assign Projection"
        )
    return layer.source()
