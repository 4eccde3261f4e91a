"""Has coding agents implement a Markdown plan, with every task checked and reviewed.

The public names are those of `sdd.public`. They are imported on first use, which keeps the command
line quick to start. See docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sdd.public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name not in __dir__():
        raise AttributeError(f"module 'sdd' has no attribute {name!r}")
    return getattr(import_module("sdd.public"), name)


def __dir__() -> list[str]:
    return [name for name in dir(import_module("sdd.public")) if not name.startswith("_")]
