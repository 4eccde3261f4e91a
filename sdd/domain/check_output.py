"""Picks out what matters in a check's output, whose times, counts and line numbers may vary."""

import re
from collections import Counter
from collections.abc import Callable

from sdd.domain.frozen import digest
from sdd.domain.text import one_line, without_escapes

_NUMBER = re.compile(r"0x[0-9a-f]+|\d+(\.\d+)?|\s+")
_CAUSE = re.compile(r"^E +\S|\w*Error\b.*:|\berror\b.*:|\bFAIL(ED)?\b|^not ok |panicked at")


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


def causes(output: str, most: int) -> list[str]:
    """The first lines that name a failure, or else the last lines."""
    lines = [one_line(line, 200) for line in _lines(output)]
    return list(dict.fromkeys(filter(_CAUSE.search, lines)))[:most] or lines[-most:]


def _without(lines: list[str], spare: Counter[str], key: Callable[[str], str]) -> list[str]:
    left = []
    for line in lines:
        if spare[key(line)]:
            spare[key(line)] -= 1
        else:
            left.append(line)
    return left
