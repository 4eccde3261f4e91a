"""Runs the user's own commands: checks and setup."""

from dataclasses import dataclass
from pathlib import Path
from shutil import which

from sdd.effects.config import Config
from sdd.system import processes
from sdd.system.environment import child_environment
from sdd.system.rights import EDITOR
from sdd.system.sandbox import Sandbox


@dataclass(frozen=True)
class Shell:
    config: Config
    sandbox: Sandbox

    async def run(self, command: str, checkout: Path) -> processes.Exited:
        argv = self.sandbox.wrap([which("bash") or "sh", "-c", "--", command], checkout, EDITOR)
        env = child_environment(self.config.pass_env)
        return await processes.run(argv, cwd=checkout, env=env, timeout=self.config.check_timeout)

    async def set_up(self, commands: tuple[str, ...], checkout: Path) -> str:
        """What went wrong, if anything did."""
        for command in commands:
            if (done := await self.run(command, checkout)).code != 0:
                how = "timed out" if done.code is None else f"failed with exit code {done.code}"
                return f"the setup command `{command}` {how}: {done.output.strip()[-1000:]}"
        return ""
