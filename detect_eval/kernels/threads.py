"""Spreads work that releases the GIL over the cores."""

import os
from collections.abc import Callable
from typing import TypeVar

Returned = TypeVar("Returned")

_PIECES_PER_THREAD = 4


def spread(run: Callable[[int, int], Returned], count: int, *, least: int) -> list[Returned]:
    """Call ``run(start, stop)`` on consecutive pieces of ``range(count)``, none shorter than ``least``.

    The pool lives for this call only, so that the process stays safe to fork.
    """
    threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    pieces = min(threads * _PIECES_PER_THREAD, count // least)
    if threads == 1 or pieces < 2:
        return [run(0, count)]

    from concurrent.futures import ThreadPoolExecutor

    bounds = [count * piece // pieces for piece in range(pieces + 1)]
    with ThreadPoolExecutor(min(threads, pieces)) as pool:
        return list(pool.map(run, bounds[:-1], bounds[1:]))
