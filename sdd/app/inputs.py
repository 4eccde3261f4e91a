"""Reads and validates the files and texts that users hand to sdd."""

from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.domain.reading import planning_command
from sdd.plans.model import Plan

MAX_BYTES = 10_000_000


def read_text(path: Path, what: str) -> str:
    """The text of a user's file, without a BOM and with plain newlines. `what` names its kind."""
    if not path.exists() or path.is_dir():
        raise UsageError(f"there is no {what} at {path}; give the path of a text file")
    with path.open("rb") as file:
        return decode(file.read(MAX_BYTES + 1), f"the {what} {path}")


def decode(data: bytes, name: str) -> str:
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} is over the limit of 10 MB; split it")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name} is not UTF-8 (line {line}); save it as UTF-8") from error
    if "\0" in text:
        raise UsageError(f"{name} is not UTF-8 text (it holds NUL bytes); save it as UTF-8")
    if not text.strip():
        raise UsageError(f"{name} is empty; write what is to be done in it")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def runnable_plan(path: Path, text: str) -> Plan:
    from sdd.plans.parse import parse_plan  # slow to import, and a resume seldom needs it

    plan = parse_plan(text)
    require_runnable(path, plan)
    return plan


def require_runnable(path: Path, plan: Plan) -> None:
    if not plan.errors:
        return
    lines = [f"{path}: {error}" for error in plan.errors]
    if plan.lacks_tasks:
        if path.name != "tasks.md" and (beside := path.with_name("tasks.md")).is_file():
            lines.append(f"The tasks may be in {beside}.")  # as spec-kit and OpenSpec keep them
        if plan.needs_reader:
            lines.append("`sdd run` takes it all the same, and has a model look for the tasks.")
        lines.append(f"Or have a model turn it into a plan: {planning_command(str(path))}")
    raise UsageError("\n".join(lines))


def require_text(text: str, what: str) -> str:
    """`text`, as it would be read from a file."""
    if not text.strip():
        raise UsageError(f"the {what} is empty; say what is to be done")
    return decode(text.encode(errors="surrogateescape"), f"the {what}").strip()
