"""Times the built-in network on one core, from pixels in memory, beside ONNX Runtime's int8.

Needs a build with -DHAMLET_BENCH=ON, real imagery in HAMLET_DATA, and the wheels onnx, onnxruntime
and sympy. Fails unless every SIMD level equals the NumPy reference, and the peer nearly does.
"""

import sys
import time

import numpy as np
from library import NETWORK, Library, Timing, check_peer, make_parser, read_pixels, reference

# isort: split
import onnx_peer

PEER_SIDES = (256, 512, 1024)


def time_peer(session: onnx_peer.Session, pixels: np.ndarray) -> tuple[np.ndarray, float]:
    """The last tensor, and the seconds a pixel."""
    inputs = onnx_peer.feed(reference.fold(pixels))
    session.run(None, inputs)
    start = time.thread_time()
    last = session.run(None, inputs)[0][0]
    return last, (time.thread_time() - start) / len(pixels) ** 2


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--side", type=int, default=1024, help="a multiple of 32, at least 1024")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    library, pixels = Library(arguments.build), read_pixels(arguments.side)
    expected = reference.codes(NETWORK, pixels)
    session = onnx_peer.session(NETWORK, reference.fold(pixels))

    ours: dict[str, list[Timing]] = {}
    theirs = []
    for _ in range(arguments.repeats):  # in turns, so that a busy spell slows all
        for level in range(library.cpu_levels):
            timing = library.on_cpu(pixels, level)
            if not np.array_equal(timing.codes, expected):
                sys.exit(f"{timing.device} differs from the reference")
            ours.setdefault(timing.device, []).append(timing)
        theirs += [time_peer(session, pixels[:n, :n])[1] for n in PEER_SIDES]
    same = check_peer("ONNX Runtime", time_peer(session, pixels)[0], expected)

    print("| method | Mpixel/s | times the peer | making a plan, ms |\n|---|---|---|---|")
    for name, timings in ours.items():
        rate = arguments.side**2 / min(timing.run_seconds for timing in timings)
        plan = min(timing.plan_seconds for timing in timings)
        print(f"| {name} | {rate / 1e6:.1f} | {rate * min(theirs):.2f} | {plan * 1e3:.0f} |")
    print(f"| ONNX Runtime, with no halo; {same:.1%} equal | {1e-6 / min(theirs):.1f} | | |")


if __name__ == "__main__":
    main()
