"""Panoptic quality against a twin on whole bitmaps, and what void means for the other figures."""

import json
import shutil

import naive_panoptic as naive
import numpy as np
import pytest

import detect_eval as de
from detect_eval.api.result import behind
from detect_eval.metrics.metric import matched
from detect_eval.metrics.panoptic import PANOPTIC
from detect_eval.metrics.section import flattened
from detect_eval.render.marks import object_marks

from helpers import FIXTURES, coco_truth, counts, public_data, refusal, run, says, warned

FILES = FIXTURES / "panoptic/truth.json", FIXTURES / "panoptic/found.json"


def figures(result):
    return flattened(result.panoptic.to_dict())


def close_to(expected):
    return pytest.approx(expected, abs=1e-12, nan_ok=True)


def row(text, crowds="", **areas):
    """An image one pixel high. A letter is a segment of the class cat, and a dot is void."""
    ids = np.array([[0 if letter == "." else ord(letter) for letter in text]])
    letters = dict.fromkeys(text.replace(".", ""))
    facts = {own: {"iscrowd": int(own in crowds), "area": areas.get(own, text.count(own))} for own in letters}
    return [(ids, [{"id": ord(own), "category_id": 0, **facts[own]} for own in letters])]


def test_hard_scenes(tmp_path, jit):
    for seed in range(60 if jit == "on" else 8):
        scene = naive.scene(np.random.default_rng(seed))
        result = de.evaluate(*naive.write_scene(tmp_path, *scene), jit=jit, as_written=True)
        has_classes = any(segments for _, segments in scene[0])
        expected = {
            name: value for name, value in naive.figures(*scene).items() if has_classes or "classes" not in name
        }
        assert figures(result) == close_to(expected), seed


@pytest.mark.parametrize("option", ["class_agnostic", "only_classes"])
def test_fewer_classes(tmp_path, option):
    for seed in range(15):
        scene = naive.scene(np.random.default_rng(seed))
        result = de.evaluate(
            *naive.write_scene(tmp_path, *scene), as_written=True, **{option: option == "class_agnostic" or "cat"}
        )
        if option == "class_agnostic":
            scene = [[(ids, [own | {"category_id": 0} for own in listed]) for ids, listed in side] for side in scene]
        assert result.panoptic.pq == close_to(naive.figures(*scene)["classes.cat.pq"]), seed


def test_the_figures_of_panopticapi():
    folder = public_data("panoptic-coco-2")
    for case in json.loads((folder / "case.json").read_text()):
        found = figures(de.evaluate(*(folder / name for name in case["argv"][1:3])))
        assert {name: found[name.removeprefix("panoptic.")] for name in case["expect"]} == close_to(case["expect"])


@pytest.mark.parametrize(
    ("truth", "found", "expected"),
    [
        (row("aaaa"), row("bb.."), (0, 1, 1)),  # an IoU of a half is no hit
        (row("aa...."), row("bbbbbb"), (1, 0, 0)),  # void is no part of the union
        (row("aaaaa."), row("....bb"), (0, 1, 1)),  # half on void is not enough
        (row("aaaac.", "c"), row("...bbb"), (0, 0, 1)),  # void and a crowd add up
        (row("ccdd", "cd"), row("..bb"), (0, 0, 0)),
        (row("ccdd", "cd"), row("bb.."), (0, 1, 0)),  # only the last crowd of a class counts
    ],
)
def test_the_rules(tmp_path, truth, found, expected):
    assert counts(de.evaluate(*naive.write_scene(tmp_path, truth, found)).panoptic.classes["cat"]) == expected


def test_no_stuff_gives_null(tmp_path):
    found = de.evaluate(*naive.write_scene(tmp_path, row("aaaa"), row("bbb."))).to_dict()["panoptic"]
    assert (found["things"]["pq"], found["stuff"]["pq"], found["classes"]["sky"]["pq"]) == (0.75, None, None)


def test_a_stale_area_is_refused(tmp_path):
    sides = naive.write_scene(tmp_path, row("aaaa", a=2), row("bbbb"))
    assert says(refusal(lambda: de.evaluate(*sides).panoptic), "gt.json", "area is 2", "--as-written")
    assert de.evaluate(*sides, as_written=True).panoptic.pq == 2


def test_the_counts_excuse_what_lies_on_void_but_not_in_its_box(tmp_path):
    sides = naive.write_scene(tmp_path, row(".aaaaaaaa.."), row("...b.....cc"))
    assert (counts(de.evaluate(*sides)), counts(de.evaluate(*sides, geometry="box"))) == ((0, 1, 1), (0, 2, 1))


def test_an_overlay_tells_void_from_a_crowd(tmp_path):
    run = behind(de.evaluate(*naive.write_scene(tmp_path, row("aa..bb", crowds="b"), row("aa....")), cut="none"))
    marks = object_marks(run.paired, run.paired.truth, matched(run)[1], 0)
    assert sorted(mark.tag for mark in marks.values() if mark.tag) == ["crowd: cat", "void"]


