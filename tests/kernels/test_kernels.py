"""The kernels that no figure shows whole, each against a twin of a line or two."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from detect_eval.data.ordering import grouped, ranked
from detect_eval.data.shapes import Shapes
from detect_eval.kernels import coco
from detect_eval.kernels.boxes import mark_far_outside
from detect_eval.kernels.runtime import Runtime
from detect_eval.kernels.scanner.numbers import FAILED
from detect_eval.kernels.scanner.records import number_distinct
from detect_eval.kernels.search import Queries
from detect_eval.kernels.threads import alongside, for_each, in_order, in_turns, spread, spread_groups
from detect_eval.metrics.curve import count_reaching
from detect_eval.similarity.search import CandidateSearch

SEEDS = st.integers(0, 2**32)

SCORES = {
    "spread": lambda rng, count: rng.random(count),
    "tied": lambda rng, count: rng.integers(-3, 4, count) / 3,
    "zeros": lambda rng, count: rng.choice([0.0, -0.0, 5e-324, -5e-324], count),
    "any size": lambda rng, count: rng.normal(size=count) * 10.0 ** rng.integers(-300, 300, count),
    "infinite": lambda rng, count: rng.choice([np.inf, -np.inf, 1.0, -1.0], count),
    # One far value makes the upper digits of the rest alike.
    "last bits apart": lambda rng, count: np.append(-7.0, 1 + rng.integers(0, 4096, count - 1) * 2.0**-52),
    "rising": lambda rng, count: np.arange(count, dtype=float),
}


@pytest.fixture
def running(jit):
    with Runtime(jit).in_use():
        yield


@given(seed=SEEDS, as_they_come=st.booleans(), shuffled=st.booleans())
def test_grouping_is_a_stable_sort(seed, as_they_come, shuffled, running):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 9))
    group = rng.integers(0, count, rng.integers(0, 20))
    rows = rng.permutation(len(group)) if shuffled else np.arange(len(group))
    groups = dict.fromkeys(group.tolist()) if as_they_come else range(count)
    parts = grouped(group, count, rows if shuffled else None, as_they_come=as_they_come).split()
    found = [part.tolist() for part in parts]
    expected = [[row for row in rows if group[row] == owner] for owner in groups]
    assert (list(filter(None, found)) if as_they_come else found) == expected


@pytest.mark.parametrize("count", [1, 30, 2000])
@pytest.mark.parametrize("scores", SCORES)
def test_ranking_is_a_stable_sort(scores, count, running):
    rng = np.random.default_rng(count)
    score, group, rows = SCORES[scores](rng, count), rng.choice([0, 2], count), rng.permutation(count)
    assert ranked(score, group, 4, rows).order.tolist() == sorted(rows, key=lambda row: (group[row], -score[row]))


@given(sample=st.lists(st.integers(0, 6)), levels=st.lists(st.integers(-1, 7)), strict=st.booleans())
def test_counting_by_a_merge_equals_comparing_every_pair(sample, levels, strict, running):
    sample, levels = np.sort(np.array(sample, float)), np.sort(np.array(levels, float))
    expected = [sum(value > level if strict else value >= level for value in sample) for level in levels]
    assert count_reaching(sample, levels, strict=strict).tolist() == expected


@given(codes=st.lists(st.sampled_from([0, 1, -1, -2, 8, 16, 2**27, 2**30, 2**53, -(2**40)]) | st.integers(-9, 2**53)))
def test_distinct_codes_are_numbered_in_order_of_first_use(codes, running):
    expected, distinct, places = list(dict.fromkeys(codes)), np.empty(8, np.int64), np.empty(len(codes), np.int64)
    count = number_distinct(np.array(codes, np.int64), np.zeros(16, np.int64), distinct, places)
    if len(expected) > len(distinct):
        assert count == FAILED
    else:
        assert (distinct[:count].tolist(), places.tolist()) == (expected, list(map(expected.index, codes)))


@given(images=st.lists(st.lists(st.integers(0, 2))), cap=st.integers(1, 4))
def test_the_cap_keeps_the_first_of_each_class_in_each_image(images, cap, running):
    turns = [[labels[:place].count(label) for place, label in enumerate(labels)] for labels in images]
    label, starts = np.array([one for image in images for one in image], np.int64), np.cumsum([0, *map(len, images)])
    rows, turn = np.arange(len(label)), np.empty(len(label), np.int32)
    kept = [
        start + place
        for start, labels, image in zip(starts.tolist(), images, turns, strict=False)
        for place in sorted(range(len(labels)), key=lambda place: labels.index(labels[place]))
        if image[place] < cap
    ]
    scratch = np.zeros((2, 3), np.int64)
    coco.keep_within_cap(label, cap, rows.copy(), starts, scratch, coco.WithinCap(rows, turn))
    assert turn.tolist() == [one for image in turns for one in image]
    assert np.diff(starts).tolist() == [sum(one < cap for one in image) for image in turns]
    assert rows[: starts[-1]].tolist() == kept


@given(seed=SEEDS)
def test_a_box_is_far_outside_if_it_overshoots_and_is_mostly_outside(seed, running):
    rng = np.random.default_rng(seed)
    xywh = np.hstack([rng.integers(-12, 20, (30, 2)), rng.integers(1, 24, (30, 2))]).astype(float)
    sizes, image, marks = np.array([[16.0, 8.0], [8.0, 16.0]]), rng.integers(0, 2, 30), np.empty(30, bool)
    mark_far_outside(Shapes.from_boxes(xywh, xywh=True).around(), image, sizes, 0.25, marks)
    boxes, (width, height) = shapely.box(*xywh[:, :2].T, *(xywh[:, :2] + xywh[:, 2:]).T), sizes[image].T
    overshoots = ~shapely.covers(shapely.box(-width / 4, -height / 4, 1.25 * width, 1.25 * height), boxes)
    inside = shapely.area(shapely.intersection(shapely.box(0, 0, width, height), boxes))
    assert np.array_equal(marks, overshoots & (inside <= shapely.area(boxes) / 2))


@pytest.mark.parametrize("margin", [0.0, 1.0])
@pytest.mark.parametrize(
    ("indexed", "queries", "largest"), [(5, 20, 50), (700, 150, 8), (9000, 40, 3), (300, 300, 400)]
)
def test_the_search_finds_what_trying_every_pair_finds(indexed, queries, largest, margin, running):
    rng = np.random.default_rng(indexed)
    groups = 1 if largest == 400 else 2  # one group of large boxes overflows the buffer

    def side(count):
        corner = rng.integers(0, 100, (count, 2))
        boxes = np.hstack([corner, corner + rng.integers(1, largest, (count, 2))]).astype(float)
        return boxes, rng.integers(0, groups, count), rng.integers(0, groups, count)

    (a, image_a, label_a), (b, image_b, label_b) = side(queries), side(indexed)
    label_b[::7] = -1
    meet = (np.minimum(a[:, None, 2:] + margin, b[:, 2:]) > np.maximum(a[:, None, :2] - margin, b[:, :2])).all(axis=2)
    meet &= (image_a[:, None] == image_b) & ((label_a[:, None] == label_b) | (label_b < 0))
    search = CandidateSearch(Shapes.from_boxes(b).around(), image_b, label_b, groups + 1)
    asked = Queries(Shapes.from_boxes(a).around(), label_a, image_a, margin)
    rows_a, rows_b = np.hstack(search.find(asked, np.arange(queries), np.array))
    assert sorted(zip(rows_a, rows_b, strict=True)) == list(zip(*np.nonzero(meet), strict=True))
    assert (np.diff(rows_a) >= 0).all()


@given(sizes=st.lists(st.integers(0, 30)), threads=st.integers(1, 5), least=st.integers(1, 20))
def test_the_pieces_for_threads_cover_the_work_once_and_in_order(sizes, threads, least):
    with Runtime(threads=threads).in_use():
        items = spread(range, sum(sizes), least=least)
        groups = spread_groups(range, np.cumsum([0, *sizes]), least=least)
    assert [item for piece in items for item in piece] == list(range(sum(sizes)))
    assert [group for piece in groups for group in piece] == list(range(len(sizes)))


@pytest.mark.parametrize("threads", [1, 3])
def test_an_error_on_a_thread_reaches_the_caller(threads):
    with Runtime(threads=threads).in_use():
        for each in (for_each, in_order):
            with pytest.raises(ZeroDivisionError):
                list(each(lambda number: 1 / number, range(-20, 20)))
        with pytest.raises(ZeroDivisionError), alongside(lambda: 1 / 0, is_worth_it=True):
            pass


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_are_joined_in_order_until_the_last_that_is_wanted(threads):
    def join(square):
        joined.append(square)
        return square == 30 * 30

    joined = []
    with Runtime(threads=threads).in_use():
        in_turns(lambda item: sum([item] * item), join, range(50), most_threads=8)
        assert joined == [item * item for item in range(31)]
        with pytest.raises(ZeroDivisionError):
            in_turns(lambda item: 1 / (item - 7), lambda _: False, range(50), most_threads=8)
