"""`serve` and `browser`. Each runs as a process, since it takes over signals or an event loop."""

import subprocess
import sys
from collections.abc import Sequence

from sdd.api.threads import StrPath

_SDD = (sys.executable, "-P", "-m", "sdd")


def serve(
    plan: StrPath | None = None, command: Sequence[str] = (), *, cwd: StrPath | None = None
) -> int:
    """Runs `command` beside the services, of `cwd` or of a run's result. Returns the exit code."""
    named = [] if plan is None else [plan]
    return subprocess.run([*_SDD, "serve", *named, "--", *command], cwd=cwd).returncode


def browser(file: StrPath, *, cwd: StrPath | None = None) -> int:
    """Runs a Playwright script. Returns the exit code."""
    return subprocess.run([*_SDD, "browser", "--", file], cwd=cwd).returncode
