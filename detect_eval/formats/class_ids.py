"""Text files that state each class's id beside its name."""

import re
from collections.abc import Sequence

from detect_eval.data.values import letters_of
from detect_eval.errors import InputError, quote
from detect_eval.formats.parsing.cells import COMMENT_MARKS
from detect_eval.formats.parsing.source import Source

_MARK = r"(?P<mark> *[:,;=|\t] *| +)"
_ID_FIRST = re.compile(rf"""["']?(?P<id>\d{{1,18}}|/[mg]/\w+)["']?{_MARK}(?P<name>.+)""")
_ID_LAST = re.compile(rf"""(?P<name>.*[^\s:,;=|]){_MARK}"?(?P<id>\d{{1,18}})"?""")
# Of two that a header has, the earlier counts.
_ID_HEADERS = ("id", "classid", "categoryid", "labelid", "index", "classindex", "idx")
_NAME_HEADERS = ("displayname", "name", "classname", "categoryname", "labelname", "class", "category", "label")
_ITEM = re.compile(r"^\s*item\s*:?\s*\{", re.MULTILINE)
_TOKEN = re.compile(r"""#.*|[{}]|(\w+)\s*:\s*(?:"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|(\d+))""")


def with_stated_ids(source: Source) -> dict[str, str] | None:
    """From id to name. None for a plain list of names, even of such as "30 km/h"."""
    pairs = _in_label_map(source) if _ITEM.search(source.text) else _under_header(source) or _in_lines(source)
    names: dict[str, str] = {}
    for key, name in pairs:
        first = names.setdefault(str(int(key)) if key.isdecimal() and len(key) < 19 else key, name)
        if first != name:
            raise InputError(f"{source.name}: the id {key} is both {quote(first)} and {quote(name)}. Keep one.")
    return names or None


def _in_label_map(source: Source) -> list[tuple[str, str]]:
    """TensorFlow's. The keypoints within an item have ids and names too."""
    items: list[dict[str, str]] = []
    depth = 0
    for token in _TOKEN.finditer(source.text):
        depth += (token[0] == "{") - (token[0] == "}")
        if token[0] == "{" and depth == 1:
            items.append({})
        elif token[1] and depth == 1 and items:
            items[-1][token[1]] = re.sub(r"""\\(["'\\])""", r"\1", token[2] or token[3] or token[4] or "")
    for place, item in enumerate(items, start=1):
        if "id" not in item:
            raise InputError(f"{source.name}, item {place}: there is no id. Add it.")
    return [(item["id"], item.get("display_name", item.get("name", ""))) for item in items]


def _under_header(source: Source) -> list[tuple[str, str]]:
    def columns(cells: Sequence[str]) -> list[str]:
        spelled = {letters_of(cell): cell for cell in cells}
        found = (next((spelled[key] for key in keys if key in spelled), "") for keys in (_ID_HEADERS, _NAME_HEADERS))
        return list(filter(None, found))

    if not any(mark in source.text for mark in ",;|\t"):
        return []
    from detect_eval.formats.parsing.delimited import Delimited

    file = Delimited(source)
    header = file.best_row(lambda cells: len(columns(cells)))
    if len(names := columns(header.cells)) < 2 or header.separator == " ":
        return []
    sheet = file.read_under(header, names)
    ids, texts = (sheet.texts(name).tolist() for name in names)
    return [(key.removesuffix(".0"), name) for key, name in zip(ids, texts, strict=True)]


def _in_lines(source: Source) -> list[tuple[str, str]]:
    lines = [line.strip(" \t,;\x1a") for line in source.text.splitlines() if not line.startswith(COMMENT_MARKS)]
    lines = list(filter(None, lines))
    for pattern in (_ID_FIRST, _ID_LAST):
        matches = list(map(pattern.fullmatch, lines))
        found = list(filter(None, matches))
        # One line of several words above them is a header or a title.
        has_title = len(found) > 1 and matches[0] is None and (" " in lines[0] or source.suffix == ".csv")
        if found and len(found) == len(lines) - has_title and _are_ids(found):
            break
    else:
        if source.suffix != ".csv" or not any(match["mark"].strip(" ") for match in found):
            return []
        for line in (line for line, match in zip(lines[1:], matches[1:], strict=True) if match is None):
            raise InputError(f"{source.name}: {quote(line)} has no id. Write each row as name,id.")
    return [(match["id"], match["name"].strip(" \"'")) for match in found]


def _are_ids(found: Sequence[re.Match[str]]) -> bool:
    """With only a space or a digit beside it, a number may be part of a name. Ids then start at 0 or 1."""
    if not any(not match["mark"].strip(" ") or match["name"][0].isdigit() for match in found):
        return True
    ids = {int(match["id"]) for match in found if match["id"].isdecimal()}
    if len(ids) < len(found) or min(ids) > 1:
        return False
    # "1 euro" and "2 euros" are names, but a list without wide gaps may repeat a name such as "unused".
    names = {match["name"].removesuffix("s") for match in found}
    return len(names) == len(found) or (max(ids) <= 1.5 * len(found) and 2 * len(names) > len(found))
