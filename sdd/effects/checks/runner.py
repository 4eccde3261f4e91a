"""Runs checks on a commit. A pass on the same files is reused, and a failure is tried again."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sdd.domain.check_output import signature
from sdd.domain.errors import Paused, UsageError
from sdd.domain.findings import CheckRun, failing
from sdd.domain.frozen import Commit
from sdd.domain.steps import CheckResults, RunChecks
from sdd.domain.test_output import ran_no_tests, shows_tests
from sdd.effects.checkouts.pool import Pool
from sdd.effects.checkouts.private_repository import PrivateRepository
from sdd.effects.checkouts.setup.installed import Fidelity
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
_Key = tuple[str, tuple[str, ...], str]
"""A tree, the `setup` and a command."""
_SPOILT = (
    "the check `{command}` now fails on {commit}, where it had passed. Checks ran side by side, "
    "and may have collided over a database, a file or a port. Reset what they share, set "
    "`checks_at_once = 1` in the config, and run this again with one job."
)


@dataclass(frozen=True)
class Try:
    """One execution of a check."""

    run: CheckRun
    done: Exited
    seconds: float
    is_exact: bool
    """It ran alone, and saw exactly what it would in a fresh clone."""
    was_shared: bool
    """See `Turn.was_shared`."""


class CheckRunner:
    def __init__(self, git: Git, pool: Pool, blobs: Blobs) -> None:
        self._git, self._pool, self._blobs = git, pool, blobs
        self._known: dict[_Key, tuple[CheckRun | None, bool]] = {}
        """What has passed, and whether it ran as in a fresh clone."""
        self._passed_on: dict[str, Commit] = {}
        """The last commit on which each check passed."""
        self.usual_seconds: dict[str, float] = {}
        """The longest time that each check took to pass."""
        self.turns = Turns()
        self.colliding: set[str] = set()
        self.first_tries: dict[_Key, Try] = {}
        """Failures from a run side by side, which have yet to be tried again."""
        self.failed_as_expected: dict[_Key, CheckRun] = {}
        """Failures in company that are shown to be no collision."""
        self._true_failures: set[tuple[str, str]] = set()
        """The commands and signatures of failures that a second try has borne out."""

    def remember(self, results: Iterable[CheckResults], for_evidence: bool = False) -> None:
        for checked in results:
            self.colliding.update(run.command for run in checked.runs if run.collided)
            self.usual_seconds = checked.seconds | self.usual_seconds
            passed: dict[str, CheckRun | None] = {r.command: r for r in checked.runs if r.passed}
            if any(run.command in checked.setup and not run.passed for run in checked.runs):
                continue  # a failure may be the machine's, and be fixed by now
            if not for_evidence:
                self._passed_on |= dict.fromkeys(passed, checked.commit)
            for command, run in (passed | {_SETUP: None}).items():
                key = checked.tree, checked.setup, command
                if checked.exact or key not in self._known:
                    self._known[key] = run, checked.exact

    def has_passed(self, tree: str, step: RunChecks, command: str) -> bool:
        found = self._known.get((tree, step.slot.setup, command))
        return found is not None and (found[1] or not step.exact)

    async def seconds(self, step: RunChecks, progress: Progress) -> dict[str, float]:
        """How long these checks take. One that passed on another worker is run again to tell."""
        for command in step.commands:
            if command not in self.usual_seconds:
                progress.doing(step.task, f"check: {command}")
                await self._check(self._pool[step.slot.number], step, command)
        return {command: self.usual_seconds.get(command, math.inf) for command in step.commands}

    async def run(
        self, step: RunChecks, progress: Progress, limits: Mapping[str, float] | None = None
    ) -> CheckResults:
        """`limits` gives checks fewer seconds than `check_timeout`."""
        tree, setup = self._git.tree_of(step.commit), step.slot.setup
        known = {
            command: self._known[tree, setup, command]
            for command in (_SETUP, *step.commands)
            if self.has_passed(tree, step, command)
        }
        runs = {command: run for command, (run, _) in known.items() if run}
        for command in step.may_fail:
            if expected := self.failed_as_expected.pop((tree, setup, command), None):
                runs[command] = expected
        exact, notices, doubted = all(exact for _, exact in known.values()), [], list[str]()
        may_be_spoilt = bool(self.first_tries)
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
                first = self.first_tries.pop((tree, setup, command), None)
                runs[command], is_exact, is_doubted = await self._check(
                    private, step, command, limit, first
                )
                exact &= is_exact
                doubted += [command] if is_doubted else []
                if not runs[command].passed and command not in step.may_fail:
                    notices += self._sandbox_causes(private, runs[command])
            if failure:  # a fresh clone could not be set up, so no check that passed here counts
                require_room(private.path)
                output = self._blobs.put(failure.done.output)
                runs[_SETUP] = CheckRun(
                    command=failure.command, code=failure.done.code, output=output
                )
                notices.append(str(failure))
            elif may_be_spoilt:
                await self._require_unspoilt(private, step, failing(tuple(runs.values())))
        checked = CheckResults(
            commit=step.commit,
            tree=tree,
            setup=setup,
            runs=tuple(runs[command] for command in (_SETUP, *step.commands) if command in runs),
            notices=tuple(notices),
            exact=exact,
            doubted=tuple(doubted),
            seconds={c: round(took, 3) for c, took in self.usual_seconds.items() if c in runs},
        )
        self.remember([checked], step.for_evidence)
        return checked

    async def _require_unspoilt(
        self, private: PrivateRepository, step: RunChecks, failed: Iterable[str]
    ) -> None:
        """Checks that collided may have left a shared database in a state that fails them all."""
        for command in failed:
            if command not in step.may_fail and (commit := self._passed_on.get(command)):
                earlier = step.replace(commit=commit, exact=False)
                run, _, _ = await self._check(private, earlier, command)
                if not run.passed:
                    raise Paused(_SPOILT.format(command=command, commit=commit[:7]))

    def _sandbox_causes(self, private: PrivateRepository, run: CheckRun) -> list[str]:
        cause = BaselineVerifier(private, self._pool.shared).sandbox_cause(
            self._blobs.get(run.output)
        )
        return [f"`{run.command}` failed. {cause}"] if cause else []

    async def _check(
        self,
        private: PrivateRepository,
        step: RunChecks,
        command: str,
        limit: float | None = None,
        first: Try | None = None,
    ) -> tuple[CheckRun, bool, bool]:
        """Also returns whether it ran as in a fresh clone, and whether its failure is in doubt."""
        last = first = first or await self._try(private, step, command, limit)
        run = first.run
        is_known = command in step.may_fail or (command, run.signature) in self._true_failures
        may_be_luck = run.code not in (None, *CheckRun.COULD_NOT_RUN) and not is_known
        if not run.passed and (first.was_shared or may_be_luck):
            last = await self._try(private, step, command, limit, again=True)
            run = last.run
            if run.passed:
                run = run.replace(first_try=first.run.output, collided=first.was_shared)
                self.colliding.update([command] if run.collided else [])
            else:
                self._true_failures.add((command, run.signature))
        if run.passed or not step.baseline:
            return run, last.is_exact, False
        baseline = BaselineVerifier(private, self._pool.shared, step.baseline == "provisional")
        is_doubted = await baseline.verify_check(command, step.commit, last.done, step.users_pass)
        return run, last.is_exact, is_doubted

    async def _try(
        self,
        private: PrivateRepository,
        step: RunChecks,
        command: str,
        limit: float | None,
        again: bool = False,
    ) -> Try:
        # A kept build folder may be stale, or be what the first try left.
        exact = await private.begin_check(
            step.commit, step.slot.setup, fidelity_of(step), reuse=not again
        )
        tried = await self.execute(private, step.commit, command, exact, limit, alone=again)
        if tried.run.passed:
            self.usual_seconds[command] = max(self.usual_seconds.get(command, 0), tried.seconds)
        return tried

    async def execute(
        self,
        private: PrivateRepository,
        commit: Commit,
        command: str,
        is_exact: bool,
        limit: float | None,
        alone: bool = False,
    ) -> Try:
        """Runs a check once, on files that `begin_check` has prepared."""
        async with self.turns.take(alone or command in self.colliding) as turn:
            with fault_points(f"check at {commit[:7]}"):
                done, seconds = await private.check(command, limit)
        failure = private.installed_files.failure
        output = self._blobs.put(f"({failure})\n{done.output}" if failure else done.output)
        run = CheckRun(
            command=command, code=done.code, output=output, shows_tests=shows_tests(done.output)
        )
        if run.passed:
            run = run.replace(ran_no_tests=ran_no_tests(done.output))
        else:
            require_room(private.path)
            run = run.replace(signature=signature(done.code, done.output))
        return Try(run, done, seconds, is_exact and not turn.was_shared, turn.was_shared)


def fidelity_of(step: RunChecks) -> Fidelity:
    if step.exact:
        return Fidelity.EXACT
    return Fidelity.LOOSE if step.for_evidence else Fidelity.STRICT


async def _set_up(private: PrivateRepository, step: RunChecks) -> list[str]:
    """Tries `setup` twice, as a download may fail once. Returns a notice if that helped."""
    await private.show(step.commit, step.slot.setup, fidelity_of(step))
    failure = private.installed_files.failure
    if not failure or failure.done.code is None:
        return []
    private.installed_files.discard()
    await private.show(step.commit, step.slot.setup, fidelity_of(step))
    if private.installed_files.failure:
        return []
    return [f"the setup command `{failure.command}` failed once, and passed on a second try"]
