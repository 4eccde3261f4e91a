import json
from pathlib import Path

import click

from sdd.cli.finishing import Finishing
from sdd.cli.options import json_option, plan_argument
from sdd.cli.records import find_record
from sdd.cli.runs import current_repository
from sdd.cli.settings import load_config
from sdd.cli.terminal import warn
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.effects.notes import NOTES, push_note
from sdd.effects.pull_request import Forge
from sdd.effects.retire import at_rest, delete_branch, forget, head_of, retire
from sdd.store.archive import ArchivedRun, Taken, taken
from sdd.store.run import Run


@click.command("finish")
@plan_argument
@click.option("--merge", is_flag=True, help="Check the merge, then move your branch to it.")
@click.option("--pr", is_flag=True, help="Push the branch and open a pull request with gh.")
@click.option("--keep", is_flag=True, help="Leave the branch as it is.")
@click.option("--discard", is_flag=True, help="Delete the branch; the plan can start afresh.")
@click.option("--into", metavar="BRANCH", help="The target.  [default: where the run started]")
@click.option("--remote", metavar="NAME", help="Where --pr pushes.  [default: origin]")
@click.option("--no-push-notes", is_flag=True, help="With --pr, keep the run's record local.")
@click.option("--force", is_flag=True, help="Though unfinished, unaccepted or failing its audit.")
@click.option("--yes", "-y", is_flag=True, help="Discard without asking.")
@json_option
def command(
    plan: Path,
    into: str | None,
    remote: str | None,
    no_push_notes: bool,
    force: bool,
    yes: bool,
    as_json: bool,
    **ways: bool,
) -> None:
    """Take PLAN's run: merge it, publish it, keep it or discard it.

    Its record goes into git notes and its workspace is removed; log, why, audit and report go on
    working. Exit code 1 means a conflict or a failing check, and that nothing was changed.
    """
    if sum(ways.values()) != 1:
        raise UsageError("give exactly one of --merge, --pr, --keep and --discard")
    repository = current_repository()
    seen = find_record(repository, plan)
    end = taken(seen)
    was_merged = end and end.how == "merged" and repository.git.is_ancestor(end.head, "HEAD")
    if ways["merge"] and end and was_merged and not into and _is_put_away(seen):
        _print(seen, end, as_json)
        return
    if isinstance(seen, ArchivedRun):
        was = f" (it was {end.how})" if end else ""
        raise UsageError(f"only the notes of {plan} are here{was}, so there is nothing to finish")
    forge = Forge.find(repository, remote) if ways["pr"] else None

    with at_rest(seen) as run:
        finishing = Finishing(repository, run, head_of(repository, run), force)
        if ways["merge"]:
            end = finishing.merge(load_config(repository.root), into)
        elif forge:
            end = finishing.publish(forge, into)
        else:
            end = finishing.keep() if ways["keep"] else finishing.discard(asked=yes)
        end.note(run)
        if end.how == "merged":
            delete_branch(repository, run, end.head)
        if kept := retire(repository, run):
            warn(f"the workspace held files that sdd did not write; they are now in {kept}")
        shared_with = None if no_push_notes else forge and forge.remote
        if shared_with and (trouble := push_note(repository, run, end.head, shared_with)):
            warn(f"the run's notes were not pushed to {shared_with}: {trouble}")
        if end.how == "discarded":
            forget(repository, run, end.head)
    _print(run, end, as_json)


def _is_put_away(run: Run) -> bool:
    return not run.workspace.ledger.exists()


def _print(run: Run, end: Taken, as_json: bool) -> None:
    name = run.place.name
    if as_json:
        result = {"name": name, "taken": end.how, "head": end.head, "detail": end.text}
        click.echo(json.dumps(result | {"notes": NOTES}))
    else:
        click.echo(one_line(f"{name}: {end.text}"))
        click.echo(f"The record is in {NOTES}; `sdd log {name}` reads it.")
