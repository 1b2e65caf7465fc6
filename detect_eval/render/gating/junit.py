"""Gates' reports as JUnit XML: a suite for each gate, and a case for each check."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from detect_eval.gating.checks import FAILED, NOT_JUDGED
from detect_eval.gating.judgement import Judgement
from detect_eval.render.gating.report import expectation, outcome, rule_for_one, track_sentence, tracks_behind
from detect_eval.render.gating.terminal import Lines, gate_text
from detect_eval.text import printable

_MOST_TRACKS = 3
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_text(judgements: Mapping[str, Judgement], listed: Mapping[str, Lines]) -> str:
    root = Element("testsuites", name="detect-eval")
    for name, judgement in judgements.items():
        root.append(_suite(printable(f"detect-eval.{name or 'gate'}"), judgement, listed[name]))
    for element in (root, *root):
        for total, tag in _TOTALS.items():
            element.set(total, str(len(list(element.iter(tag)))))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(name: str, judgement: Judgement, listed: Lines) -> Element:
    suite = Element("testsuite", name=name, time="0")

    def case(title: str) -> Element:
        return SubElement(suite, "testcase", classname=name, name=printable(title), time="0")

    # Some CI services show the text and not the message. The first problem gets the whole report as its text.
    report = [gate_text(judgement, listed)]

    def add(parent: Element, tag: str, message: str) -> None:
        SubElement(parent, tag, message=printable(message)).text = report.pop() if report else printable(message)

    for check in judgement.checks:
        element = case(rule_for_one(check))
        if check.status == FAILED:
            tracks = "".join(f"; {track_sentence(own)}" for own in tracks_behind(check, judgement)[:_MOST_TRACKS])
            add(element, "failure", f"{check.figure}: expected {expectation(check)}, got {outcome(check)}{tracks}")
        elif check.status == NOT_JUDGED:
            SubElement(element, "skipped")
    whole = case("the gate can be judged")
    if judgement.not_judged:
        add(whole, "error", " ".join(judgement.not_judged))
    return suite
