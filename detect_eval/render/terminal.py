"""A detector's summary. It reads the result's JSON form, so the two cannot disagree."""

import textwrap
from collections.abc import Sequence
from typing import Any

from rich.text import Text

from detect_eval.analysis.figures import scale_of
from detect_eval.data.paths import without_roots
from detect_eval.data.settings import USUAL_CAP
from detect_eval.errors import Spell, as_flags, counted, option
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.metrics.counts import worst_images
from detect_eval.metrics.metric import Metric
from detect_eval.metrics.registry import METRICS, leading
from detect_eval.metrics.section import EVERY_CLASS, figure_at
from detect_eval.metrics.sweep import counts_for_the_summary
from detect_eval.render import tables
from detect_eval.render.at_the_cut import FLATTERING, cut_in_words, is_chosen_here, shown_report, whole_name
from detect_eval.render.explanations import explanations
from detect_eval.render.reading import loosely_read, read_counts, wrong_reads
from detect_eval.render.tables import RATIOS, WIDTH, cells, headline, table
from detect_eval.render.tracks import track_tables
from detect_eval.render.video import lost_tracks
from detect_eval.text import Report, criterion, figure, printable, score_text, shortened, shown

_WORST_IMAGES = 5
# Figures that need scores take some of the room.
_MOST_CLASSES, _MOST_CLASSES_WITH_AP, _MOST_CLASSES_ALONE = 6, 4, 12
_A_SCREENFUL = 30
_MOST_MISREADS, _LONGEST_TEXT = 20, 32


def summary_lines(run: Evaluation, report: Report, sources: Sequence[str], spell: Spell = as_flags) -> list[Text]:
    """``report`` is the run's, with its options spelled the same way."""
    kept = run.shown
    report = shown_report(report, kept)
    first = leading(report)
    if kept is run:
        counts = _counts(report) if "tp" in report else _of_each_class(run, report)
        # What the truth or the user calls for comes before the counts.
        own = sorted((metric for metric in run.metrics if metric.class_columns), key=lambda metric: metric is not first)
        own = [] if all(metric.by_default and metric.is_protocol for metric in own) else own
        figures = [_headlines(own, report), counts, _headlines([m for m in run.metrics if m not in own], report)]
    else:
        over_all = [metric for metric in run.metrics if not metric.follows_the_cut]
        figures = [
            _headlines(sorted(over_all, key=lambda metric: (metric is not first, not metric.ranks_by)), report),
            _cut(run, spell),
            _counts_at_the_cut(report),
            _headlines([metric for metric in METRICS.values() if metric.follows_the_cut], report),
        ]
    return tables.paragraphs(
        tables.warning_lines(report["warnings"]),
        _inputs(run, report, sources, spell),
        *_reading(report, spell),
        figures[0],
        *track_tables(report),
        *figures[1:],
        lost_tracks(report),
        tables.side_by_side(_over_tau(kept), _worst_images(kept) if "tp" in report else []),
        *explanations(report),
        spell=spell,
    )


