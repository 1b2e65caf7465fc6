"""Hard random sequences, and HOTA, CLEAR and identity the slow way: whole matrices, and SciPy's solver."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

EPS = np.finfo(float).eps
ALPHAS = np.arange(0.05, 0.99, 0.05)
DISTRACTORS = (2, 7, 8, 12)


class Row(NamedTuple):
    frame: int
    id: int
    box: tuple
    kind: int = 1
    flag: int = 1


def random_sequence(rng, *, kinds=(1, 1, 1, 1, 1, 1, 2, 3, 6, 7, 8, 12)):
    """A crowd in a small room, with gaps, swapped ids, doubles, and frames that one side leaves empty."""
    length, truth, found, ids = int(rng.integers(1, 30)), [], [], iter(rng.permutation(5000).tolist())
    blind, deserted = (set(rng.integers(1, length + 1, rng.integers(0, 4)).tolist()) for _ in range(2))
    for track in range(rng.integers(0, 10)):
        kind, box = int(rng.choice(kinds)), np.append(rng.uniform(0, 60, 2), rng.uniform(20, 40, 2))
        flag, follower, noise = int(kind == 1 and rng.random() < 0.9), next(ids), rng.uniform(0.2, 6)
        for frame in range(rng.integers(1, length + 1), length + 1):
            box[:2] += rng.normal(0, 2, 2)
            follower = next(ids) if rng.random() < 0.08 else follower
            if rng.random() < 0.9 and frame not in deserted:
                truth.append(Row(frame, track, tuple(box.round(3).tolist()), kind, flag))
            for own in [follower] * (rng.random() < 0.85) + [5000 + track] * (rng.random() < 0.2):
                moved = np.maximum(box + rng.normal(0, noise, 4), [-99, -99, 2, 2])
                found += [Row(frame, own, tuple(moved.round(4).tolist()))] * (frame not in blind)
    for _ in range(rng.integers(0, 4) * bool(found)):
        a, b = (found[row] for row in rng.integers(len(found), size=2))
        swap = {a.id: b.id, b.id: a.id}
        found = [row._replace(id=swap.get(row.id, row.id)) if row.frame >= a.frame else row for row in found]
    return length, *([rows[place] for place in rng.permutation(len(rows))] for rows in (truth, found))


def write_tree(folder, sequences):
    (folder / "pred").mkdir(parents=True)
    for name, (length, truth, found) in sequences.items():
        (home := folder / "gt" / name / "gt").mkdir(parents=True)
        (home.parent / "seqinfo.ini").write_text(f"[Sequence]\nname={name}\nseqLength={length}\n")
        (home / "gt.txt").write_text("".join(_line(row, row.flag, row.kind, 1) for row in truth))
        (folder / "pred" / f"{name}.txt").write_text("".join(_line(row, 0.9, -1, -1, -1) for row in found))
    return folder / "gt", folder / "pred"


def _line(row, *rest):
    return ",".join(map(str, (row.frame, row.id, *row.box, *rest))) + "\n"


def _iou(a, b):
    (ax, ay, aw, ah), (bx, by, bw, bh) = a.box, b.box
    shared = max(min(ax + aw, bx + bw) - max(ax, bx), 0) * max(min(ay + ah, by + bh) - max(ay, by), 0)
    return shared / (aw * ah + bw * bh - shared)


def _matrix(truth, found, weight):
    return np.array([[weight(a, b) for b in found] for a in truth], float).reshape(len(truth), len(found))


def _assigned(truth, found, weight):
    matrix = _matrix(truth, found, weight)
    return [(truth[i], found[j]) for i, j in zip(*linear_sum_assignment(-matrix), strict=True) if matrix[i, j] > 0]


def _frames(length, truth, found):
    for frame in range(1, length + 1):
        ours, theirs = ([row for row in rows if row.frame == frame] for rows in (truth, found))
        pairs = _assigned(ours, theirs, lambda a, b: _iou(a, b) * (_iou(a, b) >= 0.5 - EPS))
        excused = [b for a, b in pairs if a.kind in DISTRACTORS]
        yield [a for a in ours if a.kind == 1 and a.flag], [b for b in theirs if b not in excused]


def tally(sequence, tau=0.5):
    """The sums of one sequence, and its switches and breaks."""
    frames = list(_frames(*sequence))
    true, predicted = (Counter(row.id for frame in frames for row in frame[side]) for side in (0, 1))
    sums = defaultdict(float, objects=true.total(), predictions=predicted.total())
    shares, together = Counter(), Counter()
    for ours, theirs in frames:
        ious = _matrix(ours, theirs, _iou)
        for i, j in np.argwhere(ious):
            shares[ours[i].id, theirs[j].id] += ious[i, j] / (ious[i].sum() + ious[:, j].sum() - ious[i, j])
            together[ours[i].id, theirs[j].id] += int(ious[i, j] >= tau)
    sums["idtp"] = sum(together[pair] for pair in _assigned(list(true), list(predicted), lambda *ids: together[ids]))

    def aligned(a, b):
        return _iou(a, b) * shares[a.id, b.id] / (true[a.id] + predicted[b.id] - shares[a.id, b.id])

    pairs = [(a.id, b.id, _iou(a, b)) for frame in frames for a, b in _assigned(*frame, aligned)]
    by_alpha = [[pair for pair in pairs if pair[2] >= alpha - EPS] for alpha in ALPHAS]
    counts = [Counter(pair[:2] for pair in hits) for hits in by_alpha]
    sums["hits"] = np.array(list(map(len, by_alpha)))
    sums["located"] = np.array([sum(pair[2] for pair in hits) for hits in by_alpha])
    sums["associated"] = np.array(
        [sum(m * m / (true[a] + predicted[b] - m) for (a, b), m in own.items()) for own in counts]
    )
    return _with_clear(frames, true, sums, tau)


def _with_clear(frames, true, sums, tau):
    last, previous, hits, switches, breaks = {}, {}, Counter(), [], []

    def weight(a, b):
        return (_iou(a, b) + 1000 * (previous.get(a.id) == b.id)) * (_iou(a, b) >= tau - EPS)

    for frame in filter(all, frames):
        pairs = _assigned(*frame, weight)
        for a, b in pairs:
            if a.id in last:
                event = a.frame, a.id, last[a.id].frame, last[a.id].id, b.id
                switches += [event] * (last[a.id].id != b.id)
                breaks += [event] * (a.id not in previous)
            last[a.id], hits[a.id], sums["iou"] = b, hits[a.id] + 1, sums["iou"] + _iou(a, b)
        previous = {a.id: b.id for a, b in pairs}
    sums.update(tp=hits.total(), id_switches=len(switches), fragmentations=len(breaks))
    sums["mostly_tracked"] = sum(hits[track] / boxes > 0.8 for track, boxes in true.items())
    sums["mostly_lost"] = sum(hits[track] / boxes < 0.2 for track, boxes in true.items())
    sums["partly_tracked"] = sum(0.2 <= hits[track] / boxes <= 0.8 for track, boxes in true.items())
    return sums, sorted(switches), sorted(breaks)


def figures(*tallies):
    sums = defaultdict(float, {key: sum(own[key] for own in tallies) for key in set().union(*tallies)})
    objects, predictions, hits = sums["objects"], sums["predictions"], sums["hits"]
    det_a, ass_a = hits / np.maximum(objects + predictions - hits, 1), sums["associated"] / np.maximum(hits, 1)
    return {
        "hota": np.sqrt(det_a * ass_a).mean(),
        "det_a": det_a.mean(),
        "ass_a": ass_a.mean(),
        "det_re": np.mean(hits / max(objects, 1)),
        "det_pr": np.mean(hits / max(predictions, 1)),
        "loc_a": np.where(hits, sums["located"] / np.maximum(hits, 1), 1).mean(),
        "mota": (sums["tp"] - (predictions - sums["tp"]) - sums["id_switches"]) / max(objects, 1),
        "motp": sums["iou"] / max(sums["tp"], 1),
        "idf1": 2 * sums["idtp"] / max(objects + predictions, 1),
        "idp": sums["idtp"] / max(predictions, 1),
        "idr": sums["idtp"] / max(objects, 1),
        "idfp": predictions - sums["idtp"],
        "idfn": objects - sums["idtp"],
        "partly_tracked": sums["partly_tracked"],
        **{
            name: sums[name]
            for name in ("tp", "idtp", "id_switches", "fragmentations", "mostly_tracked", "mostly_lost")
        },
    }
