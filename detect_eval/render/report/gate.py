"""What the report says of a gate: what failed, and what changed since the baseline."""

import io
import math
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from detect_eval.analysis.changes import Change, Changes
from detect_eval.analysis.figures import follows_the_cut, is_of_slices
from detect_eval.analysis.located import Listed
from detect_eval.analysis.losses import REASONS
from detect_eval.arrays import Ints
from detect_eval.errors import counted
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.report import warnings_of
from detect_eval.gating.checks import FAILED, NOT_JUDGED, PASSED, Check
from detect_eval.gating.gate import Gated
from detect_eval.gating.judgement import Judgement
from detect_eval.gating.tolerances import LOST, OF_EACH_TRACK
from detect_eval.metrics.metric import matched
from detect_eval.metrics.tracks import TRACKS
from detect_eval.render.gating import report as said
from detect_eval.render.gating.before_after import around, images_of
from detect_eval.render.report.choice import examples_among, in_turns
from detect_eval.render.report.links import Links
from detect_eval.render.report.run import Card, News, Run, run_of
from detect_eval.render.report.table import MOST_ROWS, Table
from detect_eval.render.tables import Listing

TONES = {FAILED: "bad", NOT_JUDGED: "doubtful", PASSED: "good"}

_MOST_CARDS, _MOST_WITH_EXAMPLES, _FIRST_FEW = 6, 30, 12
_WIDEST_PICTURE = 1400
_TITLES = {"lost": "Lost", "looser": "Looser", "new": "New false alarms", "gained": "Gained"}
_HARMS = {
    "lost": ("object is lost", "objects are lost"),
    "looser": ("object fits more loosely", "objects fit more loosely"),
    "new": ("false alarm is new", "false alarms are new"),
}
# The errors that spoil a figure, by the end of its name.
_SIDES = {"fp": "fp", "precision": "fp", "fppi": "fp", "fn": "fn", "tp": "fn", "recall": "fn"}


@dataclass(frozen=True)
class GateView:
    headline: str
    tone: str
    remarks: Sequence[str]
    failures: Sequence[Card]
    checks: Table
    changes: Mapping[str, Table]  # by the kind of news
    changed_truth: Table | None
    tracks: Table | None
    frames: Sequence[tuple[str, str]]  # what happens to a track, and a picture of it as an address


def gate_run(gated: Gated, evaluation: Evaluation) -> Run:
    # A gate judges these very images, so how far others might differ is beside its point.
    run = run_of(gated.compared or evaluation, needs_counts=True, with_intervals=False)
    if gated.changes is not None:
        run = replace(run, changes=gated.changes, news=_news(gated.judgement, gated.changes))
    run = replace(
        run, failures=[_failure(check, run, gated.judgement) for check in _failed(gated.judgement)[:MOST_ROWS]]
    )
    cards = run.failures[:_MOST_WITH_EXAMPLES]
    examples = in_turns(examples_among(_images_of(card, run)) for card in cards if card.kind)
    changed = {news.kind: list(dict.fromkeys(run.image[news.rows].tolist())) for news in run.news}
    # After the first few, gains and what only loosened must not crowd out what is lost or new.
    first = in_turns(images if kind in ("lost", "new") else images[:_FIRST_FEW] for kind, images in changed.items())
    examples = [*images_of(evaluation, gated.judgement.worse_tracks[:MOST_ROWS]), *examples]
    return replace(run, leading_images=list(dict.fromkeys([*examples, *first, *in_turns(changed.values())])))


def gate_view(gated: Gated, run: Run, links: Links) -> GateView:
    gate = gated.shareable
    both = zip(gated.judgement.warnings, gate.warnings, strict=True)
    warnings = (shared for text, shared in both if text not in warnings_of(run.shown.uncut))
    return GateView(
        said.verdict(gate),
        TONES[gate.status],
        [run.rounded(remark) for remark in (*gate.not_judged, *warnings, gate.advice) if remark],
        run.failures[:_MOST_CARDS],
        _checks(gate, run, links),
        {news.kind: _listed(news, links) for news in run.news},
        Table(said.truth_table(gate)) if gate.changed_truth else None,
        _tracks(gate, run, links) if gate.worse_tracks else None,
        _frames_around(gate, run),
    )


