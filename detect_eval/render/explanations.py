"""The end of a detector's summary: why the errors happened, and what matters most."""

import textwrap
from collections import Counter
from collections.abc import Mapping

from rich.text import Text

from detect_eval.metrics.bias import Bias
from detect_eval.metrics.findings import bias_in_words
from detect_eval.metrics.intervals import Sample
from detect_eval.metrics.registry import headlines
from detect_eval.render import tables
from detect_eval.render.at_the_cut import whole_name
from detect_eval.render.tables import RATIOS, WIDTH, cells, table
from detect_eval.text import Report, measure_of, printable, shortened, shown

SIDES = {"fp": "False alarms", "fn": "Misses"}

_MOST_SLICES, _MOST_LISTED = 12, 10
_LABEL = 14
_NO_BIAS = "none to speak of"


def explanations(report: Report) -> list[list[Text]]:
    """Mix-ups and suspects are listed only where no finding stands for them."""
    return [
        _intervals(report) if "intervals" in report else [],
        *(_slices(key, slices) for key, slices in report.get("slices", {}).items()),
        _costs(report) if "costs" in report else [],
        _mix_ups(report["confusion"]) if "confusion" in report and "findings" not in report else [],
        _suspects(report["suspects"], measure_of(report)) if "suspects" in report and "findings" not in report else [],
        [*_kinds(report), *_bias(report)],
        _findings(report["findings"]) if "findings" in report else [],
    ]


def cost_titles(report: Report) -> dict[str, str]:
    """Of the figures that each kind of error has a cost in."""
    titles = {"f1": "F1", "ap": f"AP at {measure_of(report)} {report['settings']['iou']:g}"}
    return {name: titles[name] for name in report["costs"]["fp"]["background"]} if "costs" in report else {}


def bias_text(report: Report) -> str:
    """Empty where it was not measured."""
    geometry = report["inputs"]["geometry"]
    return (bias_in_words(Bias(**report["bias"]), geometry) or _NO_BIAS) if report.get("bias", {}).get("pairs") else ""


def _wrapped(label: str, text: str, indent: int) -> list[Text]:
    """Names are never split, so that they can be searched for and copied."""
    lines = textwrap.wrap(printable(text), WIDTH - indent, break_long_words=False, break_on_hyphens=False)
    return [Text(f"{'' if row else label:<{indent}}{line}") for row, line in enumerate(lines)]


def _intervals(report: Report) -> list[Text]:
    sample, intervals = Sample.in_report(report), report["intervals"]
    names = (whole_name(name, report) for name in headlines())
    rows = [[name, *cells(intervals[name], ("value", "low", "high"))] for name in names if name in intervals]
    lines = table([[f"95% intervals, {sample}", "value", "from", "to"], *rows])
    return lines + _wrapped("", sample.warning * (sample.warning not in report["warnings"]), 0)


def _slices(key: str, slices: Mapping[str, Report]) -> list[Text]:
    names, worst = ("objects", "tp", "fp", "fn", *RATIOS), tables.worst_classes(slices, _MOST_SLICES)
    rows = [
        [name, *cells(part, names), shown(part["sweep"]["f1_auc"])] for name, part in slices.items() if name in worst
    ]
    lines = table([[f"By {shortened(key, 16)}", *names, "f1_auc"], *rows])
    return lines + tables.more_classes("with most errors", len(worst), len(slices), "slices")


def _costs(report: Report) -> list[Text]:
    costs = [(f"{side}.{kind}", cost) for side in SIDES for kind, cost in report["costs"][side].items()]
    costs = sorted((pair for pair in costs if any(pair[1].values())), key=lambda pair: -(pair[1]["f1"] or 0))
    if not costs:
        return [Text("No kind of error costs anything.")]
    titles = cost_titles(report)
    return table([["Gain if put right", *titles.values()], *([kind, *cells(cost, titles)] for kind, cost in costs)])


def _mix_ups(confusion: Report) -> list[Text]:
    names = list(map(printable, confusion["classes"]))
    cells = [(count, a, b) for a, row in enumerate(confusion["matrix"]) for b, count in enumerate(row) if count]
    fullest = sorted((cell for cell in cells if cell[1] != cell[2]), key=lambda cell: -cell[0])[:_MOST_LISTED]
    rows = [[names[truth], names[predicted], shown(count)] for count, truth, predicted in fullest]
    return tables.aligned([["Confused most", "with", "times"], *rows], 2) if rows else [Text("Nothing is confused.")]


def _suspects(suspects: list[Report], measure: str) -> list[Text]:
    names = "image", "reason", "label", "predicted"
    rows = [
        [*(printable(one[name] or "-") for name in names), *cells(one, ("score", "iou"))]
        for one in suspects[:_MOST_LISTED]
    ]
    header = ["Suspect labels in", *names[1:], "score", measure]
    return tables.aligned([header, *rows], 4) if rows else [Text("No label looks suspect.")]


def _kinds(report: Report) -> list[Text]:
    lines, tallies = [], {SIDES[side]: counts for side, counts in report.get("errors", {}).items()}
    if report.get("suspects"):
        tallies["Suspects"] = Counter(one["reason"] for one in report["suspects"])
    for title, counts in tallies.items():
        commonest = sorted(filter(counts.get, counts), key=lambda kind: -counts[kind])
        # Joined while the line is wrapped, so that each count stays with its kind.
        text = ", ".join(f"{kind}={counts[kind]:,}" for kind in commonest) or "none"
        lines += [Text(line.plain.replace("=", " ")) for line in _wrapped(f"{title}:", text, _LABEL)]
    return lines


def _bias(report: Report) -> list[Text]:
    words = bias_text(report)
    return _wrapped("Bias:", words, _LABEL) if words and (words != _NO_BIAS or "findings" not in report) else []


def _findings(findings: list[str]) -> list[Text]:
    lines = [line for rank, finding in enumerate(findings, start=1) for line in _wrapped(f"{rank}.", finding, 3)]
    return [Text("What matters most:", "bold"), *lines]
