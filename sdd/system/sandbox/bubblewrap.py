"""A policy as arguments for bubblewrap."""

import os
from collections.abc import Iterable
from pathlib import Path

from sdd.system.sandbox.policy import Policy

PROGRAM = "bwrap"
NOT_INSTALLED = "bubblewrap is not installed. Install it (apt, dnf or pacman: bubblewrap)"
REMEDY = "Allow it to create user namespaces"
# With a /proc of its own, a command cannot read the provider key from sdd's environment.
TRIAL = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
)
_TMP = Path("/tmp")


def arguments(policy: Policy) -> list[str]:
    words = [*TRIAL, *["--share-net"] * policy.network, "--bind", str(policy.temp), str(_TMP)]
    for name in ("TMPDIR", "TMP", "TEMP"):
        words += ["--setenv", name, str(_TMP)]
    for folder in _needed_under_tmp(policy.writable):
        words += ["--ro-bind-try", str(folder), str(folder)]
    for path, writable in policy.outermost_first():
        words += ["--bind-try" if writable else "--ro-bind-try", str(path), str(path)]
    return [*words, "--"]


def _needed_under_tmp(known: Iterable[Path]) -> list[Path]:
    """The private /tmp would hide a repository, a home or a toolchain that lies in the real one."""
    named = (part for value in os.environ.values() for part in value.split(os.pathsep))
    in_use = (Path(part) for part in named if part.startswith("/tmp/"))
    paths = (*known, *filter(os.path.isdir, in_use))
    return sorted({_TMP / path.parts[2] for path in paths if _TMP in path.parents})
