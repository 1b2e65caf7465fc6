"""The examples in the docs run, and print what the docs show."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import detect_eval as de
from detect_eval.formats.registry import FORMATS

from helpers import FIXTURES, ROOT, box

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
METRICS = (ROOT / "docs" / "metrics.md").read_text("utf-8")
FORMATS_PAGE = (ROOT / "docs" / "formats.md").read_text("utf-8")
# After its language, a sample's fence names its format, and its file where that matters.
SAMPLES = re.findall(r"```(?:jsonl?|xml|text) ([\w-]+) ?(\S*)\n(.*?)```", FORMATS_PAGE, re.DOTALL)


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def blocks(language):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(blocks_of(page, language))
    ]


@pytest.fixture(autouse=True)
def beside_the_fixtures(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page, "console")], ids=lambda page: page.name)
def test_commands(page, write):
    for language, name in (("toml", "pyproject.toml"), ("python", "test_detector.py")):
        write(name, "".join(blocks_of(page, language)))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    session = "".join(blocks_of(page, "console")).replace("\\\n", "")
    for example in re.split(r"^\$ (?!echo)", session, flags=re.MULTILINE)[1:]:
        command, _, rest = example.partition("\n")
        shown, _, status = rest.partition("$ echo $?\n")
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == int(status or 0), done.stderr
        assert shown in done.stdout


@pytest.mark.parametrize("block", blocks("pycon"))
def test_sessions(block):
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(block, {}, "example", None, 0))
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@pytest.mark.parametrize(("name", "file", "block"), SAMPLES, ids=[name for name, *_ in SAMPLES])
def test_sample_files(name, file, block, write):
    loaded = de.load(write(file or "sample.txt", block), box_format="xywh" if name == "text" else None)
    assert (len(loaded) > 0, repr(loaded).endswith(f"({name})>"), loaded.warnings) == (True, True, [])


def test_each_format_has_a_row_in_the_table_and_a_sample():
    assert sorted(re.findall(r"^\| \[`([\w-]+)`\]", FORMATS_PAGE, re.MULTILINE)) == FORMATS
    assert {name for name, *_ in SAMPLES} == set(FORMATS) - {"masks", "panoptic"}


def test_each_difference_from_another_tool_has_its_test():
    named = re.findall(r"\| `(test_\w+)` \|", METRICS + (ROOT / "docs" / "tracks.md").read_text("utf-8"))
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests" / "metrics").glob("test_*.py"))
    assert named
    assert [name for name in named if f"def {name}(" not in tests] == []


def test_the_worked_examples(evaluate):
    objects = [box(20 * k, 0, 20 * k + 10, 10) for k in range(4)]
    hits = [record | {"score": score} for record, score in zip(objects, (0.9, 0.7, 0.6), strict=False)]
    sides = {"a": objects[:2], "b": objects[2:], "c": []}, {"a": hits[:2], "b": hits[2:], "c": [box(score=0.8)]}
    result = evaluate(*sides)
    curves = result.confidence
    assert (curves.best.score, evaluate(*sides, best="recall", limit="precision>=0.95").confidence.best.score) == (
        0.6,
        0.9,
    )

    screening = de.classify([1, 1, 1, 0, 0, 0, 0, 0], score=[0.9, 0.7, 0.4, 0.6, 0.4, 0.2, 0.1, 0.1])
    sick = [1] * 3 + [0] * 7
    tests = [de.classify(sick, pred=[1] * n + [0] * (10 - n), beta=beta).fbeta for beta in (2, 0.5) for n in (2, 4)]
    figures = [
        curves.pr.ap,
        curves.lamr,
        result.coco.ap50,
        result.voc.map,
        result.voc.map_11,
        screening.log_loss,
        *tests,
    ]
    assert [figure for figure in figures if f" {figure:.3f}" not in METRICS] == []
    assert (curves.afroc.auc, screening.roc.auc, screening.roc.best_threshold) == (0.25, 13.5 / 15, 0.7)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
