"""Stopping the command by a signal."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Iterator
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
