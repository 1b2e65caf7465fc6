"""Runs side by side, and the bootstrap."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from PIL import Image

import detect_eval as de
from detect_eval.render.comparison_plot import plot_runs

import naive
from helpers import FIXTURES, FOUND, TRUTH, box, ean, native, qr, refusal, run, says, scenes, strip, warned
from reference import run_reference

OTHER = {"a.jpg": [qr(0, 100), ean(200, 230)], "b.jpg": [qr(0, 100), ean(200, 290)]}
FACES = [FIXTURES / "faces" / f"{name}.jsonl" for name in ("truth", "viola_jones", "viola_jones_scored")]


@pytest.fixture
def compare(write):
    def compare(truth, runs, **options):
        paths = [write(f"{name}.jsonl", native(side)) for name, side in runs.items()]
        return de.compare(write("gt.jsonl", native(truth)), *paths, **{"resamples": 100} | options)

    return compare


def draws(images, seed):
    rng = np.random.default_rng(seed)
    return [range(images), *(rng.integers(images, size=images).tolist() for _ in range(100))]


def assert_intervals(comparison, values):
    """``values`` has, by figure and then by run, the value itself and then that of each resample."""
    for figure, runs in values.items():
        first, second = (np.array(own, float) for own in runs.values())
        found = [comparison.intervals[name][figure] for name in runs] + [comparison.differences["b"][figure]]
        for interval, expected in zip(found, (first, second, second - first), strict=True):
            defined = expected[1:][~np.isnan(expected[1:])]
            bounds = np.percentile(defined, [2.5, 97.5]) if len(defined) else [math.nan] * 2
            assert (interval.value, interval.low, interval.high) == pytest.approx(
                (expected[0], *bounds), abs=1e-12, nan_ok=True
            ), figure


def by_name(lines):
    return sorted(lines, key=lambda line: line["image"])


def ratio(part, whole):
    return part / whole if whole else math.nan


@settings(max_examples=25)
@given(scenes(polygons=True, regions=False).filter(lambda scene: len(scene[0]) > 1))
def test_intervals_match_a_naive_paired_bootstrap(compare, scene):
    truth, found = scene
    runs = {"a": found, "b": naive.keeping(found, lambda guess: guess["score"] >= 0)}
    values = {figure: {} for figure in ("fp", "precision", "recall", "sweep.f1_auc")}
    for name, predictions in runs.items():
        images = []
        for ours, theirs in zip(by_name(truth), by_name(predictions), strict=True):
            objects, guesses = naive.shaped(ours), naive.shaped(theirs)
            overlap = sum(pair[0] for pair in naive.greedy(objects, guesses, naive.overlapping(objects, guesses)))
            images.append([*naive.counts([ours], [theirs], 0.2), overlap])
        for drawn in draws(len(truth), 7):
            tp, fp, fn, overlap = np.sum([images[image] for image in drawn], axis=0)
            figures = fp, ratio(tp, tp + fp), ratio(tp, tp + fn), ratio(2 * overlap, 2 * tp + fp + fn)
            for own, value in zip(values.values(), figures, strict=True):
                own.setdefault(name, []).append(value)
    assert_intervals(compare(truth, {"a": runs["a"][::-1], "b": runs["b"]}, iou=0.2, seed=7), values)


def test_intervals_of_ap_match_pycocotools_on_each_resample(compare):
    rng = np.random.default_rng(0)

    def shapes(most, **fields):
        return [
            {"xywh": [*rng.integers(0, 3, 2).tolist(), 9, 9], "label": str(rng.integers(2))}
            | {key: value() for key, value in fields.items()}
            for _ in range(rng.integers(1, most))
        ]

    def records(side, drawn):
        listed = [(place, shape) for place, image in enumerate(drawn) for shape in side[f"{image}.jpg"]]
        return [
            {"id": number, "image_id": place, "category_id": int(shape["label"]), "bbox": shape["xywh"], "area": 81}
            | {"iscrowd": int(shape.get("crowd", 0)), "score": shape.get("score")}
            for number, (place, shape) in enumerate(listed, start=1)
        ]

    truth = {f"{image}.jpg": shapes(5, crowd=lambda: bool(rng.random() < 0.2)) for image in range(5)}
    runs = {name: {image: shapes(6, score=rng.random) for image in truth} for name in "ab"}
    frame = {"images": [{"id": place} for place in range(5)], "categories": [{"id": 0}, {"id": 1}]}
    stats = {
        name: np.array(
            [
                run_reference(frame | {"annotations": records(truth, drawn)}, records(found, drawn)).stats
                for drawn in draws(5, 0)
            ]
        )
        for name, found in runs.items()
    }
    figures = enumerate(["coco.ap", "coco.ap50", "coco.ap75"])
    assert_intervals(
        compare(truth, runs), {figure: {name: stats[name][:, k] for name in runs} for k, figure in figures}
    )


@pytest.mark.parametrize(("max_dets", "ap"), [(1, 1 / 2), (2, 1 / 3)])
def test_ap_keeps_to_the_cap(max_dets, ap, compare):
    found = {"x": [qr(50, 60, score=3), qr(70, 80, score=2)], "y": [qr(0, 10, score=1)]}
    comparison = compare({"x": [], "y": [qr(0, 10)]}, {"a": found, "b": found}, max_dets=max_dets)
    assert comparison.intervals["a"]["coco.ap"].value == pytest.approx(ap)


def test_a_run_differs_from_its_own_copy_by_nothing(write):
    copy = write("copy.jsonl", "\n".join(FACES[1].read_text().splitlines()[::-1]))
    comparison = de.compare(FACES[0], FACES[1], copy, resamples=100)
    bounds = [bound for difference in comparison.differences["copy"].values() for bound in vars(difference).values()]
    assert bounds == pytest.approx([0] * 30, abs=1e-12)
    assert "No object is found by one run alone" in str(comparison)
    assert not {"better", "worse"} & set(str(comparison).split())


def test_the_seed_decides_the_intervals():
    first, again, other = (de.compare(*FACES, resamples=100, seed=seed).differences for seed in (1, 1, 2))
    assert first == again != other


def test_the_objects_that_one_run_alone_finds(compare):
    alone = compare(TRUTH, {"a": FOUND, "b": OTHER}).found_alone
    assert {name: [tuple(vars(find).values()) for find in finds] for name, finds in alone.items()} == {
        "a": [("a.jpg", "ean", (200, 0, 300, 1), 0.8, 0.3, None)],
        "b": [("b.jpg", "ean", (200, 0, 300, 1), 0.9, 0, None)],
    }
    assert [len(finds) for finds in compare(TRUTH, {"a": FOUND, "b": OTHER, "c": FOUND}).found_alone.values()] == [
        0,
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("rank_by", "ranking"),
    [("sweep.f1_auc", "bacd"), ("fp", "cdab"), ("precision", "cabd"), ("classes.qr.precision", "bcad")],
)
def test_the_ranking_has_the_best_first_and_the_undefined_last(rank_by, ranking, compare):
    runs = {"a": FOUND, "b": OTHER, "c": {"a.jpg": [qr(0, 100)]}, "d": {"a.jpg": [], "b.jpg": []}}
    comparison = compare(TRUTH, runs, rank_by=rank_by)
    assert comparison.ranking == tuple(ranking)
    assert warned(comparison, "no intervals") == rank_by.startswith("classes")


def test_the_table_reads_a_difference_by_its_direction(compare):
    truth = {f"{number}.jpg": [qr(0, 10)] for number in range(40)}
    runs = {"old": {name: [qr(5, 10), qr(50, 60)] for name in truth}, "new": {"0.jpg": [qr(0, 10)]}}
    text = " ".join(str(compare(truth, runs)).split())
    assert "fp -40 -40 to -40 better" in text
    assert text.partition("new recall -0.975")[2].split()[3] == "worse"


def test_an_image_that_one_run_brings_is_resampled_with_the_rest(compare):
    comparison = compare(TRUTH, {"a": FOUND, "b": FOUND | {"z.jpg": [qr(0, 1)]}}, unknown_images="background")
    times = [list(drawn).count(3) for drawn in draws(4, 0)[1:]]
    assert tuple(vars(comparison.differences["b"]["fp"]).values()) == (1, *np.percentile(times, [2.5, 97.5]))


def test_one_image_has_no_intervals(compare):
    comparison = compare({"a": [box()]}, {"a": {"a": [box()]}, "b": {"a": []}})
    assert comparison.to_dict()["differences"]["b"]["recall"] == {"value": -1, "low": None, "high": None}
    assert warned(comparison, "no intervals")
    assert comparison.plot().width > 0


def test_runs_that_are_scored_differently_are_refused(compare, evaluate):
    runs = {"a": FOUND, "b": {"a.jpg": [strip(0, 100)]}}
    assert says(refusal(compare, TRUTH, runs), "without classes ('b')", "--class-agnostic")
    assert compare(TRUTH, runs, class_agnostic=True).ranking == ("a", "b")
    results = evaluate(TRUTH, FOUND), evaluate(TRUTH, FOUND, iou=0.7)
    assert says(refusal(de.compare, *results), "differ in --iou (0.5, 0.7)")
    assert [result.tp for result in de.compare(*results, as_written=True).runs.values()] == [3, 2]


def test_runs_are_named_by_what_sets_them_apart(write):
    truth = write("gt.jsonl", native(TRUTH))
    paths = [write(name, native(FOUND)) for name in ("old/found.jsonl", "new/found.jsonl", "v1.5.jsonl")]
    assert list(de.compare(truth, paths).runs) == ["old/found", "new/found", "v1.5"]
    assert list(de.compare(truth, paths[0], paths[0]).runs) == ["found (1)", "found (2)"]
    assert list(de.compare({"x": de.evaluate(truth, paths[0]), "y": de.evaluate(truth, paths[1])}).runs) == ["x", "y"]


def test_results_on_different_truth_are_refused(evaluate):
    with pytest.raises(de.InputError, match=r"different truth, in 'c\.jpg'"):
        de.compare(evaluate(TRUTH, FOUND), evaluate(TRUTH | {"c.jpg": [qr(0, 1)]}, FOUND))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (FACES[:2], "two or more"),
        ([*FACES, "absent.jsonl"], "absent.jsonl"),
        ([*FACES, "--rank-by=recal"], "'recall'"),
        ([*FACES, "--rank-by=roc.best_tau"], "better or worse"),
        ([*FACES, "--rank-by=coco.ap"], "no scores"),
        ([*FACES, "--resamples=10"], "--resamples"),
        ([*FACES, "--seed=-1"], "--seed"),
    ],
)
def test_a_mistake_is_named(arguments, words):
    done = run("compare", *arguments)
    assert (done.exit_code, words in " ".join(done.output.split())) == (2, True)


def test_the_command_gives_what_the_library_does(tmp_path):
    done = run("compare", *FACES, "--json=-", "--out", tmp_path, "--seed=3", "--iou=0.4")
    report = json.loads(done.stdout)
    assert report == de.compare(*FACES, seed=3, iou=0.4).to_dict()
    assert report["runs"]["viola_jones"] == de.evaluate(*FACES[:2], iou=0.4).to_dict()
    with Image.open(Path(tmp_path, "compare.png")) as picture:
        assert picture.width > 500


def test_the_plot_has_each_run_at_its_false_alarms_and_recall(compare):
    plot = plot_runs(compare(TRUTH, {"$a^$": FOUND, "_b": {"a.jpg": [qr(0, 100)]}}).to_dict())
    plot.draw_without_rendering()
    points = [line.get_xydata().tolist() for line in plot.axes[0].lines if line.get_marker() != "None"]
    assert points == [[[1, 0.75]], [[0, 0.25]]]
    assert [text.get_text() for text in plot.legends[0].texts][:2] == [r"1. \$a^\$", "2. _b"]


def test_box_format_reads_every_run_as_eval_does(write):
    truth = write("truth/a.txt", "cat 10 10 20 20\n").parent
    runs = [write(name, "a.jpg,10,10,30,30,cat\n") for name in ("old.csv", "new.csv")]
    assert [result.f1 for result in de.compare(truth, *runs, box_format="xywh").runs.values()] == [1, 1]
    results = write("results.json", [{"file_name": "a.jpg", "category_name": "cat", "bbox": [10, 10, 20, 20]}])
    corners, labels = write("corners/a.txt", "cat 10 10 30 30\n").parent, de.load(truth, box_format="xywh")
    assert [result.f1 for result in de.compare(labels, results, corners, box_format="xyxy").runs.values()] == [1, 1]


@pytest.mark.parametrize(("figure", "gain"), [("ap50", 0), ("ap75", 1), ("ap", 0.7)])
def test_the_difference_by_class_is_in_the_figure_that_ranks(figure, gain, compare):
    # At an IoU of 0.62, a box is found at three of the ten thresholds. Only the first run finds the EAN.
    truth = {"a.jpg": [qr(0, 100), ean(200, 300)]}
    runs = {"tight": {"a.jpg": [qr(0, 100, score=1), ean(200, 300, score=1)]}, "loose": {"a.jpg": [qr(0, 62, score=1)]}}
    classes = compare(truth, runs, rank_by=f"coco.{figure}").to_dict()["head_to_head"]["classes"]
    assert classes["qr"]["value"] == pytest.approx(gain)
