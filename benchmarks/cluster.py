"""A Dask cluster against one process, on the same cores."""

import resource
import sys
from dataclasses import replace

from detect_eval.kernels.cores import usable_cores

from costs import megabytes
from harness import OURS, fail, row

MOST_ROUNDS = 3


def own_peak():
    return megabytes(resource.getrusage(resource.RUSAGE_SELF))


def dask(bench):
    """With no limit on memory, so that no worker spills to disk and looks smaller."""
    from distributed import Client, LocalCluster

    folder, workers = bench.workload("o365-3x-parts"), usable_cores()
    command = [sys.executable, "-m", "detect_eval", "eval", folder / "gt", folder / "pred", "--json", "-"]
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 40}
    with LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit=None, **local) as cluster:
        commands = {OURS: [*command, "--scheduler", cluster.scheduler_address], "one process": command}
        runs = replace(bench, rounds=min(bench.rounds, MOST_ROUNDS)).in_turns(commands)
        with Client(cluster) as client:
            largest = {"peak": max(client.run(own_peak).values())}
    for shared, alone in zip(*runs.values(), strict=True):
        if differing := [
            key for key in {*alone, *shared} - {"wall", "cpu", "peak"} if alone.get(key) != shared.get(key)
        ]:
            fail(f"The cluster and one process disagree on {', '.join(differing)}.")
    yield row(f"Three times `o365` on {workers} Dask workers, every figure", runs, "wall", faster=0.7)
    yield row("Peak memory of the client", runs, "peak", at_most=0.25)
    yield row("Peak memory of the largest worker", {OURS: [largest], "one process": runs["one process"][:1]}, "peak")
