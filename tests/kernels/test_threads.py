"""How many threads work, and that no figure depends on it."""

import json
import os

import pytest

import detect_eval as de
from detect_eval.kernels import cores

import workloads
from helpers import FIXTURES, python, run
from reference import assert_same_as, run_reference

FACES = FIXTURES / "faces" / "truth.jsonl", FIXTURES / "faces" / "viola_jones_scored.jsonl"


@pytest.fixture(scope="module", params=["boxes", "masks"])
def workload(request, tmp_path_factory):
    """Large enough that the scanner and every step of the evaluation are spread."""
    folder = tmp_path_factory.mktemp(request.param)
    kind = workloads.Workload(400, 5, 8, 110, is_detailed=True, has_masks=request.param == "masks", size=(200, 150))
    workloads.write(kind, folder, seed=1)
    return folder / "gt.json", folder / "pred.json", "segm" if kind.has_masks else "bbox"


def test_any_number_of_threads_gives_the_same_figures_which_are_the_references(workload):
    *files, kind = workload
    results = [de.evaluate(*files, jit="on", threads=threads) for threads in (1, 2, 7)]
    assert len({json.dumps(result.to_dict()) for result in results}) == 1
    assert_same_as(run_reference(*(json.loads(path.read_text()) for path in files), kind), results[-1].coco)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs affinity")
@pytest.mark.parametrize(("flags", "is_threaded"), [((), False), (("--threads", 2), True)])
def test_on_one_usable_core_no_thread_starts_unless_asked(workload, flags, is_threaded):
    program = """if True:
        import atexit, os, threading
        from detect_eval.cli.main import main
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        started = []
        threading.setprofile(lambda *_: started or started.append(1))
        atexit.register(lambda: print(bool(started)))
        main()"""
    done = python("-c", program, "eval", *workload[:2], "--jit", "on", *flags)
    assert (done.returncode, done.stdout.split()[-1]) == (0, str(is_threaded))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "5000 100000\n"}, 1),
        ({"cpu.max": "6400000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, files, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_CONTROL_GROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert cores.usable_cores() == expected


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True])
def test_threads_must_be_a_count(threads):
    with pytest.raises(de.InputError, match="threads="):
        de.evaluate(*FACES, threads=threads)
    with pytest.raises(de.InputError, match="threads="):
        de.iou([], [], threads=threads)


@pytest.mark.parametrize("command", [("eval",), ("gate", "--require", "tp>0"), ("compare", FACES[1])])
def test_each_command_takes_the_flag(command):
    name, *rest = command
    assert run(name, *FACES, *rest, "--threads", 3).exit_code == 0
    refused = run(name, *FACES, *rest, "--threads", 0)
    assert refused.exit_code == 2
    assert "--threads" in refused.stderr
