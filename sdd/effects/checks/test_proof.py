"""Separates a change's tests from its code, to find out whether they test it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sdd.domain.frozen import Commit
from sdd.git.command import Git, nul_split
from sdd.git.review_package import large_files

_PROSE = (".md", ".rst", ".adoc", ".gitignore")
_TEST_NAME = re.compile(
    r"""\b(?:def|fn|func|fun|function|void)\s+(?P<name>[Tt]est\w*)"""
    r"""|(?:^|[\s;(])@?[xf]?(?:it|test)(?:\.\w+)?[\s(]+(?P<quote>["'`])(?P<title>.+?)(?P=quote)"""
)
_SKIP = re.compile(
    r"\bpytest\.(mark\.)?(skip|xfail)|@(unittest\.)?(skip|expectedFailure)|\.skipTest\(|\bSkipTest\b"
    r"|\b(it|test|describe)\.(skip|todo|only)\b|\bx(it|test|describe)[ (]|\bt\.Skip|#\[ignore"
    r"|@(Disabled|Ignore)\b|\[Ignore|\bSkip\s*=|markTestSkipped|XCTSkip|^\s*(skip|pending)\b(?!\s*=)"
)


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
        changes = [
            Change(path, mode, blob, status)
            for header, path in zip(raw[::2], raw[1::2], strict=True)
            for _, mode, _, blob, status in [header.split()]
            if not path.endswith(_PROSE)
        ]
        self._tests = [change for change in changes if _is_test(change.path, test_paths)]
        writes_tests = any(change.status != "D" for change in self._tests)
        self.has_tests_and_code = writes_tests and len(self._tests) < len(changes)

    def tests_alone(self) -> Commit:
        """A commit of the base with only the test files changed."""
        with self._git.spare_index() as git:
            git("read-tree", self._base)
            entries = "".join(f"{test.mode} {test.blob}\t{test.path}\0" for test in self._tests)
            git("update-index", "-z", "--index-info", stdin=entries)
            return git.snapshot_commit(git("write-tree"), self._base, "Only the changed tests")

    def weakened(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The tests that the change deletes, and those that it newly skips."""
        large = large_files(self._git, self._base, self._head) if self._tests else {}
        diffs = {
            test: ([], []) if test.path in large else self._lines(test) for test in self._tests
        }
        # A test that moved to another file is not deleted.
        present = {name for _, added in diffs.values() for name in _test_names(added)}
        blobs = {test.blob for test in self._tests}
        deleted, skipped = [], []
        for test, (removed, added) in diffs.items():
            names = _test_names(removed)
            deleted += [f"{test.path}: {name}" for name in names if name not in present]
            gone = test.status == "D" and not names
            if gone and self._git("rev-parse", f"{self._base}:{test.path}") not in blobs:
                deleted.append(test.path)
            new_lines = (line for line in added if line not in removed)
            skipped += [f"{test.path}: {line[:80]}" for line in new_lines if _SKIP.search(line)]
        return tuple(deleted), tuple(skipped)

    def _lines(self, test: Change) -> tuple[list[str], list[str]]:
        where = f":(literal){test.path}"
        patch = self._git("diff-tree", "-p", "-U0", self._base, self._head, "--", where)
        lines = patch.partition("\n@@")[2].split("\n")
        removed = [line[1:].strip() for line in lines if line.startswith("-")]
        return removed, [line[1:].strip() for line in lines if line.startswith("+")]


def _is_test(path: str, patterns: Sequence[str]) -> bool:
    """A pattern with a slash matches from any folder on; one without, the file's name."""
    parts = path.split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    return any(
        fnmatchcase(tail, pattern)
        for pattern in patterns
        for tail in (tails if "/" in pattern else tails[-1:])
    )


def _test_names(lines: list[str]) -> list[str]:
    matches = (_TEST_NAME.search(line[:500]) for line in lines)
    return [match["name"] or match["title"] for match in matches if match]
