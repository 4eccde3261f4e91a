"""`sdd run` while the run is away on Temporal. Nothing of Temporal is imported until it is."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from sdd.cli.intake import PlanFile, take_plan
from sdd.cli.session import drive, reported
from sdd.cli.terminal import warn
from sdd.domain.errors import NeedsPerson, SddError, UsageError
from sdd.domain.roles import RUN_ROLES
from sdd.effects.books import Audience
from sdd.effects.cast import Cast
from sdd.effects.checks.trial import UserTrial
from sdd.effects.config import Config
from sdd.effects.repository import Repository
from sdd.effects.shell import Shell, shell_argv
from sdd.store.places import Place
from sdd.store.run import OpenRun, Run, locked
from sdd.system.extras import require_extra

if TYPE_CHECKING:
    from sdd.engines.temporal.messages import Ending

_SHORTEST_TIMEOUT = 3


def prepare(
    repository: Repository, config: Config, in_place: bool, fresh: bool
) -> Callable[[OpenRun], None]:
    """Refuses what cannot work, and returns what drives the run."""
    if in_place:
        raise UsageError(
            "workers cannot commit in this checkout; drop --in-place, or use --engine local"
        )
    if config.worker_timeout < _SHORTEST_TIMEOUT:
        raise UsageError(f"no worker can keep a worker_timeout under {_SHORTEST_TIMEOUT}; raise it")
    require_extra("temporal")
    if not (remote := config.remote):
        raise UsageError(
            "--engine temporal needs --remote NAME|URL: a git remote that you and the workers can "
            "push to. Commits, prompts and reports travel through it, under refs/sdd/."
        )
    from sdd.engines.temporal.depot import Remote
    from sdd.engines.temporal.launch import launch, require_ready

    if fresh:
        asyncio.run(require_ready(Remote(repository.git, remote), config, warn))

    def drive_away(run: OpenRun) -> None:
        async def work(audience: Audience) -> "Ending | None":
            passing = await _passing_here(run, repository, config, audience)
            link = await launch(run, Remote(repository.git, remote), config, audience.say, passing)
            return await link.follow(run, repository, audience)

        _watch(run, work)

    return drive_away


async def _passing_here(
    run: OpenRun, repository: Repository, config: Config, audience: Audience
) -> tuple[str, ...]:
    """A worker cannot tell whether a check that fails there passes for the user."""
    state = run.state
    shell = Shell(config, Cast(config, RUN_ROLES).find_sandbox())
    passing, trial = list(state.doubted), UserTrial(repository, shell)
    for check in dict.fromkeys(config.checks + state.outline.checks):
        if check not in state.baseline:
            audience.doing(None, f"trying in your checkout: {check}")
            if await trial.passes(shell_argv(check), state.tip) or await trial.in_subfolder(
                check, state.tip, state.started.source
            ):
                passing.append(check)
    return tuple(passing)


def rejoin(
    repository: Repository,
    place: Place,
    file: PlanFile,
    config: Config,
    as_json: bool,
    revising: bool,
) -> None:
    """Follows a live workflow to its end, and exits. Returns if it had ended already."""
    with locked(place) as run:
        if _catch_up(run, repository, patient=config.engine == "temporal"):
            return
        if config.engine != "temporal" or revising:
            raise UsageError(
                "this run is going on, on Temporal. Watch it with --engine temporal alone, or stop "
                "it with --cancel and then run this again."
            )
        from sdd.engines.temporal.link import Link
        from sdd.engines.temporal.settings import choices_of

        async def work(audience: Audience) -> "Ending | None":
            link = await Link.open(repository, place)
            audience.say("attached to the run on Temporal")
            if link.ticket.choices != choices_of(config) or file.outline != run.state.outline:
                audience.say("it keeps the plan and settings that it has, until you --cancel it")
            return await link.follow(run, repository, audience)

        with reported(run, repository, config, as_json):
            try:
                _watch(run, work)
            except NeedsPerson:
                if run.state.open_questions():
                    raise
                # It was answered here, while the workflow went on with the other tasks.
                take_plan(run, repository, file, accept=False, redo=())
                prepare(repository, config, in_place=False, fresh=False)(run)


def cancel(repository: Repository, place: Place) -> None:
    if not place.ticket.exists():
        raise UsageError("this plan has no run on Temporal; stop a local run with Ctrl-C")
    require_extra("temporal")
    from sdd.engines.temporal.link import Link

    async def work() -> None:
        await (await Link.open(repository, place)).cancel(_Asides())

    asyncio.run(work())
    refresh(repository, place)
    if Run(place).state.finished:
        click.echo("The run had finished; `sdd status` shows how.")
    else:
        click.echo("The run has stopped. `sdd run` resumes it, on either engine.")


def refresh(repository: Repository, place: Place) -> None:
    """Brings the journal up to date if it can. An attached client does that itself."""
    with suppress(UsageError), locked(place) as run:
        try:
            _catch_up(run, repository, patient=False)
        except SddError as error:
            warn(f"the record here may be out of date: {error}")


def _catch_up(run: OpenRun, repository: Repository, patient: bool) -> bool:
    """True if the workflow has ended. A `patient` caller is going to wait for one that is mute."""
    if not run.place.ticket.exists():
        return True
    require_extra("temporal")
    from sdd.engines.temporal.link import Link, OutOfTouch

    async def work() -> bool:
        link = await Link.open(repository, run.place)
        return await link.follow(run, repository, _Asides(), wait=False) is not None

    try:
        return asyncio.run(work())
    except OutOfTouch:
        if patient:
            return False
        raise


def _watch(run: OpenRun, work: Callable[[Audience], Awaitable["Ending | None"]]) -> None:
    """Does `work` under the live view, and raises what stopped the workflow."""

    async def watched(audience: Audience) -> None:
        if (ending := await work(audience)) and ending.failure:
            raise ending.failure.error()

    try:
        drive(run, watched)
    except KeyboardInterrupt:
        if run.place.ticket.exists():
            warn("the run goes on, and goes on spending; add --cancel to this command to stop it")
        raise


class _Asides:
    def doing(self, task: str | None, text: str) -> None:
        pass

    def say(self, text: str) -> None:
        warn(text)
