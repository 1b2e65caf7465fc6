"""``detect-eval warm``, and what a first run compiles."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from helpers import FIXTURES, ROOT, python

FACES = FIXTURES / "faces" / "truth.jsonl", FIXTURES / "faces" / "viola_jones_scored.jsonl"
BARCODES = FIXTURES / "barcodes" / "truth.jsonl", FIXTURES / "barcodes" / "zxing.jsonl"
KERNELS = {
    name
    for path in (ROOT / "detect_eval" / "kernels").rglob("*.py")
    for name in re.findall(r"@Kernel\ndef (\w+)", path.read_text(encoding="utf-8"))
}


def caching_in(folder):
    return os.environ | {"NUMBA_CACHE_DIR": str(folder)}


def cached(folder):
    return {path.name.partition("-")[0] for path in folder.rglob("*.kernel")}


def test_it_compiles_every_kernel_so_that_no_later_run_needs_numba(tmp_path):
    done = python("-m", "detect_eval", "warm", env=caching_in(tmp_path))
    assert (done.returncode, done.stdout) == (0, f"{len(KERNELS)} kernels ready in {tmp_path / 'detect-eval'}.\n")
    assert cached(tmp_path) == KERNELS

    program = """if True:
        import sys, detect_eval as de
        for files in (sys.argv[1:3], sys.argv[3:5]):
            for options in ({}, {"match": "optimal"}, {"geometry": "mask"}, {"class_agnostic": True}):
                de.evaluate(*files, jit="on", **options).to_dict()
            de.compare(*files, files[1], jit="on").to_dict()
        de.evaluate(*sys.argv[1:3], match="score", jit="on").to_dict()
        de.iou([[[0, 0], [2, 0], [1, 2]]], [[0, 0, 1, 1]], jit="on")
        print("numba" in sys.modules)"""
    later = python("-c", program, *FACES, *BARCODES, env=caching_in(tmp_path))
    assert later.stdout == "False\n", later.stderr

    stand_in = """if True:
        import sys, numpy as np
        from detect_eval.integrations.pycocotools import COCO, COCOeval, mask
        from detect_eval.kernels.runtime import Runtime
        with Runtime("on").in_use():
            shapes = [[0, 0, 3, 0, 1, 3]], mask.encode(np.eye(3, dtype=bool)), {"size": [3, 3], "counts": [0, 9]}
            record = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [0, 0, 3, 3], "score": 1}
            records = [record | {"segmentation": shape} for shape in shapes]
            truth, image = COCO(), {"id": 1, "width": 3, "height": 3}
            truth.dataset = {"images": [image], "categories": [{"id": 1}], "annotations": records}
            truth.createIndex()
            for kind in ("bbox", "segm"):
                run = COCOeval(truth, truth.loadRes(records), kind)
                run.evaluate(), run.accumulate(), run.evalImgs, run.accumulate()
                run.computeIoU(1, 1), run.evaluateImg(1, 1, [0, 9], 5)
            mask.toBbox(mask.merge(mask.frPyObjects(np.ones((2, 4)), 3, 3)))
        print("numba" in sys.modules)"""
    later = python("-c", stand_in, env=caching_in(tmp_path))
    assert later.stdout == "False\n", later.stderr


def test_it_fails_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    done = python("-m", "detect_eval", "warm", env=caching_in(tmp_path / "file"))
    assert (done.returncode, done.stdout) == (2, "")
    assert f"cannot be written to {tmp_path / 'file'}" in done.stderr


def test_a_first_run_compiles_only_what_it_needs_and_says_so_on_a_terminal(tmp_path, write):
    pty = pytest.importorskip("pty")
    boxes = write("boxes.csv", "image,xmin,ymin,xmax,ymax\na.jpg,0,0,5,5\n")
    command = [sys.executable, "-m", "detect_eval", "eval", boxes, boxes, "--metrics", "counts", "--jit", "on"]

    def on_a_terminal():
        screen, terminal = pty.openpty()
        environment, shown = caching_in(tmp_path) | {"TERM": "xterm"}, b""
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment) as process:
            os.close(terminal)
            with os.fdopen(screen, "rb", buffering=0) as output, suppress(OSError):  # which is how Linux ends it
                while text := output.read(4096):
                    shown += text
        assert process.returncode == 0
        return shown

    assert b"Compiling the kernels" in on_a_terminal()
    assert "find_candidates" in cached(tmp_path)
    assert not {"scan_records", "choose_in_turn", "intersect_masks"} & cached(tmp_path)
    assert b"Compiling" not in on_a_terminal()
