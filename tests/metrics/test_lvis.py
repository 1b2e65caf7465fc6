"""LVIS: its figures against a twin on pycocotools, and what its fields mean for every other figure."""

import json

import naive_federated as naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_federated import LVIS_FIGURES, best_of_each, lvis_files

import detect_eval as de
from detect_eval.api.result import behind
from detect_eval.metrics.intervals import resampled
from detect_eval.metrics.lvis import LVIS

from helpers import FIXTURES, counts, failed, public_data, read_as, refusal, run, says, warned
from reference import evaluate_coco, run_reference

FILES = FIXTURES / "lvis/truth.json", FIXTURES / "lvis/found.json"


@pytest.fixture
def sides():
    return [json.loads(path.read_text()) for path in FILES]


def figures(lvis, names=LVIS_FIGURES):
    return {name: np.nan_to_num(getattr(lvis, name), nan=-1) for name in names}


def assert_as_the_twin(write, truth, results, cap, kind="bbox", **options):
    lvis = evaluate_coco(write, truth, results, max_dets=cap, as_written=True, **options).lvis
    assert figures(lvis) == pytest.approx(naive.lvis(truth, best_of_each(results, "image_id", cap), kind), abs=1e-12)
    fixed = naive.lvis(truth, best_of_each(results, "category_id", 5), kind)
    names = {f"ap_fixed{part}": f"ap{part}" for part in ("", "_rare", "_common", "_frequent")}
    assert figures(lvis, names) == pytest.approx({ours: fixed[theirs] for ours, theirs in names.items()}, abs=1e-12)


@pytest.fixture
def five_of_a_class(monkeypatch):
    monkeypatch.setattr("detect_eval.metrics.lvis._OF_A_CLASS", 5)


@settings(max_examples=40)
@given(files=lvis_files(), cap=st.sampled_from([3, 12, 300]))
def test_boxes(files, cap, write, jit, five_of_a_class):
    assert_as_the_twin(write, *files, cap, jit=jit)


@settings(max_examples=25)
@given(files=lvis_files(masks=True), cap=st.sampled_from([3, 300]))
def test_masks(files, cap, write, five_of_a_class):
    assert_as_the_twin(write, *files, cap, "segm", geometry="mask")


def test_the_twin_and_the_default_give_the_figures_of_the_lvis_api():
    folder = public_data("lvis-val-100")
    truth, results, (case, _) = (json.loads((folder / f"{n}.json").read_text()) for n in ("gt", "pred_bbox", "case"))
    expected = pytest.approx({name: case["expect"][f"lvis.{name}"] for name in LVIS_FIGURES}, abs=1e-12)
    lvis = de.evaluate(truth, results).lvis
    assert figures(lvis) == expected and lvis.ap_fixed == pytest.approx(0.477286, abs=1e-6)
    used = {one["category_id"] for one in truth["annotations"]}  # the others only take time
    truth["categories"] = [category for category in truth["categories"] if category["id"] in used]
    assert naive.lvis(truth, best_of_each(results, "image_id", 300)) == expected


def test_the_caps_are_300_an_image_and_10000_a_class(sides):
    truth, (hit, *_) = sides
    truth["annotations"] = truth["annotations"][:1]
    unchecked = hit | {"category_id": 2, "score": 1}
    assert [de.evaluate(truth, [unchecked] * n + [hit]).lvis.ap50 > 0 for n in (299, 300)] == [True, False]
    elsewhere = hit | {"image_id": 2, "score": 1}
    fixed = [de.evaluate(truth, [elsewhere] * n + [hit], as_written=True).lvis.ap_fixed for n in (9_999, 10_000)]
    assert fixed == [pytest.approx(0.9), 0]  # the IoU is 0.94
    assert warned(de.evaluate(truth, [unchecked] * 301), "best 300", "drops 1 prediction", "kitchen.jpg")
    assert not warned(de.evaluate(truth, [unchecked] * 300), "best 300")


