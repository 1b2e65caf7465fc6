"""What gets shared tells no folder of this machine and shows no photo unasked, and a log obeys no name."""

import json
import re
import socket
from pathlib import Path

import pytest
from PIL import Image

import detect_eval as de
from detect_eval.data.relative_paths import RelativePaths

from helpers import FOUND, TRUTH, box, native, python, run, says, warned

PRIVATE = "Jo Doe"
COLOUR = 200, 30, 160
COMPARE = "compare", "--resamples=100"
pytestmark = pytest.mark.usefixtures("few_resamples")


@pytest.fixture
def home(write, tmp_path):
    """A YOLO data set with a photo that has no labels, and two runs on it."""
    home = tmp_path / PRIVATE / "work"
    (home / "set/images").mkdir(parents=True)
    for name in "abc":
        Image.new("RGB", (40, 30), COLOUR).save(home / f"set/images/{name}.png")
    write(f"{home}/set/data.yaml", "names: [cat]")
    for name in "ab":
        write(f"{home}/set/labels/{name}.txt", "0 0.5 0.5 0.5 0.5\n")
        write(f"{home}/good/labels/{name}.txt", "0 0.5 0.5 0.5 0.5 0.9\n")
        write(f"{home}/bad/labels/{name}.txt", "0 0.1 0.1 0.1 0.1 0.9\n")
    return home


@pytest.mark.parametrize(
    ("where", "name"), [(".", "set/labels"), ("../../out", "set/labels"), ("/", "set/labels"), ("set", "labels")]
)
def test_reports_name_the_inputs_by_relative_paths(where, name, home, tmp_path, monkeypatch):
    out = tmp_path / "out"
    out.mkdir()
    monkeypatch.chdir(home / where)
    truth, good, bad = (home / side / "labels" for side in ("set", "good", "bad"))

    def gate(title, predictions, *flags):
        reports = (f"--{flag}={out / title}.{flag}" for flag in ("json", "junit", "markdown"))
        return run("gate", truth, predictions, "--baseline", home / "b.json", *reports, *flags).exit_code

    assert [
        gate("no-baseline", good),
        gate("no-file", home / "gone.json"),
        gate("update", good, "--update"),
        gate("fail", bad, "--out", out, "--images", home / "good"),
        gate("names", good, "--gt-classes", home / "gone.txt"),
        run("eval", truth, good, "--json", out / "eval.json", "--out", out / "eval").exit_code,
        run(*COMPARE, truth, good, bad, "--json", out / "compare.json", "--out", out / "compare").exit_code,
    ] == [2, 2, 0, 1, 2, 0, 0]
    result = de.evaluate(truth, bad)
    judged = de.gate(result, baseline=home / "b.json")
    texts = [path.read_text("utf-8") for path in out.rglob("*.*") if path.suffix != ".png"]
    texts += [result.to_html(), result._repr_html_(), judged.to_html(), json.dumps(judged.to_dict())]
    assert [text for text in texts if "Doe" in text or tmp_path.name in text] == []
    assert json.loads((out / "eval.json").read_text())["warnings"][0].startswith(f"{name} has no label file")
    assert warned(result, str(truth))


