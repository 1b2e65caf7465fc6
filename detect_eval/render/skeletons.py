"""The lines that stand for a record in a picture: its outline, or where poses are compared, its limbs and joints."""

import numpy as np

from detect_eval.analysis.snapshot import Snapshot
from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.geometry.contours import outlines_of
from detect_eval.data.outlines import Outlines
from detect_eval.data.plan import Paired
from detect_eval.data.refs import Ref
from detect_eval.data.table import NO_IMAGES, Table


def predictions_in(run: Snapshot) -> Table:
    side = run.outcomes.predictions
    return Table.of("", NO_IMAGES, side.image, run.shapes, classes=tuple(map(Ref, run.classes)), label=side.label)


def lines_of(paired: Paired, table: Table, rows: Ints, *, is_truth: bool) -> Outlines:
    """A limb is a ring of two points, and a joint is one point twice. A pose with no point to show has its box."""
    if paired.pose is None or table.shapes.keypoints is None:
        return outlines_of(table.shapes, rows)
    points, label = table.shapes.keypoints[rows], table.label[rows]
    # A prediction's third number is never scored, so it hides no point.
    is_shown: Bools = np.asarray(points[..., 2] > 0 if is_truth else (np.abs(points[..., :2]) > 0).any(axis=2))

    # NO_CLASS is -1, which picks the run's own skeleton at the end.
    facts = [*(paired.truth.class_facts.get(ref, {}) for ref in table.classes), {}]
    labels, kind = np.unique(label if table.classes else label * 0, return_inverse=True)
    skeletons = [np.array(facts[own].get("skeleton", paired.pose.skeleton), np.int64) for own in labels.tolist()]
    joints = np.arange(points.shape[1]).repeat(2).reshape(-1, 2)
    pieces = [np.vstack([own.reshape(-1, 2), joints]) for own in skeletons]
    pieces = [own[(own < len(joints)).all(axis=1)] for own in pieces]  # a baseline may have fewer points
    starts, chosen = ragged.take(ragged.starts_of(list(map(len, pieces))), kind)
    owner, ends = ragged.owners(starts)[:, None], np.vstack([joints[:0], *pieces])[chosen]
    is_drawn = is_shown[owner, ends].all(axis=1)

    counts, vertices = np.bincount(owner[is_drawn, 0], minlength=len(rows)), points[owner, ends][is_drawn, :, :2]
    lines = Outlines.from_polygons(vertices)
    lines = Outlines(lines.vertices, lines.ring_starts, lines.is_hole, ragged.starts_of(counts))
    bare = np.flatnonzero(counts == 0)
    return lines.replacing(bare, [outlines_of(table.shapes, rows[bare])])
