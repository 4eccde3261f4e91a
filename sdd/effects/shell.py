"""Runs the repository's own commands in the sandbox: checks, setup, hooks and reproductions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import which

from sdd.backends.table import backend_spec
from sdd.config.settings import Config
from sdd.config.values import RoleConfig
from sdd.system import processes
from sdd.system.ci_shell import ci_script
from sdd.system.environment import child_environment
from sdd.system.os_text import to_os
from sdd.system.rights import WRITER, Isolation, Rights
from sdd.system.sandbox import Sandbox
from sdd.system.secrets import unmask_command


@dataclass(frozen=True)
class Shell:
    config: Config
    sandbox: Sandbox

    @classmethod
    def for_run(cls, config: Config) -> "Shell":
        return cls(config, find_sandbox(config))

    @property
    def confines_agents(self) -> bool:
        """Whether the implementer's own commands run in the sandbox."""
        config = self.config
        agents = (config.roles.get("implementer", RoleConfig()), *config.fallback)
        specs = (backend_spec(a.backend or config.backend, config.agent_command) for a in agents)
        return self.sandbox.program is not None and all(spec.confined for spec in specs)

    async def run(
        self,
        command: str,
        checkout: Path,
        isolation: Isolation | None = None,
        rights: Rights = WRITER,
        timeout: float | None = None,
    ) -> processes.Exited:
        return await self.execute(shell_argv(command), checkout, isolation, rights, timeout)

    async def execute(
        self,
        argv: Sequence[str],
        checkout: Path,
        isolation: Isolation | None = None,
        rights: Rights = WRITER,
        timeout: float | None = None,
    ) -> processes.Exited:
        """`timeout` can only shorten `check_timeout`."""
        confined = self.sandbox.wrap(argv, checkout, rights, isolation=isolation)
        env = child_environment(self.config.pass_env) | dict(isolation.env if isolation else {})
        limit = min(timeout or math.inf, self.config.check_timeout)
        return await processes.run(confined, cwd=checkout, env=env, timeout=limit, supervised=True)

    async def attached(self, argv: Sequence[str], checkout: Path, isolation: Isolation) -> int:
        """As `execute`, but on sdd's own streams, and for as long as it takes."""
        confined = self.sandbox.wrap(argv, checkout, WRITER, isolation=isolation)
        env = child_environment(self.config.pass_env) | dict(isolation.env)
        async with processes.guarded(confined, cwd=checkout, env=env, supervised=True) as process:
            return await process.wait()


def find_sandbox(config: Config) -> Sandbox:
    """Raises UsageError if none works here and the user has not turned it off."""
    return Sandbox.find(config.sandbox, config.sandbox_caches, config.sandbox_allow)


def check_argv(command: str) -> list[str]:
    return shell_argv(ci_script(command) if which("bash") else command)


def shell_argv(command: str) -> list[str]:
    return [which("bash") or "sh", "-c", "--", to_os(unmask_command(command))]
