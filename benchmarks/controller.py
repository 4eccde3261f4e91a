"""What the controller itself costs: time per task, memory, start-up, and the parallel schedule."""

import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.project import Project, plan_text

AGENT = Path(__file__).with_name("agent.sh")
TASK_SECONDS = 10
# Four workers can be busy throughout, but only if the long chain 5-9-13-16 starts at once.
GRAPH = {9: [5], 10: [1], 11: [2], 12: [3, 4], 13: [9], 14: [10], 15: [6, 7], 16: [13, 8]}
SHELL_LOOP = """
for n in $(seq "$2"); do
    echo "{\\"role\\": \\"implementer\\", \\"task\\": \\"$n\\"}" | "$1"
    git add -A && git commit -qm "Task $n"
    echo '{"role": "reviewer"}' | "$1"
done
"""


@contextmanager
def scratch(plan: str, files: int = 0, scripted: bool = False) -> Iterator[Project]:
    """The agent is `AGENT`, unless it is to be `scripted` with `Project.on`."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        if not scripted:
            project.env["SDD_AGENT_COMMAND"] = str(AGENT)
        project.git("config", "gc.auto", "0")
        sources = {f"src/{n // 100}/{n}.txt": f"{n}\n" for n in range(files)}
        project.commit(sources | {"PLAN.md": plan})
        if files:
            project.git("gc", "-q")
            os.sync()  # or writing them back would slow whichever is timed first
        yield project


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_time(work: Callable[[], object]) -> float:
    return statistics.median(timed(work) for _ in range(7))


def shell_loop(tasks: int, files: int = 0) -> float:
    """Seconds per task."""
    with scratch(plan_text(tasks), files) as project:
        loop = ["sh", "-c", SHELL_LOOP, "loop", str(AGENT), str(tasks)]
        options = {"cwd": project.repo, "env": project.env, "capture_output": True, "check": True}
        return timed(lambda: subprocess.run(loop, **options)) / tasks


def run(project: Project, *flags: str) -> tuple[float, float]:
    """Seconds for the whole command, and its peak memory in MB."""
    start = time.perf_counter()
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = project.start("run", "PLAN.md", *flags, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"sdd run ended with status {status}"
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def between_tasks(project: Project) -> float:
    """Seconds from one completion to the next, so without start-up and the first checkout."""
    from sdd.domain.facts import Completed
    from sdd.store.journal import read_journal

    entries = read_journal(project.journal()).entries
    times = [entry.at for entry in entries if isinstance(entry.fact, Completed)]
    return (times[-1] - times[0]) / (len(times) - 1)


def schedule() -> dict[str, float]:
    needs = {n: ", ".join(f"Task {m}" for m in GRAPH.get(n, [])) or "none" for n in range(1, 17)}
    tasks = (f"## Task {n}: Part {n}\nDepends on: {needs[n]}" for n in needs)
    with scratch("\n\n".join(tasks)) as project:
        project.env["SDD_AGENT_COMMAND"] += f" {TASK_SECONDS}"
        seconds, _ = run(project, "--jobs", "4", "--check", "true")
    return {"16-task graph, seconds": seconds, "over its ideal": seconds / (4 * TASK_SECONDS)}


def per_task(tasks: int) -> float:
    with scratch(plan_text(tasks)) as project:
        return run(project)[0] / tasks


def overhead() -> dict[str, float]:
    pairs = [(per_task(50), shell_loop(50)) for _ in range(5)]
    each, loop = map(statistics.median, zip(*pairs, strict=True))
    return {"seconds per task": each, "shell loop's": loop, "difference": each - loop}


def scale() -> dict[str, float]:
    with scratch(plan_text(10)) as project:
        whole_10, steady_10 = run(project)[0] / 10, between_tasks(project)
    with scratch(plan_text(1000)) as project:
        seconds, memory = run(project)
        finished = median_time(project.run)
        steady = between_tasks(project)
        # A last task makes the run unfinished, and each resume is killed as it is to dispatch.
        project.write("PLAN.md", plan_text(1001))
        stop = {"env": {"SDD_FAULT": "before agent *"}, "code": -signal.SIGKILL}
        project.run(**stop)
        return {
            "per task, 1,000 over 10": seconds / 1000 / whole_10,
            "the same, without start-up": steady / steady_10,
            "peak MB at 1,000 tasks": memory,
            "--help, seconds": median_time(lambda: project.sdd("--help")),
            "status, seconds": median_time(lambda: project.sdd("status", "PLAN.md")),
            "resume of a finished run, seconds": finished,
            "resume up to the next dispatch, seconds": median_time(lambda: project.run(**stop)),
        }


def large_repository() -> dict[str, float]:
    with scratch(plan_text(50), files=50_000) as project:
        each, steady = run(project)[0] / 50, between_tasks(project)
    loop = shell_loop(50, files=50_000)
    return {
        "50,000 files, shell loop's seconds per task": loop,
        "per task, over that": steady / loop,
        "the same, with making and removing the private repositories": each / loop,
    }


def measure() -> dict[str, float]:
    return schedule() | overhead() | scale() | large_repository()
