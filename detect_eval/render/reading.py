"""The tables of what a reader read, which the terminal and the report share."""

from collections.abc import Sequence

from detect_eval.data.texts import TEXT
from detect_eval.errors import Spell, as_flags, counted, option
from detect_eval.render.at_the_cut import whole_name
from detect_eval.render.tables import Listing, cells
from detect_eval.text import Report, contrasted, figure, measure_of, place_text

_COUNTS = ("read", "misread", "unread", "missed", "phantom", "rate")


def read_counts(report: Report) -> Listing:
    """All, and then each class, the one with most objects that are not read first."""
    reading, classes = report["reading"], report["reading"]["classes"]
    worst = sorted(classes, key=lambda name: classes[name]["read"] - classes[name]["objects"])
    rows = [["all", *cells(reading, _COUNTS)], *([f"  {name}", *cells(classes[name], _COUNTS)] for name in worst)]
    return Listing("", [[whole_name("reading", report), *_COUNTS], *rows], 1)


def loosely_read(report: Report, spell: Spell = as_flags) -> str:
    """A sentence, or nothing if none was."""
    reading = report["reading"]
    if not reading["loose"]:
        return ""
    rate = figure((reading["read"] + reading["loose"]) / reading["objects"])
    return spell(
        f"{counted(reading['loose'], 'missed object was', 'missed objects were')} read right, by a shape that is too "
        f"loose for {measure_of(report)} {report['settings']['iou']:g}. With those the rate is {rate}. "
        f"{option('geometry', TEXT)} matches by text alone."
    )


def wrong_reads(report: Report, most: int, longest: int, *, with_places: bool = False) -> list[tuple[Listing, int]]:
    """The first few misreads and phantoms, each with how many there are in all."""

    def listing(title: str, reads: Sequence[Report], columns: Sequence[str]) -> tuple[Listing, int]:
        has_places = with_places and reads[0]["xyxy"] is not None
        rows = [
            [
                one["image"],
                one["label"] or "-",
                *map(_with_its_spaces, contrasted(one["expected"] or "", one["read"], longest)[-len(columns) :]),
                *([place_text(one["xyxy"])] if has_places else []),
            ]
            for one in reads[:most]
        ]
        header = [f"{title} in", "class", *columns, *["place (xyxy)"] * has_places]
        return Listing(f"{title}s", [header, *rows], len(header)), len(reads)

    kinds = ("Misread", "misreads", ("expected", "read")), ("Phantom", "phantoms", ("read",))
    return [listing(title, report["reading"][key], columns) for title, key, columns in kinds if report["reading"][key]]


def _with_its_spaces(text: str) -> str:
    """Those at its ends would not show in a table."""
    return text if text == text.strip() else f"'{text}'"
