"""Keypoints, LVIS and panoptic quality, against the evaluators in Rust that have them."""

import subprocess
import sys

from harness import HERE, OURS, RUNS_IN_A_PROCESS, agreeing, row

PEERS = "hotcoco", "vernier"


def _written(bench, name, script, *sizes):
    folder = bench.folder / f"{name}-{bench.seed}"
    if not (folder / "pred.json").exists():
        print(f"(writing the workload {name})", file=sys.stderr)
        subprocess.run([sys.executable, HERE / script, folder, *map(str, (bench.seed, *sizes))], check=True)
    return folder


def _rows(bench, protocol, name, folder):
    arguments = protocol, folder, str(RUNS_IN_A_PROCESS)
    runs = agreeing(bench.in_turns({own: bench.script("time_protocol.py", own, *arguments) for own in (OURS, *PEERS)}))
    yield row(f"Files to figures, `{name}`", runs, "total", faster=2)
    yield row(f"Peak memory, `{name}`", runs, "peak", at_most=1)


def poses(bench):
    for name, predictions in (("poses", 20), ("few-poses", 5)):
        yield from _rows(bench, "poses", name, _written(bench, name, "poses.py", 10_000, predictions))


def lvis(bench):
    yield from _rows(bench, "lvis", "lvis", bench.workload("lvis"))


def panoptic(bench):
    yield from _rows(bench, "panoptic", "panoptic", _written(bench, "panoptic", "panoptic.py", 5_000))
