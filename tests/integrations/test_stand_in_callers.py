"""The ways in which frameworks drive pycocotools, each run on it and on the stand-in."""

import copy
import pickle
from itertools import product
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detect_eval.integrations.pycocotools import evaluation

from helpers import coco_record, coco_truth, python
from reference import (
    OURS,
    THEIRS,
    assert_equal,
    coco_files,
    figures_of,
    indexed,
    python_without_pycocotools,
    run_reference,
    started,
)

FEW = settings(max_examples=8)
FILES = st.tuples(coco_files(), st.just("bbox")) | st.tuples(coco_files(masks=True), st.just("segm"))


def on_both(caller, *arguments):
    ours = caller(OURS, *copy.deepcopy(arguments))
    assert_equal(ours, caller(THEIRS, *copy.deepcopy(arguments)))
    return ours


def cells_of(run):
    return list(product(run.params.imgIds, run.params.catIds if run.params.useCats else [-1]))


def at_once(run):
    run.evaluate()
    return run.evalImgs


def step_by_step(run):
    params = run.params
    assert params.useSegm is None
    run._prepare()
    run.ious = {cell: run.computeIoU(*cell) for cell in cells_of(run)}
    run._paramsEval = copy.deepcopy(params)
    places = product(params.catIds, params.areaRng, params.imgIds)
    return [run.evaluateImg(image, label, ends, params.maxDets[-1]) for label, ends, image in places]


@pytest.mark.parametrize("evaluate", [at_once, step_by_step])
@FEW
@given(drawn=FILES)
def test_torchvision_gathers_batches_from_processes(drawn, evaluate):
    def caller(api, truth, results, kind):
        labels, ids = copy.deepcopy(indexed(api, truth)), [image["id"] for image in truth["images"]]
        run, seen, parts = api.COCOeval(labels, iouType=kind), [], []
        # The sampler repeats an image to even out the processes.
        for batch in (ids[:2], ids[2:] + ids[:1]):
            own = [copy.deepcopy(record) for record in results if record["image_id"] in batch]
            run.cocoDt = api.COCO.loadRes(labels, own) if own else api.COCO()
            run.params.imgIds = list(np.unique(batch))
            seen += run.params.imgIds
            parts.append(np.asarray(evaluate(run)).reshape(-1, len(run.params.areaRng), len(run.params.imgIds)))
        distinct, firsts = np.unique(seen, return_index=True)
        run.evalImgs = list(np.concatenate(pickle.loads(pickle.dumps(parts)), axis=2)[..., firsts].flatten())
        run.params.imgIds = list(distinct)
        run._paramsEval = copy.deepcopy(run.params)
        return [run.evalImgs, run.ious, figures_of(run)]

    files, kind = drawn
    assert_equal(on_both(caller, *files, kind)[-1]["stats"], run_reference(*files, kind).stats)


def a_batch(api):
    boxes = [[20 * k, 0, 10, 10] for k in range(3)]
    objects = [coco_record(id=k + 1, bbox=box, area=100, iscrowd=0) for k, box in enumerate(boxes)]
    results = [coco_record(bbox=[x, 0, 10, 6 + x / 20], score=x / 50) for x, *_ in boxes]
    return started(api, coco_truth(objects), [*results, coco_record(category_id=2, score=1)], "bbox")


