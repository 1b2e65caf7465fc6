"""All use of Dask: running functions on workers, and wording what goes wrong there."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, Generic, TypeVar
from uuid import uuid4
from weakref import WeakSet

from detect_eval import progress
from detect_eval.data.table import Table
from detect_eval.errors import ClusterError, DetectEvalError, InputError, option, quote
from detect_eval.evaluation.cluster.allocator import reusing_memory
from detect_eval.evaluation.cluster.held import Held
from detect_eval.kernels.runtime import Runtime

try:
    import distributed
    from dask.sizeof import sizeof
except ImportError:
    raise ClusterError(
        f"{option('scheduler')} needs Dask. Install the extra: pip install 'dask[distributed]'."
    ) from None

Value = TypeVar("Value")

_BYTES_A_RECORD = 80
_WITH_OVERLAPS = 2  # times the size of the tables
_LAST = 10**9  # as a priority
_SECONDS_OF_SLEEP = 0.005
_SECONDS_BETWEEN_LOOKS = 1
_SECONDS_BETWEEN_REMINDERS = 300


class Remote(Generic[Value]):
    """A value on a worker. The scheduler remembers how it was made, and makes it again if the worker is lost."""

    def __init__(self, future: Any, home: str | None) -> None:
        self.future, self.home = future, home


class Cluster:
    def __init__(self, client: Any, runtime: Runtime) -> None:
        # Dask gives each task a thread, so a task starts none of its own unless the user asks.
        self._client, self._runtime = client, replace(runtime, threads=runtime.threads or 1)
        self._address = client.scheduler.address
        self._futures: WeakSet[Any] = WeakSet()
        self._numbers, self._is_closed, self._lock = count(), False, threading.Lock()
        self._idle_since: float | None = None
        self._tell_after = 0.0

    def close(self) -> None:
        """A traceback can keep values alive after an error or Ctrl-C, and the workers would go on with them."""
        with self._lock:
            self._is_closed = True
            for future in list(self._futures):
                future.release()

    def threads(self) -> list[str | None]:
        """The worker of each. While there is none, work is planned for one."""
        with self._worded():
            counts = self._client.nthreads()
        turns = range(max(counts.values(), default=0))
        return [worker for turn in turns for worker in sorted(counts) if turn < counts[worker]] or [None]

    def run(
        self, task: Callable[..., Value], *inputs: Remote[Any], home: str | None = None, can_wait: bool = False
    ) -> Remote[Value]:
        """Other arguments go into a ``partial``, where Dask does not search them for keys.

        It runs at its home, which by default is that of its first input, unless that worker is gone or far behind.
        """
        name = getattr(task.func if isinstance(task, partial) else task, "__name__", "task").strip("_")
        home = home or (inputs[0].home if inputs else None)
        wishes = {"key": f"detect_eval_{name}-{uuid4().hex}", "priority": -next(self._numbers) - _LAST * can_wait}
        wishes |= {"workers": [home], "allow_other_workers": True} if home else {}
        futures = [remote.future for remote in inputs]
        with self._worded(), self._lock:
            self._check_open()
            future = self._client.submit(partial(_in_use, self._runtime, task), *futures, **wishes)
            self._futures.add(future)
        return Remote(future, home)

    def each(self, stage: str, remotes: Sequence[Remote[Value]]) -> Iterator[Value]:
        """The values in their order, so that the first fault is the one that is reported."""
        for remote in progress.track(stage, remotes):
            yield self._value(remote.future)

    def _value(self, future: Any) -> Any:
        """The work is submitted before any wait for a worker, since an adaptive cluster starts none until then."""
        with self._worded():
            while not self._is_done(future):
                if self._client.status != "running":
                    raise self._lost()
                self._tell_if_idle(bool(self._client.nthreads()))
            self._tell_if_idle(True)
            return future.result()

    def _is_done(self, future: Any) -> bool:
        """After a short wait, which is not Dask's own, since Ctrl-C in that one prints tracebacks."""
        until = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        while not future.done() and time.monotonic() < until:
            self._check_open()
            time.sleep(_SECONDS_OF_SLEEP)
        return bool(future.done())

    def _tell_if_idle(self, has_a_worker: bool) -> None:
        """Once for all the threads that wait."""
        with self._lock:
            if has_a_worker:
                self._idle_since, self._tell_after = None, 0.0
                return
            self._idle_since = self._idle_since or time.monotonic()
            if (idle := time.monotonic() - self._idle_since) < self._tell_after:
                return
            so_far = f", for {idle / 60:.0f} min now" if self._tell_after else ""
            self._tell_after = idle + _SECONDS_BETWEEN_REMINDERS
        progress.tell(f"The cluster at {self._address} has no worker. Waiting for one{so_far}.")

    def _check_open(self) -> None:
        """Ends the work of another thread."""
        if self._is_closed:
            raise ClusterError("The run has ended.")

    @contextmanager
    def _worded(self) -> Iterator[None]:
        try:
            yield
        except DetectEvalError:
            raise
        except Exception as error:
            if self._client.status != "running" or getattr(error, "reason", None) == "scheduler-connection-lost":
                raise self._lost() from error
            raise ClusterError(
                f"The cluster failed: {type(error).__name__}: {str(error).strip().rstrip('.')}. Check that the "
                "scheduler and the workers have this version of detect-eval, and enough memory. Their logs say more."
            ) from error

    def _lost(self) -> ClusterError:
        return ClusterError(f"The connection to the scheduler at {self._address} was lost. Start it, and run again.")


def _in_use(runtime: Runtime, task: Callable[..., Value], *inputs: Any) -> Value:
    with runtime.in_use(), reusing_memory():
        return task(*inputs)


@contextmanager
def connected(scheduler: Any, runtime: Runtime) -> Iterator[Cluster]:
    with _client_of(scheduler) as client, closing(Cluster(client, runtime)) as cluster:
        yield cluster


def _client_of(scheduler: Any) -> AbstractContextManager[Any]:
    """A client that the user gives stays open."""
    if isinstance(scheduler, distributed.Client):
        if scheduler.status != "running":
            raise ClusterError(f"The client is {scheduler.status}. Give one that is connected, or an address.")
        return nullcontext(scheduler)
    address = getattr(scheduler, "scheduler_address", scheduler)
    if not isinstance(address, str) or not address.strip():
        raise InputError(
            f"{option('scheduler')} is {quote(scheduler)}. Give an address such as tcp://host:8786, or a Client."
        )
    try:
        return _closed_quietly(distributed.Client(address, set_as_default=False))
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).strip().rstrip(".")
        raise ClusterError(f"No Dask scheduler answers at {quote(address)}: {cause}. Check the address.") from None


@contextmanager
def _closed_quietly(client: Any) -> Iterator[Any]:
    """Dask logs tracebacks about a scheduler that has gone, which would bury our one line about it."""

    def is_connected(_: logging.LogRecord) -> bool:
        return bool(client.status == "running")

    log = logging.getLogger("distributed.client")
    log.addFilter(is_connected)
    try:
        with closing(client):
            yield client
    finally:
        log.removeFilter(is_connected)


# Dask moves and spills values by their size, and would take these for a few bytes.
def _size_of_table(table: Table) -> int:
    characters = table.shapes.masks.packed.characters.nbytes if table.shapes.masks else 0
    return _BYTES_A_RECORD * len(table) + table.shapes.outlines.vertices.nbytes + characters


sizeof.register(Table, _size_of_table)
sizeof.register(Held, lambda held: _WITH_OVERLAPS * (sizeof(held.paired.truth) + sizeof(held.paired.predictions)))