def _inputs(run: Evaluation, report: Report, sources: Sequence[str], spell: Spell) -> list[Text]:
    inputs, settings = report["inputs"], report["settings"]
    gt, pred = inputs["gt"], inputs["pred"]
    ignored = f" and {gt['ignored']:,} ignored" if gt["ignored"] else ""
    truth = f"{counted(gt['objects'], 'object')}{ignored} in {counted(inputs['images'], 'image')}"
    truth += f" of {counted(inputs['sequences'], 'sequence')}" if "sequences" in inputs else ""
    predictions = counted(pred["objects"], "prediction")
    if settings["min_score"] is not None:
        predictions += f" with score >= {settings['min_score']!r}".removesuffix(".0")
    text = settings["match_attribute"]
    rule = "text" if run.plan.shapes.by_text else settings["match"].replace("iou", run.similarity.short.lower())
    notes = [
        run.similarity.plural,
        f"match by {rule}" + (f" and '{shortened(text, 14)}'" if text and text != rule else ""),
        "JIT off (plain Python)" if run.runtime.jit == "off" else "JIT on (compiled)",
    ]
    if "coco" in report and run.options.settings.max_dets not in (None, USUAL_CAP):
        notes.insert(2, f"COCO's cap {settings['max_dets']:,}")
    lines = [
        *_side("Truth:", truth, gt, sources[0]),
        *_side("Predictions:", predictions, pred, sources[1]),
        f"Mode:        {', '.join(notes)}",
    ]
    if run.plan.shapes.passes_over_masks:
        lines.append(f"Masks:       not used, as there are boxes too; {option('geometry', 'mask')} scores them")
    if run.plan.shapes.passes_over_keypoints:
        lines.append(f"Keypoints:   not used, as there are boxes too; {option('geometry', 'keypoints')} scores them")
    if why := report["left_out"].get(protocol := run.paired.truth.protocol):
        lines += tables.under_label("Protocol:", [f"no {protocol}.*, as {printable(why)}"])
    if run.plan.shapes.by_text:
        lines.append(f"Shapes:      no figure of them, as {run.plan.shapes.why_by_text}")
    if run.plan.classes.why_ignored:
        lines.append(f"Classes:     ignored ({run.plan.classes.why_ignored})")
    return list(map(Text, lines + _scores(report, spell)))


def _side(label: str, contents: str, side: Report, source: str) -> list[str]:
    how = [f"read as: {printable(', '.join(side['read_as']))}"] if side["read_as"] else []
    return tables.under_label(label, [f"{contents} ({side['format']}: {printable(source)})", *how])


def _scores(report: Report, spell: Spell) -> list[str]:
    settings, remarks = report["settings"], []
    if "confidence" in report["left_out"]:
        remarks = [f"no AP or score curves, as {report['left_out']['confidence']}"]
    elif report["inputs"]["pred"]["has_scores"] and "score" not in report:
        if "confidence" in report:
            best = report["confidence"]["best"]
            remarks = list(map(spell, tables.best_lines(best, "min_score", best["score"], settings)))
        elif "cut" in report and report["cut"]["score"] is None and settings["limit"]:
            remarks = [f"no cut gives {' and '.join(settings['limit'])}"]
        if settings["min_score"] is None:
            first, *others = remarks or [spell(f"{option('min_score', 'S')} drops the weak ones")]
            together = f"every prediction counts; {first}"
            remarks = [together, *others] if len(together) <= 67 else ["every prediction counts", *remarks]
    return tables.under_label("Scores:", remarks)


def _reading(report: Report, spell: Spell) -> list[list[Text]]:
    if "reading" not in report:
        return []
    rows, classes = read_counts(report).rows, len(report["reading"]["classes"])
    counts = table(rows[: 2 + _MOST_CLASSES_ALONE])
    counts[1].stylize("bold")
    counts += tables.more_classes("least read", _MOST_CLASSES_ALONE, classes)
    lists = (
        tables.aligned(listing.rows, listing.texts)
        + tables.more_classes("that come first", len(listing.rows) - 1, total, listing.title.lower())
        for listing, total in wrong_reads(report, _MOST_MISREADS, _LONGEST_TEXT)
    )
    return [[*counts, *map(Text, textwrap.wrap(loosely_read(report, spell), WIDTH, break_on_hyphens=False))], *lists]


def _counts(report: Report) -> list[Text]:
    classes, names = report["classes"], ("tp", "fp", "fn", *RATIOS, "accuracy")
    worst = tables.worst_classes(classes, _MOST_CLASSES if leading(report) is None else _MOST_CLASSES_WITH_AP)
    rows = [[f"At {criterion(report)}", *names], ["all", *cells(report, names)]]
    rows += [[f"  {name}", *cells(classes[name], names)] for name in worst]
    return _with_macro_average(rows, report)


def _with_macro_average(rows: list[list[str]], report: Report) -> list[Text]:
    """The rows are a header, all classes together, and then the worst of them."""
    classes, macro = len(report["classes"]), ["macro average", *cells(report["macro"], rows[0][1:])]
    lines = table([*rows, macro] if classes > 1 else rows)
    lines[1].stylize("bold")
    lines[-1:-1] = tables.more_classes("with most errors", len(rows) - 2, classes)
    return lines


