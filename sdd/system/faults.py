"""Named points at which a test can have the controller killed.

SDD_FAULT holds names or glob patterns, one a line: reaching a point that matches sends SIGKILL.
SDD_FAULT_LOG=FILE lists the points passed.
"""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path


@contextmanager
def fault_points(name: str) -> Iterator[None]:
    _reach(f"before {name}")
    yield
    _reach(f"after {name}")


def _reach(point: str) -> None:
    if log := os.environ.get("SDD_FAULT_LOG"):
        with Path(log).open("a", encoding="utf-8") as file:
            print(point, file=file)
    if any(fnmatchcase(point, name) for name in os.environ.get("SDD_FAULT", "").splitlines()):
        os.kill(os.getpid(), signal.SIGKILL)