def test_ids_with_a_decimal_point_keep_their_frequencies(write):
    truth = write("truth.json", json.loads(FILES[0].read_text(), parse_int=float))
    assert de.evaluate(truth, FILES[1]).lvis.ap_rare == de.evaluate(*FILES).lvis.ap_rare


def test_it_leads_by_default_and_no_figure_counts_what_was_not_checked():
    result = de.evaluate(*FILES, cut="none")
    report = result.to_dict()
    # Two lemons where nobody looked for any, and one where not all are labelled, are no false alarms.
    assert counts(result) == (6, 2, 0) and sum(result.errors.fp.values()) == 2
    assert "2 predictions not judged" in read_as(result, "pred")
    assert "lvis" in report and report["left_out"].keys() == {"coco", "voc"} and "coco" not in report
    assert {suspect.predicted for suspect in result.suspects} <= {"sundial", "cup"}
    screen = run("eval", *FILES).stdout
    assert screen.split("\n\n")[1].startswith("lvis.ap ") and "coco.ap" not in screen


def test_coco_by_request_is_that_of_pycocotools(sides):
    truth, results = sides
    truth["annotations"] = [one | {"iscrowd": 0} for one in truth["annotations"]]
    expected = run_reference(truth, results).stats[0]
    assert de.evaluate(*FILES, metrics="coco").coco.ap == de.evaluate(*FILES).coco.ap == expected
    assert expected < de.evaluate(*FILES).lvis.ap and warned(de.evaluate(*FILES, metrics="coco"), "also judges the 5")


def test_without_scores_the_counts_still_know_it(sides):
    unscored = [{key: value for key, value in one.items() if key != "score"} for one in sides[1]]
    result = de.evaluate(sides[0], unscored)
    assert counts(result) == (6, 2, 0) and "no scores" in result.to_dict()["left_out"]["lvis"]


def test_where_classes_are_ignored_nothing_is_known_of_them():
    result = de.evaluate(*FILES, class_agnostic=True)
    assert result.fp == 5 and "coco" in result.to_dict() and warned(result, "only some classes", "class_agnostic")
    assert says(refusal(de.evaluate, *FILES, class_agnostic=True, metrics="lvis"), "classes are ignored")


def test_it_needs_its_fields():
    faces = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"
    assert says(refusal(de.evaluate, *faces, metrics="lvis"), "neg_category_ids", "coco.ap")


@pytest.mark.parametrize(
    ("section", "field", "value", "words"),
    [
        ("images", "neg_category_ids", 3, ["image 2", "neg_category_ids is no list"]),
        ("images", "not_exhaustive_category_ids", [[1]], ["image 2", "not_exhaustive_category_ids is no list"]),
    ],
)
def test_bad_fields(section, field, value, words, sides, write):
    sides[0][section][1][field] = value
    assert says(refusal(evaluate_coco, write, *sides), "gt.json", *words)


def test_files_as_people_change_them(sides, write):
    truth, results = sides
    for image in truth["images"]:  # version 1 has no file_name, and a subset keeps the ids of classes that it dropped
        image["coco_url"] = f"http://images.example/val2017/{image.pop('file_name')}"
        image["neg_category_ids"] = [*map(str, image["neg_category_ids"]), 99]
        image["not_exhaustive_category_ids"] = list(map(float, image["not_exhaustive_category_ids"]))
    truth["categories"][0]["frequency"] = "Frequent"
    result, clean = evaluate_coco(write, truth, results), de.evaluate(*FILES)
    assert (result.lvis.to_dict(), counts(result)) == (clean.lvis.to_dict(), counts(clean))
    assert "kitchen.jpg" in result.matches.predictions["image"]


