from pathlib import Path
from typing import Any

import click

from sdd.cli.errand import Errand, Request
from sdd.cli.inputs import read_text
from sdd.cli.options import FILE, dispatch_options
from sdd.cli.runs import current_repository
from sdd.cli.settings import load_config
from sdd.cli.terminal import warn
from sdd.cli.tickets import load_ticket
from sdd.domain.errors import UsageError
from sdd.domain.model import Commit, digest
from sdd.domain.outline import Document
from sdd.effects.repository import Repository
from sdd.flows.ticket import evaluate


@click.command("evaluate")
@click.argument("file", metavar="TICKET", type=FILE)
@click.option("--base", metavar="REF", help="What the change is to.  [default: default branch]")
@click.option("--handoff", metavar="FILE", type=FILE, help="The author's note on the change.")
@dispatch_options
def command(
    file: Path, base: str | None, handoff: Path | None, as_json: bool, **flags: Any
) -> None:
    """Judge the change in this checkout, committed or not, against TICKET.

    Exits 0 on a pass and 1 on revise, so it can gate a pull request.
    """
    repository = current_repository()
    text, ticket = load_ticket(file, repository.root)
    note = handoff and read_text(handoff, "handoff note")
    config = load_config(repository.root, flags)
    fork = _fork_point(repository, base)
    errand = Errand(repository, config, ("evaluator",), as_json)

    own_files = tuple(repository.relative(path) for path in (file, handoff) if path)
    head = errand.snapshot(own_files)
    before, after = repository.git("rev-parse", f"{fork}^{{tree}}", f"{head}^{{tree}}").split()
    if before == after:
        warn(f"nothing differs from {fork[:7]}; for a committed change, give its --base")
    identity = f"{digest(text, note, fork, after, config.checks)}:{own_files[0]}"
    request = Request("evaluate", identity, own_files[0], text, own_files, base=fork)
    known = errand.latest(request)
    if known and known.state.finished and known.state.standing("evaluate").open_from("check"):
        known = None  # the cause may lie outside the files, and be gone by now
    with errand.open(request, known) as run:
        if not run.state.finished:
            repository.pin(run.place.refs, head)
            report = Document(file="handoff.md", blob=run.blobs.put(note)) if note else None
            errand.conclude(
                run, lambda ctx: evaluate(ctx, errand.terms, ticket.commands, head, report)
            )


def _fork_point(repository: Repository, base: str | None) -> Commit:
    """Where HEAD left `base`: what the base has gained since is no part of the change."""
    git = repository.git
    if not base and not git.commit_of("HEAD"):
        return git.using(GIT_AUTHOR_DATE="@0 +0000", GIT_COMMITTER_DATE="@0 +0000").snapshot_commit(
            repository.empty_tree(), None, "Nothing yet"
        )
    if not base and (default := repository.default_branch()):
        base = default if git.commit_of(default) else f"origin/{default}"
    if fork := git.maybe("merge-base", repository.resolve(base or "HEAD"), "HEAD"):
        return fork
    raise UsageError(f"HEAD shares no history with {base}; if this clone is shallow, fetch it all")
