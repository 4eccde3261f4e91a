"""Runs a change's tests without its code."""

from dataclasses import dataclass

from sdd.domain.frozen import Commit
from sdd.domain.proof import Proof, Unproven
from sdd.domain.steps import ProveTests, RunChecks, RunOldTests
from sdd.effects.checks.failure_causes import why_not_run
from sdd.effects.checks.runner import CheckRunner
from sdd.effects.checks.test_proof import split_change
from sdd.effects.reporting import Progress
from sdd.git.command import Git
from sdd.store.blobs import Blobs

_TIME_FACTOR, _EXTRA_SECONDS = 5, 10


@dataclass(frozen=True)
class Prover:
    git: Git
    runner: CheckRunner
    blobs: Blobs
    test_paths: tuple[str, ...]

    def checks_for(self, step: ProveTests) -> RunChecks | None:
        """The checks on the tests without the code. None if there is nothing to prove."""
        if not (step.commands or step.failed_before):
            return None
        change = split_change(self.git, step.base, step.head, self.test_paths)
        commands = (*step.commands, *filter(change.adds_test_named_in, step.failed_before))
        if not (commands and change.has_tests_and_code):
            return None
        return checks_for_evidence(step, change.tests_alone, commands)

    async def run(self, step: ProveTests, progress: Progress) -> Proof:
        if not (checks := self.checks_for(step)):
            return Proof()
        commands = checks.commands
        limits = await time_limits(self.runner, checks.replace(commit=step.head), progress)
        checked = await self.runner.run(checks, progress, limits)
        runs = [run for run in checked.runs if run.command in commands]
        if len(runs) < len(checked.runs):
            unproven = [Unproven(run=run, cause="`setup` failed") for run in runs]
        else:
            new = split_change(self.git, step.base, step.head, self.test_paths).new_code()
            causes = (why_not_run(run, self.blobs.get(run.output), new) for run in runs)
            unproven = [cause for cause in causes if cause]
        ran = tuple(run for run in runs if run not in (cause.run for cause in unproven))
        return Proof(runs=ran, could_not_run=tuple(unproven))


def checks_for_evidence(
    step: ProveTests | RunOldTests, commit: Commit, commands: tuple[str, ...]
) -> RunChecks:
    return RunChecks(
        commit=commit,
        commands=commands,
        slot=step.slot,
        task=step.task,
        may_fail=commands,
        for_evidence=True,
    )


async def time_limits(
    runner: CheckRunner, checks: RunChecks, progress: Progress
) -> dict[str, float]:
    usual = await runner.seconds(checks, progress)
    return {command: time_limit(usual[command]) for command in checks.commands}


def time_limit(usual_seconds: float) -> float:
    """A test for a hang never ends on code that has the hang."""
    return _TIME_FACTOR * usual_seconds + _EXTRA_SECONDS