def _cut(run: Evaluation, spell: Spell) -> list[Text]:
    others = spell(f"{option('cut', 'S')} sets your own, and {option('cut', 'none')} counts all")
    remarks = [cut_in_words(run), *[FLATTERING, others] * is_chosen_here(run)]
    lines = (line for remark in remarks for line in textwrap.wrap(remark, WIDTH - tables.LABEL, break_long_words=False))
    return list(map(Text, tables.under_label("Cut:", lines)))


def _counts_at_the_cut(report: Report) -> list[Text]:
    """Between each class's AP and its own best score, as far as they were computed."""
    classes, names, first = report["classes"], ("tp", "fp", "fn", *RATIOS), leading(report)
    ranks_by = [first.ranks_by] if first and first.ranks_by else []

    def row(title: str, counts: Report, name: str | None) -> list[str]:
        def own(section: str) -> list[Report]:
            return (
                [report[section] if name is None else report[section]["classes"].get(name, {})]
                if section in report
                else []
            )

        best = (score_text(part["best"]["score"]) for part in own("confidence"))
        return [title, *([shown(first.lead_in(report, name))] if first else []), *cells(counts, names), *best]

    header = [
        f"At {criterion(report)}",
        *ranks_by,
        *names,
        *["best cut"] * ("confidence" in report),
    ]
    worst = tables.worst_classes(classes, _A_SCREENFUL)
    rows = [header, row("all", report, None), *(row(f"  {name}", classes[name], name) for name in worst)]
    return _with_macro_average(rows, report)


def _of_each_class(run: Evaluation, report: Report) -> list[Text]:
    """Where the counts have left room. The leading figure comes first, and orders them."""
    metrics = sorted(run.metrics, key=lambda metric: metric is not leading(report))
    columns = [(metric.name, name) for metric in metrics for name in metric.class_columns]
    if not columns:
        return []
    (section, key), *_ = columns
    first = {name: own[key] for name, own in report[section]["classes"].items() if own[key] is not None}
    better = scale_of(f"{section}.{EVERY_CLASS}{key}").better
    classes = sorted(first, key=lambda name: better * first[name])
    rows = [
        [name, *(shown(report[section]["classes"].get(name, {}).get(key)) for section, key in columns)]
        for name in classes[:_MOST_CLASSES_ALONE]
    ]
    if len(rows) < 2:
        return []
    header = ["Class", *(f"{section}.{name}" for section, name in columns)]
    return table([header, *rows]) + tables.more_classes("that do worst", len(rows), len(classes))


def _headlines(metrics: Sequence[Metric[Any]], report: Report) -> list[Text]:
    """The counts have a table instead."""
    remarks: dict[str, str] = {}
    for metric in (metric for metric in metrics if metric.name in report):
        remarks |= metric.remarks(report) if metric.remarks else dict.fromkeys(metric.headlines, "")
    names = {name: whole_name(name, report) for name in remarks}
    width = max(map(len, names.values()), default=0)
    return [headline(names[name], figure_at(report, name), remark, width) for name, remark in remarks.items()]


def _over_tau(run: Evaluation) -> list[Text]:
    over_tau = counts_for_the_summary(run)
    rows = [[f"{tau:g}", *(figure(getattr(at, key)) for key in RATIOS)] for tau, at in over_tau.items()]
    return table([[run.similarity.short, *RATIOS], *rows]) if rows else []


def _worst_images(run: Evaluation) -> list[Text]:
    worst, names = worst_images(run), without_roots(run.paired.truth.images.names)
    columns = (column[:_WORST_IMAGES].tolist() for column in (worst.image, worst.tp, worst.fp, worst.fn))
    rows = [[names[image], *map(shown, counts)] for image, *counts in zip(*columns, strict=True) if any(counts[1:])]
    return table([["Worst images", "tp", "fp", "fn"], *rows]) if rows else [Text("No image has an error.")]
