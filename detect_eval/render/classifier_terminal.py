"""A classifier's summary. It reads the result's JSON form, so the two cannot disagree."""

from rich.text import Text

from detect_eval.errors import counted
from detect_eval.render import tables
from detect_eval.render.tables import RATIOS, cells, headline, table
from detect_eval.text import Report, listed, printable, shortened, shown

_MOST_CLASSES = 8


def classifier_lines(report: Report, source: str) -> list[Text]:
    return tables.paragraphs(
        tables.warning_lines(report["warnings"]),
        _inputs(report, source),
        _confusion(report),
        _figures(report),
        _headlines(report),
    )


def _inputs(report: Report, source: str) -> list[Text]:
    settings = report["settings"]
    lines = [f"Truth:       {counted(report['inputs']['examples'], 'example')} ({printable(source)})"]
    if settings["positive"] is not None:
        positives = counted(report["tp"] + report["fn"], "example")
        lines.append(f"Positive:    class {printable(settings['positive'])} ({positives})")
    if settings["threshold"] is not None:
        rule = f"positive where the score is {'>' if settings['strict'] else '>='} {settings['threshold']!r}"
    else:
        rule = (
            "the class with the highest score"
            if report["inputs"]["has_scores"]
            else "as given; no scores, so no curves"
        )
    lines.append(f"Predicted:   {rule}")
    if "best" in report:
        best = report["best"]
        lines += tables.under_label("Best:", tables.best_lines(best, "threshold", best["threshold"], settings))
    return list(map(Text, lines))


def _confusion(report: Report) -> list[Text]:
    if "confusion" not in report or len(report["confusion"]["classes"]) > _MOST_CLASSES:
        return []
    classes, matrix = report["confusion"]["classes"], report["confusion"]["matrix"]
    header = ["Truth \\ predicted", *(shortened(name, min(62 // len(classes) - 2, 20)) for name in classes)]
    return table([header, *([name, *map(shown, row)] for name, row in zip(classes, matrix, strict=True))])


def _figures(report: Report) -> list[Text]:
    classes, beta = report["classes"], report["settings"]["beta"]
    names = ("tp", "fp", "fn", "tn", *RATIOS, *(() if beta == 1 else ("fbeta",)))
    worst = tables.worst_classes(classes, _MOST_CLASSES)
    positive = report["settings"]["positive"]
    if positive is not None and len(classes) <= 2:
        rows = [[positive, *cells(report, names)]]
    else:
        listed_classes = [name for name in classes if name in worst or name == positive]
        rows = [[name, *cells(classes[name], names)] for name in listed_classes]
        rows += [[f"{kind} average", *cells(report[kind], names)] for kind in ("micro", "macro", "weighted")]
    lines = table([["Class", *names], *rows])
    lines[-3:-3] = tables.more_classes("with most errors", len(worst), len(classes))
    return lines


def _headlines(report: Report) -> list[Text]:
    rates = "" if report["settings"]["positive"] is None else f"; {listed(report, ('tpr', 'tnr', 'fpr', 'fnr'))}"
    lines = [headline("accuracy", report["accuracy"], f"share right{rates}")]
    if "roc" in report:
        mean = " (class mean)" if "classes" in report["roc"] else ""
        meaning = f"how often a positive outscores a negative{mean}"
        undefined = "undefined: it needs both positives and negatives"
        lines.append(headline("roc.auc", report["roc"]["auc"], undefined if report["roc"]["auc"] is None else meaning))
        lines.append(headline("pr.ap", report["pr"]["ap"], f"average precision{mean}"))
        remark = report["left_out"].get("log_loss", "how good are the probabilities? 0 is perfect")
        lines.append(headline("log_loss", report.get("log_loss"), remark))
    return lines