CHANGES = {
    "nothing": lambda run: None,
    "an overlap": lambda run: run.ious[1, 1].fill(0.9),
    "a matrix": lambda run: run.ious.update({(1, 1): run.ious[1, 1][::-1]}),
    "an object": lambda run: run._gts[1, 1][0].update(ignore=1),
    "a result": lambda run: run._dts[1, 2].clear(),
    "a threshold": lambda run: run.params.iouThrs.put(0, 0.99),
    "the cap": lambda run: run.params.maxDets.__setitem__(-1, 2) or run.params.maxDets.sort(),
    "a range": lambda run: run.params.areaRng.append([70, 90]),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("use_classes", [0, 1])
def test_a_loop_may_change_anything_between_its_calls(change, use_classes):
    def caller(api):
        run = a_batch(api)
        run.params.useCats, run.params.maxDets = use_classes, [1, 100]
        run._prepare()
        run.ious = {cell: run.computeIoU(*cell) for cell in cells_of(run)}
        first = run.evaluateImg(*cells_of(run)[0], run.params.areaRng[0], 100)
        first["dtScores"].clear()
        if use_classes or change not in ("an overlap", "a matrix", "a result"):
            CHANGES[change](run)
        places = product(cells_of(run), run.params.areaRng)
        entries = [run.evaluateImg(*cell, ends, run.params.maxDets[-1]) for cell, ends in places]
        return [entries, [run.computeIoU(*cell) for cell in cells_of(run)]]

    on_both(caller)


@pytest.mark.parametrize("edit", [{"category_id": 2}, {"area": 1e6}, {"iscrowd": 1}])
def test_a_batch_keeps_the_records_as_they_were_prepared(edit):
    def caller(api):
        run = a_batch(api)
        run._prepare()
        if api is OURS:
            run.cocoGt.anns[1].update(edit)
        run.ious = {cell: run.computeIoU(*cell) for cell in cells_of(run)}
        return [run.evaluateImg(1, 1, ends, 100) for ends in run.params.areaRng * 2]

    on_both(caller)


def test_a_loop_over_the_cells_of_a_batch_is_matched_once(monkeypatch):
    calls, match = [], evaluation.match
    monkeypatch.setattr(evaluation, "match", lambda *given, **named: calls.append(1) or match(*given, **named))
    assert_equal(step_by_step(a_batch(OURS)), step_by_step(a_batch(THEIRS)))
    assert len(calls) == 1


@FEW
@given(drawn=FILES)
def test_a_large_batch_is_searched_for_its_pairs(drawn):
    def caller(api):
        run = started(api, *drawn[0], drawn[1])
        return [step_by_step(run), run.ious, at_once(run), run.ious]

    with mock.patch.object(evaluation, "_FEW_PAIRS", -1):
        on_both(caller)


def test_results_share_the_truths_images():
    labels = a_batch(OURS).cocoGt
    found = labels.loadRes([coco_record(score=1)])
    assert (found.imgs is labels.imgs, found.dataset["images"] is labels.dataset["images"]) == (True, True)
    assert found.cats[1] is found.dataset["categories"][0] is not labels.cats[1]


def test_a_deep_copy_shares_nothing_with_the_original_and_all_that_the_original_shares():
    labels = a_batch(OURS).cocoGt
    labels.anns[1]["embedding"], labels.by_image, labels.itself = np.zeros(2), labels.imgToAnns, labels
    twin, record = copy.deepcopy((labels, labels.anns[1]))
    assert twin.anns[1] is twin.imgToAnns[1][0] is twin.dataset["annotations"][0] is record
    assert (twin.by_image is twin.imgToAnns, twin.itself is twin) == (True, True)
    assert_equal(twin.dataset, labels.dataset)
    record["bbox"][0] = record["embedding"][0] = 5
    assert (twin.imgToAnns["none"], labels.anns[1]["bbox"][0], labels.anns[1]["embedding"][0]) == ([], 0, 0)


def test_deep_copies_keep_the_state_that_a_subclass_makes_for_them():
    class Numbered(OURS.COCO):
        def __getstate__(self):
            return {"made": [self.number]}

    truths = [Numbered() for _ in range(6)]
    for number, labels in enumerate(truths):
        labels.number = number
    assert [twin.made for twin in copy.deepcopy(truths)] == [[number] for number in range(6)]


@FEW
@given(drawn=FILES)
def test_an_evaluator_can_be_copied_and_pickled_between_steps(drawn):
    files, kind = drawn
    run, expected = started(OURS, *files, kind), run_reference(*files, kind)
    run.evaluate()
    for twin in (copy.deepcopy(run), pickle.loads(pickle.dumps(run))):
        assert_equal(
            [figures_of(twin), twin.ious, twin.evalImgs], [figures_of(expected), expected.ious, expected.evalImgs]
        )


@FEW
@given(files=coco_files(masks=True))
def test_torchmetrics_builds_both_sides_and_takes_each_class_in_turn(files):
    def caller(api, truth, results):
        records = [record | {"id": row + 1, "iscrowd": 0, "area": 0} for row, record in enumerate(results)]
        found = indexed(api, {"images": [{"id": 0}, *truth["images"]], "annotations": records})
        for record in found.dataset["annotations"]:
            record["area"] = api.mask.area(record["segmentation"])
        run = api.COCOeval(indexed(api, truth), found, iouType="segm")
        run.params.iouThrs = np.linspace(0.5, 0.95, 10, dtype=np.float32).astype(np.float64)
        run.params.recThrs = np.linspace(0, 1, 101, dtype=np.float32).astype(np.float64)
        answers = [len(found.imgs)]
        for labels in (run.params.catIds, *([label] for label in run.params.catIds)):
            run.params.catIds = labels
            run.evaluate()
            answers += [figures_of(run), run.ious]
        return answers

    on_both(caller, *files)


@FEW
@given(drawn=FILES, use_classes=st.booleans())
def test_detectron2_replaces_evaluate_and_reads_the_prepared_records(drawn, use_classes):
    def caller(api, truth, results, kind):
        class Fast(api.COCOeval):
            def evaluate(self):
                self._prepare()
                self.ious = {cell: self.computeIoU(*cell) for cell in cells_of(self)}
                cells = list(product(self.params.imgIds, self.params.catIds))
                return [self.ious, [[self._gts[cell], self._dts[cell]] for cell in cells]]

        plain = started(api, truth, results, kind, useCats=int(use_classes), maxDets=[1, 2, 3])
        run = Fast(plain.cocoGt, plain.cocoDt, kind)
        run.params = plain.params
        return run.evaluate()

    on_both(caller, *drawn[0], drawn[1])


def test_a_subclass_may_fill_eval_itself():
    def caller(api):
        class Own(api.COCOeval):
            def accumulate(self, _):
                precision = np.random.default_rng(0).random((10, 101, 2, 4, 3))
                self.eval = {"counts": [], "precision": precision, "recall": precision[:, 0], "scores": precision}

        return figures_of(Own(iouType="bbox"))

    on_both(caller)


@pytest.mark.parametrize("step", ["computeIoU", "evaluateImg", "_prepare"])
def test_a_replaced_step_is_used(step):
    def computeIoU(self, image, label):
        """For boxes with an angle, as detectron2 has them."""
        found = sorted(self._dts[image, label], key=lambda record: -record["score"])
        return np.array([[1 - abs(a["bbox"][4] - b["bbox"][4]) for b in self._gts[image, label]] for a in found])

    def caller(api):
        def evaluateImg(self, image, label, ends, cap):
            return api.COCOeval.evaluateImg(self, image, label, ends, 1)

        def _prepare(self):
            api.COCOeval._prepare(self)
            self._gts[1, 1][0]["ignore"] = 1

        steps = {"computeIoU": computeIoU, "evaluateImg": evaluateImg, "_prepare": _prepare}
        boxes = [[20 * k, 0, 10, 10, 0.42 * k][: 5 if step == "computeIoU" else 4] for k in range(3)]
        objects = [coco_record(id=k + 1, bbox=box, area=100, iscrowd=0) for k, box in enumerate(boxes[:2])]
        labels = indexed(api, coco_truth(objects))
        found = labels.loadRes([coco_record(bbox=box, score=box[0]) for box in boxes[1:]])
        run = type("Own", (api.COCOeval,), {step: steps[step]})(labels, found, "bbox")
        run.evaluate()
        return [figures_of(run), run.evalImgs]

    # Without the replacement, recall is a half at every threshold.
    assert on_both(caller)[0]["stats"][8] == {"computeIoU": 0.6, "evaluateImg": 0, "_prepare": 1}[step]


@FEW
@given(files=coco_files(masks=True), use_classes=st.booleans())
def test_mmdet_wraps_the_index_and_raises_the_caps(files, use_classes, write):
    def caller(api, truth, results):
        class Wrapped(api.COCO):
            def __init__(self, annotation_file=None):
                super().__init__(annotation_file=annotation_file)
                self.img_ann_map, self.cat_img_map = self.imgToAnns, self.catToImgs

        labels = Wrapped(str(write("gt.json", truth)))
        masks = [{key: record[key] for key in record if key != "bbox"} for record in results]
        run = api.COCOeval(labels, labels.loadRes(str(write("pred.json", masks))) if masks else api.COCO(), "segm")
        run.params.catIds = labels.getCatIds([category["name"] for category in truth["categories"]], [], [])
        run.params.imgIds, run.params.maxDets = labels.getImgIds([], []), [100, 300, 1000]
        run.params.useCats = int(use_classes)
        run.evaluate()
        return [figures_of(run), labels.img_ann_map["no image"], labels.cat_img_map]

    on_both(caller, *files)


def test_ultralytics_passes_paths_and_the_old_switch_still_works(write):
    objects = [coco_record(id=image, image_id=image, area=100, iscrowd=0) for image in (1, 2)]
    paths = write("gt.json", coco_truth(objects, [{"id": 1}, {"id": 2}])), write("pred.json", [coco_record(score=1)])
    for api, name in ((OURS, lambda path: path), (OURS, str), (THEIRS, str)):
        labels = api.COCO(name(paths[0]))
        run = api.COCOeval(labels, labels.loadRes(name(paths[1])))
        run.params.imgIds, run.params.useSegm = [1], 0
        run.evaluate()
        assert figures_of(run)["stats"][8] == 1


def test_install_serves_imports_and_checks_where_pycocotools_is_absent(tmp_path):
    program = """if True:
        import importlib.metadata as metadata, importlib.util, sys
        finders = list(sys.meta_path)
        from detect_eval.integrations import pycocotools as ours
        assert importlib.util.find_spec("pycocotools") is None and sys.meta_path == finders
        assert not list(metadata.distributions(name="pycocotools"))

        ours.install()
        ours.install()
        import pycocotools, pycocotools.mask as mask
        from pycocotools import coco
        from pycocotools.cocoeval import COCOeval, Params
        assert (coco.COCO, COCOeval, Params, mask) == (ours.COCO, ours.COCOeval, ours.Params, ours.mask)
        assert importlib.util.find_spec("pycocotools") and importlib.util.find_spec("pycocotools.mask")
        assert [each.metadata["Name"] for each in metadata.distributions()].count("pycocotools") == 1
        assert metadata.entry_points(group="pytest11") and not list(metadata.distributions(name="absent"))
        print(metadata.version("pycocotools"))"""
    done = python_without_pycocotools(tmp_path, "-W", "error::UserWarning", "-c", program)
    assert done.stdout == "2.0.11\n", done.stderr


@pytest.mark.parametrize("first", ["import pycocotools.coco", "pass"])
def test_install_takes_over_from_the_original_and_warns_if_that_was_imported(first):
    program = f"""if True:
        {first}
        from detect_eval.integrations.pycocotools import install
        install()
        from pycocotools.coco import COCO
        print(COCO.__module__)"""
    done = python("-c", program)
    assert done.stdout == "detect_eval.integrations.pycocotools.coco\n"
    assert ("pycocotools is already imported" in done.stderr) == (first != "pass")
