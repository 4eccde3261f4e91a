"""Folders that ship with sdd."""

from pathlib import Path
from typing import Literal

_IN_A_CLONE = {"templates": "templates", "example": ".smartpowers.example"}


def shipped(name: Literal["templates", "example"]) -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / name
    return in_wheel if in_wheel.is_dir() else package.parent / _IN_A_CLONE[name]
