"""The rows of the commands that do more than evaluate: ``eval --out`` and ``compare``, against a plain ``eval``.

As a program, it writes a second run from a first: python benchmarks/reports.py FIRST SECOND
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness import OURS, check_agreement, fail, measure, row

PLAIN = "a plain `eval`"


def writing(bench):
    with tempfile.TemporaryDirectory() as out:
        runs = bench.in_turns({OURS: bench.command("coco", "--out", out), PLAIN: bench.command("coco")})
        ap = measure(bench.command("coco", "--json", "-"))["stats"][0]
        if f"{ap:.3f}" not in Path(out, "report.html").read_text("utf-8") or len(list(Path(out).glob("*.png"))) != 7:
            fail(f"The report lacks a plot, or the AP of {ap:.3f}.")
    yield row("`eval --out`, `coco`, without photos", runs, "wall", at_most=4)


def comparing(bench):
    folder = bench.workload("coco")
    truth, first, second = (folder / f"{name}.json" for name in ("gt", "pred", "second"))
    if not second.exists():
        measure([sys.executable, __file__, first, second])
    program = sys.executable, "-m", "detect_eval"
    intervals = measure([*program, "compare", truth, first, second, "--json", "-"])["intervals"]
    alone = [measure([*program, "eval", truth, run, "--json", "-"])["stats"][0] for run in (first, second)]
    check_agreement([("compare", [own["coco.ap"]["value"] for own in intervals.values()]), ("eval", alone)])
    runs = bench.in_turns({OURS: [*program, "compare", truth, first, second], PLAIN: bench.command("coco")})
    yield row("`compare` of two runs, `coco`", runs, "wall", at_most=6)


def write_second_run(first, second):
    """The same detector a little worse: its boxes move, and its scores fall."""
    found, rng = json.loads(first.read_text()), np.random.default_rng(1)
    boxes, scores = (np.array([one[key] for one in found]) for key in ("bbox", "score"))
    boxes[:, :2] += rng.normal(0, 0.02, (len(boxes), 2)) * boxes[:, 2:]
    scores *= rng.uniform(0.85, 1, len(scores))
    moved = zip(found, boxes.astype(np.float32).tolist(), scores.astype(np.float32).tolist(), strict=True)
    second.write_text(json.dumps([one | {"bbox": box, "score": score} for one, box, score in moved]))


if __name__ == "__main__":
    write_second_run(*map(Path, sys.argv[1:]))
