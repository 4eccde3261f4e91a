"""Finds the files that define a run's checks, to tell a reviewer when a change edits one."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

from sdd.domain.frozen import Commit
from sdd.git.command import Git

_WORD = re.compile(r"[\w@./+-]+")
_NODE = ("package.json",)
_PYTEST = ("conftest.py", "pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
# A program, and the files that tell it what to do.
_READS = {
    **dict.fromkeys(("npm", "npx", "pnpm", "yarn", "bun"), _NODE),
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
    "pytest": _PYTEST,
    "tox": ("tox.ini", "pyproject.toml"),
    "nox": ("noxfile.py",),
    "ruff": ("ruff.toml", ".ruff.toml", "pyproject.toml"),
    "mypy": ("mypy.ini", "pyproject.toml", "setup.cfg"),
    "tsc": ("tsconfig.json",),
    "pre-commit": (".pre-commit-config.yaml",),
    **{
        tool: tuple(f"{tool}.config.{ending}" for ending in ("js", "cjs", "mjs", "ts"))
        for tool in ("eslint", "jest", "vitest")
    },
}
_RUNS_OTHERS = re.compile(r"(.*/)?([^./]+|.*\.(sh|bash|mk)|package\.json|Taskfile\.ya?ml)")
_DEPTH = 3


def edited_scripts(git: Git, since: Commit, head: Commit, checks: Iterable[str]) -> dict[str, str]:
    """Maps each file that the change edits and a check uses to that check."""
    if not (checks := tuple(checks)):
        return {}
    changed = git.changed_paths(since, head)
    edited: dict[str, str] = {}
    for check in checks:
        named, by_name = _named_by(git, since, check)
        for path in changed:
            if path in named or posixpath.basename(path) in by_name:
                edited.setdefault(path, check)
    return edited


def _named_by(git: Git, commit: Commit, check: str) -> tuple[set[str], set[str]]:
    """The paths that a check uses, and the file names that match in any folder.

    Follows shell scripts and task files.
    """
    named: set[str] = set()
    by_name: set[str] = set()
    texts = [check]
    for _ in range(_DEPTH):
        words = {posixpath.normpath(word) for text in texts for word in _WORD.findall(text)}
        read = {name for word in words for name in _READS.get(posixpath.basename(word), ())}
        new = (words | read) - named
        named, by_name = named | new, by_name | read
        texts = list(_texts(git, commit, [path for path in new if _RUNS_OTHERS.fullmatch(path)]))
    return named, by_name


def _texts(git: Git, commit: Commit, paths: Collection[str]) -> Iterator[str]:
    queries = "".join(f"{commit}:{path}\n" for path in paths if not path.startswith(("/", "../")))
    output = git("cat-file", "--batch-check", stdin=queries) if queries else ""
    for id, kind, size in (line.split() for line in output.split("\n") if line.count(" ") == 2):
        if kind == "blob" and int(size) < 100_000:
            yield git("cat-file", "blob", id)
