"""A policy as arguments for bubblewrap."""

import os
from collections.abc import Iterable
from pathlib import Path

from sdd.system.sandbox.policy import SandboxPolicy

PROGRAM = "bwrap"
NOT_INSTALLED = "bubblewrap is not installed. Install it (apt, dnf or pacman: bubblewrap)"
REMEDY = (
    "Allow it to create user namespaces (on Ubuntu 24.04, enable AppArmor's "
    "bwrap-userns-restrict profile)"
)
# With a /proc of its own, a command cannot read the provider key from sdd's environment.
TRIAL = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
)
_TMP = Path("/tmp")


def arguments(policy: SandboxPolicy) -> list[str]:
    words = [*TRIAL, *["--share-net"] * policy.network, "--bind", str(policy.temp), str(_TMP)]
    for name in ("TMPDIR", "TMP", "TEMP"):
        words += ["--setenv", name, str(_TMP)]
    for folder in _needed_under_tmp(policy.writable):
        words += ["--ro-bind-try", str(folder), str(folder)]
    mounts = {
        path: ["--bind-try" if writable else "--ro-bind-try", str(path), str(path)]
        for path, writable in policy.writable.items()
    }
    mounts |= {path: ["--tmpfs", str(path)] for path in policy.hidden}
    for path in sorted(mounts, key=lambda path: len(path.parts)):
        words += mounts[path]
    return [*words, "--"]


def overlay_arguments(folders: Iterable[Path], confined: bool) -> list[str]:
    """Lets a command write to `folders`, and throws its changes away. Needs bubblewrap 0.11."""
    words = [*TRIAL, "--share-net"] if confined else ["--dev-bind", "/", "/", "--die-with-parent"]
    distinct = set(folders)
    for folder in sorted(distinct):
        if distinct.isdisjoint(folder.parents):
            words += ["--overlay-src", str(folder), "--tmp-overlay", str(folder)]
    return [*words, "--"]


def _needed_under_tmp(known: Iterable[Path]) -> list[Path]:
    """Folders in the real /tmp to mount back, such as a repository, a home or a toolchain."""
    named = (part for value in os.environ.values() for part in value.split(os.pathsep))
    in_use = (Path(part) for part in named if part.startswith("/tmp/"))
    paths = (*known, *filter(os.path.isdir, in_use))
    return sorted({_TMP / path.parts[2] for path in paths if _TMP in path.parents})
