"""A panel that steps through a sample's points, for labelling them."""

from __future__ import annotations

from functools import partial

from qgis.core import QgsFeatureRequest, QgsVectorLayer
from qgis.gui import QgisInterface, QgsVertexMarker
from qgis.PyQt.QtGui import QCloseEvent, QColor
from qgis.PyQt.QtWidgets import QDockWidget, QHBoxLayout, QLabel, QPushButton, QWidget

from . import maps
from .algorithm import is_given
from .correction import SAMPLE_FIELD
from .library import HamletError

FIRST_SCALE = 1000


class Review(QDockWidget):
    """It keeps the sample's order and cannot skip a point, since a sample that is labelled only in
    part must still be random. It does not show a point's stratum, which would sway the label."""

    def __init__(self, iface: QgisInterface) -> None:
        vectors = (each for each in maps.candidates(iface) if isinstance(each, QgsVectorLayer))
        layer = next((x for x in vectors if {"id", SAMPLE_FIELD} <= set(x.fields().names())), None)
        if layer is None:
            raise HamletError("there is no sample in view: make one with 'Draw points to label'")
        super().__init__(f"Label {layer.name()}", iface.mainWindow())
        self.iface, self.layer = iface, layer
        points = list(layer.getFeatures(QgsFeatureRequest().addOrderBy("id")))
        self.ids = [point.id() for point in points]
        empty = (i for i, point in enumerate(points) if not is_given(point[SAMPLE_FIELD]))
        self.place = next(empty, len(points))

        self.marker = QgsVertexMarker(iface.mapCanvas())
        self.marker.setIconType(QgsVertexMarker.IconType.ICON_BOX)
        self.marker.setColor(QColor("yellow"))
        self.marker.setIconSize(28)
        self.marker.setPenWidth(2)
        self.setWidget(QWidget())
        row = QHBoxLayout(self.widget())
        self.status = QLabel()
        row.addWidget(self.status, 1)
        for number, name in enumerate(maps.class_names(iface), 1):
            button = QPushButton(f"&{number} {name}")
            button.clicked.connect(partial(self._label, name))
            row.addWidget(button)
        back = QPushButton("&Back")
        back.clicked.connect(self._go_back)
        row.addWidget(back)
        self.widget().setFixedHeight(row.sizeHint().height())

        layer.willBeDeleted.connect(self.close)
        iface.mapCanvas().zoomScale(FIRST_SCALE)
        self._show()

    def _show(self) -> None:
        self.marker.setVisible(self.place < len(self.ids))
        if self.place == len(self.ids):
            self.status.setText(f"All {len(self.ids)} points are labelled")
            return
        point, canvas = self.layer.getFeature(self.ids[self.place]), self.iface.mapCanvas()
        label = f": {point[SAMPLE_FIELD]}" if is_given(point[SAMPLE_FIELD]) else ""
        self.status.setText(f"Point {self.place + 1} of {len(self.ids)}{label}")
        centre = canvas.mapSettings().layerToMapCoordinates(self.layer, point.geometry().asPoint())
        self.marker.setCenter(centre)
        canvas.setCenter(centre)
        canvas.refresh()

    def _label(self, name: str, _checked: bool = False) -> None:
        """Each label is saved at once."""
        if self.place == len(self.ids):
            return
        layer, was_editing = self.layer, self.layer.isEditable()
        field = layer.fields().indexOf(SAMPLE_FIELD)
        if (
            (was_editing or layer.startEditing())
            and layer.changeAttributeValue(self.ids[self.place], field, name)
            and layer.commitChanges(not was_editing)
        ):
            self.place += 1
            self._show()
        else:
            problem = f"cannot write to {layer.name()}: save it as a GeoPackage, and label that"
            self.iface.messageBar().pushCritical("Hamlet", problem)

    def _go_back(self) -> None:
        self.place = max(self.place - 1, 0)
        self._show()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.marker.scene():
            self.marker.scene().removeItem(self.marker)
        super().closeEvent(event)
