"""Named points at which a test can have the controller killed.

SDD_FAULT=NAME sends SIGKILL on reaching that point; SDD_FAULT_LOG=FILE lists the points passed.
"""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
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
    if os.environ.get("SDD_FAULT") == point:
        os.kill(os.getpid(), signal.SIGKILL)
