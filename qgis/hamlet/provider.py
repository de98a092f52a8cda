"""The Processing provider."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from . import library
from .algorithm import Algorithm
from .catalogue import ENTRIES
from .styles import ICON


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "hamlet"

    def name(self) -> str:
        return "Hamlet"

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def loadAlgorithms(self) -> None:
        for entry in ENTRIES:
            self.addAlgorithm(Algorithm(entry))

    def warningMessage(self) -> str:
        try:
            library.load()
        except library.HamletError as error:
            return str(error)
        return ""

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["vrt"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False
