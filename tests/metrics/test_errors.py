"""The causes of errors, the confusion matrix, and what each kind costs."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import detect_eval as de

import naive
import naive_causes
from helpers import (
    FIXTURES,
    OPTIONS,
    TAUS,
    box,
    counts,
    ean,
    public_data,
    qr,
    refusal,
    rotated,
    run,
    says,
    scenes,
    strip,
)


def kinds(result):
    return tuple(
        {kind: count for kind, count in side.items() if count} for side in (result.errors.fp, result.errors.fn)
    )


def cells(result):
    names, matrix = result.confusion.classes, result.confusion.matrix
    return {(a, b): n for a, row in zip(names, matrix, strict=True) for b, n in zip(names, row, strict=True) if n}


@pytest.mark.parametrize(
    ("objects", "found", "fp", "fn"),
    [
        ([qr(0, 100)], [qr(0, 100), qr(0, 90)], {"duplicate": 1}, {}),
        ([qr(0, 100), ean(500, 600)], [ean(0, 90), ean(500, 600)], {"wrong_class": 1}, {"wrong_class": 1}),
        ([qr(0, 100), ean(500, 600)], [qr(0, 100), ean(0, 90), ean(500, 600)], {"wrong_class": 1}, {}),
        ([qr(0, 100)], [qr(30, 60)], {"inside": 1}, {"loosely_found": 1}),
        ([qr(0, 100)], [qr(30, 31)], {"inside": 1}, {"loosely_found": 1}),
        ([qr(0, 100)], [qr(0, 100), qr(30, 31), qr(30, 60)], {"background": 1, "inside": 1}, {}),
        ([qr(0, 100)], [qr(-100, 200)], {"around": 1}, {"loosely_found": 1}),
        ([qr(0, 100)], [qr(50, 150)], {"loosely_placed": 1}, {"loosely_found": 1}),
        ([qr(0, 100)], [qr(95, 195)], {"background": 1}, {"unseen": 1}),
        ([qr(0, 100)], [qr(0, 40), qr(60, 100)], {"inside": 2}, {"split": 1}),
        ([qr(0, 100), qr(150, 250)], [qr(0, 250)], {"spanning": 1}, {"merged": 2}),
        ([qr(0, 100), qr(110, 140)], [qr(0, 140)], {}, {"merged": 1}),
        ([qr(0, 100), qr(10, 110)], [qr(0, 100)], {}, {"taken": 1}),
        ([qr(0, 100, crowd=True)], [qr(0, 10), qr(200, 300)], {"background": 1}, {}),
        ([qr(0, 100)], [qr(50, 50)], {"background": 1}, {"unseen": 1}),
    ],
)
def test_each_kind(objects, found, fp, fn, evaluate, jit):
    assert kinds(evaluate({"a": objects}, {"a": found}, jit=jit)) == (fp, fn)


def test_an_outline_below_the_least_score_explains_a_miss_though_none_is_left(evaluate):
    found = {"points": [[0, 0], [10, 0], [10, 8], [0, 10]], "score": 1}
    result = evaluate({"a": [box()]}, {"a": [found]}, min_score=2)
    assert (kinds(result), result.to_dict()["inputs"]["geometry"]) == (({}, {"below_min_score": 1}), "polygon")


def test_a_miss_below_the_least_score(evaluate):
    result = evaluate(
        {"a": [qr(0, 100), qr(200, 300)]}, {"a": [qr(0, 100, score=1), qr(200, 220, score=1)]}, min_score=2
    )
    assert kinds(result) == ({}, {"below_min_score": 1, "unseen": 1})


def test_inside_is_by_the_true_shape(evaluate):
    """The boxes around these two are the same."""
    diagonal = {"points": [[0, 0], [5, 0], [100, 95], [100, 100], [95, 100], [0, 5]]}
    assert kinds(evaluate({"a": [box(0, 0, 100, 100)]}, {"a": [diagonal]}))[0] == {"inside": 1}
    assert kinds(evaluate({"a": [diagonal]}, {"a": [box(0, 0, 100, 100)]}))[0] == {"around": 1}
    truth = [{"image": "a", "width": 100, "height": 100, "objects": [diagonal]}]
    assert kinds(evaluate(truth, {"a": [box(0, 0, 100, 100)]}, geometry="mask"))[0] == {"around": 1}


def crowded(seed):
    """Shapes in general position, so that no tie decides a kind."""
    rng = np.random.default_rng(seed)

    def record(**fields):
        points = rotated(*rng.uniform(0, 5, 2), *rng.uniform(0.7, 7, 2), rng.choice([0, rng.uniform(0, 3)]))
        return {
            "points": points.tolist(),
            "label": str(rng.choice(list("aab"))),
            "text": int(rng.random() < 0.2),
        } | fields

    def near(target):
        points = (np.array(target["points"]) + rng.normal(0, 0.2, 2)).tolist()
        return record(score=rng.random()) | {"points": points}

    truth = [[record(crowd=bool(rng.random() < 0.1)) for _ in range(rng.integers(1, 6))] for _ in range(6)]
    found = [
        [*map(near, objects[: rng.integers(4)]), *(record(score=rng.random()) for _ in range(rng.integers(1, 6)))]
        for objects in truth
    ]
    return [[{"image": f"{k}.jpg", "objects": shapes} for k, shapes in enumerate(side)] for side in (truth, found)]


@example(4622, 0.5, 0.3, False)  # a prediction in a crowd fits an object of another class, so it is not stray
@given(st.integers(0, 2**32), st.sampled_from([0, 0.05, 0.3, 0.5, 0.8]), st.sampled_from([None, 0.3]), st.booleans())
def test_every_kind_and_cell_is_the_naive_twins(evaluate, seed, tau, min_score, by_text):
    (truth, found), key = crowded(seed), "text" if by_text else None
    result = evaluate(truth, found, iou=tau, min_score=min_score, match_attribute=key)
    images = [
        naive_causes.Image(naive.shaped(ours), naive.shaped(theirs), tau, min_score=min_score, key=key)
        for ours, theirs in zip(truth, found, strict=True)
    ]
    misses, alarms = (list(filter(None, side["kind"])) for side in vars(result.matches).values())
    assert misses == [image.miss(g) for image in images for g in image.missed]
    assert alarms == [image.false_alarm(p) for image in images for p in image.wrong]
    assert kinds(result) == (Counter(alarms), Counter(misses))
    assert cells(result) == Counter(cell for image in images for cell in image.cells())


@given(scenes(), TAUS, OPTIONS)
def test_kinds_and_cells_agree_with_the_counts_in_any_order(evaluate, scene, tau, options):
    result = evaluate(*scene, **options | {"iou": tau})
    assert (sum(result.errors.fp.values()), sum(result.errors.fn.values())) == (result.fp, result.fn)
    for side in vars(result.matches).values():
        assert [kind is not None for kind in side["kind"]] == [outcome in ("fp", "fn") for outcome in side["outcome"]]
    matrix = np.array(result.confusion.matrix)
    hits = matrix.diagonal()
    by_class = zip(hits, matrix.sum(axis=0) - hits, matrix.sum(axis=1) - hits, strict=True)
    expected = {name: counts(own) for name, own in result.classes.items()} or {"object": counts(result)}
    assert dict(zip(result.confusion.classes[:-1], by_class, strict=False)) == {
        name: own for name, own in expected.items() if any(own)
    }
    assert (result.confusion.classes[-1], matrix[-1, -1]) == ("background", 0)

    backwards = [[line | {"objects": line["objects"][::-1]} for line in side[::-1]] for side in scene]
    other = evaluate(*backwards, **options | {"iou": tau, "costs": True})
    for section in ("errors", "confusion", "bias", "suspects", "findings"):
        assert json.dumps(other.to_dict()[section]) == json.dumps(result.to_dict()[section])
    assert other.costs.to_dict() == result.costs.to_dict()


def test_a_class_may_be_called_background(evaluate):
    result = evaluate({"a": [box(label="background")]}, {"a": [box(20, 20, 30, 30, label="background")]})
    assert cells(result) == {("background", "(background)"): 1, ("(background)", "background"): 1}


def test_costs_by_arithmetic(evaluate):
    """By falling score: a false alarm on background, a hit, a loose box, and a duplicate. One object is unseen."""
    found = [qr(900, 950, score=4), qr(0, 100, score=3), qr(200, 230, score=2), qr(0, 90, score=1)]
    costs = evaluate({"a": [qr(0, 100), qr(200, 300), qr(400, 500)]}, {"a": found}).costs
    f1, ap = 2 / 7, 34 * (1 / 2) / 101  # 34 of the 101 recalls are at most a third, and 67 at most two thirds
    assert vars(costs.fp["background"]) == pytest.approx({"f1": 2 / 6 - f1, "ap": 34 / 101 - ap})
    assert vars(costs.fp["duplicate"]) == pytest.approx({"f1": 2 / 6 - f1, "ap": 0})
    assert vars(costs.fp["inside"]) == pytest.approx({"f1": 4 / 7 - f1, "ap": 67 * (2 / 3) / 101 - ap})
    assert costs.fn["loosely_found"] == costs.fp["inside"]
    assert vars(costs.fn["unseen"]) == pytest.approx({"f1": 4 / 8 - f1, "ap": (34 + 33 * 2 / 3) / 101 - ap})
    assert vars(costs.fp["around"]) == {"f1": 0, "ap": 0}


def test_the_cost_of_background_is_what_the_coco_protocol_gains_without_it(write):
    truth, found = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"
    before = de.evaluate(truth, found, match="score")
    on_background = iter(before.matches.predictions["kind"] == "background")
    lines = list(map(json.loads, found.read_text().splitlines()))
    after = de.evaluate(truth, write("p.jsonl", naive.keeping(lines, lambda _: not next(on_background))), match="score")
    assert after.fp < before.fp
    gains = {"f1": after.f1 - before.f1, "ap": after.coco.ap50 - before.coco.ap50}
    assert vars(before.costs.fp["background"]) == pytest.approx(gains)


def test_costs_come_when_asked_for_and_without_scores_have_no_ap(evaluate):
    sides = {"a": [qr(0, 100)]}, {"a": [qr(0, 10)]}
    assert "costs" not in evaluate(*sides).to_dict()
    assert evaluate(*sides, costs=True).to_dict()["costs"]["fp"]["inside"] == {"f1": 1}


def test_a_pair_counts_only_if_it_is_read_right(evaluate):
    truth = {"a": [qr(0, 100, text="007"), qr(200, 300, text="12"), qr(400, 500, text="é")]}
    found = {"a": [qr(0, 100, text="7"), qr(200, 290, text=12), qr(200, 300, text="13"), qr(400, 500, text="e\u0301")]}
    result = evaluate(truth, found, match_attribute="text")
    assert (counts(evaluate(truth, found)), counts(result)) == ((3, 1, 0), (2, 2, 1))
    assert kinds(result) == ({"misread": 2}, {"misread": 1})
    assert result.sweep.f1_auc == pytest.approx(2 * 1.9 / 7)
    assert result.settings["match_attribute"] == "text"


@given(st.integers(0, 2**32), st.sampled_from(["iou", "score", "optimal"]))
def test_matching_by_a_text_is_matching_by_a_class(evaluate, seed, match):
    truth, found = (naive.keeping(side, lambda record: not record.get("crowd")) for side in crowded(seed))
    for line in (*truth, *found):
        for record in line["objects"]:
            record["text"] = record["label"]
    by_text = evaluate(truth, found, class_agnostic=True, match_attribute="text", match=match)
    by_class = evaluate(truth, found, match=match)
    assert counts(by_text) == counts(by_class)
    assert (by_text.roc.auc, by_text.confidence.pr.ap) == pytest.approx((by_class.roc.auc, by_class.confidence.pr.ap))


def test_an_attribute_to_match_must_be_there(evaluate):
    with pytest.raises(de.InputError, match=r"match_attribute=.*'txt'.*'text'"):
        evaluate({"a": [strip(0, 1, text="x")]}, {"a": [strip(0, 1, text="x")]}, match_attribute="txt")
    sides = {"a": [strip(0, 1, text="x")]}, {"a": [strip(0, 1, value="x")]}
    assert says(refusal(evaluate, *sides, match_attribute="text"), "has 'text'", "'value'")
    assert counts(evaluate(*sides, match_attribute="text", as_written=True)) == (0, 1, 1)


def test_a_baseline_notices_a_misreading(gate):
    truth, flags = {"a.jpg": [qr(0, 100, text="x")]}, ("--match-attribute", "text")
    assert gate(truth, *flags, "--update", truth=truth).exit_code == 0
    assert len(gate({"a.jpg": [qr(0, 100, text="y")]}, *flags, truth=truth).report["lost"]) == 1
    assert "other settings" in gate(truth, truth=truth).stderr


def test_rules_and_tolerances_can_name_a_kind(gate):
    truth = {"a.jpg": [qr(0, 100)]}
    twice, stray = {"a.jpg": [qr(0, 100), qr(0, 90)]}, {"a.jpg": [qr(0, 100), qr(500, 600)]}
    for found, status in ((twice, 1), (stray, 0)):
        assert gate(found, "--require", "errors.fp.duplicate<=0", truth=truth, baseline=None).exit_code == status
    gate(stray, "--update", "--tolerance", "errors.fp.duplicate=0", truth=truth)
    assert gate(twice, truth=truth).exit_code == 0
    assert gate(twice, "--tolerance", "errors.fp.duplicate=0", truth=truth).exit_code == 1


def test_the_two_faults_of_the_public_barcodes_lead_the_findings():
    folder = public_data("barcodes-via-mipt")
    sides = folder / "gt/via_project.json", folder / "pred/zxing_labelled.jsonl"
    ending = run("eval", *sides, "--class-map", folder / "class-map.json").stdout.split("What matters most:")[1]
    first, second, _ = " ".join(ending.split()).split(" of F1.")[:3]
    assert "6 predictions lie inside their objects" in first
    assert all(words in second for words in ("another class", "labels may be wrong", "2d-18", "2d-21"))
