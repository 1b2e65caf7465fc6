"""A result for loggers, pandas and notebooks."""

import json
import math
from functools import reduce
from html.parser import HTMLParser

import numpy as np
import pytest

import detect_eval as de

from helpers import FIXTURES, FOUND, TRUTH, box

FACES = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"


def test_scalars_are_plain_numbers_under_their_paths():
    result = de.evaluate(*FACES)
    scalars = result.scalars()
    assert {"tp", "f1", "sweep.f1_auc", "roc.auc", "coco.ap", "voc.map", "confidence.best.score"} <= scalars.keys()
    assert {type(value) for value in scalars.values()} == {int, float}

    def part(section, name):
        return section[name] if isinstance(section, dict) else getattr(section, name)

    np.testing.assert_equal(scalars, {path: reduce(part, path.split("."), result) for path in scalars})
    assert math.isnan(scalars["coco.ap_large"])
    json.dumps(scalars)


def test_scalars_of_classes_come_when_asked_for(evaluate):
    result = evaluate(TRUTH, FOUND)
    assert not any("qr" in path for path in result.scalars())
    scalars = result.scalars("val/", classes=True)
    assert (scalars["val/classes.ean.recall"], scalars["val/sweep.f1_auc"]) == pytest.approx((0.5, 0.6))


def test_a_frame_of_classes(evaluate):
    pytest.importorskip("pandas")
    frame = evaluate(TRUTH, FOUND).to_pandas()
    assert frame[["tp", "fp", "fn"]].to_dict("index") == {
        "ean": {"tp": 1, "fp": 0, "fn": 1},
        "qr": {"tp": 2, "fp": 1, "fn": 0},
    }
    scored = evaluate(
        {"a": [box(label="classes"), box(label="a.b")]}, {"a": [box(label="classes", score=1)]}
    ).to_pandas()
    assert scored["coco.ap"].to_dict() == pytest.approx({"a.b": 0, "classes": 1})


def test_without_classes_the_frame_has_one_row_for_all(evaluate):
    pytest.importorskip("pandas")
    frame = evaluate(TRUTH, FOUND, class_agnostic=True).to_pandas()
    assert (frame.index.tolist(), frame[["tp", "fp", "fn"]].to_numpy().tolist()) == (["all"], [[3, 1, 1]])


def test_a_frame_of_matches(evaluate):
    pytest.importorskip("pandas")
    result = evaluate({"a": [box(text="x"), box(20, 0, 30, 10)]}, {"a": [box(y2=8, score=0.5)]})
    frame = result.to_pandas("matches")
    assert frame[["side", "outcome", "iou", "partner", "x1", "y2"]].to_numpy().tolist() == [
        ["gt", "tp", 0.8, 0, 0, 10],
        ["gt", "fn", 0, -1, 20, 10],
        ["pred", "tp", 0.8, 0, 0, 8],
    ]
    assert (frame["attributes.text"][0], frame["score"][2]) == ("x", 0.5)
    assert evaluate({"a": []}, {"a": []}).to_pandas("matches").empty
    with pytest.raises(de.InputError, match="matches"):
        result.to_pandas("match")


def test_in_a_notebook_names_stay_text(evaluate):
    name, tags, text = "<img src=x>&$a$[b]", set(), []
    page = HTMLParser()
    page.handle_starttag, page.handle_data = lambda tag, _: tags.add(tag), text.append
    page.feed(evaluate({name: [box(label=name)]}, {name: []})._repr_html_())
    assert (tags, "".join(text).count(name) >= 2, "sweep.f1_auc" in "".join(text)) == ({"pre", "span"}, True, True)
