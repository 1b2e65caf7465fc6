import pytest

import detect_eval as de

from helpers import box, coco_record, coco_truth, counts, refusal, says, strip, warned


def placed(*names):
    """An object in a place of its own for each image, so that a wrong pairing finds nothing."""
    return {name: [strip(10 * k, 10 * k + 5)] for k, name in enumerate(names)}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["a/1.jpg", "b/1.jpg"], ["a\\1.jpg", "./b/1.jpg"]),
        (["a/1.jpg", "b/1.jpg"], ["/data/a/1.png", "C:\\data\\b\\1.png"]),
        (["a/1", "b/1"], ["a/1.jpg", "b/1.jpg"]),
        (["x/one.jpg", "two.JPG"], ["one.png", "y/two"]),
        (["1.jpg", "1.png"], ["x/1.jpg", "x/1.png"]),
        (["caf\u00e9.jpg", "frame.001"], ["cafe\u0301.jpg", "frame.001.jpg"]),
        (["scan.jpg", "scan.v2.jpg"], ["scan", "scan.v2"]),
        (["007.jpg", "8.jpg"], [7, 8]),
    ],
)
def test_images_pair_by_path_or_unique_ending(ours, theirs, evaluate):
    assert counts(evaluate(placed(*ours), placed(*theirs))) == (2, 0, 0)


@pytest.mark.parametrize(("ours", "theirs"), [(["a/1.jpg", "b/1.jpg"], ["1.jpg"]), (["1.jpg"], ["a/1.jpg", "b/1.jpg"])])
def test_a_stem_that_is_not_unique_is_an_error(ours, theirs, evaluate):
    with pytest.raises(de.InputError, match=r"ambiguous.*'a/1\.jpg', 'b/1\.jpg'"):
        evaluate(placed(*ours), placed(*theirs), unknown_images="skip")


def test_an_image_without_predictions_has_only_misses(evaluate):
    assert counts(evaluate(placed("a", "b"), placed("a"))) == (1, 0, 1)


def test_predictions_for_an_image_that_the_truth_lacks(evaluate):
    sides = placed("a.jpg"), placed("a.jpg", "stray.jpg")
    with pytest.raises(de.InputError, match=r"stray\.jpg.*unknown_images="):
        evaluate(*sides)
    for policy, expected, images in (("background", (1, 1, 0), 2), ("skip", (1, 0, 0), 1)):
        result = evaluate(*sides, unknown_images=policy)
        assert (counts(result), result.inputs["images"]) == (expected, images)
        assert warned(result, "stray.jpg")


def test_an_unknown_image_without_predictions_is_only_a_warning(evaluate):
    assert warned(evaluate(placed("a"), placed("a") | {"stray": []}), "stray")


def test_a_truth_that_does_not_list_its_images_makes_the_others_background(write):
    result = de.evaluate(write("gt.json", [coco_record()]), write("p.json", [coco_record(), coco_record(image_id=2)]))
    assert counts(result) == (1, 1, 0)
    assert warned(result, "background")


@pytest.mark.parametrize("policy", [None, "background", "skip"])
def test_sharing_no_image_shows_examples_from_each_side(policy, evaluate):
    with pytest.raises(de.InputError, match=r"shares no image.*'frame\.001'.*'frame\.002'"):
        evaluate(placed("frame.001"), placed("frame.002"), unknown_images=policy)


def test_ids_are_stems_only_if_they_are_no_ids_of_the_truth(write):
    def found(images, *ids, **options):
        records = [coco_record(image_id=image["id"], bbox=[20 * k, 0, 9, 9]) for k, image in enumerate(images)]
        guesses = [record | {"image_id": image_id} for record, image_id in zip(records, ids, strict=True)]
        return de.evaluate(write("gt.json", coco_truth(records, images)), write("pred.json", guesses), **options).tp

    assert found([{"id": 1, "file_name": "2.jpg"}, {"id": 2, "file_name": "1.jpg"}], 1, "2") == 2
    assert found([{"id": 0, "file_name": "7.jpg"}, {"id": 7, "file_name": "a.jpg"}], 7, "a", pair_by="name") == 2
    assert found([{"id": 0, "file_name": "7.jpg"}, {"id": 1, "file_name": "a.jpg"}], 7, "a") == 2
    assert found([{"id": 2**40, "file_name": "x"}, {"id": 2**70 + 1, "file_name": "x"}], 2**40, 2**70 + 1) == 2


