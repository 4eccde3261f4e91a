"""A run's private repositories.

They are outside the user's checkout, because tools would otherwise find its `node_modules`.
"""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from platformdirs import user_cache_path

from sdd.config.settings import Config
from sdd.domain.facts import Started
from sdd.domain.frozen import digest
from sdd.domain.services import Service
from sdd.domain.text import slug
from sdd.effects.checkouts.origin import Origin
from sdd.effects.checkouts.private_repository import PoolContext, PrivateRepository
from sdd.effects.checkouts.private_tree import PrivateTree
from sdd.effects.checkouts.saved_work import save_work
from sdd.effects.checkouts.setup.copies import Copies
from sdd.effects.checkouts.setup.dependencies import Installs
from sdd.effects.checkouts.slot_state import SlotState
from sdd.effects.checkouts.submodules import SubmoduleStore
from sdd.effects.checkouts.workbench import Workbench
from sdd.effects.shell import Shell
from sdd.git.command import Git
from sdd.git.repository import Repository
from sdd.store.paths import RunPaths
from sdd.system import folders
from sdd.system.files import write_atomically
from sdd.system.os_text import from_os, to_os


class Pool:
    def __init__(
        self,
        repository: Repository,
        paths: RunPaths,
        config: Config,
        shell: Shell,
        started: Started | None = None,
    ) -> None:
        self.folder = pool_folder(repository, paths)
        self._repository, self._paths, self._config, self._shell = repository, paths, config, shell
        self._started = started
        self.services = config.declared_services
        self._slots: dict[int, PrivateRepository] = {}
        self._spares: dict[int, PrivateRepository] = {}
        self._workbenches: dict[int, Workbench] = {}

    @cached_property
    def shared(self) -> PoolContext:
        repository, paths, started = self._repository, self._paths, self._started
        origin = Origin(repository.git, repository.root, started.base if started else None)
        timeout = self._config.check_timeout
        borrows = started and started.reaches_checkout and started.kind.runs_checks
        installs = (
            Installs(self.folder / "installs", origin)
            if borrows and not self._config.setup
            else None
        )
        return PoolContext(
            repository=repository,
            origin=origin,
            refs=paths.refs,
            branch=(started and started.branch) or paths.branch,
            shell=self._shell,
            copies=Copies(origin, self._config.copy_files, installs),
            submodules=SubmoduleStore(repository.git, repository.common_dir, paths.refs, timeout),
            services=lambda: self.services,
            source=started.source if started else "",
            commits=not started or started.commits,
        )

    def offer_services(self, proposed: tuple[Service, ...]) -> None:
        """Commands get these from now on, unless the user has declared any."""
        self.services = self._config.declared_services or proposed

    def __getitem__(self, slot: int) -> PrivateRepository:
        if slot not in self._slots:
            self._slots[slot] = PrivateRepository(self.folder / f"slot-{slot}", self.shared)
        return self._slots[slot]

    def spare(self, number: int) -> PrivateRepository:
        """One for checks that run side by side. No agent works there."""
        if number not in self._spares:
            home = self.folder / f"spare-{number}"
            self._spares[number] = PrivateRepository(home, self.shared, borrows_setup=True)
        return self._spares[number]

    def workbench(self, slot: int) -> Workbench:
        if slot not in self._workbenches:
            base = PrivateRepository(self.folder / f"base-{slot}", self.shared)
            self._workbenches[slot] = Workbench(self[slot], base, self._shell)
        return self._workbenches[slot]

    async def save_unfinished(self) -> None:
        self.follow_move()
        await self._migrate_worktrees()
        for file in self.folder.glob("slot-*/memo.json"):
            if SlotState.read(file).writing:
                await self[int(file.parent.name.removeprefix("slot-"))].save_unfinished()

    def follow_move(self) -> None:
        """Renames the pool's folder if the repository has moved, since its name depends on that."""
        path_file, here = self._paths.folder / "git-folder", self._repository.common_dir
        before = Path(to_os(path_file.read_text("utf-8"))) if path_file.exists() else None
        if before == here:
            return
        if before and not before.exists() and (old := _pool_folder(before, self._paths)).exists():
            folders.remove(self.folder)
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            old.rename(self.folder)
        write_atomically(path_file, from_os(str(here)))

    async def _migrate_worktrees(self) -> None:
        """Saves the work in release 0.1.0's linked worktrees, then removes them and their state."""
        for file in self.folder.glob("[0-9]*.json"):
            slot_state, path, shared = SlotState.read(file), file.with_suffix(""), self.shared
            tree = PrivateTree(
                path, self.folder / "upgrade", shared.origin, None, shared.submodules
            )
            if slot_state.writing and (head := tree.agent.commit_in("HEAD")):
                tree.excluded = {*slot_state.copied, *slot_state.installed}
                work = await tree.read_work(head, "Work of an interrupted dispatch")
                save_work(self._repository, slot_state.writing, work)
            file.unlink()
            folders.remove(self.folder / "upgrade")
            _remove_linked_worktrees(self._repository.git, path)


def pool_folder(repository: Repository, paths: RunPaths) -> Path:
    """The same from every linked worktree of the repository, as the journal is."""
    return _pool_folder(repository.common_dir, paths)


def _pool_folder(common: Path, paths: RunPaths) -> Path:
    name = common.parent.name if common.name == ".git" else common.name
    home = f"{slug(name)}-{digest(str(common))[:8]}"
    return (user_cache_path("sdd") / "worktrees" / home / paths.name).resolve()


def remove_pool(repository: Repository, paths: RunPaths) -> None:
    folder = pool_folder(repository, paths)
    _remove_linked_worktrees(repository.git, folder)
    with suppress(OSError):
        folder.parent.rmdir()


def _remove_linked_worktrees(git: Git, folder: Path) -> None:
    folders.remove_large(folder)
    # One by one, because `git worktree prune` would also drop the user's unmounted ones.
    for path in worktree_paths(git):
        if path.is_relative_to(folder):
            git.maybe("worktree", "remove", "--force", "--force", str(path))


def worktree_paths(git: Git) -> list[Path]:
    lines = git("worktree", "list", "--porcelain").splitlines()
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]
