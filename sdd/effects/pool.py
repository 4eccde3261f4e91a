"""A run's worktrees. They lie outside the repository, or they would find its `node_modules`."""

import shutil
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from sdd.domain.model import digest
from sdd.domain.text import slug
from sdd.effects.config import Config
from sdd.effects.git import Git
from sdd.effects.repository import Repository
from sdd.effects.shell import Shell
from sdd.effects.worktree import Worktree
from sdd.store.places import Place


class Pool:
    def __init__(self, repository: Repository, place: Place, config: Config, shell: Shell) -> None:
        self.folder = pool_folder(repository, place)
        self._repository, self._place, self._config, self._shell = repository, place, config, shell
        self._worktrees: dict[int, Worktree] = {}

    def __getitem__(self, slot: int) -> Worktree:
        if slot not in self._worktrees:
            self._worktrees[slot] = Worktree(
                self.folder / str(slot),
                self._repository,
                self._place.refs,
                self._config,
                self._shell,
            )
        return self._worktrees[slot]

    async def salvage(self) -> None:
        for memo in self.folder.glob("[0-9]*.json"):
            await self[int(memo.stem)].salvage()


def pool_folder(repository: Repository, place: Place) -> Path:
    """The same from every linked worktree of the repository, as the journal is."""
    common = repository.common_dir
    name = common.parent.name if common.name == ".git" else common.name
    home = f"{slug(name)}-{digest(str(common))[:8]}"
    return (user_cache_path("sdd") / "worktrees" / home / place.name).resolve()


def remove_worktrees(repository: Repository, place: Place) -> None:
    folder = pool_folder(repository, place)
    shutil.rmtree(folder, ignore_errors=True)
    # One by one, because `git worktree prune` would also drop the user's unmounted ones.
    for path in _worktree_paths(repository.git):
        if path.is_relative_to(folder):
            repository.git.maybe("worktree", "remove", "--force", "--force", str(path))
    with suppress(OSError):
        folder.parent.rmdir()


def _worktree_paths(git: Git) -> list[Path]:
    lines = git("worktree", "list", "--porcelain").splitlines()
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]
