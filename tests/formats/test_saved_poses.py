"""Keypoints through the writers."""

import json

import pytest
import yaml
from stick_figures import eight_figures, eight_of, hard_poses

import detect_eval as de

from helpers import says
from reference import run_reference

FACTS = {"keypoints": ["tip", "<b>: mid", "end"], "skeleton": [[1, 2], [2, 3]]}


def with_usual_areas(truth):
    records = [own | {"area": own["bbox"][2] * own["bbox"][3] * 0.53} for own in truth["annotations"]]
    return truth | {"annotations": records}


def named(truth):
    return truth | {"categories": [truth["categories"][0] | FACTS]}


@pytest.mark.parametrize(("to", "name"), [("coco", "{}.json"), ("native", "{}.jsonl"), ("yolo", "{}")])
def test_figures_are_kept(to, name, tmp_path):
    truth, results = hard_poses(1, boxes=to == "yolo", crowds=to != "yolo")
    truth = with_usual_areas(truth) if to == "yolo" else truth
    paths = [tmp_path / name.format(side) for side in ("gt", "pred")]
    for side, path in zip((truth, truth | {"annotations": results}), paths, strict=True):
        de.load(side).save(path, to)
    # YOLO has no sizes, which the truth's own file gives.
    result = de.evaluate(truth if to == "yolo" else paths[0], paths[1], geometry="keypoints")
    assert eight_figures(result) == pytest.approx(eight_of(run_reference(truth, results, "keypoints")), abs=1e-12)


def test_coco_keeps_every_field_and_pycocotools_reads_it(tmp_path):
    truth, results = hard_poses(2, 3)
    assert de.load(named(truth)).save(tmp_path / "gt.json") == de.load(results).save(tmp_path / "pred.json") == []
    assert [json.loads((tmp_path / file).read_text()) for file in ("gt.json", "pred.json")] == [named(truth), results]


def test_a_pose_without_an_area_gets_the_one_that_oks_takes(tmp_path):
    truth, _ = hard_poses(2)
    bare = truth | {"annotations": [{key: own[key] for key in own.keys() - {"area"}} for own in truth["annotations"]]}
    assert says(" ".join(de.load(bare).save(tmp_path / "gt.json")), "area", "OKS")
    written = json.loads((tmp_path / "gt.json").read_text())
    assert written["annotations"] == with_usual_areas(truth)["annotations"]
    assert (written["categories"][0]["keypoints"][0], [1, 2] in written["categories"][0]["skeleton"]) == ("nose", True)


def test_yolo_states_its_keypoints_and_what_it_lost(tmp_path):
    truth, _ = hard_poses(2, 3, crowds=False)
    losses = " ".join(de.load(named(truth)).save(tmp_path / "out", "yolo"))
    assert says(losses, "skeleton", "by which OKS measures")
    settings = yaml.safe_load((tmp_path / "out/data.yaml").read_text())
    assert (settings["kpt_shape"], settings["kpt_names"]) == ([3, 3], {0: FACTS["keypoints"]})
    row = list(map(float, (tmp_path / "out/labels/1.txt").read_text().split("\n")[0].split()))
    given = truth["annotations"][0]["keypoints"]
    assert row[5:] == [number / unit for number, unit in zip(given, [400, 320, 1] * 3, strict=True)]


@pytest.mark.parametrize("to", ["csv", "voc", "dota", "cvat", "label-studio"])
def test_the_others_say_that_they_lose_them(to, tmp_path):
    found = de.Evaluator()
    found.add("a.jpg", {"keypoints": [[[10, 20], [30, 50]]], "labels": ["cat"]}, [], width=100, height=100)
    losses = " ".join(found.truth.save(tmp_path / "out", to))
    assert says(losses, f"{to} has no keypoints: left out those of 1 shape", "around the keypoints")
    assert de.load(tmp_path / "out", format=to).xyxy[0] == pytest.approx([10, 20, 30, 50])


def test_boxes_that_are_asked_for_come_alone(tmp_path):
    de.load(hard_poses(1)[0]).save(tmp_path / "gt.jsonl", geometry="box")
    assert de.load(tmp_path / "gt.jsonl").keypoints.shape[1] == 0
