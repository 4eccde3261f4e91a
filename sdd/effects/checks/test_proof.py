"""Separates a change's tests from its code, to find out whether they test it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from sdd.domain.frozen import Commit
from sdd.effects.checkouts.setup.inputs import is_manifest
from sdd.effects.checks.failure_causes import NewCode
from sdd.git.command import Git, nul_split
from sdd.git.review_package import excluding, large_files

_PROSE = (".md", ".rst", ".adoc", ".gitignore")
_SOURCE = re.compile(r"(?<!^setup)\.py$|\.([cm]?[jt]sx?|go|rs|rb|php|java|kt|sh)$")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Change:
    path: str
    mode: str
    blob: str
    status: str


class SplitChange:
    def __init__(self, git: Git, base: Commit, head: Commit, test_paths: Sequence[str]) -> None:
        self._git, self._base, self._head = git, base, head
        raw = nul_split(git("diff-tree", "-r", "-z", base, head))
        self.changes: list[Change] = []
        for header, path in zip(raw[::2], raw[1::2], strict=True):
            _, mode, _, blob, status = header.split()
            if not path.endswith(_PROSE):
                self.changes.append(Change(path, mode, blob, status))
        self.tests = [change for change in self.changes if is_test(change.path, test_paths)]
        others = [change for change in self.changes if not is_test(change.path, test_paths)]
        self._manifests = [change for change in others if _lists_dependencies(change.path)]
        self._code = [change for change in others if not _lists_dependencies(change.path)]
        writes_tests = any(change.status != "D" for change in self.tests)
        self.has_tests_and_code = writes_tests and bool(self._code)

    @cached_property
    def tests_alone(self) -> Commit:
        """A commit of the base with the changed tests, and the manifests that they may need."""
        with self._git.spare_index() as git:
            git("read-tree", self._base)
            entries = (f"{c.mode} {c.blob}\t{c.path}\0" for c in (*self.tests, *self._manifests))
            git("update-index", "-z", "--index-info", stdin="".join(entries))
            return git.snapshot_commit(git("write-tree"), self._base, "Only the changed tests")

    def adds_test_named_in(self, command: str) -> bool:
        """Whether `command` names a new test file, as a path or a module, or its new folder."""
        words = {word.removeprefix("./").rstrip("/") for word in re.findall(r"[\w./-]+", command)}
        added = [PurePosixPath(test.path) for test in self.tests if test.status == "A"]
        for path in added:
            dotted = ".".join(path.with_suffix("").parts)
            as_module = any(f"{word}.".startswith(f"{dotted}.") for word in words if "." in word)
            if as_module or words & {*tails(str(path)), *({path.stem} - {"test", "tests"})}:
                return True
        named = words & {str(folder) for path in added for folder in path.parents[:-1]}
        return any(not self._git("ls-tree", self._base, "--", folder) for folder in named)

    def new_code(self) -> NewCode:
        added = [PurePosixPath(change.path) for change in self._code if change.status == "A"]
        modules = {part.partition(".")[0] for path in added for part in path.parts}
        return NewCode(modules, self._added_words(self.tests_alone, excluding(self.large)))

    @cached_property
    def large(self) -> Collection[str]:
        return large_files(self._git, self._base, self._head)

    def words_added_beside_tests(self) -> set[str]:
        apart = excluding({*self.large, *(test.path for test in self.tests)})
        return self._added_words(self._base, apart)

    def _added_words(self, since: Commit, paths: Sequence[str]) -> set[str]:
        patch = self._git("diff-tree", "-p", "-U0", since, self._head, "--", *paths)
        lines = (line for line in patch.split("\n") if line.startswith("+"))
        return {word for line in lines for word in _WORD.findall(line)}


split_change = lru_cache(2)(SplitChange)  # asked for beside a commit's checks, and after them


def tails(path: str) -> list[str]:
    """The path from each of its folders on, and last the file's name."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def is_test(path: str, patterns: Sequence[str]) -> bool:
    """A pattern with a slash matches from any folder on, or from the root if it starts with one.

    One without matches the file's name.
    """
    ends = tails(path)
    return any(
        fnmatchcase(tail, pattern.removeprefix("/"))
        for pattern in patterns
        for tail in (ends[:1] if pattern[:1] == "/" else ends if "/" in pattern else ends[-1:])
    )


def _lists_dependencies(path: str) -> bool:
    """Source files such as `setup.ts` and `file-lock.js` are only named like manifests."""
    name = PurePosixPath(path).name
    return name in ("go.sum", "Pipfile") or (is_manifest(path) and not _SOURCE.search(name))
