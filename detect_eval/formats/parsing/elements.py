"""XML parsed safely, and its elements by tag, in any letter case and namespace."""

from typing import Any, NoReturn
from xml.etree.ElementTree import Element, ParseError, XMLParser

from detect_eval.errors import InputError


def parsed(text: str, name: str, first_line: int) -> Element:
    # Only a DOCTYPE can define what expands. Zero bytes could hide one, as the parser takes them for UTF-16.
    parser = _defused_parser(name) if "<!DOCTYPE" in text or "\0" in text else XMLParser()
    try:
        parser.feed(text)
        root: Element = parser.close()
    except UnicodeError:
        raise InputError(f"{name} is not in the encoding that it declares. Save it as UTF-8.") from None
    except ParseError as error:
        line, cause = error.position[0] + first_line - 1, str(error).rpartition(":")[0]
        raise InputError(f"{name}, line {line}: not valid XML ({cause}). Correct or export it again.") from None
    return root


def _defused_parser(name: str) -> Any:
    from defusedxml.ElementTree import DefusedXMLParser

    def refuse(*_: object) -> NoReturn:
        raise InputError(f"{name} defines XML entities or defaults, which no format uses. Remove its DOCTYPE.")

    parser = DefusedXMLParser()
    expat = parser.parser
    expat.EntityDeclHandler = expat.UnparsedEntityDeclHandler = expat.ExternalEntityRefHandler = refuse
    # The defaults of attributes can expand as far as entities, and defusedxml lets them.
    expat.AttlistDeclHandler = refuse
    return parser


def children_of(*elements: Element) -> list[Element]:
    children: list[Element] = []
    for element in filter(len, elements):
        children += element[:]
    return children


def tag_of(element: Element) -> str:
    return folded_tag(element.tag)


def folded_tag(tag: str) -> str:
    return tag.rpartition("}")[2].lower()


def children(element: Element, tag: str) -> list[Element]:
    return [child for child in element if tag_of(child) == tag]


def attributes(element: Element) -> dict[str, str]:
    return {key.lower(): value for key, value in element.attrib.items()}


def texts(element: Element) -> dict[str, str | None]:
    """The text of each child that has no children itself, with None for an empty one."""
    return {tag_of(child): (child.text or "").strip() or None for child in element if not len(child)}
