"""The overlays of one evaluation, singly or as a folder."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from PIL import Image

from detect_eval import progress
from detect_eval.data.cut import NO_CUT
from detect_eval.data.paths import without_roots
from detect_eval.data.plan import Paired
from detect_eval.errors import InputError, quote
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.formats.file_names import plain_stem
from detect_eval.formats.overwriting import OutputFile, remove_own
from detect_eval.formats.own_outputs import Kind
from detect_eval.formats.photos import DAMAGED, Photo, Photos, as_rgb, stated_size
from detect_eval.kernels.runtime import Runtime, thread_count
from detect_eval.kernels.threads import in_order
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.metric import matched, once
from detect_eval.render.marks import Mark, object_marks, prediction_marks
from detect_eval.render.overlay import draw_overlay
from detect_eval.render.png import png_for
from detect_eval.text import score_text, threshold

_MOST_THREADS = 4  # each holds a photo, and a part of the work holds the GIL
_ROUNDING = 1.5  # in pixels of a scaled picture


class Gallery:
    def __init__(
        self,
        paired: Paired,
        outcomes: Outcomes,
        decisions: Decisions,
        photos: Photos | None,
        measure: str,
        threshold: str,
        runtime: Runtime,
    ) -> None:
        self.paired, self._outcomes, self._decisions = paired, outcomes, decisions
        self._photos, self.measure, self.threshold, self.runtime = photos, measure, threshold, runtime
        self._images = paired.truth.images
        self._captions = without_roots(self._images.names)
        self._cut_short: set[str] = set()

    def overlay(self, image: int, picture: Image.Image | None = None) -> Image.Image:
        """On the image's file, or on this picture."""
        objects, predictions = self.marks(image)
        marks = [*objects.values(), *predictions.values()]  # so that predictions are drawn over the truth
        if picture is not None and not self.paired.in_pixels:
            marks = [replace(mark, rings=[ring * picture.size for ring in mark.rings]) for mark in marks]
        photo = self.photo(image) if picture is None else Photo(as_rgb(picture), self._size_under(image, picture))
        with self.runtime.in_use():
            return draw_overlay(photo, marks, self._captions[image], self.threshold)

    def _size_under(self, image: int, picture: Image.Image) -> tuple[float, float]:
        """The picture may be a scaled copy, but a padded or a turned one would put the shapes in the wrong places."""
        width, height = stated_size(self._images, image) or picture.size
        if abs(picture.width * height - picture.height * width) > max(width, height) * _ROUNDING:
            raise InputError(
                f"The picture is {picture.width}x{picture.height}, and the labels state {width:g}x{height:g} for "
                f"{quote(self._captions[image])}. Give the image as it was labelled, or a scaled copy."
            )
        return width, height

    def marks(self, image: int) -> tuple[dict[int, Mark], dict[int, Mark]]:
        return (
            object_marks(self.paired, self.paired.truth, self._decisions, image),
            prediction_marks(
                self.paired,
                self.paired.predictions,
                self._outcomes.predictions.iou,
                self.measure,
                self._decisions,
                image,
            ),
        )

    def photo(self, image: int) -> Photo:
        if self._photos is None:
            return Photo(None, stated_size(self._images, image))
        photo = self._photos.open(image)
        if photo.problem == DAMAGED and self._photos.open(image, decode=False).problem != DAMAGED:
            self._cut_short.add(self._images.refs[image].text)
        return photo

    def warnings(self) -> list[str]:
        """About the damage that shows only when an image is decoded."""
        return [self._photos.describe(DAMAGED, sorted(self._cut_short))] if self._photos and self._cut_short else []

    def _stem(self, image: int) -> str:
        """Frames have the same names in every sequence."""
        own, sequence = plain_stem(self._images.refs[image].text), self._images.sequences
        prefix = plain_stem(sequence[image])[:20] if sequence is not None and sequence[image] else ""
        return own if own.startswith(prefix) else f"{prefix}-{own}"

    def write(
        self, folder: Path, ranked: Sequence[int], draw: Callable[[int], Image.Image], *, force: bool
    ) -> list[Path]:
        """Write a picture of each image, numbered in this order."""
        threads = min(thread_count(), _MOST_THREADS)  # the caller may have set fewer than the evaluation has
        digits = max(len(str(len(ranked))), 3)
        stems = map(self._stem, ranked)
        paths = [folder / f"{rank:0{digits}}-{stem}.png" for rank, stem in enumerate(stems, start=1)]
        files = [OutputFile(path, Kind.PICTURE, force) for path in paths]
        for file in files:
            file.check()
        jobs = list(zip(files, ranked, strict=True))
        with (
            self.runtime.in_use(),
            closing(in_order(lambda job: png_for(job[0], draw(job[1])), jobs, most_threads=threads)) as drawn,
        ):
            for file, data in zip(progress.track("Drawing overlays", files), drawn, strict=True):
                file.write(data)
        return paths


def remove_other_overlays(folder: Path, kept: Iterable[Path]) -> int:
    """Remove and count those of an earlier run."""
    return remove_own(path for path in set(folder.glob("*.png")) - set(kept) if re.match(r"\d{3,}-", path.name))


@once
def gallery_of(run: Evaluation) -> Gallery:
    settings, cut = run.plan.settings, run.kept_by
    words = [threshold(settings.iou, strict=settings.strict, measure=run.similarity.short)]
    if cut != NO_CUT:
        words.append("at each class's cut" if cut.named else f"score >= {score_text(float(cut.score))}")
    return Gallery(run.matcher.paired, *matched(run), run.photos, run.similarity.short, ", ".join(words), run.runtime)
