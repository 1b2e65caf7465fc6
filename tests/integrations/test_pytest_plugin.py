"""The detect_gate fixture, in suites of its own."""

import pytest

from helpers import FOUND, TRUTH, native, python

SUITE = """
import pytest
import detect_eval as de

@pytest.fixture
def result():
    return de.evaluate("gt.jsonl", "pred.jsonl")

@pytest.mark.parametrize("case", ["a/b", "a_b", "A_B"])
def test_cases(case, result, detect_gate):
    detect_gate(result)

class TestGroup:
    def test_twice(self, result, detect_gate):
        detect_gate(result, name="loose", tolerance={"lost": 1, "sweep.f1_auc": "off"})
        detect_gate(result, name="ruled", tolerance={"lost": 1, "sweep.f1_auc": "off"}, require="recall>=0.5")
"""


@pytest.fixture
def suite(write, tmp_path):
    def suite(source, *flags, predictions=FOUND):
        write("gt.jsonl", native(TRUTH))
        write("pred.jsonl", native(predictions))
        write("checks/test_detector.py", source)
        return python("-m", "pytest", "-q", *flags, cwd=tmp_path).stdout

    return suite


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_from_no_baseline_to_a_failure_and_an_update(workers, suite, tmp_path):
    text = suite(SUITE, workers)
    assert ("4 failed" in text, "write it with --detect-eval-update" in text) == (True, True)
    assert "4 passed" in suite(SUITE, workers, "--detect-eval-update")
    names = {path.name.lower() for path in (tmp_path / "checks" / "baselines" / "test_detector").iterdir()}
    assert (len(names), {"test_cases[a_b].json", "testgroup.test_twice.loose.json"} < names) == (5, True)

    worse = FOUND | {"b.jpg": []}
    text = suite(SUITE, workers, predictions=worse)
    assert ("3 failed, 1 passed" in text, "b.jpg" in text, "Traceback" in text) == (True, True, False)
    assert "detect_gate FAILED: 2 of 3 checks; 1 object lost" in text
    text = suite(SUITE, workers, "--detect-eval-update", predictions=worse)
    assert ("4 passed" in text, text.count("b.jpg")) == (True, 5)
    text = suite(SUITE, workers)
    assert ("4 passed" in text, text.count("--detect-eval-update would lock in")) == (True, 5)


def test_a_list_of_runs_teaches_the_baseline_its_noise(suite, write):
    write("other.jsonl", native(FOUND | {"b.jpg": []}))
    source = """
import detect_eval as de

def test_runs(detect_gate):
    detect_gate([de.evaluate("gt.jsonl", run) for run in ("pred.jsonl", "other.jsonl")])
"""
    assert "From 2 runs, 1 of its 3 finds count as borderline" in suite(source, "--detect-eval-update")
    assert ("1 passed" in suite(source), "1 failed" in suite(source, predictions=FOUND | {"a.jpg": []})) == (True, True)


def test_two_calls_cannot_share_a_baseline(suite):
    text = suite(SUITE.replace('name="ruled"', 'name="loose"'), "--detect-eval-update", "-k", "twice")
    assert ("1 failed" in text, "a name= of its own" in text) == (True, True)


def test_a_suite_that_does_not_use_it_imports_nothing_heavy(suite):
    source = """
import sys

def test_imports():
    assert "detect_eval.integrations.pytest_plugin" in sys.modules
    assert not {"numpy", "numba", "shapely", "PIL", "matplotlib", "rich", "click"} & sys.modules.keys()
"""
    assert "1 passed" in suite(source)


def test_the_shared_tolerances_of_pyproject_hold_unless_the_call_gives_its_own(suite, write):
    source = SUITE.partition("@pytest.mark")[0] + (
        "def test_shared(result, detect_gate): detect_gate(result)\n"
        "def test_own(result, detect_gate): detect_gate(result, tolerance={'lost': 0})\n"
    )
    worse = FOUND | {"b.jpg": []}
    suite(source, "--detect-eval-update")
    assert "2 failed" in suite(source, predictions=worse)
    write("pyproject.toml", '[tool.detect-eval]\ntolerance = { lost = 1, sweep.f1_auc = 0.5, "coco.ap" = 0.01 }')
    text = suite(source, predictions=worse)
    assert ("1 failed, 1 passed" in text, "FAILED checks/test_detector.py::test_own" in text) == (True, True)
    write("pyproject.toml", "[tool.detect-eval]\ntolerance = { f1 = 5 }")
    assert 'pyproject.toml, [tool.detect-eval]: tolerance="f1=5"' in suite(source)
