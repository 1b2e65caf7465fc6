"""Rules, which need no baseline."""

import math
from pathlib import Path

import pytest

import detect_eval as de
from detect_eval.metrics.section import flattened

from helpers import FIXTURES, FOUND, TRUTH, failed, qr, refusal, says, strip


@pytest.fixture
def require(gate):
    def require(*rules, predictions=FOUND, truth=TRUTH):
        return gate(predictions, *(f"--require={rule}" for rule in rules), truth=truth, baseline=None)

    return require


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("recall>=0.75", 0),
        ("recall>0.75", 1),
        ("recall>=0.7500001", 1),
        (" recall >= 7.5e-1 ", 0),
        ("fp<=1", 0),
        ("fp<1", 1),
        ("tp==3", 0),
        ("tp==2", 1),
        ("classes.qr.recall>=1", 0),
        ("classes.ean.recall>=0.6", 1),
        ("sweep.f1_auc>=0.6", 0),
        ("sweep.f1_auc>0.6", 1),
        ("classes.*.recall>=0.5", 0),
        ("classes.*.recall>0.5", 1),
    ],
)
def test_a_rule_decides_the_exit_status(rule, status, require):
    done = require(rule)
    assert (done.exit_code, done.report["passed"]) == (status, not status)


def test_every_number_of_the_json_has_a_rule_by_the_same_name():
    result = de.evaluate(FIXTURES / "faces" / "truth.jsonl", FIXTURES / "faces" / "viola_jones_scored.jsonl")
    figures = flattened({key: value for key, value in result.to_dict().items() if key != "settings"})
    del figures["format_version"]
    assert {"coco.ap50", "voc.map", "roc.auc", "confidence.lamr", "macro.f1"} < figures.keys()
    judged = de.gate(
        result, require=[f"{name}=={0 if math.isnan(value) else value}" for name, value in figures.items()]
    )
    assert failed(judged.to_dict()) == [name for name, value in figures.items() if math.isnan(value)] != []


def test_a_failure_shows_the_rule_the_bound_and_the_value(require):
    done = require("recall>=0.5", "classes.*.recall>=0.9")
    assert failed(done.report) == ["classes.ean.recall"]
    assert "FAILED classes.ean.recall>=0.9 at least 0.9 0.5" in " ".join(done.stdout.split())
    assert "--update" not in done.stdout


def test_a_value_that_just_fails_is_not_shown_as_the_bound(require):
    done = require(
        "recall>=0.666667", predictions={"a": [qr(0, 1), qr(2, 3)]}, truth={"a": [qr(k, k + 1) for k in (0, 2, 4)]}
    )
    assert (done.exit_code, repr(2 / 3) in done.stdout) == (1, True)


def test_every_class_means_those_that_have_objects(require):
    truth = TRUTH | {"c.jpg": [strip(500, 600, label="aztec", ignore=True)]}
    done = require("classes.*.recall>=0.5", predictions=FOUND | {"c.jpg": [strip(0, 1, label="code39")]}, truth=truth)
    assert sorted(check["figure"] for check in done.report["checks"]) == ["classes.ean.recall", "classes.qr.recall"]
    assert done.exit_code == 0


@pytest.mark.parametrize("label", ["traffic light", "v1.2", "a>=b", "größe", "x.recall", "[red]", "7"])
def test_a_rule_can_name_any_class(label, require):
    truth, found = {"a": [strip(0, 1, label=label), strip(2, 3, label=label)]}, {"a": [strip(0, 1, label=label)]}
    for rule in (f"classes.{label}.recall>0.5", "classes.*.recall>0.5"):
        (check,) = require(rule, predictions=found, truth=truth).report["checks"]
        assert (check["figure"], check["value"], check["status"]) == (f"classes.{label}.recall", 0.5, "failed")


@pytest.mark.parametrize("rule", ["precision>=0", "precision<=1", "precision==0"])
def test_an_undefined_figure_fails(rule, require):
    done = require(rule, predictions={"a.jpg": [], "b.jpg": []})
    assert (done.exit_code, done.report["checks"][0]["value"]) == (1, None)
    assert "undefined" in done.stdout


