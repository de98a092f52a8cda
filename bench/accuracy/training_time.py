"""Times training on 70 Mpixel beside computing the same features."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measuring import dubai_tiles, print_header, print_row, run, train

PAIRS = dubai_tiles(4, 7, 8)


def report(name: str, work: Callable[[], object]) -> None:
    start, before = time.perf_counter(), os.times()
    work()
    seconds, after = time.perf_counter() - start, os.times()
    busy = sum(after[2:4]) - sum(before[2:4])
    print_row(name, f"{seconds:.1f} s", f"{busy:.1f} s")


def compute_features(model: Path) -> None:
    """Reading one band computes them all."""
    for image, _ in PAIRS:
        product = f"hamlet://{image}?product=features&model={model}"
        run("gdal_translate", "-q", "-b", 1, product, "/vsimem/feature.tif")


def main() -> None:
    print_header("work", "elapsed", "CPU time")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.json"
        report("`hamlet train --classifier svm`", lambda: train(PAIRS, model, "--classifier=svm"))
        report("`hamlet train`", lambda: train(PAIRS, model))
        report("the `features` product", lambda: compute_features(model))


if __name__ == "__main__":
    main()
