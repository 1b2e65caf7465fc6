"""Settings, a run for each value, and each image's time."""

import enum
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import detect_eval as de
from detect_eval.adapters import detecting

from helpers import box, lines_of, native, refusal, run, says


class Mode(enum.Enum):
    FAST = 1
    EXACT = 2


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    """Three pictures, and a module whose functions note what they are given."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for name in "abc":
        Image.new("RGB", (40, 20)).save(f"photos/{name}.png")
    calls = []

    def find(path, side=10, *, label="cat", flip=False, mode=Mode.FAST):
        calls.append((path.stem, side, label, flip, mode))
        return [box(0, 0, side, side, label=label)]

    def anything(path, **settings):
        calls.append(settings)

    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(find=find, anything=anything))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return calls


def detect(out, *settings, flags=(), function="mine:find"):
    return run("detect", function, "photos", out, *(part for own in settings for part in ("--set", own)), *flags)


def written():
    return {path.as_posix(): path.read_bytes() for path in sorted(Path().rglob("*.jsonl"))}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("3", 3), ("-1e-3", -0.001), ("true", True), ("False", False), ("none", None), ("a=b c", "a=b c")],
        *[("30x40", (30, 40)), ("(30, 40)", (30, 40)), ("[1,2]", [1, 2]), ("'a,b'", "a,b"), ("it's", "it's")],
    ],
)
def test_a_value_reaches_the_function_with_its_type(text, value, calls):
    assert detect("found.jsonl", f"x={text}", function="mine:anything").exit_code == 0
    assert ([repr(own["x"]) for own in calls], list(written())) == ([repr(value)] * 3, ["found.jsonl"])


def test_a_default_tells_the_type(calls):
    detect("found.jsonl", "label=1.10", "flip=yes", "mode=exact")
    assert calls[0] == ("a", 10, "1.10", True, Mode.EXACT)


@pytest.mark.parametrize("sides", [["side=4,8"], ["side=4", "side=8"], ["side = 4, 8"]])
@pytest.mark.parametrize(("out", "start"), [("runs", "runs/"), ("out/found.jsonl", "out/found-")])
def test_several_values_give_runs_that_the_printed_command_compares(sides, out, start, write):
    done = detect(out, *sides, "label=cat,dog")
    names = [f"{start}label={label},side={side}.jsonl" for label in ("cat", "dog") for side in (4, 8)]
    assert list(written()) == names
    assert [line["objects"] for line in lines_of(names[2])] == [[box(0, 0, 4, 4, label="dog")]] * 3
    write(
        "TRUTH",
        native({f"{name}.png": [box(0, 0, 8, 8, label="cat"), box(20, 0, 30, 9, label="dog")] for name in "abc"}),
    )
    compared = run(*shlex.split(done.output.splitlines()[-1])[1:], "--resamples", 100)
    assert "label=cat,side=8 leads" in compared.output


def test_in_python_a_list_gives_a_dict_of_runs():
    def find(_, size):
        return [box(0, 0, *size)]

    assert de.detect(find, "photos", size=(4, 5)).xyxy.tolist() == [[0, 0, 4, 5]] * 3
    runs = de.detect(find, "photos", "runs", set={"size": [(4, 5), (6, 7)]})
    assert {name: found.xyxy[0, 3] for name, found in runs.items()} == {"size=4x5": 5, "size=6x7": 7}
    assert list(written()) == ["runs/size=4x5.jsonl", "runs/size=6x7.jsonl"]
    assert list(de.detect("mine:find", "photos", side=np.array([1.5]))) == ["side=1.5"]


def test_each_run_has_a_file_of_its_own_inside_the_folder():
    labels = ["../../a", "..\\..\\a", "A", "a", "x" * 300, "x" * 301]
    de.detect("mine:find", "photos", "deep/runs", label=labels)
    assert {Path(name).parent.as_posix() for name in written()} == {"deep/runs"}
    assert len(set(map(str.lower, written()))) == len(labels)


@pytest.mark.parametrize(
    ("out", "setting", "words"),
    [
        ("runs", "sied=4,8", ["'side'?", "side, label, flip, mode"]),
        ("runs", "side=4,big", ["'big'", "a number"]),
        ("runs", "mode=slow", ["FAST, EXACT"]),
        ("runs", "side", ["NAME=VALUE"]),
        ("runs", "side=4,", ["NAME=VALUE"]),
        ("runs", "side=" + ",".join(map(str, range(300))), ["300 runs"]),
        ("-", "side=4,8", ["standard output"]),
        ("found.csv", "side=4,8", ["JSON Lines"]),
        ("photos/a.png", "side=4,8", ["not a folder"]),
    ],
)
def test_nothing_runs_after_a_mistake(out, setting, words, calls):
    done = detect(out, setting)
    assert (done.exit_code, says(done.output, *words), calls, written()) == (2, True, [], {}), done.output


def test_one_file_in_the_way_stops_every_run(calls, write):
    write("runs/side=8.jsonl", "precious")
    assert (detect("runs", "side=4,8").exit_code, calls, written()) == (2, [], {"runs/side=8.jsonl": b"precious"})
    assert detect("runs", "side=4,8", flags=["--force"]).exit_code == 0
    assert len(lines_of("runs/side=8.jsonl")) == 3


def test_not_even_force_replaces_an_image():
    before = Path("photos/a.png").read_bytes()
    assert (detect("photos/a.png", flags=["--force"]).exit_code, Path("photos/a.png").read_bytes()) == (2, before)


def test_each_run_resumes_from_its_own_file(calls):
    detect("runs", "side=4,8")
    Path("runs/side=8.jsonl").write_bytes(written()["runs/side=8.jsonl"].splitlines(keepends=True)[0])
    calls.clear()
    assert detect("runs", "side=4,8,9", flags=["--resume"]).exit_code == 0
    assert sorted(call[:2] for call in calls) == [("a", 9), ("b", 8), ("b", 9), ("c", 8), ("c", 9)]


@pytest.mark.parametrize(("first", "second"), [(["side=4"], ["side=8"]), (["side=4"], []), ([], ["side=4"])])
def test_a_resume_does_not_mix_settings(first, second):
    detect("found.jsonl", *first)
    Image.new("RGB", (40, 20)).save("photos/d.png")
    before, done = written(), detect("found.jsonl", *second, flags=["--resume"])
    assert (done.exit_code, "{'side': 4}" in done.output, written()) == (2, True, before)


def test_a_failure_names_its_run():
    def find(path, side):
        return [box(x2=10 / (side or path.stem != "b"))]

    with pytest.warns(UserWarning, match=r"'b\.png' with side=0"):
        assert [len(found) for found in de.detect(find, "photos", side=[0, 1]).values()] == [2, 3]
    assert "side=0" in refusal(de.detect, lambda _, side: [box(x2=1 / side)], "photos", side=[1, 0])


@pytest.fixture
def spend(monkeypatch):
    """Moves a clock that otherwise stands still, but for a minute whenever an image is opened."""
    spent, upright = [], detecting.upright
    monkeypatch.setattr(detecting, "perf_counter_ns", lambda: sum(spent) * 10**9)
    monkeypatch.setattr(detecting, "upright", lambda *given, **named: spent.append(60) or upright(*given, **named))
    return spent.append


@pytest.mark.parametrize(("warm_up", "times"), [(False, [32, 2, 2]), (True, [2, 2, 2])])
def test_seconds_are_those_of_the_call_alone(warm_up, times, spend):
    loading = [30]

    def find(_):
        spend(2 + (loading.pop() if loading else 0))
        yield box()

    found = de.detect(find, "photos", "found.jsonl", image_as="rgb", warm_up=warm_up)
    assert [line["seconds"] for line in lines_of("found.jsonl")] == times
    assert de.evaluate(found, found).speed.mean_ms == 1000 * sum(times) / 3


def test_the_runs_take_turns_on_fresh_pixels():
    seen = []

    def find(pixels, n):
        seen.append((n, int(pixels.max())))
        pixels[:] = 255

    de.detect(find, "photos", image_as="rgb", n=[1, 2])
    assert seen == [(n, 0) for n in (1, 2, 2, 1, 1, 2)]
