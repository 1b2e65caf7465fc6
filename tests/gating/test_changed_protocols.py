"""A gate notices a change in whatever a benchmark's truth excuses, and takes nothing else for one."""

import json

import pytest

import detect_eval as de

from helpers import FIXTURES, box, refusal

LVIS, POSES = ([FIXTURES / name / side for side in ("truth.json", "found.json")] for name in ("lvis", "poses"))


@pytest.fixture
def held(tmp_path):
    def held(before, now):
        de.gate(before, baseline=tmp_path / "baseline.json", update=True)
        return de.gate(now, baseline=tmp_path / "baseline.json")

    return held


@pytest.mark.parametrize(("key", "ids"), [("neg_category_ids", []), ("not_exhaustive_category_ids", [1])])
def test_other_lists_of_classes_are_a_changed_truth(key, ids, held):
    truth = json.loads(LVIS[0].read_text("utf-8"))
    truth["images"][0][key] = ids
    judged = held(de.evaluate(*LVIS), de.evaluate(truth, LVIS[1]))
    assert (judged.status, [own.image for own in judged.changed_truth]) == ("not_judged", ["kitchen.jpg"])


def test_other_ids_for_the_same_classes_are_none(held):
    truth, found = (json.loads(path.read_text("utf-8")) for path in LVIS)
    for own, key in ((truth["categories"], "id"), (truth["annotations"], "category_id"), (found, "category_id")):
        for record in own:
            record[key] += 10
    for image in truth["images"]:
        for key in ("neg_category_ids", "not_exhaustive_category_ids"):
            image[key] = [own + 10 for own in image[key]]
    assert held(de.evaluate(*LVIS), de.evaluate(truth, found)).status == "passed"


@pytest.mark.parametrize("caps", [(100, None), (None, 100)])
def test_cocos_cap_is_not_that_of_lvis(caps, held):
    assert "--max-dets" in refusal(held, *(de.evaluate(*LVIS, max_dets=cap) for cap in caps))


def test_the_figure_of_open_images_does_not_drop_out_unsaid(held, write):
    truth = FIXTURES / "open_images" / "boxes.csv"
    rows = "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\nsofa,Cat,0.9,0.1,0.4,0.2,0.6\npark,Dog,0.8,0.5,0.8,0.4,0.9\n"
    before = de.evaluate(truth, write("before.csv", f"{rows}park,Flower,0.9,0.05,0.15,0.7,0.8\n"))
    # It loses the group, which only this figure counts, and has a weak box of a class that nobody checked.
    judged = held(before, de.evaluate(truth, write("now.csv", f"{rows}sofa,Flower,0.01,0.7,0.8,0.1,0.2\n")))
    assert (judged.status, "open_images.map" in judged.not_judged[0]) == ("not_judged", True)


@pytest.mark.parametrize(("rest", "status"), [("0,1,1", "not_judged"), ("0,12,1", "passed")])
def test_a_distractor_is_not_a_pedestrian_that_does_not_count(rest, status, held, write):
    def tracked(folder, rest):
        truth = "".join(f"{frame},1,10,10,30,60,1,1,1\n{frame},2,99,10,30,60,{rest}\n" for frame in (1, 2, 3))
        found = "".join(f"{frame},1,11,10,30,60,1,-1,-1,-1\n" for frame in (1, 2, 3))
        return de.evaluate(write(f"{folder}/gt.txt", truth), write(f"{folder}/found.txt", found))

    assert held(tracked("before", "0,7,1"), tracked("now", rest)).status == status


def test_a_reader_of_texts_that_goes_silent_loses_its_objects(held, evaluate):
    truth = {"a": [box(text="A"), box(20, 0, 30, 10, text="B")]}
    judged = held(evaluate(truth, {"a": [{"text": "B"}]}), evaluate(truth, {"a": []}))
    assert (judged.status, judged.changed_truth, [own.text for own in judged.lost]) == ("failed", (), ["B"])
    assert judged.not_judged == ()


def test_so_does_a_model_of_poses(held):
    before = de.evaluate(*POSES)
    judged = held(before, de.evaluate(POSES[0], []))
    assert (judged.status, judged.changed_truth, len(judged.lost)) == ("failed", (), before.cut.tp)
