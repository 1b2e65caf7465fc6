"""The examples in the docs run, and print what the docs show. Their links lead somewhere."""

import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

import detect_eval as de
from detect_eval.cli.gate import gate_command
from detect_eval.gating import tolerances
from detect_eval.metrics.registry import METRICS

from helpers import FIXTURES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LINKING = [*PAGES, ROOT / "CHANGELOG.md", ROOT / "fixtures" / "README.md"]


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def blocks(language):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(blocks_of(page, language))
    ]


@pytest.fixture
def beside_the_fixtures(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page, "console")], ids=lambda page: page.name)
def test_commands(page, write, beside_the_fixtures):
    for language, name in (("toml", "pyproject.toml"), ("python", "test_detector.py")):
        write(name, "".join(blocks_of(page, language)))
    for name, block in re.findall(r"```python (\S+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        write(name, block)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    session = "".join(blocks_of(page, "console")).replace("\\\n", "")
    for example in re.split(r"^\$ (?!echo)", session, flags=re.MULTILINE)[1:]:
        command, _, rest = example.partition("\n")
        shown, _, status = rest.partition("$ echo $?\n")
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == int(status or 0), done.stderr
        rest = done.stdout
        for part in shown.split("\n...\n"):  # such a line stands for any others
            assert part in rest
            rest = rest.partition(part)[2] if part else rest


@pytest.mark.parametrize("block", blocks("pycon"))
def test_sessions(block, beside_the_fixtures):
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(block, {}, "example", None, 0))
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


def test_the_tables_of_flags_are_those_of_the_help():
    tables = runpy.run_path(ROOT / "docs" / "tables.py")
    page = tables["PAGE"].read_text("utf-8")
    assert page == tables["current"](page), "Run python docs/tables.py"


def documented_tolerances(heading):
    section = (ROOT / "docs" / "baselines.md").read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?`) \| .* \| ([\d.]+) \|$", section, re.MULTILINE)
    return {name.strip("`"): float(amount) for names, amount in rows for name in names.split(", ")}


def test_the_default_tolerances_are_those_of_the_gate():
    of_metrics = {name: amount for metric in METRICS.values() for name, amount in metric.tolerances.items()}
    on_objects = {name: amount for name, amount in of_metrics.items() if not name.startswith("tracks.")}
    assert documented_tolerances("Tolerances") == {"lost": 0} | on_objects

    read_tracks = de.evaluate(FIXTURES / "tracks" / "truth.jsonl", FIXTURES / "tracks" / "zxing.jsonl")._evaluation
    on_tracks = {name: own.amount for name, own in tolerances.on_tracks(read_tracks, {}, ()).items()}
    assert documented_tolerances("Tracks") == on_tracks

    in_help = next(each.help for each in gate_command.params if each.name == "tolerance").partition("[default")[2]
    stated = {name: float(amount) for name, amount in re.findall(r"([\w.]+)=([\d.]+)", in_help)}
    assert stated
    assert stated.items() <= (on_objects | on_tracks).items()


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def targets_of(page):
    """Those of links and pictures alike."""
    spans = [span for token in tokens_of(page) for span in token.children or ()]
    return [target for span in spans if (target := span.attrGet("href") or span.attrGet("src"))]


def anchors_of(page):
    """As GitHub names headings: in lower case, without punctuation, and numbered where one is repeated."""
    headings = [inside for token, inside in pairwise(tokens_of(page)) if token.type == "heading_open"]
    texts = ["".join(span.content for span in heading.children) for heading in headings]
    slugs = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts)
    return {f"{slug}-{number}" if number else slug for slug, count in slugs.items() for number in range(count)}


def broken_links(page):
    def leads_somewhere(address):
        target = page.parent / unquote(address.path or page.name)
        if not target.exists():
            return False
        return not address.fragment or target.suffix != ".md" or unquote(address.fragment) in anchors_of(target)

    return [target for target in targets_of(page) if not (url := urlsplit(target)).scheme and not leads_somewhere(url)]


@pytest.mark.parametrize("page", LINKING, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links(page):
    assert broken_links(page) == []


def test_a_broken_link_is_noticed(write):
    write("other.md", "# The `--cut`, and COCO's AP\n\n## Twice\n\n## Twice\n\n```sh\n# Comment\n```\n")
    good = ["other.md#the---cut-and-cocos-ap", "other.md#twice-1", "#here", "https://example.org/#x"]
    bad = ["gone.md", "other.md#twice-2", "other.md#comment", "#twice"]
    links = " ".join(f"[a\nlink]({target})" for target in good + bad)
    assert broken_links(write("page.md", f"# Here\n\n{links} ![picture](gone.png)")) == [*bad, "gone.png"]
