"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

# Where a container finds its own limits.
_CONTROL_GROUP = Path("/sys/fs/cgroup")
# Each gives the time allowed and the period that it is allowed in: version 2 of control groups, then version 1.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _quota(_CONTROL_GROUP) or cores)


@cache
def _quota(group: Path) -> int | None:
    """``docker run --cpus`` and Kubernetes limit the time, and leave every core of the host in sight."""
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):
            allowed, period = (int(word) for name in names for word in (group / name).read_text().split())
            if allowed > 0 and period > 0:
                return math.ceil(allowed / period)
    return None
