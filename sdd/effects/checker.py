"""Runs checks on a commit. One that has passed on the same files is not run again."""

from collections.abc import Iterable

from sdd.domain.errors import UsageError
from sdd.domain.findings import CheckRun
from sdd.domain.steps import Checked, RunChecks
from sdd.effects.books import Audience
from sdd.effects.checkout import Checkout
from sdd.effects.git import Git
from sdd.effects.pool import Pool
from sdd.effects.shell import Shell
from sdd.effects.worktree import Worktree
from sdd.store.blobs import Blobs
from sdd.system.faults import fault_points
from sdd.system.files import require_room


class Checker:
    def __init__(
        self, git: Git, pool: Pool, checkout: Checkout | None, shell: Shell, blobs: Blobs
    ) -> None:
        self._git, self._pool, self._checkout = git, pool, checkout
        self._shell, self._blobs = shell, blobs
        self._known: dict[tuple[str, tuple[str, ...], str], CheckRun] = {}

    def remember(self, results: Iterable[Checked]) -> None:
        for checked in results:
            for run in checked.runs:
                if run.passed:  # a failure may be the machine's, and be mended by now
                    self._known[checked.tree, checked.setup, run.command] = run

    async def run(self, step: RunChecks, audience: Audience) -> Checked:
        tree, setup = self._git("rev-parse", f"{step.commit}^{{tree}}"), step.site.setup
        runs = {command: self._known.get((tree, setup, command)) for command in step.commands}
        notices = []
        if None in runs.values() or step.needs_setup:
            desk = await self._desk(step)
            audience.doing(step.task, "preparing the checks")
            async with desk.checking(step.commit, setup):
                if (failure := desk.setup_failure) and step.needs_setup:
                    self._pool[step.site.slot].retry_setup()
                    raise UsageError(f"{failure}\nFix it, or change `setup` in the config.")
                for command in [command for command, run in runs.items() if run is None]:
                    audience.doing(step.task, f"check: {command}")
                    with fault_points(f"check at {step.commit[:7]}"):
                        done = await self._shell.run(command, desk.path)
                    if done.code != 0:
                        require_room(desk.path)
                    output = self._blobs.put(
                        f"({failure})\n{done.output}" if failure else done.output
                    )
                    runs[command] = CheckRun(command=command, code=done.code, output=output)
                notices += [failure] if failure else []
        checked = Checked(
            commit=step.commit,
            tree=tree,
            setup=setup,
            runs=tuple(filter(None, runs.values())),
            notices=tuple(notices),
        )
        self.remember([checked])
        return checked

    async def _desk(self, step: RunChecks) -> Worktree | Checkout:
        """The user's checkout has their environment, so it is used when it shows the commit."""
        if self._checkout and await self._checkout.shows(step.commit):
            return self._checkout
        return self._pool[step.site.slot]
