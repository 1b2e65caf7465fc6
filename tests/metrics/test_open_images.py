"""Open Images: its mean AP against a slow twin, its hierarchy and its image labels."""

import csv
import json

import naive_federated as naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_federated import nested, open_images_rows

import detect_eval as de
from detect_eval.api.result import behind
from detect_eval.metrics.intervals import resampled
from detect_eval.metrics.open_images import OPEN_IMAGES

from helpers import FIXTURES, box, counts, failed, public_data, read_as, refusal, run, says, warned

FOLDER = FIXTURES / "open_images"
FILES = FOLDER / "boxes.csv", FOLDER / "found.csv"
BOTH = {"hierarchy": FOLDER / "hierarchy.json", "image_labels": FOLDER / "labels.csv"}
FLAGS = "--hierarchy", BOTH["hierarchy"], "--image-labels", BOTH["image_labels"]
PLACE = "ImageID,LabelName,XMin,XMax,YMin,YMax"
HEADERS = {"boxes": f"{PLACE},IsGroupOf", "labels": "ImageID,LabelName,Confidence", "found": f"{PLACE},Score"}


@pytest.fixture
def evaluate_rows(write):
    def evaluate_rows(rows, *, has_labels=True, **options):
        boxes, labels, found = (
            write(f"{name}.csv", "\n".join([header, *(",".join(map(str, row)) for row in own)]))
            for (name, header), own in zip(HEADERS.items(), rows, strict=True)
        )
        options |= {"image_labels": labels if has_labels else None, "metrics": "open_images"}
        return de.evaluate(boxes, found, as_written=True, **options)

    return evaluate_rows


def by_class(result):
    return {name: own.ap for name, own in result.open_images.classes.items() if not np.isnan(own.ap)}


@settings(max_examples=40)
@given(rows=open_images_rows(), has_labels=st.booleans(), tree=st.sampled_from([None, nested()]))
def test_against_the_twin(rows, has_labels, tree, evaluate_rows, jit):
    result = evaluate_rows(rows, has_labels=has_labels, hierarchy=tree, jit=jit)
    expected = naive.open_images(rows[0], rows[1] * has_labels, rows[2], tree)
    assert by_class(result) == pytest.approx(expected, abs=1e-12)
    assert result.open_images.map == pytest.approx(np.mean([*expected.values()]), abs=1e-12)


def test_the_twin_and_the_default_give_the_figure_of_the_challenge():
    folder = public_data("open-images-made-up")

    def rows(name, header):
        with (folder / f"{name}.csv").open() as file:
            cells = [[row[key] for key in HEADERS[header].split(",")] for row in csv.DictReader(file)]
        return [(*row[:2], *map(int if header == "labels" else float, row[2:])) for row in cells]

    tree, (case, _) = (json.loads((folder / f"{name}.json").read_text()) for name in ("hierarchy", "case"))
    twin = naive.open_images(rows("boxes", "boxes"), rows("labels", "labels"), rows("pred", "found"), tree)
    result = de.evaluate(folder / "boxes.csv", folder / "pred.csv", hierarchy=tree, image_labels=folder / "labels.csv")
    expected = pytest.approx(case["expect"]["open_images.map"], abs=1e-12)
    assert np.mean([*twin.values()]) == expected and result.to_dict()["open_images"]["map"] == expected


@settings(max_examples=15)
@given(rows=open_images_rows())
def test_boxes_that_are_expanded_already_are_not_again(rows, evaluate_rows):
    result = evaluate_rows((naive.expanded(rows[0], nested()), *rows[1:]), hierarchy=nested())
    assert by_class(result) == pytest.approx(naive.open_images(*rows, nested()), abs=1e-12)
    assert "ancestors of each object already" in read_as(result, "gt")


def test_an_ancestor_elsewhere_in_the_image_is_no_copy(evaluate_rows):
    boxes = [("a", "bird", 0, 0.5, 0, 0.5, 0), ("a", "animal", 0.5, 1, 0, 0.5, 0)]
    result = evaluate_rows((boxes, [], [(*boxes[1][:6], 0.9)]), has_labels=False, hierarchy=nested())
    assert by_class(result) == {"animal": 0.5, "bird": 0}


def test_it_leads_by_default_and_no_figure_counts_what_was_not_checked():
    result = de.evaluate(*FILES, **BOTH)
    # One Animal of two is found. The Dog in the street is false, as no animal is there, and outscores the true one.
    assert by_class(result) == {"Animal": 0.5, "Cat": 1, "Dog": 0.5, "Flower": 1}
    assert counts(result) == (3, 1, 1) and result.inputs["images"] == 3 and "coco" not in result.to_dict()
    assert run("eval", *FILES, *FLAGS).stdout.split("\n\n")[1].startswith("open_images.map 0.750")


