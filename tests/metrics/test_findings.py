"""Bias, suspect labels, intervals, and the sentences that are drawn from them."""

import math

import numpy as np
import pytest

import detect_eval as de

from helpers import FIXTURES, box, ean, native, qr, run

FACES = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"


def test_bias_is_the_typical_shift_and_scale(evaluate, write):
    truth = {name: [box(0, 0, 100, 200)] for name in "abcd"}
    found = {name: [box(-9, 2, 109, 238)] for name in "abc"} | {"d": [box(30, 0, 100, 200), box(500, 0, 600, 9)]}
    bias = evaluate(truth, found).bias
    expected = {"pairs": 4, "shift_x": 0, "shift_y": 0.1, "scale_x": 1.18, "scale_y": 1.18, "scale": 1.18}
    assert vars(bias) == pytest.approx(expected)
    shown = run("eval", write("gt.jsonl", native(truth)), write("p.jsonl", native(found))).stdout
    assert "boxes are 18% too large and sit 10% low\n" in shown


def test_bias_shows_even_when_it_fails_every_pair(evaluate):
    result = evaluate({"a": [box(0, 0, 100, 100)]}, {"a": [box(0, 40, 100, 60)]})
    assert (result.tp, result.bias.scale_x, result.bias.scale_y) == (0, 1, 0.2)
    assert result.findings[-1] == "Typically, boxes are 80% too short."


def test_without_pairs_there_is_no_bias(evaluate):
    result = evaluate({"a": [box()]}, {"a": []})
    assert (result.bias.pairs, math.isnan(result.bias.scale), result.to_dict()["bias"]["scale"]) == (0, True, None)


@pytest.mark.parametrize("label", [ean(200, 300, ignore=True), qr(200, 450, ignore=True), ean(200, 500)])
def test_no_label_is_missing_where_there_is_one(label, evaluate):
    result = evaluate({"a": [qr(0, 100), label]}, {"a": [qr(0, 100, score=1), qr(200, 300, score=2)]})
    assert (result.errors.fp["background"], result.suspects) == (1, ())


@pytest.mark.parametrize(
    ("found", "options", "words"),
    [
        (
            [box(0, 0, 90, 9, label="auto")],
            {},
            "'qr' as 'auto'. The truth has no object of that class, so class_map= may help",
        ),
        ([box(k, 0, k + 30, 9, label="qr") for k in (0, 30, 60)], {}, "1 object is found in parts"),
        ([box(0, 0, 90, 9, label="qr", score=1)], {"min_score": 2}, "may let in false alarms too"),
        ([box(0, 0, 9, 9, label="qr", score=1)], {"min_score": 2}, "not seen at this min_score="),
    ],
)
def test_a_finding_points_to_the_right_cure(found, options, words, evaluate):
    assert words in evaluate({"a": [box(0, 0, 90, 9, label="qr")]}, {"a": found}, **options).findings[0]


def test_metrics_prints_the_mix_ups_and_the_suspects(write):
    sides = write("gt.jsonl", native({"a": [qr(0, 9), ean(20, 29)]})), write("p.jsonl", native({"a": [ean(0, 9)]}))
    shown = " ".join(run("eval", *sides, "--metrics", "confusion,suspects").stdout.split())
    assert ("times ean background 1 qr ean 1" in shown, "a wrong_class qr ean - 1.000" in shown) == (True, True)


def test_findings_come_by_their_cost(evaluate):
    """F1 is 2/11. It would be 6/11 with the two loose boxes mended, 4/12 with the miss, and 2/8 without the strays."""
    truth = {"a": [qr(0, 100), qr(200, 300), qr(400, 500), qr(600, 700)]}
    found = {"a": [qr(0, 100), qr(200, 220), qr(400, 420), qr(0, 99), *(qr(k, k + 1) for k in (900, 910, 920))]}
    assert evaluate(truth, found).findings == (
        "2 predictions lie inside their objects, too small for IoU 0.5, so 2 objects count as missed. "
        f"That costs {6 / 11 - 2 / 11:.3f} of F1.",
        f"1 object is not seen. That costs {4 / 12 - 2 / 11:.3f} of F1.",
        f"3 false alarms are on background. That costs {2 / 8 - 2 / 11:.3f} of F1.",
    )
    assert evaluate(truth, truth).findings == ("Every object is found, with no false alarm.",)


def test_the_summary_ends_with_the_findings():
    ending = run("eval", *FACES).stdout.split("What matters most:\n")[1]
    findings = de.evaluate(*FACES).to_dict()["findings"]
    assert ending.split() == " ".join(f"{rank}. {text}" for rank, text in enumerate(findings, start=1)).split()


def test_intervals_are_those_of_compare_and_come_when_asked_for():
    result = de.evaluate(*FACES, intervals=True)
    assert result.intervals == next(iter(de.compare(result, de.evaluate(*FACES)).intervals.values()))
    assert {"f1", "sweep.f1_auc", "coco.ap"} <= result.to_dict()["intervals"].keys()
    assert "intervals" not in de.evaluate(*FACES).to_dict()
    assert "95% intervals" in run("eval", *FACES, "--intervals").stdout


def test_an_interval_of_recall_is_about_the_binomial_one(evaluate):
    truth = {f"{k}": [box()] for k in range(400)}
    result = evaluate(truth, {name: objects * (int(name) < 280) for name, objects in truth.items()})
    recall, half = result.intervals["recall"], 1.96 * np.sqrt(0.7 * 0.3 / 400)
    assert (recall.value, recall.low, recall.high) == pytest.approx((0.7, 0.7 - half, 0.7 + half), abs=0.006)
    assert de.gate(result, require="intervals.recall.low>=0.6")
    assert not de.gate(result, require="intervals.recall.low>=0.7")
