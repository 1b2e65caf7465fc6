"""A detector's summary. It reads the result's JSON form, so the two cannot disagree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich.text import Text

from detect_eval.data.settings import Settings
from detect_eval.errors import counted
from detect_eval.matching.coco import SIZES
from detect_eval.metrics.counts import Counts
from detect_eval.render import tables
from detect_eval.render.explanations import explanations
from detect_eval.render.tables import RATIOS, cells, headline, table
from detect_eval.text import Report, figure, listed, printable, shortened, shown, threshold

WORST_IMAGES = 5
# Figures that need scores take some of the room.
_MOST_CLASSES, _MOST_CLASSES_WITH_AP, _MOST_CLASSES_ALONE = 6, 4, 12
_AP_COLUMNS = {"coco": ("ap", "ap50", "ap75"), "voc": ("ap", "ap_11")}


@dataclass(frozen=True)
class Summary:
    report: Report  # what ``Result.to_dict`` gives
    sources: tuple[str, str]
    why_classes_are_ignored: str | None
    passes_over_masks: bool
    over_tau: Mapping[float, Counts]
    worst_images: Sequence[tuple[str, int, int, int]]  # name, tp, fp, fn
    compiled: bool


def summary_lines(summary: Summary) -> list[Text]:
    report = summary.report
    return tables.paragraphs(
        tables.warning_lines(report["warnings"]),
        _inputs(summary),
        _counts(report) if "tp" in report else _average_precisions(report),
        [*_areas(report), *_presence(report), *_scored(report)],
        tables.side_by_side(_over_tau(summary), _worst_images(summary) if "tp" in report else []),
        *explanations(report),
    )


def _inputs(summary: Summary) -> list[Text]:
    inputs, settings = summary.report["inputs"], summary.report["settings"]
    gt, pred = inputs["gt"], inputs["pred"]
    ignored = f" and {gt['ignored']:,} ignored" if gt["ignored"] else ""
    truth = f"{counted(gt['objects'], 'object')}{ignored} in {counted(inputs['images'], 'image')}"
    predictions = counted(pred["objects"], "prediction")
    if settings["min_score"] is not None:
        predictions += f" with score >= {settings['min_score']!r}".removesuffix(".0")
    text = settings["match_attribute"]
    kinds = {"box": "boxes", "polygon": "polygons", "mask": "masks"}
    notes = [
        kinds[inputs["geometry"]],
        f"match by {settings['match']}" + (f" and '{shortened(text, 14)}'" if text else ""),
        "JIT on (compiled)" if summary.compiled else "JIT off (plain Python)",
    ]
    if "coco" in summary.report and settings["max_dets"] != Settings.max_dets:
        notes.insert(2, f"COCO's cap {settings['max_dets']:,}")
    lines = [
        *_side("Truth:", truth, gt, summary.sources[0]),
        *_side("Predictions:", predictions, pred, summary.sources[1]),
        f"Mode:        {', '.join(notes)}",
    ]
    if summary.passes_over_masks:
        lines.append("Masks:       not used, as there are boxes too; --geometry mask scores them")
    if summary.why_classes_are_ignored:
        lines.append(f"Classes:     ignored ({summary.why_classes_are_ignored})")
    return list(map(Text, lines + _scores(summary.report)))


def _side(label: str, contents: str, side: Report, source: str) -> list[str]:
    how = [f"read as: {printable(', '.join(side['read_as']))}"] if side["read_as"] else []
    return tables.under_label(label, [f"{contents} ({side['format']}: {printable(source)})", *how])


def _scores(report: Report) -> list[str]:
    settings, remarks = report["settings"], []
    if "coco" in report["left_out"]:
        remarks = [f"no AP or score curves, as {report['left_out']['coco']}"]
    elif report["inputs"]["pred"]["has_scores"]:
        if "confidence" in report:
            best = report["confidence"]["best"]
            remarks = tables.best_lines(best, "--min-score", best["score"], settings)
        if settings["min_score"] is None:
            first, *others = remarks or ["--min-score S drops the weak ones"]
            together = f"every prediction counts; {first}"
            remarks = [together, *others] if len(together) <= 67 else ["every prediction counts", *remarks]
    return tables.under_label("Scores:", remarks)


def _counts(report: Report) -> list[Text]:
    settings, classes, coco = report["settings"], report["classes"], report.get("coco")
    names = ("tp", "fp", "fn", *RATIOS, "accuracy")
    worst = tables.worst_classes(classes, _MOST_CLASSES if coco is None else _MOST_CLASSES_WITH_AP)
    heading = f"At {threshold(settings['iou'], strict=settings['strict'])}"
    rows = [[heading, *names], ["all", *cells(report, names)]]
    rows += [[f"  {name}", *cells(classes[name], names)] for name in worst]
    if len(classes) > 1:
        rows.append(["macro average", *cells(report["macro"], names)])
    lines = table(rows)
    lines[1].stylize("bold")
    lines[-1:-1] = tables.more_classes("with most errors", len(worst), len(classes))
    return lines


def _average_precisions(report: Report) -> list[Text]:
    """Each class's, where the counts have left room for them."""
    columns = [(section, name) for section, names in _AP_COLUMNS.items() if section in report for name in names]
    if not columns:
        return []
    first = report[columns[0][0]]["classes"]
    classes = sorted((name for name in first if first[name]["ap"] is not None), key=lambda name: first[name]["ap"])
    rows = [
        [name, *(shown(report[section]["classes"][name][key]) for section, key in columns)]
        for name in classes[:_MOST_CLASSES_ALONE]
    ]
    if len(rows) < 2:
        return []
    header = ["Class", *(f"{section}.{name}" for section, name in columns)]
    return table([header, *rows]) + tables.more_classes("with the lowest AP", len(rows), len(classes))


