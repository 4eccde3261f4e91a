"""Compares the output of two runs of a check, whose times, counts and line numbers may differ."""

import re
from collections import Counter
from collections.abc import Callable

from sdd.domain.frozen import digest
from sdd.domain.text import without_escapes

_NUMBER = re.compile(r"0x[0-9a-f]+|\d+(\.\d+)?|\s+")


def _lines(output: str) -> list[str]:
    return [line for line in without_escapes(output).splitlines() if line.strip()]


def _shape(line: str) -> str:
    return _NUMBER.sub("", line)


def signature(code: int | None, output: str) -> str:
    """The same for two runs that fail in the same way."""
    return digest(code, sorted(map(_shape, _lines(output))))


def new_lines(output: str, earlier: str) -> list[str]:
    """The lines of `output` that `earlier` does not account for."""
    lines, old = _lines(output), _lines(earlier)
    # Exact matches first, so that of two errors that are alike, the new one is left.
    unmatched = _without(lines, Counter(old), str)
    shapes = Counter(map(_shape, _without(old, Counter(lines), str)))
    return _without(unmatched, shapes, _shape)


def _without(lines: list[str], spare: Counter[str], key: Callable[[str], str]) -> list[str]:
    left = []
    for line in lines:
        if spare[key(line)]:
            spare[key(line)] -= 1
        else:
            left.append(line)
    return left
