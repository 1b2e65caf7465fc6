"""The published schemas describe all that we write, and refuse what is wrong."""

import copy
import math
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from documents import EVERYTHING, NEW, OLD, OWN_FILES, PETS, SCHEMAS, TRUTH, faults, fullest, paths, strict, written
from jsonschema import Draft202012Validator

import detect_eval as de
from detect_eval.cli.demo import SAMPLES
from detect_eval.evaluation.report import report_of
from detect_eval.metrics.registry import CHOICES

from helpers import FIXTURES, ROOT, box, native, public_data, run

STORED = ROOT / "tests" / "stored" / "1"
MASKS = STORED / "masks/gt.json", STORED / "masks/pred.json"
BARCODES = FIXTURES / "barcodes/truth.jsonl", FIXTURES / "barcodes/zxing.jsonl"
FACES = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"
ABSENT = object()


def check(kind, document):
    assert faults(kind, document) == []
    assert [path for path, schemas in paths(kind, document).items() if not schemas] == [], "not in the schema"


def with_texts(side):
    return {name: [own | {"text": "a"} for own in objects] for name, objects in side.items()}


def check_native(text):
    lines = list(map(strict, text.splitlines()))
    assert lines
    assert [fault for line in lines for fault in faults("native", line)] == []
    return lines


def fields_of(schema):
    """Every named property, at any depth. Those under "if" only choose a branch."""
    if isinstance(schema, dict):
        yield from schema.get("properties", {}).items()
        schema = [part for keyword, part in schema.items() if keyword != "if"]
    for part in schema if isinstance(schema, list) else ():
        yield from fields_of(part)


def edited(document, path, value):
    document = copy.deepcopy(document)
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    parent = reduce(getitem, steps, document)
    if value is ABSENT:
        del parent[last]
    else:
        parent[last] = value
    return document


@pytest.mark.parametrize("kind", sorted(SCHEMAS))
def test_a_schema_is_sound_and_says_what_each_key_means(kind):
    Draft202012Validator.check_schema(SCHEMAS[kind])
    assert [name for name, field in fields_of(SCHEMAS[kind]) if not field.get("description")] == []


@pytest.mark.parametrize("kind", ["result", "classify", "compare", "gate"])
def test_a_schema_has_every_path_that_is_written_and_no_other(kind):
    for document in fullest()[kind]:
        check(kind, document)
    seen = {id(field) for document in fullest()[kind] for own in paths(kind, document).values() for field in own}
    assert [name for name, field in fields_of(SCHEMAS[kind]) if id(field) not in seen] == []


def test_a_later_key_is_allowed_and_is_noticed_here():
    later = edited(fullest()["result"][0], "classes.cat.later", 1)
    assert faults("result", later) == []
    assert [path for path, schemas in paths("result", later).items() if not schemas] == [("classes", "*", "later")]


def test_the_schema_of_a_result_needs_no_other_file():
    assert Draft202012Validator(SCHEMAS["result"]).is_valid(fullest()["result"][0])


@pytest.mark.parametrize(
    "arguments",
    [
        (*BARCODES, "--costs", "--by", "rotation,folder,text", "--match-attribute", "text"),
        (BARCODES[0], FIXTURES / "barcodes/opencv.jsonl", "--roc-label", "decoded", "--class-agnostic"),
        (*FACES, "--min-score", 2, "--strict", "--match", "optimal", "--unknown-images", "skip"),
        (*FACES, "--limit", "recall>=1", "--metrics", "confidence"),
        (*MASKS, *EVERYTHING),
    ],
    ids=["no scores", "no classes", "scores", "no best score", "masks"],
)
def test_results(arguments):
    check("result", written("eval", *arguments))


@pytest.mark.parametrize(
    ("truth", "predictions"),
    [(TRUTH, {"a.jpg": [], "b.jpg": []}), ({"a.jpg": [], "b.jpg": []}, OLD), ({"a.jpg": []}, {"a.jpg": []})],
    ids=["no predictions", "no objects", "nothing"],
)
def test_results_that_are_mostly_undefined(truth, predictions, write):
    sides = write("gt.jsonl", native(truth)), write("pred.jsonl", native(predictions))
    check("result", written("eval", *sides, *EVERYTHING))
    baseline = sides[0].with_name("baseline.json")
    check("gate", written("gate", *sides, "--baseline", baseline, "--update", "--as-written"))
    assert strict(baseline.read_text("utf-8"))["records"]


@pytest.mark.parametrize("section", [name for name in CHOICES if name not in OWN_FILES])
def test_a_result_of_one_section(section, evaluate):
    truth, found = ([line | {"seconds": 1} for line in native(with_texts(side))] for side in (TRUTH, NEW))
    check("result", evaluate(truth, found, metrics=section, class_map={"dog": "cat"}).to_dict())


@pytest.mark.parametrize("path", sorted(STORED.glob("*/result.json")), ids=lambda path: path.parent.name)
def test_stored_results(path):
    check("result", strict(path.read_text("utf-8")))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_the_results_of_the_demo(sample):
    check("result", report_of(sample.evaluate()))


