"""libhamlet through ctypes, for the tests."""

import ctypes as c
import json

from osgeo import gdal
from support import BUILD

PATH = BUILD / "lib" / "libhamlet.so"
Progress = c.CFUNCTYPE(c.c_int, c.c_double, c.c_char_p, c.c_void_p)


class Input(c.Structure):
    _fields_ = [("name", c.c_char_p), ("dataset", c.c_void_p), ("flag", c.c_char_p)]


lib = c.CDLL(str(PATH))
lib.HamletRun.restype = lib.HamletOpen.restype = c.c_void_p
lib.HamletResultJSON.restype = c.c_char_p
lib.HamletDescribeCommands.restype = c.c_void_p


def as_input(thing, flag=None):
    flag = flag and flag.encode()
    if isinstance(thing, c.c_void_p):
        return Input(None, thing, flag)
    if isinstance(thing, gdal.MajorObject):
        return Input(None, int(thing.this), flag)
    return Input(str(thing).encode(), None, flag)


def string_list(words):
    return (c.c_char_p * (len(words) + 1))(*(str(word).encode() for word in words), None)


def call(command, operands, *words, progress=None, **flags):
    """The result as data, or None after an error."""
    inputs = [*map(as_input, operands), *(as_input(thing, flag) for flag, thing in flags.items())]
    array = (Input * len(inputs))(*inputs)
    report = progress and Progress(lambda done, message, _: progress(done))
    result = lib.HamletRun(command.encode(), len(inputs), array, string_list(words), report, None)
    if not result:
        return None
    data = json.loads(lib.HamletResultJSON(c.c_void_p(result)))
    lib.HamletResultFree(c.c_void_p(result))
    return data


def open_product(source, *options):
    """A GDALDatasetH, for lib.GDALClose()."""
    return c.c_void_p(lib.HamletOpen(c.byref(as_input(source)), string_list(options)))


def commands():
    text = c.c_void_p(lib.HamletDescribeCommands())
    described = json.loads(c.string_at(text))
    lib.VSIFree(text)
    return described
