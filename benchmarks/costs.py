"""Runs a command, and writes its exit status, its times and its peak memory to a file as JSON.

Usage: python benchmarks/costs.py FILE COMMAND...

On Linux a child's peak memory starts at its parent's, so the parent has to be as small as this.
"""

import json
import os
import sys
import time
from pathlib import Path


def megabytes(usage):
    return usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)


def main(path, *command):
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    costs = {"wall": time.perf_counter() - start, "cpu": usage.ru_utime + usage.ru_stime, "peak": megabytes(usage)}
    Path(path).write_text(json.dumps([os.waitstatus_to_exitcode(status), costs]))


if __name__ == "__main__":
    main(*sys.argv[1:])
