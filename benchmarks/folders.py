"""Folders with a file an image, against reading or parsing their files, and against the same data as COCO files."""

import sys

from harness import HERE, OURS, check_agreement, fail, measure, row

SCRIPT = (sys.executable, HERE / "time_folder.py")
FLOORS = {"bytes": "`Path.read_bytes`", "xml": "`ElementTree.parse`", "json": "`json.loads`"}
# YOLO's rows have six digits, and mark no crowds.
AP_TOLERANCE = 0.005


def written(bench):
    workload = bench.workload("coco")
    if not (workload / "folders/data-set/data.yaml").exists():
        measure([*SCRIPT, "write", workload, workload / "folders"])
    return workload / "folders"


def folders(bench):
    top, counts = written(bench), set()
    for title, given, files, floor, at_most in (
        ("YOLO files", "yolo", "yolo", "bytes", 2),
        ("YOLO files beside their images and names", "data-set/labels/val", "yolo", "bytes", 2),
        ("YOLO files of 100 scored rows", "yolo-scored", "yolo-scored", "bytes", 2),
        ("VOC files", "voc", "voc", "xml", 2),
        ("LabelMe files", "labelme", "labelme", "json", None),
    ):
        runs = bench.in_turns({OURS: [*SCRIPT, OURS, top / given], FLOORS[floor]: [*SCRIPT, floor, top / files]})
        counts |= {run["count"] for run in runs[OURS] if given != "yolo-scored"}
        if len(counts) > 1:
            fail(f"The folders of one truth gave {counts} objects.")
        yield row(f"`de.load` of 5,000 {title}", runs, "total", at_most=at_most)


def folder_commands(bench):
    top, as_coco = written(bench), bench.command("coco")
    expected = measure([*as_coco, "--metrics", "coco", "--json", "-"])["stats"][:3]
    for title, truth in (("", "yolo"), (", with sizes from the photos", "data-set/labels/val")):
        command = [sys.executable, "-m", "detect_eval", "eval", top / truth, top / "yolo-scored"]
        found = measure([*command, "--metrics", "coco", "--json", "-"])["stats"][:3]
        check_agreement([("COCO files", expected), ("YOLO folders", found)], AP_TOLERANCE)
        runs = bench.in_turns({OURS: command, "ours on COCO files": as_coco})
        yield row(f"`eval` of `coco` as YOLO folders{title}", runs, "wall", at_most=1.5)
