"""Pairs each object with the prediction that read it, whatever their classes, and says how it was read."""

from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Bytes, Floats, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.capacity import PAIRS
from detect_eval.data.refs import coded
from detect_eval.data.texts import comparable, texts_of
from detect_eval.errors import quote
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.edits import Texts, count_edits
from detect_eval.kernels.search import Queries
from detect_eval.matching.groups import Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import reaches
from detect_eval.matching.overlaps import Overlaps
from detect_eval.matching.rules import best_first
from detect_eval.similarity.search import CandidateSearch

# An object without a text has none of these. One that is read loosely is missed too.
NO_TEXT, READ, MISREAD, UNREAD, MISSED, LOOSE = range(6)

_LONGEST_COMPARED = 200  # as the time grows with the square of the length
_TOUCHING = 1e-9


class Reads(NamedTuple):
    """``READS`` says what each column has a row for."""

    verdict: Bytes
    expected: Objects
    read: Objects  # on each object, however loosely, or None where no prediction is on it
    is_phantom: Bools
    predicted: Objects

    @property
    def is_right(self) -> Bools:
        """However loosely the prediction fits."""
        return np.isin(self.verdict, (READ, LOOSE))


READS = Rows.OBJECTS, Rows.OBJECTS, Rows.OBJECTS, Rows.PREDICTIONS, Rows.PREDICTIONS


def read_objects(matcher: Matcher, *, tau: float, strict: bool, by_text: bool) -> Reads:
    """Of the predictions on an object, one with its text goes first, and then one with any."""
    truth, predictions = sides = matcher.paired.truth, matcher.paired.predictions
    expected, predicted = texts = list(map(texts_of, sides))
    distinct, codes = coded(np.concatenate(comparable(sides, texts)).tolist())
    ours, theirs = np.split(codes, [len(truth)])
    has_text, is_a_read = (expected != "") & ~truth.is_region, predicted != ""
    partner, is_free = np.full(len(truth), -1), np.ones(len(predictions), bool)

    def pair(found: Overlaps, *, only_right: bool = False) -> None:
        is_right = (ours[found.truth] == theirs[found.prediction]) & has_text[found.truth]
        is_open = is_free[found.prediction] & (partner[found.truth] < 0) & ~truth.is_region[found.truth]
        kept = is_open & is_right if only_right else is_open
        graph = matcher.finder.graph(found.where(kept))
        rows, objects, _ = graph.edges
        is_as_classed = predictions.label[rows] == truth.label[objects]
        priority = is_a_read[rows] + is_right[kept] * (1.0 + is_as_classed)
        rows, objects, _ = graph.take(best_first(graph, priority)).edges
        partner[objects], is_free[rows] = rows, False

    found = matcher.finder.regardless(of_class=True).against(predictions.image, least=tau)
    pair(found.where(reaches(found.overlap, tau, strict=strict)), only_right=by_text)
    is_free[found.prediction[truth.is_region[found.truth]]] = False
    if by_text:
        pair(_alike(matcher, distinct, ours, theirs, np.flatnonzero(has_text & (partner < 0)), np.flatnonzero(is_free)))
    is_found, is_phantom = partner >= 0, is_free & is_a_read
    if not by_text:
        touching = _touching(matcher, np.flatnonzero(is_phantom))
        is_its_text = ours[touching.truth] == theirs[touching.prediction]
        is_phantom[touching.prediction[is_its_text]] = False
        pair(touching.where(is_its_text | is_phantom[touching.prediction]))

    # An object without a partner has -1, which picks the entry at the end.
    read, is_right = np.append(predicted, np.array([""], object))[partner], np.append(theirs, -1)[partner] == ours
    verdict = np.select(
        [~has_text, ~is_found & is_right, ~is_found, is_right, read == ""],
        [NO_TEXT, LOOSE, MISSED, READ, UNREAD],
        MISREAD,
    )
    return Reads(verdict.astype(np.uint8), expected, np.where(partner < 0, np.array(None), read), is_phantom, predicted)


def _touching(matcher: Matcher, rows: Ints) -> Overlaps:
    """These predictions with the objects whose box they meet, be it only as one scan line."""
    truth, predictions, finder = matcher.paired.truth, matcher.paired.predictions, matcher.finder
    search = CandidateSearch(finder.truth_shapes.envelopes, truth.image, np.zeros_like(truth.image), len(truth.images))
    queries = Queries(finder.predicted_shapes.envelopes, np.zeros_like(predictions.image), predictions.image, _TOUCHING)
    rows = rows[np.argsort(predictions.image[rows], kind="stable")]
    prediction, objects = np.concatenate(search.find(queries, rows, np.array), axis=1)
    return Overlaps(prediction, objects, np.ones(len(objects)))


def _alike(matcher: Matcher, distinct: list[str], ours: Ints, theirs: Ints, objects: Ints, rows: Ints) -> Overlaps:
    """The pairs of these in one image where the prediction's text is at least half the object's.

    One with no text may be of any object of its class.
    """
    truth, predictions = matcher.paired.truth, matcher.paired.predictions
    images, count = (predictions.image[rows], truth.image[objects]), len(truth.images)
    for crowded in np.flatnonzero(np.prod([np.bincount(own, minlength=count) for own in images], axis=0) > PAIRS.most)[
        :1
    ]:
        raise PAIRS.refusal(
            f"{predictions.source}: too many texts of the image {quote(truth.images.refs[crowded].text)} are none of "
            f"those in {truth.source}"
        )
    distinct, (classes, label) = [text[:_LONGEST_COMPARED] for text in distinct], truth.own_classes
    lengths = np.fromiter(map(len, distinct), np.int64, len(distinct))
    characters = np.frombuffer("".join(distinct).encode("utf-32-le", "surrogatepass"), np.uint32)
    texts, room = Texts(characters, ragged.starts_of(lengths)), np.empty(lengths.max(initial=0) + 1, np.int64)

    def of(prediction: Ints, other: Ints) -> tuple[Ints, Ints, Floats]:
        pairs = Pairs(theirs[prediction], ours[other])
        longer = np.maximum(lengths[pairs.a], lengths[pairs.b])
        edits = longer // 2
        count_edits(texts, pairs, room, edits)
        is_of_its_class = (label[other] == predictions.label[prediction]) & bool(truth.classes) if classes else True
        kept = np.where(lengths[pairs.a], edits <= longer // 2, is_of_its_class)
        return prediction[kept], other[kept], np.where(lengths[pairs.a], 1 - edits / longer, 1)[kept]

    batches = (of(rows[own], objects[other]) for own, other in ragged.pairs_within(*images, count))
    return Overlaps(*map(np.concatenate, zip(*batches, strict=True)))
