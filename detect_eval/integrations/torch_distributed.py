"""Joins the evaluators of the processes of ``torch.distributed``."""

from copy import copy
from typing import Any

from detect_eval.api.evaluator import Evaluator
from detect_eval.errors import InputError


def gather(evaluator: Evaluator, group: Any = None) -> Evaluator:
    """A new evaluator with the images of every rank, the same on each. Every rank of the group must call this.

    Without a process group it is a copy, so one script serves one process or many.
    """
    import torch.distributed as distributed

    if not isinstance(evaluator, Evaluator):
        raise InputError(f"gather takes an Evaluator, and got a {type(evaluator).__name__}.")
    whole = copy(evaluator)
    if not (distributed.is_available() and distributed.is_initialized()):
        return whole
    shards: list[Any] = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(shards, evaluator._without_truth(), group=group)
    # In the order of the ranks, so that all keep the same copy of an image that was repeated.
    whole.reset()
    return whole.merge(*shards)
