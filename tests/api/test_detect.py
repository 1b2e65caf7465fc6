"""Running a detector over a folder."""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import detect_eval as de

from helpers import FIXTURES, box, counts, lines_of, native, python, refusal, run, says

DETECTOR = """
import os
from pathlib import Path

def find(path):
    print("looking at", path.name)
    os.write(1, b"as a library in C prints")
    if Path(f"fail-{path.stem}").exists():
        raise RuntimeError("out of [bold]memory")
    if Path(f"die-{path.stem}").exists():
        os._exit(9)
    with open("calls", "a") as calls:
        calls.write(path.stem)
    return [{"xyxy": [0, 0, 10, 10], "label": path.stem}]

def bare(path):
    return [[1, 2, 3, 4]]
"""


@pytest.fixture
def photos(tmp_path, monkeypatch, write):
    """Three red pictures of 40 × 20, and files that are none."""
    monkeypatch.chdir(tmp_path)
    write("finder.py", DETECTOR), write("photos/deep/notes.txt", "no picture")
    for name in ("a.png", "b.JPG", "deep/c.png"):
        Image.new("RGB", (40, 20), (255, 0, 0)).save(tmp_path / "photos" / name)
    return tmp_path / "photos"


def detect(*arguments):
    return python("-m", "detect_eval", "detect", *arguments)


def untimed(path):
    return [{key: value for key, value in line.items() if key != "seconds"} for line in lines_of(path)]


def names_in(path):
    return [line["image"] for line in lines_of(path)]


def test_the_command_writes_a_native_line_for_each_image(photos):
    done = detect("finder:find", "photos", "out/found.jsonl")
    assert (done.returncode, "3 images" in done.stdout) == (0, True), done.stderr
    assert untimed("out/found.jsonl") == [
        {
            "image": name,
            "width": 40,
            "height": 20,
            "every_image": True,
            "detector": "finder:find",
            "objects": [box(label=label)],
        }
        for name, label in (("a.png", "a"), ("b.JPG", "b"), ("deep/c.png", "c"))
    ]


def test_on_a_pipe_the_lines_come_alone(photos):
    done = detect("finder.py:find", "photos", "-")
    assert [json.loads(line)["image"] for line in done.stdout.splitlines()] == ["a.png", "b.JPG", "deep/c.png"]
    assert "looking at" in done.stderr


@pytest.mark.parametrize(("trouble", "status", "kept"), [("fail", 2, ["a.png", "deep/c.png"]), ("die", 9, ["a.png"])])
def test_earlier_work_is_kept_and_only_the_rest_is_run_again(trouble, status, kept, photos, write):
    flag = write(f"{trouble}-b", "")
    done = detect("finder:find", "photos", "found.jsonl")
    assert (done.returncode, names_in("found.jsonl"), "Traceback" in done.stderr) == (status, kept, False)
    if trouble == "fail":
        assert "'b.JPG': RuntimeError: out of [bold]memory" in done.stdout + done.stderr
    flag.unlink()
    assert detect("finder:find", "photos", "found.jsonl", "--resume").returncode == 0
    assert sorted(names_in("found.jsonl")) == ["a.png", "b.JPG", "deep/c.png"]
    assert sorted((photos.parent / "calls").read_text()) == ["a", "b", "c"]


def test_a_file_that_was_cut_anywhere_can_be_resumed(photos, tmp_path):
    out = tmp_path / "found.jsonl"

    def find(path):
        return [box(tags=[1]), box(label=path.stem)]

    de.detect(find, photos, out)
    whole, lines = out.read_bytes(), untimed(out)
    for length in range(whole.index(b"deep")):
        out.write_bytes(whole[:length])
        assert (len(de.detect(find, photos, out, resume=True)), untimed(out)) == (6, lines), length


@pytest.mark.parametrize(("start", "end"), [("", "\r"), ("\ufeff", "\r\n"), ("", "\n\n")])
def test_a_file_that_an_editor_saved_can_be_resumed(start, end, photos, write):
    out = write("found.jsonl", start + end.join(map(json.dumps, native({"a.png": [box()], "b.JPG": [box()]}))))
    de.detect(lambda _: [], photos, out, resume=True)
    assert (de.load(out).images, len(de.load(out))) == (["a.png", "b.JPG", "deep/c.png"], 2)


def test_a_compressed_file_is_not_resumed_whatever_its_name(photos, write):
    packed = gzip.compress(b'{"image": "a.png", "objects": []}\n')
    out = write("found.jsonl", packed)
    with pytest.raises(de.DetectEvalError, match="compressed"):
        de.detect(lambda _: [], photos, out, resume=True)
    assert out.read_bytes() == packed


def test_nothing_is_overwritten_unasked(photos, write):
    precious = write("labels.jsonl", "precious")
    for flags in ([], ["--resume"], ["--resume", "--force"]):
        assert (run("detect", "finder:find", "photos", precious, *flags).exit_code, precious.read_text()) == (
            2,
            "precious",
        )
    with pytest.raises(de.InputError, match=r"ZeroDivisionError.*every image"):
        de.detect(lambda _: 1 / 0, photos, precious, force=True)
    assert precious.read_text() == "precious"
    de.detect(lambda _: None, photos, precious, force=True)
    assert [line["objects"] for line in lines_of(precious)] == [[], [], []]


