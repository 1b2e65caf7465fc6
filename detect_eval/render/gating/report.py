"""What a gate's report says. The terminal, Markdown and JUnit each lay it out in their own way."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from detect_eval.analysis.changes import Change, borderline_among
from detect_eval.analysis.figures import is_of_slices
from detect_eval.analysis.located import Listed
from detect_eval.analysis.losses import REASONS, Loss
from detect_eval.arrays import rounded_down
from detect_eval.errors import counted, quote
from detect_eval.gating.checks import ACCEPTED, FAILED, NOT_JUDGED, PASSED, Check
from detect_eval.gating.judgement import Judgement
from detect_eval.gating.tolerances import LOST, NEW_BREAKS, NEW_SWITCHES
from detect_eval.gating.track_changes import BREAK, SWITCH, TrackChange
from detect_eval.render.tables import Listing
from detect_eval.text import contrasted, each_as, figure, place_texts, score_text

STATUS_WORDS = {PASSED: "passed", FAILED: "FAILED", NOT_JUDGED: "NOT JUDGED", ACCEPTED: "accepted"}
TEXT_COLUMN, TRACK_COLUMN = "Text", "Track"
_TRACK_VERBS = {SWITCH: "switches", BREAK: "breaks", LOST: "is lost"}
_MOST_LOOSER, _LONGEST_TEXT = 10, 60


def verdict(judgement: Judgement, naming: Callable[[str], str] = str) -> str:
    """``naming`` gets the words that hold users' names."""
    numbers = [
        (judgement.lost, "object lost", "objects lost"),
        (judgement.new_false_alarms, "new false alarm", "new false alarms"),
        (judgement.gained, "object gained", "objects gained"),
        (judgement.gone_false_alarms, "false alarm gone", "false alarms gone"),
    ]
    failed = sum(check.status == FAILED for check in judgement.checks)
    parts = [f"{failed:,} of {counted(len(judgement.checks), 'check')}"] if failed else []
    parts += [", ".join(_how_many(*number) for number in numbers if number[0])]
    parts += [_tracks_in_short(judgement.worse_tracks, naming)]
    word = "UPDATED" if judgement.updated else STATUS_WORDS[judgement.status].upper()
    return ": ".join(filter(None, (word, "; ".join(filter(None, parts)))))


def _tracks_in_short(changes: Sequence[TrackChange], naming: Callable[[str], str]) -> str:
    """The first by its name, as a summary may show no more than this line."""
    firm = [own for own in changes if not own.borderline]
    count = len({(own.sequence, own.label, own.track) for own in firm or changes})
    if not firm:
        return f"{counted(count, 'track')} worse (borderline)" * bool(count)
    return naming(track_sentence(firm[0])) + f", and {counted(count - 1, 'more track is', 'more tracks are')} worse" * (
        count > 1
    )


def _first_wrong(own: TrackChange) -> int:
    return own.missed_from if own.change == BREAK and own.missed_from is not None else own.frame


def track_sentence(own: TrackChange) -> str:
    frame = _first_wrong(own)
    where = f"at frame {frame}" if own.until is None else f"in frames {frame} to {own.until}"
    return f"track {quote(own.track)} of {quote(own.sequence)} {_TRACK_VERBS[own.change]} {where}"


def tracks_behind(check: Check, judgement: Judgement) -> list[TrackChange]:
    """A new break also shows where objects are lost."""
    kinds = {LOST: (LOST, BREAK), NEW_SWITCHES: (SWITCH,), NEW_BREAKS: (BREAK,)}.get(check.figure, ())
    return [own for own in judgement.worse_tracks if own.change in kinds]


def tracks_table(changes: Sequence[TrackChange]) -> Listing:
    rows = [["Sequence", "Class", TRACK_COLUMN, "Frame", "What happens"]]
    for own in changes:
        ids = f"id {quote(own.from_id)} becomes {quote(own.to_id)}"
        frame = _first_wrong(own)
        if own.change == LOST:
            words = f"found in {own.after:,} of its frames, and in {own.before:,} before"
        elif own.until is not None:
            words = f"{own.after:,} times in all, and {own.before:,} before"
        else:
            words = f"found again in frame {own.frame}" if own.change == BREAK else ids
        frames = str(frame) if own.until is None else f"{frame} to {own.until}"
        words = f"{_TRACK_VERBS[own.change]}: {words}" + " (borderline)" * own.borderline
        rows.append([own.sequence, own.label or "-", str(own.track), frames, words])
    return Listing("Tracks that got worse", rows, 3, ends_in_words=True)


def _how_many(changes: Sequence[Change], one: str, many: str) -> str:
    borderline = borderline_among(changes)
    share = "" if not borderline else " (borderline)" if borderline == len(changes) else f" ({borderline:,} borderline)"
    return counted(len(changes), one, many) + share


