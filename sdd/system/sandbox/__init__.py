"""Confines a command to its checkout: bubblewrap on Linux, sandbox-exec on macOS."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.system.rights import Isolation, Rights
from sdd.system.sandbox import bubblewrap, seatbelt
from sdd.system.sandbox.caches import DEFAULT_CACHES, cache_folders
from sdd.system.sandbox.policy import SandboxPolicy, temp_folder

__all__ = ["DEFAULT_CACHES", "Sandbox"]

_SYSTEM = seatbelt if sys.platform == "darwin" else bubblewrap
_INSTALLATION = Path(sys.prefix).resolve()


@dataclass(frozen=True)
class Sandbox:
    program: str | None = None
    """None means no sandbox."""
    caches: tuple[str, ...] = ()
    missing: str | None = None
    """Why `auto` found no sandbox, with the remedy."""

    @classmethod
    def find(cls, mode: Literal["auto", "on", "off"], caches: Sequence[str]) -> "Sandbox":
        """Raises UsageError when `mode` is "on" and no sandbox works here."""
        if mode == "off":
            return cls()
        for cache in caches:
            if not cache.startswith(("/", "~", "$")):
                raise UsageError(f"the sandbox cache {cache!r} must start with /, ~ or a $VARIABLE")
        program = shutil.which(_SYSTEM.PROGRAM)
        problem = _startup_problem(program) if program else _SYSTEM.NOT_INSTALLED
        if problem is None:
            return cls(program, tuple(caches))
        if mode == "on":
            raise UsageError(f'sandbox is "on", but {problem}, or set sandbox = "off"')
        return cls(missing=f"commands run without a sandbox, because {problem}")

    def wrap(
        self,
        argv: Sequence[str],
        checkout: Path,
        rights: Rights,
        readable: Sequence[Path] = (),
        isolation: Isolation | None = None,
    ) -> list[str]:
        """Returns `argv` in the sandbox. `readable` exposes folders that its /tmp would hide."""
        if self.program is None:
            return list(argv)
        checkout = checkout.resolve()
        private = isolation or Isolation()
        caches = cache_folders(self.caches)
        rules = dict.fromkeys(map(Path.resolve, (*readable, *private.readable)), False)
        rules |= dict.fromkeys((*caches, checkout, *private.writable), True)
        if any(map(_INSTALLATION.is_relative_to, caches)):  # as after `uv tool install`
            rules[_INSTALLATION] = False
        policy = SandboxPolicy(rules, temp_folder(checkout, rights), rights.edit, private.hidden)
        return [self.program, *_SYSTEM.arguments(policy), *argv]


def _startup_problem(program: str) -> str | None:
    """Why the installed sandbox cannot start, as in most containers; None if it can."""
    try:
        trial = subprocess.run(
            [program, *_SYSTEM.TRIAL, "/bin/sh", "-c", ":"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={"PATH": os.defpath},
            errors="replace",
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    else:
        if trial.returncode == 0:
            return None
        cause = trial.stderr
    return f"{_SYSTEM.PROGRAM} cannot start here ({one_line(cause, 200)}). {_SYSTEM.REMEDY}"
