"""What a flooding check costs in memory, and what is left running after `kill -9`. For Linux."""

import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.controller import run, scratch
from tests.support.project import Project, is_alive, plan_text, wait_until

GIGABYTE = 2**30
# A child that ignores TERM, and one that also leaves its process group.
STUBBORN = "trap '' TERM; sleep 300 & setsid sleep 300 & wait"
PLACES = ("an agent", "a check", "a sandboxed check", "a commit hook")


def peak_mb(source: str) -> float:
    with scratch(plan_text(1)) as project:
        _, memory = run(project, "--check", f"{source} | head -c {GIGABYTE}")
        assert " passed at " in project.lines("Baseline")[0]
        return memory


def after_a_kill(place: str) -> dict[str, int]:
    with scratch(plan_text(1)) as project:
        _linger_in(project, place)
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with project.start("run", "PLAN.md", **quiet) as controller:
            try:
                wait_until(lambda: [*_family(project, controller.pid).values()].count("sleep") == 2)
                before = _family(project, controller.pid)
            finally:
                controller.kill()
        time.sleep(1)
        alive = filter(is_alive, before | _family(project, controller.pid))
        return {"children": len(before), "alive one second later": len(list(alive))}


def _linger_in(project: Project, place: str) -> None:
    script = project.write(".git/linger", f"#!/bin/sh\n{STUBBORN}\n")
    script.chmod(0o755)
    if place == "an agent":
        project.env["SDD_AGENT_COMMAND"] = str(script)
    elif place == "a commit hook":
        script.rename(project.repo / ".git" / "hooks" / "pre-commit")
    else:
        sandbox = "on" if "sandboxed" in place else "off"
        project.env |= {"SDD_CHECK": STUBBORN, "SDD_SANDBOX": sandbox}


def _family(project: Project, controller: int) -> dict[int, str]:
    """By pid, the names of the controller's children and of all that inherited its home."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has exited, or is another user's
            is_child = f"PPid:\t{controller}\n" in (process / "status").read_text()
            if is_child or f"HOME={project.home}\0".encode() in (process / "environ").read_bytes():
                found[int(process.name)] = (process / "comm").read_text().strip()
    found.pop(controller, None)
    return found


def measure() -> dict[str, object]:
    places = [place for place in PLACES if "sandboxed" not in place or shutil.which("bwrap")]
    return {
        "peak MB, a check that prints 1 GB of lines": peak_mb("yes"),
        "the same, as one line": peak_mb("cat /dev/zero"),
        **{f"kill -9 during {place}": after_a_kill(place) for place in places},
    }
