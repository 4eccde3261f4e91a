"""Tells from an agent command which program it starts."""

import re
import shlex
from pathlib import PurePath
from typing import Literal, TypeAlias

Preset: TypeAlias = Literal["gemini", "opencode"]

_PROGRAMS: dict[str, Preset] = {"gemini": "gemini", "opencode": "opencode"}
_PACKAGES: dict[str, Preset] = {"@google/gemini-cli": "gemini", "opencode-ai": "opencode"}
_PACKAGE_RUNNERS = ("npx", "bunx", "pnpx")


def preset_of(command: str | None) -> Preset | None:
    try:
        program, *arguments = shlex.split(command or "")
    except ValueError:  # the backend says what is wrong with it
        return None
    if (name := PurePath(program).stem) not in _PACKAGE_RUNNERS:
        return _PROGRAMS.get(name)
    package = next((word for word in arguments if not word.startswith("-")), "")
    return _PACKAGES.get(re.sub(r"(?<=.)@.*", "", package))