def test_only_lvis_passes_over_iscrowd(sides):
    truth, results = sides
    truth["annotations"] = [one | {"iscrowd": int(one["id"] == 2)} for one in truth["annotations"]]
    result, usual = de.evaluate(truth, results), de.evaluate(*FILES).lvis
    assert result.lvis.to_dict() == usual.to_dict() and result.coco.ap == run_reference(truth, results).stats[0]
    assert de.evaluate(truth, results, crowd="regions").lvis.ap_frequent != usual.ap_frequent


def test_fields_that_say_nothing(sides):
    truth, results = sides
    truth["categories"][2]["frequency"] = 12
    result = de.evaluate(truth, results)
    assert np.isnan(result.lvis.ap_rare) and "1 class without a frequency" in read_as(result, "gt")
    truth["images"] = [image | {"neg_category_ids": None} for image in truth["images"]]
    assert de.evaluate(truth, results).fp == 5


def test_files_that_number_their_categories_differently_are_not_joined(sides, write):
    truth, _ = sides
    other = [own | {"id": 4 - own["id"]} for own in truth["categories"]]
    write("gt/a.json", truth)
    folder = write("gt/b.json", {"images": [{"id": 9, "neg_category_ids": [1]}], "categories": other}).parent
    assert says(refusal(de.evaluate, folder, FILES[1]), "a.json", "b.json", "'cup'", "'sundial'")


def test_a_joined_class_is_as_frequent_as_the_one_that_names_it():
    lvis = de.evaluate(*FILES, class_map={"sundial": "cup"}).lvis
    assert np.isnan(lvis.ap_rare) and lvis.ap_frequent == lvis.classes["cup"].ap


def test_false_alarms_of_a_baseline_that_are_excused_leave_no_room_for_new_ones(sides, write, tmp_path):
    """As one that was made without regard to the fields of LVIS."""
    (truth, results), baseline = sides, ("--baseline", tmp_path / "baseline.json")
    plain = truth | {"images": [image | {"neg_category_ids": None} for image in truth["images"]]}
    assert run("gate", write("plain.json", plain), FILES[1], *baseline, "--update", "--cut", "none").exit_code == 0
    assert run("gate", *FILES, *baseline).exit_code == 0
    worse = write("worse.json", [*results, results[9] | {"bbox": [0, 0, 9, 9], "score": 0.01}])
    assert "fp" in failed(json.loads(run("gate", FILES[0], worse, *baseline, "--json", "-").stdout))


def test_a_baseline_keeps_guarding_a_metric_that_was_asked_for(sides, write, tmp_path):
    baseline = "--baseline", tmp_path / "baseline.json"
    assert run("gate", *FILES, *baseline, "--update", "--cut", "none", "--metrics", "calibration").exit_code == 0
    timid = write("timid.json", [one | {"score": one["score"] / 9} for one in sides[1]])
    assert failed(json.loads(run("gate", FILES[0], timid, *baseline, "--json", "-").stdout)) == ["calibration.ece"]


def test_classes_that_are_renamed_or_left_out():
    result, whole = de.evaluate(*FILES, class_map={"sundial": "dial", "cup": None}), de.evaluate(*FILES).lvis
    assert counts(result) == (3, 1, 0) and result.lvis.ap_rare == result.lvis.classes["dial"].ap == whole.ap_rare


def test_an_image_that_the_truth_lacks_has_nothing_if_it_is_called_background(sides):
    truth, results = sides
    assert de.evaluate(truth, [*results, results[0] | {"image_id": 9}], unknown_images="background").fp == 3