def test_a_dot_in_a_stem_is_no_extension(evaluate):
    assert evaluate(placed("scan.v2.jpg", "scan.jpg"), placed("scan.v2")).tp == 1


def test_ids_that_could_be_ids_or_stems_are_refused(write):
    images = [{"id": k, "file_name": f"{k + 1}.jpg"} for k in (1, 2, 3)]
    found = [coco_record(image_id=k) for k in (2, 3, 4)]
    sides = write("gt.json", coco_truth(None, images)), write("p.json", found)
    assert says(refusal(de.evaluate, *sides), "stems", "'3.jpg'", "--pair-by")
    assert [de.evaluate(*sides, pair_by=how, unknown_images="skip").tp for how in ("name", "id")] == [1, 0]


def test_ids_may_be_paths(write):
    images = [{"id": 0, "file_name": "x/a.jpg"}, {"id": 1, "file_name": "y/a.jpg"}]
    assert (
        de.evaluate(write("gt.json", coco_truth(None, images)), write("p.json", [coco_record(image_id="y/a.jpg")])).tp
        == 1
    )


def test_ids_pair_where_the_truth_has_no_names(write):
    truth = write("gt.json", coco_truth(images=[{"id": 1}, {"id": 2}]))
    assert de.evaluate(truth, write("p.json", [coco_record(file_name="2.jpg")])).tp == 1


def test_a_results_file_name_beats_its_id(write):
    truth = coco_truth(images=[{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}])
    assert de.evaluate(write("gt.json", truth), write("p.json", [coco_record(image_id=2, file_name="a.jpg")])).tp == 1


def test_sizes_that_disagree_are_refused(evaluate):
    sides = ([{"image": "a", "width": width, "height": 50, "objects": [box()]}] for width in (100, 200))
    assert says(refusal(evaluate, *sides), "100x50", "200x50")


def classes(*names):
    return {"a": [strip(10 * k, 10 * k + 5, label=name) for k, name in enumerate(names)]}


def test_classes_are_ignored_if_a_side_has_none_or_on_request(evaluate):
    assert counts(evaluate(classes("x"), classes("y"))) == (0, 1, 1)
    for result in (
        evaluate(classes("x"), classes(None)),
        evaluate(classes(None), classes("y")),
        evaluate(classes("x"), classes("y"), class_agnostic=True),
    ):
        assert (counts(result), result.classes, result.macro.f1) == ((1, 0, 0), {}, 1)


def test_a_predicted_class_that_the_truth_lacks_is_a_warning(evaluate):
    result = evaluate(classes("sofa"), classes("couch"))
    assert warned(result, "'couch'", "'sofa'", "class_map=")
    assert counts(result.classes["couch"]) == (0, 1, 0)


def test_a_class_map_applies_once_to_both_sides(evaluate, write):
    mapping = {"upc": "ean", "EAN-13": "ean", "ean": "other"}
    for given in (mapping, write("map.json", mapping)):
        result = evaluate(classes("upc", "ean"), classes("EAN-13", "other"), class_map=given)
        assert (counts(result), list(result.classes), result.settings["class_map"]) == (
            (2, 0, 0),
            ["ean", "other"],
            mapping,
        )


def test_a_class_map_that_names_no_class_is_refused(evaluate):
    assert says(refusal(evaluate, classes("x"), classes("x"), class_map={"y": "z"}), "--class-map names no class")
    assert evaluate(classes("x"), classes("x"), class_map={"never predicted": "x"}).tp == 1


@pytest.mark.parametrize("content", ["[1]", '{"a": true}', '{"a": ["b"]}', "a,b", ""])
def test_a_bad_class_map_names_its_file(content, evaluate, write):
    with pytest.raises(de.InputError, match=r"map\.json"):
        evaluate(classes("x"), classes("x"), class_map=write("map.json", content))