def test_a_perfect_detector_meets_a_rule_of_one(require):
    perfect = {name: [found | {"score": 1} for found in objects] for name, objects in TRUTH.items()}
    assert require("coco.ap>=1", "sweep.f1_auc==1", predictions=perfect).exit_code == 0


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("recal>=0.5", "names are 'recall'"),
        ("Recall>=0.5", "names are 'recall'"),
        ("f1_auc>=0.5", "names are 'sweep.f1_auc'"),
        ("classes.qrr.recall>=0.5", "names are 'classes.qr.recall'"),
        ("classes.*.recal>=0.5", ".recall'"),
        ("sweep>=0.5", "no figure is called"),
        ("coco.ap>=0.5", "no scores"),
        ("recall", "one of >= <= > < =="),
        ("recall=>0.5", "recall"),
        ("recall>=nan", "a number"),
        ("recall>=0.5 and fp<3", "--require"),
        ("__import__('pathlib').Path('ran').touch()>=0", "--require"),
    ],
)
def test_a_rule_that_cannot_be_understood_is_not_judged(rule, words, require):
    done = require("recall>=0.9", rule)
    assert (done.exit_code, done.report["status"]) == (2, "not_judged")
    assert words in " ".join(done.output.split())
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "nothing to check"),
        (["--update"], "needs a baseline"),
        (["--baseline="], "Give the path of a file"),
        (["--require=recall>0", "--tolerance=fp=1"], "needs a baseline"),
        (
            ["--baseline=b.json", "--update", *(f"--tolerance={name}=off" for name in ("lost", "fp", "sweep.f1_auc"))],
            "nothing to",
        ),
        (["--require=classes.*.recall>0", "--class-agnostic"], "stands for no class"),
    ],
)
def test_a_gate_with_nothing_to_check_is_not_judged(flags, words, gate):
    done = gate(FOUND, *flags, baseline=None)
    assert (done.exit_code, words in done.output) == (2, True)


def test_a_percentage_is_refused(evaluate, tmp_path):
    result = evaluate(TRUTH, FOUND)
    assert says(refusal(de.gate, result, require="recall<=85"), "recall<=0.85")
    assert says(refusal(de.gate, result, baseline=tmp_path / "b.json", tolerance="f1=2"), "f1=0.02", "f1=off")
    assert de.gate(result, require="fp<=85")


def test_in_python_a_failure_is_false_and_a_mistake_raises(evaluate):
    result = evaluate(TRUTH, FOUND)
    assert de.gate(result, require="recall>=0.75")
    judged = de.gate(result, require=["recall>=0.75", "fp<1"])
    assert (bool(judged), judged.status, repr(judged)) == (False, "failed", "<GateResult FAILED: 1 of 2 checks>")
    for given, rule in [(result, "recal>1"), (result, 0.5), (result, []), (result.to_dict(), "recall>0")]:
        with pytest.raises(de.InputError):
            de.gate(given, require=rule)
    with pytest.raises(de.InputError, match="Give the path"):
        de.gate(result, baseline=result)


def test_a_classifier_is_judged_by_rules_alone(tmp_path):
    result = de.classify([1, 1, 0, 0], score=[0.9, 0.2, 0.4, 0.1])
    assert failed(de.gate(result, require=["roc.auc==0.75", "tn==2", "recall>0.5"]).to_dict()) == ["recall"]
    with pytest.raises(de.InputError, match="by rules alone"):
        de.gate(result, baseline=tmp_path / "baseline.json", update=True)


def test_one_undefined_class_breaks_a_rule_that_no_number_could(evaluate):
    judged = de.gate(evaluate(TRUTH, FOUND | {"a.jpg": [qr(0, 100)]}), require="classes.*.precision>=0")
    assert failed(judged.to_dict()) == ["classes.ean.precision"]


def test_a_bound_too_large_for_a_float_is_refused(evaluate):
    assert "a number" in refusal(de.gate, evaluate(TRUTH, FOUND), require="fp>=1e999")
