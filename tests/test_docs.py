"""The examples in the docs run, and print what the docs show. Their links lead somewhere."""

import doctest
import os
import re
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
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    session = "".join(blocks_of(page, "console")).replace("\\\n", "")
    for example in re.split(r"^\$ (?!echo)", session, flags=re.MULTILINE)[1:]:
        command, _, rest = example.partition("\n")
        shown, _, status = rest.partition("$ echo $?\n")
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == int(status or 0), done.stderr
        assert shown in done.stdout


@pytest.mark.parametrize("block", blocks("pycon"))
def test_sessions(block, beside_the_fixtures):
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(block, {}, "example", None, 0))
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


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
