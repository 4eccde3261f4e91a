"""Runs `gh` or `glab`, and reads its answers."""

import asyncio
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.git.notes import NETWORK_SECONDS
from sdd.system import processes
from sdd.system.environment import child_environment

_MAX_ANSWER_BYTES = 200_000_000
# With these, gh would colour and indent its JSON.
_FOR_TERMINALS = ("GH_FORCE_TTY", "CLICOLOR_FORCE")
_GH_HAS_NO_LOGIN = 4
_NO_KNOWN_HOST = "none of the git remotes"  # both programs say so, and have no exit code for it


class ForgeFailed(UsageError):
    pass


class UnknownHost(ForgeFailed):
    """The user has not set the program up for the host of any remote."""


@dataclass(frozen=True)
class Cli:
    name: str
    folder: Path

    @property
    def is_installed(self) -> bool:
        return shutil.which(self.name) is not None

    def require(self, purpose: str, otherwise: str) -> "Cli":
        if not self.is_installed:
            raise UsageError(
                f"`{self.name}` is not on PATH. Install it for {purpose}, or {otherwise}."
            )
        return self

    def __call__(self, *arguments: str, stdin: str = "", keep: int = _MAX_ANSWER_BYTES) -> str:
        """Of an answer that is over `keep` bytes, the middle is left out."""
        running = processes.run(
            [self.name, *arguments],
            cwd=self.folder,
            env={k: v for k, v in child_environment().items() if k not in _FOR_TERMINALS},
            stdin=stdin,
            timeout=NETWORK_SECONDS,
            keep_bytes=keep,
            stderr_apart=True,
        )
        done = asyncio.run(running)
        if done.code == 0:
            return done.output
        said = "it timed out" if done.code is None else f"{done.errors} {done.output}"
        message = f"`{self.name} {' '.join(arguments[:2])}` failed: {one_line(said, 1000)}"
        if done.code == _GH_HAS_NO_LOGIN or _NO_KNOWN_HOST in message.lower():
            raise UnknownHost(message)
        raise ForgeFailed(message)

    def values(self, *arguments: str, stdin: str = "") -> list[Any]:
        """The JSON values that it prints, such as one for each page."""
        rest, values = self(*arguments, stdin=stdin).strip(), []
        try:
            while rest:
                value, end = json.JSONDecoder().raw_decode(rest)
                values.append(value)
                rest = rest[end:].lstrip()
        except ValueError as error:
            command = f"{self.name} {' '.join(arguments[:2])}"
            raise ForgeFailed(f"`{command}` did not answer in JSON") from error
        return values

    def objects(self, *arguments: str, select: str = ".") -> list[Any]:
        """The JSON values that the jq filter `select` picks from the answer. Only gh has this."""
        return self.values(*arguments, "--jq", f"{select} | tojson")
