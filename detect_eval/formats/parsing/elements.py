"""XML elements by tag, in any letter case and namespace."""

from xml.etree.ElementTree import Element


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
