"""Makes a command's options from their declarations, and reads arguments that commands share."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import click

from sdd.app.inputs import MAX_BYTES, decode, read_text
from sdd.config.flags import Declaration, Flag, Section, options_of, types_in
from sdd.system.os_text import as_typed

if TYPE_CHECKING:
    from sdd.app.work.ticket import TicketSource

FILE = click.Path(path_type=Path)
_MAX_NAMES_WIDTH = 24
"""Longer names get a line to themselves, so that they do not squeeze every description."""

plan_argument = click.argument("plan", type=FILE)
optional_plan_argument = click.argument("plan", type=FILE, required=False)
ticket_argument = click.argument("source", metavar="TICKET", type=click.Path(allow_dash=True))
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[Section, list[tuple[str, str]]] = {section: [] for section in Section}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                rows[option.section if isinstance(option, _Option) else Section.MAIN].append(row)
        longest = max(len(names) for section in rows.values() for names, _ in section)
        width = min(longest, _MAX_NAMES_WIDTH)
        for section in filter(rows.get, Section):
            with formatter.section(section.value):
                padded = [(names.ljust(width), text) for names, text in rows[section]]
                formatter.write_dl(padded, col_max=width)


def command_with(
    name: str,
    *declarations: Declaration,
    settings_of: str | None = None,
    cls: type[SectionedCommand] = SectionedCommand,
) -> Callable[[Callable[..., None]], click.Command]:
    """A command with the options of `declarations`, and the settings that `settings_of` takes."""
    options: list[click.Parameter] = [
        _Option(option.name, option.annotation, flag, option.default)
        for declaration in declarations
        for option, flag in options_of(declaration)
    ]
    if settings_of:
        options += _setting_options(settings_of)
    return click.command(name, cls=cls, params=options)


def _setting_options(command: str) -> Iterator[click.Option]:
    from sdd.config.settings import Config  # slow to import, and `sdd log` needs none

    for name, field in Config.model_fields.items():
        for flag in field.metadata:
            if isinstance(flag, Flag) and command in flag.commands:
                yield _Option(name, field.annotation, flag, None)  # so that files count


class _Option(click.Option):
    def __init__(self, name: str, annotation: object, flag: Flag, default: object) -> None:
        names = flag.names or [f"--{name.replace('_', '-')}"]
        parsing = _parsing(annotation)
        if flag.metavar == "TEXT":  # the user's words; the name of a file or ref keeps its bytes
            parsing["type"] = as_typed
        super().__init__(
            [*names, name], metavar=flag.metavar, help=flag.help, default=default, **parsing
        )
        self.section = flag.section


def _parsing(annotation: object) -> dict[str, Any]:
    if get_origin(annotation) is Literal:
        return {"type": click.Choice(get_args(annotation))}
    if get_origin(annotation) is tuple:
        return {"multiple": True}
    if annotation is bool:
        return {"is_flag": True}
    if Path in types_in(annotation):
        return {"type": FILE}
    return {"type": next((kind for kind in types_in(annotation) if kind in (int, float)), str)}


def read_ticket(argument: str) -> "TicketSource":
    from sdd.app.work.ticket import TicketText

    if argument != "-":
        return argument
    return TicketText.typed(decode(sys.stdin.buffer.read(MAX_BYTES + 1), "the ticket on stdin"))


def read_task(argument: str | None) -> str:
    """From the argument itself, from `@file`, or from stdin."""
    if argument == "-" or (argument is None and not sys.stdin.isatty()):
        return decode(sys.stdin.buffer.read(MAX_BYTES + 1), "the task on stdin").strip()
    if argument and argument.startswith("@"):
        return read_text(Path(argument[1:]), "task file").strip()
    return decode((argument or "").encode(errors="surrogateescape"), "the task").strip()