def gates_table(gates: Mapping[str, Gated], links: Mapping[str, Links]) -> Table:
    """Every gate, also those that passed and those that have no run to show."""
    judged = {name: gates[name].shareable for name in worst_first(gates)}
    rows = [[name, " ".join([f"{said.verdict(gate)}.", *gate.not_judged])] for name, gate in judged.items()]
    return Table(
        Listing("", [["Gate", "Verdict"], *rows], 2),
        links=[links[name].to_run() if name in links else "" for name in judged],
        tones=[TONES[gate.status] for gate in judged.values()],
    )


def worst_first(gates: Mapping[str, Gated]) -> list[str]:
    return sorted(gates, key=lambda name: list(TONES).index(gates[name].judgement.status))


def _failed(gate: Judgement) -> list[Check]:
    """The loss of objects first, as it is the plainest."""
    return sorted((check for check in gate.checks if check.status == FAILED), key=lambda check: check.figure != LOST)


def _news(gate: Judgement, changes: Changes) -> list[News]:
    """The lists that made a check fail come first, and in each the changes that count."""
    lists = {
        "lost": (gate.lost, changes.lost),
        "looser": (gate.looser, changes.looser),
        "new": (gate.new_false_alarms, len(changes.after.ids) + changes.new_false_alarms),
        "gained": (gate.gained, changes.gained),
    }
    found = []
    for kind, (given, rows) in lists.items():
        if given:
            listed = Listed.of(Change, given)
            keys = [changes.after.decisions.missed[rows[listed.origins]]] if kind == "looser" else []
            listed = listed[np.lexsort([*keys, ~listed.columns["judged"], listed.columns["borderline"]])]
            found.append(News(kind, listed, rows[listed.origins]))
    blamed = set(map(_news_behind, _failed(gate)))
    return sorted(found, key=lambda news: ("changed" if news.kind == "looser" else news.kind) not in blamed)


def _news_behind(check: Check) -> str:
    return "lost" if check.figure == LOST else {"fp": "new", "fn": "lost", "": "changed"}[_side(check)]


def _side(check: Check) -> str:
    return _SIDES.get(check.figure.rpartition(".")[2], "")


def _class_of(check: Check, run: Run) -> str:
    """A class's name may hold dots."""
    parts = check.figure.partition("classes.")[2].split(".")
    names = (".".join(parts[:end]) for end in reversed(range(1, len(parts))))
    return next((name for name in names if name in run.labels), "")


def _tracks(gate: Judgement, run: Run, links: Links) -> Table:
    shown = gate.worse_tracks[:MOST_ROWS]
    addresses = [
        links.to_event(own.sequence, own.track, own.frame) or links.to_image(run.image_names[image])
        for own, image in zip(shown, images_of(run.shown, shown), strict=True)
    ]
    return Table(said.tracks_table(gate.worse_tracks), links=addresses, linked=3)


def _frames_around(gate: Judgement, run: Run) -> list[tuple[str, str]]:
    found = []
    for change in gate.worse_tracks[:_MOST_CARDS] if run.shown.can_be_drawn else ():
        picture, data = around(run.shown.uncut, change), io.BytesIO()
        picture.thumbnail((_WIDEST_PICTURE, _WIDEST_PICTURE))
        picture.save(data, "JPEG", quality=80)
        found.append((said.track_sentence(change), f"data:image/jpeg;base64,{b64encode(data.getvalue()).decode()}"))
    return found


