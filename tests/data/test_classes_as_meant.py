"""Classes under any usual key, files that state their ids, and makers that count them in their own way."""

import json

import pytest
from PIL import Image

import detect_eval as de

from helpers import box, coco_record, coco_truth, counts, read_as, refusal, run, says

NAMES = ("cat", "dog", "traffic light")
BOXES = ([100, 120, 40, 60], [300, 200, 80, 40], [420, 320, 60, 60])
IMAGES = [{"id": 1, "file_name": "a.jpg", "width": 640, "height": 480}]


@pytest.fixture
def truth(write):
    records = [coco_record(category_id=1 + place, bbox=xywh) for place, xywh in enumerate(BOXES)]
    return write("gt.json", coco_truth(records, IMAGES, [{"id": 1 + k, "name": name} for k, name in enumerate(NAMES)]))


@pytest.fixture
def predictions(write):
    """Each box with its own value under the key."""

    def predictions(layout, key, values):
        pairs = list(zip(BOXES, values, strict=True))
        if layout == "coco":
            return write("pred.json", [{"image_id": 1, "bbox": xywh, key: value} for xywh, value in pairs])
        if layout == "native":
            return write("pred.jsonl", [{"image": "a", "objects": [{"xywh": b, key: value} for b, value in pairs]}])
        rows = [",".join(map(str, ["a.jpg", *xywh, value])) for xywh, value in pairs]
        return write("pred.csv", "\n".join([f"image,left,top,w,h,{key}", *rows]))

    return predictions


def yolo_rows(labels, *score):
    centred = [[(x + w / 2) / 640, (y + h / 2) / 480, w / 640, h / 480] for x, y, w, h in BOXES]
    return "\n".join(" ".join(map(str, [label, *row, *score])) for label, row in zip(labels, centred, strict=True))


@pytest.mark.parametrize("layout", ["coco", "native", "csv"])
@pytest.mark.parametrize("key", ["class_id", "ClassID", "cls", "cls_id", "label", "category", "class", "label_idx"])
def test_the_class_under_a_usual_key(layout, key, truth, predictions, jit):
    for values in ([1, 3, 2], [NAMES[0], NAMES[2], NAMES[1]]):
        assert counts(de.evaluate(truth, predictions(layout, key, values), jit=jit)) == (1, 2, 2)


@pytest.mark.parametrize(
    "fields",
    [
        lambda k: {"category": {"id": 9 - k, "name": NAMES[k]}},
        lambda k: {"attributes": {"class": NAMES[k]}},
        lambda k: {"class": k, "name": NAMES[k]},
    ],
)
def test_the_class_within_an_object_or_under_two_keys(fields, truth, write):
    objects = [{"xywh": xywh, **fields(k)} for xywh, k in zip(BOXES, (0, 2, 1), strict=True)]
    assert counts(de.evaluate(truth, write("pred.jsonl", [{"image": "a", "objects": objects}]))) == (1, 2, 2)


def test_another_key_that_counts_the_classes_from_0_is_refused(truth, predictions):
    assert "--label-key 'guess'" in refusal(de.evaluate, truth, predictions("csv", "guess", [0, 2, 1]))


def test_a_name_beats_the_models_own_id(truth, write):
    records = [coco_record(category_id=7 - k, class_name=NAMES[k], bbox=BOXES[k]) for k in range(3)]
    assert de.evaluate(truth, write("pred.json", records)).f1 == 1


def test_annotations_under_another_key_find_their_categories(write):
    loaded = de.load(write("gt.json", coco_truth([{"image_id": 1, "class_id": 2, "bbox": [0, 0, 9, 9]}])))
    assert loaded.label.tolist() == ["nut"]


def test_dicts_in_memory_have_the_usual_keys_too():
    evaluator = de.Evaluator()
    evaluator.add("a", [box(label="cat"), box(20, 0, 30, 9, label="dog")], [box(class_name="dog")])
    assert counts(evaluator.result()) == (0, 1, 2)


@pytest.mark.parametrize("layout", ["coco", "native", "csv"])
@pytest.mark.parametrize("values", [[1, 3, 2], [1.0, 3.0, 2.0], ["Cat", "Traffic Light", "Dog"]])
def test_another_key_that_holds_the_classes_is_refused(layout, values, truth, predictions):
    found = predictions(layout, "defect", values)
    assert says(refusal(de.evaluate, truth, found), found.name, "--label-key 'defect'", "--class-agnostic")
    assert counts(de.evaluate(truth, found, label_key="defect")) == (1, 2, 2)
    assert de.evaluate(truth, found, class_agnostic=True).f1 == de.evaluate(truth, found, as_written=True).f1 == 1
    assert run("gate", truth, found, "--require", "f1>=0.99").exit_code == 2


