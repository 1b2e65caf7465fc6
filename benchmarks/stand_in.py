"""The stand-in against pycocotools, in the loops that validate batch by batch."""

from harness import OURS, agreeing, fail, row


def batches(bench):
    for title, workload, *how in (
        ("DETR's loop, boxes, 2 images a batch", "coco-400", "bbox", "steps", "2"),
        ("torchvision's loop, boxes, 8 images a batch", "coco-400", "bbox", "evaluate", "8"),
        ("DETR's loop, masks, 8 images a batch", "masks-400", "segm", "steps", "8"),
    ):
        folder = bench.workload(workload)
        commands = {name: bench.script("time_batches.py", name, folder, *how) for name in (OURS, "pycocotools")}
        runs = agreeing(bench.in_turns(commands), tolerance=0)
        if len({run["arrays"] for own in runs.values() for run in own}) > 1:
            fail(f"The stand-in and pycocotools disagree on the arrays of eval in {title}.")
        yield row(f"The stand-in in {title}, `{workload}`", runs, "total", faster=3)
