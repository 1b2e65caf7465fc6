"""Evaluators across real processes of torch: gloo ranks, and the workers of a data loader."""

import json
import os
import warnings
from datetime import timedelta

import pytest
import torch
import torch.distributed as distributed
from torch.utils.data import DataLoader, DistributedSampler

import detect_eval as de
from detect_eval.integrations.torch_distributed import gather

from helpers import FIXTURES, counts, figures, lines_of

FILES = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"
IMAGES = list(zip(*map(lines_of, FILES), strict=True))
SPLITS = {"uneven": (range(3), range(3, 16)), "first is empty": ((), range(16)), "last is empty": (range(16), ())}


def filled(places, *up_front, **options):
    run = de.Evaluator(*up_front, **options)
    for truth, found in map(IMAGES.__getitem__, places):
        boxes = torch.tensor([item["xywh"] for item in found["objects"]]).reshape(-1, 4)
        scores = torch.tensor([item["score"] for item in found["objects"]], dtype=torch.float64, requires_grad=True)
        found = de.Detections.from_boxes(boxes, "xywh", scores=scores)
        run.add(truth["image"], *([] if up_front else [truth]), found, width=640, height=480)
    return run


def on_a_rank(rank, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    store = f"file://{folder}/store"
    distributed.init_process_group("gloo", store, timedelta(seconds=60), world_size=2, rank=rank)
    seen = {}
    for name, split in SPLITS.items():
        for up_front in ((), FILES[:1]):
            own = filled(split[rank], *up_front)
            seen[f"{name}, {len(up_front)}"] = figures(gather(own).result())
            assert len(own) == len(split[rank])

    padded = list(DistributedSampler(range(3), shuffle=False))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        seen["padded"] = len(padded), figures(gather(filled(padded)).result())

    doubting, as_written = de.Evaluator(box_format="xyxy"), de.Evaluator(box_format="xyxy", as_written=True)
    for own in (doubting, as_written):
        own.add("a", [[0, 0, 9, 9]], [[0, 0, 9, 9]] * (rank + 1))
    with pytest.raises(de.InputError, match="different copies"):
        gather(doubting)
    seen["differing"] = counts(gather(as_written).result())
    with pytest.raises(de.InputError, match="differ in iou"):
        gather(de.Evaluator(iou=0.5 + rank / 4))
    (folder / f"{rank}.json").write_text(json.dumps(seen))
    distributed.destroy_process_group()


def test_each_of_two_gloo_ranks_gets_the_figures_of_one_process(tmp_path, write):
    torch.multiprocessing.spawn(on_a_rank, [tmp_path], nprocs=2)
    three = (write(f"{side}.jsonl", [image[side] for image in IMAGES[:3]]) for side in (0, 1))
    expected = {f"{name}, {given}": figures(de.evaluate(*FILES)) for name in SPLITS for given in (0, 1)}
    expected |= {"padded": [2, figures(de.evaluate(*three))], "differing": [1, 0, 0]}
    assert [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1)] == [expected, expected]


def test_without_a_process_group_it_is_a_copy():
    own = filled(range(16))
    whole = gather(own)
    own.reset()
    assert figures(whole.result()) == figures(de.evaluate(*FILES))


def evaluate_batch(places):
    run = filled(places, jit="on", threads=2)
    return run, counts(run.result())


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_data_loader_workers_evaluate_after_a_compiled_run(method):
    expected = de.evaluate(*FILES, jit="on", threads=2)
    assert expected.to_dict()
    options = {"num_workers": 2, "collate_fn": evaluate_batch, "multiprocessing_context": method, "timeout": 120}
    runs, of_batches = zip(*DataLoader(range(16), batch_size=5, **options), strict=True)
    assert tuple(map(sum, zip(*of_batches, strict=True))) == counts(expected)
    assert figures(de.Evaluator().merge(*runs).result()) == figures(expected)
