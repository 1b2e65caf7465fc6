"""Keypoints, tracks, sequences and facts about classes stay with their records, whatever is done to a table."""

from dataclasses import replace

import numpy as np

from detect_eval.data.merging import merge
from detect_eval.data.plan import make_plan
from detect_eval.data.refs import Ref
from detect_eval.data.settings import Settings
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table

NAN = np.nan


def frame(number, tracks=None, points=0, label="person"):
    """One image of 200 by 100, with two normalised boxes. Point p of record r is at (r + p) / 10 both ways."""
    images = replace(Images.without_sizes([Ref(f"{number}.jpg")]), sizes=np.array([[200.0, 100.0]]))
    shapes, given = Shapes.from_boxes(np.array([[0, 0, 0.5, 0.5], [0.5, 0.5, 1, 1]])), {}
    if tracks:
        images = replace(images, sequences=np.array(["hall"], object), frames=np.array([number], object))
        keypoints = np.array([[[(row + p) / 10, (row + p) / 10, 2] for p in range(points)] for row in (0, 1)])
        shapes = replace(shapes, keypoints=keypoints)
        given = {"track": np.array(tracks), "class_facts": {Ref(label): {"frequency": "rare"}}}
    columns = {"classes": (Ref(label),), "label": np.zeros(2, np.int64), "score": np.array([0.2, 0.9])}
    return Table.of(f"{number}", images, np.zeros(2, np.int64), shapes, normalised=True, **columns, **given)


def test_files_with_and_without_them_merge():
    table = merge([frame(3, [7, 8], 1), frame(1), frame(2, [8, 9], 2)], "all")
    assert table.track.tolist() == [7, 8, -1, -1, 8, 9]
    assert (table.images.sequences.tolist(), table.images.frames.tolist()) == (["hall", None, "hall"], [3, None, 2])
    x = [[0, NAN], [0.1, NAN], [NAN, NAN], [NAN, NAN], [0, 0.1], [0.1, 0.2]]
    np.testing.assert_equal(table.shapes.keypoints[..., 0], x)
    assert table.class_facts == {Ref("person"): {"frequency": "rare"}}


def test_pairing_renames_scales_and_drops_them_with_their_records():
    side = merge([frame(2, [7, 8], 1), frame(1, [8, 9], 1)], "all")
    settings = Settings(min_score=0.5, class_map={"person": "human"}, sigmas=(0.1,))
    paired = make_plan(side, side, settings, "keypoints").apply(side, side)
    found = paired.predictions
    assert (found.track.tolist(), found.images.frames[found.image].tolist()) == ([8, 9], [2, 1])
    assert found.shapes.keypoints.tolist() == [[[20, 10, 2]]] * 2
    assert paired.truth.class_facts == {Ref("human"): {"frequency": "rare"}}
    part = found.onto(np.array([0, -1]))
    assert (part.track.tolist(), part.shapes.divided_by(np.array([[200, 100]])).keypoints.tolist()) == (
        [9],
        [[[0.1, 0.1, 2]]],
    )
