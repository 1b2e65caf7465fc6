"""Deep copies of plain records, as ``copy.deepcopy`` makes them but without a call for each number."""

import copy
from collections import defaultdict
from typing import Any, TypeVar

import numpy as np

from detect_eval.adapters.values import PLAIN

Value = TypeVar("Value")

_IMMUTABLE = PLAIN | {bytes, np.int64, np.int32, np.float64, np.float32}
_CONTAINERS = {list, dict, defaultdict}


def copied(value: Any, memo: dict[int, Any]) -> Any:
    kind = type(value)
    if kind not in _CONTAINERS:
        return copy.deepcopy(value, memo)
    if (twin := memo.get(id(value))) is None:
        twin = memo[id(value)] = value.copy()
        if not _IMMUTABLE.issuperset(map(type, value if kind is list else value.values())):
            for key, item in enumerate(value) if kind is list else value.items():
                if type(item) not in _IMMUTABLE:
                    twin[key] = copied(item, memo)
    return twin


def with_copied_attributes(value: Value, memo: dict[int, Any]) -> Value:
    twin = memo[id(value)] = copy.copy(value)
    # A subclass's __getstate__ may have made them. They must live as long as the memo, which knows them by address.
    memo.setdefault(id(memo), []).append(state := dict(vars(twin)))
    vars(twin).update({name: copied(item, memo) for name, item in state.items()})
    return twin
