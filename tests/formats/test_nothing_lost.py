"""An output takes the place only of an empty file or of its own kind, and is never read as an input."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import detect_eval as de

from helpers import FIXTURES, FOUND, ROOT, TRUTH, counts, native, refusal, run, says

SIDES = "gt.jsonl", "pred.jsonl"
GATE = "gate", *SIDES, "--require=recall>0"
CLASSIFY = "classify", FIXTURES / "screening.csv", "--truth=sick", "--score=risk"
WRITING = {
    "eval": ("eval", *SIDES, "--json"),
    "compare": ("compare", *SIDES, "pred.jsonl", "--resamples=100", "--json"),
    "classify": (*CLASSIFY, "--json"),
    "gate": (*GATE, "--json"),
    "junit": (*GATE, "--junit"),
    "markdown": (*GATE, "--markdown"),
    "baseline": (*GATE, "--update", "--baseline"),
}
pytestmark = pytest.mark.usefixtures("few_resamples")


@pytest.fixture(autouse=True)
def sides(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    write("gt.jsonl", native(TRUTH))
    write("pred.jsonl", native(FOUND))


@pytest.mark.parametrize("kind", WRITING)
def test_an_output_replaces_only_its_own_kind(kind):
    assert run(*WRITING[kind], "earlier").exit_code == 0
    earlier = Path("earlier").read_bytes()
    statuses = {other: run(*command, "earlier").exit_code for other, command in WRITING.items()}
    assert statuses == {other: 0 if other == kind else 2 for other in WRITING}
    assert Path("earlier").read_bytes().partition(b"advice")[0] == earlier.partition(b"advice")[0]


@pytest.mark.parametrize("kind", WRITING)
@pytest.mark.parametrize("content", [json.dumps(native(FOUND)[0]), "# Notes", '{"format_version": 1, "mine": 2}', "\0"])
def test_any_other_file_needs_force(kind, content, write):
    path = write("other", content)
    refused = run(*WRITING[kind], path)
    assert (refused.exit_code, path.read_text(), "other" in refused.stderr) == (2, content, True)
    assert run(*WRITING[kind], path, "--force").exit_code == run(*WRITING[kind], path).exit_code == 0
    assert path.read_text() != content


@pytest.mark.parametrize("kind", WRITING)
@pytest.mark.parametrize("content", ["", "\n"])
def test_an_empty_file_is_replaced(kind, content, write):
    path = write("empty", content)
    assert (run(*WRITING[kind], path).exit_code, len(path.read_text()) > 50) == (0, True)


@pytest.mark.parametrize("kind", sorted(WRITING.keys() - {"classify"}))
@pytest.mark.parametrize("name", SIDES)
def test_force_never_replaces_an_input(kind, name):
    before = Path(name).read_bytes()
    assert (run(*WRITING[kind], name, "--force").exit_code, Path(name).read_bytes()) == (2, before)


def test_a_forgotten_path_does_not_replace_a_run():
    first = Path(shutil.copy("pred.jsonl", "first.jsonl"))
    done = run("compare", "gt.jsonl", "--json", first, "pred.jsonl", "pred.jsonl")
    assert (done.exit_code, first.read_bytes()) == (2, Path("pred.jsonl").read_bytes())
    assert says(done.stderr, "first.jsonl", "--force")


def test_the_result_of_the_first_release_is_of_its_own_kind_however_it_was_saved(write):
    stored = (ROOT / "tests/stored/1/shapes/result.json").read_bytes()
    path = write("result.json", b"\xef\xbb\xbf" + stored.replace(b"\n", b"\r\n"))
    assert (run(*WRITING["eval"], path).exit_code, json.loads(path.read_text())["tp"]) == (0, 3)


def test_one_named_gate_does_not_take_the_place_of_anothers_files(write):
    gates = (f'[tool.detect-eval.gates.{name}]\npred = "{name}.jsonl"\n' for name in ("pred", "later"))
    write("pyproject.toml", '[tool.detect-eval]\ngt = "gt.jsonl"\nrequire = "recall>0"\n' + "".join(gates))
    assert (run("gate", "--only=pred", "--json=later.jsonl").exit_code, Path("later.jsonl").exists()) == (2, False)
    assert run("gate", "--only=pred", "--baseline=later.jsonl", "--update").exit_code == 2
    assert run("gate", "--only=pred", "--json=later.jsonl", "--force").exit_code == 0


def test_two_outputs_of_one_run_do_not_share_a_file():
    assert run(*WRITING["eval"], "out/report.html", "--out=out").exit_code == 2
    assert Path("out/report.html").read_text("utf-8").startswith("<!doctype")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (WRITING["eval"][:-1], "report.html"),
        (WRITING["compare"][:-1], "compare.png"),
        (CLASSIFY, "roc.png"),
        ((*GATE, "--require=recall>=1"), "report.html"),
    ],
)
def test_force_also_holds_in_the_folder_of_out(command, name, write):
    path = write(f"out/{name}", "mine")
    assert (run(*command, "--out=out").exit_code, path.read_text()) == (2, "mine")
    assert (run(*command, "--out=out", "--force").exit_code < 2, path.stat().st_size > 1000) == (True, True)


def test_python_replaces_another_file_with_a_baseline_only_by_force(write):
    result, path = de.evaluate(*SIDES), write("notes.json", {"mine": 1})
    assert "no baseline" in refusal(de.gate, result, baseline=path, update=True)
    assert "no baseline" in refusal(de.gate, result, baseline=path, force=True)
    assert de.gate(result, baseline=path, update=True, force=True).updated
    with pytest.raises(de.OutputError):
        de.gate(result, baseline="pred.jsonl", update=True, force=True)


def test_detect_takes_an_empty_file(write):
    Image.new("RGB", (8, 8)).save("a.png")
    de.detect(lambda _: [[0, 0, 4, 4]], "a.png", write("found.jsonl", ""), box_format="xyxy")
    assert de.load("found.jsonl").xyxy.tolist() == [[0, 0, 4, 4]]


@pytest.mark.parametrize("flags", [(), ("--force",)])
def test_the_summary_of_a_github_step_is_added_to(flags, write, monkeypatch):
    summary = write("summary", "| Step |\n| --- |\n| trained |")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    assert [run(*WRITING["markdown"], path, *flags).exit_code for path in (summary, "./summary")] == [0, 0]
    earlier, *reports = summary.read_text().split("\n\n### detect-eval gate")
    assert (earlier, len(reports)) == ("| Step |\n| --- |\n| trained |", 2)
    assert run(*WRITING["gate"], summary).exit_code == 2


def labelled(folder, format, write):
    """Two photos with a square each."""
    for name in "ab":
        picture = np.zeros((40, 40), np.uint8)
        picture[10:20, 10:20] = 255
        Path(folder).mkdir(exist_ok=True)
        Image.fromarray(picture).save(f"{folder}/{name}.png")
        corners = "<xmin>10</xmin><ymin>10</ymin><xmax>20</xmax><ymax>20</ymax>"
        square = {"label": "x", "shape_type": "rectangle", "points": [[10, 10], [20, 20]]}
        if format == "yolo":
            write(f"{folder}/{name}.txt", "0 0.375 0.375 0.25 0.25\n")
        elif format == "voc":
            write(
                f"{folder}/{name}.xml",
                f"<annotation><object><name>x</name><bndbox>{corners}</bndbox></object></annotation>",
            )
        elif format == "labelme":
            write(f"{folder}/{name}.json", {"imagePath": f"{name}.png", "shapes": [square]})


@pytest.mark.parametrize("format", ["masks", "yolo", "voc", "labelme"])
@pytest.mark.parametrize("out", ["truth", "truth/report", "found"])
def test_what_a_run_wrote_among_the_labels_is_not_read_by_the_next(format, out, write):
    for side in ("truth", "found"):
        labelled(side, format, write)
    before = de.evaluate("truth", "found", images="truth").to_dict()
    both = "truth", "found", "--images=truth", "--out", out
    reports = [
        f"--{flag}={out}/{name}" for flag, name in (("json", "g.json"), ("junit", "g.xml"), ("markdown", "g.txt"))
    ]
    assert run("eval", *both, "--json", f"{out}/e.json").exit_code == 0
    gate = "gate", *both, *reports, "--baseline", f"{out}/baseline.json", "--require=recall>0.5"
    assert [run(*gate, *flags).exit_code for flags in (["--update"], [])] == [0, 0]
    assert len(list(Path(out).glob("overlays/*.png"))) == 2

    after = de.evaluate("truth", "found", images="truth")
    assert (counts(after), after.inputs["images"], after.to_dict()) == ((2, 0, 0), 2, before)
    assert de.detect(lambda _: [], "truth").images == ["a.png", "b.png"]
