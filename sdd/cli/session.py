"""Drives a flow under the live view, and reports how it ended. Every workflow goes through here."""

import asyncio
import json
import signal
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager

import click

from sdd.cli.crash import pausing_on_bugs
from sdd.cli.notifying import notifying
from sdd.cli.terminal import warn
from sdd.domain.errors import Paused
from sdd.domain.facts import Stopped
from sdd.domain.roles import Role
from sdd.effects.books import Audience
from sdd.effects.checkouts.pool import remove_worktrees
from sdd.effects.checkouts.rule_files import CONFIG, AgentEdits, RuleFiles
from sdd.effects.config import Config
from sdd.effects.executor import Equipment
from sdd.effects.repository import Repository
from sdd.engines.local import LocalEngine
from sdd.flows.checks import held_to_green
from sdd.flows.context import Context
from sdd.store.run import OpenRun
from sdd.views import closing, summary
from sdd.views.progress import progress


def equip(config: Config, roles: Iterable[Role], repository: Repository) -> Equipment:
    equipment = Equipment.gather(config, roles, repository.root, repository.conversations)
    if equipment.sandbox.missing:
        warn(equipment.sandbox.missing)
    for folder in (repository.folder, *repository.folder.parents):
        if repository.root in folder.parents and (folder / CONFIG).exists():
            warn(f"{folder / CONFIG} is not read; move it to {repository.root / CONFIG}")
    for run, name in RuleFiles(repository.root).undone():
        warn(
            f"an agent of the run {run} changed {name}, so sdd goes by your version; "
            f"`sdd finish {run} --keep` lets the agent's count"
        )
    return equipment


def drive(run: OpenRun, work: Callable[[Audience], Awaitable[None]]) -> None:
    with progress(run) as audience:
        try:
            asyncio.run(_until_signalled(work(audience)))
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None


def drive_locally(
    run: OpenRun,
    repository: Repository,
    equipment: Equipment,
    flow: Callable[[Context], Awaitable[None]],
) -> None:
    drive(run, lambda audience: LocalEngine(run, repository, equipment, audience).run(flow))


async def _until_signalled(work: Awaitable[None]) -> None:
    task = asyncio.ensure_future(work)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    try:
        await task
    except asyncio.CancelledError as error:
        if task.cancelling():
            raise
        raise RuntimeError("a step was cancelled, though nobody asked for that") from error


@contextmanager
def reported(run: OpenRun, repository: Repository, config: Config, as_json: bool) -> Iterator[None]:
    """Whether the block finishes the run or pauses it, says so and sets the exit code."""
    ended_before = run.state.finished
    with notifying(run, repository, config):
        try:
            with pausing_on_bugs():
                yield
        except Paused as pause:
            if not run.state.finished and run.state.stopped != str(pause):
                run.note(f"stopped-{len(run.entries)}", Stopped(reason=str(pause)))
            _print_result(run, as_json, paused=True)
            raise
        if ended_before and run.state.finished is ended_before:
            warn("this run had already finished, so nothing was done; here is how it ended")
        _settle(run, repository, config)
        remove_worktrees(repository, run.place)
        _print_result(run, as_json, paused=False)
        finished = run.state.finished
        raise click.exceptions.Exit(0 if finished and finished.accepted else 1)


def _settle(run: OpenRun, repository: Repository, config: Config) -> None:
    state = run.state
    if not state.finished:
        return
    if config.require_green and (held := held_to_green(state.finished, state)) != state.finished:
        run.note(f"finished-{state.endings}", held)  # it was accepted without the flag
    is_uncommitted = state.finished.accepted and state.started.workflow != "run"
    if is_uncommitted and (edits := AgentEdits.read(run.place.folder)) and edits.edits:
        reviewed = repository.git.changed_paths(state.started.base, state.finished.head)
        edits.accepted = sorted(set(reviewed).intersection(edits.edits).difference(edits.sources))
        edits.write(run.place.folder)


def _print_result(run: OpenRun, as_json: bool, paused: bool) -> None:
    if as_json:
        click.echo(json.dumps(summary.as_json(run) | ({"state": "paused"} if paused else {})))
    else:
        click.echo(closing.paused(run) if paused else closing.finished(run))
