"""After ``install()``: every name of pycocotools, what is left to the original, and faster-coco-eval's interface."""

import numpy as np
import pytest
from pycocotools import _mask as their_mask

from detect_eval.integrations.pycocotools import _mask as our_mask

from installed import INSTALL, answer_of, people
from reference import assert_equal, block, drawn, listed, packed, run_reference

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")

NO_FASTER, NEITHER = ("faster_coco_eval",), ("faster_coco_eval", "pycocotools")


def as_without_install(program, folder):
    ours = answer_of(program, folder / "ours", first=INSTALL)
    assert_equal(ours, answer_of(program, folder / "theirs"))
    return ours


def test_each_module_has_every_name_of_the_original(tmp_path):
    program = """
        import pycocotools._mask, pycocotools.coco, pycocotools.cocoeval, pycocotools.mask
        from pycocotools import _mask, coco, cocoeval, mask
        assert coco.maskUtils is cocoeval.maskUtils is mask and mask._mask is _mask is pycocotools._mask

        def described(value):
            if isinstance(value, type(sys)):
                return value.__name__.removeprefix("detect_eval.integrations.")
            return value if isinstance(value, int | str) else callable(value)

        answer = {}
        for module in (pycocotools, coco, cocoeval, mask, _mask, coco.COCO, cocoeval.COCOeval, cocoeval.Params):
            names = [name for name in dir(module) if "cython" not in name and name != "__test__"]
            for name in names:
                answer[module.__name__.split(".")[-1], name] = name[:2] == "__" or described(getattr(module, name))
        for suffix in ("", ".coco", ".cocoeval", ".mask", "._mask"):
            exec(f"from pycocotools{suffix} import *", starred := {})
            answer[suffix] = sorted(starred.keys() - (set() if suffix else {"COCO", "COCOeval", "Params", "install"}))
        answer["versions"] = coco.__version__, hasattr(pycocotools, "__version__")"""
    theirs = answer_of(program, tmp_path / "theirs")
    ours = answer_of(program, tmp_path / "ours", first=INSTALL, absent=NEITHER)
    assert len(theirs) > 100
    assert {key: ours.get(key) for key in theirs} == theirs


def test_heavy_names_wait_until_they_are_used(tmp_path):
    program = """
        import inspect, pycocotools.coco
        answer = [name in sys.modules for name in ("urllib.request", "numba", "cv2")]
        inspect.getmembers(pycocotools.coco)
        answer.append("matplotlib" in sys.modules)
        from pycocotools.coco import PatchCollection, Polygon, plt
        answer += [plt.__name__, Polygon.__name__, PatchCollection.__name__]"""
    expected = [False] * 4 + ["matplotlib.pyplot", "Polygon", "PatchCollection"]
    assert answer_of(program, tmp_path, first=INSTALL) == expected


def test_the_layer_under_mask():
    bitmaps, rings = [block(2, 3, 9, 7), block(5, 5, 20, 4)], [[1, 1, 20, 2, 9, 15], [0, 0, 5, 0, 5, 5, 0, 5]]

    def caller(module):
        rles = module.encode(np.asfortranarray(np.dstack(bitmaps), np.uint8))
        held = module._frString(list(map(packed, bitmaps)))
        return [
            [rles, module.decode(rles), module.area(rles), module.toBbox(rles), module.merge(rles, 1)],
            [module.iou(rles, rles, [0, 1]), module.frBbox(np.array([[1.0, 2, 7, 5]]), 20, 30)],
            [module.frPoly(given, 20, 30) for given in (rings, np.array(rings[:1]), [[1, 1, 5, 5]])],
            [module.frUncompressedRLE(list(map(listed, bitmaps)), 20, 30), module.frPyObjects(rings, 20, 30)],
            [held.n, module._toString(held), module.RLEs(3).n, np.array(module.Masks(2, 3, 4)).shape],
        ]

    assert_equal(caller(our_mask), caller(their_mask))


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_a_replaced_iou_function_is_used(kind, tmp_path):
    program = f"""
        from pycocotools import coco, cocoeval
        iou = cocoeval.maskUtils.iou
        cocoeval.maskUtils.iou = lambda *given: np.square(iou(*given))
        labels = coco.COCO(gt)
        run = cocoeval.COCOeval(labels, labels.loadRes(pred), {kind!r})
        run.evaluate(), run.accumulate(), run.summarize()
        answer = run.stats"""
    assert 0 < as_without_install(program, tmp_path)[0] < run_reference(*people(), kind).stats[0]


KEYPOINTS = """
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval

        class InSteps(COCOeval):
            def evaluate(self):
                self._prepare()
                images, labels = self.params.imgIds, self.params.catIds
                self.ious = {(image, label): self.computeOks(image, label) for image in images for label in labels}
                cells = [(image, label, ends) for label in labels for ends in self.params.areaRng for image in images]
                self.evalImgs = [self.evaluateImg(*cell, 20) for cell in cells]
                self._paramsEval = copy.deepcopy(self.params)

        bare = [{key: each[key] for key in ("image_id", "category_id", "keypoints", "score")} for each in results]
        labels, answer = COCO(gt), []
        for evaluator, found, spread in ((COCOeval, bare, 1), (InSteps, results, 2)):
            run = evaluator(labels, pickle.loads(pickle.dumps(labels.loadRes(found))), "keypoints")
            run.params.kpt_oks_sigmas *= spread
            run.evaluate(), run.accumulate(), run.summarize()
            answer.append(run.stats)"""


