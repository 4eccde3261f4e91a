"""The secrets that a repository's settings hold, and those in commits that are about to go on."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from sdd.domain.frozen import Commit
from sdd.domain.text import one_line
from sdd.git.command import Git, nul_join, nul_split
from sdd.git.files import file_mode, read_file
from sdd.system import secrets
from sdd.system.os_text import from_os, os_bytes, to_os
from sdd.system.secret_values import Setting, env_file_settings, is_env_file

MAX_FILE_BYTES = 100 * 2**20  # GitHub and GitLab refuse a push with a larger file
_BATCH_BYTES = 2**24


class RepositorySecrets:
    def __init__(self, git: Git) -> None:
        self._git = git

    @cached_property
    def settings(self) -> tuple[Setting, ...]:
        config = nul_split(self._git.maybe("config", "--list", "-z") or "")
        return *(Setting(*entry.partition("\n")[::2]) for entry in config), *self._env_settings()

    def _env_settings(self) -> Iterator[Setting]:
        """Of a folder with no tracked file, as `node_modules` is, only the top is searched."""
        listed = self._git.maybe("ls-files", "-zt", "--cached", "--others", "--directory") or ""
        for entry in nul_split(listed):
            name, is_tracked = entry[2:], not entry.startswith("?")
            if not (name.endswith("/") or is_env_file(name)):
                continue
            with suppress(OSError):
                path = self._git.cwd / name
                for file in path.iterdir() if name.endswith("/") else [path]:
                    # A secrets manager may serve it as a pipe.
                    if is_env_file(file.name) and file.is_file():
                        text = file.read_text("utf-8-sig", "replace")
                        yield from env_file_settings(text, is_tracked)

    def in_tracked_files(self, texts: Collection[str]) -> set[str]:
        patterns = to_os("\n".join(text for text in texts if "\n" not in text))
        search = ("grep", "-h", "-o", "-I", "-F", "--no-color", "--no-line-number", "--no-column")
        found = patterns and self._git.maybe(*search, "-f", "-", stdin=patterns)
        return set(from_os(found or "").split("\n"))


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


def refused_in_files(git: Git, tree: str, known: Sequence[Commit]) -> list[Refused]:
    """Scans each file that differs from all the `known` commits. A mask as text counts too."""
    changes = [_changed_files(git, commit, tree) for commit in known]
    files = [(id, path) for path, id in changes[0].items() if all(path in c for c in changes)]
    return list(_refused(git, files, known, masks_too=True))


def refused_in_history(git: Git, head: Commit, known: Sequence[Commit]) -> list[Refused]:
    """Scans every file and message that `head` leads to, and the `known` commits do not."""
    revisions = "".join(f"{line}\n" for line in (head, *(f"^{commit}" for commit in known)))
    listed = git("rev-list", "--objects", "--stdin", stdin=revisions)
    lines = (line.partition(" ") for line in listed.split("\n") if line)
    return list(_refused(git, [(id, path) for id, _, path in lines], known))


def _changed_files(git: Git, commit: Commit, tree: str) -> dict[str, str]:
    """The new id of each file that is added or edited, and not just moved."""
    raw = nul_split(git("diff-tree", "-r", "-z", "-M100%", "--diff-filter=AMT", commit, tree))
    return {path: header.split()[3] for header, path in zip(raw[::2], raw[1::2], strict=True)}


def _refused(
    git: Git, objects: Sequence[tuple[str, str]], known: Sequence[Commit], masks_too: bool = False
) -> Iterator[Refused]:
    for id, path, text in _texts(git, objects):
        if text is None:
            if not any(_size(git, f"{commit}:{path}") > MAX_FILE_BYTES for commit in known):
                yield Refused(id, path)
            continue
        masks = secrets.find(f"{from_os(path)}\n{text}")
        if masks_too:
            masks |= {mask: mask for mask in secrets.MASK.findall(text)}
        if new := {s: mask for s, mask in masks.items() if not _was_there(git, s, path, known)}:
            yield Refused(id, path, new)


def _texts(git: Git, objects: Sequence[tuple[str, str]]) -> Iterator[tuple[str, str, str | None]]:
    """The id, path and text of each file and commit. A file over the limit is not read."""
    request = "".join(f"{id}\n" for id, _ in objects)
    kinds = git("cat-file", "--batch-check", stdin=request).splitlines() if objects else []
    batch: list[tuple[str, str, int]] = []
    room = _BATCH_BYTES
    for (id, path), kind in zip(objects, kinds, strict=True):
        _, type, *size = kind.split()
        if type not in ("blob", "commit"):  # a tree, or a submodule's commit, which is not here
            continue
        if int(size[0]) > MAX_FILE_BYTES:
            yield id, path, None
            continue
        batch.append((id, path, int(size[0])))
        room -= int(size[0])
        if room < 0:
            yield from _read(git, batch)
            batch, room = [], _BATCH_BYTES
    yield from _read(git, batch)


def _read(git: Git, batch: Collection[tuple[str, str, int]]) -> Iterator[tuple[str, str, str]]:
    request = "".join(f"{id}\n" for id, _, _ in batch)
    output = os_bytes(git("cat-file", "--batch=", stdin=request)) if batch else b""
    at = 1
    for id, path, size in batch:
        yield id, path, output[at : at + size].decode(errors="surrogateescape")
        at += size + 2  # an empty header comes before each object, and a line break after it


def _size(git: Git, name: str) -> int:
    return int(git.maybe("cat-file", "-s", name) or 0)


def _was_there(git: Git, secret: str, path: str, known: Sequence[Commit]) -> bool:
    """Copying from a `.env` file does not count, as a snapshot of the checkout may have one."""
    if secret in from_os(path):
        return any(_size(git, f"{commit}:{path}") for commit in known)
    pattern = to_os(secret.partition("\n")[0])
    search = ("grep", "-z", "-l", "-F", "-f", "-", *known, "--")
    holders = nul_split(git.maybe(*search, stdin=pattern) or "") if known else []
    paths = (holder.partition(":")[2] for holder in holders)
    return any(other == path or not is_env_file(other) for other in paths)


def without(git: Git, tree: str, files: Sequence[Refused]) -> str:
    """`tree` with masks in place of these files' secrets, less those that cannot be mended so."""
    entries = []
    for file in files:
        name = from_os(file.path)
        can_mend = file.masks and not any(secret in name for secret in file.masks)
        if can_mend and (text := read_file(git, tree, name)):
            masked = to_os(secrets.replaced(text, file.masks))
            id = git("hash-object", "-w", "--stdin", stdin=masked)
            entries.append(f"{file_mode(git, tree, name)} {id}\t{file.path}")
        else:
            entries.append(f"0 {file.id}\t{file.path}")  # mode 0 removes it
    with git.spare_index() as editing:
        editing("read-tree", tree)
        editing("update-index", "-z", "--index-info", stdin=nul_join(entries))
        return editing("write-tree")
