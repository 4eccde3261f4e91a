"""Runs a writer in the user's own checkout, with a private git folder."""

import asyncio
from dataclasses import replace

from sdd.domain.errors import Paused, UsageError
from sdd.domain.facts import Started
from sdd.domain.frozen import Commit, digest
from sdd.domain.steps import Dispatch
from sdd.effects.checkouts.agent_git import AgentGit
from sdd.effects.checkouts.commit import Collected
from sdd.effects.checkouts.in_place.git_wrapper import routing, wrap_hooks
from sdd.effects.checkouts.in_place.guard import UserFilesGuard
from sdd.effects.checkouts.in_place.user_files import (
    UserFiles,
    dependency_folders,
    excluded_paths,
)
from sdd.effects.checkouts.origin import Origin
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checkouts.setup.environment import Environment
from sdd.effects.checkouts.staging import Stager, Work
from sdd.effects.checkouts.submodules import SubmoduleStore
from sdd.git.command import Git
from sdd.git.status import WorkingTree
from sdd.store.paths import RunPaths
from sdd.system.files import write_atomically
from sdd.system.folders import is_within
from sdd.system.rights import COMMITTER, EDITOR, Isolation


class UserCheckout:
    """`sdd run --in-place` commits its work here; the other workflows only snapshot it."""

    def __init__(self, pool: Pool, paths: RunPaths, started: Started) -> None:
        shared = self._shared = pool.shared
        self._pool, self._paths, self._repository = pool, paths, shared.repository
        self.path, self._home = shared.repository.root, pool.folder / "checkout"
        self._commits, self._branch = started.kind.has_tasks, started.branch
        self.rights = COMMITTER if self._commits else EDITOR
        self._writes = started.workflow not in ("plan", "evaluate")
        given = [name for name in excluded_paths(paths) if (self.path / name).is_file()]
        self._user_files = UserFiles.read(paths) or UserFiles(sources=given)
        self._home.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._agent = AgentGit(self._home / "git", shared.origin)
        self._environment = Environment(
            self._home, self.path, shared.origin, shared.shell.confines_agents
        )
        self._shared_config = shared.origin.write_shared_config(self._home)
        self.guard = UserFilesGuard(shared, paths, pool.folder / "backup", self._user_files)
        self._copies_dependencies = not shared.shell.config.setup and started.workflow != "plan"
        self._share_dependencies()
        self._key = ""

    def _share_dependencies(self) -> None:
        """Without `setup`, checks and judges get a copy of what the user has installed."""
        if self._copies_dependencies:
            self._shared.copies.more = set(self._user_files.dependencies)

    async def recover(self) -> list[str]:
        """Undoes an agent's changes to the user's files after sdd was killed. Returns notices."""
        notices = self.guard.recover()
        if not UserFiles.read(self._paths):
            survey = UserFiles.survey(self.path, await WorkingTree(self.path).status(), ())
            self._user_files.ignored, self._user_files.dependencies = (
                survey.ignored,
                survey.dependencies,
            )
            self._user_files.write(self._paths)
            self._share_dependencies()
        if self._writes:
            self.guard.back_up()
        return notices

    def isolation(self) -> Isolation:
        environment = self._environment
        return Isolation(
            env=environment.variables(None),
            writable=(*environment.writable, *[self._agent.folder] * self._commits),
            readable=environment.readable,
        )

    async def begin(self, key: str, dispatch: Dispatch) -> bool:
        self._require_branch()
        origin, environment, home = self._shared.origin, self._environment, self._home
        environment.write_git_wrapper(
            routing(origin.git_dir, self._agent.folder, self.path, self._commits)
        )
        await asyncio.to_thread(environment.make_python, origin.git, None, False)
        head = self._repository.git.commit_of("HEAD")
        dispatch_id = digest(key, dispatch.cache_key(), head)
        if (
            self._last_dispatch_id() != dispatch_id
        ):  # otherwise it holds an interrupted attempt's commits
            hooks = [("core.hooksPath", str(self._agent.folder / "hooks"))]
            origin.create_git_dir(home / "template", self._shared_config, hooks)
            wrap_hooks(origin.hooks, home / "template" / "hooks", environment.bin)
            branch = self._repository.current_branch()
            self._agent.rebuild(home / "template", branch, head, origin.git_dir / "index")
            nested = (await WorkingTree(self.path, excluded_paths(self._paths)).status()).nested
            self._user_files.ignored += [path.rstrip("/") for path in nested]
            self._user_files.write(self._paths)
            write_atomically(home / "began", dispatch_id)
        self._key = key
        return True

    def _last_dispatch_id(self) -> str | None:
        file = self._home / "began"
        return file.read_text() if file.exists() else None

    def _require_branch(self) -> None:
        if self._commits and self._repository.current_branch() != self._branch:
            raise UsageError(f"this run works in place on {self._branch}; switch back to it")

    async def collect(self, dispatch: Dispatch) -> Collected:
        self._require_branch()
        if self.guard.installed:
            found = dependency_folders(self.path, await WorkingTree(self.path).status())
            self._user_files.dependencies = sorted({*self._user_files.dependencies, *found})
            self._share_dependencies()
            self.guard.back_up()
        if self._commits:
            return await self._commit(dispatch)
        with self._git().spare_index(self._shared.origin.git_dir / "index") as git:
            work = await self._stage(git, dispatch, dispatch.commit, {})
        head = dispatch.commit
        if work.tree != git.tree_of(head):
            head = git.snapshot_commit(work.tree, dispatch.base, dispatch.message)
        return Collected(head, notices=work.notices, unkept=work.unkept)

    def _git(self) -> Git:
        """The user's git, with the filter attributes that the run started with."""
        attributes = self._home / "attributes"
        setting = {"COUNT": "1", "KEY_0": "core.attributesFile", "VALUE_0": str(attributes)}
        env = {f"GIT_CONFIG_{name}": value for name, value in setting.items()}
        return WorkingTree(self.path).git.using(**env if attributes.stat().st_size else {})

    async def _stage(
        self, git: Git, dispatch: Dispatch, head: Commit, staged: dict[str, str]
    ) -> Work:
        self._user_files.dropped = []
        self._user_files.write(self._paths)
        tree = WorkingTree(self.path, excluded_paths(self._paths), git)
        aside = self._repository.common_dir / "sdd" / "kept" / self._paths.name
        stager = Stager(tree, dispatch.base or dispatch.commit, dispatch.briefing.unkept, aside)
        work = await stager.stage(dispatch.commit, head, staged)
        self._user_files.dropped = [path.rstrip("/") for path in work.unkept]
        self._user_files.write(self._paths)
        work.unkept = sorted({*work.unkept, *self.guard.edited_copies})
        return work

    async def _commit(self, dispatch: Dispatch) -> Collected:
        """The commit is made in a private repository, and then brought here."""
        user_git, old = self._git(), self._repository.resolve("HEAD")
        head, staged = old, {}
        # Where the branch has moved, the private folder is out of date.
        if self._last_dispatch_id() == digest(self._key, dispatch.cache_key(), old):
            if (theirs := self._agent.commit_in("HEAD")) and theirs != old:
                self._agent.export(user_git, [theirs], known=old)
                head = user_git.commit_of(theirs) or old
            staged = self._agent.staged(user_git, head)
        await _commit_in_submodules(
            WorkingTree(self.path), dispatch.message, self._shared.submodules
        )
        secret = set(self._user_files.ignored)
        with user_git.spare_index(self._shared.origin.git_dir / "index") as git:
            git("read-tree", "--reset", head)
            added = git.changed_paths(dispatch.commit, head, "--diff-filter=A")
            WorkingTree(self.path, git=git).unstage(
                [path for path in added if is_within(path, secret)]
            )
            work = await self._stage(git, dispatch, head, staged)
            work.conflicted = self._agent.is_merging() or "U" in staged.values()
            if self._agent.before_rebase():
                work.head, work.conflicted = old, True
            collected = await self._pool[dispatch.slot.number].commit(
                replace(work), dispatch, secret
            )
            if (files := git.tree_of(collected.leftover or collected.head)) != work.tree:
                # What the agent untracked, and the commit has again, would be in git's way.
                restored = set(git.changed_paths(work.tree, files, "--diff-filter=A"))
                WorkingTree(self.path).remove(
                    restored - set(git.changed_paths(old, files, "--diff-filter=A"))
                )
                git.maybe("update-index", "-q", "--refresh")
                if git.maybe("read-tree", "-m", "-u", work.tree, files) is None:
                    raise Paused("the checkout changed while sdd committed; run this again")
        user_git("update-ref", "-m", "sdd: commit", "HEAD", collected.head, old)
        user_git("read-tree", "--reset", collected.head)
        return collected


async def _commit_in_submodules(tree: WorkingTree, message: str, store: SubmoduleStore) -> None:
    for path in (await tree.status()).dirty_submodules if tree.submodule_names() else ():
        inner = WorkingTree(tree.path / path)
        await _commit_in_submodules(inner, message, store)
        await inner.stage(status := await inner.status())
        files = inner.git("write-tree")
        if status.head and files != inner.git.tree_of(status.head):
            commit = inner.git("commit-tree", "-p", status.head, files, stdin=f"{message}\n")
            inner.git("update-ref", "-m", "sdd: commit", "HEAD", commit, status.head)
            store.keep(Origin(inner.git, inner.path), commit)
