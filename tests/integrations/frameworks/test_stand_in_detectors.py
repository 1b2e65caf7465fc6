"""detectron2 and MMDetection themselves, with and without ``install()``. No extra installs them: each needs a build."""

from importlib.util import find_spec

import numpy as np
import pytest

from installed import INSTALL, answer_of

DETECTRON2 = """
        import detectron2.engine, torch
        from detectron2.data.datasets import register_coco_instances
        from detectron2.evaluation import COCOEvaluator, RotatedCOCOEvaluator
        from detectron2.structures import Boxes, Instances, RotatedBoxes
        from pycocotools import mask
        from detectron2.data import DatasetCatalog

        def evaluated(evaluator, name, is_rotated=False, **options):
            run = evaluator(name, output_dir=str(folder), distributed=False, **options)
            run.reset()
            for image in sorted({each["image_id"] for each in results}):
                column = lambda key: [each[key] for each in results if each["image_id"] == image]
                corner, size = torch.tensor(column("bbox")).split(2, dim=1)
                found = Instances((200, 200), scores=torch.tensor(column("score")))
                found.pred_classes = torch.tensor(column("category_id")) - 1
                if is_rotated:
                    found.pred_boxes = RotatedBoxes(torch.hstack([corner + size / 2, size, size[:, :1] / 20]))
                else:
                    found.pred_boxes = Boxes(torch.hstack([corner, corner + size]))
                    found.pred_masks = torch.tensor(mask.decode(column("segmentation"))).permute(2, 0, 1).bool()
                    found.pred_keypoints = torch.tensor(column("keypoints")).reshape(-1, 17, 3)
                run.process([{"image_id": image}], [{"instances": found}])
            return dict(run.evaluate())

        no_crowds = truth | {"annotations": [each for each in truth["annotations"] if not each["iscrowd"]]}
        (folder / "plain.json").write_text(json.dumps(no_crowds))
        for name, path in (("all", gt), ("no crowds", str(folder / "plain.json"))):
            register_coco_instances(name, {}, path, str(folder))
            DatasetCatalog.get(name)
        answer = [evaluated(COCOEvaluator, "all", use_fast_impl=is_fast) for is_fast in (True, False)]
        answer.append(evaluated(COCOEvaluator, "all", max_dets_per_image=150, tasks=("bbox", "segm")))
        answer.append(evaluated(RotatedCOCOEvaluator, "no crowds", is_rotated=True))"""

MMDETECTION = """
        import torch
        from unittest.mock import MagicMock
        # mmcv-lite has no compiled operators, and the metric uses none.
        sys.modules["mmcv._ext"] = MagicMock(__spec__=sys.__spec__)
        from mmdet.evaluation import CocoMetric
        from pycocotools import mask

        answer = []
        for options in ({"ann_file": gt}, {"ann_file": gt, "use_mp_eval": True}):
            metric = CocoMetric(metric=["bbox", "segm", "proposal"], classwise=True, **options)
            metric.dataset_meta = {"classes": list("rcf")}
            images = sorted({each["image_id"] for each in results})
            for image in images:
                column = lambda key: [each[key] for each in results if each["image_id"] == image]
                corner, size = torch.tensor(column("bbox")).split(2, dim=1)
                found = {"bboxes": torch.hstack([corner, corner + size]), "scores": torch.tensor(column("score"))}
                found["labels"] = torch.tensor(column("category_id")) - 1
                found["masks"] = torch.tensor(mask.decode(column("segmentation"))).permute(2, 0, 1).bool()
                metric.process({}, [{"img_id": image, "ori_shape": (200, 200), "pred_instances": found}])
            answer.append({"bbox": metric.evaluate(len(images))})"""


@pytest.mark.parametrize(
    ("package", "program"), [("detectron2", DETECTRON2), ("mmdet", MMDETECTION)], ids=["detectron2", "mmdet"]
)
def test_its_own_evaluators_give_the_same_figures(package, program, tmp_path):
    if not find_spec(package):
        pytest.skip(f"{package} is not installed")
    theirs = answer_of(program, tmp_path / "theirs")
    assert all(max(each["bbox"].values()) > 0 for each in theirs)
    np.testing.assert_equal(answer_of(program, tmp_path / "ours", first=INSTALL), theirs)
