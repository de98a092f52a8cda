"""libhamlet through ctypes. The QGIS plugin has this file too, so it imports nothing of Hamlet."""

from __future__ import annotations

import contextlib
import ctypes as c
import functools
import importlib.metadata
import json
import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from osgeo import gdal

FILE_NAME = "libhamlet.so.0"
POLL_SECONDS = 0.1
HOW_TO_INSTALL = (
    "In a copy of Hamlet's source, run 'pip install .' in this program's environment, or 'cmake -B "
    "build && cmake --build build -j && sudo cmake --install build && sudo ldconfig' with its "
    "GDAL; docs/install.md has the details"
)


class HamletError(RuntimeError):
    """Something could not be opened, read or written. The message names the cause."""


class Result(dict[str, Any]):
    """What a command found or made, with the keys of its JSON."""

    text: str = ""
    """The report that the command would print."""
    warnings: Sequence[str] = ()


class _Input(c.Structure):
    _fields_ = (("name", c.c_char_p), ("dataset", c.c_void_p), ("flag", c.c_char_p))


_Progress = c.CFUNCTYPE(c.c_int, c.c_double, c.c_char_p, c.c_void_p)
_Strings = c.POINTER(c.c_char_p)

# GDAL's functions are found through the library, so they are those of the GDAL that it uses.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "HamletRun": (c.c_void_p, c.c_char_p, c.c_int, c.c_void_p, _Strings, _Progress, c.c_void_p),
    "HamletResultJSON": (c.c_char_p, c.c_void_p),
    "HamletResultText": (c.c_char_p, c.c_void_p),
    "HamletResultWarnings": (_Strings, c.c_void_p),
    "HamletResultFree": (None, c.c_void_p),
    "HamletDescribeCommands": (c.c_void_p,),
    "GDALGetDriverByName": (c.c_void_p, c.c_char_p),
    "CPLGetLastErrorMsg": (c.c_char_p,),
    "CPLGetThreadLocalConfigOptions": (c.c_void_p,),
    "CPLSetThreadLocalConfigOptions": (None, c.c_void_p),
    "CSLDestroy": (None, c.c_void_p),
    "VSIFree": (None, c.c_void_p),
}


def _places() -> Iterator[Path]:
    """What pip installed, this environment, then the command's prefix or build folder."""
    for installed in importlib.metadata.distributions(name="hamlet"):
        yield from (Path(file.locate()) for file in installed.files or () if file.name == FILE_NAME)
    yield Path(sys.prefix, "lib", FILE_NAME)
    if command := shutil.which("hamlet"):
        yield Path(command).resolve().parent.parent / "lib" / FILE_NAME


@functools.cache
def load() -> c.CDLL:
    """The library, with its driver registered."""
    name = next((str(file) for file in _places() if os.path.exists(file)), FILE_NAME)
    try:
        library = c.CDLL(name)
    except OSError as error:
        raise HamletError(
            f"Hamlet's library is not installed ({error}). {HOW_TO_INSTALL}"
        ) from None
    for function, (result, *arguments) in _PROTOTYPES.items():
        getattr(library, function).restype = result
        getattr(library, function).argtypes = arguments
    if library.GDALGetDriverByName(b"VRT") != int(gdal.GetDriverByName("VRT").this):
        raise HamletError(
            f"{name} was built for another GDAL than this one, {gdal.__version__}. {HOW_TO_INSTALL}"
        )
    library.GDALRegister_HAMLET()
    return library


@functools.cache
def commands() -> dict[str, dict[str, Any]]:
    """Each command's operands, flags and help, by its name."""
    text = load().HamletDescribeCommands()
    described = json.loads(c.string_at(text))
    load().VSIFree(text)
    return {command["name"]: command for command in described}


def _as_input(flag: str | None, thing: str | gdal.MajorObject) -> _Input:
    flag_name = flag.encode() if flag else None
    if isinstance(thing, str):
        return _Input(os.fsencode(thing), None, flag_name)
    return _Input(None, int(thing.this), flag_name)


def _take_result(library: c.CDLL, handle: int) -> Result:
    result = Result(json.loads(os.fsdecode(library.HamletResultJSON(handle))))
    result.text = library.HamletResultText(handle).decode(errors="replace")
    texts = library.HamletResultWarnings(handle)
    warnings: list[str] = []
    while texts and texts[len(warnings)]:
        warnings.append(texts[len(warnings)].decode(errors="replace"))
    result.warnings = warnings
    library.HamletResultFree(handle)
    return result


def run(
    command: str,
    inputs: Sequence[tuple[str | None, str | gdal.MajorObject]],
    words: Sequence[str],
    progress: Callable[[float], object],
) -> Result:
    """Runs a command. An input is a flag's name, or None for an operand, and a name or a dataset.

    `progress` is called on this thread, ten times a second. An exception from it, or Ctrl-C, stops
    the command and is raised once it has stopped.
    """
    library = load()
    array = (_Input * len(inputs))(*(_as_input(*each) for each in inputs))
    options = (c.c_char_p * (len(words) + 1))(*map(os.fsencode, words), None)
    config = library.CPLGetThreadLocalConfigOptions()
    stop, ended = threading.Event(), threading.Event()
    share, handle, message = 0.0, None, b""

    def report(done: float, _message: bytes | None, _data: int | None) -> bool:
        nonlocal share
        share = done
        return not stop.is_set()

    def work() -> None:
        nonlocal handle, message
        try:
            library.CPLSetThreadLocalConfigOptions(config)
            library.CSLDestroy(config)
            library.CPLPushErrorHandler(library.CPLQuietErrorHandler)
            callback = _Progress(report)
            handle = library.HamletRun(command.encode(), len(array), array, options, callback, None)
            message = library.CPLGetLastErrorMsg()
            library.CPLPopErrorHandler()
        finally:
            ended.set()

    # Python handles signals only while its main thread runs Python, and ctypes drops an exception
    # in a callback. So the command gets a thread, and this one waits.
    worker = threading.Thread(target=work, name=f"hamlet {command}")
    try:
        worker.start()
        while not ended.wait(POLL_SECONDS):
            progress(share)
    finally:
        stop.set()
        while worker.ident and not ended.is_set():  # the inputs must outlive the command
            with contextlib.suppress(KeyboardInterrupt):
                ended.wait()
        result = _take_result(library, handle) if handle else None
    if result is None:
        raise HamletError(message.decode(errors="replace"))
    progress(1.0)
    return result
