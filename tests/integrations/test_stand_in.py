"""The pycocotools stand-in against pycocotools: figures, arrays and text, and each known difference."""

import copy
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detect_eval import InputError
from detect_eval.integrations.pycocotools import COCO, COCOeval
from detect_eval.kernels.runtime import Runtime

from helpers import ROOT, coco_record, coco_truth, public_data
from reference import OURS, THEIRS, assert_equal, block, coco_files, figures_of, indexed, listed, packed, started

ONE = pytest.approx(1, abs=1e-15)
FAR = [50, 50, 10, 10]


def scored(score=1.0, **fields):
    return coco_record(score=score, **fields)


def truth_of(*records, **sections):
    complete = [{"id": number, "iscrowd": 0, "area": 100} | record for number, record in enumerate(records, start=1)]
    return coco_truth(complete, **sections)


def finished(api, truth, results, kind="bbox", **params):
    run = started(api, truth, results, kind, **params)
    run.evaluate()
    run.figures = figures_of(run)
    return run


def assert_same_run(*files, **params):
    ours, theirs = (finished(api, *files, **params) for api in (OURS, THEIRS))
    assert_equal(ours.figures, theirs.figures)
    assert_equal([ours.evalImgs, ours.ious], [theirs.evalImgs, theirs.ious])
    assert_equal(vars(ours.params), vars(theirs.params))
    # Now that evalImgs has been read, the figures come from it.
    assert_equal(figures_of(ours), theirs.figures)
    return ours


@st.composite
def parameters(draw, truth):
    def some(values, **sizes):
        return st.lists(st.sampled_from(values), **sizes)

    ends = [0, 100, 500, 32**2, 96**2, 1e10]
    ranges = [[least, most] for least in ends for most in ends if least <= most]
    chosen = draw(
        st.fixed_dictionaries(
            {},
            optional={
                "imgIds": some([image["id"] for image in truth["images"]], min_size=1),
                "catIds": some([99, *(each["id"] for each in truth["categories"])], min_size=1, unique=True),
                "iouThrs": some([0.5, 0.75, *np.arange(21) / 20], min_size=1, max_size=23).map(np.array),
                "recThrs": some([-1, 0, 0.1, 1 / 3, 0.5, float(np.float32(0.6)), 1, 1.5], min_size=1).map(sorted),
                "maxDets": some([0, 1, 2, 3, 10, 100, 300], min_size=2, max_size=4).map(lambda caps: [100, *caps]),
                "areaRng": some(ranges, min_size=1, max_size=9),
                "useCats": st.just(0),
            },
        )
    )
    if "areaRng" in chosen:
        names = draw(st.permutations(["all", "small", "medium", "large", *"vwxyz"]))
        chosen["areaRngLbl"] = names[: len(chosen["areaRng"])]
        if "maxDets" in chosen and not {"all", "small", "medium", "large"} <= set(chosen["areaRngLbl"]):
            # With a repeated cap the reference raises here: see test_a_repeated_cap_beside_a_missing_range.
            chosen["maxDets"] = list(dict.fromkeys([*chosen["maxDets"], 4, 5]))[: len(chosen["maxDets"])]
    return chosen


@settings(max_examples=40)
@given(files=coco_files(), data=st.data())
def test_boxes_equal_the_reference_under_any_parameters(files, data, jit):
    with Runtime(jit).in_use():
        assert_same_run(*files, **data.draw(parameters(files[0])))


@settings(max_examples=15)
@given(files=coco_files(masks=True), kind=st.sampled_from(["segm", "segm", "bbox"]), data=st.data())
def test_masks_equal_the_reference_under_any_parameters(files, kind, data, jit):
    with Runtime(jit).in_use():
        assert_same_run(*files, kind, **data.draw(parameters(files[0])))


