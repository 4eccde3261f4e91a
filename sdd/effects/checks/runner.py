"""Runs checks on a commit. A pass on the same files is reused, and a failure is tried again."""

import math
import time
from collections.abc import Iterable, Mapping

from sdd.domain.check_output import signature
from sdd.domain.errors import UsageError
from sdd.domain.findings import CheckRun
from sdd.domain.steps import CheckResults, RunChecks
from sdd.domain.test_output import ran_no_tests
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checkouts.private_repository import PrivateRepository
from sdd.effects.checks.baseline import BaselineVerifier
from sdd.effects.checks.turns import Turns
from sdd.effects.reporting import Progress
from sdd.git.command import Git
from sdd.store.blobs import Blobs
from sdd.system.faults import fault_points
from sdd.system.files import require_room
from sdd.system.processes import Exited

_SETUP = ""
"""Stands for `setup` among the commands that have passed."""


class CheckRunner:
    def __init__(self, git: Git, pool: Pool, blobs: Blobs) -> None:
        self._git, self._pool, self._blobs = git, pool, blobs
        self._known: dict[tuple[str, tuple[str, ...], str], tuple[CheckRun | None, bool]] = {}
        """What has passed, by tree, setup and command, and whether it ran as in a fresh clone."""
        self._seconds: dict[str, float] = {}
        """The longest time that each check took to pass."""
        self._turns = Turns()
        self._colliding: set[str] = set()
        self._true_failures: set[tuple[str, str]] = set()
        """The commands and signatures of failures that a second try has borne out."""

    def remember(self, results: Iterable[CheckResults]) -> None:
        for checked in results:
            self._colliding.update(run.command for run in checked.runs if run.collided)
            passed: dict[str, CheckRun | None] = {r.command: r for r in checked.runs if r.passed}
            if any(run.command in checked.setup and not run.passed for run in checked.runs):
                continue  # a failure may be the machine's, and be fixed by now
            for command, run in (passed | {_SETUP: None}).items():
                key = checked.tree, checked.setup, command
                if checked.exact or key not in self._known:
                    self._known[key] = run, checked.exact

    async def seconds(self, step: RunChecks, progress: Progress) -> dict[str, float]:
        """How long these checks take. One that passed in another process is run again to tell."""
        for command in step.commands:
            if command not in self._seconds:
                progress.doing(step.task, f"check: {command}")
                await self._check(self._pool[step.slot.number], step, command)
        return {command: self._seconds.get(command, math.inf) for command in step.commands}

    async def run(
        self, step: RunChecks, progress: Progress, limits: Mapping[str, float] | None = None
    ) -> CheckResults:
        """`limits` gives checks fewer seconds than `check_timeout`."""
        tree, setup = self._git.tree_of(step.commit), step.slot.setup
        known = {
            command: found
            for command in (_SETUP, *step.commands)
            if (found := self._known.get((tree, setup, command))) and (found[1] or not step.exact)
        }
        runs = {command: run for command, (run, _) in known.items() if run}
        exact, notices, doubted = all(exact for _, exact in known.values()), [], list[str]()
        pending = [command for command in step.commands if command not in runs]
        if pending or step.needs_setup or (setup and _SETUP not in known):
            private = self._pool[step.slot.number]
            progress.doing(step.task, "preparing the checks")
            notices += await _set_up(private, step)
            exact &= private.installed_files.are_exact(step.commit)
            if (failure := private.installed_files.failure) and step.needs_setup:
                private.installed_files.discard()
                cause = BaselineVerifier(private, self._pool.shared).sandbox_cause(
                    failure.done.output
                )
                raise UsageError(
                    f"{failure}\n{cause or 'Fix it, or change `setup` in the config.'}"
                )
            for command in pending:
                progress.doing(step.task, f"check: {command}")
                limit = limits[command] if limits else None
                runs[command], is_exact, is_doubted = await self._check(
                    private, step, command, limit
                )
                exact, doubted = exact and is_exact, doubted + [command] * is_doubted
                if not runs[command].passed and command not in step.may_fail:
                    notices += self._sandbox_causes(private, runs[command])
            if failure:  # a fresh clone could not be set up, so no check that passed here counts
                require_room(private.path)
                output = self._blobs.put(failure.done.output)
                runs[_SETUP] = CheckRun(
                    command=failure.command, code=failure.done.code, output=output
                )
                notices.append(str(failure))
        checked = CheckResults(
            commit=step.commit,
            tree=tree,
            setup=setup,
            runs=tuple(runs[command] for command in (_SETUP, *step.commands) if command in runs),
            notices=tuple(notices),
            exact=exact,
            doubted=tuple(doubted),
        )
        self.remember([checked])
        return checked

    def _sandbox_causes(self, private: PrivateRepository, run: CheckRun) -> list[str]:
        cause = BaselineVerifier(private, self._pool.shared).sandbox_cause(
            self._blobs.get(run.output)
        )
        return [f"`{run.command}` failed. {cause}"] if cause else []

    async def _check(
        self, private: PrivateRepository, step: RunChecks, command: str, limit: float | None = None
    ) -> tuple[CheckRun, bool, bool]:
        """Also returns whether it ran as in a fresh clone, and whether its failure is in doubt."""
        async with self._turns.take(alone=command in self._colliding) as turn:
            run, done, exact = await self._try(private, step, command, limit)
        is_known = command in step.may_fail or (command, run.signature) in self._true_failures
        may_be_luck = run.code not in (0, None, *CheckRun.COULD_NOT_RUN)
        if may_be_luck and (turn.was_shared or not is_known):
            first_try = run.output
            async with self._turns.take(alone=True):
                # A kept build folder may be stale, or be what the first try left.
                run, done, exact = await self._try(private, step, command, limit, False)
            if run.passed:
                run = run.replace(first_try=first_try, collided=turn.was_shared)
                self._colliding.update([command] if run.collided else [])
            else:
                self._true_failures.add((command, run.signature))
        if run.passed or not step.baseline:
            return run, exact, False
        baseline = BaselineVerifier(private, self._pool.shared, step.baseline == "provisional")
        return run, exact, await baseline.verify_check(command, step.commit, done, step.users_pass)

    async def _try(
        self,
        private: PrivateRepository,
        step: RunChecks,
        command: str,
        limit: float | None,
        reuse_builds: bool = True,
    ) -> tuple[CheckRun, Exited, bool]:
        began = time.monotonic()
        with fault_points(f"check at {step.commit[:7]}"):
            done, exact = await private.check(
                command, step.commit, step.slot.setup, step.exact, limit, reuse_builds
            )
        failure = private.installed_files.failure
        output = self._blobs.put(f"({failure})\n{done.output}" if failure else done.output)
        run = CheckRun(command=command, code=done.code, output=output)
        if run.passed:
            self._seconds[command] = max(self._seconds.get(command, 0), time.monotonic() - began)
            return run.replace(ran_no_tests=ran_no_tests(done.output)), done, exact
        require_room(private.path)
        return run.replace(signature=signature(done.code, done.output)), done, exact


async def _set_up(private: PrivateRepository, step: RunChecks) -> list[str]:
    """Tries `setup` twice, as a download may fail once. Returns a notice if that helped."""
    await private.show(step.commit, step.slot.setup, step.exact)
    failure = private.installed_files.failure
    if not failure or failure.done.code is None:
        return []
    private.installed_files.discard()
    await private.show(step.commit, step.slot.setup, step.exact)
    if private.installed_files.failure:
        return []
    return [f"the setup command `{failure.command}` failed once, and passed on a second try"]
