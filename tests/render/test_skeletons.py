"""Where poses are compared, pictures show skeletons."""

import numpy as np
import pytest
from stick_figures import BENT, bent, bent_truth

import detect_eval as de
from detect_eval.render.marks import FALSE_ALARM, FOUND, FOUND_TRUTH, IGNORED, MISSED

# The middles of the lines from the first point to the second, the second to the third, and the third to the first.
FIRST_LIMB, SECOND_LIMB, NO_LIMB = (100, 200), (200, 300), (200, 200)


def inked(picture, style, *places):
    near = np.abs(np.asarray(picture, int) - style.colour).max(axis=2) < 40
    return [bool(near[max(y - 14, 0) : y + 14, max(x - 14, 0) : x + 14].any()) for x, y in places]


def drawn(truth, found, **options):
    return de.evaluate(truth, found, **{"geometry": "keypoints", "sigmas": [0.05] * 3} | options).overlay("a")


def test_each_outcome_has_the_limbs_of_its_class():
    places = FIRST_LIMB, SECOND_LIMB, NO_LIMB
    assert inked(drawn(bent_truth(), [bent(score=1)]), FOUND, *places) == [True, True, False]
    assert inked(drawn(bent_truth(), []), MISSED, *places) == [True, True, False]
    other = drawn(bent_truth(), [bent(score=1, category_id=2)])
    assert inked(other, FALSE_ALARM, FIRST_LIMB, NO_LIMB) == [False, True]


def test_without_a_skeleton_the_points_stand_alone():
    picture = drawn(bent_truth(skeletons=False), [])
    assert inked(picture, MISSED, *BENT, FIRST_LIMB, SECOND_LIMB, NO_LIMB) == [True] * 3 + [False] * 3


def test_seventeen_points_get_cocos_skeleton():
    points = np.zeros((17, 3))
    points[[5, 7, 16]] = np.c_[BENT, [2, 2, 2]]  # a shoulder, its elbow, and an ankle
    picture = drawn(bent_truth(skeletons=False, keypoints=points.ravel().tolist()), [], sigmas=None)
    assert inked(picture, MISSED, FIRST_LIMB, SECOND_LIMB, BENT[2]) == [True, False, True]


def test_points_that_are_not_there_are_left_out():
    truth = bent_truth(keypoints=[100, 100, 2, 100, 300, 1, 300, 300, 0])
    assert inked(drawn(truth, []), MISSED, FIRST_LIMB, SECOND_LIMB, BENT[2]) == [True, False, False]
    # A prediction's third number hides nothing.
    picture = drawn(bent_truth(), [bent(keypoints=[0, 0, 0, 100, 300, 0, 300, 300, 0], score=1)])
    assert inked(picture, FOUND, (0, 0), (50, 150), SECOND_LIMB) == [False, False, True]
    assert inked(picture, FOUND_TRUTH, FIRST_LIMB) == [True]


@pytest.mark.parametrize(
    ("fields", "geometry", "style"), [({"keypoints": [0] * 9}, "keypoints", IGNORED), ({}, "box", MISSED)]
)
def test_the_box_stands_in_without_points_or_where_boxes_are_scored(fields, geometry, style):
    picture = drawn(bent_truth(**fields), [], geometry=geometry, **{"sigmas": None} if geometry == "box" else {})
    assert inked(picture, style, (50, 200), FIRST_LIMB) == [True, False]


def test_a_gate_draws_the_earlier_pose_beside_the_present_one(tmp_path):
    def judged(found, **options):
        result = de.evaluate(bent_truth(), found, sigmas=[0.05] * 3)
        return de.gate(result, baseline=tmp_path / "baseline.json", **options)

    judged([bent(keypoints=[102, 100, 1, 100, 303, 1, 300, 301, 1], score=1)], update=True)
    picture = judged([bent(keypoints=[400, 100, 1, 400, 300, 1, 600, 300, 1], score=1)]).overlay("a")
    assert inked(picture, FOUND, FIRST_LIMB, (300, 200)) == [True, False]
    assert inked(picture, FALSE_ALARM, (400, 200), (648 + 400, 200)) == [False, True]
