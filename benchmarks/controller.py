"""What the controller itself costs: time per task, and the parallel schedule."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sdd.system import folders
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
def scratch(plan: str, scripted: bool = False) -> Iterator[Project]:
    """The agent is `AGENT`, unless it is to be `scripted` with `Project.on`."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.timeout = None
        if not scripted:
            project.env["SDD_AGENT_COMMAND"] = str(AGENT)
        project.git("config", "gc.auto", "0")
        project.commit({"PLAN.md": plan})
        yield project
        folders.unlink_files(project.folder)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def shell_loop(tasks: int) -> float:
    """Seconds per task."""
    with scratch(plan_text(tasks)) as project:
        loop = ["sh", "-c", SHELL_LOOP, "loop", str(AGENT), str(tasks)]
        options = {"cwd": project.repo, "env": project.env, "capture_output": True, "check": True}
        return timed(lambda: subprocess.run(loop, **options)) / tasks


def run(project: Project, *flags: str, code: int = 0) -> tuple[float, float]:
    """Seconds for the whole command, and its peak memory in MB."""
    start = time.perf_counter()
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = project.start("run", "PLAN.md", *flags, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == code, f"sdd run ended with status {status}"
    return time.perf_counter() - start, usage.ru_maxrss / 1024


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


def measure() -> dict[str, float]:
    return schedule() | overhead()