@pytest.mark.parametrize(("key", "values"), [("track_id", [1, 2, 3]), ("size", [1, 2, 9]), ("text", ["cat", "x", "y"])])
def test_other_attributes_are_no_classes(key, values, truth, predictions):
    assert de.evaluate(truth, predictions("native", key, values)).f1 == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "1 cat\n2 dog\n5 traffic light\n63 bird\n"),
        ("a.txt", "\ufeffThe classes\r\n5: 'traffic light'\r\n\r\n1: 'cat'\r\n2: 'dog'\r\n"),
        ("a.txt", "1\tcat\n2\tdog\n5\ttraffic light"),
        ("a.txt", "{1: 'cat', 2: 'dog', 5: 'traffic light'}"),
        ("a.yaml", "1: cat\n2: dog\n5: traffic light"),
        ("a.csv", "id,name\n1.0,cat\n2.0,dog\n5.0,traffic light"),
        ("a.csv", "cat,1\ndog,2\ntraffic light,5"),
        ("a.csv", "Classes\nName;Colour;ID\ncat;red;1\ndog;blue;2\ntraffic light;green;5\n"),
        ("a.json", '{"cat": 1, "dog": 2, "traffic light": 5}'),
        ("a.json", json.dumps({"id2label": {"1": "cat", "2": "dog", "5": "traffic light"}})),
        ("a.json", json.dumps([{"id": k, "name": name} for k, name in zip((1, 2, 5), NAMES, strict=True)])),
        (
            "a.pbtxt",
            'item { name: "/m/1" id: 1 display_name: "cat" keypoints { id: 2 label: "ear" } }\n'
            "item {\n  id: 2 # id: 9\n  name: 'dog'\n}\nitem { id: 5, name: 'traffic light' }",
        ),
    ],
)
def test_a_class_file_that_states_its_ids(name, text, truth, predictions, write):
    assert de.evaluate(truth, predictions("native", "label", [1, 2, 5]), pred_classes=write(name, text)).f1 == 1


@pytest.mark.parametrize("names", [["1 euro", "2 euros"], ["10 rupees", "20 dollars"], ["class 0", "class 1"]])
def test_a_name_may_have_a_number(names, write):
    side = write("a.jsonl", [{"image": "a", "objects": [box(label=0), box(label=1)]}])
    assert de.load(side, classes=write("names.txt", "\n".join(names))).label.tolist() == names


def test_an_id_with_two_names_is_an_error(truth, write):
    assert "both 'cat' and 'dog'" in refusal(de.evaluate, truth, truth, pred_classes=write("a.txt", "1: cat\n1: dog"))


def test_roboflows_parent_is_no_class_of_a_yolo_model(write, tmp_path):
    document = coco_truth([coco_record(category_id=1 + place, bbox=xywh) for place, xywh in enumerate(BOXES)], IMAGES)
    document["categories"] = [{"id": 0, "name": "cat", "supercategory": "none"}]
    document["categories"] += [{"id": 1 + k, "name": name, "supercategory": "cat"} for k, name in enumerate(NAMES)]
    truth = write("gt.json", document)
    result = de.evaluate(truth, write("run/a.txt", yolo_rows(range(3), 0.9)).parent)
    assert (result.f1, list(result.classes), "class ids +1" in read_as(result, "pred")) == (1, list(NAMES), True)
    assert de.evaluate(truth, write("pred.json", document["annotations"])).f1 == 1
    de.load(truth).save(tmp_path / "out", "yolo")
    assert [row[0] for row in (tmp_path / "out/labels/a.txt").read_text().splitlines()] == ["0", "1", "2"]


def test_ultralytics_save_json_counts_from_1(truth, write, tmp_path):
    de.load(truth).save(tmp_path / "data", "yolo")
    record = {"image_id": "a", "file_name": "a.jpg", "category_id": 1, "bbox": BOXES[0], "score": 0.91234}
    sides = tmp_path / "data", write("predictions.json", [record])
    (tmp_path / "data/images").mkdir()
    Image.new("L", (640, 480)).save(tmp_path / "data/images/a.jpg")
    assert [de.evaluate(*sides, class_offset=offset).tp for offset in (None, -1, 0)] == [1, 1, 0]
    assert de.evaluate(truth, sides[1]).tp == 1
    assert "--class-offset -1" in refusal(de.evaluate, truth, sides[1], pred_classes=NAMES)
    assert de.evaluate(truth, sides[1], pred_classes=NAMES, class_offset=-1).tp == 1
    assert "save_json" in refusal(de.load, sides[1], classes=NAMES)
    assert de.load(sides[1], classes={1: "cat"}).label.tolist() == ["cat"]
    from_0 = write("other.json", [record | {"bbox": BOXES[1]}])
    assert "--class-offset 0" in refusal(de.evaluate, sides[0], from_0)


def test_the_offset_comes_before_the_names_beside_the_labels(truth, write):
    write("run/classes.txt", "\n".join([*NAMES, "spare"]))
    assert de.evaluate(truth, write("run/a.txt", yolo_rows([1, 2, 3], 0.9)).parent, class_offset=-1).f1 == 1


def test_an_offset_for_classes_that_pair_by_name_is_an_error(truth, predictions):
    assert "no effect" in refusal(de.evaluate, truth, predictions("native", "label", NAMES), class_offset=1)


def test_no_class_in_common(truth, predictions):
    found = predictions("native", "label", ["LABEL_0", "LABEL_1", "LABEL_1"])
    assert says(refusal(de.evaluate, truth, found), "LABEL_0", "'cat'", "--class-map", "--class-agnostic")
    assert counts(de.evaluate(truth, found, class_map={"LABEL_0": "cat"})) == (1, 2, 2)
    assert counts(de.evaluate(truth, found, as_written=True)) == (0, 3, 3)


def test_ids_that_convert_makes_up_must_agree_with_those_beside_them(write, tmp_path):
    train, val = (
        write(f"{k}.jsonl", [{"image": "a", "width": 99, "height": 99, "objects": [box(label=name) for name in names]}])
        for k, names in enumerate((NAMES, NAMES[1:]))
    )
    for to, suffix in (("yolo", ""), ("coco", ".json")):
        first = run("convert", train, tmp_path / f"train{suffix}", "--to", to)
        assert (first.exit_code, "--classes" in first.output) == (0, True)
        arguments = "convert", val, tmp_path / f"val{suffix}", "--to", to
        second = run(*arguments)
        assert (second.exit_code, says(second.output, "'dog'", "--classes"), arguments[2].exists()) == (2, True, False)
        assert run(*arguments, "--classes", write("names.txt", "\n".join(NAMES))).exit_code == 0
