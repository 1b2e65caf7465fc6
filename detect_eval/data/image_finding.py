"""Finds each image of the predictions among those of the truth: by its name, by a second name, or by its id."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.path_pairing import pair_paths, plain_spaces, without_upload_prefix
from detect_eval.data.paths import stem, unpadded_stem
from detect_eval.data.refs import UNKNOWN, Ref, Refs, places_of
from detect_eval.data.settings import Settings
from detect_eval.data.table import Table
from detect_eval.errors import InputError, counted, examples, option, quote


class Found(NamedTuple):
    places: Ints  # among the truth's images, or UNKNOWN, or AMBIGUOUS
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


def find_images(truth: Table, predictions: Table, settings: Settings) -> Found:
    wanted, known = predictions.images.refs, truth.images.refs
    if settings.image_map and len(wanted):
        wanted = _renamed(wanted, known, settings.image_map)
    if settings.pair_by == "id":
        return _by_id_alone(wanted, known, predictions.source)
    by_name = wanted.is_named & known.is_named.any()
    places, parts = np.empty(len(wanted), np.int64), []
    if not by_name.all():
        parts.append(_by_id(wanted.where(~by_name), known, predictions.source, settings.pair_by))
        places[~by_name] = parts[-1].places
    if by_name.any():
        parts.append(_by_name(wanted.where(by_name), truth, predictions, settings.pair_by))
        places[by_name] = parts[-1].places
    return Found(places, sum((part.notes for part in parts), ()), sum((part.doubts for part in parts), ()))


def keys_of_images(refs: Iterable[Ref]) -> set[str]:
    """Two images that share none of these cannot pair, whatever the others are called."""
    texts = {str(text) for ref in refs for text in ref if text is not None}
    forms = {form for text in texts for form in (text, stem(text), without_upload_prefix(stem(text)))}
    return {unpadded_stem(plain_spaces(form)) for form in forms}


def by_stems(wanted: Refs, known: Refs) -> Ints:
    """For ids that stand for the stems of files."""
    stems = places_of(map(unpadded_stem, known.texts))
    return np.array([stems.get(unpadded_stem(text), UNKNOWN) for text in wanted.texts], np.int64)


def _renamed(wanted: Refs, known: Refs, image_map: Mapping[str, str]) -> Refs:
    """The map leads from the predictions' names to the truth's, unless it fits better the other way."""

    def has(refs: Refs, names: list[str]) -> int:
        return sum(place >= 0 for place in pair_paths(names, refs.texts.tolist()))

    old, new = list(image_map), list(image_map.values())
    forwards, backwards = has(wanted, old) + has(known, new), has(wanted, new) + has(known, old)
    if not forwards and not backwards:
        raise InputError(
            f"{option('image_map')} names no image of either side: it has {examples(old)}, and the predictions have "
            f"{examples(wanted.texts)}. Write each predicted image's name, and then the truth's."
        )
    old, new = (new, old) if backwards > forwards else (old, new)
    places = pair_paths(wanted.texts.tolist(), old)
    return Refs.of(Ref(new[place]) if place >= 0 else ref for ref, place in zip(wanted, places, strict=True))


def _second_names(refs: Refs) -> list[str]:
    """An id that is text can be one, as the stem of a VOC file is when its <filename> is out of date."""
    return [ref.id if isinstance(ref.id, str) and ref.id != stem(ref.text) else ref.text for ref in refs]


def _by_id_alone(wanted: Refs, known: Refs, source: str) -> Found:
    if len(wanted) and all(value is None for value in (*wanted.ids, *known.ids)):
        raise InputError(
            f"{option('pair_by', 'id')}: neither {source} nor the truth gives its images ids. Drop the option."
        )
    places = known.places_by_id(wanted)
    # A number is never looked for among names here.
    if UNKNOWN in places and int not in {*map(type, wanted.ids), *map(type, known.ids)}:
        places = np.array(pair_paths(_second_names(wanted), _second_names(known)), np.int64)
    return Found(places, ("images paired by id",))


def _by_name(wanted: Refs, truth: Table, predictions: Table, pair_by: str | None) -> Found:
    known, names = truth.images.refs, wanted.texts.tolist()
    first = np.array(pair_paths(names, known.texts.tolist()), np.int64)
    # In COCO results file_name beats image_id.
    has_second = [str in set(map(type, wanted.ids)) and predictions.format != "coco", str in set(map(type, known.ids))]
    if pair_by == "name" or not any(has_second):
        return Found(first)
    ours, theirs = _second_names(wanted) if has_second[0] else names, _second_names(known)
    # Of those that pair as many, the second names of both sides come first.
    pairs = [(ours, theirs), *[(names, theirs), (ours, known.texts.tolist())] * all(has_second)]
    second = max((np.array(pair_paths(*pair), np.int64) for pair in pairs), key=_count)
    best = max(first, second, key=_count)
    differ = np.flatnonzero((first >= 0) & (second >= 0) & (first != second))
    if len(differ) and _count(second) >= _count(first):
        row = differ[0]
        doubt = (
            f"{predictions.source}: {quote(names[row])} is {quote(known.texts[first[row]])} by the names that the "
            f"labels state, and {quote(known.texts[second[row]])} by their other names (those of the label files, or "
            f"ids that are text). Give {option('pair_by', 'name')} for the first, or {option('pair_by', 'id')} for the "
            "second."
        )
        return Found(best, doubts=(doubt,))
    other = first if best is second else second
    places = np.where((best == UNKNOWN) & ~np.isin(other, best[best >= 0]), other, best)
    moved = int(np.count_nonzero((places >= 0) & (places != first)))
    return Found(places, (f"{counted(moved, 'image')} paired by a second name",) * bool(moved))


def _count(places: Ints) -> int:
    return int(np.count_nonzero(places >= 0))


def _by_id(wanted: Refs, known: Refs, source: str, pair_by: str | None) -> Found:
    """Ids are taken for stems only if some are not ids of the truth, and more of them pair that way."""
    as_ids = known.places_by_id(wanted)
    if UNKNOWN not in as_ids and pair_by is None:
        return Found(as_ids)
    as_paths = np.array(pair_paths(wanted.texts.tolist(), known.texts.tolist()), np.int64)
    as_stems = min(as_paths, by_stems(wanted, known), key=lambda found: np.count_nonzero(found == UNKNOWN))
    if pair_by == "name":
        return Found(as_stems, ("image ids as file stems",))
    if np.count_nonzero(as_ids == UNKNOWN) <= np.count_nonzero(as_stems == UNKNOWN):
        return Found(as_ids)
    doubts = [
        f"{source}: more image ids are stems of the truth's files than are its ids, but {quote(wanted[row].id)} is "
        f"also the id of {quote(known.texts[as_ids[row]])}. Give {option('pair_by', 'name')} or "
        f"{option('pair_by', 'id')}."
        for row in np.flatnonzero((as_ids >= 0) & (as_ids != as_stems))[:1]
    ]
    return Found(as_stems, doubts=tuple(doubts))
