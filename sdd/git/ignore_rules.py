"""Reads ignore and attribute rules from a commit, so that later edits do not affect them."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sdd.domain.frozen import Commit
from sdd.git.command import Git, nul_join, nul_split

_PATTERN_AND_ATTRIBUTES = re.compile(r'\s*("(?:\\.|[^"\\])*"|[^\s#]\S*)\s+(.*)')
_FILTER = re.compile(r"[-!]?filter(=\S*)?")


def _rule_files(git: Git, commit: Commit, name: str) -> Iterator[tuple[str, str]]:
    """The folder and the text of each file with this name, outermost first."""
    entries = (entry.split("\t", 1) for entry in nul_split(git("ls-tree", "-r", "-z", commit)))
    found = [(path, info) for info, path in entries if path.rpartition("/")[2] == name]
    for path, info in sorted(found, key=lambda entry: entry[0].count("/")):
        if info.startswith("100"):
            yield path.removesuffix(name), git("cat-file", "blob", info.split()[2]) + "\n"


@contextmanager
def rules_of(git: Git, git_dir: Path, commit: Commit, name: str) -> Iterator[Git]:
    """Yields a Git whose temporary working tree has only the commit's files with this name."""
    with tempfile.TemporaryDirectory() as scratch:
        (root := Path(scratch, "tree")).mkdir()
        for folder, text in _rule_files(git, commit, name):
            if ".." not in Path(folder).parts:
                (root / folder).mkdir(parents=True, exist_ok=True)
                (root / folder / name).write_bytes(os.fsencode(text))
        paths = {"GIT_DIR": git_dir, "GIT_WORK_TREE": root, "GIT_INDEX_FILE": f"{scratch}/index"}
        yield Git(root, {variable: str(path) for variable, path in paths.items()})


def has_ignore_rules(paths: Iterable[str]) -> bool:
    return any(path.rpartition("/")[2] == ".gitignore" for path in paths)


def ignored_at(git: Git, git_dir: Path, commit: Commit, paths: Collection[str]) -> set[str]:
    with rules_of(git, git_dir, commit, ".gitignore") as rules:
        request = nul_join(f"./{path}" for path in paths)  # so that no name is read as `:(magic)`
        output = rules.maybe("check-ignore", "--no-index", "-z", "--stdin", stdin=request)
    return {path.removeprefix("./") for path in nul_split(output or "")}


def filter_attributes(git: Git, commit: Commit) -> str:
    """The user's global attributes, and then the commit's `filter` rules, as one file."""
    lines = []
    for folder, text in _rule_files(git, commit, ".gitattributes"):
        for match in filter(None, map(_PATTERN_AND_ATTRIBUTES.match, text.splitlines())):
            if filters := list(filter(_FILTER.fullmatch, match[2].split())):
                lines.append(f"{_from_root(folder, match[1])} {' '.join(filters)}\n")
    return _global_attributes(git) + "".join(lines) if lines else ""


def _from_root(folder: str, pattern: str) -> str:
    if not folder:
        return pattern
    bare = pattern[1:-1] if pattern.startswith('"') else pattern.replace("\\", "\\\\")
    return f'"{folder}{bare.removeprefix("/") if "/" in bare else f"**/{bare}"}"'


def _global_attributes(git: Git) -> str:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/attributes")
    path = git.cwd / (git.maybe("config", "--type=path", "core.attributesFile") or usual)
    return f"{os.fsdecode(path.read_bytes())}\n" if path.is_file() else ""
