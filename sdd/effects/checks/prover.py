"""Runs a change's tests without its code."""

from collections.abc import Sequence
from dataclasses import dataclass

from sdd.domain.proof import Proof, Unproven
from sdd.domain.steps import ProveTests, RunChecks
from sdd.effects.checks.failure_causes import why_not_run
from sdd.effects.checks.runner import CheckRunner
from sdd.effects.checks.test_proof import SplitChange
from sdd.effects.reporting import Progress
from sdd.git.command import Git
from sdd.store.blobs import Blobs

_TIME_FACTOR, _EXTRA_SECONDS = 5, 10


@dataclass(frozen=True)
class Prover:
    git: Git
    runner: CheckRunner
    blobs: Blobs
    test_paths: Sequence[str]

    async def run(self, step: ProveTests, progress: Progress) -> Proof:
        change = SplitChange(self.git, step.base, step.head, self.test_paths)
        commands = (*step.commands, *filter(change.adds_test_named_in, step.failed_before))
        if not (commands and change.has_tests_and_code):
            return Proof()

        checks = RunChecks(
            commit=step.head, commands=commands, slot=step.slot, task=step.task, may_fail=commands
        )
        limits = await time_limits(self.runner, checks, progress)
        checked = await self.runner.run(
            checks.replace(commit=change.tests_alone()), progress, limits
        )
        runs = [run for run in checked.runs if run.command in commands]
        if len(runs) < len(checked.runs):
            unproven = [Unproven(run=run, cause="`setup` failed") for run in runs]
        else:
            new = change.new_code()
            causes = (why_not_run(run, self.blobs.get(run.output), new) for run in runs)
            unproven = [cause for cause in causes if cause]
        ran = tuple(run for run in runs if run not in (cause.run for cause in unproven))
        return Proof(runs=ran, could_not_run=tuple(unproven))


async def time_limits(
    runner: CheckRunner, checks: RunChecks, progress: Progress
) -> dict[str, float]:
    """A test for a hang never ends on code that has the hang."""
    usual = await runner.seconds(checks, progress)
    return {command: _TIME_FACTOR * usual[command] + _EXTRA_SECONDS for command in checks.commands}
