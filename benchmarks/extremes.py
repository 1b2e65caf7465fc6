"""Inputs of an unusual form, each against the usual form of the same work: many classes, piles and concave outlines."""

import json
import sys

from harness import OURS, check_agreement, measure, row

_FROM_PYTHON = "import sys, detect_eval as de; de.evaluate(*sys.argv[1:3], geometry=sys.argv[3]).to_dict()"
_BY_SHAPELY = """
import json, sys, numpy as np, shapely, detect_eval as de
sides = (json.load(open(path)) for path in sys.argv[1:])
records = next(sides)["annotations"][:200], next(sides)[:200]
rings = ([[np.reshape(ring, (-1, 2)) for ring in record["segmentation"]] for record in side] for side in records)
a, b = (np.array([shapely.MultiPolygon(list(map(shapely.Polygon, own))) for own in side]) for side in rings)
a, b = a[shapely.is_valid(a)], b[shapely.is_valid(b)]
shared = shapely.area(shapely.intersection(a[:, None], b))
theirs = shared / (shapely.area(a)[:, None] + shapely.area(b) - shared)
print(json.dumps({"ours": de.iou(a, b).tolist(), "theirs": theirs.tolist()}))
"""


def _ways(bench, workload, geometry="auto"):
    """The commands that give every default figure."""
    folder, command = bench.workload(workload), bench.command(workload, "--geometry", geometry)
    return {
        "`eval`": command,
        "`eval --json`": [*command, "--json", bench.folder / f"{workload}.json", "--force"],
        "from Python": [sys.executable, "-c", _FROM_PYTHON, folder / "gt.json", folder / "pred.json", geometry],
    }


def _check_with_a_peer(bench, workload):
    ours = json.loads((bench.folder / f"{workload}.json").read_text())["coco"]["stats"]
    check_agreement([(OURS, ours), ("hotcoco", measure(bench.evaluator("hotcoco", workload, runs=1))["stats"])])


def classes(bench):
    many, few = _ways(bench, "20000-classes"), _ways(bench, "80-classes")
    for way in many:
        runs = bench.in_turns({OURS: many[way], "80 classes": few[way]})
        yield row(f"20,000 classes, {way}: CPU time", runs, "cpu", at_most=3)
        yield row(f"20,000 classes, {way}: memory", runs, "peak", at_most=3)
    _check_with_a_peer(bench, "80-classes")


def piles(bench):
    many, few = _ways(bench, "50-piles"), _ways(bench, "3-piles")
    for way in many:
        runs = {OURS: [measure(many[way])], "3 such images": [measure(few[way])]}
        yield row(f"50 piles of 700 × 700 boxes, {way}, once: memory", runs, "peak", at_most=1.5)
    yield row("The time of the last", runs, "wall", at_most=50 / 3)
    _check_with_a_peer(bench, "50-piles")


def concave(bench):
    polygons, masks = (_ways(bench, "concave", geometry) for geometry in ("polygon", "mask"))
    for ways in (polygons, masks):
        ways["`eval --metrics coco`"] = [*ways["`eval`"], "--metrics", "coco"]
    for way in polygons:
        runs = bench.in_turns({OURS: polygons[way], "`--geometry mask`": masks[way]})
        yield row(f"Concave outlines as polygons, {way}", runs, "wall", at_most=2)
    folder = bench.workload("concave")
    ious = measure([sys.executable, "-c", _BY_SHAPELY, folder / "gt.json", folder / "pred.json"])
    check_agreement([(OURS, ious["ours"]), ("Shapely", ious["theirs"])])
