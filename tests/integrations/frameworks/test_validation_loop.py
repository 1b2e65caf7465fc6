"""The example with a real neural detector. It downloads the model's weights."""

import os
import runpy

import pytest
import torch
from torchmetrics.detection import MeanAveragePrecision

import detect_eval as de

from helpers import ROOT, python

EXAMPLE = ROOT / "examples/validation_loop.py"


def test_it_gives_the_ap_of_torchmetrics_on_one_process_and_on_two(capsys, monkeypatch):
    batches, add_batch = [], de.Evaluator.add_batch
    monkeypatch.setattr(de.Evaluator, "add_batch", lambda *given: batches.append(given[2:]) or add_batch(*given))
    example = runpy.run_path(EXAMPLE)
    ids, peer = example["model"].config.label2id, MeanAveragePrecision()
    for (truth,), found in batches:
        labels = torch.tensor([ids[name] for name in truth["labels"]])
        peer.update(found, [{"boxes": torch.tensor(truth["boxes"]).float(), "labels": labels}])
    expected = [float(peer.compute()[name]) for name in ("map", "map_50")]
    assert (len(batches), expected[0] > 0.5) == (3, True)
    assert [example["scalars"][name] for name in ("val/coco.ap", "val/coco.ap50")] == pytest.approx(expected)

    launch = "-m", "torch.distributed.run", "--nproc-per-node", 2, "--standalone", "--local-addr", "127.0.0.1"
    on_two = python(*launch, EXAMPLE, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, timeout=600)
    assert (on_two.stdout, "different copies" in on_two.stderr) == (capsys.readouterr().out, False), on_two.stderr
