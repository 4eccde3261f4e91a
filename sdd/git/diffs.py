"""Diffs of many commit ranges for display, read with a fixed number of git calls."""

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
from sdd.system.secrets import mask

Range: TypeAlias = tuple[Commit, Commit]
FILE_LINES, TOTAL_LINES, LINE_LENGTH = 800, 60_000, 500
_TOO_LARGE = "too large"

# git starts each range's output with the two tree ids. No line of a patch can look like that.
_RANGE_HEADER = re.compile(r"^[0-9a-f]{40,64} [0-9a-f]{40,64}$", re.MULTILINE)
_STAT_OR_HEADER = re.compile(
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
    """The changed files of each range, or None where this repository lacks one of its commits."""
    pairs = _tree_pairs(git, ranges)
    output = git(*DIFF, "-M", "-z", "--numstat", "--stdin", stdin="".join(pairs))
    large = large_files(git, "--stdin", stdin="".join(pairs))
    found: list[list[FileChange]] = []
    for added, removed, old, path in _STAT_OR_HEADER.findall(output):
        if path:
            sizes = (0, 0) if added == "-" else (int(added), int(removed))
            why = "binary" if added == "-" else _reason_to_leave_out(path, sum(sizes))
            found[-1].append(
                FileChange(path, old or None, *sizes, _TOO_LARGE if path in large else why)
            )
        else:
            found.append([])
    per_range = iter(found)
    return [next(per_range) if pair else None for pair in pairs]


def with_patches(
    git: Git, ranges: Sequence[Range], changes: Sequence[list[FileChange] | None]
) -> list[list[FileChange] | None]:
    room, wanted = TOTAL_LINES, {}
    for index, files in enumerate(changes):
        size = sum(file.added + file.removed for file in files or () if not file.left_out)
        if 0 < size <= room:
            room, wanted[index] = room - size, ranges[index]
    # Exclude only huge files: excluding every unwanted one could exceed the argument size limit.
    huge = {
        f.path
        for i in wanted
        for f in changes[i] or ()
        if f.added + f.removed > TOTAL_LINES or f.left_out == _TOO_LARGE
    }
    options = ("-M", "-p", "--no-prefix", "--stdin", "--", *excluding(huge))
    output = git(*DIFF, *options, stdin="".join(_tree_pairs(git, list(wanted.values()))))
    per_range = dict(zip(wanted, _RANGE_HEADER.split(mask(output))[1:], strict=True))
    return [
        files and list(_patched(files, per_range.get(index, "")))
        for index, files in enumerate(changes)
    ]


def _tree_pairs(git: Git, ranges: Sequence[Range]) -> list[str]:
    trees = trees_of(git, (commit for pair in ranges for commit in pair))
    return [f"{trees[a]} {trees[b]}\n" if a in trees and b in trees else "" for a, b in ranges]


def _reason_to_leave_out(path: str, size: int) -> str:
    return "generated" if is_generated(path) else "long" if size > FILE_LINES else ""


def _patched(files: list[FileChange], diff: str) -> Iterator[FileChange]:
    patches: dict[str, list[str]] = {}
    for text in _PATCH.split(diff)[1:]:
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
    """The path in a patch header, whose first line has it twice unless the file was renamed."""
    twice, *rest = header.split("\n")
    renames = (line.removeprefix("rename to ") for line in rest if line.startswith("rename to "))
    name = next(renames, twice[: len(twice) // 2])
    quoted = name.startswith('"')
    return os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]))[0]) if quoted else name


def _shortened(line: str) -> str:
    more = len(line) - LINE_LENGTH
    return line.rstrip("\r") if more <= 0 else f"{line[:LINE_LENGTH]}… ({more:,} more characters)"
