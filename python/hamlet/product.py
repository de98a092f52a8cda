"""A product as a value that can be sent to a worker, and the GDAL handles behind it."""

from __future__ import annotations

import contextlib
import os
import threading
import uuid
import xml.etree.ElementTree as ET
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from osgeo import gdal

PREFIX = "hamlet://"
IDLE_HANDLES = 16

T = TypeVar("T")


class HamletError(RuntimeError):
    """A product could not be opened, read or written. The message names the cause."""


@contextlib.contextmanager
def gdal_errors() -> Iterator[None]:
    """Turns GDAL's errors into HamletError, and leaves the process's own setting as it is."""
    manager = getattr(gdal, "ExceptionMgr", contextlib.nullcontext)
    try:
        with manager():
            yield
    except HamletError:
        raise
    except RuntimeError as error:
        raise HamletError(str(error)) from None


def checked(result: T | None) -> T:
    """For GDAL 3.6, which returns None on failure unless the process has asked for exceptions."""
    if result is None:
        raise HamletError(gdal.GetLastErrorMsg())
    return result


def driver() -> gdal.Driver:
    found = gdal.GetDriverByName("HAMLET")
    if found is None:
        raise HamletError(
            f"GDAL {gdal.__version__} has no HAMLET driver: install the plugin or set "
            "GDAL_DRIVER_PATH, on every machine (`hamlet doctor` says what is wrong)"
        )
    return found


def _check_keys(keys: Iterable[str]) -> None:
    """GDAL only warns of an open option that a driver does not know."""
    options = ET.fromstring(driver().GetMetadataItem("DMD_OPENOPTIONLIST"))
    known = [option.attrib["name"] for option in options]
    for key in keys:
        if key.lower() not in known:
            raise HamletError(f"the option '{key}' is unknown: the options are {', '.join(known)}")


def is_recipe(name: str) -> bool:
    return name.lower().startswith(PREFIX) or name.lower().endswith(".hamlet")


def _absolute(name: str) -> str:
    """Workers have other working directories. Names that are not files stay as they are."""
    return os.path.abspath(name) if os.path.exists(name) else name


def _as_option(key: str, value: object) -> str:
    if isinstance(value, bool):
        text = "yes" if value else "no"
    elif isinstance(value, (tuple, list)):
        text = ",".join(map(str, value))
    else:
        text = str(value)
    if key.lower() == "model" and text.lower().partition(":")[0] != "builtin":
        text = _absolute(text)
    return f"{key.lower()}={text}"


@dataclass(frozen=True)
class Product:
    """A dataset name and open options. Handles are shared only by copies of one Product, so a new
    one sees files as they are now."""

    name: str
    options: tuple[str, ...]
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(
        cls, source: str | os.PathLike[str], product: str | None, options: Mapping[str, object]
    ) -> Product:
        """With no `product`, a recipe is opened itself, and imagery as its settlement map."""
        _check_keys(options)
        name = _absolute(os.fspath(source))
        if product or not is_recipe(name):
            name = f"{PREFIX}{name}?"
            options = {"product": product or "settlement", **options}
        given = (_as_option(key, value) for key, value in options.items() if value is not None)
        return cls(name, tuple(given))

    def open(self) -> gdal.Dataset:
        drivers = [driver().ShortName]
        flags = gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR
        with gdal_errors():
            dataset = checked(gdal.OpenEx(self.name, flags, drivers, list(self.options)))
        if dataset.RasterCount == 0:
            raise HamletError(f"{self.name} names no product: add one, such as product=settlement")
        return dataset

    @contextlib.contextmanager
    def handle(self) -> Iterator[gdal.Dataset]:
        """A dataset that no other thread is using. It is kept for the next task, because a first
        read may sample the whole source, or label it."""
        with _lock:
            found = next((entry for entry in _idle if entry[0] == self), None)
            if found:
                _idle.remove(found)
        dataset = found[1] if found else self.open()
        with gdal_errors():
            yield dataset
        with _lock:
            _idle.insert(0, (self, dataset))
            del _idle[IDLE_HANDLES:]


_lock = threading.Lock()
_idle: list[tuple[Product, gdal.Dataset]] = []