@pytest.mark.parametrize(
    "folder", [f"/home/{PRIVATE}/photos/", f"C:\\Users\\{PRIVATE}\\", f"/{PRIVATE}/{'deep/' * 20}"]
)
def test_images_that_the_labels_name_by_absolute_paths(folder, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [f"{folder}{camera}/1.jpg" for camera in ("left", "right")]
    write("gt.jsonl", native({name: [box(label="a"), box(0, 0, 0, 0, label="a")] for name in names}))
    sure = [box(label="a", score=0.8), box(50, 50, 90, 90, label="a", score=0.9)]
    write("old.jsonl", native(dict.fromkeys(names, sure)))
    write("new.jsonl", native(dict.fromkeys(names, sure[1:])))
    write("map.json", {names[0]: names[0]})
    gate = "--baseline=out/b.json", "--json=out/g.json", "--junit=out/g.xml", "--markdown=out/g.md", "--out=out/g"
    assert [
        run("eval", "gt.jsonl", "old.jsonl", "--json=out/e.json", "--out=out/e", "--by=folder").exit_code,
        run(*COMPARE, "gt.jsonl", "old.jsonl", "new.jsonl", "--json=out/c.json", "--out=out/c").exit_code,
        run("gate", "gt.jsonl", "old.jsonl", *gate, "--update", "--image-map=map.json").exit_code,
        run("gate", "gt.jsonl", "new.jsonl", *gate).exit_code,
    ] == [0, 0, 0, 1]
    assert [path for path in Path("out").rglob("*.*") if b"Doe" in path.read_bytes()] == []
    suspects = json.loads(Path("out/e.json").read_text())["suspects"]
    assert [suspect["image"] for suspect in suspects] == ["left/1.jpg", "right/1.jpg"]
    assert re.search(r"image=left%2F1.jpg[^>]*>left/1.jpg<", Path("out/e/report.html").read_text("utf-8"))


@pytest.mark.parametrize(
    ("sentence", "shared"),
    [
        ("/data/x/gt has none. See /data/x/data.yaml.", "gt has none. See data.yaml."),
        ("/data/x/gt/sub/a.txt, line 2", "gt/sub/a.txt, line 2"),
        ("/data/x/gt2 and /data/x/gt.json", "gt2 and gt.json"),
        ("No file in /data/x for it", "No file in x for it"),
        ("the truth's class '/m/01g317' and/or 'a/b' at https://data/x/gt", None),
    ],
)
def test_only_the_folders_above_the_inputs_are_taken_out(sentence, shared):
    assert RelativePaths(["/data/x/gt", "/data/y/found.json"])(sentence) == (shared or sentence)


def test_a_path_that_climbs_out_of_the_working_folder_is_cut_too(home, tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a/b")
    above = f"../../{PRIVATE}/work"
    sides = f"{above}/set/labels", f"{above}/good/labels"
    assert run("eval", *sides, "--out=.", "--json=e.json").exit_code == 0
    assert run("gate", *sides, "--baseline", f"{above}/gone.json", "--markdown=g.md").exit_code == 2
    assert [path for path in Path().glob("*.*") if b"Doe" in path.read_bytes()] == []
    assert ("(set/labels)" in Path("report.html").read_text("utf-8"), "at gone.json" in Path("g.md").read_text()) == (
        True,
        True,
    )


def shows_the_photo(picture):
    return COLOUR in {colour for _, colour in picture.convert("RGB").getcolors(1 << 24)}


@pytest.mark.parametrize("is_asked", [False, True])
def test_photos_are_shown_only_when_their_folder_is_given(is_asked, home, monkeypatch):
    monkeypatch.chdir(home)
    images = "set/images" if is_asked else None
    flags = "set/labels", *["--images", images] * is_asked
    run("gate", *flags, "good/labels", "--baseline=b.json", "--update")
    run("gate", *flags, "bad/labels", "--baseline=b.json", "--out=out/gate")
    run("eval", *flags, "bad/labels", "--out=out/eval")
    run(*COMPARE, *flags, "good/labels", "bad/labels", "--out=out/compare")
    result = de.evaluate("set/labels", "bad/labels", images=images)
    judged = de.gate(result, baseline="b.json")

    pages = [path.read_text("utf-8") for path in Path("out").rglob("*.html")] + [result.to_html(), judged.to_html()]
    assert ["data:image/jpeg" in page for page in pages] == [is_asked] * 5
    assert ["--images DIR" in page for page in pages] == [not is_asked] * 5
    pictures = [*map(Image.open, Path("out").rglob("00*.png")), result.overlay("a"), judged.overlay("a")]
    assert list(map(shows_the_photo, pictures)) == [is_asked] * (7 if is_asked else 4)
    assert result.to_pandas("matches")["x2"][0] == 30  # the photos still give their sizes


def commands_in(log):
    """As the runner of GitHub Actions finds them, and that of Azure Pipelines."""
    return [line for line in log.splitlines() if line.lstrip().startswith("::") or re.search(r"##(vso)?\[", line)]


@pytest.mark.parametrize(
    "name", ["::error::x", " ::stop-commands::x", "a\n::error::x", "a ##[error]x", "##vso[task.x]"]
)
def test_no_name_commands_the_log(name, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = {f"{name}.jpg": [box(label=name, score=1, kind=name)], "b.jpg": [box(label="b", score=1, kind="b")]}
    moved = {image: [objects[0] | box(20, 20, 30, 30)] for image, objects in found.items()}
    truth, good, bad = (
        write(f"{name}{number}.jsonl", native(side)).name for number, side in enumerate((found, found, moved))
    )
    write("rows.csv", f'truth,guess\n"{name}",b\nb,b\n')
    runs = [
        run("eval", truth, bad, "--by=kind"),
        run("eval", truth, bad, "--metrics=confusion,suspects,coco"),
        run(*COMPARE, truth, good, bad),
        run("gate", truth, good, "--baseline", name, "--update"),
        run("gate", truth, bad, "--baseline", name),
        run("gate", truth, bad, "--baseline", name, "--update", "--require=recall>0"),
        run("classify", "rows.csv", "--truth=truth", "--pred=guess"),
        run("convert", truth, f"{name}.json"),
        run("eval", truth, good, name),
        run("eval", truth, bad, "--json=-"),
    ]
    assert [done.exit_code for done in runs] == [0, 0, 0, 0, 1, 1, 0, 0, 2, 0]
    printed = de.gate(de.evaluate(truth, bad), baseline=name), de.compare(truth, good, bad, resamples=100)
    assert commands_in("\n".join([*(done.output for done in runs), *map(str, printed)])) == []
    assert name.strip() in json.loads(runs[-1].stdout)["classes"]
    assert name.strip()[-3:] in runs[0].stdout


@pytest.fixture
def listener():
    """A port of our own that is no scheduler."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.mark.parametrize("below", [".", "a/b"])
def test_a_file_that_was_only_found_does_not_choose_a_scheduler(below, listener, write, tmp_path):
    write("gt.jsonl", native(TRUTH))
    write("pred.jsonl", native(FOUND))
    keys = f'gt = "gt.jsonl"\npred = "pred.jsonl"\nrequire = "tp==3"\nscheduler = "tcp://127.0.0.1:{listener.getsockname()[1]}"'
    write("pyproject.toml", f"[tool.detect-eval.gates.a]\n{keys}")
    (tmp_path / below).mkdir(parents=True, exist_ok=True)
    done = python("-m", "detect_eval", "gate", cwd=tmp_path / below)
    assert (done.returncode, says(done.stdout, "not used", "--scheduler", "DETECT_EVAL_SCHEDULER")) == (0, True)
    with pytest.raises(BlockingIOError):
        listener.accept()


@pytest.mark.parametrize(
    ("flags", "variable", "address"),
    [
        (["--config=pyproject.toml"], "", "file"),
        (["--scheduler=flag"], "variable", "flag"),
        ([], "variable", "variable"),
    ],
)
def test_a_flag_or_a_variable_does(flags, variable, address, write, tmp_path, monkeypatch):
    def refuse(job, gt, pred, scheduler, **_):
        raise de.InputError(f"asked for {scheduler}")

    monkeypatch.setattr("detect_eval.evaluation.cluster.running.evaluate_on_cluster", refuse)
    monkeypatch.setenv("DETECT_EVAL_SCHEDULER", variable)
    monkeypatch.chdir(tmp_path)
    write("pyproject.toml", '[tool.detect-eval.gates.a]\ngt = "a"\npred = "b"\nrequire = "tp==3"\nscheduler = "file"')
    assert f"asked for {address}" in run("gate", *flags).stderr
