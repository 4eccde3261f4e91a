"""Brings a pull request's description up to date, and keeps what a person changed in it.

A hidden comment at its end has a short hash of each line that sdd wrote. Against those hashes both
the person's edits and sdd's own show, in any clone and after any kill.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from hashlib import sha256

from sdd.domain.text import without_commands

_HASH_SIZE = 6
_MARK = re.compile(r"\n*<!-- sdd wrote ([0-9a-f]*) -->")
_QUICK_ACTION = re.compile(r"^[ \t]*(?=/[a-z])", re.IGNORECASE | re.MULTILINE)
_LIMIT = 65_000  # GitHub takes 65,536 characters
_SHORTENED = "_The rest is left out; `sdd report` has it all._"


def updated_description(current: str, report: str) -> str:
    """`current` is what the description says now, and `report` what sdd has to say."""
    current = current.replace("\r\n", "\n")  # as a browser saves it
    # GitLab obeys a line such as `/merge`, and closing words even in a code span.
    lines = _lines(_QUICK_ACTION.sub("\\g<0>\u200b", without_commands(report)))
    text = _with_edits(current, lines)
    while len(text) > _LIMIT and lines:
        lines = lines[: len(lines) * 9 // 10]
        text = _with_edits(current, [*lines, "", _SHORTENED])
    return text


def _with_edits(current: str, ours: list[str]) -> str:
    marks, theirs = _MARK.findall(current), _lines(_MARK.sub("", current))
    if marks:
        merged = list(_merge(re.findall("." * _HASH_SIZE, marks[-1]), theirs, ours))
    else:
        merged = [*theirs, "", *ours]
    text = "\n".join(merged).strip("\n")
    return f"{text}\n\n<!-- sdd wrote {''.join(_hashes(ours))} -->"


def _merge(written: list[str], theirs: list[str], ours: list[str]) -> Iterator[str]:
    """Makes the changes from `written` to `theirs` in `ours`. Where both changed, both stay."""
    added, removed = dict[int, list[str]](), set[int]()
    for change, start, end, first, last in _changes(written, theirs):
        if change != "equal":
            added[start] = theirs[first:last]
            removed.update(range(start, end))
    yield from added.pop(0, [])
    for change, start, end, first, last in _changes(written, ours):
        if change == "replace":
            yield from added.pop(start, [])
        if change != "equal":
            yield from ours[first:last]
        for at in range(start, end):
            yield from added.pop(at, [])
            if change == "equal" and at not in removed:
                yield ours[first + at - start]
    yield from added.pop(len(written), [])


def _changes(hashes: list[str], lines: list[str]) -> list[tuple[str, int, int, int, int]]:
    return list(SequenceMatcher(None, hashes, _hashes(lines), autojunk=False).get_opcodes())


def _hashes(lines: list[str]) -> list[str]:
    encoded = (line.rstrip().encode(errors="replace") for line in lines)
    return [sha256(line).hexdigest()[:_HASH_SIZE] for line in encoded]


def _lines(text: str) -> list[str]:
    text = text.strip("\n")
    return text.split("\n") if text else []