def test_case_and_punctuation_are_forgiven_where_that_is_unique(evaluate):
    result = evaluate(classes("stop_sign"), classes("StopSign"))
    assert list(result.classes) == ["stop_sign"]
    assert warned(result, "'StopSign' with 'stop_sign'")
    assert evaluate(classes("ean_13", "ean-13"), classes("EAN13", "EAN13")).tp == 0
    assert evaluate(classes("qr"), classes("\uff31\uff32")).tp == 1  # full-width letters
    assert evaluate(classes("+"), classes("-")).tp == 0


def test_shapes_without_a_class_among_those_with_one_are_a_warning(evaluate):
    result = evaluate(classes("x", None), classes("x", "x"))
    assert counts(result.classes["(no class)"]) == (0, 0, 1)
    assert warned(result, "1 object without a class")


def test_names_beat_ids(write):
    swapped = coco_truth([coco_record(category_id=2)], categories=[{"id": 1, "name": "nut"}, {"id": 2, "name": "bolt"}])
    assert de.evaluate(write("gt.json", coco_truth()), write("pred.json", swapped)).classes["bolt"].tp == 1


def test_a_bare_id_must_be_defined_or_named(write):
    sides = write("gt.json", coco_truth()), write("pred.json", [coco_record(category_id=0)])
    with pytest.raises(de.InputError, match=r"pred\.json.*category_id.*pred_classes="):
        de.evaluate(*sides)
    for names in (
        ["bolt", "nut"],
        {0: "bolt"},
        write("names.txt", "\ufeffbolt\r\nnut\r\n\r\n"),
        write("n.json", ["bolt"]),
    ):
        assert de.evaluate(*sides, pred_classes=names).classes["bolt"].tp == 1
    with pytest.raises(de.InputError, match="no name for the class id 0"):
        de.evaluate(*sides, pred_classes={1: "bolt"})
    for line, text in enumerate(["\nbolt\nnut\n", "bolt\n\nnut\n"], start=1):
        with pytest.raises(de.InputError, match=f"line {line}: the line is blank"):
            de.evaluate(*sides, pred_classes=write("names.txt", text))


@pytest.mark.parametrize("class_map", [None, {"0": "zero"}])
def test_an_undefined_id_does_not_pass_for_a_class_named_by_a_digit(class_map, write):
    named = write("named.json", coco_truth(categories=[{"id": 1, "name": "0"}, {"id": 2, "name": "1"}]))
    bare = write("bare.json", [coco_record(category_id=0), coco_record(category_id=1)])
    for sides, flag in (((named, bare), "pred_classes="), ((bare, named), "gt_classes=")):
        with pytest.raises(de.InputError, match=flag):
            de.evaluate(*sides, class_map=class_map)


def test_numbers_as_labels_are_ids(evaluate):
    assert list(evaluate(classes(0, 1), classes(0.0, "1")).classes) == ["0", "1"]
    with pytest.raises(de.InputError, match="pred_classes="):
        evaluate(classes("cat"), classes(0))
    with pytest.raises(de.InputError, match="gt_classes="):
        evaluate(classes(0), classes("cat"))
    assert evaluate(classes(0), classes("cat"), gt_classes=["cat"]).tp == 1


def test_categories_that_share_a_name_stay_apart_when_paired_by_id(write):
    truth = coco_truth(categories=[{"id": 1, "name": "crane"}, {"id": 2, "name": "crane"}])
    assert counts(de.evaluate(write("gt.json", truth), write("pred.json", [coco_record(category_id=2)]))) == (0, 1, 1)


def test_geometry_chooses_between_a_box_and_an_outline(evaluate):
    triangle = {"points": [[0, 0], [10, 0], [0, 10]]}
    both = {"a": [box() | triangle]}

    def iou(found, **options):
        return evaluate(both, {"a": [found]}, **options).sweep.f1_auc

    assert [iou(box()), iou(triangle), iou(box(0, 0, 10, 5) | triangle)] == [1, 1, 0.5]
    assert iou(box(), geometry="polygon") == 0.5
    assert iou({"points": [[10, 10], [10, 0], [0, 10]]}, geometry="box") == 1