def test_without_labels_it_would_flatter_and_so_comes_only_by_name(write):
    result, asked = de.evaluate(*FILES), de.evaluate(*FILES, metrics="open_images")
    assert result.fp == 3 and "coco" in result.to_dict() and "image_labels=" in result.left_out["open_images"]
    assert "Protocol:    no open_images.*, as without --image-labels" in run("eval", *FILES).stdout
    done = run("gate", *FILES, "--require", "open_images.map>=0.9")
    assert done.exit_code == 2 and "--image-labels" in done.stderr
    assert by_class(asked) == {"Cat": 1, "Dog": 1, "Flower": 1} and warned(asked, "leaves out 3 predictions")
    one = write("found.csv", "\n".join(FILES[1].read_text().splitlines()[:2]))
    assert de.evaluate(FILES[0], one).to_dict()["open_images"]["map"] == pytest.approx(1 / 3)


def test_another_truth_has_every_class_checked_and_may_have_groups_and_ignored_objects(evaluate):
    truth = {"a": [box(0, 0, 50, 50, label="cat", crowd=True), box(60, 0, 70, 10, label="cat", ignore=True)], "b": []}
    found = [box(label="cat", score=0.5), box(label="cat", score=0.4), box(60, 0, 70, 10, label="cat", score=0.9)]
    result = evaluate(truth, {"a": found, "b": [box(label="cat", score=0.8)]}, metrics="open_images")
    assert result.open_images.map == 0.5


def test_the_cap_is_10000_of_a_class_in_an_image(evaluate_rows):
    boxes, wrong = [("a", "cat", 0, 0.5, 0, 0.5, 0)], ("a", "cat", 0.6, 0.9, 0.6, 0.9, 0.9)
    runs = ((boxes, [("a", "cat", 1)], [wrong] * count + [(*boxes[0][:6], 0.1)]) for count in (9_999, 10_000))
    assert [evaluate_rows(rows).open_images.map for rows in runs] == [1 / 10_000, 0]


def test_a_backward_prediction_is_dropped_unless_many_are(write):
    text, row = FILES[1].read_text(), "sofa,Cat,0.99,0.4,0.1,0.2,0.6\n"
    result = de.evaluate(FILES[0], write("found.csv", text + row), **BOTH)
    assert by_class(result)["Cat"] == 1 and "1 box with a negative side" in read_as(result, "pred")
    assert says(refusal(de.evaluate, FILES[0], write("found.csv", text + 3 * row)), "line 9", "negative width")


def under(name, *children):
    return {"LabelName": name, "Subcategory": list(children)}


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        (under("all", under("Cat", under("Dog", under("Cat")))), ["a cycle", "'Cat'", "'Dog'"]),
        (under("all", under("Cat", under("Dog")), under("Dog", under("Cat"))), ["a cycle", "'Cat'", "'Dog'"]),
        (under("all", under("Cat", under("Cat"))), ["a cycle", "'Cat'"]),
        (under("all", under("Cat", under("all"))), ["a cycle", "its root"]),
        (under("all", under("Cat", {"name": "x"})), ["under 'Cat' has no 'LabelName'"]),
        (under("all", {"LabelName": "Cat", "Subcategory": "Dog"}), ["under 'Cat' is no list"]),
        ({"Cat": "Animal"}, ["no 'Subcategory'"]),
        ([], ["no 'Subcategory'"]),
        (under("all", under("/m/01", under("/m/02"))), ["no class of", "/m/01", "'Cat'"]),
    ],
)
def test_a_bad_hierarchy(tree, words, write):
    done = run("eval", *FILES, "--hierarchy", write("tree.json", tree))
    assert done.exit_code == 2 and says(" ".join(done.stderr.split()), "tree.json", *words)


def test_a_hierarchy_that_holds_itself_or_is_too_deep(monkeypatch):
    cat = under("Cat")
    cat["Subcategory"].append(cat)
    assert says(refusal(de.evaluate, *FILES, hierarchy=under("all", cat)), "a cycle")
    monkeypatch.setenv("DETECT_EVAL_MAX_ANCESTORS", "1")
    assert says(refusal(de.evaluate, *FILES, **BOTH), "too deep", "DETECT_EVAL_MAX_ANCESTORS")


def test_a_part_is_no_kind():
    tree = under("all", {"LabelName": "Animal", "Part": [under("Cat")]}, under("Dog"))
    assert "Animal" not in by_class(de.evaluate(*FILES, hierarchy=tree, metrics="open_images"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ImageID,LabelName\nsofa,Cat", ["no column 'Confidence'"]),
        ("ImageID,LabelName,Confidence\nsofa,Cat,1\nsofa,Dog,0.7", ["line 3", "0.7", "verified"]),
        ("ImageID,LabelName,Confidence\nsofa,,1", ["line 2", "no LabelName"]),
        ("ImageID,LabelName,Confidence" + 10 * "\nbeach,Cat,1", ["shares no image", "beach"]),
        ("ImageID,LabelName,Confidence" + 10 * "\nsofa,/m/01,1", ["no class of", "/m/01"]),
    ],
)
def test_bad_labels(text, words, write):
    assert says(refusal(de.evaluate, *FILES, image_labels=write("labels.csv", text)), "labels.csv", *words)


