"""Equal texts within an image, wherever they are."""

from detect_eval.similarity.boxes import BoxIou


class SameText(BoxIou):
    """Its boxes only stand in for the texts."""

    name, plural, form = "text", "texts", "text"


TEXTS = SameText()
