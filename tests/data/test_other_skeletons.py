"""COCO's sigmas are for COCO's points, not for any 17."""

import json

import pytest

import detect_eval as de

from helpers import FIXTURES, refusal

TRUTH, FOUND = (FIXTURES / "poses" / name for name in ("truth.json", "found.json"))


def renamed(rename):
    truth = json.loads(TRUTH.read_text("utf-8"))
    for category in truth["categories"]:
        category["keypoints"] = rename(category["keypoints"])
    return truth


def test_another_skeleton_of_17_points_needs_its_sigmas():
    animal = renamed(lambda names: ["left_eye", "right_eye", "nose", "neck", "root_of_tail", *names[5:]])
    assert "--sigmas" in refusal(de.evaluate, animal, FOUND)
    assert de.evaluate(animal, FOUND, sigmas=[0.05] * 17).tp
    assert de.evaluate(animal, FOUND, as_written=True).coco.ap == de.evaluate(TRUTH, FOUND).coco.ap


@pytest.mark.parametrize(
    "rename",
    [
        lambda names: [name[0] + name.rpartition("_")[2][:3] for name in names],
        lambda _: [f"point{n}" for n in range(17)],
    ],
    ids=["shortened", "numbered"],
)
def test_other_spellings_are_cocos(rename):
    assert de.evaluate(renamed(rename), FOUND).coco.ap == de.evaluate(TRUTH, FOUND).coco.ap
