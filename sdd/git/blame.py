"""Finds the commit that wrote a line, in the checkout or at the tip of a run."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from sdd.domain.frozen import Commit
from sdd.git.command import Git
from sdd.git.queries import Queries


@dataclass(frozen=True)
class BlamedLine:
    path: str
    line: int
    text: str
    commit: Commit | None
    """None for a line that is not committed."""
    subject: str


def blame(git: Git, path: str, line: int, at: Commit | None = None) -> BlamedLine | None:
    """Blames a line at commit `at`, or else in the checkout. None if there is no such line."""
    if not (output := Queries(git).blame(path, line, at)):
        return None
    first, *fields, text = output.split("\n")
    commit = first.split()[0]
    subject = next(f.removeprefix("summary ") for f in fields if f.startswith("summary "))
    return BlamedLine(
        path, line, text[1:].rstrip("\r"), commit if commit.strip("0") else None, subject
    )


def lines_at(git: Git, commit: Commit, path: str) -> list[str]:
    return split_lines(git.maybe("cat-file", "blob", f"{commit}:{path}") or "")


def split_lines(text: str) -> list[str]:
    """Splits only at newlines, so that line numbers match git's."""
    return [line.rstrip("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def same_line(here: list[str], line: int, there: list[str]) -> int | None:
    """Maps a line number in one version of a file to its number in another."""
    for start, other, size in SequenceMatcher(None, here, there).get_matching_blocks():
        if start < line <= start + size:
            return other + line - start
    return None
