import gc
import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import detect_eval as de

from helpers import TRUTH, native, overwrite, run

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure():
    # Each process that a test starts would make a pool of threads that only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(hookwrapper=True)
def pytest_collection():
    # The modules and the tests live to the end, so searching them for cycles is wasted.
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


@pytest.fixture(params=["off", "on"])
def jit(request):
    """Runs a test on the uncompiled kernels and on the compiled ones."""
    return request.param


@pytest.fixture
def few_resamples(monkeypatch):
    """For tests that write many reports and look at no interval, as the bootstrap is most of a small report's time."""
    monkeypatch.setattr("detect_eval.metrics.intervals._MOST_SHAPES", 0)
    monkeypatch.setattr("detect_eval.metrics.intervals._FEWER_RESAMPLES", 100)


@pytest.fixture
def write(tmp_path):
    """Writes bytes, text, JSON Lines (a list, to a .jsonl name) or JSON, and returns the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list) and name.endswith(".jsonl"):
            content = "".join(json.dumps(line) + "\n" for line in content)
        elif not isinstance(content, str | bytes):
            content = json.dumps(content)
        overwrite(path, content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def evaluate(write):
    """Evaluates two sides, each a list of native lines or a dict from image name to objects."""

    def evaluate(truth, predictions, **options):
        return de.evaluate(write("gt.jsonl", native(truth)), write("pred.jsonl", native(predictions)), **options)

    return evaluate


@pytest.fixture
def gate(write, tmp_path, monkeypatch):
    """Runs the command in the test's folder, and returns Click's result with the JSON as ``report``."""
    monkeypatch.chdir(tmp_path)

    def gate(predictions, *flags, truth=TRUTH, baseline="baseline.json"):
        write("gt.jsonl", native(truth))
        write("pred.jsonl", native(predictions))
        report = Path("report.json")
        report.unlink(missing_ok=True)
        done = run(
            "gate", "gt.jsonl", "pred.jsonl", "--json", report, *["--baseline", baseline] * bool(baseline), *flags
        )
        done.report = json.loads(report.read_text(encoding="utf-8")) if report.exists() else None
        return done

    return gate
