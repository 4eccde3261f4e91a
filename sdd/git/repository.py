"""The user's repository: where it is, and whether sdd can work in it."""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path

from sdd.domain.commit_style import CommitStyle
from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.git.command import Git, GitError
from sdd.git.secrets import RepositorySecrets
from sdd.git.sign_off import SignOff
from sdd.store.paths import RunIndex
from sdd.system import secrets
from sdd.system.os_text import from_os, to_os

_USUAL_DEFAULTS = ("main", "master", "trunk")
_SIGNING_SECONDS = 15


class Repository:
    def __init__(self, root: Path, common_dir: Path, git_dir: Path | None = None) -> None:
        self.root, self.common_dir = root, common_dir
        self.folder = root
        """The user's working directory, against which their relative paths are resolved."""
        self.git = Git(root)
        self.conversations = common_dir / "sdd" / "conversations"
        self.index = RunIndex(root, common_dir, git_dir)
        secrets.learn(root, RepositorySecrets(self.git))

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        options = ("--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-dir")
        try:
            paths = Git(folder)("rev-parse", *options).split("\n")
        except GitError as error:
            if find_root(folder.resolve()):  # there is a repository, but git refuses to use it
                raise UsageError(str(error)) from error
            raise UsageError(
                f"{folder} is not in a git repository; change to one, or run `git init`"
            ) from error
        if len(paths) != 3:  # an old git echoes the option that it does not know
            Git(folder).require_version()
            raise UsageError(f"the path {str(folder)!r} holds a line break; rename the folder")
        repository = cls(*map(Path, paths))
        repository.folder = folder.resolve()
        return repository

    def relative(self, path: Path) -> str:
        return os.path.relpath((self.folder / path).parent.resolve() / path.name, self.root)

    def recorded_name(self, path: Path) -> str:
        """How a run's record names a file, which is the same in every locale."""
        return from_os(self.relative(path))

    def recorded_file(self, name: str) -> Path:
        return self.root / to_os(name)

    def resolve(self, revision: str) -> Commit:
        if commit := self.git.commit_of(revision):
            return commit
        raise UsageError(f"{revision!r} names no commit here; give a branch, tag or commit id")

    def current_branch(self) -> str | None:
        ref = self.git.maybe("symbolic-ref", "-q", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def default_branch(self) -> str | None:
        if remote := self.git.maybe("symbolic-ref", "-q", "refs/remotes/origin/HEAD"):
            return remote.removeprefix("refs/remotes/origin/")
        listed = self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
        branches = [branch for branch in listed if not branch.startswith("sdd/")]
        likely = (self.git.maybe("config", "init.defaultBranch"), *_USUAL_DEFAULTS)
        only = branches[0] if len(branches) == 1 else None
        return next((branch for branch in likely if branch in branches), only)

    def empty_tree(self) -> str:
        return self.git("mktree", stdin="")

    def pin(self, refs: str, commit: Commit) -> None:
        """Protects a commit from garbage collection, even if no branch contains it."""
        self.git("update-ref", f"{refs}/commits/{commit}", commit)

    def keep_waiting(self, branch: str, commit: Commit) -> str:
        """Puts work that cannot reach the checkout on `branch`. Returns a name for it."""
        made = self.git.maybe("branch", "--force", "--no-track", branch, commit)
        return commit[:12] if made is None else branch

    def drop_waiting_branch(self, branch: str, arrived: Commit) -> None:
        """Deletes the branch of `keep_waiting`, unless it has work that has not `arrived`."""
        if not (found := self.git.commit_of(f"refs/heads/{branch}")):
            return
        lacking = set(self.git.changed_paths(found, arrived))
        is_there = self.git.is_ancestor(found, arrived)
        if is_there or lacking.isdisjoint(self.git.changed_paths(f"{found}^", found)):
            self.git.maybe("branch", "--delete", "--force", branch)

    def join(self, commit: Commit, others: Iterable[Commit], message: str) -> Commit:
        """A merge that has the files of `commit`, and the history of `others` too."""
        signing = ["-S"] if self.git.signs_commits() else []
        parents = (word for parent in (commit, *others) for word in ("-p", parent))
        tree, message = self.git.tree_of(commit), SignOff.of(self.git, commit).apply(message)
        return self.git("commit-tree", *signing, *parents, "-m", message, tree)

    def commit_style(self, template: str | None, at: Commit) -> CommitStyle:
        """The user's `template`, or else the convention of the commits up to `at`."""
        if template:
            return CommitStyle(template)
        recent = self.git("log", "--no-merges", "-30", "--format=%s", at, "--")
        return CommitStyle.of(recent.split("\n"))

    def require_committer(self) -> str:
        identity = require_identity(self.git)
        if self.git.signs_commits():
            trial = ("commit-tree", "-S", "-m", "Can sdd sign?", self.empty_tree())
            signed = asyncio.run(self.git.with_hooks(*trial, timeout=_SIGNING_SECONDS))
            if signed.code != 0:
                raise UsageError(
                    "git is set to sign commits, and signing fails without a terminal; unlock the "
                    "key in an agent, or run `git config commit.gpgsign false`. "
                    f"git said: {signed.output.strip()}"
                )
        return identity


def find_root(folder: Path) -> Path | None:
    """The nearest folder with a `.git`, without asking git."""
    return next((up for up in (folder, *folder.parents) if (up / ".git").exists()), None)


def require_identity(git: Git) -> str:
    """The committer's name and address."""
    author, committer = (git.maybe("var", f"GIT_{who}_IDENT") for who in ("AUTHOR", "COMMITTER"))
    if not (author and committer):
        raise UsageError(
            "git has no identity to commit with; run `git config --global user.name NAME` "
            "and `git config --global user.email ADDRESS`"
        )
    return committer.rsplit(" ", 2)[0]
