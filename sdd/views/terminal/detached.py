"""What `--detach` prints."""

import shlex

from sdd.domain.workflows import WORKFLOWS
from sdd.views.run_result import RunResult
from sdd.views.terminal.layout import heading, labelled


def as_text(run: RunResult, pid: int, log: str, is_queue: bool, on_temporal: bool) -> str:
    name, what = shlex.quote(run.name), "queue" if is_queue else "run"
    stop = f"kill {pid}"
    if on_temporal:
        stop += ", then this command with --cancel in place of --detach"
    elif is_queue:
        stop += "; `sdd pause PLAN` stops one plan after its tasks in progress"
    elif WORKFLOWS[run.workflow].has_tasks:
        stop = f"sdd pause {name} (after the tasks in progress), or {stop} (at once)"
    return "\n".join(
        (
            heading(f"Detached: the {what} goes on as process {pid}."),
            *labelled("Log", log),
            *labelled("Watch", "sdd status" if is_queue else f"sdd status {name}"),
            *labelled("Stop", stop),
        )
    )
