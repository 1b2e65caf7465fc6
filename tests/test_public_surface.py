"""What is public keeps its names, has examples that run anywhere, and is in the reference."""

import doctest
import inspect
import re
import textwrap
from collections import defaultdict
from typing import NoReturn

import click
import pytest
import surface

import detect_eval as de

from helpers import ROOT

PINS = ROOT / "tests" / "stored" / "surface"
PYTHON_PAGE, COMMAND_PAGE, STAND_IN_PAGE = (
    (ROOT / "docs" / f"{name}.md").read_text("utf-8") for name in ("python", "command", "pycocotools")
)
EXPORTS = surface.exports()
ERRORS = {name: value for name, value in EXPORTS.items() if inspect.isclass(value) and issubclass(value, Exception)}
# Each method and property that a public class has of its own, and not as a section.
MEMBERS = {
    f"{owner}.{name}": member
    for owner, kind in EXPORTS.items()
    if inspect.isclass(kind)
    for name, member in surface.members(kind).items()
    if name in vars(kind) and name[0] != "_" and surface.has_code(member)
}
# Defaults that gave a wrong answer. The changelog has the upgrade step of each.
WITHDRAWN = {("de.compare()", "rank_by='sweep.f1_auc'"), ("detect-eval compare", "--rank-by VALUE=sweep.f1_auc")}
# These now take more, and all that they took.
WITHDRAWN |= {("detect-eval gate", "#2 PRED optional"), ("de.Evaluator.add_batch()", "#1 names")}
WITHDRAWN |= {("detect-eval detect", "#1 MODULE:FUNCTION"), ("de.Evaluator.add()", "#1 name")}
# Without it each protocol has its own cap, which for COCO's boxes and masks is still 100.
WITHDRAWN |= {("de.evaluate()", "max_dets=100")}
WITHDRAWN |= {(f"detect-eval {command}", "--max-dets VALUE=100") for command in ("eval", "gate", "compare")}
DOCUMENTED = {"de": de} | EXPORTS | MEMBERS


def pinned():
    lines = [line for path in PINS.glob("*.txt") for line in path.read_text("utf-8").splitlines()]
    rows = [line.split(": ", 1) for line in lines if line and not line.startswith("# ")]
    return {(subject, fact) for subject, facts in rows for fact in facts.split("; ")} - WITHDRAWN


def as_lines(facts):
    by_subject = defaultdict(list)
    for subject, fact in dict.fromkeys(facts):
        by_subject[subject].append(fact.replace(" ", "\0"))
    return "\n".join(
        f"{subject}: {line.removesuffix(';')}".replace("\0", " ")
        for subject, own in by_subject.items()
        for line in textwrap.wrap("; ".join(own), 118 - len(subject), break_long_words=False, break_on_hyphens=False)
    )


def examples_of(value):
    return "".join(example.source for example in doctest.DocTestParser().get_examples(value.__doc__ or ""))


def only_refuses(value):
    return getattr(value, "__annotations__", {}).get("return") is NoReturn


def is_used(name, source):
    return re.search(rf"\b{name.rpartition('.')[2]}\b", source) is not None


@pytest.fixture
def facts(detect_gate, pytestconfig):
    flag = "--detect-eval-update"
    return [
        *surface.python_facts(),
        *surface.arguments("pytest_plugin.detect_gate", detect_gate),
        *[("pytest", flag)] * (pytestconfig.getoption(flag, None) is not None),
        *surface.command_facts(),
        *surface.json_facts(),
    ]


def test_nothing_public_is_removed_or_changed(facts):
    broken = sorted(pinned() - set(facts))
    subjects = {subject for subject, _ in broken}
    instead = [fact for fact in facts if fact[0] in subjects and fact not in pinned()]
    assert not broken, (
        f"Users rely on these, and they are gone or have changed:\n{as_lines(broken)}\n"
        f"In their place:\n{as_lines(instead) or 'nothing'}\nBring them back. A new name may stand beside an old one."
    )


