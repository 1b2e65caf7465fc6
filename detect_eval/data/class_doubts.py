"""What is doubted, or worth a warning, in how the classes of two sides pair."""

from collections import Counter
from collections.abc import Mapping

from detect_eval.data.class_choice import UNLABELLED, Names
from detect_eval.data.symbologies import symbology_of
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.values import folded
from detect_eval.errors import counted, examples, first_few, option, quote

_FEWEST_TO_DOUBT = 3


def doubted_digits(table: Table, resolved: Names, others: Names, keyword: str) -> list[str]:
    """CSV and plain text do not say whether a number is a class's id or its name."""
    bare, names = [ref for ref in table.classes if ref.name is None], set(others.values())
    moved = [ref for ref in bare if resolved[ref] != ref.text]
    if table.format not in ("csv", "text") or not moved or not all(ref.text in names for ref in bare):
        return []
    return [
        f"{table.source}: the class {moved[0].text} may be the id of {quote(resolved[moved[0]])}, or the class that is "
        f"called {quote(moved[0].text)}. Give each id its name with {option(keyword, 'FILE')}, or call the column "
        "class_name."
    ]


def doubted_map(class_map: Mapping[str, str | None], names: set[str]) -> list[str]:
    """A map that leads to a true class may be for one that this run never predicts."""
    doubt = (
        f"{option('class_map')} names no class of either side: it has {examples(class_map)}, and they have "
        f"{examples(names, most=6)}. Write each name as a side has it, and then the name that it shall get."
    )
    return [doubt] if class_map and names.isdisjoint({*class_map, *class_map.values()}) else []


def doubted_strangers(truth: Table, predictions: Table, strangers: set[str], defined: set[str]) -> list[str]:
    """A stray prediction or two may simply be wrong."""
    if not defined or not strangers or (len(strangers) == 1 and len(predictions) < _FEWEST_TO_DOUBT):
        return []
    are_ids = any(ref.name is None for ref in predictions.used_classes)
    of_ids = f"{option('class_offset', 'N')}, {option('pred_classes', 'FILE')} or " * are_ids
    return [
        f"No class of {predictions.source} ({examples(strangers)}) is a class of {truth.source} ({examples(defined)}), "
        f"so nothing could match. Pair them with {of_ids}{option('class_map', 'FILE')}, or give "
        f"{option('class_agnostic', True)}."
    ]


def name_warnings(respelled: dict[str, str], strangers: set[str], defined: set[str], truth: Table) -> list[str]:
    warnings, fate = [], "are all false alarms" if truth.images.checked is None else "are not judged"
    if strangers and defined:
        are_codes = all(map(symbology_of, strangers | defined))  # whose names have been paired
        by_map, agnostic = option("class_map", "FILE"), option("class_agnostic", True)
        cure = f" Pair the names with a class map ({by_map}), or use {agnostic}."
        warnings.append(
            f"The truth lacks {counted(len(strangers), 'predicted class', 'predicted classes')}, whose predictions "
            f"{fate}: {examples(strangers, most=5)}. It has {examples(defined, most=8)}." + cure * (not are_codes)
        )
    if respelled:
        pairs = [f"{quote(name)} with {quote(truth_name)}" for name, truth_name in respelled.items()]
        warnings.append(f"Paired class names that differ only in case or punctuation: {first_few(pairs, 5)}.")
    return warnings


def doubted_encoding(strangers: set[str], defined: set[str], encoding: str | None) -> list[str]:
    """One option serves both sides, and the other may be in UTF-8."""
    if encoding is None:
        return []
    garbled = {name: name.encode(errors="replace").decode(encoding, "replace") for name in (*strangers, *defined)}
    return [
        f"{option('encoding', encoding)} fits only one side: the class {quote(name)} is {quote(garbled[name])} in the "
        "other, which is UTF-8. Save both sides as UTF-8, and drop the option."
        for ours, theirs in ((strangers, defined), (defined, strangers))
        for name in sorted(ours)
        if garbled[name] in theirs
    ]


def doubted_twins(truth: Table, names: set[str]) -> list[str]:
    """Single letters such as A and a are meant to differ."""
    uses = Counter(map(folded, names))
    twins = [name for name in names if len(name) > 1 and uses[folded(name)] > 1]
    doubt = (
        f"{truth.source} has classes that differ only in case or spacing, and would count apart: "
        f"{examples(twins, most=6)}. If they are one, join them with {option('class_map', 'FILE')}."
    )
    return [doubt] if twins else []


def unlabelled_warnings(truth: Table, predictions: Table) -> list[str]:
    sides = (
        (truth, (truth.label == NO_CLASS) & ~truth.is_region, "object"),
        (predictions, predictions.label == NO_CLASS, "prediction"),
    )
    return [
        f"{counted(int(bare.sum()), noun)} without a class, where others have one (in "
        f"{examples(table.image_names(bare))}), counted under {quote(UNLABELLED)}. Add the class, or use "
        f"{option('class_agnostic', True)}."
        for table, bare, noun in sides
        if bare.any()
    ]
