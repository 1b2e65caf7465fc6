"""The examples in the docs run, and print what the docs show."""

import doctest
import re
import shlex
import shutil

import pytest

import detect_eval as de

from helpers import FIXTURES, ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    ]


@pytest.fixture(autouse=True)
def beside_the_fixtures(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("block", blocks("console"))
def test_commands(block):
    for example in block.replace("\\\n", "").split("$ detect-eval ")[1:]:
        arguments, _, shown = example.partition("\n")
        done = python("-m", "detect_eval", *shlex.split(arguments))
        assert done.returncode == 0, done.stderr
        assert shown in done.stdout


@pytest.mark.parametrize("block", blocks("pycon"))
def test_sessions(block):
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(block, {}, "example", None, 0))
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@pytest.mark.parametrize("block", blocks("(?:jsonl?|xml)"))
def test_sample_files(block, write):
    assert len(de.load(write("sample", block))) > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
