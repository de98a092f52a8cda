#!/usr/bin/env python3
"""Benchmarks of connected components. Configure the build with -DHAMLET_BENCH=ON."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import kernels
import product
from masks import ROOT

BUILD = Path(os.environ.get("HAMLET_BUILD", ROOT / "build")).resolve()
PARTS: dict[str, Callable[[Path], None]] = {
    "cpu": kernels.cpu,
    "gpu": kernels.gpu,
    "shapes": kernels.shapes,
    "density": kernels.density,
    "read": product.read,
    "large": product.large,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:8} {part.__doc__}" for name, part in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="+", choices=PARTS)
    for name in parser.parse_args().parts:
        PARTS[name](BUILD)


if __name__ == "__main__":
    main()
