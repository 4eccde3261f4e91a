"""Decides whether what `sdd finish` is about to push or merge may go."""

import asyncio
import os
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from sdd.app.records.earlier_squashes import built_on, earlier_squashes
from sdd.domain.errors import Declined
from sdd.domain.frozen import Commit
from sdd.domain.text import one_line, some_of
from sdd.git.command import Git, nul_split
from sdd.git.notes import NETWORK_SECONDS
from sdd.git.remote_branch import RemoteBranch
from sdd.git.repository import Repository
from sdd.git.secrets import refused_in_history
from sdd.git.squash import brought_back, contained
from sdd.store.archive import Archive
from sdd.store.run import Run
from sdd.system.os_text import to_os
from sdd.system.secrets import mask_data


def require_clean_commits(git: Git, head: Commit, there: Sequence[Commit], verb: str) -> None:
    """`there` are the commits that the destination has already."""
    if found := refused_in_history(git, head, there):
        listed = "".join(f"\n  - {one}" for one in found[:10])
        raise Declined(
            f"nothing was {verb}, because in the new commits:{listed}\n"
            "`sdd fix` can take it out of the files, and --squash then leaves out the commits that "
            "had it. If it is in commits of your own and meant to go, push or merge those yourself."
        )


def require_nothing_brought_back(
    repository: Repository, run: Run, head: Commit, ref: str, tip: Commit
) -> None:
    """`ref` is now at `tip`. Only its reflog tells a dropped commit from one that it never had."""
    git = repository.git
    for base in built_on(run):
        had = git.maybe("merge-base", "--fork-point", ref, base)
        if not had or git.is_ancestor(had, tip):
            continue
        if any(git.is_ancestor(had, old) for old in earlier_squashes(repository, head, tip)):
            continue
        if paths := brought_back(git, head, tip, had):
            raise Declined(
                f"nothing was pushed: the run builds on {had[:7]}, which {ref.split('/', 2)[2]} "
                f"no longer has, so the pull request would bring back changes to {some_of(paths)}. "
                "Have `sdd fix -m` undo those, or keep them with --force."
            )


def require_published_submodules(
    branch: RemoteBranch, head: Commit, there: Sequence[Commit]
) -> None:
    """Checks out each submodule that `head` moves, as someone who clones the remote would."""
    git, moved = branch.git, _submodules(branch.git, head)
    for shared in contained(git, head, there) if moved else ():
        moved = dict(moved.items() - _submodules(git, shared).items())
    for path, commit in sorted(moved.items()):
        with tempfile.TemporaryDirectory() as folder:
            git("clone", "-q", "--shared", "--no-checkout", "--origin=origin", ".", folder)
            clone = Git(Path(folder), {"GIT_LFS_SKIP_SMUDGE": "1", "GIT_LITERAL_PATHSPECS": "1"})
            clone = clone.overriding(
                (("protocol.file.allow", "always"), ("core.hooksPath", os.devnull))
            )
            clone("remote", "set-url", "--", "origin", branch.address())  # for relative addresses
            clone("read-tree", head)
            clone("checkout-index", "--", ".gitmodules")
            update = ("submodule", "-q", "update", "--init", "--recursive", "--depth=1", "--", path)
            done = asyncio.run(clone.with_hooks(*update, timeout=NETWORK_SECONDS))
        if done.code != 0:
            push = ["git", "-C", path, "push", "origin", f"{commit}:refs/heads/{branch.name}"]
            raise Declined(
                f"nothing was pushed, because nobody else could check out the submodule {path}. "
                "Push its commit, and those of any submodules inside it, then run this again:\n"
                f"  {shlex.join(push)}\ngit said: {one_line(done.output[-600:])}"
            )


def _submodules(git: Git, commit: Commit) -> dict[str, Commit]:
    """By path."""
    if not git("ls-tree", commit, ".gitmodules"):
        return {}
    entries = (entry.split("\t", 1) for entry in nul_split(git("ls-tree", "-r", "-z", commit)))
    return {path: header.split()[2] for header, path in entries if header.startswith("160000")}


def require_clean_notes(run: Run) -> None:
    """The record may be older than the masking, or than the secret. Its hashes forbid an edit."""
    archive = Archive.of(run)
    contents = [archive.journal, archive.texts]
    if mask_data(contents) != contents:
        raise Declined(
            "nothing was pushed, because the run's record holds a secret; "
            "--no-push-notes keeps the record local"
        )


def ignored_input(git: Git, run: Run) -> str | None:
    """The plan, spec or ticket that git ignores, if any. The record quotes it throughout."""
    started = run.state.started
    inputs = (started.source, *started.inputs)
    return next((path for path in inputs if git.maybe("check-ignore", "--", to_os(path))), None)
