"""``only_classes``, and null in a class map, give the figures of files without the other classes."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import detect_eval as de

from helpers import (
    FOUND,
    TRUTH,
    added,
    box,
    coco_truth,
    counts,
    lines_of,
    native,
    public_data,
    qr,
    read_as,
    refusal,
    run,
    says,
    strip,
    warned,
)
from reference import assert_same_as, coco_files, evaluate_coco, run_reference

VOC_TO_COCO = {"aeroplane": "airplane", "motorbike": "motorcycle", "sofa": "couch", "tvmonitor": "tv"}


def of_classes(records, ids, key="category_id"):
    return [record for record in records if record[key] in ids]


@settings(max_examples=25)
@given(coco_files(), st.data())
def test_the_figures_are_those_of_pycocotools_on_filtered_files(write, files, data):
    truth, results = files
    names = {category["id"]: category["name"] for category in truth["categories"]}
    kept = data.draw(st.sets(st.sampled_from(sorted(names)), min_size=1))
    filtered = truth | {
        "categories": of_classes(truth["categories"], kept, "id"),
        "annotations": of_classes(truth["annotations"], kept),
    }
    reference = run_reference(filtered, of_classes(results, kept))
    dropped = {name: None for number, name in names.items() if number not in kept}
    for options in ({"only_classes": [names[number] for number in kept]}, {"class_map": dropped}):
        assert_same_as(reference, evaluate_coco(write, truth, results, as_written=True, **options).coco)


@pytest.mark.parametrize("only", ["qr", " qr, ", ["qr"], {"qr"}, np.array(["qr"])])
def test_what_is_left_out_is_counted(evaluate, only):
    result = evaluate(TRUTH, FOUND, only_classes=only)
    assert (counts(result), list(result.classes), result.settings["only_classes"]) == ((2, 1, 0), ["qr"], ["qr"])
    assert (read_as(result, "gt"), read_as(result, "pred")) == (
        "2 objects of 1 class left out",
        "1 prediction of 1 class left out",
    )
    assert result.matches.predictions["position"].tolist() == [0, 2, 3]


def test_an_id_is_the_truths(write):
    assert list(evaluate_coco(write, coco_truth(), [], only_classes=np.array([1])).classes) == ["bolt"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"only_classes": "qr,eann"}, ["--only-classes", "'eann'", "Did you mean 'ean'?"]),
        ({"only_classes": "qr", "class_map": {"qr": "code"}}, ["renames to 'code'"]),
        ({"only_classes": "qr", "class_map": {"qr": None}}, ["--class-map leaves out"]),
        ({"only_classes": []}, ["one or more"]),
        ({"only_classes": [None]}, ["one or more"]),
        ({"class_map": {"qrr": None}}, ["names no class"]),
        ({"image_map": {"a.jpg": None}}, ["where a name is needed"]),
    ],
)
def test_refusals(evaluate, options, words):
    assert says(refusal(evaluate, TRUTH, FOUND, **options), *words)


def test_the_map_applies_once(evaluate):
    result = evaluate(TRUTH, FOUND, class_map={"qr": "ean", "ean": None})
    assert (counts(result), list(result.classes)) == ((2, 1, 0), ["ean"])
    assert counts(evaluate(TRUTH, FOUND, class_map={"qr": None, "ean": None})) == (0, 0, 0)


def test_another_spelling_goes_with_its_class(evaluate):
    found = {"a.jpg": [qr(0, 100), strip(200, 300, label="EAN")], "b.jpg": [], "c.jpg": []}
    assert counts(evaluate(TRUTH, found, class_map={"ean": None})) == (1, 0, 1)
    assert counts(evaluate(TRUTH, found, only_classes="ean")) == (1, 0, 1)


def test_classes_are_chosen_before_they_are_ignored(evaluate):
    truth = {"a": [strip(0, 10, label="car"), strip(20, 30, label="bus"), strip(40, 50, label="cat")]}
    found = {"a": [strip(0, 10, label="bus"), strip(20, 30, label="cat")]}
    assert counts(evaluate(truth, found, only_classes="car,bus", class_agnostic=True)) == (1, 0, 1)
    assert counts(evaluate({"a": [strip(0, 10)]}, found, only_classes="bus")) == (1, 0, 0)
    result = evaluate(truth, {"a": [strip(0, 10), strip(40, 50)]}, only_classes="car")
    assert (counts(result), warned(result, "have no classes, so all of them count")) == ((1, 1, 0), True)
    assert "no class of either side" in refusal(evaluate, {"a": [box()]}, {"a": [box()]}, only_classes="car")


def test_a_region_without_a_class_stays(evaluate):
    truth = {"a": [qr(0, 10), strip(20, 30), strip(40, 50, ignore=True)]}
    result = evaluate(truth, {"a": [qr(0, 10), qr(40, 50), strip(60, 70)]}, only_classes="qr")
    assert (counts(result), list(result.classes), result.warnings) == ((1, 0, 0), ["qr"], [])


def test_ids_that_are_one_off_are_still_refused(write):
    boxes = [[40 * k, 7 * k, 20 + k, 30] for k in range(12)]
    records = [{"image_id": 1, "category_id": 1 + k % 3, "bbox": xywh} for k, xywh in enumerate(boxes)]
    truth = coco_truth(records, [{"id": 1}], [{"id": k, "name": name} for k, name in enumerate("xabc")])
    results = [record | {"category_id": record["category_id"] - 1, "score": 0.9} for record in records]
    assert "--class-offset 1" in refusal(evaluate_coco, write, truth, results, only_classes="a")
    assert counts(evaluate_coco(write, truth, results, only_classes="a", class_offset=1)) == (4, 0, 0)


def test_an_evaluator_and_a_comparison(write):
    assert counts(added(TRUTH["a.jpg"], FOUND["b.jpg"], only_classes="qr").result()) == (1, 0, 0)
    assert counts(de.Evaluator(only_classes="qr").result()) == (0, 0, 0)
    sides = [write(f"{name}.jsonl", native(side)) for name, side in zip("gab", (TRUTH, FOUND, TRUTH), strict=True)]
    assert list(map(counts, de.compare(*sides, only_classes="ean").runs.values())) == [(1, 0, 1), (2, 0, 0)]


def test_a_baseline_keeps_the_choice(gate, write):
    without_ean = FOUND | {"a.jpg": [qr(0, 100)]}
    assert gate(FOUND, "--only-classes", "qr", "--update").exit_code == 0
    assert gate(without_ean, "--only-classes", "qr").exit_code == 0
    assert gate(FOUND | {"b.jpg": []}, "--only-classes", "qr").exit_code == 1
    done = gate(FOUND)
    assert (done.exit_code, "--only-classes was ['qr']" in " ".join(done.output.split())) == (2, True)
    for value in ('"qr"', '["qr"]'):
        table = f'gt = "gt.jsonl"\npred = "pred.jsonl"\nbaseline = "baseline.json"\nonly-classes = {value}'
        write("pyproject.toml", f"[tool.detect-eval.gates.codes]\n{table}")
        assert run("gate").exit_code == 0


def test_a_coco_model_on_voc(write):
    folder = public_data("voc-73-detr")
    truth, lines = folder / "gt.jsonl", lines_of(folder / "pred.jsonl")
    for line in lines:
        line["objects"] = [own | {"label": VOC_TO_COCO.get(own["label"], own["label"])} for own in line["objects"]]
        line["objects"].append(box(5, 5, 90, 90, label="toaster", score=0.99))
    found, voc = write("pred.jsonl", lines), de.load(truth).classes
    result = de.evaluate(truth, found, only_classes=voc, class_map={coco: own for own, coco in VOC_TO_COCO.items()})
    expected = json.loads((folder / "case.json").read_text())[0]["expect"]
    assert (result.coco.ap, result.fp) == (pytest.approx(expected["coco.ap"], abs=1e-12), expected["fp"])
    assert not warned(result, "class")
    assert warned(de.evaluate(truth, found, only_classes=voc), "'aeroplane'", "'airplane'", "class_map")
