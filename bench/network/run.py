"""Times the built-in network on one core, from pixels in memory, beside ONNX Runtime's int8.

Needs a build with -DHAMLET_BENCH=ON, real imagery in HAMLET_DATA, and the wheels onnx, onnxruntime
and sympy. Fails unless every SIMD level equals the NumPy reference, and the peer nearly does.
"""

import argparse
import ctypes
import os
import sys
import time
from pathlib import Path

import numpy as np
from osgeo import gdal

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "models" / "network"))
import onnx_peer  # noqa: E402
import reference  # noqa: E402

DATA = Path(os.environ.get("HAMLET_DATA", ROOT.parent / "shared" / "data"))
CELL, RECORD_BYTES, ROOF = 16, 264, 1
PEER_SIDES = (256, 512, 1024)


def time_hamlet(
    library: ctypes.CDLL, level: int, padded: np.ndarray, margin: int
) -> tuple[str, np.ndarray, np.ndarray] | None:
    """The level's name, the codes, and the seconds of the plan and of a run."""
    cells = (len(padded) - 2 * margin) // CELL
    folded = reference.fold(padded)
    planes = np.ascontiguousarray(np.stack([folded[..., :32], folded[..., 32:]]))
    records, seconds = np.zeros((cells, cells, RECORD_BYTES), np.uint8), np.zeros(2)
    library.bench_network.restype = ctypes.c_char_p
    name = library.bench_network(
        level, planes.ctypes, cells, margin // reference.FOLD, records.ctypes, seconds.ctypes
    )
    codes = records[..., :256].reshape(cells, cells, 4, 8, 8).transpose(0, 3, 1, 4, 2)
    return name and (name.decode(), codes.reshape(8 * cells, 8 * cells, 4), seconds)


def time_peer(session: onnx_peer.Session, folded: np.ndarray) -> tuple[np.ndarray, float]:
    """The codes, and the seconds a pixel."""
    inputs = onnx_peer.feed(folded)
    session.run(None, inputs)
    start = time.thread_time()
    last = session.run(None, inputs)[0][0, :16]
    seconds = time.thread_time() - start
    side = len(folded)
    codes = last.reshape(2, 2, 4, side, side).transpose(3, 0, 4, 1, 2)
    return codes.reshape(2 * side, 2 * side, 4), seconds / (side * reference.FOLD) ** 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--build", type=Path, default=os.environ.get("HAMLET_BUILD", ROOT / "build")
    )
    parser.add_argument("--side", type=int, default=1024, help="a multiple of 32, at least 1024")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    gdal.UseExceptions()
    library = ctypes.CDLL(str(arguments.build / "bench" / "network" / "libbench_network.so"))
    network, side = reference.load(ROOT / "models" / "network.json"), arguments.side
    scene = gdal.Open(str(DATA / "scenes" / "pardubice" / "southeast.tif"))
    pixels = reference.network_input(scene.ReadAsArray(0, 0, side, side)[:3].transpose(1, 2, 0))
    expected, margin = reference.codes(network, pixels), reference.halo(network)
    padded = np.pad(pixels, [(margin, margin)] * 2 + [(0, 0)])
    session = onnx_peer.session(network, reference.fold(pixels))

    ours: dict[str, list[np.ndarray]] = {}
    theirs = []
    for _ in range(arguments.repeats):  # in turns, so that a busy spell slows all
        for name, codes, seconds in filter(
            None, (time_hamlet(library, level, padded, margin) for level in range(3))
        ):
            if not np.array_equal(codes, expected):
                sys.exit(f"{name} differs from the reference")
            ours.setdefault(name, []).append(seconds)
        theirs += [time_peer(session, reference.fold(pixels[:n, :n]))[1] for n in PEER_SIDES]
    codes = time_peer(session, reference.fold(pixels))[0]
    same = np.mean((codes[..., ROOF] >= 128) == (expected[..., ROOF] >= 128))
    if same < 0.98:
        sys.exit(f"ONNX Runtime agrees on only {same:.1%} of the roof pixels")

    print("| method | Mpixel/s | times the peer | making a plan, ms |\n|---|---|---|---|")
    for name, runs in ours.items():
        plan, run = np.min(runs, axis=0)
        rate = side**2 / run
        print(f"| {name} | {rate / 1e6:.1f} | {rate * min(theirs):.2f} | {plan * 1e3:.0f} |")
    print(f"| ONNX Runtime, with no halo; {same:.1%} equal | {1e-6 / min(theirs):.1f} | | |")


if __name__ == "__main__":
    main()
