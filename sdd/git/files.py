"""Reads and replaces one file of a commit, byte for byte."""

import re
import tempfile
from pathlib import Path

from sdd.domain.frozen import Commit
from sdd.git.command import Git
from sdd.system.os_text import from_os, to_os


def read_file(git: Git, commit: Commit, path: str) -> str | None:
    """Bytes that are not text come as surrogates. None if the commit has no such plain file."""
    if not (entry := _entry(git, commit, path)):
        return None
    return from_os(git("cat-file", "--batch", stdin=f"{entry[1]}\n")).partition("\n")[2]


def read_through_links(git: Git, commit: Commit, path: str) -> str | None:
    """As `read_file`, but it follows the links that stay inside the commit."""
    found = git("cat-file", "--batch", "--follow-symlinks", stdin=f"{commit}:{to_os(path)}\n")
    header, _, text = from_os(found).partition("\n")
    return text if re.fullmatch(r"\w+ blob \d+", header) else None


def file_mode(git: Git, commit: Commit, path: str) -> str | None:
    return entry[0] if (entry := _entry(git, commit, path)) else None


def tree_with_file(git: Git, commit: Commit, path: str, text: str) -> str:
    """The tree of `commit`, with this text in a file that it has."""
    blob = git("hash-object", "-w", "--stdin", stdin=to_os(text))
    with git.spare_index() as spare:
        spare("read-tree", commit)
        spare("update-index", "--cacheinfo", f"{file_mode(git, commit, path)},{blob},{to_os(path)}")
        return spare("write-tree")


def _entry(git: Git, commit: Commit, path: str) -> tuple[str, str] | None:
    listed = git.maybe(
        "--literal-pathspecs", "ls-tree", "-z", "--full-tree", commit, "--", to_os(path)
    )
    if not listed or not listed.startswith("100"):
        return None
    mode, _, blob = listed.partition("\t")[0].split()
    return mode, blob


def merge_texts(git: Git, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if the two changes conflict."""
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in ("ours", "base", "theirs")]
        for file, text in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(text)
        is_clean = git.maybe("merge-file", "-q", *map(str, files)) is not None
        return files[0].read_bytes() if is_clean else None
