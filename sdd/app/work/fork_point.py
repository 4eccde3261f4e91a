"""Finds the commit that the checkout's change is to."""

from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.git.repository import Repository


def fork_point(repository: Repository, base: str | None) -> Commit:
    """Where HEAD left `base`: what the base has gained since is no part of the change."""
    git = repository.git
    if not base and not git.commit_of("HEAD"):
        return git.using(GIT_AUTHOR_DATE="@0 +0000", GIT_COMMITTER_DATE="@0 +0000").snapshot_commit(
            repository.empty_tree(), None, "Nothing yet"
        )
    if not base and (default := repository.default_branch()):
        base = default if git.commit_of(default) else f"origin/{default}"
        remotes = git.maybe("merge-base", f"refs/remotes/origin/{default}", "HEAD")
        own = git.maybe("merge-base", base, "HEAD")
        if remotes and own and git.is_ancestor(own, remotes):  # the local branch is behind
            return remotes
    if fork := git.maybe("merge-base", repository.resolve(base or "HEAD"), "HEAD"):
        return fork
    raise UsageError(f"HEAD shares no history with {base}; if this clone is shallow, fetch it all")
