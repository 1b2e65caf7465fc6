"""The page of figures agrees with the code: it has every figure and no other, and its examples are right."""

import re
from functools import cache

import pytest
from documents import REGISTRY, SCHEMAS

import detect_eval as de
from detect_eval.metrics.metric import SCORES
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.section import LOWER, scales_in

from helpers import ROOT, box

PAGE = (ROOT / "docs" / "metrics.md").read_text("utf-8")
_PARTS = re.split(r"^## (.*)\n", PAGE, flags=re.MULTILINE)
SECTIONS = {title.lower().replace(" ", "-"): text for title, text in zip(_PARTS[1::2], _PARTS[2::2], strict=True)}
# Each family's section, what it needs, and when it runs.
FAMILIES = {
    name: rest for name, *rest in re.findall(r"^\| \[`(\w+)`\]\(#(.*?)\) \|(.*?)\| (.*?) \|", PAGE, re.MULTILINE)
}
NO_FIGURES = {"format_version", "settings", "inputs", "warnings", "left_out"}
EVERY = [*METRICS, "classify"]


@cache
def listed(family):
    """The paths in its tables of figures, each with whether it is marked as better when lower."""
    section = SECTIONS["classifiers" if family == "classify" else FAMILIES[family][0]]
    rows = "".join(re.findall(r"^\| Figure \|.*\n((?:\|.*\n)+)", section, re.MULTILINE)).splitlines()
    names = re.findall(r"`([\w.]+)`(↓?)", "".join(row.split("|")[1] for row in rows))
    return {tuple(name.split(".")): bool(arrow) for name, arrow in names}


def paths_in(schema, resolver, path=()):
    """Each with whether it holds a single number. A * stands for any key."""
    types = schema.get("type", [])
    yield path, bool({"number", "integer"} & set([types] if isinstance(types, str) else types))
    if "$ref" in schema:
        target = resolver.lookup(schema["$ref"])
        yield from paths_in(target.contents, target.resolver, path)
    for part in (part for keyword in ("allOf", "anyOf", "oneOf") for part in schema.get(keyword, ())):
        yield from paths_in(part, resolver, path)
    for key, part in (schema.get("properties", {}) | {"*": schema.get("additionalProperties")}).items():
        if isinstance(part, dict):
            yield from paths_in(part, resolver, (*path, key))


@cache
def in_the_schema(family):
    kind = "classify" if family == "classify" else "result"
    found = [pair for pair in paths_in(SCHEMAS[kind], REGISTRY.resolver(f"{kind}.schema.json")) if pair[0]]
    if family in ("counts", "classify"):  # these stand at the top level
        others = NO_FIGURES | set(METRICS if family == "counts" else ())
        return [(path, is_number) for path, is_number in found if path[0] not in others]
    return [(path[1:], is_number) for path, is_number in found if path[0] == family]


def in_the_registry(family):
    scales = () if family == "classify" else scales_in(METRICS[family].figures)
    return {tuple(path.split(".")): scale for path, scale in scales if not path.startswith("_")}


def fits(name, path):
    """NAME and the like stand for any key."""
    return len(name) == len(path) and all(a.isupper() or b in (a, "*") for a, b in zip(name, path, strict=True))


def is_defined(family, path):
    """By a row of its own, or as a figure of the page that a listed group repeats."""
    names = listed(family)
    is_repeat = any(name[-1] == path[-1] for other in EVERY for name in listed(other))
    return any(fits(name, path) or (is_repeat and fits(name, path[: len(name)])) for name in names)


def test_the_table_of_families():
    assert sorted(FAMILIES) == sorted(METRICS)
    for name, (_, needs, runs) in FAMILIES.items():
        assert (runs == "by default") == METRICS[name].by_default, name
        assert "scores" in needs or METRICS[name].needs.get(name) is not SCORES, name


@pytest.mark.parametrize("family", EVERY)
def test_every_figure_is_in_the_page(family):
    figures = {path for path, is_number in in_the_schema(family) if is_number} | set(in_the_registry(family))
    assert sorted(path for path in figures if not is_defined(family, path)) == []


@pytest.mark.parametrize("family", EVERY)
def test_every_figure_in_the_page_exists(family):
    assert in_the_schema(family)
    assert [name for name in listed(family) if not any(fits(name, path) for path, _ in in_the_schema(family))] == []


@pytest.mark.parametrize("family", METRICS)
def test_the_arrows_say_which_way_is_better(family):
    scales = in_the_registry(family).items()
    lower = {name: any(fits(name, path) and own.better == LOWER for path, own in scales) for name in listed(family)}
    assert listed(family) == lower


def test_each_difference_from_another_tool_has_its_test():
    named = re.findall(r"\| `(test_\w+)` \|", PAGE)
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").glob("*/test_*.py"))
    assert named
    assert [name for name in named if f"def {name}(" not in tests] == []


def test_the_worked_examples(evaluate):
    objects = [box(20 * k, 0, 20 * k + 10, 10) for k in range(4)]
    hits = [record | {"score": score} for record, score in zip(objects, (0.9, 0.7, 0.6), strict=False)]
    result = evaluate(
        {"a": objects[:2], "b": objects[2:], "c": []}, {"a": hits[:2], "b": hits[2:], "c": [box(score=0.8)]}
    )
    curves = result.confidence
    screening = de.classify([1, 1, 1, 0, 0, 0, 0, 0], score=[0.9, 0.7, 0.4, 0.6, 0.4, 0.2, 0.1, 0.1])
    sick = [1] * 3 + [0] * 7
    tests = [de.classify(sick, pred=[1] * n + [0] * (10 - n), beta=beta).fbeta for beta in (2, 0.5) for n in (2, 4)]
    figures = curves.pr.ap, curves.lamr, result.coco.ap50, result.voc.map, result.voc.map_11, screening.log_loss, *tests
    assert [figure for figure in figures if f" {figure:.3f}" not in PAGE] == []
    assert (curves.afroc.auc, screening.roc.auc, screening.roc.best_threshold) == (0.25, 13.5 / 15, 0.7)
    assert screening.pr.ap == pytest.approx(13 / 15)
