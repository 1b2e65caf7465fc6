"""faster-coco-eval and Ultralytics themselves, with and without ``install()``."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stick_figures import hard_poses

from detect_eval.integrations import faster_coco_eval as alone
from detect_eval.integrations.faster_coco_eval import with_original

from installed import INSTALL, answer_of, people
from reference import block, coco_files, listed, packed

faster = pytest.importorskip("faster_coco_eval")

SETTINGS = [{}, {"maxDets": [100, 300, 1000]}, {"maxDets": [2]}, {"useCats": 0}, {"iouThrs": np.array([0.3, 0.75])}]
RANGES = None, {"tiny": [0, 300], "other": [300, 1e10]}


def finished(coco, evaluator, truth, results, kind, params=(), **options):
    labels, lines = coco(truth, use_deepcopy=True), []
    found = labels.loadRes([dict(record) for record in results])
    run = evaluator(labels, found, kind, print_function=lines.append, **options)
    vars(run.params).update(params)
    run.evaluate()
    run.accumulate()
    run.summarize()
    return run, [line for line in lines if "Average" in line]


@settings(max_examples=150)
@given(st.data(), st.sampled_from(["bbox", "segm"]), st.sampled_from(SETTINGS), st.sampled_from(RANGES))
def test_both_evaluators_give_its_figures(data, kind, params, ranges):
    truth, results = data.draw(coco_files(masks=kind == "segm"))
    for records, field in ((truth["images"], "id"), (truth["annotations"], "image_id"), (results, "image_id")):
        for record in records:
            digits = str(record[field]).removeprefix("id")
            record[field] = int(digits) if records is results or isinstance(record[field], int) else digits
    case = truth, results, kind, params
    expected, text = finished(faster.COCO, faster.COCOeval_faster, *case, ranges=ranges)
    for coco, evaluator in ((alone.COCO, alone.COCOeval_faster), (faster.COCO, with_original.COCOeval_faster)):
        run, lines = finished(coco, evaluator, *case, ranges=ranges)
        assert list(run.stats_as_dict) == list(expected.stats_as_dict)
        assert (run.stats_as_dict, list(run.stats), lines) == (expected.stats_as_dict, list(expected.stats), text)
        for name in ("precision", "recall", "scores"):
            np.testing.assert_array_equal(run.eval[name], expected.eval[name], err_msg=name)


@pytest.mark.parametrize("seed", range(12))
def test_both_evaluators_give_its_figures_of_keypoints(seed):
    options = {"kpt_oks_sigmas": np.linspace(0.02, 0.1, 6).tolist()} if seed % 2 else {}
    case = *hard_poses(seed, 6 if options else 17, boxes=seed % 3 == 0, classes=2), "keypoints"
    case += ([{}, {"maxDets": [3]}, {"maxDets": [5, 30]}][seed // 4],)
    expected, text = finished(faster.COCO, faster.COCOeval_faster, *case, **options)
    for coco, evaluator in ((alone.COCO, alone.COCOeval_faster), (faster.COCO, with_original.COCOeval_faster)):
        run, lines = finished(coco, evaluator, *case, **options)
        assert (run.stats_as_dict, list(run.stats), lines) == (expected.stats_as_dict, list(expected.stats), text)
        for name in ("precision", "recall", "scores"):
            np.testing.assert_array_equal(run.eval[name], expected.eval[name], err_msg=name)


def test_what_only_the_original_works_out_is_still_there():
    ours, theirs = (finished(faster.COCO, api.COCOeval_faster, *people(), "segm")[0] for api in (with_original, faster))
    assert "original" not in vars(ours.eval)
    assert (ours.eval["matched"], ours.compute_mIoU()) == (theirs.eval["matched"], theirs.compute_mIoU())
    assert ours.extended_metrics["precision"] == theirs.extended_metrics["precision"]
    np.testing.assert_equal([ours.ious, ours.computeIoU(1, 1)], [theirs.ious, theirs.computeIoU(1, 1)])
    ours.lvis_style = theirs.lvis_style = True
    ours.run(), theirs.run()
    assert ours.stats_as_dict == theirs.stats_as_dict


def test_records_that_we_refuse_go_to_the_original():
    truth, results = people()
    results[0]["bbox"] = [0, 0, float("inf"), 5]
    ours, theirs = (
        finished(faster.COCO, api.COCOeval_faster, truth, results, "bbox") for api in (with_original, faster)
    )
    assert ours[0].stats_as_dict == theirs[0].stats_as_dict


@pytest.mark.parametrize("shape", [listed(block(2, 3, 9, 7)), packed(block(2, 3, 9, 7)), [[1, 1, 28, 2, 9, 15]]])
def test_a_segmentation_as_runs(shape):
    ours, theirs = (api.mask.decode(api.mask.segmToRle(shape, 30, 20)) for api in (alone, faster))
    assert np.array_equal(ours, theirs)


ULTRALYTICS = """
        import os
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
        from types import SimpleNamespace
        from ultralytics.models.yolo.detect import DetectionValidator
        from detect_eval.integrations.pycocotools import cocoeval
        evaluate, ran = cocoeval.evaluate, []
        cocoeval.evaluate = lambda *given: ran.append(given[0].kind) or evaluate(*given)

        def validated(kinds, suffixes, sides=(pathlib.Path(pred), pathlib.Path(gt)), **state):
            validator = DetectionValidator(save_dir=folder, args={"save_json": True})
            files = SimpleNamespace(dataset=SimpleNamespace(im_files=[f"{k:012}.jpg" for k in range(2, 13)]))
            vars(validator).update({"jdict": results, "is_coco": True, "gdict": None, "dataloader": files} | state)
            validator.training = False
            return validator.coco_evaluate({}, *copy.deepcopy(sides), kinds, suffixes)

        answer = {
            "masks": validated(["bbox", "segm"], ["Box", "Mask"]),
            "custom": validated("bbox", "Box", (results, truth), is_coco=False, gdict=truth),
            "pose": validated(["bbox", "keypoints"], ["Box", "Pose"]),
            "lvis": validated("bbox", "Box", is_coco=False, is_lvis=True),
            "on ours": ran,
        }"""


@pytest.fixture(scope="module")
def validated(tmp_path_factory):
    pytest.importorskip("ultralytics")
    return answer_of(ULTRALYTICS, tmp_path_factory.mktemp("theirs"))


@pytest.mark.parametrize(
    ("first", "absent"),
    [(INSTALL, None), (f"import faster_coco_eval; {INSTALL}", None), (INSTALL, "faster_coco_eval")],
    ids=["beside it", "after its import", "without it"],
)
def test_ultralytics(validated, first, absent, tmp_path):
    ours = answer_of(ULTRALYTICS, tmp_path, first=first, absent=absent)
    assert (ours["on ours"], validated["on ours"]) == (["bbox", "segm", "bbox", "bbox", "keypoints"], [])
    for case in ("masks", "custom", "pose", "lvis"):
        assert min(validated[case].values()) > 0
        assert ours[case] == ({} if absent and case == "lvis" else validated[case])


@pytest.mark.parametrize("absent", [None, "faster_coco_eval"], ids=["beside it", "without it"])
def test_torchmetrics_with_that_backend(absent, tmp_path):
    program = """
        import torch
        from torchmetrics.detection import MeanAveragePrecision

        def side(records, image, **columns):
            own = [record for record in records if record["image_id"] == image]
            return {name: torch.tensor([record[key] for record in own]) for name, key in columns.items()}

        metric = MeanAveragePrecision("xywh", backend="faster_coco_eval", class_metrics=True, extended_summary=True)
        for image in range(1, 11):
            found = side(results, image, boxes="bbox", labels="category_id", scores="score")
            metric.update([found], [side(truth["annotations"], image, boxes="bbox", labels="category_id")])
        answer = metric.compute()
        answer |= answer.pop("ious")
        answer = {key: np.asarray(value).tolist() for key, value in answer.items()}"""
    np.testing.assert_equal(
        answer_of(program, tmp_path / "ours", first=INSTALL, absent=absent), answer_of(program, tmp_path / "theirs")
    )


def test_the_rest_of_the_package_is_its_own(tmp_path):
    program = """
        import faster_coco_eval, faster_coco_eval.utils.pytorch
        from importlib import metadata
        from faster_coco_eval import COCO, COCOeval_faster
        labels = COCO(gt)

        class Strict(COCOeval_faster):
            def computeIoU(self, *cell):
                return np.square(super().computeIoU(*cell))

        answer = [metadata.version("faster-coco-eval"), type(faster_coco_eval.__loader__).__name__]
        cases = [(COCOeval_faster, "bbox", {option: True}) for option in ("extra_calc", "separate_eval")]
        for evaluator, kind, options in (*cases, (COCOeval_faster, "boundary", {}), (Strict, "bbox", {})):
            run = evaluator(labels, labels.loadRes(pred), kind, **options)
            run.run()
            answer.append(run.stats_as_dict)
        (run := COCOeval_faster(labels, labels.loadRes(pred), "bbox")).run()
        answer.append(len(pickle.loads(pickle.dumps(run)).eval["matched"]))"""
    assert answer_of(program, tmp_path / "ours", first=INSTALL) == answer_of(program, tmp_path / "theirs")