def test_many_thresholds_and_ranges_in_no_order():
    rng = np.random.default_rng(0)
    boxes = rng.uniform([0, 0, 20, 20], [30, 30, 60, 60], (60, 4)).tolist()
    truth = truth_of(*(coco_record(bbox=b, area=b[2] * b[3], iscrowd=int(b[0] < 3)) for b in boxes[:20]))
    ranges = [[0, 1e10], *([least, least + 900] for least in range(400, 3000, 300))]
    thresholds = rng.permutation(25) / 24
    run = assert_same_run(truth, [scored(rng.random(), bbox=b) for b in boxes], iouThrs=thresholds, areaRng=ranges)
    assert run.eval["counts"] == [25, 101, 2, 10, 3]


@pytest.mark.parametrize(("name", "kind"), [("pred_bbox.json", "bbox"), ("pred_segm.json", "segm")])
def test_the_example_of_the_coco_api(name, kind):
    folder = public_data("coco-val2014-100")
    assert_same_run(*(json.loads((folder / file).read_text()) for file in ("gt.json", name)), kind)


@settings(max_examples=10)
@given(files=coco_files(masks=True))
def test_loaded_results_equal_the_references(files):
    truth, results = files
    for records in (results, [{key: each[key] for key in each if key != "segmentation"} for each in results]):
        if records and len(records[0]) > 3:
            assert_equal(*(vars(indexed(api, truth).loadRes(copy.deepcopy(records))) for api in (OURS, THEIRS)))


@settings(max_examples=10)
@given(files=coco_files(), seed=st.integers(0, 99))
def test_the_index_answers_as_the_references(files, seed):
    truth, rng = files[0], np.random.default_rng(seed)
    for category in truth["categories"]:
        category["supercategory"] = str(rng.choice(["tool", "part"]))
    images, classes = ([each["id"] for each in truth[section]] for section in ("images", "categories"))
    images, classes, name = images[::-2], classes[:2], truth["categories"][0]["name"]

    def answers(coco):
        return [
            *(coco.getAnnIds(), coco.getAnnIds(images), coco.getAnnIds(catIds=classes[0])),
            *(coco.getAnnIds(np.array(images), set(classes), [0, 96**2], iscrowd) for iscrowd in (None, False, True)),
            *(coco.getCatIds(), coco.getCatIds([name]), coco.getCatIds(supNms="tool"), coco.getCatIds([], [], classes)),
            *(
                coco.getImgIds(),
                coco.getImgIds(images),
                coco.getImgIds(images, classes[0]),
                coco.getImgIds([], classes),
            ),
            *(coco.loadAnns(coco.getAnnIds(images)), coco.loadCats(classes[0]), coco.loadImgs(images)),
        ]

    assert_equal(*(vars(indexed(api, truth)) for api in (OURS, THEIRS)))
    assert_equal(*(answers(indexed(api, truth)) for api in (OURS, THEIRS)))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_results_as_an_array(dtype):
    # The second area is 1,024 in float32, and so both small and medium.
    rows = np.array([[1, 0, 0, 10, 9.1, 0.3, 1], [1, 50, 50, 25.6, 40, 0.7, 1], [1, 0, 0, 5, 5, 0.1, 2]], dtype)
    assert assert_same_run(truth_of(coco_record()), rows).stats[3] == pytest.approx(0.45)


def test_numpy_numbers_tuples_and_bytes():
    rle = packed(block(0, 0, 10, 9, (100, 100)))
    rle = {"size": tuple(np.array(rle["size"])), "counts": rle["counts"].encode()}
    ids = {"image_id": np.int64(1), "category_id": np.int32(1)}
    ring = np.array([0, 0, 10, 0, 10, 10, 0, 10], np.float32)
    truth = truth_of(coco_record(**ids, segmentation=[ring], area=np.float32(100), iscrowd=np.uint8(0)))
    results = [scored(np.float32(0.1), **ids, bbox=list(np.array([0, 0, 10, 8], np.float32)), segmentation=rle)]
    assert [assert_same_run(truth, results, kind).stats[0] for kind in ("bbox", "segm")] == pytest.approx([0.7, 0.9])


