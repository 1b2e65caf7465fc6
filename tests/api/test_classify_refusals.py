"""``classify`` gives the figure that was meant, or stops and names the option that settles it."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

import detect_eval as de

from helpers import counts, run


def report_of(path, *flags):
    done = run("classify", path, "--truth", "t", *flags, "--json", "-")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def refusal_of(path, *flags):
    done = run("classify", path, "--truth", "t", *flags)
    assert (done.exit_code, done.stdout) == (2, "")
    assert path.name in done.stderr
    return " ".join(done.stderr.split())


def test_columns_that_are_not_called_after_the_classes(write):
    path = write("a.csv", "t,x,y,z\ndog,.8,.1,.1\ncat,.1,.8,.1\nant,.1,.1,.8\n")
    assert "--score CLASS=COLUMN" in refusal_of(path, "--score", "x,y,z")
    assert report_of(path, "--score", "dog=x,cat=y,ant=z")["accuracy"] == 1
    in_order = report_of(path, "--score", "x,y,z", "--as-written")
    assert (in_order["accuracy"], in_order["warnings"], in_order["settings"]["as_written"]) == (1 / 3, [], True)


def test_in_python_only_a_bare_array_is_in_sorted_order():
    truth, table = ["dog", "cat", "ant"], np.eye(3)[::-1]
    assert de.classify(truth, score=table).accuracy == 1
    for named in (dict(zip("xyz", table.T, strict=True)), pd.DataFrame(table)):
        with pytest.raises(de.InputError, match="not called after the classes"):
            de.classify(truth, score=named)
        assert de.classify(truth, score=named, as_written=True).accuracy == 1


@pytest.mark.parametrize("truth", [[1, 2], [1, 1]])
def test_more_columns_than_classes_and_no_example_of_class_0(truth):
    table = np.eye(3)[truth]
    with pytest.raises(de.InputError, match=r"no example of the class 0.*a dict"):
        de.classify(truth, score=table)
    assert de.classify(truth, score=table, as_written=True).accuracy == 1
    assert de.classify(truth, score=dict(zip((1, 2, 3), table.T, strict=True))).accuracy == 0
    assert de.classify([0, *truth], score=np.eye(3)[[0, *truth]]).accuracy == 1


@pytest.mark.parametrize(
    ("column", "own", "other"),
    [
        ("p_cat", "cat", "dog"),
        ("probCat", "cat", "dog"),
        ("P(female)", "female", "male"),
        ("p_not_spam", "not spam", "spam"),
        ("tabby-cat score", "Tabby cat", "lynx"),
        ("proba_0", "0", "1"),
        ("p_negative", "0", "1"),
        ("p_no", "False", "True"),
    ],
)
def test_a_score_that_is_called_after_another_class(column, own, other, write):
    path = write("a.csv", f"t,{column}\n{own},0.9\n{other},0.1\n")
    assert f"after the class {own!r}" in refusal_of(path, "--score", column, "--positive", other)
    assert report_of(path, "--score", column, "--positive", own)["accuracy"] == 1
    assert report_of(path, "--score", f"{other}={column}")["accuracy"] == 0
    assert report_of(path, "--score", column, "--positive", other, "--as-written")["accuracy"] == 0
    with pytest.raises(de.InputError, match="positive="):
        de.classify([own, other], score=pd.Series([0.9, 0.1], name=column), positive=other)


@pytest.mark.parametrize("column", ["risk", "p_1", "resnet50", "fold_0_p_1", "score_at_0.5", "notes", "p_pos"])
def test_a_score_that_names_no_other_class(column):
    assert de.classify([1, 0], score=pd.Series([0.9, 0.1], name=column)).accuracy == 1


@pytest.mark.parametrize(("scores", "threshold", "fp_at_half"), [([80, 20], 50, 1), ([0.7, -2], 0, 0)])
def test_scores_outside_0_to_1_need_a_threshold(scores, threshold, fp_at_half, write):
    path, flags = write("a.csv", "t,s\n1,{}\n0,{}\n".format(*scores)), ("--score", "s")
    assert "--threshold" in refusal_of(path, *flags)
    assert report_of(path, *flags, "--threshold", threshold)["accuracy"] == 1
    for settled in (("--threshold", "0.5"), ("--as-written",)):
        report = report_of(path, *flags, *settled)
        assert (report["fp"], report["warnings"]) == (fp_at_half, [])
    for score in (scores, {0: scores[::-1], 1: scores}):
        with pytest.raises(de.InputError, match="threshold="):
            de.classify([1, 0], score=score, positive=1)
        assert de.classify([1, 0], score=score, positive=1, threshold=0.5).fp == fp_at_half


def test_a_probability_that_is_rounded_past_1_needs_none():
    assert counts(de.classify([1, 0], score=[np.nextafter(np.float32(1), 2), 0])) == (1, 0, 0)


@pytest.mark.parametrize(
    ("truth", "pred"),
    [
        (["cat", "dog"], [0, 1]),
        (["cat", "dog"], ["chat", "chien"]),
        (["cat", "cat"], [3, 3]),
        ([1, 2, 3] * 4, [0, 1, 2] * 4),
        ([0, 1] * 5, [1, 2] * 5),
    ],
)
def test_predictions_with_their_own_names_for_the_classes(truth, pred, write):
    path = write("a.csv", "t,p\n" + "".join(f"{one},{other}\n" for one, other in zip(truth, pred, strict=True)))
    assert "Write the classes alike" in refusal_of(path, "--pred", "p")
    assert report_of(path, "--pred", "p", "--as-written")["accuracy"] == 0


@pytest.mark.parametrize("count", [1, 2, 20, 5000])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifier_that_is_merely_bad_is_not_refused(count, classes):
    rng, truth = np.random.default_rng(count), np.arange(count) % classes
    for pred in (rng.integers(0, classes, count), (truth + 1) % classes, np.ones(count, int)):
        for names in (np.arange(classes), np.array(["ant", "cat", "dog"])):
            assert de.classify(names[truth], pred=names[pred]).accuracy == np.mean(truth == pred)
        assert de.classify(truth, score=np.eye(classes)[pred]).accuracy == np.mean(truth == pred)


@pytest.mark.parametrize(
    "cells",
    [("5.6%", "5.5%"), ("5,6 %", "5,5\xa0%"), ("%5,6", "%5,5"), ("5.6\uff05", "0.055"), ("5.60E+00%", "5.5%")],
)
def test_a_percent_sign_is_a_hundredth(cells, write):
    path = write("a.csv", "t;s\n1;{}\n0;{}\n".format(*cells))
    report = report_of(path, "--score", "s", "--threshold", 0.056)
    assert (report["accuracy"], report["sweep"]["threshold"]) == (1, [0.055, 0.056])
    assert "--threshold 0.05" in refusal_of(path, "--score", "s", "--threshold", 5)


@pytest.mark.parametrize("cell", ["20", "%", "2%0"])
def test_a_cell_that_is_no_percentage_among_them(cell, write):
    assert f"line 3: the column 's' has {cell!r}" in refusal_of(write("a.csv", f"t,s\n1,80%\n0,{cell}"), "--score", "s")


def test_a_detectors_scores_may_have_percent_signs_and_its_coordinates_may_not(write):
    header = "image,xmin,ymin,xmax,ymax,score\n"
    assert de.load(write("a.csv", f"{header}a.jpg,0,0,10,10,80%\n")).score.tolist() == [0.8]
    with pytest.raises(de.InputError, match="'10%'"):
        de.load(write("b.csv", f"{header}a.jpg,0,0,10%,10,0.8\n"))


def test_the_encoding_is_named(write):
    path = write("a.csv", "t,p\ncafé,café\nthé,café\n".encode("cp1252"))
    assert "--encoding" in refusal_of(path, "--pred", "p")
    assert report_of(path, "--pred", "p", "--encoding", "cp1252")["confusion"]["classes"] == ["café", "thé"]
    done = run("classify", path, "--truth", "t", "--pred", "p", "--encoding", "western")
    assert (done.exit_code, "no known encoding" in done.stderr) == (2, True)


def test_python_raises_each_warning_once_and_the_command_only_prints_it(write):
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", de.DetectEvalWarning)
        result = de.classify(["cat", "Cat", "dog"], pred=["cat", "owl", "dog"])
        assert report_of(write("a.csv", "t,p\ncat,cat\nCat,owl\ndog,dog\n"), "--pred", "p") == result.to_dict()
    assert len(result.warnings) == 2
    assert [(str(each.message), each.filename) for each in raised] == [(text, __file__) for text in result.warnings]
