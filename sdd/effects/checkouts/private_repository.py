"""A private repository: a copy of one commit, with its own branch, stash, config and hooks."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sdd.domain.errors import SddError
from sdd.domain.frozen import Commit, digest
from sdd.domain.services import Service
from sdd.domain.steps import Dispatch
from sdd.domain.text import one_line, some_of
from sdd.effects.checkouts.commit import Collected, Committer
from sdd.effects.checkouts.hooks import CommitHooks
from sdd.effects.checkouts.origin import Origin
from sdd.effects.checkouts.private_tree import PrivateTree
from sdd.effects.checkouts.saved_work import load_work, save_work
from sdd.effects.checkouts.setup.copies import Copies, link_neighbours
from sdd.effects.checkouts.setup.environment import Environment
from sdd.effects.checkouts.setup.installed import PYTHON, Fidelity, InstalledFiles
from sdd.effects.checkouts.setup.launcher import needed_from, write_launcher
from sdd.effects.checkouts.setup.path_rewriting import PathRewriter
from sdd.effects.checkouts.setup.saved import SavedSetups
from sdd.effects.checkouts.slot_state import SlotState
from sdd.effects.checkouts.staging import Work
from sdd.effects.checkouts.submodules import SubmoduleStore
from sdd.effects.checkouts.unfinished_merge import complete_merge
from sdd.effects.checkouts.untracked import UntrackedFiles
from sdd.effects.shell import Shell, check_argv, shell_argv
from sdd.effects.timing import timed
from sdd.git.command import GitError
from sdd.git.repository import Repository
from sdd.git.status import Status
from sdd.system import folders
from sdd.system.faults import fault_points
from sdd.system.processes import Exited
from sdd.system.rights import WRITER, Isolation
from sdd.system.sandbox.policy import empty_temp_folder


@dataclass(frozen=True)
class PoolContext:
    """What all of a run's private repositories have in common."""

    repository: Repository
    origin: Origin
    refs: str
    branch: str
    shell: Shell
    copies: Copies
    submodules: SubmoduleStore
    services: Callable[[], Sequence[Service]]
    source: str = ""
    """The plan's or ticket's path in the repository."""
    commits: bool = True
    """False if the work is to be left uncommitted, so that hooks and signing have no say."""
    saved_setups: SavedSetups = field(default_factory=SavedSetups)