def test_the_rounding_of_a_copy_and_the_sign_of_a_zero_score_are_the_references():
    record = coco_record(bbox=[0.7, 0.7, 0.1, 0.1])
    run = assert_same_run(truth_of(record), [scored(-0.0, bbox=FAR), scored(0.0, **record)], iouThrs=np.array([1.0]))
    assert (run.ious[1, 1][1, 0] < 1, run.stats[0]) == (True, 0.5)


def test_no_images_or_no_classes_leave_every_figure_undefined():
    for params in ({"imgIds": []}, {"catIds": []}, {"catIds": [], "useCats": 0}):
        assert assert_same_run(truth_of(coco_record()), [scored()], **params).stats.tolist() == [-1] * 12


def test_the_limit_on_pairs_does_not_hold(monkeypatch):
    monkeypatch.setenv("DETECT_EVAL_MAX_PAIRS", "1")
    assert_same_run(truth_of(coco_record(), coco_record()), [scored(), scored()])


def test_records_are_read_at_evaluate_and_no_later():
    run = started(OURS, truth_of(coco_record()), [scored(0.5)])
    (record,) = run.cocoGt.dataset["annotations"]
    record["area"] = 5000
    run.evaluate()
    record["area"], record["bbox"][2], run.cocoDt.anns[1]["score"] = 1, 1, 0
    assert (run.ious[1, 1].tolist(), run.evalImgs[0]["dtScores"]) == ([[1]], [0.5])
    assert figures_of(run)["stats"][3:5].tolist() == [-1, ONE]


def test_an_edit_of_the_entries_counts():
    run = started(OURS, truth_of(coco_record()), [scored(2, bbox=FAR), scored(1)])
    run.evaluate()
    run.evalImgs[0]["dtIgnore"][:, 0] = True
    assert figures_of(run)["stats"][[0, 3]].tolist() == [ONE, 0.5]


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_the_callers_records_are_left_alone(kind):
    truth = truth_of(coco_record(segmentation=[[0, 0, 9, 0, 9, 9]], ignore=1))
    results = [scored(), scored(segmentation=listed(block(0, 0, 5, 5, (100, 100))), id=7, area=1, iscrowd=1)]
    before, labels = copy.deepcopy((truth, results)), COCO()
    labels.dataset = truth
    labels.createIndex()
    run = COCOeval(labels, labels.loadRes(results), kind)
    loaded = copy.deepcopy(run.cocoDt.dataset)
    run.evaluate()
    assert run._gts[1, 1][0]["ignore"] == run._dts[1, 1][1]["iscrowd"] == 0
    assert ((truth, results), run.cocoDt.dataset) == (before, loaded)


@pytest.mark.parametrize("ids", [(0, 1), (5, 5), ("a", "b")])
def test_annotation_ids_play_no_part(ids):
    truth = truth_of(coco_record(id=ids[0]), coco_record(id=ids[1], bbox=FAR))
    run = finished(OURS, truth, [scored(), scored(bbox=FAR)])
    run.evalImgs = copy.deepcopy(run.evalImgs)
    assert (run.stats[0], figures_of(run)["stats"][0]) == (ONE, ONE)


def test_without_a_cap_of_100_ap_takes_the_last():
    boxes = [[20 * k, 0, 10, 10] for k in range(150)]
    files = truth_of(*(coco_record(bbox=b) for b in boxes)), [scored(bbox=b) for b in boxes]
    ours, theirs = (finished(api, *files, maxDets=[1, 10, 1000]) for api in (OURS, THEIRS))
    assert (ours.stats.tolist(), theirs.stats[0]) == ([ONE, *theirs.stats[1:]], -1)
    assert ours.figures["text"][0].endswith("maxDets=1000 ] = 1.000")


