"""Takes an agent's edit out of a text that the user has edited since."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

_Change = tuple[int, int, list[str]]
_ANOTHER_TEXT = 0.4


def undo_edit(name: str, users: str | None, agents: str | None, now: str | None) -> str | None:
    """`now`, less what turned `users` into `agents`. None stands for no file."""
    if now == agents:
        return users
    if now is None or agents is None or now == users:
        return now
    if name.endswith(".toml"):
        with suppress(ValueError, TypeError, RecursionError):
            tables = (
                tomllib.loads(text.removeprefix("\ufeff")) for text in (users or "", agents, now)
            )
            return "".join(f"{key} = {value}\n" for key, value in _pairs(_undo_in_table(*tables)))
        return now
    return now if users is None else _undo_in_lines(users, agents, now)


def _undo_in_table(users: dict[str, Any], agents: dict[str, Any], now: dict[str, Any]) -> Any:
    result = {}
    for key in {**users, **now}:
        versions = users.get(key, {}), agents.get(key, {}), now.get(key, {})
        if all(isinstance(version, dict) for version in versions):
            result[key] = _undo_in_table(*versions)
        elif key in (source := users if now.get(key) == agents.get(key) else now):
            result[key] = source[key]
    return result


def _pairs(table: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        yield key if re.fullmatch(r"[\w-]+", key, re.ASCII) else json.dumps(key), _as_toml(value)


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {text}" for key, text in _pairs(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _undo_in_lines(users: str, agents: str, now: str) -> str:
    lines, current = agents.splitlines(), now.splitlines()
    if SequenceMatcher(None, lines, current).ratio() < _ANOTHER_TEXT:
        return now
    later = list(_changes(lines, current))
    undoing = (
        change
        for change in _changes(lines, users.splitlines())
        if not any(_overlap(change, other) for other in later)
    )
    for start, end, new in sorted((*later, *undoing), reverse=True):
        lines[start:end] = new
    return "".join(f"{line}\n" for line in lines)


def _changes(old: list[str], new: list[str]) -> Iterator[_Change]:
    for kind, start, end, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
        if kind == "replace" and end - start == last - first:  # line by line, as ticks are
            yield from ((start + n, start + n + 1, [new[first + n]]) for n in range(end - start))
        elif kind != "equal":
            yield start, end, new[first:last]


def _overlap(one: _Change, other: _Change) -> bool:
    return one == other or (one[0] < other[1] and other[0] < one[1])