class PrivateRepository:
    def __init__(self, home: Path, shared: PoolContext, borrows_setup: bool = False) -> None:
        """The working tree's folder is named like the user's checkout, as some tools use that."""
        self.home, self._shared, self._shell = home, shared, shared.shell
        self._state = SlotState.read(home / "memo.json")
        found = home / "files" / Path(self._state.path).name
        self.path = home / "files" / shared.repository.root.name
        if self._state.path and found != self.path and found.exists():  # it has been renamed
            found.rename(self.path)
        if not self._state.path or not self.path.exists():
            folders.remove(home)
            self._state = SlotState()
        self.tree = PrivateTree(self.path, home, shared.origin, shared.branch, shared.submodules)
        self.hooks = CommitHooks(self.tree, self.execute)
        self.rewriter = PathRewriter.from_checkout(
            shared.repository, self.path, shared.shell.sandbox.allowed
        )
        confined = shared.shell.confines_agents
        self._environment = Environment(home, self.path, shared.origin, confined)
        self.installed_files = InstalledFiles(
            self.tree,
            shared.copies,
            self._environment,
            self.rewriter,
            self._run_setup,
            shared.saved_setups,
            borrows_setup,
        )
        self._untracked = UntrackedFiles(self.path, home / "caches", shared.shell.config.keep)
        self._neighbours: dict[str, list[Path]] = {}
        self._clean_at: Commit | None = None
        """The commit that the files match, if no command has run here since."""
        self._status_clean_at: Commit | None = None
        """The same by `git status`, which misses empty folders but is enough for agents."""
        self._tracked_clean_at: Commit | None = None
        """The same for the tracked files alone."""
        self._fresh_at: Commit | None = None
        """The commit that was checked out as by a clone, if no agent has worked here since."""
        self._beside: set[Path] = set()
        """What `setup` made beside it."""
        self._is_unused, self._showing = True, asyncio.Lock()
        self._collected = False
        self._recovered: Work | None = None

    def isolation(self, hide_checkout: bool = False) -> Isolation:
        """Agents may read the user's checkout. Whatever decides a verdict gets `hide_checkout`."""
        environment, repository = self._environment, self._shared.repository
        neighbours = (folder for found in self._neighbours.values() for folder in found)
        isolation = Isolation(
            env=environment.variables(self.rewriter),
            writable=(self.path.parent, self.path, *environment.writable),  # as for `../build`
            readable=(*environment.readable, *neighbours, *needed_from(self.rewriter.checkouts)),
        )
        if not hide_checkout:
            return isolation.plus(Isolation(readable=(repository.common_dir,)))
        hidden = self.rewriter.checkouts
        stands_for = repository.root if repository.root in hidden else None
        objects = tuple(self.tree.borrowed_folders())
        return isolation.plus(Isolation(readable=objects, hidden=hidden, stands_for=stands_for))

    async def _run_setup(self, command: str) -> Exited:
        self._write_launcher()
        return await self.execute(shell_argv(self.rewriter.text(command)))

    async def execute(self, argv: Sequence[str], timeout: float | None = None) -> Exited:
        self._mark_dirty()
        isolation = self.isolation(hide_checkout=True)
        return await self._shell.execute(argv, self.path, isolation, timeout=timeout)

    def _link_neighbours(self, command: str) -> None:
        if command not in self._neighbours:
            root = self._shared.repository.root
            self._neighbours[command] = link_neighbours(self.tree.git, root, [command])

    def _clear_beside(self) -> None:
        """Removes what commands left beside the copy, such as `../build`."""
        users = self._shared.repository.root.parent
        for path in self.path.parent.iterdir():
            is_neighbour = path.is_symlink() and path.readlink() == users / path.name
            if not (path == self.path or path in self._beside or is_neighbour):
                folders.remove(path)

    def _restore_folder(self) -> None:
        """A command may have removed the copy, or put a link in its place."""
        if self.path.is_symlink() or not self.path.is_dir():
            folders.remove(self.path)
            self.path.mkdir(parents=True)

    def _save_state(self, **changes: object) -> None:
        installed_files = self.installed_files
        file_lists = {
            "copied": sorted(installed_files.copied),
            "installed": sorted(installed_files.installed),
        }
        self._state = replace(self._state, path=str(self.path), **file_lists | changes)  # type: ignore[arg-type]
        self._state.write(self.home / "memo.json")

    async def save_unfinished(self) -> None:
        """Snapshots what a writer left, in case its dispatch has to be taken up again."""
        if ref := self._state.writing:
            self.tree.excluded |= {*self._state.copied, *self._state.installed}
            work = await self._read_work("Work of an interrupted dispatch")
            with fault_points(f"salvage {self.home.name}"):
                save_work(self._shared.repository, ref, work)
            self._save_state(writing=None)

    async def show(
        self,
        commit: Commit,
        setup: tuple[str, ...],
        fidelity: Fidelity = Fidelity.LOOSE,
        may_restore: bool = True,
    ) -> None:
        """Resets to `commit` plus its installed files, which may be a saved copy."""
        self._is_unused = False
        async with self._showing:
            await self._show(commit, setup, fidelity, may_restore)

    async def _show(
        self, commit: Commit, setup: tuple[str, ...], fidelity: Fidelity, may_restore: bool
    ) -> None:
        if self._collected and self._state.writing:  # the flow went on, so the result is recorded
            self._save_state(writing=None)
        await self.save_unfinished()
        installed_files, exact = self.installed_files, fidelity == Fidelity.EXACT
        is_unwanted = installed_files.is_restored and not may_restore
        if is_unwanted or not self.is_set_up_for(commit, setup, fidelity):
            installed_files.discard()
            self._beside, self._fresh_at = set(), None
            if exact:
                # Every file is written again, in git's order, since `make` goes by their times.
                self._restore_folder()
                await asyncio.to_thread(self.tree.forget_index)
                self._mark_dirty()
                empty_temp_folder(self.path, WRITER)
            with fault_points(f"worktree {self.home.name}"):
                await self._reset(commit)
            self._environment.write_git_wrapper()
            for command in ("", *setup):  # first, or what this reads would count as read by `setup`
                self._link_neighbours(command)
            await installed_files.make(commit, setup, fidelity, may_restore)
            self._beside = set(self.path.parent.iterdir())
            self._fresh_at = commit if exact else None
            self._save_state()
        if self._status_clean_at != commit:
            await self._reset(commit)

    def is_set_up_for(self, commit: Commit, setup: tuple[str, ...], fidelity: Fidelity) -> bool:
        is_fresh_enough = fidelity < Fidelity.EXACT or self._fresh_at == commit
        return is_fresh_enough and self.installed_files.serve(commit, setup, fidelity)

    async def show_clean(self, commit: Commit, setup: tuple[str, ...]) -> None:
        """As `show`, but it also removes what `git status` misses."""
        self._status_clean_at, self._tracked_clean_at = self._clean_at, None
        await self.show(commit, setup)

    async def show_early(self, commit: Commit, setup: tuple[str, ...]) -> None:
        """Saves a later `show` its time. Failures are left to that one."""
        async with self._showing:
            try:
                await self._show(commit, setup, Fidelity.LOOSE, may_restore=True)
            except (SddError, OSError):
                self.installed_files.discard()
            if self.installed_files.failure:
                self.installed_files.discard()

    async def show_if_unused(self, commit: Commit, setup: tuple[str, ...]) -> None:
        """As `show_early`, for a repository that another step may take at any time."""
        if self._is_unused:
            self._is_unused = False
            await self.show_early(commit, setup)

    def _mark_dirty(self) -> None:
        self._clean_at = self._status_clean_at = self._tracked_clean_at = None

    async def _reset(self, commit: Commit) -> None:
        tree, installed_files = self.tree, self.installed_files
        if self._fresh_at != commit:
            self._fresh_at = None
        needs_check_out = self._tracked_clean_at != commit
        self._mark_dirty()  # in case this is cut short
        self._restore_folder()
        self._clear_beside()
        try:
            if needs_check_out:
                await tree.check_out(commit, commit)
        except GitError:  # as when a tracked folder was made read-only
            installed_files.discard()
            folders.remove(self.path)
            self.path.mkdir()
            await tree.check_out(commit, commit)
        self._untracked.clear(await tree.extra_paths(), tree.excluded, installed_files.folders)
        self._clean_at = self._status_clean_at = commit

    def _write_launcher(self) -> None:
        folder, path = self._environment.bin, self._environment.variables(self.rewriter)["PATH"]
        write_launcher(folder, self.path, path, self._shared.services(), self.rewriter)

    def _prepare_for_command(self) -> None:
        self._environment.write_git_wrapper()
        self._write_launcher()
        self.tree.rebuild_agent_git()
        self._mark_dirty()

    async def begin_check(
        self, commit: Commit, setup: tuple[str, ...], fidelity: Fidelity, reuse: bool = True
    ) -> bool:
        """Prepares the files for `check`. True if they are exactly those of a fresh clone.

        Without `reuse` there is no kept build folder, and no saved copy stands in for `setup`.
        """
        self._status_clean_at, self._tracked_clean_at = self._clean_at, None
        await self.show(commit, setup, fidelity, reuse)
        has_builds = self._untracked.hand_to("checks", reuse and fidelity < Fidelity.EXACT)
        self._prepare_for_command()
        self.installed_files.apply_rewrites()
        return self._fresh_at == commit and not has_builds

    async def check(self, command: str, timeout: float | None = None) -> tuple[Exited, float]:
        """Also returns the seconds that the command took."""
        self._link_neighbours(command)
        began = time.monotonic()
        with timed("check", command):
            done = await self.execute(check_argv(self.rewriter.text(command)), timeout)
        seconds = time.monotonic() - began
        status = await self._status_after_command()
        self._tracked_clean_at = None if status.changed else self.tree.head
        rewrites = map(self.tree.version_of, status.changed)
        self._note_check_output((*status.untracked, *status.ignored), rewrites)
        return done, seconds

    def learn_from(self, other: "PrivateRepository") -> None:
        """Agents here may run the checks that ran there, and are not to blame for their output."""
        self._note_check_output(other._state.check_litter, other._state.check_rewrites)

    def _note_check_output(self, litter: Iterable[str], rewrites: Iterable[str]) -> None:
        state = self._state
        litter = sorted({*state.check_litter, *litter})
        rewrites = sorted({*state.check_rewrites, *rewrites})
        if (litter, rewrites) != (state.check_litter, state.check_rewrites):
            self._save_state(check_litter=litter, check_rewrites=rewrites)

    async def try_out(self, argv: Sequence[str]) -> Exited:
        """Runs a program, such as a hook, on the files that are checked out."""
        self._prepare_for_command()
        done = await self.execute(argv)
        self.installed_files.edited()
        return done

    async def run_for_user(self, argv: Sequence[str]) -> int:
        """Runs a program on the files that are checked out, with sdd's streams and no timeout."""
        self._prepare_for_command()
        return await self._shell.attached(argv, self.path, self.isolation(hide_checkout=True))

    async def _status_after_command(self) -> Status:
        self._restore_folder()
        self.installed_files.edited()
        return await self.tree.status_with_submodules()

    async def begin_judge(self, commit: Commit, setup: tuple[str, ...]) -> None:
        await self.show(commit, setup)
        self._fresh_at = None
        await asyncio.to_thread(self._untracked.lend_copies, "checks")
        self._prepare_for_command()

    async def undo_judge(self, commit: Commit) -> str:
        """Returns the tracked files that the judge changed. If it did, resets to `commit`."""
        self._restore_folder()
        status, rewrites = await self.tree.status_with_submodules(), self._state.check_rewrites
        edited = [path for path in status.changed if self.tree.version_of(path) not in rewrites]
        self._tracked_clean_at = None if status.changed else commit
        if edited:
            self.installed_files.edited()
            await self.begin_judge(commit, self.installed_files.setup)
        return ", ".join(edited[:10])

    def end_judge(self) -> None:
        """Makes sure that the next step starts without anything that the judge left."""
        self._restore_folder()
        self.installed_files.edited()

    async def begin(self, key: str, dispatch: Dispatch) -> bool:
        """Prepares the files for a writer. True if they hold an interrupted attempt's work."""
        await self.show(dispatch.commit, dispatch.slot.setup)
        self._fresh_at = None
        tree, git, merging = self.tree, self.tree.git, dispatch.merging
        ref = f"{self._shared.refs}/partial/{digest(key, dispatch.cache_key())}"
        partial = self._shared.repository.git.commit_of(ref)
        self._recovered = load_work(self._shared.repository, partial) if partial else None
        if snapshot := partial or dispatch.leftover:
            await tree.check_out(snapshot, git.commit_of(f"{snapshot}^") or dispatch.commit)
        given_up = self._recovered is not None and self._recovered.merge_head != merging
        if merging and (given_up or git.is_ancestor(merging, tree.head or dispatch.commit)):
            merging = None
        elif merging and not snapshot:
            await self.begin_merge(merging)
        self._untracked.hand_to("writers")
        self._prepare_for_command()
        if merging:
            tree.agent.write("MERGE_HEAD", f"{merging}\n")
        self._save_state(writing=ref, start=dispatch.commit, allowed=[*dispatch.briefing.unkept])
        self._collected = False
        return partial is not None

    async def begin_merge(self, commit: Commit) -> tuple[list[str], str]:
        """Merges `commit`. First removes installed files that it adds, or git would refuse."""
        self._mark_dirty()
        self._fresh_at = None
        if self.tree.excluded:
            added = self.tree.git.changed_paths("HEAD", commit, "--diff-filter=A")
            self.tree.remove(
                [path for path in added if folders.is_within(path, self.tree.excluded)]
            )
        return await self.tree.merge(commit)

    async def _read_work(self, message: str) -> Work:
        assert self._state.start, "begin() sets it"
        self._restore_folder()
        self.tree.check_output = self._state.check_litter
        return await self.tree.read_work(self._state.start, message, self._state.allowed)

    async def collect(self, dispatch: Dispatch) -> Collected:
        installed_files = self.installed_files
        edited = installed_files.edited()
        edited = sorted(set(edited) - installed_files.adopt(edited))
        work = await self._read_work(dispatch.message)
        if recovered := self._recovered:
            work.notices = list(dict.fromkeys((*recovered.notices, *work.notices)))
            work.unkept, work.side_commits = (
                work.unkept + recovered.unkept,
                work.side_commits + recovered.side_commits,
            )
        files = [name for name in edited if name in installed_files.copied]
        built = (name for name in work.unkept if not (self.path / name / "CACHEDIR.TAG").exists())
        work.unkept = sorted({*files, *(n for n in built if n not in self._state.check_litter)})
        if kept := await installed_files.keep_install(edited, dispatch.base, work.tree):
            work.unkept = [name for name in work.unkept if not folders.is_within(name, kept)]
            work.notices.append(f"the agent installed into {some_of(kept)}, which the checks get")
        elif reinstalled := [n for n in edited if n in installed_files.installed or n == PYTHON]:
            names = one_line(", ".join(reinstalled), 300)
            work.notices.append(f"the agent changed {names}; it is reinstalled before the checks")
        secret, hooks_edited = set(installed_files.secret), self.hooks.are_among(edited)
        is_plain = work.head == dispatch.commit and not (dispatch.merging or self.hooks.exist())
        partial = self._state.writing
        if partial and (hooks_edited or not is_plain):
            # What follows changes the files and the git folder that `save_unfinished` reads.
            save_work(self._shared.repository, partial, work)
            self._save_state(writing=None)
        await complete_merge(self.tree, work, dispatch)
        if hooks_edited:  # the commit must meet them as they were installed
            staged = self.tree.git.snapshot_commit(work.tree, work.head, "To be committed")
            await self.show(staged, dispatch.slot.setup)
        collected = await self._commit(work, dispatch, secret)
        if partial and collected.mended:
            save_work(self._shared.repository, partial, work)
            self._save_state(writing=None)
        return collected

    async def _commit(self, work: Work, dispatch: Dispatch, secret: Collection[str]) -> Collected:
        self._mark_dirty()
        committer = Committer(self.tree, dispatch, self.hooks, self.home.parent)
        collected = await committer.collect(work, secret, self._shared.commits)
        if self.hooks.exist():
            self.installed_files.edited()
        elif work.tidy and not collected.rejection:
            self._status_clean_at = collected.head
        self._collected = True
        return collected
