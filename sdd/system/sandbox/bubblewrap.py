"""A policy as arguments for bubblewrap."""

import os
from collections.abc import Iterable
from pathlib import Path

from sdd.system.sandbox.policy import Access, SandboxPolicy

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
_DATABASE_SOCKETS = (".s.PGSQL.*", "mysql*.sock", "mongodb-*.sock", "redis*.sock")


def arguments(policy: SandboxPolicy) -> list[str]:
    words = [*TRIAL, "--bind", str(policy.temp), str(_TMP)]
    for name in ("TMPDIR", "TMP", "TEMP"):
        words += ["--setenv", name, str(_TMP)]
    shown = (path for path, access in policy.paths.items() if access != Access.HIDDEN)
    from_real_tmp = _needed_under_tmp(shown)
    if policy.network:
        words.append("--share-net")
        from_real_tmp += database_sockets()
    for path in from_real_tmp:
        words += _mount(path, Access.READ)
    stand_in = _mountable_stand_in(policy)
    for path, access in policy.outermost_first():
        if stand_in and path == stand_in[0]:
            words += ["--bind", str(stand_in[1]), str(path)]
        else:
            words += _mount(path, access)
    return [*words, "--"]


def overlay_arguments(
    folders: Iterable[Path], paths: dict[Path, Access], confined: bool
) -> list[str]:
    """Lets a command write to `folders`, and throws its changes away. Needs bubblewrap 0.11."""
    words = [*TRIAL, "--share-net"] if confined else ["--dev-bind", "/", "/", "--die-with-parent"]
    distinct = set(folders)
    for folder in sorted(distinct):
        if distinct.isdisjoint(folder.parents):
            words += ["--overlay-src", str(folder), "--tmp-overlay", str(folder)]
    for path in sorted(paths):
        words += _mount(path, paths[path])
    return [*words, "--"]


def database_sockets() -> list[Path]:
    """Where local databases listen in /tmp. Those under /run are in sight anyway."""
    return [path for name in _DATABASE_SOCKETS for path in _TMP.glob(name) if path.is_socket()]


def _mount(path: Path, access: Access) -> list[str]:
    if access != Access.HIDDEN:
        return ["--bind-try" if access == Access.WRITE else "--ro-bind-try", str(path), str(path)]
    return ["--tmpfs", str(path)] if path.is_dir() else ["--dev-bind", os.devnull, str(path)]


def _mountable_stand_in(policy: SandboxPolicy) -> tuple[Path, Path] | None:
    """None if a folder of the checkout is lent, as its mount point would appear in the copy."""
    if not policy.stand_in:
        return None
    checkout = policy.stand_in[0]
    inside = (path for path in policy.paths if checkout in path.parents)
    return policy.stand_in if all(checkout / ".git" in path.parents for path in inside) else None


def _needed_under_tmp(known: Iterable[Path]) -> list[Path]:
    """Folders in the real /tmp to mount back, such as a repository, a home or a toolchain."""
    named = (part for value in os.environ.values() for part in value.split(os.pathsep))
    in_use = (Path(part) for part in named if part.startswith("/tmp/"))
    paths = (*known, *filter(os.path.isdir, in_use))
    return sorted({_TMP / path.parts[2] for path in paths if _TMP in path.parents})