def _failure(check: Check, run: Run, gate: Judgement) -> Card:
    if gate._is_of_tracks and check.figure in OF_EACH_TRACK:
        tracks = "; ".join(map(said.track_sentence, said.tracks_behind(check, gate)[:_MOST_CARDS]))
        return Card(f"{check.figure} is {said.outcome(check)}, and must be {said.expectation(check)}: {tracks}.")
    if check.figure == LOST:
        return Card(_losses(next(news.changes for news in run.news if news.kind == "lost"), int(check.value)), "lost")
    sentence = f"{check.figure} is {said.outcome(check)}, and must be {said.expectation(check)}."
    if is_of_slices(check.figure) or check.figure.startswith(f"{TRACKS.name}.") or not run.is_explorable:
        return Card(sentence)
    name, behind, errors = _class_of(check, run), _news_behind(check), _side(check) or "errors"
    if run.shown is not run.shown.uncut and follows_the_cut(check.figure):
        return Card(f"{sentence} That counts the predictions under the cut too.", errors, name, is_uncut=True)
    harms = {kind: len(rows) for kind, rows in _harms(run, behind, name).items() if len(rows)}
    if math.isnan(check.baseline) or not harms:
        return Card(sentence, errors, name)
    causes = ", ".join(counted(count, *_HARMS[kind]) for kind, count in harms.items())
    return Card(f"{sentence} Since the baseline, {causes}.", behind, name)


def _losses(lost: Listed[Change], counting: int) -> str:
    reasons = Counter(lost.columns["reason"][lost.columns["judged"]][:counting])
    why = ", ".join(f"{count:,} {REASONS[key]}" for key, count in reasons.most_common())
    others = f" Another {len(lost) - counting:,}, borderline or with a changed truth, did not count."
    sentence = f"Since the baseline, {counted(counting, *_HARMS['lost'])}. The predictions: {why}."
    return sentence + others * (len(lost) > counting)


def _harms(run: Run, kind: str, of_class: str) -> dict[str, Ints]:
    """The rows that were judged, of the lists that this filter of the gallery leaves."""
    lists = (news for news in run.news if news.kind in _HARMS and kind in (news.kind, "changed"))
    judged = {news.kind: news.rows[news.changes.columns["judged"]] for news in lists}
    return {own: rows[run.label[rows] == run.labels[of_class]] if of_class else rows for own, rows in judged.items()}


def _images_of(card: Card, run: Run) -> Ints:
    """That of each shape which the card is about."""
    if harms := _harms(run, card.kind, card.of_class):
        return run.image.take(np.concatenate(list(harms.values())))
    outcomes, decisions = matched(run.shown.uncut if card.is_uncut else run.shown)
    sides = {"fn": (outcomes.objects, decisions.missed), "fp": (outcomes.predictions, decisions.false_alarm)}
    images: list[Ints] = [
        side.image[is_wrong & (side.label == run.labels[card.of_class] if card.of_class else True)]
        for name, (side, is_wrong) in sides.items()
        if card.kind in (name, "errors")
    ]
    return np.concatenate(images)


def _checks(gate: Judgement, run: Run, links: Links) -> Table:
    """What failed comes first."""
    tones = {said.STATUS_WORDS[status]: tone for status, tone in TONES.items()}
    (_, *header), *rows = said.check_table(gate).rows
    rows.sort(key=lambda row: [*tones, row[0]].index(row[0]))
    cards = dict(zip(map(said.rule_for_one, _failed(gate)), run.failures, strict=False))
    leading = {rule: links.to_failure(card) for rule, card in cards.items() if card.of_class in links.classes}
    return Table(
        Listing("Checks", [["Status", *header], *rows], 4),
        links=[leading.get(rule, "") for _, rule, *_ in rows],
        linked=1,
        tones=[tones.get(status, "") for status, *_ in rows],
    )


def _listed(news: News, links: Links) -> Table:
    listing = (said.losses_table if news.kind == "lost" else said.changes_table)(_TITLES[news.kind], news.changes)
    return Table(listing, links=[links.to_row(row, news.kind) for row in news.rows[:MOST_ROWS].tolist()])
