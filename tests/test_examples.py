"""The examples run, and print the figures of the fixtures, which the same detectors made by another way."""

import pytest

import detect_eval as de

from helpers import FIXTURES, ROOT, python

FACES, BARCODES = FIXTURES / "faces", FIXTURES / "barcodes"


def printed_by(example, *packages):
    for package in packages:
        pytest.importorskip(package)
    done = python(ROOT / "examples" / example, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_viola_jones():
    _, *rows = printed_by("viola_jones.py", "cv2").splitlines()
    neighbours, precisions, recalls, areas = zip(*(map(float, row.split()) for row in rows), strict=True)
    assert (list(precisions), list(recalls)) == (sorted(precisions), sorted(recalls, reverse=True))
    stored = de.evaluate(FACES / "truth.jsonl", FACES / "viola_jones.jsonl")
    # Another build of OpenCV may move a box by a pixel.
    assert areas[neighbours.index(3)] == pytest.approx(stored.sweep.f1_auc, abs=0.02)


def test_barcode_reader():
    lines = printed_by("barcode_reader.py", "cv2", "zxingcpp").splitlines()
    for name, line in zip(("zxing", "opencv"), lines, strict=False):
        stored = de.evaluate(BARCODES / "truth.jsonl", BARCODES / f"{name}.jsonl", class_agnostic=True)
        assert int(line.removeprefix(f"{name}: located ").split()[0]) == pytest.approx(stored.tp, abs=2)
    assert 0.5 < float(lines[2].split()[-1]) < 1


def test_dask_cluster():
    alone = de.evaluate(FACES / "truth.jsonl", FACES / "viola_jones_scored.jsonl")
    expected = f"f1 {alone.f1:.3f}, coco.ap {alone.coco.ap:.3f}, roc.auc {alone.roc.auc:.3f}\n"
    assert printed_by("dask_cluster.py", "distributed") == expected
