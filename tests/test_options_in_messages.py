"""A message spells an option as its caller does."""

import json
import pickle

import pytest

import detect_eval as de
from detect_eval.errors import as_flags, as_keywords, option

from helpers import FIXTURES, box, native, python, run

FACES = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"


@pytest.mark.parametrize(
    ("marked", "flag", "keyword"),
    [
        (option("roc_label"), "--roc-label", "roc_label="),
        (option("as_written", True), "--as-written", "as_written=True"),
        (option("class_offset", -1), "--class-offset -1", "class_offset=-1"),
        (option("min_score", 1e-05), "--min-score 1e-05", "min_score=1e-05"),
        (option("images", "DIR"), "--images DIR", "images=DIR"),
        (option("load.classes", "FILE"), "--classes FILE", "load(classes=FILE)"),
        (option("score", "CLASS=COLUMN"), "--score CLASS=COLUMN", "score={CLASS: COLUMN}"),
        (option("require", "'fp<=0'"), "--require 'fp<=0'", "require='fp<=0'"),
        (
            f"{option('gt_format', 'text')} {option('box_format', 'xywh')}",
            "--gt-format text --box-format xywh",
            'gt_format="text", box_format="xywh"',
        ),
    ],
)
def test_each_kind_of_value(marked, flag, keyword):
    assert (as_flags(f"Give {marked}."), as_keywords(f"Give {marked}.")) == (f"Give {flag}.", f"Give {keyword}.")


def test_an_error_has_both_spellings_even_after_pickling():
    with pytest.raises(de.InputError) as raised:
        de.evaluate(*FACES, roc_label="read")
    error = pickle.loads(pickle.dumps(raised.value))
    assert str(error).startswith("roc_label=: no object") and error.args == (str(error),)
    assert run("eval", *FACES, "--roc-label", "read").stderr == f"Error: {as_flags(error.message)}\n"
    assert as_flags(error.message).startswith("--roc-label: no object")


def test_python_gets_keywords_and_what_is_shared_has_flags():
    with pytest.warns(de.DetectEvalWarning, match="Use max_dets="):
        result = de.evaluate(*FACES, max_dets=1, cut=1.5)
    judged, compared = de.gate(result, require="tp>=1"), de.compare({"a": result, "b": result}, resamples=100)
    for text in (result.warnings, result.findings, judged.warnings, compared.warnings, result._repr_html_()):
        assert "--" not in str(text) and ("max_dets=" in str(text) or "cut=" in str(text))
    assert all("max_dets=" in text and "--" not in text for text in (str(judged), str(compared)))
    report = json.loads(run("eval", *FACES, "--max-dets", 1, "--cut", 1.5, "--json", "-").stdout)
    assert report == result.to_dict()
    shared = report, judged.to_dict(), compared.to_dict(), result.to_html(), judged.to_html(), compared.to_html()
    assert all("Use --max-dets" in str(text) for text in shared)


def test_a_name_that_looks_like_an_option_stays_as_it_is(write):
    name = "--iou \0iou\0\0 iou="
    sides = write("--iou.jsonl", native({name: [box()]})), write("pred.jsonl", native({"z": [box()]}))
    with pytest.raises(de.InputError) as raised:
        de.evaluate(*sides)
    for message in (str(raised.value), python("-m", "detect_eval", "eval", *sides).stderr):
        assert "--iou.jsonl" in message and repr(name) in message


def test_the_best_score_in_a_notebook_can_be_pasted_as_a_keyword():
    result = de.evaluate(*FACES, cut="none")
    assert f"min_score={result.confidence.best.score} gives the best f1" in result._repr_html_()


def test_saving_names_the_function_that_takes_the_classes(write, tmp_path):
    labels = de.load(write("labels.jsonl", native({"a.jpg": [box() | {"label": "cat"}]})))
    with pytest.warns(de.DetectEvalWarning, match=r"give load\(classes=FILE\)"):
        labels.save(tmp_path / "labels.json", to="coco")


@pytest.mark.parametrize("item", [[1, 2, 3], None, "box"])
def test_iou_advises_only_what_it_takes(item):
    with pytest.raises(de.InputError, match=r"a\[1\] is .* Give \(N, 4\) xyxy boxes"):
        de.iou([[0, 0, 5, 5], item], [[0, 0, 4, 4]])