def test_in_python_a_failure_is_a_warning_that_reaches_the_result(photos, write):
    def find(path):
        return [box(x2=np.nan if path.stem == "b" else 10)]

    with pytest.warns(UserWarning, match=r"failed on 'b\.JPG'"):
        found = de.detect(find, photos)
    truth = write("gt.jsonl", [{"image": name, "objects": [box()]} for name in "abc"])
    assert says(refusal(de.evaluate, truth, found), "('b')", "--missing-images")
    result = de.evaluate(truth, found, missing_images="miss")
    assert (counts(result), any("failed on 'b.JPG'" in warning for warning in result.warnings)) == ((2, 0, 1), True)


@pytest.mark.parametrize("trouble", [lambda: sys.exit(0), lambda: np.ones((2, 7))])
def test_an_exit_or_one_strange_value_costs_only_its_image(trouble, photos):
    with pytest.warns(UserWarning, match=r"failed on 'b\.JPG'"):
        found = de.detect(lambda path: trouble() if path.stem == "b" else [box()], photos)
    assert found.images == ["a.png", "deep/c.png"]


def test_the_images_may_be_a_list(photos):
    assert de.detect(lambda _: [], ["photos/deep/c.png", Path("photos/a.png")]).images == [
        "photos/deep/c.png",
        "photos/a.png",
    ]
    for images in ([], ["absent.png"], [np.zeros((4, 4))], None):
        with pytest.raises(de.InputError, match="a list of image files"):
            de.detect(lambda _: [], images)


def test_ctrl_c_stops_the_run_and_keeps_the_file(photos):
    def find(path):
        if path.stem == "b":
            raise KeyboardInterrupt
        return []

    with pytest.raises(KeyboardInterrupt):
        de.detect(find, photos, "found.jsonl")
    assert names_in("found.jsonl") == ["a.png"]


@pytest.mark.parametrize(
    ("image_as", "pixel"), [("pillow", [255, 0, 0]), ("rgb", [255, 0, 0]), ("bgr", [0, 0, 255]), ("grey", 76)]
)
def test_pixels_come_upright(image_as, pixel, photos):
    exif, given = Image.Exif(), []
    exif[0x0112] = 6
    Image.new("RGB", (40, 20), (255, 0, 0)).save("turned.png", exif=exif)
    de.detect(given.append, "turned.png", "found.jsonl", image_as=image_as)
    pixels = np.asarray(given[0])
    assert (pixels.shape[:2], pixels[0, 0].tolist(), lines_of("found.jsonl")[0]["width"]) == ((40, 20), pixel, 20)


def test_a_broken_picture_is_reported_and_the_others_are_run(photos, write):
    write("photos/b.JPG", "no picture")
    with pytest.warns(UserWarning, match=r"'b\.JPG'.*no image"):
        assert de.detect(lambda _: [], photos, image_as="rgb").images == ["a.png", "deep/c.png"]


def test_masks_are_whole_in_python_and_the_file_says_what_it_lost(photos):
    ring = np.ones((1, 20, 40), bool)
    ring[0, 5:15, 5:15] = False
    found = de.detect(lambda _: ring, photos, "found.jsonl")
    assert (len(found.outline(0)), "outlines" in found.warnings[0], len(de.load("found.jsonl"))) == (2, True, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["finder", "photos", "o.jsonl"], "MODULE:FUNCTION"),
        (["absent:find", "photos", "o.jsonl"], "cannot be imported"),
        (["finder:fnid", "photos", "o.jsonl"], "'find'"),
        (["finder:os", "photos", "o.jsonl"], "cannot be called"),
        (["finder:find", "absent", "o.jsonl"], "not a folder"),
        (["finder:find", "photos", "photos"], "cannot take JSON Lines"),
        (["finder:bare", "photos", "o.jsonl"], "--box-format xyxy"),
    ],
)
def test_bad_usage_writes_nothing(arguments, message, photos):
    done = detect(*arguments)
    assert (done.returncode, message in done.stderr, (photos.parent / "o.jsonl").exists()) == (2, True, False), (
        done.stderr
    )


def test_a_librarys_own_function_needs_no_glue(tmp_path):
    pytest.importorskip("zxingcpp")
    out, barcodes = tmp_path / "found.jsonl", FIXTURES / "barcodes"
    assert run("detect", "zxingcpp:read_barcodes", barcodes / "images", out, "--image-as", "grey").exit_code == 0
    texts = [de.load(path).attributes["text"].tolist() for path in (out, barcodes / "zxing.jsonl")]
    assert len(set(texts[0]) & set(texts[1])) > 45


def test_a_resume_does_not_mix_two_functions(photos, tmp_path):
    def one(_):
        return [box()]

    def another(_):
        return []

    out = tmp_path / "found.jsonl"
    de.detect(one, [photos / "a.png"], out)
    before = out.read_bytes()
    with pytest.raises(de.OutputError, match=r"made by test_detect:\S+one .* is test_detect:\S+another"):
        de.detect(another, photos, out, resume=True)
    assert out.read_bytes() == before


def test_a_script_s_own_function_is_named_by_its_file(photos, tmp_path, monkeypatch):
    def find(_):
        return []

    find.__module__, find.__qualname__ = "__main__", "find"
    monkeypatch.setattr("__main__.__file__", "models/script.py", raising=False)
    de.detect(find, photos, tmp_path / "found.jsonl")
    assert {line["detector"] for line in lines_of(tmp_path / "found.jsonl")} == {"script:find"}


def test_a_function_is_named_without_its_folder(photos, write, tmp_path):
    file = write("models/lone_finder.py", "def find(_):\n    return []\n")
    de.detect(f"{file}:find", photos, tmp_path / "found.jsonl")
    assert {line["detector"] for line in lines_of(tmp_path / "found.jsonl")} == {"lone_finder:find"}
