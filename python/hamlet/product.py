"""A product as a value that can be sent to a worker, and the GDAL handles behind it."""

from __future__ import annotations

import contextlib
import os
import threading
import uuid
import xml.etree.ElementTree as ET
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from osgeo import gdal

from hamlet.errors import HamletError, checked, gdal_errors
from hamlet.inputs import MemoryFile, Raster, as_text, for_gdal

PREFIX = "hamlet://"
IDLE_HANDLES = 16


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
    text = as_text(key, value)
    if key.lower() in ("model", "exclude") and text.lower().partition(":")[0] != "builtin":
        text = _absolute(text)
    return f"{key.lower()}={text}"


@dataclass(frozen=True)
class Product:
    """A dataset name and open options. Handles are shared only by copies of one Product, so a new
    one sees files as they are now."""

    name: str
    options: tuple[str, ...]
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    image: MemoryFile | None = field(default=None, compare=False)

    @classmethod
    def of(cls, source: Raster, product: str | None, options: Mapping[str, object]) -> Product:
        """With no `product`, a recipe is opened itself, and imagery as its settlement map."""
        _check_keys(options)
        opened = for_gdal(source)
        image = None if isinstance(opened, str) else MemoryFile(opened)
        name = image.name if image else _absolute(opened)
        if product or not is_recipe(name):
            name = f"{PREFIX}{name}?"
            options = {"product": product or "settlement", **options}
        given = (_as_option(key, value) for key, value in options.items() if value is not None)
        return cls(name, tuple(given), image=image)

    def open(self) -> gdal.Dataset:
        drivers = [driver().ShortName]
        flags = gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR
        try:
            with gdal_errors():
                dataset = checked(gdal.OpenEx(self.name, flags, drivers, list(self.options)))
        except HamletError as error:
            if self.image:
                error.args = (str(error).replace(self.image.name, self.image.title),)
            raise
        if dataset.RasterCount == 0:
            raise HamletError(f"{self.name} names no product: add one, such as product=settlement")
        dataset.hamlet_image = self.image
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


def open(source: Raster, product: str | None = None, **options: object) -> gdal.Dataset:
    """Opens a product as a GDAL dataset, and computes nothing.

    With no `product`, a recipe file or hamlet:// string is opened as it is, and imagery as its
    settlement map. `options` are the driver's. Raises HamletError if one is wrong.
    """
    return Product.of(source, product, options).open()


_lock = threading.Lock()
_idle: list[tuple[Product, gdal.Dataset]] = []
