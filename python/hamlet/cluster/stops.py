"""Stopping the command by a signal."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Iterator
from multiprocessing import resource_tracker
from types import FrameType
from typing import NoReturn

REPEAT_SECONDS = 1.0


def _interrupt(_number: int, _frame: FrameType | None) -> NoReturn:
    signal.setitimer(signal.ITIMER_REAL, REPEAT_SECONDS)
    raise KeyboardInterrupt


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """Ctrl-C or SIGTERM raises KeyboardInterrupt, and raises it again until the block is left.

    Once is not enough: Python drops an exception that is raised in a finalizer, such as a Dask
    future's, and a batch system sends SIGTERM only once. Keep slow cleanup outside the block.
    """
    stops = [signal.SIGTERM, signal.SIGALRM]
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as in a script's background job
        stops.append(signal.SIGINT)
    for stop in stops:
        signal.signal(stop, _interrupt)
    try:
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0)


@contextlib.contextmanager
def stops_deferred() -> Iterator[None]:
    """Ctrl-C or SIGTERM takes effect after the block, since half a cluster cannot be closed.

    A terminal sends Ctrl-C to the workers too. Threads and processes that start in the block
    inherit a mask that blocks it, and the run stops them itself.
    """
    received: list[int] = []
    handlers = {
        stop: signal.signal(stop, lambda number, _frame: received.append(number))
        for stop in (signal.SIGINT, signal.SIGTERM)
    }
    resource_tracker.ensure_running()  # starting it later would undo the mask
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in received:
            signal.raise_signal(number)