def test_keypoints_at_once_and_in_steps(tmp_path):
    usual, lenient = as_without_install(KEYPOINTS, tmp_path)
    assert 0 < usual[0] < lenient[0] < 1


def test_also_in_batches_as_torchvision_and_detr_gather_them(tmp_path):
    program = """
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval
        labels, parts = COCO(gt), []
        run = COCOeval(copy.deepcopy(labels), iouType="keypoints")
        for batch in (range(1, 7), range(7, 12), [12]):
            own = [{key: each[key] for key in each.keys() - {"bbox", "segmentation"}} for each in results]
            own = [each for each in own if each["image_id"] in batch]
            run.cocoDt, run.params.imgIds = COCO.loadRes(labels, own) if own else COCO(), list(np.unique(batch))
            run.evaluate()
            parts.append(np.asarray(run.evalImgs).reshape(-1, len(run.params.areaRng), len(batch)))
        run.evalImgs, run.params.imgIds = list(np.concatenate(parts, 2).flatten()), list(range(1, 13))
        run._paramsEval = copy.deepcopy(run.params)
        run.accumulate(), run.summarize()
        answer = run.stats"""
    assert as_without_install(program, tmp_path)[0] > 0


def test_so_are_drawing_downloading_and_captions(tmp_path):
    program = """
        import matplotlib.pyplot as plt
        from pycocotools.coco import COCO
        plt.switch_backend("agg")
        labels = COCO(gt)
        labels.showAnns(labels.loadAnns([1, 2]), draw_bbox=True)
        labels.imgs[1]["coco_url"] = (folder / "gt.json").as_uri()
        labels.download(str(folder / "images"), [1])
        captions = labels.loadRes([{"image_id": 2, "caption": "a bolt"}])
        answer = [len(plt.gca().collections), (folder / "images/1.jpg").exists(), captions.anns, list(captions.imgs)]"""
    assert as_without_install(program, tmp_path) == [2, True, {1: {"image_id": 2, "caption": "a bolt", "id": 1}}, [2]]


ULTRALYTICS = """
        from importlib import metadata
        from faster_coco_eval import COCO, COCOeval_faster

        def figures(truth, results, kind, **options):
            labels, lines = COCO(truth), []
            run = COCOeval_faster(labels, labels.loadRes(results), iouType=kind, print_function=lines.append, **options)
            run.params.imgIds = labels.getImgIds()
            run.evaluate(), run.accumulate(), run.summarize()
            return run.stats_as_dict, run.stats, len(lines)
"""


def test_ultralytics_calls_without_either_package(tmp_path):
    program = f"""{ULTRALYTICS}
        from faster_coco_eval.core.mask import decode, segmToRle
        paths = pathlib.Path(gt), pathlib.Path(pred)
        answer = [figures(*paths, "bbox", lvis_style=False), figures(truth, results, "segm")]
        answer += [metadata.version(name) for name in ("faster-coco-eval", "faster_coco_eval")]
        shapes = truth["annotations"][0]["segmentation"], results[0]["segmentation"]
        answer += [decode(segmToRle(shape, 200, 200)) for shape in shapes]"""
    answer, (truth, results) = answer_of(program, tmp_path, first=INSTALL, absent=NEITHER), people()
    names = ["AP_all", "AP_50", "AP_75", "AP_small", "AP_medium", "AP_large", "AR_all", "AR_second", "AR_third"]
    names += ["AR_small", "AR_medium", "AR_large", "AR_50", "AR_75"]
    for kind, given in zip(("bbox", "segm"), answer, strict=False):
        expected = run_reference(truth, results, kind)
        recalls = expected.eval["recall"][[0, 5], :, 0, -1].mean(axis=1)
        assert list(given[0]) == names
        assert [*given[0].values(), *given[1], given[2]] == pytest.approx(
            [*expected.stats, *recalls, *expected.stats, 14], abs=1e-15
        )
    outline = drawn(truth["annotations"][0]["segmentation"], 200, 200)
    assert_equal(answer[2:], ["1.8.1", "1.8.1", outline, their_mask.decode([results[0]["segmentation"]])[..., 0]])


def test_its_keypoints_need_no_original(tmp_path):
    program = f"""{ULTRALYTICS}
        answer = figures(gt, pred, "keypoints")[0]"""
    names = [f"{figure}_{part}" for figure in ("AP", "AR") for part in ("all", "50", "75", "medium", "large")]
    expected = dict(zip(names, run_reference(*people(), "keypoints").stats, strict=True))
    assert answer_of(program, tmp_path, first=INSTALL, absent=NEITHER) == pytest.approx(expected, abs=1e-15)


def test_with_no_original_the_rest_is_refused_and_gives_no_figure(tmp_path):
    program = f"""{ULTRALYTICS}
        import pytest, detect_eval
        answer = []
        for kind, options in (("boundary", dict()), ("bbox", dict(lvis_style=True)), ("bbox", dict(extra_calc=True))):
            with pytest.raises(detect_eval.InputError, match="pip install faster-coco-eval") as raised:
                figures(gt, pred, kind, **options)
            answer.append(str(raised.value).partition(" with ")[2].partition(".")[0])"""
    expected = ["iouType='boundary'", "lvis_style=True", "extra_calc=True"]
    assert answer_of(program, tmp_path, first=INSTALL, absent=NEITHER) == expected
