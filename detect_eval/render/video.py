"""The summary's list of the true tracks that were never read, or never found."""

from rich.text import Text

from detect_eval.render.tables import aligned, more_classes
from detect_eval.text import Report, shortened

_MOST_TRACKS, _LONGEST_NAME, _LONGEST_TEXT = 5, 14, 26


def lost_tracks(report: Report) -> list[Text]:
    video = report.get("video", {})
    has_texts = "read" in video
    lost = video.get("never_read" if has_texts else "never_found", [])

    def row(track: Report) -> list[str]:
        name = " ".join(str(part) for part in (track["label"], track["track"]) if part is not None)
        names = (shortened(own, _LONGEST_NAME) for own in (track["sequence"], name))
        text = [shortened(track["text"], _LONGEST_TEXT)] if has_texts else []
        return [*names, f"{track['first_frame']}-{track['last_frame']}", *text]

    header = ["Never read in", "track", "frames", "text"] if has_texts else ["Never found in", "track", "frames"]
    rows = list(map(row, lost[:_MOST_TRACKS]))
    lines = aligned([header, *rows], len(header)) if rows else []
    return lines + more_classes("that come first", len(rows), len(lost), "tracks")
