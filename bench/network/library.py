"""The built-in network's kernels, called directly (see library.h), and the imagery they run on."""

import ctypes
import sys
from dataclasses import dataclass

import numpy as np
from common import BUILD, DATA, ROOT
from osgeo import gdal

sys.path += [str(ROOT / "models" / "network"), str(ROOT / "bench" / "gpu")]
import reference

NETWORK = reference.load(ROOT / "models" / "network.json")
CELL, RECORD_BYTES, ROOF = 16, 328, 1
LEAST_PEER_AGREEMENT = 0.98


@dataclass
class Timing:
    device: str
    codes: reference.Bytes
    plan_seconds: float
    run_seconds: float


def read_pixels(side: int) -> reference.Bytes:
    """The network's input: a scene's top left, mirrored where the scene is too small."""
    gdal.UseExceptions()
    scene = gdal.Open(str(DATA / "scenes" / "pardubice" / "southeast.tif")).ReadAsArray()
    rgb = np.pad(scene[:3].transpose(1, 2, 0), [(0, side), (0, side), (0, 0)], "reflect")
    return reference.network_input(rgb[:side, :side])


def check_peer(name: str, last: np.ndarray, expected: reference.Bytes) -> float:
    """The share of roof pixels on which a peer's last tensor, channels first, is as expected."""
    side = last.shape[-1]
    codes = last[:16].reshape(2, 2, 4, side, side).transpose(3, 0, 4, 1, 2).reshape(2 * side, -1, 4)
    same = float(np.mean((codes[..., ROOF] >= 127.5) == (expected[..., ROOF] >= 128)))
    if same < LEAST_PEER_AGREEMENT:
        sys.exit(f"{name} agrees on only {same:.1%} of the roof pixels")
    return same


class Library:
    def __init__(self) -> None:
        self.library = ctypes.CDLL(str(BUILD / "bench" / "network" / "libbench_network.so"))
        self.cpu_levels: int = self.library.bench_cpu_levels()

    def call(self, name: str, *arguments: object) -> ctypes.c_void_p:
        function = getattr(self.library, name)
        function.restype = ctypes.c_void_p
        error = ctypes.create_string_buffer(4096)  # room for an hm_error
        if not (result := function(*arguments, error)):
            raise RuntimeError(error.value.decode())
        return ctypes.c_void_p(result)

    def time(self, name: str, pixels: reference.Bytes, setting: int) -> Timing:
        cells = len(pixels) // CELL
        planes = np.ascontiguousarray(pixels[..., :3].transpose(2, 0, 1))
        records, seconds = np.zeros((cells, cells, RECORD_BYTES), np.uint8), np.zeros(2)
        device = self.call(
            name, planes.ctypes, len(pixels), setting, records.ctypes, seconds.ctypes
        )
        codes = records[..., :320].reshape(cells, cells, 5, 8, 8).transpose(0, 3, 1, 4, 2)
        return Timing(ctypes.string_at(device).decode(), codes.reshape(8 * cells, -1, 5), *seconds)

    def on_cpu(self, pixels: reference.Bytes, level: int) -> Timing:
        return self.time("bench_on_cpu", pixels, level)

    def on_gpu(self, pixels: reference.Bytes, runs: int) -> Timing:
        return self.time("bench_on_gpu", pixels, runs)
