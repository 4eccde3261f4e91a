"""Confines a command to its checkout: bubblewrap or Landlock on Linux, sandbox-exec on macOS."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.system.rights import Isolation, Rights
from sdd.system.sandbox import bubblewrap, landlock, seatbelt
from sdd.system.sandbox.caches import DEFAULT_CACHES, cache_folders, expanded, tool_homes
from sdd.system.sandbox.credentials import closed_paths
from sdd.system.sandbox.policy import Access, SandboxPolicy, temp_folder

__all__ = ["DEFAULT_CACHES", "DISTRUST", "Sandbox"]

DISTRUST = {"MISE_TRUSTED_CONFIG_PATHS": os.devnull, "DIRENV_CONFIG": os.devnull}
"""Makes mise and direnv forget the folders that the user trusts, as those may hold sdd's copies.

They would run what an agent wrote there. Inside the sandbox that does no harm, so it is undone.
"""
_SYSTEM = seatbelt if sys.platform == "darwin" else bubblewrap
_INSTALLATION = Path(sys.prefix).resolve()


@dataclass(frozen=True)
class Sandbox:
    program: str | None = None
    """None means no sandbox."""
    caches: tuple[str, ...] = ()
    allowed: tuple[Path, ...] = ()
    """Paths that the user lets commands read or connect to, although they would be hidden."""
    fallback_because: str | None = None
    """Set if it is Landlock: why bubblewrap is not used, with the remedy."""

    @classmethod
    def find(
        cls, mode: Literal["auto", "on", "off"], caches: Sequence[str], allow: Sequence[str] = ()
    ) -> "Sandbox":
        """Raises UsageError if no sandbox works here, unless `mode` is "off"."""
        for setting, names in (("sandbox_caches", caches), ("sandbox_allow", allow)):
            for name in names:
                if not name.startswith(("/", "~", "$")):
                    raise UsageError(f"{name!r} in `{setting}` must start with /, ~ or a $VARIABLE")
        allowed = tuple(path.resolve() for path in map(expanded, allow) if path)
        if mode == "off":
            return cls(allowed=allowed)
        program = shutil.which(_SYSTEM.PROGRAM)
        problem = _startup_problem(program) if program else _SYSTEM.NOT_INSTALLED
        if problem is None:
            return cls(program, tuple(caches), allowed)
        if landlock.is_available():
            return cls(sys.executable, tuple(caches), allowed, problem)
        raise UsageError(
            f"no sandbox works on this machine: {problem}. To let commands run with all your "
            'rights instead, set sandbox = "off" or SDD_SANDBOX=off'
        )

    @property
    def has_mounts(self) -> bool:
        """Whether it is bubblewrap, which gives commands a /tmp of their own."""
        return bool(self.program) and _SYSTEM is bubblewrap and not self.fallback_because

    @property
    def denials(self) -> tuple[str, ...]:
        """How programs put it, in lower case, when this sandbox refuses them a file."""
        if self.has_mounts:
            return ("read-only file system", "erofs")
        return ("permission denied",) if self.fallback_because else ("operation not permitted",)

    def with_cache(self, folder: Path) -> "Sandbox":
        return replace(self, caches=(*self.caches, str(folder)))

    def writable(self) -> tuple[list[Path], dict[str, str]]:
        """The caches, and the variables that send tools to those that are sdd's own."""
        caches = cache_folders(self.caches)
        homes = tool_homes(caches)
        return [*caches, *homes.values()], {name: str(home) for name, home in homes.items()}

    def credential_rules(self) -> dict[Path, Access]:
        closed = closed_paths(self.allowed) if self.program else []
        outermost = (path for path in closed if not any(up in closed for up in path.parents))
        return dict.fromkeys(outermost, Access.HIDDEN) | dict.fromkeys(self.allowed, Access.READ)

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
        checkout, private = checkout.resolve(), isolation or Isolation()
        caches, variables = self.writable()
        # A variable that names a cache in a hidden checkout has been pointed at the copy.
        caches = [cache for cache in caches if not any(map(cache.is_relative_to, private.hidden))]
        paths = dict.fromkeys(map(Path.resolve, (*readable, *private.readable)), Access.READ)
        paths |= self.credential_rules() | dict.fromkeys(private.hidden, Access.HIDDEN)
        paths |= dict.fromkeys((*caches, checkout, *private.writable), Access.WRITE)
        if any(map(_INSTALLATION.is_relative_to, caches)):
            paths[_INSTALLATION] = Access.READ
        stand_in = (private.stands_for, checkout) if private.stands_for else None
        policy = SandboxPolicy(paths, temp_folder(checkout, rights), rights.edit, stand_in)
        system = landlock if self.fallback_because else _SYSTEM
        return [self.program, *system.arguments(policy), *_setting(variables), *argv]


def _setting(variables: dict[str, str]) -> list[str]:
    """A command prefix that sets `variables`, and undoes `DISTRUST`."""
    users = {name: os.environ[name] for name in DISTRUST if name in os.environ}
    unset = (word for name in DISTRUST for word in ("-u", name))
    assignments = (f"{name}={value}" for name, value in (variables | users).items())
    # `env` would take a program with "=" in its path for one more assignment.
    return ["/usr/bin/env", *unset, *assignments, "/bin/sh", "-c", 'exec "$@"', "sh"]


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
