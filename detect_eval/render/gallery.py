"""The overlays of one evaluation, singly or as a folder."""

import re
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from detect_eval import progress
from detect_eval.arrays import Ints
from detect_eval.data.plan import Paired
from detect_eval.matching.outcomes import Outcomes, Verdicts
from detect_eval.render.files import remove_our_pictures, write_picture
from detect_eval.render.marks import marks_of
from detect_eval.render.overlay import draw_overlay
from detect_eval.render.photos import DAMAGED, Photo, Photos, stated_size
from detect_eval.render.text import file_stem


class Gallery:
    def __init__(
        self, paired: Paired, outcomes: Outcomes, verdicts: Verdicts, photos: Photos | None, threshold: str
    ) -> None:
        self._paired, self._outcomes, self._verdicts = paired, outcomes, verdicts
        self._photos, self._threshold = photos, threshold
        self._images = paired.truth.images
        self._cut_short: set[str] = set()

    def overlay(self, image: int) -> Image.Image:
        name = self._images.refs[image].text
        if self._photos is None:
            photo = Photo(None, stated_size(self._images, image))
        else:
            photo = self._photos.open(image)
            if photo.problem == DAMAGED and self._photos.open(image, decode=False).problem != DAMAGED:
                self._cut_short.add(name)
        marks = marks_of(self._paired, self._outcomes, self._verdicts, image)
        return draw_overlay(photo, marks, name, self._threshold)

    def warnings(self) -> list[str]:
        """About the damage that shows only when an image is decoded."""
        return [self._photos.describe(DAMAGED, list(self._cut_short))] if self._photos and self._cut_short else []

    def write(self, folder: Path, ranked: Ints) -> list[Path]:
        """Write the images' overlays in this order."""
        digits = max(len(str(len(ranked))), 3)
        paths = []
        for rank, image in enumerate(progress.track("Drawing overlays", ranked.tolist()), start=1):
            paths.append(folder / f"{rank:0{digits}}-{file_stem(self._images.refs[image].text)}.png")
            write_picture(paths[-1], self.overlay(image))
        return paths


def remove_other_overlays(folder: Path, kept: Iterable[Path]) -> int:
    """Remove and count those of an earlier run."""
    return remove_our_pictures(
        path for path in set(folder.glob("*.png")) - set(kept) if re.match(r"\d{3,}-", path.name)
    )
