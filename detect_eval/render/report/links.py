"""Addresses within the page. What the file has no picture of gets none."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from detect_eval.render.report.run import Card
from detect_eval.text import printable


def address(state: Mapping[str, str], *, resetting: Sequence[str] = ()) -> str:
    """As the page's script reads it. A link leaves alone the keys that it lacks."""
    given = {key: printable(value) for key, value in state.items() if value}
    return "#" + urlencode(dict.fromkeys(resetting, "") | given, quote_via=quote)


@dataclass(frozen=True)
class Links:
    """Each method gives an address, or the empty string."""

    run: str
    kinds: Collection[str] = ()
    classes: Collection[str] = ()
    cells: Mapping[int, tuple[str, str]] = field(default_factory=dict)  # each one's true and predicted class
    # The image's name and the shape's key.
    rows: Mapping[int, tuple[str, str]] = field(default_factory=dict)
    suspects: Sequence[tuple[str, str] | None] = ()
    images: Collection[str] = ()
    events: Collection[tuple[str, str, int]] = ()  # the sequence, the true track and the frame of a switch or a break

    def to_run(self) -> str:
        return address({"run": self.run, "at": "summary"})

    def to_gallery(self, kind: str = "", of_class: str = "") -> str:
        return address({"run": self.run, "class": of_class, "kind": kind, "at": "gallery"})

    def to_failure(self, card: Card) -> str:
        """With the sliders where the gate counted."""
        state = {"run": self.run, "class": card.of_class, "kind": card.kind, "score": "any" * card.is_uncut}
        return address(state | {"at": "gallery"}, resetting=("iou", "score"))

    def to_kind(self, kind: str) -> str:
        return self.to_gallery(kind) * (kind in self.kinds)

    def to_class(self, name: str) -> str:
        return self.to_gallery(of_class=name) * (name in self.classes)

    def to_curves(self, name: str) -> str:
        return address({"run": self.run, "class": name, "at": "curves"})

    def to_sequence(self, name: str) -> str:
        return address({"run": self.run, "sequence": name, "at": "timelines"}, resetting=("id",))

    def to_cell(self, cell: int) -> str:
        if cell not in self.cells:
            return ""
        truth, predicted = self.cells[cell]
        return address({"run": self.run, "truth": truth, "predicted": predicted, "at": "gallery"})

    def to_image(self, name: str) -> str:
        return address({"run": self.run, "image": name}) * (name in self.images)

    def to_event(self, sequence: str, track: int | str, frame: int) -> str:
        state = {"run": self.run, "track": f"{sequence}/{track}", "frame": str(frame)}
        return address(state) * ((printable(sequence), printable(str(track)), frame) in self.events)

    def to_row(self, row: int, among: str) -> str:
        return self._to_shape(self.rows.get(row), among)

    def to_suspect(self, place: int) -> str:
        return self._to_shape(self.suspects[place] if self.suspects else None, "suspects")

    def _to_shape(self, shape: tuple[str, str] | None, among: str) -> str:
        return address({"run": self.run, "image": shape[0], "shape": shape[1], "among": among}) if shape else ""
