"""The secrets that a repository's settings hold, and those in commits that are about to go on."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sdd.domain.text import one_line
from sdd.git.command import Git, nul_join, nul_split
from sdd.system import secrets
from sdd.system.os_text import from_os, to_os

MAX_FILE_BYTES = 100 * 2**20  # GitHub and GitLab refuse a push with a larger file
_BATCH_BYTES = 2**24


def settings_of(git: Git) -> Iterator[secrets.Setting]:
    """Git's config, and the `.env` files outside wholly untracked folders, as `node_modules` is."""
    for entry in nul_split(git.maybe("config", "--list", "-z") or ""):
        name, _, value = entry.partition("\n")
        yield name, value
    files = git.maybe("ls-files", "-z", "--cached", "--others", "--directory") or ""
    for path in filter(secrets.is_env_file, nul_split(files)):
        with suppress(OSError):
            if (file := git.cwd / path).is_file():  # a secrets manager may serve it as a pipe
                yield from secrets.env_file_settings(file.read_text("utf-8-sig", "replace"))


@dataclass(frozen=True)
class Refused:
    """A file or commit message that must not go on."""

    id: str
    path: str
    """Empty for a commit."""
    masks: dict[str, str] = field(default_factory=dict, repr=False)
    """By secret. A mask that was written as text stands for itself. Empty if it is too large."""

    def __str__(self) -> str:
        where = one_line(secrets.mask(from_os(self.path)), 200) or f"commit {self.id[:7]}"
        if not self.masks:
            return f"{where} is over {MAX_FILE_BYTES // 2**20} MiB"
        named = (
            f"the text {mask}" if secret == mask else f"the secret {mask}"
            for secret, mask in self.masks.items()
        )
        return f"{where} holds {one_line(', '.join(named), 200)}"


def refused(git: Git, head: str, known: Sequence[str], masks_too: bool = False) -> list[Refused]:
    """Scans every object that `head`, a commit or a tree, has and the `known` commits lack."""
    found = []
    for id, path, text in _new_objects(git, head, known):
        if text is None:
            if not any(_size(git, f"{commit}:{path}") > MAX_FILE_BYTES for commit in known):
                found.append(Refused(id, path))
            continue
        masks = secrets.find(f"{from_os(path)}\n{text}")
        if masks_too and path:
            masks |= {mask: mask for mask in secrets.MASK.findall(text)}
        if new := {s: mask for s, mask in masks.items() if not _was_there(git, s, path, known)}:
            found.append(Refused(id, path, new))
    return found


def _new_objects(
    git: Git, head: str, known: Sequence[str]
) -> Iterator[tuple[str, str, str | None]]:
    """The id, path and text of each file and commit. A file over the limit is not read."""
    revisions = "".join(f"{r}\n" for r in (head, *(f"^{c}\n^{c}^{{tree}}" for c in known)))
    listed = git("rev-list", "--objects", "--stdin", stdin=revisions)
    format = "--batch-check=%(objectname) %(objecttype) %(objectsize) %(rest)"
    batch: list[tuple[str, str, int]] = []
    room = _BATCH_BYTES
    for line in git("cat-file", format, stdin=f"{listed}\n").split("\n") if listed else ():
        id, type, size, path = line.split(" ", 3)
        if int(size) > MAX_FILE_BYTES:
            yield id, path, None
        elif type != "tree":
            batch.append((id, path, int(size)))
            room -= int(size)
        if room < 0:
            yield from _read(git, batch)
            batch, room = [], _BATCH_BYTES
    yield from _read(git, batch)


def _read(git: Git, batch: Collection[tuple[str, str, int]]) -> Iterator[tuple[str, str, str]]:
    request = "".join(f"{id}\n" for id, _, _ in batch)
    output = git.raw("cat-file", "--batch=", stdin=request) if batch else b""
    at = 1
    for id, path, size in batch:
        yield id, path, output[at : at + size].decode(errors="surrogateescape")
        at += size + 2  # an empty header comes before each object, and a line break after it


def _size(git: Git, name: str) -> int:
    return int(git.maybe("cat-file", "-s", name) or 0)


def _was_there(git: Git, secret: str, path: str, known: Sequence[str]) -> bool:
    """Copying from a `.env` file does not count, as a snapshot of the checkout may have one."""
    if secret in from_os(path):
        return any(_size(git, f"{commit}:{path}") for commit in known)
    pattern = to_os(secret.partition("\n")[0])
    search = ("grep", "-z", "-l", "-F", "-f", "-", *known, "--")
    holders = nul_split(git.maybe(*search, stdin=pattern) or "") if known else []
    paths = (holder.partition(":")[2] for holder in holders)
    return any(other == path or not secrets.is_env_file(other) for other in paths)


def without_refused(git: Git, tree: str, known: Sequence[str]) -> str:
    """`tree` with masks in place of the new secrets, less the files that cannot be mended."""
    wrong = {file.id: file for file in refused(git, tree, known)}
    entries = []
    for entry in nul_split(git("ls-tree", "-r", "-z", tree)):
        mode, _, id, path = re.split(r"[ \t]", entry, maxsplit=3)
        if not (file := wrong.get(id)):
            continue
        if file.masks and not any(secret in from_os(path) for secret in file.masks):
            text = git.raw("cat-file", "blob", id).decode(errors="surrogateescape")
            data = secrets.replaced(text, file.masks).encode(errors="surrogateescape")
            id = git("hash-object", "-w", "--stdin", stdin=os.fsdecode(data))
        else:
            mode = "0"  # removes it
        entries.append(f"{mode} {id}\t{path}")
    with git.spare_index() as editing:
        editing("read-tree", tree)
        editing("update-index", "-z", "--index-info", stdin=nul_join(entries))
        return editing("write-tree")