def test_few_caps_few_ranges_and_plain_lists():
    run = finished(OURS, truth_of(coco_record()), [scored()], maxDets=[5], iouThrs=[0.5], areaRng=[[0, 1e10]])
    assert run.stats.tolist() == [ONE, ONE, -1, -1, -1, -1, 1, -1, -1, -1, -1, -1]
    assert run.figures["text"][7].endswith("maxDets=  - ] = -1.000")


def test_a_repeated_cap_beside_a_missing_range():
    files, params = (truth_of(coco_record()), [scored()]), {"maxDets": [1, 100, 100], "areaRng": [[0, 1e10]]}
    with pytest.raises(IndexError, match="shape mismatch"):
        finished(THEIRS, *files, **params, areaRngLbl=["all"])
    run = finished(OURS, *files, **params, areaRngLbl=["all"])
    assert run.stats.tolist() == [ONE, ONE, ONE, -1, -1, -1, 1, 1, 1, -1, -1, -1]


def test_entries_with_more_hits_than_objects_accumulate_as_in_the_reference():
    def edited(api):
        places = [[20 * k, 0, 10, 10] for k in range(4)]
        truth = truth_of(*(coco_record(bbox=place) for place in places))
        run = started(api, truth, [scored(1 - k / 10, bbox=place) for k, place in enumerate(places)], "bbox")
        run.evaluate()
        for entry in filter(None, run.evalImgs):
            entry["gtIgnore"] = np.array([0, 1, 1, 1])
        return figures_of(run)

    assert_equal(edited(OURS), edited(THEIRS))


def test_recall_points_may_come_in_any_order():
    run = finished(OURS, truth_of(coco_record(), coco_record(bbox=FAR)), [scored(3)], recThrs=[1, 0.5])
    assert [run.eval[name][0, :, 0, 0, 0].tolist() for name in ("precision", "scores")] == [[0, ONE], [0, 3]]


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_no_results_score_zero(kind):
    labels = indexed(OURS, truth_of(coco_record(segmentation=[[0, 0, 9, 0, 9, 9]])))
    for nothing in ([], np.empty((0, 7))):
        run = COCOeval(labels, labels.loadRes(nothing), kind)
        run.evaluate()
        assert figures_of(run)["stats"].tolist() == [0, 0, 0, 0, -1, -1, 0, 0, 0, 0, -1, -1]


@pytest.mark.parametrize(("kind", "area"), [("bbox", 1600), ("segm", 100)])
def test_iscrowd_and_area_may_be_missing(kind, area):
    record = coco_record(id=1, bbox=[0, 0, 40, 40], segmentation=[[0, 0, 10, 0, 10, 10, 0, 10]])
    ours = finished(OURS, coco_truth([record]), [scored(**record)], kind)
    assert_equal(ours.figures, finished(THEIRS, truth_of(record | {"area": area}), [scored(**record)], kind).figures)
    assert (ours._gts[1, 1][0]["area"], ours._gts[1, 1][0]["iscrowd"]) == (area, 0)


def test_results_may_be_polygons_or_plain_runs_with_or_without_a_box():
    bitmap, ring = block(2, 3, 6, 4, (100, 100)), [2, 3, 8, 3, 8, 7, 2, 7]
    results = [scored(bbox=[], segmentation=shape) for shape in (listed(bitmap), [[1, 1, 50, 50], [], ring])]
    run = finished(
        OURS, truth_of(coco_record(segmentation=packed(bitmap))), [*results, scored(bbox=[2, 3, 6, 4])], "segm"
    )
    assert run.ious[1, 1].tolist() == [[1]] * 3
    assert [(each["area"], list(each["bbox"])) for each in run.cocoDt.anns.values()] == [(24, [2, 3, 6, 4])] * 3


def test_narrow_numbers_do_not_overflow():
    results = [scored(bbox=np.array([0, 0, 300, 300], dtype)) for dtype in (np.float16, np.int16)]
    assert [each["area"] for each in indexed(OURS, truth_of()).loadRes(results).anns.values()] == [90_000] * 2


