"""The summary's tables of tracks."""

from rich.text import Text

from detect_eval.render.tables import aligned, cells, more_classes, table
from detect_eval.text import Report, shortened

_COLUMNS = "hota", "det_a", "ass_a", "mota", "idf1", "id_switches"
_EVENTS = ("Switch", "switches"), ("Break", "breaks")
_MOST_SEQUENCES, _MOST_EVENTS, _LONGEST_NAME, _LONGEST_ID = 12, 5, 20, 10


def track_tables(report: Report) -> list[list[Text]]:
    if "tracks" not in report:
        return []
    return [_sequences(report["tracks"]["sequences"]), *(_events(report, *kind) for kind in _EVENTS)]


def _sequences(sequences: Report) -> list[Text]:
    worst = sorted(sequences, key=lambda name: sequences[name]["hota"])[:_MOST_SEQUENCES]
    rows = [[name, *cells(sequences[name], _COLUMNS)] for name in sorted(worst)]
    lines = table([["Sequence", *_COLUMNS], *rows]) if len(rows) > 1 else []
    return lines + more_classes("that do worst", len(rows), len(sequences), "sequences")


def _events(report: Report, title: str, key: str) -> list[Text]:
    events, has_classes = report["tracks"][key], len(report["tracks"]["classes"]) > 1

    def row(event: Report) -> list[str]:
        track, before, after = (shortened(str(event[name]), _LONGEST_ID) for name in ("track", "from_id", "to_id"))
        track = f"{shortened(event['label'], _LONGEST_ID)} {track}" if has_classes else track
        frames = (str(event[name]) for name in ("last_frame", "frame"))
        return [shortened(event["sequence"], _LONGEST_NAME), track, *frames, before, after]

    rows = list(map(row, events[:_MOST_EVENTS]))
    lines = aligned([[f"{title} in", "track", "last frame", "frame", "from id", "to id"], *rows], 1) if rows else []
    return lines + more_classes("that come first", len(rows), len(events), key)