@pytest.mark.parametrize("name", ["barcodes-via-mipt", "faces-dlib", "voc-100"])
def test_public_data(name, monkeypatch):
    monkeypatch.chdir(folder := public_data(name))
    command, truth, *rest = strict((folder / "case.json").read_text("utf-8"))[0]["argv"]
    check("result", written(command, truth, *rest))
    check_native(run("convert", truth, "-", "--to", "native").stdout)


@pytest.mark.parametrize("flags", [("--pred", "guess"), ("--score", "dog=owl", "--limit", "precision>=1")], ids=str)
def test_a_classifier_without_scores_or_without_a_best_threshold(flags, write):
    check("classify", written("classify", write("pets.csv", PETS), "--truth", "pet", *flags))


def test_gates_without_a_detectors_result(tmp_path):
    check("gate", written("gate", tmp_path / "absent.json", FACES[1], "--require", "tp>=1"))
    check("gate", de.gate(de.classify([1, 0], score=[0.9, 0.2]), require="tp>=2").to_dict())


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        ("result", "format_version", 2),
        ("result", "settings", ABSENT),
        ("result", "settings.match", "best"),
        ("result", "tp", -1),
        ("result", "fp", ABSENT),
        ("result", "recall", 67),
        ("result", "classes.cat.tp", "1"),
        ("result", "sweep.f1_auc", ABSENT),
        ("result", "roc.tpr", [0] * 1002),
        ("result", "coco.stats", [0.5]),
        ("result", "confidence.classes.cat.best.score", "high"),
        ("result", "suspects.0.xyxy", [0, 0, 1]),
        ("result", "slices.size.small.sweep", {}),
        ("result", "warnings", "none"),
        ("classify", "tn", ABSENT),
        ("classify", "roc.auc", 2),
        ("compare", "runs.old.tp", 1.5),
        ("compare", "differences.new.f1.low", ABSENT),
        ("gate", "status", "ok"),
        ("gate", "lost", ABSENT),
        ("gate", "sweep.f1_auc", "high"),
    ],
)
def test_a_wrong_document_is_refused(kind, path, value):
    assert faults(kind, edited(fullest()[kind][0], path, value))


def test_the_native_files_that_we_ship():
    for path in (*FIXTURES.glob("*/*.jsonl"), *STORED.glob("*/*.jsonl")):
        if path.parent.name != "attributes":  # its keys have since gained a meaning, so it is no form to write
            check_native(path.read_text("utf-8"))


@pytest.mark.parametrize("path", [*MASKS, *BARCODES, FACES[1], STORED / "shapes/gt.jsonl"], ids=lambda path: path.name)
def test_what_convert_writes(path):
    check_native(run("convert", path, "-", "--to", "native").stdout)


def test_what_detect_writes(tmp_path):
    found = iter([[box(label=3, score=-2, depth=math.nan)], np.ones((1, 4, 4), bool), None])
    de.detect(lambda _: next(found), sorted(FIXTURES.glob("faces/images/*"))[:3], tmp_path / "found.jsonl")
    lines = check_native((tmp_path / "found.jsonl").read_text("utf-8"))
    assert [len(line["objects"]) for line in lines] == [1, 1, 0]


@pytest.mark.parametrize(
    "line",
    [
        {"objects": []},
        {"image": "", "objects": []},
        {"image": "a", "boxes": [box()]},
        {"image": "a", "objects": box()},
        {"image": "a", "width": "wide", "objects": []},
        *(
            {"image": "a", "objects": [record]}
            for record in (
                {"label": "cat"},
                {"xyxy": [0, 0, 1]},
                {"xywh": [0, 0, -1, 1]},
                {"points": [[0, 0], [1, 1, 1], [0, 1]]},
                {"points": []},
                box(x2=1e51),
                box(xywh=[0, 0, 1, 1]),
                box(score="high"),
                box(label=1.5),
                box(ignore="maybe"),
            )
        ),
    ],
    ids=str,
)
def test_the_schema_and_the_reader_refuse_the_same_wrong_line(line, write):
    assert faults("native", line)
    with pytest.raises(de.InputError):
        de.load(write("wrong.jsonl", [line]), format="native")


def test_an_attribute_that_is_not_finite_is_written_as_null(write):
    odd = {"depth": math.nan, "more": {"range": [1.5, math.inf, -math.inf], "word": "NaN"}}
    expected = {"depth": None, "more": {"range": [1.5, None, None], "word": "NaN"}}
    path = write("odd.jsonl", [{"image": "a.jpg", "objects": [box(label="cat", **odd)], **odd}])
    line, coco = (strict(run("convert", path, "-", "--to", to).stdout) for to in ("native", "coco"))
    assert line == {"image": "a.jpg", "objects": [box(label="cat", **expected)], **expected}
    assert (coco["annotations"][0]["attributes"], coco["images"][0]["more"]) == (expected, expected["more"])