@pytest.mark.parametrize("from_entries", [False, True])
def test_parameters_narrowed_after_evaluate_are_looked_up(from_entries):
    rng, images = np.random.default_rng(1), [{"id": image} for image in (1, 2, 3)]
    places = [{"image_id": image, "category_id": label} for image in (1, 2, 3) for label in (1, 2)]
    results = [scored(rng.random(), **place, bbox=[0, 0, 10, rng.uniform(4, 10)]) for place in places * 2]
    files = truth_of(*(coco_record(**place) for place in places), images=images), results
    narrow = {"imgIds": [2, 3], "catIds": [2, 9], "iouThrs": np.array([0.75, 0.5]), "maxDets": [1, 2, 100]}
    narrow |= {"areaRng": [[0, 32**2]], "areaRngLbl": ["small"]}
    run = started(OURS, *files)
    run.evaluate()
    if from_entries:
        run.evalImgs = list(run.evalImgs)
    params = copy.deepcopy(run.params)
    vars(params).update(narrow)
    assert_equal(figures_of(run, params), finished(THEIRS, *files, **narrow).figures)


def test_a_second_run_without_classes_gives_the_same():
    run = finished(OURS, truth_of(coco_record()), [scored(category_id=2)], useCats=0)
    run.evaluate()
    assert (run.stats[0], figures_of(run)["stats"][0]) == (ONE, ONE)


def test_text_is_one_id_or_name():
    categories = [{"id": 1, "name": "dog"}, {"id": 2, "name": "hot dog"}]
    coco = indexed(OURS, truth_of(coco_record(image_id="ab"), images=[{"id": "ab"}], categories=categories))
    assert (coco.getCatIds("hot dog"), coco.getAnnIds("ab"), coco.loadImgs("ab")) == ([2], [1], [{"id": "ab"}])
    assert coco.loadCats(np.int64(1)) == categories[:1]


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_ids_may_be_tensors(kind):
    class Tensor:
        """As in torch, it hashes by its address."""

        def tolist(self):
            return 1

    ring = [[0, 0, 10, 0, 10, 10, 0, 10]]
    ids = {"image_id": Tensor(), "category_id": Tensor()}
    run = finished(OURS, truth_of(coco_record(**ids, segmentation=ring)), [scored(**ids)], kind)
    assert (run.stats[0], len(run._gts[1, 1]), len(run._dts[1, 1])) == (ONE, 1, 1)


def test_an_inverted_box_scores_as_in_the_reference_and_warns():
    with pytest.warns(UserWarning, match=r"2 boxes with a negative width.*image 1, result with id 1"):
        assert_same_run(
            truth_of(coco_record()), [scored(3, bbox=[10, 10, -9, -9]), scored(bbox=[9, 0, -9, 9]), scored()]
        )


@pytest.mark.parametrize("wrong", ["result", "annotation"])
def test_masks_of_unequal_size_are_an_error(wrong):
    right, other = ({"segmentation": packed(np.ones(size))} for size in ((23, 37), (37, 23)))
    objects = [coco_record(**right), coco_record(**(other if wrong == "annotation" else right))]
    results = [scored(**right), scored(**(other if wrong == "result" else right))]
    with pytest.raises(InputError, match=rf"image 1, {wrong} with id 2\b.* is 37 high and 23 wide") as error:
        finished(OURS, truth_of(*objects), results, "segm")
    assert "23 high and 37 wide" in str(error.value)


def test_drawing_downloading_and_captions_are_refused():
    coco = indexed(OURS, truth_of(coco_record()))
    for attempt in (
        lambda: coco.showAnns(coco.loadAnns(1), draw_bbox=True),
        lambda: coco.download("images"),
        lambda: coco.loadRes([{"image_id": 1, "caption": "a bolt"}]),
    ):
        with pytest.raises(InputError, match=r"stand-in does not (draw|download|load captions).*se pycocotools"):
            attempt()


