"""Runs `gh`, the GitHub CLI, and reads its answers."""

import asyncio
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sdd.domain.errors import UsageError
from sdd.git.notes import NETWORK_SECONDS
from sdd.system import processes
from sdd.system.environment import child_environment

_MAX_ANSWER_BYTES = 200_000_000
# With these, gh would colour and indent its JSON.
_FOR_TERMINALS = ("GH_FORCE_TTY", "CLICOLOR_FORCE")


class GhFailed(UsageError):
    pass


@dataclass(frozen=True)
class Gh:
    program: str
    folder: Path

    @classmethod
    def find(cls, folder: Path, option: str, otherwise: str) -> "Gh":
        if not (program := shutil.which("gh")):
            raise UsageError(
                f"{option} needs the GitHub CLI, and `gh` is not on PATH. "
                f"Install it, or {otherwise}."
            )
        return cls(program, folder)

    def __call__(self, *arguments: str, stdin: str = "", keep: int = _MAX_ANSWER_BYTES) -> str:
        """Of an answer that is over `keep` bytes, the middle is left out."""
        running = processes.run(
            [self.program, *arguments],
            cwd=self.folder,
            env={k: v for k, v in child_environment().items() if k not in _FOR_TERMINALS},
            stdin=stdin,
            timeout=NETWORK_SECONDS,
            keep_bytes=keep,
            stderr_apart=True,
        )
        done = asyncio.run(running)
        if done.code != 0:
            said = "it timed out" if done.code is None else done.errors.strip() or done.output
            raise GhFailed(f"`gh {' '.join(arguments[:2])}` failed: {said.strip()[-1000:]}")
        return done.output

    def objects(self, *arguments: str, select: str = ".") -> list[Any]:
        """The JSON values that the jq filter `select` picks from the answer."""
        lines = self(*arguments, "--jq", f"{select} | tojson").split("\n")
        try:
            return [json.loads(line) for line in lines if line]
        except ValueError as error:
            raise GhFailed(f"`gh {' '.join(arguments[:2])}` did not answer in JSON") from error
