"""Measures detect-eval against the evaluators that read files."""

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from cluster import dask
from csv_file import csv_file
from protocols import lvis, panoptic, poses
from tracks import tracks

from extremes import classes, concave, piles
from first_runs import first_runs
from folders import folder_commands, folders
from gates import baselines, failed_gates
from harness import HERE, OURS, RUST_PEERS, agreeing, check_agreement, fail, main, measure, printed_row, row
from reports import comparing, writing
from stand_in import batches


def boxes(bench, workload):
    runs = agreeing(bench.in_turns({name: bench.evaluator(name, workload) for name in (OURS, *RUST_PEERS)}))
    yield row(f"Files to twelve figures, `{workload}`", runs, "total", faster=3)
    yield row(f"The evaluate step, `{workload}`", runs, "evaluate", faster=4)
    yield row(f"Peak memory, `{workload}`", runs, "peak", at_most=2 / 3 if workload == "o365" else 1)


def commands(bench):
    for workload, faster in (("coco", 1.5), ("o365", 2.5)):
        peers = {name: bench.evaluator(name, workload, runs=1) for name in RUST_PEERS}
        runs = bench.in_turns({OURS: bench.command(workload, "--metrics", "coco", "--json", "-"), **peers})
        yield row(f"Whole command, `{workload}`", agreeing(runs), "wall", faster=faster)
    only_coco = bench.command("coco", "--metrics", "coco", "--json", "-")
    runs = bench.in_turns({OURS: bench.command("coco"), "our `--metrics coco`": only_coco})
    yield row("Whole default `eval`, `coco`", runs, "wall", at_most=2)


def masks(bench):
    runs = agreeing(bench.in_turns({name: bench.evaluator(name, "masks") for name in (OURS, *RUST_PEERS)}))
    yield row("Files to twelve figures, `masks`", runs, "total", faster=1.5)
    yield row("Peak memory, `masks`", runs, "peak", at_most=1)


def iou(bench):
    for title, shapes, peer, faster in (
        ("2000 × 2000 boxes", "boxes", "powerboxes", 2),
        ("300 × 300 rotated quads", "quads", "shapely", 100),
    ):
        paths = {name: bench.folder / f"{name}.npy" for name in (OURS, peer)}
        runs = bench.in_turns({name: bench.script("time_iou.py", name, shapes, path) for name, path in paths.items()})
        check_agreement([(name, np.load(path)) for name, path in paths.items()])
        yield row(f"`de.iou`, {title}", runs, "total", faster=faster)


def scale(bench):
    for workload, more in (("coco", "images"), ("dense", "objects")):
        for name, figures in ((OURS, "twelve figures"), ("everything", "every figure")):
            sizes = {OURS: f"{workload}-10x-{more}", f"our `{workload}`": workload}
            runs = bench.in_turns({title: bench.evaluator(name, size) for title, size in sizes.items()})
            yield row(f"Ten times the {more}, {figures}: time", runs, "total", at_most=12)
            yield row(f"Ten times the {more}, {figures}: memory", runs, "peak", at_most=12)


def for_scale(bench):
    ours = [measure(bench.evaluator(OURS, "coco"))]
    for name in ("faster-coco-eval", "pycocotools"):
        runs = agreeing({OURS: ours, name: [measure(bench.evaluator(name, "coco", runs=1))]})
        yield row("Files to twelve figures, `coco`, once", runs, "total")


def gate(bench):
    """On the public barcodes if they are there, and else on the fixtures."""
    public, ours = HERE.parent.parent / "shared/data/barcodes-via-mipt", HERE.parent / "fixtures/barcodes"
    files = [public / "gt/via_project.json", public / "pred/zxing.jsonl"]
    files = files if public.exists() else [ours / "truth.jsonl", ours / "zxing.jsonl"]
    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, "-m", "detect_eval", "gate", *files, "--baseline", Path(empty, "baseline.json")]
        imports = [sys.executable, "-c", "import numpy, shapely"]
        measure([*command, "--update"])
        rounds = [(measure(command, NUMBA_CACHE_DIR=empty), measure(imports)) for _ in range(4 * bench.rounds + 1)]
    runs = dict(zip((OURS, "`import numpy, shapely`"), zip(*rounds, strict=True), strict=True))
    yield row("A small gate, empty cache", runs, "wall", at_most=4)


def report(bench):
    """With photos that fill the report's room for them."""
    photos, out = bench.workload("coco") / "photos", bench.folder / "report"
    if not photos.exists():
        measure([sys.executable, HERE / "photos.py", bench.workload("coco") / "gt.json", photos])
    writing = bench.command("coco", "--images", photos, "--out", out, "--overlays", "0")
    runs = {OURS: [measure(writing)], "our default `eval`": [measure(bench.command("coco"))]}
    yield row("`eval --out`, `coco`, with photos, once", runs, "wall")
    size = (out / "report.html").stat().st_size / 1e6
    yield printed_row("The size of its report", f"{size:.1f} MB", "", "", "under 20 MB", holds=size < 20)
    times = [
        measure([sys.executable, HERE / "time_report.py", out / "report.html"])["total"] for _ in range(bench.rounds)
    ]
    spread = f"{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"
    yield printed_row("Opening it in Chromium", spread, "", "", "under 3 s", holds=statistics.median(times) < 3)


def readers(bench):
    """At the size of COCO's validation set, and at ten times that."""
    script, folders = (sys.executable, HERE / "time_reader.py"), {}
    for images in (50_000, 5_000):
        folders[images] = bench.folder / f"layouts-{images}"
        if not folders[images].exists():
            measure([*script, str(images), folders[images]])
    for layout in sorted(path.name for path in folders[5_000].iterdir()):
        large, usual = (measure([*script, layout, folder]) for folder in folders.values())
        if not large["objects"] == 10 * usual["objects"] > 0:
            fail(f"{layout} gave {large['objects']} objects and {usual['objects']}.")
        title = f"Reading {layout}, {large['objects']:,} objects in {large['peak']:.0f} MB, once"
        yield row(title, {OURS: [large], "a tenth of them": [usual]}, "total", at_most=20)


ROWS = {
    "first_runs": first_runs,
    **{name: lambda bench, name=name: boxes(bench, name) for name in ("coco", "dense", "o365")},
    **{rows.__name__: rows for rows in (commands, masks, iou, scale, for_scale, gate, report)},
    **{rows.__name__: rows for rows in (classes, piles, concave)},
    **{rows.__name__: rows for rows in (poses, lvis, panoptic, tracks)},
    "batches": batches,
    **{rows.__name__: rows for rows in (writing, comparing)},
    **{rows.__name__: rows for rows in (folders, folder_commands, csv_file)},
    "baselines": baselines,
    "failed_gates": failed_gates,
    "dask": dask,
}


if __name__ == "__main__":
    sys.exit(main(ROWS, (HERE / "peers.txt").read_text().split(), on_request={"readers": readers}))