def test_the_statistic_is_the_figure_of_the_images_that_were_drawn(tmp_path):
    scene, rng = naive.scene(np.random.default_rng(4)), np.random.default_rng(0)
    evaluation = behind(de.evaluate(*naive.write_scene(tmp_path, *scene), as_written=True))
    draws = rng.integers(0, 3, (5, len(scene[0]))).astype(np.int32)
    drawn = PANOPTIC.statistic(evaluation, "panoptic.classes.*.rq")(draws)
    for place, times in enumerate(draws):
        expected = naive.figures(*([side[image] for image in np.arange(len(times)).repeat(times)] for side in scene))
        assert drawn["panoptic.things.pq"][place] == close_to(expected["things.pq"])
        assert drawn["panoptic.classes.*.rq"][place, 0] == close_to(expected["classes.cat.rq"])


def in_memory(scene, **options):
    evaluator = de.Evaluator(as_written=True, **options)
    for image, sides in enumerate(zip(*scene, strict=True)):
        evaluator.add(f"{image}.jpg", *({"segmentation": ids, "segments_info": segments} for ids, segments in sides))
    return evaluator.result()


def test_other_masks_have_void_where_the_truth_has_none():
    for seed in range(20):
        scene = naive.scene(np.random.default_rng(seed))
        assert in_memory(scene, metrics="panoptic").panoptic.pq == close_to(naive.figures(*scene)["pq"]), seed


@pytest.mark.parametrize(
    ("truth", "found", "is_told"),
    [
        (row("aa.."), row("aabb"), True),
        (row("aacc..", "c"), row("aabbbb"), True),  # half on a crowd would not be enough
        (row("aacc.", "c"), row("aabbb"), False),  # the crowd alone excuses it
        (row("aa..."), row("bbbbb"), False),  # a hit
        (row("aaaa."), row("...bb"), False),  # false all the same
    ],
)
def test_a_prediction_that_only_the_lack_of_a_mask_excuses_is_told(truth, found, is_told):
    assert bool(warned(in_memory((truth, found), metrics="panoptic"), "excuses 1 prediction")) == is_told


def test_each_image_and_class_has_a_last_crowd_of_its_own(tmp_path):
    def image(crowds):
        ((ids, segments),) = row("ab", crowds)
        return ids, [own | {"category_id": 3 * place} for place, own in enumerate(segments)]

    result = de.evaluate(*naive.write_scene(tmp_path, [image("ab")] * 9, [image("")] * 9), as_written=True)
    assert {own.fp for own in result.panoptic.classes.values()} == {0}


def test_what_cannot_be_right_is_refused(evaluate):
    def square(left, label="a"):
        return {"points": [[left, 0], [left + 4, 0], [left + 4, 4], [left, 4]], "label": label}

    def why(truth, found, **options):
        return refusal(lambda: evaluate({"a.jpg": truth}, {"a.jpg": found}, metrics="panoptic", **options).panoptic)

    apart = [square(0), square(4, "b")]
    assert evaluate({"a.jpg": apart}, {"a.jpg": apart}, metrics="panoptic", geometry="mask").panoptic.pq == 1
    assert "--geometry mask" in why(apart, apart)
    assert "2 predicted masks overlap" in why(apart, [square(0), square(3, "b"), square(9)], geometry="mask")
    assert "2 true masks overlap" in why([square(0), square(3, "b")], apart, geometry="mask")
    assert "only boxes" in why(apart, [{"xyxy": [0, 0, 4, 4], "label": "a"}], geometry="mask")
    assert "pass for void" in why(apart, apart, geometry="mask", only_classes="a")
    assert "--geometry boundary" in refusal(de.evaluate, *FILES, metrics="panoptic", geometry="boundary")


def test_a_conversion_keeps_the_figure(tmp_path):
    for path in FILES:
        assert run("convert", path, tmp_path / path.name).exit_code == 0
    converted = de.evaluate(*(tmp_path / path.name for path in FILES), metrics="panoptic", geometry="mask")
    assert converted.panoptic.pq == de.evaluate(*FILES).panoptic.pq


def test_it_leads_gates_and_comparisons(tmp_path, few_resamples):
    best = shutil.copytree(FIXTURES / "panoptic", tmp_path / "best") / "truth.json"
    assert run("gate", FILES[0], best, "--baseline", tmp_path / "best.json", "--update").exit_code == 0
    done = run("gate", *FILES, "--baseline", tmp_path / "best.json", "--json", "-")
    checks = {check["figure"]: check["status"] for check in json.loads(done.stdout)["checks"]}
    assert (done.exit_code, checks["panoptic.pq"]) == (1, "failed")
    assert json.loads(run("compare", *FILES, best, "--json", "-").stdout)["settings"]["rank_by"] == "panoptic.pq"


def test_the_areas_that_a_file_of_instances_states_do_not_count():
    mask = {"image_id": 1, "category_id": 1, "segmentation": {"size": [100, 100], "counts": [0, 400, 9600]}}
    truth = coco_truth([mask | {"bbox": [0, 0, 4, 100], "area": 700}])
    assert de.evaluate(truth, [mask | {"score": 1}], metrics="panoptic").panoptic.pq == 1
