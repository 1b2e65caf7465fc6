"""Measures the evaluator against the metrics of training loops, and a Dask cluster against one process."""

import resource
import statistics
import sys

from harness import HERE, OURS, agreeing, fail, main, measure, megabytes, printed_row, row

PEERS = ("supervision", "torchmetrics", "torchmetrics on faster-coco-eval")
MICROSECONDS_TO_ADD = 50
# The peers compute in float32.
TOLERANCE = 1e-4
WORKERS = 4


def streaming(bench):
    script, folder = HERE / "time_streaming.py", bench.workload("coco")
    names = OURS, "tensors", "everything", *PEERS
    runs = agreeing(bench.in_turns({name: [sys.executable, script, name, folder] for name in names}), TOLERANCE)
    for name, kind in ((OURS, "arrays"), ("tensors", "tensors")):
        times = [run["add"] for run in runs[name]]
        cost = f"{statistics.median(times):.0f} µs ({min(times):.0f} to {max(times):.0f})"
        title, target = f"`add`, 100 boxes and their truth, as {kind}", f"under {MICROSECONDS_TO_ADD} µs"
        yield printed_row(title, cost, "", "", target, holds=statistics.median(times) < MICROSECONDS_TO_ADD)
    for peer in PEERS:
        yield row("Stream `coco`, then COCO's figures", {name: runs[name] for name in (OURS, peer)}, "total", faster=10)
    yield row("Stream `coco`, then every figure", {name: runs[name] for name in ("everything", *PEERS)}, "total")


def own_peak():
    return megabytes(resource.getrusage(resource.RUSAGE_SELF))


def dask(bench):
    """Once, as it takes minutes. With no limit on memory, so that no worker spills to disk and looks smaller."""
    from distributed import Client, LocalCluster

    folder = bench.workload("o365-10x-parts")
    command = [sys.executable, "-m", "detect_eval", "eval", folder / "gt", folder / "pred", "--json", "-"]
    alone = measure(command)
    options = {"threads_per_worker": 1, "memory_limit": None, "dashboard_address": "127.0.0.1:0", "silence_logs": 40}
    with LocalCluster(n_workers=WORKERS, **options) as cluster, Client(cluster) as client:
        shared = measure([*command, "--scheduler", cluster.scheduler_address])
        worker = {"peak": max(client.run(own_peak).values())}
    if differing := [key for key in alone.keys() - {"wall", "peak"} if alone[key] != shared[key]]:
        fail(f"The cluster and one process disagree on {', '.join(differing)}.")
    for title, ours, key in (
        (f"Ten times `o365` on {WORKERS} workers, every figure, once", shared, "wall"),
        ("Peak memory of the largest worker", worker, "peak"),
        ("Peak memory of the client", shared, "peak"),
    ):
        yield row(title, {OURS: [ours], "one process": [alone]}, key)


if __name__ == "__main__":
    packages = ["supervision", "torchmetrics", "faster-coco-eval", "pycocotools", "torch", "distributed"]
    sys.exit(main({"streaming": streaming, "dask": dask}, packages))
