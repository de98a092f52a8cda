"""Times PyTorch's work on the GPU as bench.cuh times Hamlet's."""

import statistics
import time
from collections.abc import Callable

import torch


def milliseconds(work: Callable[[], object], runs: int = 7) -> float:
    """The median by the wall clock, after one run to warm up."""
    times = []
    for _ in range(runs + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])
