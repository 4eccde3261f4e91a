"""How an option is declared.

An option is a parameter of a use case, or a field of its request, that is annotated with a `Flag`:

    def clean(caller, plan, dry_run: Annotated[bool, Flag("Only say what it would do.")] = False)

The command line makes `--dry-run` of it, and the API the keyword `dry_run`. A setting, which files
and variables can give too, is a field of `Config` with the same annotation.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, TypeAlias, get_args

Declaration: TypeAlias = Callable[..., object]
"""A use case's function, or the class of its request."""


class Section(Enum):
    """The headings of a command's help, in order."""

    MAIN = "Options"
    AGENTS = "Agents and models"
    TASKS = "Which tasks to do"
    COMMITS = "Where the commits go"
    STOPPING = "Stopping and going on"
    TEMPORAL = "On Temporal"


@dataclass(frozen=True)
class Flag:
    help: str
    metavar: str | None = None
    names: tuple[str, ...] = ()
    """By default, the parameter's name with dashes."""
    section: Section = Section.MAIN
    commands: tuple[str, ...] = ()
    """For a setting, the commands that have the flag."""


def options_of(declaration: Declaration) -> Iterator[tuple[inspect.Parameter, Flag]]:
    """Each option as a keyword with its plain type, and its flag."""
    for parameter in inspect.signature(declaration).parameters.values():
        for flag in get_args(parameter.annotation):
            if isinstance(flag, Flag):
                annotation = get_args(parameter.annotation)[0]
                yield parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=annotation), flag


def split(given: Mapping[str, Any], *declarations: Declaration) -> list[dict[str, Any]]:
    """The keywords for each declaration, and then the rest, which are settings.

    None means not given, so the declared default holds.
    """
    rest, parts = dict(given), []
    for declaration in declarations:
        keywords = {}
        for option, _ in options_of(declaration):
            if (value := rest.pop(option.name, None)) is not None:
                keywords[option.name] = _converted(value, option.annotation)
        parts.append(keywords)
    return [*parts, rest]


def types_in(annotation: object) -> Iterator[object]:
    yield annotation
    for inner in get_args(annotation):
        yield from types_in(inner)


def _converted(value: Any, annotation: object) -> object:
    """A program may give a number for an id, text for a path, and one item for several."""
    if annotation == tuple[str, ...]:
        return several(value)
    if Path in types_in(annotation):
        return Path(value)
    return str(value) if str in types_in(annotation) else value


def several(given: object) -> tuple[str, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return () if given is None else (str(given),)
