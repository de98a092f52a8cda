"""GDAL's failures as Hamlet's exceptions."""

import contextlib
from collections.abc import Iterator
from typing import TypeVar

from osgeo import gdal

from hamlet.library import HamletError

T = TypeVar("T")


class HamletWarning(UserWarning):
    """Something about a command's inputs or result that its caller should know."""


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
