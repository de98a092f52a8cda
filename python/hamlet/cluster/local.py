"""A Dask cluster on this machine: a worker for each GPU, which share the cores."""

from __future__ import annotations

import ctypes
import logging
import os
from typing import Any

from distributed import Nanny, Scheduler, SpecCluster

LOOPBACK = "127.0.0.1"


def visible_gpus() -> list[str]:
    """The GPUs that CUDA sees, as CUDA_VISIBLE_DEVICES names them. It takes no GPU memory."""
    count = ctypes.c_int(0)
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []
    if cuda.cuInit(0) != 0 or cuda.cuDeviceGetCount(ctypes.byref(count)) != 0:
        return []
    if names := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return names.split(",")[: count.value]
    return [str(number) for number in range(count.value)]


def worker_environments(workers: int | None, gpus: list[str]) -> list[dict[str, str]]:
    """One worker is enough without a GPU, since the plugin has its own threads."""
    count = workers or max(len(gpus), 1)
    share = max(len(os.sched_getaffinity(0)) // count, 1)
    threads = {"GDAL_NUM_THREADS": os.environ.get("GDAL_NUM_THREADS", str(share))}
    if not gpus:
        return [threads] * count
    return [{**threads, "CUDA_VISIBLE_DEVICES": gpus[i % len(gpus)]} for i in range(count)]


def local_cluster(workers: int | None, device: str) -> SpecCluster:
    """It listens on the loopback interface only."""
    gpus = visible_gpus() if device.lower() in ("auto", "cuda") else []
    quiet = {"host": LOOPBACK, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    # Dask would take the plugin's caches for a leak, and pause the worker for good.
    common: dict[str, Any] = {"nthreads": 1, "memory_limit": 0, "silence_logs": logging.CRITICAL}
    nannies = {
        number: {"cls": Nanny, "options": {**quiet, **common, "env": environment}}
        for number, environment in enumerate(worker_environments(workers, gpus))
    }
    scheduler = {"cls": Scheduler, "options": {**quiet, "port": 0}}
    return SpecCluster(nannies, scheduler, silence_logs=logging.ERROR)
