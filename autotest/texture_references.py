"""Responses and descriptors of a whole grey image in float64, and VLFeat's own descriptors."""

import ctypes

import numpy as np
from scipy import ndimage, signal
from support import GOLDEN

BANK = np.fromfile(GOLDEN / "lm/lml_48x49x49.f32", "<f4").reshape(48, 49, 49).astype(np.float64)
EPSILON = 2.0**-23


def responses(grey):
    padded = np.pad(grey, 24, "edge")
    return signal.fftconvolve(padded[None], BANK, "valid", axes=(1, 2))


def root(square):
    return np.where(square < 1e-8, 0, np.sqrt(square))


def normalised(vectors):
    return vectors / (root((vectors**2).sum(0)) + EPSILON)


def descriptors(grey):
    gy, gx = np.gradient(np.pad(grey, 10, "edge"))
    a = np.abs(gy) + EPSILON
    r = np.where(gx >= 0, gx - a, gx + a) / (np.abs(gx) + a)
    angle = np.where(gx >= 0, 1, 3) * np.pi / 4 + (0.1821 * r**2 - 0.9675) * r
    eighths = np.where(gy < 0, -angle, angle) * 4 / np.pi
    away = np.abs((eighths - np.arange(8)[:, None, None] + 4) % 8 - 4)
    planes = root(gx**2 + gy**2) * np.maximum(1 - away, 0)
    offsets = np.arange(-3, 4)
    for axis in (1, 2):
        planes = ndimage.convolve1d(planes, 1 - np.abs(offsets) / 4, axis)

    height, width = grey.shape
    weights = {at: np.exp(-((offsets + at - 10) ** 2) / 128).mean() for at in (4, 8, 12, 16)}
    bins = [
        weights[y] * weights[x] * planes[:, y : y + height, x : x + width]
        for y in weights
        for x in weights
    ]
    return normalised(np.minimum(normalised(np.concatenate(bins)), 0.2))


class VlDsiftFilter(ctypes.Structure):
    """The start of the structure in vl/dsift.h, whose accessors are inline."""

    _fields_ = (
        ("sizes_and_geometry", ctypes.c_int * 13),
        ("use_flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("frame_count", ctypes.c_int),
        ("descriptor_size", ctypes.c_int),
        ("frames", ctypes.c_void_p),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    )


def vlfeat_descriptors(library, grey):
    """Those of every pixel at least 6 from the edge."""
    image = np.ascontiguousarray(grey, np.float32)
    height, width = image.shape
    library.vl_dsift_new_basic.restype = ctypes.POINTER(VlDsiftFilter)
    handle = library.vl_dsift_new_basic(width, height, 1, 4)
    handle.contents.use_flat_window = 1
    library.vl_dsift_process(handle, ctypes.c_void_p(image.ctypes.data))
    shape = (height - 12, width - 12, 128)
    assert handle.contents.frame_count * handle.contents.descriptor_size == np.prod(shape)
    found = np.ctypeslib.as_array(handle.contents.descriptors, shape).copy()
    library.vl_dsift_delete(handle)
    return found.transpose(2, 0, 1)
