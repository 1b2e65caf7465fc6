"""The metric and the similarity of the docs, each added to a copy of the package as one file and one line."""

import json
import os
import re
import shutil

import pytest

from helpers import ROOT, box, native, python

# Each object is 30 by 40, so its diagonal is 50.
TRUTH = {"a": [box(0, 0, 30, 40)], "b": [box(100, 0, 130, 40)], "c": [box(0, 100, 30, 140)]}
# Moved by 5, by 10, and by 35, which leaves the last apart from its object.
FOUND = {
    "a": [box(3, 4, 33, 44, score=0.9)],
    "b": [box(106, 8, 136, 48, score=0.8)],
    "c": [box(35, 100, 65, 140, score=0.7)],
}
WORSE = FOUND | {"b": [box(109, 12, 139, 52, score=0.8)]}  # by 15


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Runs Python with the copy, in a folder that has the three files."""
    folder = tmp_path_factory.mktemp("extended")
    package = shutil.copytree(ROOT / "detect_eval", folder / "detect_eval")
    toys = re.findall(r"```python (\w+)/(\w+)\.py\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"), re.S)
    assert [layer for layer, *_ in toys] == ["metrics", "similarity"]
    for layer, name, code in toys:
        (package / layer / f"{name}.py").write_text(code, "utf-8")
        registry = package / layer / "registry.py"
        registry.write_text(registry.read_text("utf-8").replace("\n]\n", f'\n    "{name}",\n]\n', 1), "utf-8")
    for name, side in {"gt": TRUTH, "found": FOUND, "worse": WORSE}.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, native(side))))
    return lambda *arguments: python(*arguments, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder)})


@pytest.fixture
def command(extended):
    def command(line):
        done = extended("-m", "detect_eval", *line.split())
        return done.returncode, json.loads(done.stdout) if line.endswith("--json -") else done.stdout + done.stderr

    return command


def test_a_metric_is_in_the_json_and_the_summary(command):
    _, report = command("eval gt.jsonl found.jsonl --metrics drift --json -")
    assert (report["drift"], "tp" in report) == ({"worst": 10}, False)
    assert re.search(r"(?m)^drift\.worst +10\.000$", command("eval gt.jsonl found.jsonl")[1])


def test_a_gate_knows_its_range_its_direction_and_its_tolerance(command):
    assert command("gate gt.jsonl found.jsonl --require drift.worst<=12 --baseline b.json --update")[0] == 0
    status, report = command("gate gt.jsonl worse.jsonl --require drift.worst<=12 --baseline b.json --json -")
    checks = [(one["rule"], one["value"], one["status"]) for one in report["checks"] if one["figure"] == "drift.worst"]
    assert (status, checks) == (
        1,
        [("drift.worst<=12", 15, "failed"), ("drift.worst rises by at most 1 beyond noise", 15, "failed")],
    )
    status, said = command("gate gt.jsonl found.jsonl --require drift.worst>=0")
    assert (status, "cannot fail" in said) == (2, True)


def test_compare_ranks_by_it(command):
    _, report = command("compare gt.jsonl worse.jsonl found.jsonl --rank-by drift.worst --resamples 100 --json -")
    assert report["ranking"] == ["found", "worse"]


def test_a_similarity_takes_the_place_of_iou_also_where_boxes_are_apart(command):
    _, report = command("eval gt.jsonl found.jsonl --geometry centre --iou 0.25 --json -")
    assert (report["inputs"]["geometry"], report["tp"], report["drift"]["worst"]) == ("centre", 3, 35)
    # The similarities are 0.9, 0.8 and 0.3.
    assert report["sweep"]["f1_auc"] == pytest.approx(2 / 3)
    assert (report["voc"]["map"], report["coco"]["ap50"]) == pytest.approx((1, 67 / 101))
    rule = "gate gt.jsonl found.jsonl --iou 0.25 --require recall>=1"
    assert [command(f"{rule} {flags}")[0] for flags in ("--geometry centre", "")] == [0, 1]


def test_both_work_in_python_and_on_dask(extended):
    pytest.importorskip("distributed")
    program = """if True:
        import distributed, detect_eval as de
        sides, options = ("gt.jsonl", "found.jsonl"), {"geometry": "centre", "iou": 0.25}
        with distributed.LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
            there = de.evaluate(*sides, scheduler=cluster, **options)
        here = de.evaluate(*sides, **options)
        print(there.drift.worst, there.tp, there.to_dict() == here.to_dict(), "<dt>drift.worst</dt>" in here.to_html())
        print(de.gate(there, require="drift.worst<35").status)"""
    done = extended("-c", program)
    assert done.stdout.split() == ["35.0", "3", "True", "True", "failed"], done.stderr
