"""A panel that steps through a sample's squares, for a click on each building."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from osgeo import gdal
from qgis.core import (
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsMapLayer,
    QgsMarkerSymbol,
    QgsProcessingUtils,
    QgsProject,
    QgsSingleSymbolRenderer,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.gui import QgisInterface, QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QCloseEvent, QColor, QKeyEvent
from qgis.PyQt.QtWidgets import QDockWidget, QHBoxLayout, QLabel, QPushButton, QSpinBox, QWidget

from . import library, maps, sources, styles
from .algorithm import is_given
from .library import HamletError

HINT = "Click each building whose middle is in the square. A right click takes one back."
NEXT_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_N)


def _all_layers(iface: QgisInterface) -> list[QgsMapLayer]:
    return [*maps.candidates(iface), *QgsProject.instance().layerTreeRoot().layerOrder()]


def _add_on_top(layer: QgsVectorLayer) -> QgsVectorLayer:
    QgsProject.instance().addMapLayer(layer, False)
    QgsProject.instance().layerTreeRoot().insertLayer(0, layer)
    return layer


def _is_temporary(layer: QgsMapLayer) -> bool:
    return Path(QgsProcessingUtils.tempFolder()) in Path(sources.file_of(layer)).parents


def squares_in_project(iface: QgisInterface) -> QgsVectorLayer | None:
    """Not those in a temporary file, where the clicks would be lost."""
    layer = next(filter(sources.holds_squares, _all_layers(iface)), None)
    return None if layer is None or _is_temporary(layer) else layer


def add_squares(iface: QgisInterface, path: str) -> None:
    """Loads the file. A new one gets the temporary squares, or else a draw from the district."""
    layers = _all_layers(iface)
    drawn = next(filter(sources.holds_squares, layers), None)
    density = next((each for each in layers if maps.product_of(each) == "density"), None)
    if not Path(path).exists():
        if drawn is not None:
            gdal.VectorTranslate(path, sources.file_of(drawn), format="GPKG")
            QgsProject.instance().removeMapLayer(drawn)
        elif density is not None:
            inputs = [(None, sources.name_of(density))]
            library.run("sample", inputs, ["--squares", "-o", path], lambda share: None)
        else:
            raise HamletError("there is no map to draw squares from: run 'Map a district' first")
    layer = QgsVectorLayer(f"{path}|layername=squares", Path(path).stem, "ogr")
    if not sources.holds_squares(layer):
        raise HamletError(f"{path} has no squares: choose a new name, to draw some")
    styles.squares(layer)
    iface.setActiveLayer(_add_on_top(layer))


def _clicks_of(squares: QgsVectorLayer) -> QgsVectorLayer:
    source = f"{sources.file_of(squares)}|layername=buildings"
    for layer in QgsProject.instance().mapLayers().values():
        if layer.source() == source:
            return layer
    layer = QgsVectorLayer(source, f"{squares.name()}: clicks", "ogr")
    if not layer.isValid() or layer.wkbType() != QgsWkbTypes.Type.Point:
        raise HamletError(f"{squares.name()} has no layer for clicks: draw squares to a GeoPackage")
    marker = {"color": "yellow", "outline_color": "black", "size": "2.4"}
    layer.setRenderer(QgsSingleSymbolRenderer(QgsMarkerSymbol.createSimple(marker)))
    return _add_on_top(layer)


def _is_counted(square: QgsFeature) -> bool:
    return is_given(square["count"]) or bool(square["done"])


class _Clicker(QgsMapTool):
    def __init__(self, canvas: QgsMapCanvas, panel: Counting) -> None:
        super().__init__(canvas)
        self.panel = panel
        self.setCursor(Qt.CursorShape.CrossCursor)

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        """The second press of a double click does not come here, and so counts nothing."""
        place = QgsGeometry.fromPointXY(self.toLayerCoordinates(self.panel.layer, event.mapPoint()))
        if event.button() == Qt.MouseButton.LeftButton:
            self.panel.add_click(place)
        elif event.button() == Qt.MouseButton.RightButton:
            self.panel.remove_click(place)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.isAutoRepeat():  # a key that is held would call many squares empty
            return
        if event.key() in NEXT_KEYS:
            self.panel.finish_square()
        elif event.key() == Qt.Key.Key_B:
            self.panel.go_back()


class Counting(QDockWidget):
    """Hamlet's maps are hidden while it is open, since they would sway the count. Each click is
    saved at once."""

    def __init__(self, iface: QgisInterface, layer: QgsVectorLayer) -> None:
        clicks = _clicks_of(layer)
        if layer.isEditable() or clicks.isEditable():
            raise HamletError(f"save your edits to {layer.name()}, and stop editing it")
        super().__init__(f"Count {layer.name()}", iface.mainWindow())
        self.iface, self.canvas, self.layer, self.clicks = iface, iface.mapCanvas(), layer, clicks
        squares = list(layer.getFeatures(QgsFeatureRequest().addOrderBy("id")))
        self.ids = [square.id() for square in squares]
        self.counted = {i for i, square in enumerate(squares) if _is_counted(square)}
        self.place = min(self.counted, default=0)  # someone who shares a sample starts further on
        while self.place in self.counted:
            self.place += 1

        self.frame = QgsRubberBand(self.canvas, QgsWkbTypes.GeometryType.PolygonGeometry)
        self.frame.setStrokeColor(QColor("yellow"))
        self.frame.setFillColor(QColor(0, 0, 0, 70))
        self.frame.setWidth(2)
        self.tool = _Clicker(self.canvas, self)
        self._lay_out()
        root = QgsProject.instance().layerTreeRoot()
        root.findLayer(clicks.id()).setItemVisibilityCheckedParentRecursive(True)
        shown = root.checkedLayers()
        self.hidden = [each.id() for each in shown if each is layer or maps.is_result(each)]
        self._set_shown(False)
        layer.willBeDeleted.connect(self.close)
        clicks.willBeDeleted.connect(self.close)
        self._go_to(self.place)

    def _lay_out(self) -> None:
        self.setWidget(QWidget())
        row = QHBoxLayout(self.widget())
        self.number, self.status = QSpinBox(), QLabel()
        self.number.setRange(1, len(self.ids))
        self.number.setPrefix("Square ")
        self.number.setKeyboardTracking(False)
        self.number.setToolTip("If you share the sample, go to the first square of your part")
        self.number.valueChanged.connect(lambda number: self._go_to(number - 1))
        self.status.setWordWrap(True)
        row.addWidget(self.number)
        row.addWidget(self.status, 1)
        actions: dict[str, Callable[[], None]] = {
            "Back (B)": self.go_back,
            "Done, next (Enter)": self.finish_square,
        }
        for title, action in actions.items():
            button = QPushButton(title)
            button.clicked.connect(lambda _checked, action=action: action())
            row.addWidget(button)
        self.widget().setFixedHeight(3 * self.fontMetrics().height() + 10)

    def _set_shown(self, is_shown: bool) -> None:
        for key in self.hidden:
            node = QgsProject.instance().layerTreeRoot().findLayer(key)
            if node is not None:
                node.setItemVisibilityChecked(is_shown)

    def _square(self) -> QgsFeature:
        return self.layer.getFeature(self.ids[self.place])

    def _clicks_here(self) -> list[QgsFeature]:
        shape = self._square().geometry()
        near = self.clicks.getFeatures(QgsFeatureRequest(shape.boundingBox()))
        return [each for each in near if shape.contains(each.geometry())]

    def _go_to(self, place: int) -> None:
        self.place = place
        self.number.blockSignals(True)
        self.number.setValue(place + 1)
        self.number.blockSignals(False)
        self.frame.reset(QgsWkbTypes.GeometryType.PolygonGeometry)
        if place == len(self.ids):
            self.status.setText(
                f"<b>{len(self.counted)} of {len(self.ids)} squares are counted.</b> Close this, "
                f"and give {self.layer.name()} to Map a district as its counted squares. "
                "If you tuned the network, give it the district's model.json too."
            )
            return
        shape = self._square().geometry()
        around = shape.boundingBox().scaled(20)
        self.frame.setToGeometry(QgsGeometry.fromRect(around).difference(shape), self.layer)
        view = shape.boundingBox().scaled(1.4)
        self.canvas.setExtent(self.canvas.mapSettings().layerExtentToOutputExtent(self.layer, view))
        self.canvas.refresh()
        self.canvas.setMapTool(self.tool)
        self.canvas.setFocus()
        self._tell()

    def _tell(self, hint: str = HINT) -> None:
        typed = self._square()["count"]
        count = f"{typed} typed" if is_given(typed) else f"{len(self._clicks_here())} clicked"
        self.status.setText(f"<b>{count}</b>; {len(self.counted)} of {len(self.ids)} done. {hint}")

    def _check(self, is_saved: bool) -> bool:
        if not is_saved:
            problem = f"cannot write to {self.layer.name()}: count in a copy that you may change"
            self.iface.messageBar().pushCritical("Hamlet", problem)
        return is_saved

    def _set(self, field: str, value: object) -> bool:
        change = {self.ids[self.place]: {self.layer.fields().indexOf(field): value}}
        return self._check(self.layer.dataProvider().changeAttributeValues(change))

    def _clicks_changed(self) -> None:
        if is_given(self._square()["count"]):  # it would outrank them
            self._set("count", None)
            self._set("done", False)
            self.counted.discard(self.place)
        self.clicks.triggerRepaint()
        self._tell()

    def add_click(self, place: QgsGeometry) -> None:
        if self.place == len(self.ids):
            return
        if not self._square().geometry().contains(place):
            self._tell("That is outside the square.")
            return
        click = QgsFeature(self.clicks.fields())
        click.setGeometry(place)
        if self._check(self.clicks.dataProvider().addFeatures([click])[0]):
            self._clicks_changed()

    def remove_click(self, place: QgsGeometry) -> None:
        """The nearest one."""
        clicks = self._clicks_here() if self.place < len(self.ids) else []
        nearest = min(clicks, key=lambda each: each.geometry().distance(place), default=None)
        if nearest is not None and self._check(
            self.clicks.dataProvider().deleteFeatures([nearest.id()])
        ):
            self._clicks_changed()

    def finish_square(self) -> None:
        if self.place < len(self.ids) and self._set("done", True):
            self.counted.add(self.place)
            self._go_to(self.place + 1)

    def go_back(self) -> None:
        self._go_to(max(self.place - 1, 0))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.frame.scene():
            self.frame.scene().removeItem(self.frame)
            self.canvas.unsetMapTool(self.tool)
            self._set_shown(True)
        super().closeEvent(event)