@settings(max_examples=15)
@given(files=lvis_files(), seed=st.integers(0, 99))
def test_a_resample_is_that_of_copies_of_the_images(files, seed, write):
    truth, results = files
    # Copies of tied records would interleave.
    results = [
        one | {"score": float(score)} for one, score in zip(results, np.argsort(np.sin(range(999))), strict=False)
    ]
    evaluation, count = behind(evaluate_coco(write, truth, results, as_written=True)), len(truth["images"])
    by_name = {image["file_name"]: image for image in truth["images"]}
    drawn = np.random.default_rng(seed).integers(count, size=count)
    copies = [by_name[evaluation.paired.truth.images.names[place]] for place in drawn]

    def copied(records):
        return [
            one | {"image_id": k} for k, old in enumerate(copies) for one in records if one["image_id"] == old["id"]
        ]

    objects = [one | {"id": number} for number, one in enumerate(copied(truth["annotations"]), start=1)]
    images = [image | {"id": number} for number, image in enumerate(copies)]
    expected = naive.lvis(truth | {"images": images, "annotations": objects}, copied(results))
    with evaluation.runtime.in_use():
        ours = resampled(evaluation, [LVIS], np.arange(count), count, 1, seed, "")
    for name in ("ap", "ap75", "ap_rare", "ap_frequent", "ap_fixed", "ap_fixed_common"):
        assert np.nan_to_num(ours[f"lvis.{name}"][-1], nan=-1) == pytest.approx(expected[name.replace("_fixed", "")])


def test_the_gate_and_compare_go_by_it(sides, write, tmp_path):
    results, baseline = sides[1], ("--baseline", tmp_path / "baseline.json")
    assert run("gate", *FILES, *baseline, "--update").exit_code == 0
    unchecked = write("more.json", [*results, results[2] | {"bbox": [0, 0, 9, 9], "score": 0.99}])
    assert run("gate", FILES[0], unchecked, *baseline, "--require", "lvis.ap_rare>0.1").exit_code == 0
    worse = write("worse.json", [*results, results[9] | {"bbox": [0, 0, 9, 9], "score": 0.99}])
    assert set(failed(json.loads(run("gate", FILES[0], worse, *baseline, "--json", "-").stdout))) >= {
        "lvis.ap",
        "cut.fp",
    }
    compared = de.compare(FILES[0], {"worse": worse, "usual": FILES[1]}, resamples=100)
    assert (compared.lead.figure, compared.lead.leader) == ("lvis.ap", "usual")
    assert compared.head_to_head.classes["cup"].value > 0 == compared.head_to_head.classes["lemon"].value


def test_an_evaluator_gives_the_figures_of_files(sides):
    evaluator = de.Evaluator(FILES[0])
    for image in (3, 1, 2):
        evaluator.add(image, predictions=[one for one in sides[1] if one["image_id"] == image])
    assert evaluator.result().lvis.to_dict() == de.evaluate(*FILES).lvis.to_dict()


@pytest.mark.parametrize(
    ("objects", "results"),
    [
        ([{"area": 0, "bbox": [0, 0, 9, 9]}], []),
        ([{"area": 0, "bbox": [0, 0, 9, 9]}], [[0, 0, 9, 9]]),
        ([{"ignore": 1, "area": 81, "bbox": [0, 0, 9, 9]}], []),
        ([], [[0, 0, 0, 9]]),
    ],
)
def test_a_shape_without_area_is_dropped_and_an_ignored_one_is_not_missed(objects, results, sides):
    """So the one hit has an AP of 1, or of 1/2 behind a prediction that nothing shelters."""
    truth, (hit, *_) = sides
    first = truth["annotations"][0]
    truth["annotations"] = [first, *(first | {"id": 99} | one for one in objects)]
    found = [hit, *(hit | {"bbox": own, "score": 1} for own in results)]
    assert de.evaluate(truth, found, as_written=True).lvis.ap50 == pytest.approx(0.5 if objects and results else 1)


def test_a_box_of_less_than_a_pixel_is_judged(sides):
    truth, (hit, *_) = sides
    tiny = {"bbox": [5, 5, 0.5, 0.5], "area": 0.25}
    truth["annotations"] = [truth["annotations"][0] | tiny]
    assert de.evaluate(truth, [hit | tiny], as_written=True).lvis.ap == pytest.approx(1)
