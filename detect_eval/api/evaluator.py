"""``Evaluator``: takes images one at a time, as a pipeline makes them."""

from collections.abc import Iterable
from copy import copy
from typing import Any

from detect_eval.adapters.values import kind_of
from detect_eval.api.detections import Detections
from detect_eval.api.evaluation import options_with
from detect_eval.api.loading import Source, raised_by, table_or_path
from detect_eval.api.result import Result, first_warnings
from detect_eval.errors import InputError, warn
from detect_eval.evaluation.pairing import evaluate_tables
from detect_eval.evaluation.streaming.arguments import NOT_GIVEN
from detect_eval.evaluation.streaming.collection import Collection
from detect_eval.formats.data_yaml import check_split


class Evaluator:
    """Collects what a detector returns, image by image. It takes the options of ``evaluate``.

    ``truth``, in any form that ``evaluate`` takes, gives all the labels up front. ``box_format`` says what the
    four numbers of a bare box are. An evaluator can be pickled, and threads may share one.

    >>> import detect_eval as de
    >>> run = de.Evaluator(box_format="xywh")
    >>> run.add("a.jpg", [[0, 0, 10, 10], [20, 0, 10, 10]], [[0, 0, 10, 8]])
    >>> run.result().recall, len(run.truth), len(run.predictions)
    (0.5, 2, 1)
    """

    def __init__(self, truth: Source | None = None, **options: Any) -> None:
        checked = options_with(options, "Evaluator")
        check_split(truth, checked.readings[0].split)
        self._collection = Collection(checked, None if truth is None else table_or_path(truth))
        self._raised = raised_by(truth)

    def __len__(self) -> int:
        """The number of images so far."""
        return len(self._collection.images)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<Evaluator: {self._collection}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_collection": copy(self._collection), "_raised": self._raised.copy()}

    def add(
        self,
        name: Any = NOT_GIVEN,
        truth: Any = NOT_GIVEN,
        predictions: Any = NOT_GIVEN,
        *,
        width: float | None = None,
        height: float | None = None,
        seconds: float | None = None,
        sequence: Any = None,
        frame: int | None = None,
    ) -> None:
        """Check one image and keep a copy. With the truth up front, this is ``add(name, predictions)``.

        ``name`` is a path or an id, and ``seconds`` the detector's time for the image. Nothing is matched until
        ``result()``. A ``frame`` of a video needs no name, and its ``sequence`` none if it is the only one.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]], width=640, height=480)
        >>> run
        <Evaluator: 1 image, 1 prediction>
        >>> run = de.Evaluator()
        >>> for frame, follower in enumerate([7, 7, 8], start=1):
        ...     box = {"xyxy": [frame, 0, frame + 10, 10]}
        ...     run.add([box | {"track": 1}], [box | {"track": follower}], sequence="belt", frame=frame)
        >>> run.result().tracks.switches[0].frame
        3
        """
        self._collection.add(name, truth, predictions, width, height, seconds, sequence, frame)

    def add_batch(
        self,
        names: Iterable[Any] | None = None,
        truths: Any = NOT_GIVEN,
        predictions: Any = NOT_GIVEN,
        *,
        width: Any = None,
        height: Any = None,
        seconds: Any = None,
        sequence: Any = None,
        frame: Any = None,
        **sides: Any,
    ) -> None:
        """The same with an item for each image; one size or sequence may serve all. If one is refused, none is kept.

        Without names, this is ``add_batch(predictions, targets)``, as in torchmetrics. An image is then known by its
        target's ``image_id``, or by its ``frame``, or else gets a number. One number as ``seconds`` is the time of the
        whole batch.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add_batch(["a.jpg", "b.jpg"], [[[0, 0, 10, 10]], []], [[[0, 0, 10, 8]], []], seconds=0.5)
        >>> run.add_batch([{"boxes": [[0, 0, 10, 8]], "scores": [0.9]}], [{"boxes": [[0, 0, 10, 10]]}], seconds=[0.25])
        >>> run, run.result().speed.median_ms
        (<Evaluator: 3 images, 2 predictions>, 250.0)
        """
        self._collection.add_batch(names, truths, predictions, sides, width, height, seconds, sequence, frame)

    def merge(self, *others: "Evaluator") -> "Evaluator":
        """Take in the images of the others, and return this evaluator.

        An image counts once, as a sampler that pads needs. Copies that differ are refused; under
        ``as_written`` the first stays.

        >>> import detect_eval as de
        >>> first, second = de.Evaluator(box_format="xyxy"), de.Evaluator(box_format="xyxy")
        >>> first.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> second.add("b.jpg", [[0, 0, 10, 10]], [])
        >>> first.merge(second).result().recall
        0.5
        """
        for other in others:
            if not isinstance(other, Evaluator):
                raise InputError(
                    f"merge takes evaluators, and got {kind_of(other)}. For a list, call merge(*evaluators)."
                )
        self._collection.merge([other._collection for other in others])
        return self

    def reset(self) -> None:
        """Forget every image. The options stay, and so does a truth that was given up front.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.reset()
        >>> len(run)
        0
        """
        self._collection.images = {}

    def result(self) -> Result:
        """What ``evaluate`` gives for the images so far. Later changes to the evaluator do not reach it.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().sweep.f1_auc
        0.8
        """
        result = Result(evaluate_tables(self._collection.options, *self._collection.tables()), self._raised)
        warn(first_warnings(result))
        return result

    @property
    def truth(self) -> Detections:
        """The labels, whose rows a result's ``matches`` refer to."""
        return Detections(self._collection.tables()[0])

    @property
    def predictions(self) -> Detections:
        """The predictions so far, which ``save`` can write."""
        return Detections(self._collection.tables()[1])

    def _without_truth(self) -> "Evaluator":
        """A copy that can only be merged, and is far smaller to send."""
        light = copy(self)
        light._collection.drop_truth()
        return light
