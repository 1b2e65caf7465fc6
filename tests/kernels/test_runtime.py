"""When kernels are compiled, and that the figures never depend on it."""

import json
import os
import threading

import pytest

import detect_eval as de

import naive
from helpers import FIXTURES, QUICK_START, UNSHIPPED, counts, python

RUNS = [("barcodes", "zxing"), ("barcodes", "opencv"), ("faces", "viola_jones"), ("faces", "viola_jones_scored")]
ONE_THIRD = "import detect_eval as de; assert de.iou([[0, 0, 2, 1]], [[1, 0, 3, 1]], jit='on') == 1 / 3"


def files(dataset, detector):
    return FIXTURES / dataset / "truth.jsonl", FIXTURES / dataset / f"{detector}.jsonl"


def succeeds(program, *arguments, **environment):
    done = python("-c", program, *arguments, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("run", RUNS, ids="-".join)
def test_the_fixtures_give_the_naive_figures_identically_both_ways(run):
    plain, compiled = (de.evaluate(*files(*run), class_agnostic=True, jit=mode) for mode in ("off", "on"))
    assert plain.to_dict() == compiled.to_dict()

    sides = [[json.loads(line) for line in path.read_text().splitlines()] for path in files(*run)]
    for record in (record for side in sides for line in side for record in line["objects"]):
        record.pop("label", None)
    assert counts(plain) == naive.counts(*sides, 0.5)
    assert min(counts(plain)) > 0
    assert plain.roc.auc == pytest.approx(naive.auc(*naive.roc_samples(*sides)), abs=1e-9)


def test_a_small_job_imports_nothing_heavy():
    program = """if True:
        import sys, detect_eval as de
        de.evaluate(*sys.argv[1:]).to_dict()
        print(list({"numba", "llvmlite", "matplotlib", "PIL", "rich", "shapely"} & set(sys.modules)))"""
    assert succeeds(program, *files("faces", "viola_jones")) == "[]\n"


def compiles(program=ONE_THIRD, *arguments, **environment):
    """Whether the program needed Numba."""
    printed = succeeds(
        f"{QUICK_START}\n{UNSHIPPED}\n{program}\nprint('numba' in sys.modules)", *arguments, **environment
    )
    return {"True": True, "False": False}[printed.split()[-1]]


@pytest.mark.parametrize(
    "damage", [lambda code: b"", lambda code: code[:-9], lambda code: code[:300] + bytes([code[300] ^ 1]) + code[301:]]
)
def test_a_cached_kernel_needs_no_numba_and_a_damaged_one_is_made_again(tmp_path, damage):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert [compiles(**cache), compiles(**cache)] == [True, False]
    for path in tmp_path.rglob("*.kernel"):
        path.write_bytes(damage(path.read_bytes()))
    assert [compiles(**cache), compiles(**cache)] == [True, False]


def test_another_processor_compiles_afresh(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert [compiles(**cache), compiles(NUMBA_CPU_NAME="generic", **cache), compiles(**cache)] == [True, True, False]


def test_with_jit_off_nothing_is_compiled(tmp_path):
    assert not compiles(ONE_THIRD.replace("'on'", "'off'"), NUMBA_CACHE_DIR=str(tmp_path))


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    # Permissions would not stop root.
    (tmp_path / "file").touch()
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "file")}
    assert [compiles(**cache), compiles(**cache)] == [True, True]


def test_under_numbas_bounds_check_a_kernel_raises():
    program = """if True:
        import numpy as np, pytest
        from detect_eval.kernels.runtime import Runtime
        from detect_eval.data.ordering import grouped
        with Runtime("on").in_use(), pytest.raises(IndexError):
            grouped(np.array([0, 2]), 2)"""
    succeeds(program, NUMBA_BOUNDSCHECK="1")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_after_a_large_run_gets_the_same_figures():
    program = """if True:
        import os, signal, numpy as np, detect_eval as de
        boxes = np.sort(np.random.default_rng(0).random((40_000, 2, 2)), axis=1).reshape(-1, 4)
        expected = de.iou(boxes, boxes[:20])
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(int(not np.array_equal(de.iou(boxes, boxes[:20]), expected)))
        print(os.wait()[1])"""
    assert succeeds(program) == "0\n"


def test_evaluating_leaves_its_inputs_alone_and_no_thread_behind():
    truth, found = map(de.load, files("barcodes", "zxing"))
    threads = threading.active_count()
    first = de.evaluate(truth, found).to_dict()
    de.evaluate(truth, found, geometry="box", class_map={"qr": "ean13"}, match="optimal").to_dict()
    de.iou(truth.xyxy.repeat(500, axis=0), found.xyxy, jit="on")
    assert de.evaluate(truth, found).to_dict() == first
    assert threading.active_count() == threads
