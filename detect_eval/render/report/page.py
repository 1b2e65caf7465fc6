"""Fills the report's template."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from detect_eval import progress
from detect_eval.errors import counted
from detect_eval.matching.error_kinds import FALSE_ALARM_KINDS, MISS_KINDS
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.metrics.intervals import few_images
from detect_eval.metrics.registry import headlines
from detect_eval.metrics.section import figure_at
from detect_eval.render.at_the_cut import whole_name
from detect_eval.render.explanations import SIDES, bias_text, cost_titles
from detect_eval.render.report.curves import Chart, charts
from detect_eval.render.report.explorer import Links, explorer_data
from detect_eval.render.report.matrix import shown_matrix
from detect_eval.render.report.run import Run, Verdict
from detect_eval.render.report.scenes import Album
from detect_eval.render.tables import worst_classes
from detect_eval.text import Report, iou_text, place_text, printable, shown, threshold

_MOST_CLASSES, _MOST_SLICES, _MOST_ROWS = 400, 100, 200
_KINDS = {"fp": FALSE_ALARM_KINDS, "fn": MISS_KINDS}
_SCRIPTS = ("model.js", "scene.js", "gallery.js", "zoom.js", "tables.js", "report.js")


def page(title: str, runs: Mapping[str, Run], verdict: Verdict | None = None, overview: Sequence[Chart] = ()) -> str:
    album = Album(len(runs), max(run.report["inputs"]["images"] for run in runs.values()))
    views = [_view(name, run, album) for name, run in runs.items()]
    progress.report("Writing the report")
    assets = files(__package__) / "assets"
    template = _environment().get_template("page.html")
    return template.render(
        title=title,
        verdict=verdict,
        overview=overview,
        runs=views,
        data={"photos": album.photos, "kinds": {side: list(kinds) for side, kinds in _KINDS.items()}},
        style=Markup((assets / "report.css").read_text("utf-8")),
        script=Markup("\n".join((assets / name).read_text("utf-8") for name in _SCRIPTS)),
    )


def _view(name: str, run: Run, album: Album) -> dict[str, Any]:
    report, settings, data = run.report, run.report["settings"], None
    classes, slices = worst_classes(report.get("classes", {}), _MOST_CLASSES), report.get("slices", {})
    links = Links({}, [None] * len(report.get("suspects", ())))
    if run.explorable is not None:
        data, links = explorer_data(run.explorable, album, classes, report.get("suspects", ()))
    return {
        "name": name,
        "run": run,
        "data": data,
        "links": links,
        "cost_titles": cost_titles(report),
        "figures": _figures(report),
        "prefix": whole_name("", report),
        "classes": classes,
        "labels": run.explorable.labels if run.explorable else {},
        "slices": {key: set(worst_classes(slices[key], _MOST_SLICES)) for key in slices},
        "threshold": threshold(settings["iou"], strict=settings["strict"]),
        "bias": bias_text(report),
        "few_images": few_images(report["inputs"]["images"]),
        "charts": charts(report),
        "matrix": shown_matrix(report["confusion"], run.explorable) if "confusion" in report else None,
    }


def _figures(report: Report) -> dict[str, float | None]:
    """Where there is a cut, those that it leaves alone lead."""
    figures = {
        whole_name(name, report): figure_at(report, name) for name in headlines() if name.partition(".")[0] in report
    }
    return dict(sorted(figures.items(), key=lambda figure: figure[0].startswith(AT_THE_CUT)))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"shown": shown, "counted": counted, "iou": iou_text, "place": place_text}
    environment.globals |= {"MEANINGS": _KINDS, "SIDES": SIDES, "MOST_ROWS": _MOST_ROWS}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
