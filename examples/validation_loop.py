"""A validation loop with DETR, on one process or on several: torchrun --nproc-per-node 2 validation_loop.py

Needs: pip install torch torchvision transformers timm scikit-image
"""

import os

import skimage.data
import torch
from torch.utils.data import DataLoader, DistributedSampler
from transformers import AutoImageProcessor, AutoModelForObjectDetection

import detect_eval as de
from detect_eval.integrations.torch_distributed import gather

MODEL = "facebook/detr-resnet-50"
# Three photos that ship with scikit-image. The boxes are model-labelled.
TRUTH = {
    "astronaut": {"boxes": [[20, 15, 366, 512]], "labels": ["person"]},
    "chelsea": {"boxes": [[0, 0, 400, 300]], "labels": ["cat"]},
    "coffee": {"boxes": [[172, 18, 411, 310], [325, 66, 425, 326]], "labels": ["cup", "spoon"]},
}

is_distributed = "RANK" in os.environ
if is_distributed:
    torch.distributed.init_process_group("gloo")

processor, model = AutoImageProcessor.from_pretrained(MODEL), AutoModelForObjectDetection.from_pretrained(MODEL).eval()
run = de.Evaluator(pred_classes=model.config.id2label)

for names in DataLoader(list(TRUTH), sampler=DistributedSampler(TRUTH) if is_distributed else None):
    photos = [getattr(skimage.data, name)() for name in names]
    with torch.inference_mode():
        outputs = model(**processor(photos, return_tensors="pt"))
    # AP needs the weak predictions too, and without the sizes the boxes would stay normalised.
    found = processor.post_process_object_detection(outputs, threshold=0, target_sizes=[p.shape[:2] for p in photos])
    run.add_batch(names, [TRUTH[name] for name in names], found)

scalars = gather(run).result().scalars("val/")  # flat, as an experiment logger takes them
if os.environ.get("RANK", "0") == "0":
    for name in ("val/coco.ap", "val/coco.ap50", "val/confidence.best.f1"):
        print(f"{name} {scalars[name]:.3f}")
if is_distributed:
    torch.distributed.destroy_process_group()
