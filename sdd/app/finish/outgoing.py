"""Decides whether what `sdd finish` is about to push or merge may go."""

from collections.abc import Sequence

from sdd.domain.errors import Declined
from sdd.domain.frozen import Commit
from sdd.git.command import Git
from sdd.git.secrets import refused_in_history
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
