"""The ``detect_gate`` fixture. pytest loads this in every suite, so it imports the rest only when a test calls it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from detect_eval.api.gating import GateResult, Judged, Rules, Tolerances
    from detect_eval.gating.tolerances import Tolerance

__all__ = ["detect_gate"]

_FLAG = "--detect-eval-update"
_SECTION = "detect-eval"


def pytest_addoption(parser: "pytest.Parser") -> None:
    text = "write the baselines of the detect_gate fixture, and print every loss that this accepts"
    parser.getgroup("detect-eval").addoption(_FLAG, action="store_true", help=text)


@pytest.fixture
def detect_gate(request: "pytest.FixtureRequest") -> Callable[..., "GateResult"]:
    """detect_gate(result, require=..., tolerance=..., name=...) fails if the result is worse than the test's baseline.

    The baseline is baselines/MODULE/TEST.json beside the test's file, and --detect-eval-update writes it. The
    tolerances under [tool.detect-eval] in the nearest pyproject.toml hold, unless the call gives its own. From a
    list of repeated runs, an update learns the detector's noise.

    >>> import detect_eval as de
    >>> def test_detector(detect_gate):
    ...     run = de.Evaluator(box_format="xyxy")
    ...     run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
    ...     detect_gate(run.result(), require="recall>=0.85")
    """
    used: set[Path] = set()

    def check(
        result: "Judged", *, require: "Rules" = None, tolerance: "Tolerances" = None, name: str = ""
    ) -> "GateResult":
        __tracebackhide__ = True
        from detect_eval.api.gating import gate_result
        from detect_eval.errors import DetectEvalError
        from detect_eval.gating.judgement import GateOptions
        from detect_eval.render.gating.report import verdict
        from detect_eval.text import inert, printable

        path = _baseline_of(request.node, name)
        if path in used:
            pytest.fail("This test calls detect_gate twice for one baseline. Give each call a name= of its own.")
        used.add(path)
        try:
            tolerances = [_shared_tolerances(request.node, result), tolerance]
            update = request.config.getoption(_FLAG)
            judged = gate_result(result, GateOptions.of(require, path, tolerances, update, update_flag=_FLAG))
        except DetectEvalError as error:
            raise pytest.fail.Exception(inert(printable(str(error))), pytrace=False) from None
        if not judged:
            # pytest's short summary shows the first line.
            pytest.fail(f"detect_gate {verdict(judged)}\n\n{judged}", pytrace=False)
        if judged.advice:
            # A section of the report, since that is what reaches the terminal from a worker of xdist.
            request.node.add_report_section("call", _SECTION, str(judged))
        return judged

    return check


def pytest_terminal_summary(terminalreporter: Any) -> None:
    reports = [report for kind in terminalreporter.stats.values() for report in kind]
    told = sorted(
        (report.nodeid, text)
        for report in reports
        if getattr(report, "when", None) == "call"
        for title, text in report.sections
        if title == f"Captured {_SECTION} call"
    )
    for test, text in told:
        terminalreporter.write_sep("-", f"{_SECTION}: {test}")
        terminalreporter.write_line(text)


def _shared_tolerances(test: "pytest.Item", results: "Judged") -> "dict[str, Tolerance]":
    """They serve every test, so those on scores, classes or tracks are only for the results that have some."""
    from detect_eval.analysis.figures import figures_of
    from detect_eval.api.result import Result, behind
    from detect_eval.data.options import as_list
    from detect_eval.gating.config import shared_tolerances
    from detect_eval.gating.recording import is_of_tracks
    from detect_eval.gating.tolerances import NEW_BREAKS, NEW_SWITCHES

    result = next(iter(as_list(results)), None)
    if not isinstance(result, Result):  # the gate says why that cannot be judged
        return {}
    figures = figures_of(behind(result))
    return {
        name: amount
        for name, amount in shared_tolerances(test.path.parent).items()
        if not figures.why_left_out(name) and not (figures.why_no_classes and "classes." in name)
        if name not in (NEW_SWITCHES, NEW_BREAKS) or is_of_tracks(behind(result), None)
    }


def _baseline_of(test: "pytest.Item", name: str) -> Path:
    from detect_eval.formats.file_names import own_file_name

    # xdist appends the group of a test to its id, so the name is built from the nodes.
    classes = [node.name for node in test.listchain() if isinstance(node, pytest.Class)]
    own = own_file_name(f"{test.name}.{name}" if name else test.name)
    return test.path.parent / "baselines" / test.path.stem / ".".join([*classes, own, "json"])
