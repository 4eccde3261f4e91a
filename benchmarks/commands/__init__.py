"""Times every command, through each interface, in a small, a long-running and a large project.

`python -m benchmarks.commands [PART]...` takes only those of `PARTS`.
"""

import signal
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise

from benchmarks.commands import projects
from benchmarks.commands.interfaces import INTERFACES, Command
from benchmarks.commands.table import (
    CHANGING,
    ON_THE_COMMAND_LINE,
    READING,
    RESUMING,
    WITHOUT_A_PLAN,
)
from benchmarks.controller import scratch, timed
from sdd.domain.facts import CommandsTimed, Completed
from sdd.store.journal import read_journal
from tests.support.project import Project, plan_text, wait_until

Times = dict[str, dict[str, float]]
"""Seconds, by command and interface."""


def median_time(work: Callable[[], object]) -> float:
    return statistics.median(timed(work) for _ in range(3))


def time_commands(
    project: Project,
    commands: dict[str, Command],
    interfaces: Iterable[str],
    times: Times,
    timer: Callable[[Callable[[], object]], float] = timed,
) -> None:
    for interface in interfaces:
        with INTERFACES[interface](project) as call:
            for name, command in commands.items():
                if command.name == "sync":
                    project.commit({"theirs.txt": "Work on the target branch.\n"})
                if command.tool or interface != "MCP":
                    times[name][interface] = timer(partial(call, command))


def as_rows(times: Times) -> dict[str, str]:
    return {
        name: "  ".join(f"{interface} {seconds:.2f}" for interface, seconds in row.items())
        for name, row in times.items()
    }


def between_tasks(project: Project) -> float:
    """The median of the seconds from one completion to the next, so without start-up."""
    entries = read_journal(project.journal()).entries
    ends = [entry.at for entry in entries if isinstance(entry.fact, Completed)]
    return statistics.median(later - earlier for earlier, later in pairwise(ends))


def time_do(project: Project) -> dict[str, float]:
    calls = len(project.calls())
    with project.start("do", "Add a title") as process:
        start = timed(lambda: wait_until(lambda: len(project.calls()) > calls, 600))
        rest = timed(process.communicate)
    assert process.returncode == 0
    return {"do, up to its first agent": start, "do, whole": start + rest}


def small() -> dict[str, object]:
    times: Times = defaultdict(dict)
    for interface in INTERFACES:
        with scratch(plan_text(1), scripted=True) as project:
            projects.run_up_to_a_question(project, 3)
            time_commands(project, READING, [interface], times, median_time)
            time_commands(project, RESUMING | CHANGING | WITHOUT_A_PLAN, [interface], times)
    with scratch(plan_text(1), scripted=True) as project:
        project.configure('[services.web]\ncommand = "python3 -m http.server -b 127.0.0.1 $PORT"')
        for words in ON_THE_COMMAND_LINE:
            times[words]["CLI"] = timed(partial(project.sdd, *words.split()))
        return as_rows(times) | time_do(project)


def long_record() -> dict[str, object]:
    times: Times = defaultdict(dict)
    with scratch(plan_text(1), scripted=True) as project:
        seconds, memory = projects.run_up_to_a_question(project, 1000)
        figures = {
            "seconds for 1,000 tasks": seconds,
            "seconds per task": between_tasks(project),
            "peak MB": memory,
        }
        time_commands(project, READING, INTERFACES, times)
        time_commands(project, RESUMING, ["CLI"], times)
        stop = {"env": {"SDD_FAULT": "before agent *"}, "code": -signal.SIGKILL}
        figures["run, up to the next dispatch"] = median_time(lambda: project.run(**stop))
        time_commands(project, CHANGING, ["CLI"], times)
    return figures | as_rows(times)


def large_repository() -> dict[str, object]:
    times: Times = defaultdict(dict)
    with scratch(plan_text(1), scripted=True) as project:
        projects.add_linux(project)
        projects.run_up_to_a_question(project, 6)
        figures = {
            "files": len(project.files("main")),
            "git status": median_time(lambda: project.git("status")),
            "seconds per task": between_tasks(project),
        }
        time_commands(project, READING, INTERFACES, times)
        time_commands(project, RESUMING | CHANGING, ["CLI"], times)
        return figures | as_rows(times) | time_do(project)


def with_installer(setup: str) -> dict[str, float]:
    with scratch(plan_text(4), scripted=True) as project:
        projects.add_dependencies(project, setup)
        seconds = timed(project.run)
        facts = (entry.fact for entry in read_journal(project.journal()).entries)
        ran = [time for fact in facts if isinstance(fact, CommandsTimed) for time in fact.times]
        setups = [time.seconds for time in ran if time.kind == "setup"]
        checks = [time.seconds for time in ran if time.kind == "check"]
        return {
            "run of 4 tasks": seconds,
            "runs of setup": len(setups),
            "the first": setups[0],
            "runs of the check": len(checks),
            "the first of those": checks[0],
        } | time_do(project)


def installers() -> dict[str, dict[str, float]]:
    return {setup: with_installer(setup) for setup in projects.INSTALLERS}


PARTS = {"small": small, "long": long_record, "large": large_repository, "installers": installers}


def measure() -> dict[str, object]:
    return {name: part() for name, part in PARTS.items()}
