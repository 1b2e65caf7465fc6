"""What holds for every metric."""

import math
import pickle
from collections.abc import Mapping
from dataclasses import dataclass

import pytest
from documents import OWN_FILES

import detect_eval as de
from detect_eval.analysis.figures import scale_of
from detect_eval.metrics.registry import CHOICES, METRICS
from detect_eval.metrics.section import ErrorRate, Section, scales_in

from helpers import FIXTURES

FACES = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"
UNDECLARED = scale_of("no such figure")


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    sides = [tmp_path_factory.mktemp("faces") / path.name for path in FACES]
    for side, path in zip(sides, FACES, strict=True):
        side.write_text(
            path.read_text().replace('"xywh"', '"text": "a", "xywh"').replace('"image"', '"seconds": 1, "image"')
        )
    results = [de.evaluate(*files, metrics=name) for name, files in OWN_FILES.items()]
    results.append(de.evaluate(*OWN_FILES["lvis"], metrics="calibration"))  # the faces' scores go beyond 1
    results.append(de.evaluate(*sides, metrics=[*{*CHOICES} - {*OWN_FILES, "calibration"}], by="size"))
    return {name: value for result in results for name, value in result.scalars(classes=True).items()}


def test_every_figure_has_a_scale_and_lies_on_it(figures):
    assert len(figures) > 150
    for name, value in figures.items():
        scale = scale_of(name)
        assert scale != UNDECLARED and not value < scale.least and not value > scale.most, name


def test_what_a_metric_declares_is_among_its_figures(figures):
    for name, metric in METRICS.items():
        named = [*metric.headlines, *metric.tolerances, *filter(None, [metric.ranks_by])]
        assert metric.name == name
        assert set(named) <= figures.keys()


@pytest.mark.parametrize(
    ("name", "better", "least", "most"),
    [
        ("recall", 1, 0, 1),
        ("classes.a.fp.tp", 1, 0, math.inf),
        ("classes.*.fn", -1, 0, math.inf),
        ("confidence.lamr", -1, 0, 1),
        ("confidence.classes.cat.best.score", 0, -math.inf, math.inf),
        ("errors.fp.duplicate", -1, 0, math.inf),
        ("costs.fn.unseen.ap", -1, 0, 1),
        ("intervals.fp.high", -1, 0, math.inf),
        ("slices.size.small.sweep.f1_auc", 1, 0, 1),
        ("inputs.gt.objects", 0, 0, math.inf),
        ("log_loss", -1, 0, math.inf),
        ("roc.classes.cat.auc", 1, 0, 1),
        ("macro.fnr", -1, 0, 1),
    ],
)
def test_scales(name, better, least, most):
    assert scale_of(name)[:3] == (better, least, most)


@dataclass(frozen=True)
class Spellings(Section):
    postponed: "ErrorRate"
    in_a_dict: dict[str, ErrorRate]
    in_a_mapping: Mapping[str, ErrorRate]
    optional: ErrorRate | None
    bare: float


def test_a_scale_is_found_however_its_type_is_written_and_is_never_guessed():
    found = {path: scale.better for path, scale in scales_in(Spellings)}
    assert found == {"postponed": -1, "in_a_dict.*": -1, "in_a_mapping.*": -1, "optional": -1, "bare": 0}


def test_a_result_pickles_with_what_it_has_computed():
    result = de.evaluate(*FACES, by="size")
    report = result.to_dict()
    assert pickle.loads(pickle.dumps(result)).to_dict() == report
