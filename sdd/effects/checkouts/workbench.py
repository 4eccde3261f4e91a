"""Where a judge works: a copy of the change, a copy of its base, and a temp folder."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from sdd.domain.frozen import Commit
from sdd.effects.checkouts.private_repository import PrivateRepository
from sdd.effects.checkouts.setup.switch import write_switch
from sdd.effects.shell import Shell
from sdd.system.processes import Exited
from sdd.system.rights import CONFINED_JUDGE, Isolation
from sdd.system.sandbox.policy import empty_temp_folder


@dataclass(frozen=True)
class Workbench:
    checkout: PrivateRepository
    base: PrivateRepository
    shell: Shell

    @asynccontextmanager
    async def opened(
        self,
        commit: Commit,
        base: Commit | None,
        setup: tuple[str, ...],
        hide_checkout: bool = False,
    ) -> AsyncIterator[Isolation]:
        """Checks out `commit`, and `base` in `$SDD_BASE`. What is written there is discarded."""
        if base:
            await self.base.begin_judge(base, setup)
        await self.checkout.begin_judge(commit, setup)
        try:
            own = self.checkout.isolation(hide_checkout)
            yield self._with_base(own, self.base.isolation(hide_checkout)) if base else own
        finally:
            empty_temp_folder(self.checkout.path, CONFINED_JUDGE)
            self.checkout.end_judge()
            if base:
                self.base.end_judge()

    async def run(
        self,
        command: str,
        commit: Commit,
        base: Commit | None,
        setup: tuple[str, ...],
        timeout: float | None = None,
        more: Isolation | None = None,
    ) -> Exited:
        """Runs a judge's command on a clean workbench, in the sandbox if the run has one."""
        async with self.opened(commit, base, setup, hide_checkout=True) as isolation:
            path = self.checkout.path
            command = self._repointed(command)
            isolation = isolation.plus(more or Isolation())
            return await self.shell.run(command, path, isolation, CONFINED_JUDGE, timeout)

    def _repointed(self, command: str) -> str:
        """The judge may name the user's checkout or its own copies, which hold other commits."""
        command = self.checkout.rewriter.text(command)
        homes = {"slot": self.checkout.home, "base": self.base.home}
        pool = self.checkout.home.parent
        on_any_worker = rf"/[^\s'\"=:;&|<>()]*/worktrees/[^/\s]+/{re.escape(pool.name)}"
        any_copy = rf"(?:{re.escape(str(pool))}|{on_any_worker})/(slot|base)-\d+\b"
        return re.sub(any_copy, lambda found: str(homes[found[1]]), command)

    def _with_base(self, own: Isolation, base: Isolation) -> Isolation:
        switch = self.base.home / "switch"
        write_switch(switch, self.base.path, inside=base.env, outside=own.env)
        env = {"SDD_BASE": str(self.base.path), "PATH": f"{switch}{os.pathsep}{own.env['PATH']}"}
        return own.plus(Isolation(env, base.writable, base.readable))