@pytest.mark.parametrize(("rows", "dog"), [("", 1), ("street,Dog,0", 0.5), ("street,Animal,0", 0.5)])
def test_a_few_labels_need_share_nothing_with_the_boxes(rows, dog, write):
    labels = write("labels.csv", f"{HEADERS['labels']}\n{rows}")
    assert by_class(de.evaluate(*FILES, **BOTH | {"image_labels": labels}))["Dog"] == dog


def test_labels_as_people_save_them(write):
    text = "\ufeffChecked by us\n\n" + BOTH["image_labels"].read_text().replace("ImageID", "image id").replace(",", ";")
    result = de.evaluate(*FILES, **BOTH | {"image_labels": write("labels.csv", text.replace("\n", "\r\n"))})
    assert result.to_dict() == de.evaluate(*FILES, **BOTH).to_dict()


def test_they_are_about_classes():
    assert says(refusal(de.evaluate, *FILES, class_agnostic=True, **BOTH), "--hierarchy", "does not use")


@settings(max_examples=15)
@given(rows=open_images_rows(), seed=st.integers(0, 99))
def test_a_resample_is_that_of_copies_of_the_images(rows, seed, evaluate_rows):
    # Copies of tied records would interleave.
    rows = *rows[:2], [(*one[:6], (1 + np.sin(place)) / 2) for place, one in enumerate(rows[2])]
    evaluation = behind(evaluate_rows(rows))
    names = evaluation.paired.truth.images.names
    drawn = [names[place] for place in np.random.default_rng(seed).integers(len(names), size=len(names))]
    copies = ([(new, *row[1:]) for new, old in enumerate(drawn) for row in own if row[0] == old] for own in rows)
    with evaluation.runtime.in_use():
        ours = resampled(evaluation, [OPEN_IMAGES], np.arange(len(names)), len(names), 1, seed, "")
    expected = [*naive.open_images(*copies).values()] or [np.nan]
    assert ours["open_images.map"][-1] == pytest.approx(np.mean(expected), nan_ok=True)


def test_the_gate_and_compare_go_by_it(write, tmp_path):
    flags = "--baseline", tmp_path / "baseline.json", *FLAGS
    assert run("gate", *FILES, *flags, "--update").exit_code == run("gate", *FILES, *flags).exit_code == 0
    worse = write("worse.csv", FILES[1].read_text() + "street,Cat,0.99,0.1,0.2,0.1,0.2\n")
    assert "open_images.map" in failed(json.loads(run("gate", FILES[0], worse, *flags, "--json", "-").stdout))
    other = write("labels.csv", BOTH["image_labels"].read_text().replace("street,Animal,0", "street,Flower,0"))
    done = run("gate", FILES[0], worse, *flags, "--image-labels", other)
    assert done.exit_code == 2 and "--image-labels was" in " ".join(done.stderr.split())
    compared = de.compare(FILES[0], {"worse": worse, "usual": FILES[1]}, resamples=100, **BOTH)
    assert (compared.lead.figure, compared.head_to_head.classes["Cat"].value) == ("open_images.map", 0.5)


def test_an_evaluator_gives_the_figures_of_files():
    evaluator, rows = de.Evaluator(FILES[0], **BOTH), list(csv.reader(FILES[1].read_text().splitlines()))
    for name in ("street", "sofa", "park"):
        own = [(label, *map(float, numbers)) for image, label, *numbers in rows if image == name]
        evaluator.add(name, predictions=[box(x1, y1, x2, y2, label=c, score=s) for c, s, x1, x2, y1, y2 in own])
    assert by_class(evaluator.result()) == by_class(de.evaluate(*FILES, **BOTH))


@pytest.mark.parametrize(("group", "ap"), [({"crowd": True}, 0.5), ({"crowd": True, "ignore": True}, 1)])
def test_a_hit_does_not_also_find_the_group_around_it(group, ap, evaluate):
    truth, found = {"a": [box(), box(0, 0, 50, 50, **group)]}, [box(score=0.9)]
    assert evaluate(truth, {"a": found}, metrics="open_images").open_images.map == ap
    found.append(box(20, 20, 30, 30, score=0.5))
    assert evaluate(truth, {"a": found}, metrics="open_images").open_images.map == 1


def test_a_duplicate_finds_the_group_around_it_though_it_fits_its_object_better(evaluate):
    truth, found = [box(), box(0, 0, 9, 50, crowd=True)], [box(score=0.9), box(score=0.8)]
    assert evaluate({"a": truth}, {"a": found}, metrics="open_images").open_images.map == 1


def test_a_crowd_of_no_class_is_no_object(evaluate):
    truth, found = [box(label="cat"), box(20, 0, 90, 90, crowd=True)], [box(label="cat", score=0.5)]
    found.append(box(30, 0, 40, 10, label="cat", score=0.4))
    assert evaluate({"a": truth}, {"a": found}, metrics="open_images", as_written=True).open_images.map == 1
