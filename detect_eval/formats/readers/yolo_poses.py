"""A YOLO row of a box and its keypoints would pass for an outline. This tells the two apart, and reads the poses."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.keypoints import KEYPOINTS, with_visibility
from detect_eval.data.table import Table
from detect_eval.errors import InputError, quote
from detect_eval.formats.class_files import yaml_in
from detect_eval.formats.parsing.bare_numbers import are_whole
from detect_eval.formats.parsing.cells import as_number, is_number
from detect_eval.formats.parsing.lines import Lines
from detect_eval.formats.parsing.records import field_of
from detect_eval.formats.parsing.source import Source

_STATED_SHAPE = re.compile(r"""(?:^|\r)[^#\r\n]*?\bkpt_shape["']?\s*:[\s\[(-]*(\d{1,9})[\s,-]+([23])\b""", re.MULTILINE)
# A quad is as long as a box with two keypoints.
_SHORTEST_UNSTATED = 10
_SAMPLED_ROWS, _TRACED_POINTS, _MANY_POINTS = 200, 60, 12
_TELLING_ROWS = 20  # enough to overrule a data.yaml without kpt_shape
_FEWEST_TO_DOUBT = 5  # plain outlines, of which a few may look like poses by chance
_LEAST_CONFIDENCE = 0.5


class Poses(NamedTuple):
    keypoints: int = 0  # how many numbers of each row
    step: int = 3  # and of each point
    is_doubted: bool = False
    stated_in: Source | None = None

    def added_to(self, table: Table, lines: Lines) -> Table:
        """The table of these rows, with their keypoints and what their data.yaml says of them."""
        if not self.keypoints:
            return table
        numbers = np.ascontiguousarray(lines.grid(5, self.keypoints))
        points = with_visibility(numbers.reshape(len(lines), self.keypoints // self.step, self.step))
        names, shared = _stated_facts(self.stated_in)
        facts = {}
        for ref in table.classes:
            own = names.get(str(ref.id), names.get(ref.text)) if isinstance(names, dict) else names
            is_named = isinstance(own, list) and all(isinstance(name, str) for name in own)
            facts[ref] = {KEYPOINTS: tuple(own or ()), **shared} if is_named else shared
        return replace(table, shapes=replace(table.shapes, keypoints=points), class_facts=facts)


def _stated_facts(file: Source | None) -> tuple[Any, dict[str, object]]:
    """The names by class, and the sigmas. Faulty ones stay as text, and are refused only where they are needed."""
    document = None
    with suppress(InputError):
        document = yaml_in(file) if file and re.search("kpt_(names|oks_sigmas)", file.text) else None
    names, given = field_of(document, "kpt_names"), field_of(document, "kpt_oks_sigmas")
    if not given or given in ("null", "~"):
        return names, {}
    sigmas = [as_number(own) if isinstance(own, str) and is_number(own) else 0 for own in given]
    is_valid = isinstance(given, list) and all(0 < sigma < np.inf for sigma in sigmas)
    return names, {"sigmas": tuple(sigmas) if is_valid else quote(given)}


def poses_of(lines: Lines, counts: Ints, settings: Iterable[Source], *, may_be_unstated: bool) -> Poses:
    """From the rows, how many numbers each has after its class, and files such as data.yaml."""
    # Poses have one length, but for a tracker's id. Most rows decide, so that a broken one gets its error.
    uses = np.bincount(counts, minlength=2)
    with_ids = np.where(uses > 0, uses + np.append(uses[1:], 0), 0)
    width = len(with_ids) - 1 - int(with_ids[::-1].argmax())
    if width < 6 or 2 * with_ids[width] < len(counts):
        return Poses()
    for file in settings:
        stated = _STATED_SHAPE.search(file.text)
        if stated and (count := int(stated[1]) * int(stated[2])) and width - count in (4, 5, 6):
            return Poses(count, int(stated[2]), stated_in=file)

    rows = np.flatnonzero((counts == width) | (counts == width + 1))
    grid = lines.take(rows).grid(1, width)
    if _has_visibilities(grid):
        return Poses((width - 4) // 3 * 3)
    is_even = (counts[rows] == width) | are_whole(lines.values_at(-1)[rows], 0)
    if width < _SHORTEST_UNSTATED or not is_even.all() or (len(rows) < _TELLING_ROWS and not may_be_unstated):
        return Poses()
    found = _by_their_places(grid[:: len(grid) // _SAMPLED_ROWS + 1])
    return found if found.keypoints or len(rows) == len(counts) else Poses()


def _has_visibilities(grid: Floats) -> bool:
    """Whether every third number after the box is a keypoint's 0, 1 or 2."""
    flags = grid[:, 6::3]
    if not flags.size or not np.isin(flags, (0, 1, 2)).all():
        return False
    # A single one could be a tracker's id after a triangle.
    is_placed = flags.shape[1] > 1 or _are_inside(grid, _points(grid, 1, 3))[flags > 0].all()
    return bool(((flags == 2).any() and is_placed) or flags.shape[1] >= 5)


class _Fit(NamedTuple):
    """Shares of the rows, but for the last."""

    plain: float  # with keypoints in their box, and numbers that are unlike an outline's
    filled: float  # with keypoints in their box that fill it
    both: float
    inside: float  # of the keypoints that are seen


def _by_their_places(grid: Floats) -> Poses:
    """Keypoints lie in their box and fill it, and a line drawn through the row crosses itself."""
    fits = [(Poses(count, step), _fit(grid, count // step, step)) for count, step in _readings(grid)]
    best, fit = max(fits, key=lambda found: (found[1].both, found[1].inside))
    # A score and a tracker's id would pass for one more point.
    has_both = grid.shape[1] % 2 == 0 and are_whole(grid[:, -1], 1).all()
    crossing = float(np.mean(_cross_themselves(grid[:, :-2] if has_both else grid)))
    if crossing < 0.5:
        return Poses(is_doubted=fit.both >= 0.8 and len(grid) >= _FEWEST_TO_DOUBT)
    if fit.both >= 0.5:
        # Confidences pass for coordinates in a box that reaches the far corner.
        is_large = np.median((grid[:, :2] + grid[:, 2:4] * 0.6).min(axis=1)) >= 0.9
        has_a_rival = any(own.keypoints != best.keypoints and other == fit for own, other in fits)
        return best._replace(is_doubted=bool(is_large) and has_a_rival)
    is_tangled = crossing == 1 and grid.shape[1] >= 2 * _MANY_POINTS and bool(_have_boxes(grid).all())
    return Poses(is_doubted=is_tangled or any(max(other.plain, other.filled) >= 0.8 for _, other in fits))


def _readings(grid: Floats) -> list[tuple[int, int]]:
    """How many numbers the keypoints could be, and how many each is. A score and a tracker's id may follow."""
    after_the_box, ends_in_ids = grid.shape[1] - 4, bool(are_whole(grid[:, -1], 1).all())
    rests = {2: after_the_box % 2 or 2 * ends_in_ids, 3: after_the_box % 3}
    return [(after_the_box - rest, step) for step, rest in rests.items() if rest < 2 or ends_in_ids]


def _points(grid: Floats, count: int, step: int) -> Floats:
    return grid[:, 4 : 4 + count * step].reshape(len(grid), count, step)


def _are_inside(grid: Floats, points: Floats) -> Bools:
    return np.asarray((np.abs(points[:, :, :2] - grid[:, None, :2]) <= 0.6 * grid[:, None, 2:4]).all(axis=2))


def _have_boxes(grid: Floats) -> Bools:
    """A fine outline starts with two points that are close together, and a centre and a size seldom are."""
    centre, size = grid[:, :2], grid[:, 2:4]
    is_in_the_image = ((np.abs(centre - 0.5) + size / 2 <= 0.6) & (size > 0)).all(axis=1)
    return np.asarray(is_in_the_image & (np.abs(centre - size).max(axis=1) > 0.02))


def _fit(grid: Floats, count: int, step: int) -> _Fit:
    points = _points(grid, count, step)
    is_seen = points[:, :, :2].any(axis=2) & (points[:, :, 2:] >= _LEAST_CONFIDENCE).all(axis=2)
    is_inside = _are_inside(grid, points) & is_seen
    places, chosen = points[:, :, :2], is_inside[:, :, None]
    lowest, highest = places.min(axis=1, where=chosen, initial=2), places.max(axis=1, where=chosen, initial=-2)
    fills = (highest - lowest >= 0.4 * grid[:, 2:4]).any(axis=1)
    holds = _have_boxes(grid) & is_inside.any(axis=1) & (is_inside.sum(axis=1) >= 0.75 * is_seen.sum(axis=1))
    # In an outline, what would be the size or the confidences lies among the other numbers.
    if step == 2:
        is_unlike = _stand_apart(grid[:, None, 2:4], places)
    else:
        is_unlike = _stand_apart(points[:, :, 2:], places.reshape(len(grid), -1, 1))
        is_unlike |= np.ptp(points[:, :, 2], axis=1) >= 0.5
    is_unlike |= (places == 0).all(axis=2).any(axis=1)
    plain, filled, both = (float(np.mean(holds & rows)) for rows in (is_unlike, fills, is_unlike & fills))
    return _Fit(plain, filled, both, float(is_inside.sum() / max(is_seen.sum(), 1)))


def _stand_apart(some: Floats, others: Floats) -> Bools:
    lowest, highest = others.min(axis=1, keepdims=True), others.max(axis=1, keepdims=True)
    margin = 0.1 * (highest - lowest)
    return np.asarray(((some < lowest - margin) | (some > highest + margin)).any(axis=(1, 2)))


def _cross_themselves(grid: Floats) -> Bools:
    """The rows as outlines. A long one is traced only at its start, and left open."""
    count = grid.shape[1] // 2
    ring = grid[:, : 2 * min(count, _TRACED_POINTS)].reshape(len(grid), -1, 2)
    path = ring if count > _TRACED_POINTS else np.concatenate([ring, ring[:, :1]], axis=1)
    edges, offsets = np.diff(path, axis=1)[:, :, None], path[:, None] - path[:, :-1, None]
    sides = edges[..., 0] * offsets[..., 1] - edges[..., 1] * offsets[..., 0]
    straddles = sides[:, :, :-1] * sides[:, :, 1:] < -1e-18
    return np.asarray((straddles & straddles.transpose(0, 2, 1)).any(axis=(1, 2)))