def test_nothing_becomes_public_by_accident(facts):
    known = pinned()
    added = as_lines(fact for fact in facts if fact not in known)
    assert not added, (
        "These are public, and not pinned. Make them private, or promise them for good: document them, and add these "
        f"lines to tests/stored/surface/VERSION.txt for the next release. A new argument needs a default.\n{added}"
    )


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_public_name_has_a_docstring_and_an_example(name):
    value = DOCUMENTED[name]
    assert value.__doc__
    if name in ERRORS:
        assert is_used(name, examples_of(de))
    elif surface.is_property(value):
        assert is_used(name, examples_of(value) + examples_of(EXPORTS[name.rpartition(".")[0]]))
    elif not only_refuses(value):
        assert examples_of(value) if inspect.isclass(value) else is_used(name, examples_of(value))


def test_the_methods_and_properties_of_sections_are_in_the_examples():
    source = "".join(map(examples_of, DOCUMENTED.values()))
    own = [member for _, value in surface.held() for member in surface.members(type(value)).items()]
    names = {
        name for name, member in own if member not in MEMBERS.values() and surface.has_code(member) and name[0] != "_"
    }
    assert "tpr_at" in names
    assert [name for name in sorted(names) if not is_used(name, source)] == []


@pytest.mark.parametrize("name", [name for name, value in DOCUMENTED.items() if examples_of(value)])
def test_an_example_runs_as_it_stands_in_an_empty_folder_and_leaves_nothing(name, tmp_path, monkeypatch):
    """pytest's own run of the examples lends them the names of their module, and the files of the checkout."""
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(DOCUMENTED[name].__doc__, {}, name, None, 0)
    assert (doctest.DocTestRunner(verbose=False).run(example).failed, list(tmp_path.iterdir())) == (0, [])


def test_the_api_reference_has_each_name_with_its_signature(detect_gate):
    page = " ".join(PYTHON_PAGE.replace('"', "'").split()).replace("( ", "(").replace(", )", ")")
    lacking = []
    for name, value in (EXPORTS | MEMBERS | {"pytest_plugin.detect_gate": detect_gate}).items():
        text = name.rpartition(".")[2]
        if name.startswith("pycocotools") and (name in MEMBERS or ".mask." in name):
            lacking += [] if f"`{text}`" in STAND_IN_PAGE + PYTHON_PAGE or only_refuses(value) else [name]
        elif inspect.isfunction(value) or value in surface.CONSTRUCTED:
            text += str(surface.signature(value)).replace("Ellipsis", "...")
            lacking += [] if text in page else [text]
        elif not re.search(rf"[`.]{text}`", page):
            lacking.append(name)
    assert lacking == []


def test_the_api_reference_has_the_members_that_the_json_lacks():
    keys = {key for _, key in surface.json_facts()}
    names = {
        name for subject, value in surface.held() if subject.startswith("de.") for name in surface.attributes(value)
    }
    assert [name for name in sorted(names - keys) if name[0] != "_" and not is_used(name, PYTHON_PAGE)] == []


@pytest.mark.parametrize("command", surface.every_command())
def test_the_command_reference_has_each_flag_in_its_commands_section(command):
    introduction, *parts = COMMAND_PAGE.split("\n## ")
    sections = {part.partition("\n")[0]: part for part in parts}
    name = command.removeprefix("detect-eval").strip()
    text = sections[f"`{name}`"] if name else introduction
    text += sections["Flags"] * (name in ("eval", "gate", "compare"))
    options = [option for option in surface.every_command()[command] if isinstance(option, click.Option)]
    assert [flag for option in options for flag in option.opts if not re.search(f"`{flag}[ `]", text)] == []


def test_the_command_reference_has_no_flag_that_is_gone():
    flags = {flag for parameters in surface.every_command().values() for option in parameters for flag in option.opts}
    assert set(re.findall(r"^\| `(--[\w-]+)", COMMAND_PAGE, re.MULTILINE)) - flags == set()
