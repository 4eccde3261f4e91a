"""The files of a private repository, as the controller reads and resets them.

The controller has a git folder and an index of its own, which no agent can write. So nothing that
an agent configured is run, and nothing that it did to its index hides a change.
"""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from sdd.domain.errors import Paused
from sdd.domain.frozen import Commit, digest
from sdd.effects.checkouts.agent_git import AgentGit
from sdd.effects.checkouts.origin import Origin
from sdd.effects.checkouts.staging import Stager, Work
from sdd.effects.checkouts.submodules import SubmoduleStore
from sdd.git.command import Git, nul_split
from sdd.git.status import GITLINK, Status, WorkingTree, set_gitlink
from sdd.system import folders
from sdd.system.os_text import to_os
from sdd.system.sandbox import DISTRUST

_AGENTS_SETTINGS = (("core.logAllRefUpdates", "true"), ("core.trustCtime", "false"))
_INSTALLED_BY_SETUP = ("config", "hooks", "info")


class PrivateTree(WorkingTree):
    _ignore_submodules = "dirty"  # or git would run a submodule's own config

    def __init__(
        self, path: Path, home: Path, origin: Origin, branch: str | None, store: SubmoduleStore
    ) -> None:
        """`home` holds the controller's files, outside the working tree."""
        self.git_dir, self.origin, self.template = home / "control", origin, home / "template"
        paths = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": path}
        paths["GIT_OBJECT_DIRECTORY"] = origin.objects
        git = Git(path, {name: str(at) for name, at in paths.items()} | DISTRUST)
        super().__init__(path, git=git.overriding(origin.without_hooks()))
        self.agent = AgentGit(path / ".git", origin)
        self._home, self._branch, self._store = home, branch, store
        self._submodule_trees: dict[str, PrivateTree] = {}
        self.check_output: Collection[str] = ()
        """Untracked files that the checks write. They are no reason to commit in a submodule."""
        self._create_git_dirs()

    def _create_git_dirs(self) -> None:
        """Creates the git folders. Keeps an existing index, which saves rereading every file."""
        home, index = self._home, self.git_dir / "index"
        for folder in (home, self.path):
            folder.mkdir(parents=True, exist_ok=True, mode=0o700 if folder == home else 0o777)
        if index.exists():
            index.replace(home / "index")
        self._shared_config = self.origin.write_shared_config(home)
        # The user's setting describes their file system, and would drop an agent's `chmod +x`.
        self._file_mode = "core.fileMode", str(_keeps_modes(self._shared_config)).lower()
        own = (
            self._file_mode,
            ("core.bigFileThreshold", "16m"),
            *(("core.trustCtime", "true"), ("lfs.storage", str(self.origin.lfs_objects.parent))),
        )
        self.origin.create_git_dir(self.git_dir, self._shared_config, own)
        (self.git_dir / "HEAD").write_text("ref: refs/heads/none\n")
        if (home / "index").exists():
            (home / "index").replace(index)
        self.head: Commit | None = None
        self.reset_template()

    def reset_template(self) -> None:
        own = (*_AGENTS_SETTINGS, self._file_mode, *self.origin.hooks_setting())
        self.origin.create_git_dir(self.template, self._shared_config, own)
        self.origin.copy_hooks(self.template, self.path)

    def save_template(self) -> None:
        """Keeps the hooks and settings that `setup` installed, for every later git folder."""
        for name in _INSTALLED_BY_SETUP:
            if (self.agent.folder / name).exists():
                folders.copy(self.agent.folder / name, self.template / name)

    def rebuild_agent_git(self) -> None:
        self.agent.rebuild(self.template, self._branch, self.head, self.git_dir / "index")
        if (patterns := self.git_dir / "info/sparse-checkout").exists():
            folders.copy(patterns, self.agent.folder / "info/sparse-checkout")
        for inner in self._submodule_trees.values():
            inner.rebuild_agent_git()

    def set_head(self, commit: Commit) -> None:
        (self.git_dir / "HEAD").write_text(f"{commit}\n")
        self.head = commit

    async def check_out(self, tree: str, head: Commit) -> None:
        """Makes the tracked files and the index those of `tree`. Untracked files stay."""
        if patterns := self.origin.sparse_patterns(self.git, tree):
            (self.git_dir / "info/sparse-checkout").write_bytes(patterns)
        await self.git.in_thread("read-tree", "--reset", "-u", tree)
        self.set_head(head)
        self._submodule_trees = {
            path: self._submodule(path, name) for path, name in self._checked_out_submodules()
        }
        for path, commit in self._gitlinks(self._submodule_trees).items():
            await self._store.require(self._submodule_trees[path].origin, path, commit)
            await self._submodule_trees[path].check_out(commit, commit)

    async def stage(self, status: Status, git: Git | None = None) -> None:
        """Also marks the files for `check_out` to rewrite, as git may convert line endings."""
        await super().stage(status, git)
        self.mark_stale((*status.unstaged, *status.untracked))

    def mark_stale(self, paths: Iterable[str]) -> None:
        for path in (self.path / name for name in paths):
            if path.is_file() and not path.is_symlink():
                earlier = path.stat().st_mtime - 2  # git may compare whole seconds
                os.utime(path, (earlier, earlier))

    def forget_index(self) -> None:
        """Makes the next `check_out` rewrite every file."""
        if (index := self.git_dir / "index").exists():
            tracked = set(nul_split(self.git.maybe("ls-files", "-z") or ""))
            folders.unlink_files(self.path, tracked)  # git would, but one at a time
            index.unlink()
        for inner in self._submodule_trees.values():
            inner.forget_index()

    def borrowed_folders(self) -> list[Path]:
        """The user's object stores, which the agents' git reads."""
        inner = (f for tree in self._submodule_trees.values() for f in tree.borrowed_folders())
        return [self.origin.objects, self.origin.lfs_objects, *inner]

    async def unstage_all(self) -> None:
        """Makes the index HEAD's again, so that the files show as uncommitted changes."""
        await self.git.in_thread("read-tree", "--reset", self.head or "--empty")

    async def merge(self, commit: Commit) -> tuple[list[str], str]:
        """Merges into the files and the index. Returns the conflicts, and any other refusal."""
        merge = ("merge", "-q", "--no-ff", "--no-commit", "--no-verify-signatures", commit)
        done = await self.git.with_hooks(*merge)
        is_merging = (self.git_dir / "MERGE_HEAD").exists()
        for file in self.git_dir.glob("MERGE_*"):
            file.unlink()
        if done.code == 0:
            return [], ""
        unmerged = (entry.split("\t", 1)[1] for entry in nul_split(self.git("ls-files", "-zu")))
        conflicts = list(dict.fromkeys(unmerged))
        return conflicts, "" if conflicts and is_merging else done.output.strip()[-1000:]

    async def status_with_submodules(self) -> Status:
        """The status, including the files in submodules."""
        status = await self.status()
        for path, inner in self._existing_submodules():
            found = await inner.status_with_submodules()
            for kind in ("changed", "untracked", "ignored"):
                getattr(status, kind).extend(f"{path}/{name}" for name in getattr(found, kind))
        return status

    async def extra_paths(self) -> list[str]:
        """Every untracked path, including empty folders. A fully untracked folder is one entry."""
        extra = nul_split(await self.git.in_thread("ls-files", "-z", "--others", "--directory"))
        for path, inner in self._submodule_trees.items():
            extra += [f"{path}/{name}" for name in await inner.extra_paths()]
        return [name.rstrip("/") for name in extra]

    async def read_work(self, start: Commit, message: str, allowed: Collection[str] = ()) -> Work:
        """Stages what a writer did since `start`, and copies its commits out."""
        stopped_at, before_rebase = self.agent.commit_in("HEAD"), self.agent.before_rebase()
        side = self.agent.side_commits()
        named = {*filter(None, (stopped_at, before_rebase, *side.values()))} - {start}
        if named:
            self.agent.export(self.git, named, known=start)
        stored = {start, *filter(self.git.commit_of, named)}
        head = stopped_at if stopped_at in stored and stopped_at else start
        if head != self.head:
            self.set_head(head)
            await self.unstage_all()

        staged = self.agent.staged(self.git, head)
        stager = Stager(self, start, allowed)
        work = await stager.stage(start, head, staged)
        self.mark_stale(staged)
        work.conflicted = self.agent.is_merging() or "U" in staged.values()
        work.merge_head = self.agent.commit_in("MERGE_HEAD")
        await self._add_submodule_work(work, message)
        if before_rebase in stored and before_rebase:
            await self._abandon_rebase(work, before_rebase, stager)
        for ref, commit in side.items():
            if commit in stored and not self.git.is_ancestor(commit, work.head):
                work.side_commits.append(commit)
                work.notices.append(f"the agent left {commit[:7]} in {ref}; it is not in the work")
        return work

    async def _abandon_rebase(self, work: Work, before: Commit, stager: Stager) -> None:
        """As `git rebase --abort`, which also leaves new files where they are."""
        halfway = self.git.snapshot_commit(work.tree, work.head, "An unfinished rebase")
        self.unstage(self.git.changed_paths(work.head, work.tree, "--diff-filter=A"))
        await self.check_out(before, before)
        restaged = await stager.stage(stager.rules_at, before, {})
        work.head, work.tree, work.conflicted = before, restaged.tree, False
        work.side_commits.append(halfway)
        work.notices.append(f"the agent left a rebase unfinished; it was undone ({halfway[:7]})")

    async def _add_submodule_work(self, work: Work, message: str) -> None:
        listed = self.submodule_names()
        present = [path for path in listed if (self.path / path / ".git").exists()]
        recorded = self._gitlinks(present)
        for path in present:
            inner = self._submodule_trees[path] = self._submodule(path, listed[path])
            inner.excluded = _inside(path, (*self.excluded, *self.check_output))
            head = inner.agent.commit_in("HEAD")
            if head and not inner.git.commit_of(head):
                inner.agent.export(inner.git, [head], known=inner.head)
            if not (start := inner.head or head or recorded.get(path)):
                continue
            found = await inner.read_work(start, message)
            commit = found.head
            if found.tree != inner.git.tree_of(commit):
                commit = inner.git(
                    "commit-tree", "-p", commit, found.tree, stdin=to_os(f"{message}\n")
                )
                inner.set_head(commit)
            self._store.keep(inner.origin, commit)
            set_gitlink(self.git, path, commit)
            work.unkept += [f"{path}/{name}" for name in found.unkept]
            work.tidy &= found.tidy
        if present:
            work.tree = self.git("write-tree")

    def _checked_out_submodules(self) -> Iterator[tuple[str, str]]:
        """The submodules that have a folder: a sparse checkout leaves some out."""
        listed = self.submodule_names()
        for path in self._gitlinks(listed):
            update = ("config", "-f", ".gitmodules", f"submodule.{listed[path]}.update")
            if (self.path / path).is_dir() and self.git.maybe(*update) != "none":
                yield path, listed[path]

    def _gitlinks(self, paths: Collection[str]) -> dict[str, Commit]:
        if not paths:
            return {}
        listed = self.git("--literal-pathspecs", "ls-files", "-zs", "--", *paths)
        entries = (entry.split("\t", 1) for entry in nul_split(listed))
        return {path: info.split()[1] for info, path in entries if info.startswith(GITLINK)}

    def _submodule(self, path: str, name: str) -> "PrivateTree":
        folder = self.path / path
        if folder.resolve() != self.path.resolve() / path:
            raise Paused(f"the submodule {path} is a link, or lies outside the repository")
        if path in self._submodule_trees:
            return self._submodule_trees[path]
        origin = self._store.origin_of(self, path, name)
        return PrivateTree(folder, self._home / "modules" / digest(path), origin, None, self._store)

    def _existing_submodules(self) -> Iterator[tuple[str, "PrivateTree"]]:
        for path, inner in self._submodule_trees.items():
            if inner.path.is_dir():
                inner.excluded = _inside(path, self.excluded)
                yield path, inner


def _inside(folder: str, paths: Iterable[str]) -> set[str]:
    return {path[len(folder) + 1 :] for path in paths if path.startswith(f"{folder}/")}


def _keeps_modes(probe: Path) -> bool:
    probe.chmod(0o700)
    with_bit = probe.stat().st_mode
    probe.chmod(0o600)
    return probe.stat().st_mode != with_bit