def test_only_the_summary_is_printed_and_it_is_the_evaluators_text(write, capsys):
    files = truth_of(coco_record()), [scored()]
    labels = COCO(write("gt.json", files[0]))
    run = COCOeval(labels, labels.loadRes(files[1]), "bbox")
    assert str(run) == repr(run)
    run.evaluate()
    run.accumulate()
    text = str(run)
    assert capsys.readouterr().out == ""
    assert [*text.split("\n"), ""] == finished(THEIRS, *files).figures["text"]


@pytest.mark.parametrize(
    ("results", "params", "message"),
    [
        ([scored(), scored(image_id="1")], {}, r"result 2: image_id is '1', which is not among.*\[1\]"),
        ([scored(), 5], {}, "result 2: expected a dict"),
        ({"annotations": []}, {}, "Give a list of records"),
        (np.zeros((2, 6)), {}, r"shape \(2, 6\). Give N×7"),
        ([scored(bbox=None)], {}, "result 1: the record has neither a bbox nor a segmentation"),
        ([scored(bbox=[1, 2, 3])], {}, r"result 1: bbox is \[1, 2, 3\]"),
        ([scored(bbox=[1, 2, 3, 4, 5])], {}, r"result with id 1: bbox is \[1, 2, 3, 4, 5\]"),
        ([scored(), scored(bbox=[np.nan, 0, 1, 1])], {}, "image 1, result with id 2: bbox has nan"),
        ([scored(np.float32("nan"))], {}, "result with id 1: score has nan"),
        ([coco_record()], {}, "result with id 1: 'score' is missing"),
        ([scored(category_id=[1])], {}, r"result 1: category_id is \[1\]"),
        ([scored(image_id=np.array([1]))], {}, r"result 1: image_id is \[1\]"),
        ([scored()], {"iouType": "segm"}, "annotation with id 1: 'segmentation' is missing"),
        ([scored()], {"iouType": "boxes"}, "iouType is 'boxes'. Use one of: bbox, segm"),
        ([scored()], {"iouThrs": []}, r"params.iouThrs is \[\]"),
        ([scored()], {"recThrs": [np.nan]}, r"params.recThrs is \[nan\]"),
        ([scored()], {"maxDets": [1, -1]}, r"params.maxDets is \[1, -1\]"),
        ([scored()], {"areaRng": [0, 1e10]}, "params.areaRng is .* pairs"),
    ],
)
def test_bad_input_names_its_place(results, params, message):
    with pytest.raises(InputError, match=message):
        finished(OURS, truth_of(coco_record()), results, **params)


def test_a_polygon_needs_the_size_of_its_image():
    truth = truth_of(coco_record(segmentation=[[0, 0, 9, 0, 9, 9]]), images=[{"id": 1}])
    with pytest.raises(InputError, match=r"image 1, annotation with id 1: .* its width is None"):
        finished(OURS, truth, [scored()], "segm")


def test_steps_out_of_order_say_what_to_do():
    run = COCOeval(indexed(OURS, truth_of(coco_record())), iouType="bbox")
    for step, message in ((run.evaluate, "cocoDt is None"), (run.accumulate, "Call evaluate"), (run.summarize, "Call")):
        with pytest.raises(InputError, match=message):
            step()
    run.evalImgs = [None]
    with pytest.raises(InputError, match="evalImgs has 1 entries, but _paramsEval has 2 classes × 4 ranges × 1 images"):
        run.accumulate()


def test_results_given_as_truth_are_an_error(write):
    with pytest.raises(InputError, match=r"pred\.json is no JSON object.*loadRes"):
        COCO(write("pred.json", [scored()]))


def test_each_difference_in_the_docs_has_its_test():
    named = re.findall(r"\| `(test_\w+)` \|", (ROOT / "docs" / "pycocotools.md").read_text("utf-8"))
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests" / "integrations").glob("test_stand_in*.py"))
    assert named
    assert [name for name in named if f"def {name}(" not in tests] == []
