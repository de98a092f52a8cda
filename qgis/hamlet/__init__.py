"""Hamlet's plugin for QGIS."""

from __future__ import annotations

from qgis.gui import QgisInterface

from .plugin import Plugin


def classFactory(iface: QgisInterface | None) -> Plugin:
    return Plugin(iface)
