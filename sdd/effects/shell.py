"""Runs the repository's own commands in the sandbox: checks, setup and commit hooks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import which

from sdd.effects.config import Config, Seat
from sdd.system import processes
from sdd.system.environment import child_environment
from sdd.system.isolation import Isolation
from sdd.system.rights import EDITOR
from sdd.system.sandbox import Sandbox


@dataclass(frozen=True)
class Shell:
    config: Config
    sandbox: Sandbox

    @property
    def confines_agents(self) -> bool:
        """The `command` backend's program runs outside the sandbox."""
        backend = (self.config.roles.get("implementer") or Seat()).backend or self.config.backend
        return self.sandbox.program is not None and backend != "command"

    async def run(
        self, command: str, checkout: Path, isolation: Isolation | None = None
    ) -> processes.Exited:
        return await self.execute(shell_argv(command), checkout, isolation)

    async def execute(
        self, argv: Sequence[str], checkout: Path, isolation: Isolation | None = None
    ) -> processes.Exited:
        confined = self.sandbox.wrap(argv, checkout, EDITOR, isolation=isolation)
        env = child_environment(self.config.pass_env) | dict(isolation.env if isolation else {})
        return await processes.run(
            confined, cwd=checkout, env=env, timeout=self.config.check_timeout
        )


def shell_argv(command: str) -> list[str]:
    return [which("bash") or "sh", "-c", "--", command]
