"""Fills the report's template."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from detect_eval import progress
from detect_eval.analysis.figures import scale_of
from detect_eval.errors import counted
from detect_eval.matching.error_kinds import FALSE_ALARM_KINDS, MISS_KINDS
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.metrics.intervals import Sample
from detect_eval.metrics.registry import METRICS, headlines, leading
from detect_eval.metrics.section import figure_at
from detect_eval.render.at_the_cut import whole_name
from detect_eval.render.explanations import SIDES, bias_text, cost_titles
from detect_eval.render.reading import loosely_read, read_counts, wrong_reads
from detect_eval.render.report.curves import Chart, Curves
from detect_eval.render.report.explorer import Explorer, explorers
from detect_eval.render.report.links import Links
from detect_eval.render.report.matrix import ShownMatrix, shown_matrix
from detect_eval.render.report.run import Run
from detect_eval.render.report.scenes import Album
from detect_eval.render.report.table import MOST_ROWS, Table
from detect_eval.render.report.tracks import events_shown, tracks_view
from detect_eval.render.report.video import video_tables
from detect_eval.render.tables import Listing, cells, worst_classes
from detect_eval.text import Report, criterion, in_terms_of, iou_text, measure_of, place_text, printable, shown

_MOST_CLASSES, _MOST_SLICES, _LONGEST_TEXT = 400, 100, 200
_KINDS = {"fp": FALSE_ALARM_KINDS, "fn": MISS_KINDS}
_SCRIPTS = (
    "address",
    "model",
    "scene",
    "gallery",
    "changes",
    "curves",
    "tables",
    "stage",
    "zoom",
    "timelines",
    "clip",
    "report",
)


class Page:
    def __init__(self, sets: Sequence[Mapping[str, Run]]) -> None:
        """Each set has the runs on the same images, by their names."""
        runs = {name: run for own in sets for name, run in own.items()}
        self._runs, tracked = runs, {name: run for name, run in runs.items() if "tracks" in run.report}
        images = max((len(run.image_ids) for run in runs.values()), default=0)
        self._album = Album(len(sets), images, has_close_ups=bool(tracked))
        matrices = {name: shown_matrix(run) for name, run in runs.items() if "confusion" in run.report}
        cells = {name: matrices[name].cells if name in matrices else {} for name in runs}
        explored: dict[str, Explorer] = {}
        for own in sets:
            if all(run.is_explorable for run in own.values()):
                found = explorers(list(own.values()), [list(cells[name]) for name in own], self._album)
                explored |= zip(own, found, strict=True)
        self.links = {name: Links(name) for name in runs}
        self.links |= {name: explorer.links(name, cells[name]) for name, explorer in explored.items()}
        self._tracks = {name: tracks_view(run, self._album, len(tracked)) for name, run in tracked.items()}
        for name, own_tracks in self._tracks.items():
            self.links[name] = replace(self.links[name], events=events_shown(own_tracks["data"]))
        self._views = [self._view(name, explored.get(name), matrices.get(name)) for name in runs]

    def html(self, title: str, **parts: object) -> str:
        """``parts`` are those that only a comparison or gates have."""
        progress.report("Writing the report")
        assets = files(__package__) / "assets"
        template = _environment().get_template("page.html")
        return template.render(
            {"comparison": None, "gates": {}, "all_gates": None, **parts},
            title=title,
            runs=self._views,
            data={"photos": self._album.photos, "kinds": {side: [*own.items()] for side, own in _KINDS.items()}},
            style=Markup((assets / "report.css").read_text("utf-8")),
            script=Markup("\n".join((assets / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)),
        )

    def _view(self, name: str, explorer: Explorer | None, matrix: ShownMatrix | None) -> dict[str, Any]:
        run, links, data = self._runs[name], self.links[name], None
        report = run.report
        classes, slices = worst_classes(report.get("classes", {}), _MOST_CLASSES), report.get("slices", {})
        curves = Curves(run, list(explorer.stops.cuts) if explorer else [])
        charts = curves.of_all()
        if explorer:
            data = explorer.data(classes)
            data["cells"] = [[*map(printable, names), cell] for cell, names in links.cells.items()]
            data["curves"] = list(map(_for_the_script, (charts, *curves.of_classes(classes, len(self._runs)))))
        return {
            "name": name,
            "run": run,
            "data": data,
            "links": links,
            "cost_titles": cost_titles(report),
            "figures": _figures(report),
            "leading": leading(report),
            "unbounded": [name for name in headlines() if (scale_of(name).least, scale_of(name).most) != (0, 1)],
            "meanings": _meanings(report),
            "prefix": whole_name("", report),
            "classes": classes,
            "slices": {key: set(worst_classes(slices[key], _MOST_SLICES)) for key in slices},
            "threshold": criterion(report),
            "reading": _reading(run, links) if "reading" in report else None,
            "keypoints": _keypoints(report["keypoints"]) if "keypoints" in report else None,
            "tracks": self._tracks.get(name),
            "video": video_tables(report["video"], links) if "video" in report else None,
            "bias": bias_text(report),
            "sample": Sample.in_report(report),
            "charts": charts,
            "matrix": matrix,
        }


def _reading(run: Run, links: Links) -> dict[str, Any]:
    lists = wrong_reads(run.report, MOST_ROWS, _LONGEST_TEXT, with_places=True)
    return {
        "counts": Table(read_counts(run.report)),
        "remark": loosely_read(run.report),
        "lists": [
            (Table(own, own.rows[0].index("read"), [links.to_image(image) for image, *_ in own.rows[1:]]), total)
            for own, total in lists
        ],
    }


def _keypoints(section: Report) -> Table:
    columns = "labelled", "distance", "placed", "similarity"
    rows = [[name, *cells(section["points"][name], columns)] for name in section["worst"]]
    return Table(Listing("Keypoints", [["point", *columns], *rows], 1))


def _for_the_script(charts: Sequence[Chart]) -> dict[str, Any]:
    """What differs from class to class."""
    return {chart.name: {key: getattr(chart, key) for key in ("lines", "ticks", "marks", "best")} for chart in charts}


def _figures(report: Report) -> dict[str, float | None]:
    """Where there is a cut, those that it leaves alone lead."""
    figures = {}
    for name in headlines():
        with suppress(KeyError):
            figures[whole_name(name, report)] = figure_at(report, name)
    own = first.headlines if (first := leading(report)) and not first.by_default else ()
    return dict(sorted(figures.items(), key=lambda figure: (figure[0] not in own, figure[0].startswith(AT_THE_CUT))))


def _meanings(report: Report) -> dict[str, str]:
    metrics = [metric for metric in METRICS.values() if metric.name in report]
    meanings = (meaning for metric in metrics for meaning in metric.meanings.items())
    lacking = set(headlines()) - {name.removeprefix(AT_THE_CUT) for name in _figures(report)}
    return {whole_name(name, report): in_terms_of(report, words) for name, words in meanings if name not in lacking}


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
    environment.filters["measure"] = measure_of
    environment.globals |= {"MEANINGS": _KINDS, "SIDES": SIDES, "MOST_ROWS": MOST_ROWS}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
