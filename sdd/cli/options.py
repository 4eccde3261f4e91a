"""Arguments and options that several commands share. Those of settings come from `Config`."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from sdd.app.inputs import MAX_BYTES, decode, read_text

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(path_type=Path)

plan_argument = click.argument("plan", type=FILE)
optional_plan_argument = click.argument("plan", type=FILE, required=False)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
detach_option = click.option(
    "--detach", is_flag=True, help="Return at once, and leave the work going with a log file."
)


def setting_options(name: str, only: Collection[str] = ()) -> Callable[[Command], Command]:
    """An option for each setting that the command takes. Its value is None unless it is given."""
    from sdd.config.settings import Config, Flag  # slow to import, and `sdd status` needs none

    return all_of(
        click.option(
            *flag.names or [f"--{setting.replace('_', '-')}"],
            setting,
            metavar=flag.metavar,
            help=flag.help,
            **_option_type(field.annotation, flag.metavar),
        )
        for setting, field in Config.model_fields.items()
        for flag in field.metadata
        if isinstance(flag, Flag) and name in flag.commands and setting in (only or [setting])
    )


def _option_type(annotation: object, metavar: str | None) -> dict[str, Any]:
    if get_origin(annotation) is Literal and not metavar:
        return {"type": click.Choice(get_args(annotation))}
    if get_origin(annotation) is tuple:
        return {"multiple": True}
    if annotation is bool:
        return {"is_flag": True, "default": None}
    return {"type": next((kind for kind in _parts(annotation) if kind in (int, float)), str)}


def _parts(annotation: object) -> Iterator[object]:
    yield annotation
    for inner in get_args(annotation):
        yield from _parts(inner)


def all_of(options: Iterable[Callable[[Any], Any]]) -> Callable[[Command], Command]:
    listed = list(options)

    def decorate(command: Command) -> Command:
        for option in reversed(listed):
            command = option(command)
        return command

    return decorate


_PLANNING_OPTIONS = (
    click.argument("task", required=False),
    click.option("-o", "--output", type=FILE, default="PLAN.md", help="[default: PLAN.md]"),
    click.option("--notes", metavar="TEXT", multiple=True, help="What research should find out."),
    click.option("--approve", is_flag=True, help="Let me read and edit the plan first."),
    click.option("--force", is_flag=True, help="Overwrite an existing plan file."),
)


def planning_options(command: Command) -> Command:
    return all_of(_PLANNING_OPTIONS)(command)


def read_task(argument: str | None) -> str:
    """From the argument itself, from `@file`, or from stdin."""
    if argument == "-" or (argument is None and not sys.stdin.isatty()):
        return decode(sys.stdin.buffer.read(MAX_BYTES + 1), "the task on stdin").strip()
    if argument and argument.startswith("@"):
        return read_text(Path(argument[1:]), "task file").strip()
    return decode((argument or "").encode(errors="surrogateescape"), "the task").strip()
