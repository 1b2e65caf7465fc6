"""The gate on `coco`, as whole commands beside a plain `eval`.

As a program it writes the worse runs: python benchmarks/gates.py PRED FOLDER
"""

import json
import random
import sys
from pathlib import Path

from harness import OURS, check_agreement, fail, measure, printed_row, row

EVAL = "our default `eval`"
FAULTS = {
    "few": "five images' finds lost",
    "shifted": "every box shifted",
    "thinned": "a third of the predictions dropped",
    "scrambled": "every score drawn anew",
}


def write_worse_runs(source, folder):
    found, rng = json.loads(source.read_text()), random.Random(0)
    images = set(list(dict.fromkeys(own["image_id"] for own in found if own["score"] > 0.8))[:5])
    runs = {
        "few": (own for own in found if own["image_id"] not in images or own["score"] < 0.3),
        "shifted": (own | {"bbox": [own["bbox"][0] + 4, own["bbox"][1] + 4, *own["bbox"][2:]]} for own in found),
        "thinned": (own for own in found if rng.random() > 1 / 3),
        "scrambled": (own | {"score": rng.random()} for own in found),
    }
    for name, records in runs.items():
        (folder / f"{name}.json").write_text(json.dumps(list(records)))


def worse_run(bench, name):
    folder = bench.workload("coco")
    if not (folder / f"{name}.json").exists():
        measure([sys.executable, __file__, folder / "pred.json", folder])
    return folder / f"{name}.json"


def gate_command(bench, predictions, *flags):
    files = bench.workload("coco") / "gt.json", predictions, "--baseline", bench.folder / "baseline.json"
    return [sys.executable, "-m", "detect_eval", "gate", *files, *flags]


def baselines(bench):
    path, same, worse = bench.folder / "baseline.json", bench.workload("coco") / "pred.json", worse_run(bench, "few")
    commands = {
        "A first `gate --update`": gate_command(bench, same, "--update"),
        "A `gate` that passes": gate_command(bench, same),
        "`gate --update` over a baseline": gate_command(bench, worse, "--update"),
        EVAL: bench.command("coco"),
    }
    rounds = []
    for _ in range(bench.rounds):
        path.unlink(missing_ok=True)
        rounds.append({title: measure(command) for title, command in commands.items()})
    stored = json.loads(path.read_text())["figures"]["coco.ap"]
    evaluated = measure([*bench.command("coco")[:-1], worse, "--metrics", "coco", "--json", "-"])["stats"][0]
    # A baseline keeps six digits, and breaks ties between scores in an order of its own.
    check_agreement([("the baseline", stored), ("eval", evaluated)], 1e-5)
    for title in list(commands)[:-1]:
        runs = {OURS: [own[title] for own in rounds], EVAL: [own[EVAL] for own in rounds]}
        yield row(f"{title}, `coco`", runs, "wall", at_most=2)
    size = path.stat().st_size / 1e6
    yield printed_row("The size of its baseline", f"{size:.1f} MB", "", "", "at most 10 MB", holds=size <= 10)


def failed_gates(bench):
    out = bench.folder / "failed-gate"
    reports = "--out", out, "--markdown", bench.folder / "gate.md", "--junit", bench.folder / "gate.xml"
    (bench.folder / "baseline.json").unlink(missing_ok=True)
    measure(gate_command(bench, bench.workload("coco") / "pred.json", "--update"))
    for name, fault in FAULTS.items():
        command = gate_command(bench, worse_run(bench, name), *reports)
        rounds = [(measure(command, expected=1), measure(bench.command("coco"))) for _ in range(bench.rounds)]
        if "FAILED" not in (out / "report.html").read_text("utf-8") or not any(out.glob("changes/*.png")):
            fail(f"The gate wrote no report or no overlays for {fault}.")
        runs = dict(zip((OURS, EVAL), zip(*rounds, strict=True), strict=True))
        yield row(f"A gate that fails, with its reports, `coco`, {fault}", runs, "wall", at_most=4)
        yield row("Peak memory of that", runs, "peak")


if __name__ == "__main__":
    write_worse_runs(*map(Path, sys.argv[1:]))
