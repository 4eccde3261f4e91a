"""The diffs of many commit ranges, for people to read. A thousand cost no more calls than one."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from sdd.domain.frozen import Commit
from sdd.git.command import Git
from sdd.git.history import trees_of
from sdd.git.review_package import DIFF, excluding, is_generated, large_files
from sdd.system.environment import redact

Range: TypeAlias = tuple[Commit, Commit]
FILE_LINES, TOTAL_LINES, LINE_LENGTH = 800, 60_000, 500
_TOO_LARGE = "too large"

# git starts each answer by repeating the two trees. No line of a patch can look like that.
_ANSWER = re.compile(r"^[0-9a-f]{40,64} [0-9a-f]{40,64}$", re.MULTILINE)
_STAT_OR_ANSWER = re.compile(
    r"[0-9a-f]+ [0-9a-f]+\n?|(\d+|-)\t(\d+|-)\t(?:\0([^\0]+)\0)?([^\0]+)\0"
)
_PATCH = re.compile(r"^diff --git ", re.MULTILINE)


@dataclass(frozen=True)
class FileChange:
    path: str
    renamed_from: str | None
    added: int
    removed: int
    left_out: str = ""
    """Why there is no patch."""
    patch: Sequence[str] = ()


def changed_files(git: Git, ranges: Sequence[Range]) -> list[list[FileChange] | None]:
    """For each range; None if this repository lacks one of its commits."""
    asked = _questions(git, ranges)
    said = git(*DIFF, "-M", "-z", "--numstat", "--stdin", stdin="".join(asked))
    large = large_files(git, "--stdin", stdin="".join(asked))
    found: list[list[FileChange]] = []
    for added, removed, old, path in _STAT_OR_ANSWER.findall(said):
        if path:
            sizes = (0, 0) if added == "-" else (int(added), int(removed))
            why = "binary" if added == "-" else _reason_to_leave_out(path, sum(sizes))
            found[-1].append(
                FileChange(path, old or None, *sizes, _TOO_LARGE if path in large else why)
            )
        else:
            found.append([])
    answers = iter(found)
    return [next(answers) if question else None for question in asked]


def with_patches(
    git: Git, ranges: Sequence[Range], changes: Sequence[list[FileChange] | None]
) -> list[list[FileChange] | None]:
    room, wanted = TOTAL_LINES, {}
    for index, files in enumerate(changes):
        size = sum(file.added + file.removed for file in files or () if not file.left_out)
        if 0 < size <= room:
            room, wanted[index] = room - size, ranges[index]
    # Vast files are never read. Asking git to skip every unwanted one could overflow its arguments.
    vast = {
        f.path
        for i in wanted
        for f in changes[i] or ()
        if f.added + f.removed > TOTAL_LINES or f.left_out == _TOO_LARGE
    }
    options = ("-M", "-p", "--no-prefix", "--stdin", "--", *excluding(vast))
    said = git(*DIFF, *options, stdin="".join(_questions(git, list(wanted.values()))))
    answers = dict(zip(wanted, _ANSWER.split(redact(said))[1:], strict=True))
    return [
        files and list(_patched(files, answers.get(index, "")))
        for index, files in enumerate(changes)
    ]


def _questions(git: Git, ranges: Sequence[Range]) -> list[str]:
    trees = trees_of(git, (commit for pair in ranges for commit in pair))
    return [f"{trees[a]} {trees[b]}\n" if a in trees and b in trees else "" for a, b in ranges]


def _reason_to_leave_out(path: str, size: int) -> str:
    return "generated" if is_generated(path) else "long" if size > FILE_LINES else ""


def _patched(files: list[FileChange], answer: str) -> Iterator[FileChange]:
    patches: dict[str, list[str]] = {}
    for text in _PATCH.split(answer)[1:]:
        header, mark, hunks = text.partition("\n@@")
        lines = (mark + hunks).strip("\n").split("\n") if hunks else []
        patches.setdefault(_path_in(header), []).extend(map(_shortened, lines))
    for file in files:
        if file.left_out or not file.added + file.removed:
            yield file
        elif patch := patches.get(file.path):
            yield replace(file, patch=patch)
        else:
            yield replace(file, left_out="the page is full")


def _path_in(header: str) -> str:
    """The first line names a file twice, unless it was renamed."""
    twice, *rest = header.split("\n")
    renames = (line.removeprefix("rename to ") for line in rest if line.startswith("rename to "))
    name = next(renames, twice[: len(twice) // 2])
    quoted = name.startswith('"')
    return os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]))[0]) if quoted else name


def _shortened(line: str) -> str:
    more = len(line) - LINE_LENGTH
    return line.rstrip("\r") if more <= 0 else f"{line[:LINE_LENGTH]}… ({more:,} more characters)"
