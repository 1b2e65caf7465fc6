"""The examples run, and print the figures of the fixtures, which the same detectors made by another way."""

import pytest

import detect_eval as de

from helpers import FIXTURES, ROOT, python

FACES = FIXTURES / "faces"


def printed_by(example, *packages):
    for package in packages:
        pytest.importorskip(package)
    done = python(ROOT / "examples" / example, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_dask_cluster():
    alone = de.evaluate(FACES / "truth.jsonl", FACES / "viola_jones_scored.jsonl")
    expected = f"f1 {alone.f1:.3f}, coco.ap {alone.coco.ap:.3f}, roc.auc {alone.roc.auc:.3f}\n"
    assert printed_by("dask_cluster.py", "distributed") == expected
