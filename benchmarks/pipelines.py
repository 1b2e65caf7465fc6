"""Measures the evaluator against the metrics of training loops."""

import statistics
import sys

from harness import HERE, OURS, agreeing, main, printed_row, row

PEERS = ("supervision", "torchmetrics", "torchmetrics on faster-coco-eval")
MICROSECONDS_TO_ADD = 50
# The peers compute in float32.
TOLERANCE = 1e-4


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


if __name__ == "__main__":
    packages = ["supervision", "torchmetrics", "faster-coco-eval", "pycocotools", "torch"]
    sys.exit(main({"streaming": streaming}, packages))
