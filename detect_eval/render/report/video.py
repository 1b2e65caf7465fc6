"""The report's tables of the true tracks that are found, or read, at least once."""

from detect_eval.metrics.section import figure_at
from detect_eval.render.report.links import Links
from detect_eval.render.report.table import MOST_ROWS, Table
from detect_eval.render.tables import Listing
from detect_eval.text import Report, shortened, shown

_LONGEST_TEXT = 200


def video_tables(video: Report, links: Links) -> list[tuple[Table, int]]:
    """Each with how many rows it would have. The worst come first."""
    parts = [part for part in ("found", "read") if part in video]
    columns = ["true_tracks", *(f"{part}.{name}" for part in parts for name in ("rate", "never", "median_frames"))]
    columns += ["read.misread"] * ("read" in video)

    def by(noun: str, all_of_them: Report) -> tuple[Table, int]:
        names = sorted(all_of_them, key=lambda name: -all_of_them[name][parts[-1]]["never"])[:MOST_ROWS]
        rows = [[name, *(_cell(all_of_them[name], column) for column in columns)] for name in names]
        listing = Listing(f"By {noun}", [[noun, *columns], *rows], 1)
        return Table(listing, columns.index(f"{parts[-1]}.rate") + 1), len(all_of_them)

    def never(part: str) -> tuple[Table, int]:
        lost = video[f"never_{part}"]
        names = ["sequence", "track", "label", *["text"] * ("read" in video), "first_frame", "last_frame"]
        rows = [
            ["-" if own[name] is None else shortened(str(own[name]), _LONGEST_TEXT) for name in names]
            for own in lost[:MOST_ROWS]
        ]
        listing = Listing(f"Never {part}: {len(lost):,}", [names, *rows], len(names) - 2)
        addresses = [links.to_image(own["image"]) for own in lost[:MOST_ROWS]]
        return Table(listing, links=addresses, linked=len(names) - 2), len(lost)

    classes = [by("class", video["classes"])] * (len(video["classes"]) > 1)
    return [by("sequence", video["sequences"]), *classes, *(never(part) for part in parts if video[f"never_{part}"])]


def _cell(figures: Report, column: str) -> str:
    value = figure_at(figures, column)
    return f"{value:g}" if column.endswith("frames") and value is not None else shown(value)
