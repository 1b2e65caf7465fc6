"""What a gate's report says. The terminal, Markdown and JUnit each lay it out in their own way."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

from detect_eval.analysis.changes import Change, TruthChange
from detect_eval.analysis.figures import is_of_slices
from detect_eval.analysis.losses import REASONS, Loss
from detect_eval.errors import counted, quote
from detect_eval.gating.checks import ACCEPTED, FAILED, NOT_JUDGED, PASSED, Check
from detect_eval.gating.judgement import Judgement
from detect_eval.render.tables import Listing
from detect_eval.text import iou_text, place_text, score_text

STATUS_WORDS = {PASSED: "passed", FAILED: "FAILED", NOT_JUDGED: "NOT JUDGED", ACCEPTED: "accepted"}
_MOST_LOOSER = 10
_HEADER = ("Image", "Class", "Place (xyxy)", "IoU before", "after")


def verdict(judgement: Judgement) -> str:
    numbers = [
        (judgement.lost, "object lost", "objects lost"),
        (judgement.new_false_alarms, "new false alarm", "new false alarms"),
        (judgement.gained, "object gained", "objects gained"),
        (judgement.gone_false_alarms, "false alarm gone", "false alarms gone"),
    ]
    failed = sum(check.status == FAILED for check in judgement.checks)
    parts = [f"{failed:,} of {counted(len(judgement.checks), 'check')}"] if failed else []
    parts += [", ".join(_how_many(*number) for number in numbers if number[0])]
    word = "UPDATED" if judgement.updated else STATUS_WORDS[judgement.status].upper()
    return ": ".join(filter(None, (word, "; ".join(filter(None, parts)))))


def _how_many(changes: Sequence[Change], one: str, many: str) -> str:
    borderline = sum(change.borderline for change in changes)
    share = "" if not borderline else " (borderline)" if borderline == len(changes) else f" ({borderline:,} borderline)"
    return counted(len(changes), one, many) + share


def check_table(judgement: Judgement) -> Listing:
    """A rule that holds for every class takes one row."""
    rows = [["", "Rule", "Expected", "Got"]]
    for rule, group in groupby(judgement.checks, key=lambda check: check.rule):
        checks = list(group)
        others = [check for check in checks if check.status != PASSED]
        if len(checks) > 1 and not others:
            parts = "slices" if is_of_slices(rule) else "classes"
            rows.append([STATUS_WORDS[PASSED], rule, f"in {len(checks):,} {parts}", ""])
        else:
            rows += [[STATUS_WORDS[c.status], rule_for_one(c), expectation(c), outcome(c)] for c in others or checks]
    return Listing("", rows, 4)


def rule_for_one(check: Check) -> str:
    """With the class in place of ``*``."""
    return check.rule.replace(check._given, check.figure, 1) if check._given else check.rule


def expectation(check: Check) -> str:
    return check.expected if math.isnan(check.baseline) else f"{check.expected} (was {_number(check.baseline)})"


def outcome(check: Check) -> str:
    if math.isnan(check.value):
        return "" if check.status == NOT_JUDGED else "undefined"
    # A failure must not read as the bound itself.
    text = _number(check.value)
    return repr(check.value) if check.status == FAILED and text in check.expected.split() else text


def listings(judgement: Judgement) -> list[Listing]:
    looser = judgement.looser
    more = f", the {_MOST_LOOSER} that loosened most of {len(looser):,}" if len(looser) > _MOST_LOOSER else ""
    kinds = {
        "New false alarms": judgement.new_false_alarms,
        f"Looser{more}": looser[:_MOST_LOOSER],
        "Gained": judgement.gained,
    }
    found = [losses_table("Lost", judgement.lost)] if judgement.lost else []
    found += [_changes(title, changes) for title, changes in kinds.items() if changes]
    return [*found, _truth(judgement.changed_truth)] if judgement.changed_truth else found


class _Rows(Sequence[Sequence[str]]):
    """A header and a row for each change, worded when it is read, as most reports show only the first."""

    def __init__(self, header: Sequence[str], changes: Sequence[Change], row_of: Callable[[Any], list[str]]) -> None:
        self._header, self._changes, self._row_of = header, changes, row_of

    def __len__(self) -> int:
        return 1 + len(self._changes)

    def __getitem__(self, place: Any) -> Any:
        rows = range(len(self))[place]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        return self._row_of(self._changes[rows - 1]) if rows else self._header

    def __iter__(self) -> Iterator[Sequence[str]]:
        return chain([self._header], map(self._row_of, self._changes))


def _changes(title: str, changes: Sequence[Change]) -> Listing:
    if not any(change.borderline for change in changes):
        return Listing(title, _Rows(_HEADER, changes, _cells), 3)
    rows = _Rows([*_HEADER, ""], changes, lambda change: [*_cells(change), "borderline" * change.borderline])
    return Listing(title, rows, 3, ends_in_words=True)


def _cells(change: Change) -> list[str]:
    place = place_text(change.xyxy) + ("" if change.judged else " (truth changed)")
    return [change.image, change.label or "-", place, iou_text(change.iou_before), iou_text(change.iou_after)]


def losses_table(title: str, losses: Sequence[Loss]) -> Listing:
    """The borderline ones last."""
    has_scores = any(not math.isnan(loss.score_before) for loss in losses)

    def row_of(loss: Loss) -> list[str]:
        scores = (score_text(loss.score_before), score_text(loss.score_after)) if has_scores else ()
        return [*_cells(loss), *scores, _why(loss)]

    header = [*_HEADER, *["Score before", "after"] * has_scores, "Why"]
    return Listing(title, _Rows(header, sorted(losses, key=attrgetter("borderline")), row_of), 3, ends_in_words=True)


def _why(loss: Loss) -> str:
    words = REASONS[loss.reason]
    if loss.reason == "misread":
        words += f": {quote(loss.text_before)} is now {quote(loss.text_after) if loss.text_after else 'not read'}"
    elif loss.reason == "other_class":
        words += f": {quote(loss.label_after)}"
    return words + " (borderline)" * loss.borderline


def _truth(changes: Sequence[TruthChange]) -> Listing:
    rows = [["Image", "Change", "tp/fp/fn before", "after"]]
    for change in changes:
        runs = ("-" if run is None else "/".join(map(str, run.values())) for run in (change.before, change.after))
        rows.append([change.image, change.change, *runs])
    return Listing("Changed truth", rows, 2)


def _number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.6g}"
