"""The ids that supervision and Ultralytics really return, on two sequences of MOT15."""

import numpy as np
import pytest
import supervision as sv
import torch

import detect_eval as de

from helpers import public_data

SEQUENCES = {"TUD-Campus": 71, "TUD-Stadtmitte": 179}
PICTURE = np.zeros((480, 640, 3), np.uint8)


def frames(path, length):
    """Each frame's corners and ids."""
    rows = np.loadtxt(path, delimiter=",")
    for own in (rows[rows[:, 0] == frame] for frame in range(1, length + 1)):
        yield np.hstack([own[:, 2:4], own[:, 2:4] + own[:, 4:6]]), own[:, 1].astype(int)


def of_supervision(boxes, ids):
    return sv.Detections(boxes, confidence=np.ones(len(ids)), tracker_id=ids) if len(ids) else sv.Detections.empty()


def of_ultralytics(boxes, ids, part="boxes"):
    from ultralytics.engine.results import Results

    if part == "obb":
        boxes = np.column_stack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2], np.zeros(len(ids))])
    rows = torch.tensor(np.column_stack([boxes, *[ids] * bool(len(ids)), np.ones(len(ids)), np.zeros(len(ids))]))
    return Results(PICTURE, "clip.mp4", {0: "person"}, **{part: rows})


FORMS = {
    "supervision": of_supervision,
    "ultralytics": of_ultralytics,
    "obb": lambda *frame: of_ultralytics(*frame, "obb"),
    "both": lambda *frame: sv.Detections.from_ultralytics(of_ultralytics(*frame)),
    "tensors": lambda boxes, ids: {"boxes": torch.tensor(boxes), "track_ids": torch.tensor(ids).float()},
}


def figures(result):
    return {name: value for name, value in result.scalars(classes=True).items() if ".classes." not in name}


@pytest.mark.parametrize("form", FORMS)
def test_the_figures_are_those_of_the_files(form):
    folder = public_data("mot15-tud")
    known, added = de.Evaluator(folder / "gt", metrics="tracks"), de.Evaluator(metrics="tracks")
    for name, length in SEQUENCES.items():
        sides = frames(folder / f"gt/{name}/gt/gt.txt", length), frames(folder / f"pred/{name}.txt", length)
        for frame, (truth, found) in enumerate(zip(*sides, strict=True), start=1):
            known.add(FORMS[form](*found), sequence=name, frame=frame)
            added.add(FORMS[form](*truth), FORMS[form](*found), sequence=name, frame=frame)
    expected = figures(de.evaluate(folder / "gt", folder / "pred", metrics="tracks"))
    for run in (known, added):
        assert figures(run.result()) == pytest.approx(expected, abs=1e-6 if form == "both" else 1e-12)
