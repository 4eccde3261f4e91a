"""The machine's sandboxes, and variables under which it seems to lack them."""

import os

import pytest

from sdd.domain.errors import UsageError
from sdd.system.sandbox import Sandbox, landlock


def working_sandbox():
    """Bubblewrap or sandbox-exec. Skips the test on a machine where that does not work."""
    try:
        sandbox = Sandbox.find("on", ())
    except UsageError as error:
        pytest.skip(str(error))
    if sandbox.fallback_because:
        pytest.skip(sandbox.fallback_because)
    return sandbox


def blocked_bubblewrap(project):
    (tools := project.folder / "blocked").mkdir(exist_ok=True)
    for name in ("bwrap", "sandbox-exec"):
        (tools / name).write_text("#!/bin/sh\necho 'no namespaces here' >&2\nexit 1\n")
        (tools / name).chmod(0o755)
    return {"PATH": f"{tools}{os.pathsep}{project.env['PATH']}", "SDD_SANDBOX": "auto"}


def only_landlock(project):
    if not landlock.is_available():
        pytest.skip("this kernel has no Landlock")
    return blocked_bubblewrap(project)


def no_sandbox(project):
    env = blocked_bubblewrap(project)
    (project.folder / "blocked/landlockpy.py").write_text("def abi_version():\n    return 0\n")
    return env | {"PYTHONPATH": str(project.folder / "blocked")}
