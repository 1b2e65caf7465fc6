"""The predictions of ``coco`` as one CSV file, against Python's reader, which only splits it.

Usage: python benchmarks/csv_file.py detect-eval|csv FILE
       python benchmarks/csv_file.py write PREDICTIONS FILE
"""

import csv
import json
import sys
from pathlib import Path

from harness import OURS, fail, measure, row

SCRIPT = (sys.executable, __file__)


def csv_file(bench):
    path = bench.workload("coco") / "pred.csv"
    if not path.exists():
        measure([*SCRIPT, "write", path.with_suffix(".json"), path])
    runs = bench.in_turns({OURS: [*SCRIPT, OURS, path], "`csv.reader`": [*SCRIPT, "csv", path]})
    if len(counts := {run["count"] for measured in runs.values() for run in measured}) > 1:
        fail(f"The CSV file gave {counts} rows.")
    yield row("`de.load` of `coco`'s predictions as CSV", runs, "total")


def write(predictions, path):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["filename", "class", "score", "left", "top", "width", "height"])
        for record in json.loads(predictions.read_bytes()):
            names = f"{record['image_id']:012d}.jpg", f"class{record['category_id']}"
            writer.writerow([*names, record["score"], *record["bbox"]])


def count_rows(path):
    with path.open(newline="") as file:
        return sum(1 for _ in csv.reader(file)) - 1


if __name__ == "__main__":
    from time_folder import timed

    import detect_eval as de

    name, *paths = sys.argv[1], *map(Path, sys.argv[2:])
    if name == "write":
        write(*paths)
    else:
        print(json.dumps(timed(lambda: len(de.load(*paths)) if name == OURS else count_rows(*paths))))
