"""Lets long work say how far it is, without knowing who listens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)
_latest: ContextVar[tuple[str, int, int | None]] = ContextVar("latest_progress", default=("", 0, None))


@contextmanager
def reporting_to(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(stage: str, done: int = 0, total: int | None = None) -> None:
    listener = _listener.get()
    if listener is not None:
        _latest.set((stage, done, total))
        listener(stage, done, total)


@contextmanager
def aside(stage: str) -> Iterator[None]:
    """Work that interrupts the present stage."""
    interrupted = _latest.get()
    report(stage)
    try:
        yield
    finally:
        report(*interrupted)


def tell(sentence: str) -> None:
    """Why the work is slow. It is no remark on a figure, so it is logged, and by default reaches standard error."""
    import logging

    logging.getLogger("detect_eval").warning(sentence)


def track(stage: str, items: Sequence[Item]) -> Iterator[Item]:
    if _listener.get() is None:
        yield from items
        return
    for done, item in enumerate(items):
        report(stage, done, len(items))
        yield item
