"""Spreads work that releases the GIL over the cores. A pool lives for one call, so the process stays safe to fork."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from itertools import pairwise
from operator import length_hint
from typing import TypeVar

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.kernels.runtime import current_runtime, thread_count

Item = TypeVar("Item")
Returned = TypeVar("Returned")

# Fewer rows of a table are done before a thread has woken.
ROWS_FOR_A_THREAD = 20_000
_PIECES_PER_THREAD = 4


def for_each(
    run: Callable[[Item], Returned], items: Sequence[Item], *, most_threads: int | None = None
) -> list[Returned]:
    """The result for each item. The caller works too, since waking a thread can take as long as an item does."""
    threads = _threads_for(items, most_threads)
    if threads < 2:
        return list(map(run, items))

    from concurrent.futures import ThreadPoolExecutor

    results: dict[int, Returned] = {}
    waiting = iter(list(enumerate(items)))

    def work() -> None:
        try:
            for place, item in waiting:
                results[place] = _alone(run, item)
        finally:
            deque(waiting, maxlen=0)  # after an error, the others find nothing left

    with ThreadPoolExecutor(threads - 1) as pool:
        helpers = [pool.submit(copy_context().run, work) for _ in range(threads - 1)]
        work()
        for helper in helpers:
            helper.result()
    return [results[place] for place in range(len(items))]


def in_order(
    run: Callable[[Item], Returned], items: Iterable[Item], *, most_threads: int | None = None
) -> Generator[Returned, None, None]:
    """The same for results that are too large to keep: the threads stay only a little ahead of the caller."""
    threads = _threads_for(items, most_threads)
    if threads < 2:
        yield from map(run, items)
        return

    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    started: deque[Future[Returned]] = deque()
    try:
        for item in items:
            started.append(pool.submit(copy_context().run, _alone, run, item))
            if len(started) > 2 * threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_turns(
    run: Callable[[Item], Returned], join: Callable[[Returned], bool], items: Sequence[Item], *, most_threads: int
) -> None:
    """Each thread joins its own result, while that is in its cache, once those before it are joined.

    ``join`` says whether that was the last one that is wanted.
    """
    turns, joined, has_ended = threading.Condition(), 0, False

    def run_and_join(place: int) -> None:
        nonlocal joined, has_ended
        if has_ended:
            return
        is_last = True  # after an error, no thread may be left waiting
        try:
            result = run(items[place])
            with turns:
                turns.wait_for(lambda: joined == place or has_ended)
            is_last = has_ended or join(result)
        finally:
            with turns:
                joined, has_ended = joined + 1, has_ended or is_last
                turns.notify_all()

    for_each(run_and_join, range(len(items)), most_threads=most_threads)


@contextmanager
def alongside(task: Callable[[], object], *, is_worth_it: bool) -> Iterator[None]:
    """Run the task on a thread of its own while the block runs, for steps that cannot be spread."""
    if not is_worth_it or thread_count() < 2:
        task()
        yield
        return

    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        started = pool.submit(copy_context().run, task)
        yield
        started.result()


def spread(run: Callable[[int, int], Returned], count: int, *, least: int) -> list[Returned]:
    """Call ``run(start, stop)`` on consecutive pieces of ``range(count)``, none shorter than ``least``."""
    return _between(run, _cuts(count, least))


def spread_groups(run: Callable[[int, int], Returned], starts: Ints, *, least: int) -> list[Returned]:
    """The same on whole groups, which begin at ``starts``. The pieces get about equally many items."""
    inner = np.searchsorted(starts, _cuts(int(starts[-1]), least)[1:-1]).tolist()
    return _between(run, [0, *sorted({*inner, len(starts) - 1})])


def _cuts(count: int, least: int) -> list[int]:
    threads = thread_count()
    pieces = max(min(threads * _PIECES_PER_THREAD, count // least), 1) if threads > 1 else 1
    return [count * piece // pieces for piece in range(pieces + 1)]


def _between(run: Callable[[int, int], Returned], cuts: list[int]) -> list[Returned]:
    return for_each(lambda piece: run(*piece), list(pairwise(cuts)))


def _threads_for(items: Iterable[Item], most: int | None) -> int:
    threads = thread_count()
    return min(threads, length_hint(items, threads), threads if most is None else most)


def _alone(run: Callable[[Item], Returned], item: Item) -> Returned:
    """So that no thread starts more of its own."""
    with replace(current_runtime(), threads=1).in_use():
        return run(item)