def check_table(judgement: Judgement) -> Listing:
    """A rule that holds for every class takes one row."""
    rows = [["", "Rule", "Expected", "Got"]]
    for rule, group in groupby(judgement.checks, key=lambda check: check.rule):
        checks = list(group)
        others = [check for check in checks if check.status != PASSED]
        if len(checks) > 1 and not others:
            parts = "slices" if is_of_slices(rule) else "sequences" if ".sequences.*." in rule else "classes"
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
    found = [losses_table("Lost", judgement.lost, judgement._measure)] if judgement.lost else []
    found += [changes_table(title, changes, judgement._measure) for title, changes in kinds.items() if changes]
    found += [tracks_table(judgement.worse_tracks)] if judgement.worse_tracks else []
    return [*found, truth_table(judgement)] if judgement.changed_truth else found


class ChangeRows(Sequence[Sequence[str]]):
    """A header and a row for each change. Only those that are read are worded, as most reports show the first few."""

    def __init__(self, header: Sequence[str], changes: Listed[Change], word: Callable[[Any], list[list[str]]]) -> None:
        self._header, self._changes, self._word = header, changes, word

    def columns(self, most: int | None = None) -> list[list[str]]:
        return [[title, *cells] for title, cells in zip(self._header, self._word(self._changes[:most]), strict=True)]

    def __len__(self) -> int:
        return 1 + len(self._changes)

    def __getitem__(self, place: Any) -> Any:
        if place == 0:
            return self._header
        wanted = np.arange(len(self))[place]
        rows = list(zip(*self.columns(int(wanted.max(initial=0))), strict=True))
        return [rows[row] for row in wanted] if wanted.ndim else rows[wanted]

    def __iter__(self) -> Iterator[Sequence[str]]:
        return zip(*self.columns(), strict=True)


def changes_table(title: str, given: Sequence[Change], measure: str = "IoU") -> Listing:
    def with_notes(changes: Listed[Change]) -> list[list[str]]:
        return [*_cells(changes), ["borderline" * marked for marked in changes.columns["borderline"].tolist()]]

    changes = Listed.of(Change, given)
    if not borderline_among(changes):
        return Listing(title, ChangeRows(_header(changes, measure), changes, _cells), 3)
    return Listing(title, ChangeRows([*_header(changes, measure), ""], changes, with_notes), 3, ends_in_words=True)


def _are_texts(changes: Listed[Change]) -> bool:
    """Without places, and so without IoUs."""
    return bool(np.isnan(changes.columns["xyxy"][:1]).any())


def _header(changes: Listed[Change], measure: str) -> list[str]:
    own = [TEXT_COLUMN] if _are_texts(changes) else ["Place (xyxy)", f"{measure} before", "after"]
    return ["Image", "Class", *own]


def _cells(changes: Listed[Change]) -> list[list[str]]:
    columns, are_texts = changes.columns, _are_texts(changes)
    places = [quote(text) if text else "-" for text in columns["text"]] if are_texts else place_texts(columns["xyxy"])
    for row in np.flatnonzero(np.logical_not(columns["judged"])).tolist():
        places[row] += " (truth changed)"
    keys = () if are_texts else ("iou_before", "iou_after")
    ious = (each_as(figure, rounded_down(columns[key].astype(float), 3)).tolist() for key in keys)
    return [columns["image"].tolist(), [label or "-" for label in columns["label"].tolist()], places, *ious]


def losses_table(title: str, given: Sequence[Change], measure: str = "IoU") -> Listing:
    """The borderline ones last."""

    def cells(losses: Listed[Change]) -> list[list[str]]:
        scores = (
            each_as(score_text, losses.columns[key]).tolist() for key in ["score_before", "score_after"] * has_scores
        )
        return [*_cells(losses), *scores, reasons(losses)]

    losses: Listed[Change] = Listed.of(Loss, given)
    has_scores = not np.isnan(losses.columns["score_before"].astype(float)).all()
    header = [*_header(losses, measure), *["Score before", "after"] * has_scores, "Why"]
    rows = ChangeRows(header, losses[np.argsort(losses.columns["borderline"], kind="stable")], cells)
    return Listing(title, rows, 3, ends_in_words=True)


def reasons(losses: Listed[Change]) -> list[str]:
    keys = "reason", "label_after", "text_before", "text_after", "borderline"
    return list(map(_why, *(losses.columns[key].tolist() for key in keys)))


def _why(reason: str, label: str | None, text_before: str | None, text_after: str | None, borderline: bool) -> str:
    words = REASONS[reason]
    if reason == "misread":
        then, now = contrasted(text_before or "", text_after or "", _LONGEST_TEXT)
        words += f": '{then}' is now " + (f"'{now}'" if text_after else "not read")
    elif reason == "other_class":
        words += f": {quote(label)}"
    return words + " (borderline)" * borderline


def truth_table(judgement: Judgement) -> Listing:
    rows = [["Sequence" if judgement._is_of_tracks else "Image", "Change", "tp/fp/fn before", "after"]]
    for change in judgement.changed_truth:
        runs = ("-" if run is None else "/".join(map(str, run.values())) for run in (change.before, change.after))
        rows.append([change.image, change.change, *runs])
    return Listing("Changed truth", rows, 2)


def _number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.6g}"
