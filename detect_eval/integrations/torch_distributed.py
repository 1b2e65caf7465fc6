"""Joins the evaluators of the processes of ``torch.distributed``."""

import sys
from copy import copy
from typing import Any

from detect_eval.api.evaluator import Evaluator
from detect_eval.errors import InputError

__all__ = ["gather"]


def gather(evaluator: Evaluator, group: Any = None) -> Evaluator:
    """A new evaluator with the images of every rank, the same on each. Every rank of the group must call this.

    Without a process group it is a copy, so one script serves one process or many.

    >>> import detect_eval as de
    >>> from detect_eval.integrations.torch_distributed import gather
    >>> run = de.Evaluator(box_format="xyxy")
    >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
    >>> gather(run).result().recall
    1.0
    """
    if not isinstance(evaluator, Evaluator):
        raise InputError(f"gather takes an Evaluator, and got a {type(evaluator).__name__}.")
    whole = copy(evaluator)
    distributed = sys.modules.get("torch.distributed")  # whoever made a process group has imported it
    if distributed is None or not (distributed.is_available() and distributed.is_initialized()):
        return whole
    shards: list[Any] = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(shards, evaluator._without_truth(), group=group)
    # In the order of the ranks, so that all keep the same copy of an image that was repeated.
    whole.reset()
    return whole.merge(*shards)
