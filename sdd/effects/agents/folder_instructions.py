"""The AGENTS.md files below the root, each of which holds for its own folder.

A vendor's program reads at most those above its working folder, so every backend gets them in the
prompt. They come from a commit that no agent made, so a writer cannot instruct its own reviewer.
"""

import re
from collections.abc import Collection
from functools import cached_property

from sdd.config.rule_files import INSTRUCTIONS
from sdd.domain.frozen import Commit, Frozen
from sdd.git.command import Git, nul_split
from sdd.git.files import read_through_links

_MAX_QUOTED = 24_000
"""Characters in one prompt. Further files are only named."""
_MAX_NAMED = 40


class FolderInstructions(Frozen):
    quoted: tuple[tuple[str, str], ...] = ()
    """Each file's path and text, outer folders first."""
    named: tuple[str, ...] = ()


class InstructionFiles:
    def __init__(self, git: Git, commit: Commit) -> None:
        self._git, self._commit = git, commit

    @cached_property
    def by_folder(self) -> dict[str, str]:
        listed = self._git("ls-tree", "-r", "-z", "--name-only", "--full-tree", self._commit)
        paths = (path.rpartition("/") for path in nul_split(listed))
        found = {(folder, name) for folder, _, name in paths if folder and name in INSTRUCTIONS}
        # The name that comes first in INSTRUCTIONS is written last, and so wins.
        in_order = sorted(found, key=lambda file: (file[0], -INSTRUCTIONS.index(file[1])))
        return {folder: f"{folder}/{name}" for folder, name in in_order}

    def for_work(self, brief: str, changed: Collection[str], writes: bool) -> FolderInstructions:
        """Quotes those of the folders that the work changed or its brief names. A writer, which
        may go anywhere, is told where the others are."""
        quoted, named, room = [], [], _MAX_QUOTED
        touched = [
            path
            for folder, path in self.by_folder.items()
            if any(name.startswith(f"{folder}/") for name in changed) or _names(brief, folder)
        ]
        for path in touched:
            text = read_through_links(self._git, self._commit, path) or ""
            if len(text) > room:
                named.append(path)
            elif text.strip():
                quoted.append((_valid(path), _valid(text)))
                room -= len(text)
        if writes:
            others = (path for path in self.by_folder.values() if path not in touched)
            named += sorted(others, key=lambda path: path.count("/"))
        return FolderInstructions(
            quoted=tuple(quoted), named=tuple(map(_valid, named[:_MAX_NAMED]))
        )


def _valid(text: str) -> str:
    """Without a byte order mark, or the surrogates that stand for bytes which are not UTF-8."""
    return text.encode(errors="replace").decode("utf-8-sig")


def _names(text: str, folder: str) -> bool:
    """Whether `text` has a path in `folder`. A bare word is too often just a word."""
    name = re.escape(folder)
    return bool(re.search(rf"(?<![\w./-])(\.?/)?{name}/|`{name}`", text))
