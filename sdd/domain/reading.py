"""A reading: pre-flight's answer to which lines of a loose plan are its tasks."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from pathlib import PurePath

from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.results import PreflightResult, ReadTask

MAX_TASKS = 5_000
_ID = re.compile(r"[^\W_]+(?:[.-][^\W_]+)*")
_LONGEST_ID = 40


def planning_command(file: str) -> str:
    """The command that makes a plan of a file without tasks."""
    path = PurePath(file)
    return shlex.join(("sdd", "plan", f"@{path}", "-o", f"{path.with_suffix('')}-plan.md"))


def as_reading(tasks: Sequence[PlannedTask]) -> tuple[ReadTask, ...]:
    return tuple(
        ReadTask(
            id=task.id,
            title=task.title or task.id,
            line=task.line,
            end_line=task.end_line,
            done=task.done,
        )
        for task in tasks
    )


def with_ids(reading: Sequence[ReadTask], guess: Sequence[ReadTask]) -> tuple[ReadTask, ...]:
    """A task without an id gets its place from 1, or the guess's id if the guess is confirmed."""
    confirms = [task.line for task in reading] == [task.line for task in guess]
    return tuple(
        task.replace(id=task.id or (guess[at].id if confirms else str(at + 1)))
        for at, task in enumerate(reading)
    )


def with_known_ids(
    reading: Sequence[ReadTask], known: Sequence[PlannedTask], taken: Collection[str]
) -> tuple[ReadTask, ...]:
    """A run's record goes by ids, so a task that it knows keeps its own, and no other gets that."""
    by_line = {task.line: task for task in known}
    used = {id.casefold() for id in taken}
    spoken_for = used | {task.id for task in reading}
    numbers = (str(number) for number in count(len(taken) + 1) if str(number) not in spoken_for)
    tasks = []
    for task in reading:
        if same := by_line.get(task.line):
            task = task.replace(id=same.id, title=same.title or task.title)
        elif task.id.casefold() in used:
            task = task.replace(id=next(numbers))
        tasks.append(task)
    return tuple(tasks)


def faults(result: PreflightResult, guess: Sequence[ReadTask], plan: str) -> Iterator[str]:
    """What is wrong with a result's reading, in words for the agent that has to repair it."""
    if result.reading is None:
        return
    reading, lines = with_ids(result.reading, guess), plan.removesuffix("\n").split("\n")
    if len(reading) > MAX_TASKS:
        yield f"it has over {MAX_TASKS:,} tasks"
    ids, previous_end = set[str](), 0
    for task in reading:
        name = f'"{task.title[:60]}" (lines {task.line}-{task.end_line})'
        if not 1 <= task.line <= task.end_line <= len(lines):
            yield f"{name} is no range of the plan's lines, which are 1 to {len(lines)}"
        elif task.line <= previous_end:
            yield f"{name} overlaps the task before it, or is out of the file's order"
        elif not re.search(r"\w", "".join(lines[task.line - 1 : task.end_line])):
            yield f"{name} holds no text"
        if not _ID.fullmatch(task.id) or len(task.id) > _LONGEST_ID or task.id.casefold() in ids:
            yield f"{name} needs a short id of its own, made of letters, digits, dots and hyphens"
        ids.add(task.id.casefold())
        previous_end = task.end_line
    if reading and (unknown := _named(result) - {task.id for task in reading}):
        listed = ", ".join(task.id for task in reading[:50])
        yield f"your other answers name task {min(unknown)}, but its tasks have the ids {listed}"


def _named(result: PreflightResult) -> set[str]:
    return {
        *(id for task in result.tasks for id in (task.id, *(task.depends_on or ()))),
        *(id for finding in result.findings for id in finding.tasks),
        *(id for batch in result.batches for id in batch),
        *(id for step in result.red_steps for id in (step.task, step.until)),
    }