def _areas(report: Report) -> list[Text]:
    lines = []
    if "sweep" in report:
        remark = "how complete and tight? F1 over every IoU; gate on it"
        lines.append(headline("sweep.f1_auc", report["sweep"]["f1_auc"], remark))
    if "roc" in report:
        lines.append(
            headline("roc.auc", report["roc"]["auc"], _meaning(report["roc"], report["settings"]["roc_label"]))
        )
    return lines


def _meaning(roc: Report, label: str | None) -> str:
    if label is not None:
        if roc["auc"] is None:
            return f"undefined: '{shortened(label, 20)}' must be both true and false"
        return f"does a tighter fit mean '{shortened(label, 20)}'? 0.5 is no"
    if roc["auc"] is None:
        return "undefined: it needs two images or more, and some shapes"
    return "how far ahead of luck? 0.5 is luck" + (" (size-normalised)" if roc["normalised"] else "")


def _presence(report: Report) -> list[Text]:
    if "presence" not in report:
        return []
    presence = report["presence"]
    area = presence.get("roc", {}).get("auc")
    remark = listed(presence, ("tp", "fp", "fn", "tn")) + ("" if area is None else f"; roc.auc {figure(area)}")
    return [headline("presence.f1", presence["f1"], f"images: {remark}")]


def _scored(report: Report) -> list[Text]:
    settings, lines = report["settings"], []
    if "confidence" in report:
        confidence = report["confidence"]
        rate = f"{settings['fppi']:g} false alarm{'' if settings['fppi'] == 1 else 's'}"
        remark = f"mean miss rate; recall {shown(confidence['recall_at_fppi'])} at {rate} an image"
        lines.append(headline("confidence.lamr", confidence["lamr"], remark))
    if "coco" in report:
        coco = report["coco"]
        for name, kind, others in (("ap", "ap", ("ap50", "ap75")), ("ar100", "ar", ("ar1", "ar10"))):
            by_size = "/".join(shown(coco[f"{kind}_{size}"]) for size in SIZES)
            lines.append(headline(f"coco.{name}", coco[name], f"{listed(coco, others)}; by size (S/M/L) {by_size}"))
    if "voc" in report:
        remark = f"{listed(report['voc'], ['map_11'])}, at {threshold(settings['iou'], strict=settings['strict'])}"
        lines.append(headline("voc.map", report["voc"]["map"], remark))
    return lines


def _over_tau(summary: Summary) -> list[Text]:
    rows = [[f"{tau:g}", *(figure(getattr(at, key)) for key in RATIOS)] for tau, at in summary.over_tau.items()]
    return table([["IoU", *RATIOS], *rows]) if rows else []


def _worst_images(summary: Summary) -> list[Text]:
    rows = [[name, *map(shown, counts)] for name, *counts in summary.worst_images if any(counts[1:])]
    return table([["Worst images", "tp", "fp", "fn"], *rows]) if rows else [Text("No image has an error.")]
