"""A policy as arguments for `landlock_exec.py`, where bubblewrap is missing or blocked.

Landlock needs no privilege, but has no mounts and no namespaces.
"""

import json
from contextlib import suppress
from pathlib import Path

from sdd.system.sandbox.policy import Access, SandboxPolicy

_SCRIPT = Path(__file__).with_name("landlock_exec.py")
_TMP = Path("/tmp")
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")
# Versions of the kernel's interface. The first lets no file move to another folder.
_RENAMES, _TRUNCATION, _SOCKETS = 2, 3, 9


def is_available() -> bool:
    return _version() >= _RENAMES


def gaps() -> list[str]:
    """What it does not cover on this kernel, and bubblewrap would."""
    found = [
        "read-only roles can use the network",
        "/tmp is shared",
        "the names of hidden files can be listed",
        "the mode and times of any file of yours can be changed",
    ]
    if _version() < _SOCKETS:
        found.append("Docker, D-Bus and SSH agents can be reached")
    if _version() < _TRUNCATION:
        found.append("any file of yours can be truncated")
    return found


def _version() -> int:
    import landlockpy  # most machines never get here

    with suppress(OSError):  # as when a container's filter refuses the call
        return landlockpy.abi_version()
    return 0


def arguments(policy: SandboxPolicy) -> list[str]:
    import landlockpy

    writable = [policy.temp, *(Path("/dev", name) for name in _DEVICES)]
    # Java and others write to /tmp whatever $TMPDIR says.
    guarded = [path for path in (*policy.paths, Path.home()) if path.is_dir()]
    if not any(_TMP in path.parents and policy.paths.get(path) != Access.WRITE for path in guarded):
        writable.append(_TMP)
    paths = {Path("/"): Access.READ} | policy.paths | dict.fromkeys(writable, Access.WRITE)
    rules = json.dumps({str(path): access for path, access in paths.items()})
    libraries = Path(landlockpy.__file__).parent.parent
    temp = (f"{name}={policy.temp}" for name in ("TMPDIR", "TMP", "TEMP"))
    for_zsh = f"TMPPREFIX={policy.temp}/zsh"
    return ["-IS", str(_SCRIPT), str(libraries), rules, "/usr/bin/env", *temp, for_zsh]
