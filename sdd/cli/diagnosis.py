"""Makes the checks that a run starts with, and goes on where a run would stop at the first."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeAlias

from platformdirs import user_cache_path

from sdd.backends.base import Options
from sdd.backends.logins import find_login
from sdd.backends.table import BackendName, load_backend
from sdd.cli.budget import budget_warning
from sdd.cli.settings import config_files, load_config
from sdd.domain.errors import SddError, UsageError
from sdd.domain.roles import RESULTS, RUN_ROLES
from sdd.effects.cast import Cast
from sdd.effects.checkouts.rule_files import TEMPLATES, RuleFiles
from sdd.effects.config import Config
from sdd.effects.git import Git
from sdd.effects.prompts import Prompts
from sdd.effects.repository import Repository, require_identity
from sdd.system.extras import require_extra
from sdd.system.files import require_room
from sdd.system.sandbox import Sandbox

Status: TypeAlias = Literal["ok", "warning", "problem"]


@dataclass
class Check:
    name: str
    status: Status
    """Only a problem keeps a run from starting."""
    detail: str
    """Unless all is well, it ends with the remedy."""


class _Doubt(UsageError):
    """Worth knowing, but no reason for a run not to start."""


class Diagnosis:
    def __init__(self, folder: Path, flags: dict[str, Any], try_checks: bool = False) -> None:
        self.checks: list[Check] = []
        self._root, self._flags = folder, flags
        self._repository: Repository | None = None
        self._config: Config | None = None

        if self._try("git", Git(folder).require_version):
            self._try("repository", self._find_repository)
            self._try("identity", self._identity)
        self._try("config", self._read_config)
        self._try("templates", self._templates)
        self._try("worktrees", _worktrees)
        if self._config:
            self._try_equipment(self._config)
        if try_checks and self._config:
            self._try_checks(self._config)

    @property
    def problems(self) -> list[Check]:
        return [check for check in self.checks if check.status == "problem"]

    def _try(self, name: str, probe: Callable[[], str], failure: Status = "problem") -> bool:
        try:
            check = Check(name, "ok", probe())
        except _Doubt as doubt:
            check = Check(name, "warning", str(doubt))
        except (SddError, OSError) as error:
            check = Check(name, failure, str(error))
        self.checks.append(check)
        return check.status == "ok"

    def _find_repository(self) -> str:
        try:
            self._repository = Repository.around(self._root)
        except UsageError as error:
            if any((folder / ".git").exists() for folder in (self._root, *self._root.parents)):
                raise  # there is one, and git refuses it
            raise _Doubt(str(error)) from error
        self._root = self._repository.root
        return str(self._root)

    def _identity(self) -> str:
        if self._repository:
            return self._repository.require_committer()
        return require_identity(Git(self._root))

    def _read_config(self) -> str:
        self._config = load_config(self._root, self._flags)
        files = ", ".join(str(path) for path in config_files(self._root) if path.exists())
        return files or "no config file; `sdd init` writes one"

    def _templates(self) -> str:
        overrides = self._root / TEMPLATES
        Prompts(
            self._root, RuleFiles(self._root).users_version(overrides)
        ).require_sound_overrides()
        return str(overrides) if overrides.is_dir() else "as shipped"

    def _try_checks(self, config: Config) -> None:
        from sdd.effects.checks.rehearsal import rehearse  # slow to import

        if not self._repository:
            self.checks.append(Check("checks", "problem", "there is no repository to try them in"))
            return
        try:
            self.checks += (Check(*row) for row in rehearse(self._repository, config))
        except SddError as error:
            self.checks.append(Check("checks", "problem", str(error)))

    def _try_equipment(self, config: Config) -> None:
        cast = Cast(config, RESULTS)
        # Workers have their own backends, and the other workflows' roles stop no `sdd run`.
        needed = Cast(config, RUN_ROLES).backends if config.engine == "local" else set()
        options = cast.options(self._root, Sandbox())
        for name in sorted(cast.backends):
            failure: Status = "problem" if name in needed else "warning"
            if self._try(f"backend {name}", partial(_backend, name, config, options), failure):
                self._try(f"credentials {name}", partial(_credentials, name, options), failure)
        self._try("sandbox", partial(_sandbox, cast, config), "problem" if needed else "warning")
        if config.budget is not None:
            self._try("budget", partial(_budget, self._repository, config))
        if config.engine == "temporal":
            self._try("temporal", partial(_extra, "temporal"))
        if config.notify:
            self._try("notify", partial(_extra, "notify"), "warning")


def _worktrees() -> str:
    cache = user_cache_path("sdd")
    existing = next(folder for folder in (cache, *cache.parents) if os.path.lexists(folder))
    remedy = "or point XDG_CACHE_HOME at another folder"
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise UsageError(f"{existing} is no folder that sdd can write; make it one, {remedy}")
    try:
        require_room(existing)
    except OSError as error:
        raise UsageError(f"the disk of {existing} is full; make room, {remedy}") from error
    return str(cache / "worktrees")


def _backend(name: BackendName, config: Config, options: Options) -> str:
    load_backend(name, options)
    if name == "command":
        return config.agent_command or ""
    cast = Cast(config, RESULTS)
    return ", ".join(dict.fromkeys(p.model for p in cast.players() if p.backend == name))


def _credentials(name: BackendName, options: Options) -> str:
    if login := find_login(name, options):
        return login
    raise _Doubt("only a request can tell; a login that is refused stops a run at once")


def _sandbox(cast: Cast, config: Config) -> str:
    sandbox = cast.find_sandbox()
    if sandbox.missing:
        raise _Doubt(sandbox.missing)
    if sandbox.program:
        return sandbox.program
    return "turned off" if config.sandbox == "off" else "not used with the command backend"


def _budget(repository: Repository | None, config: Config) -> str:
    Cast(config, RUN_ROLES).require_prices()
    if warning := budget_warning(repository, config):
        raise _Doubt(warning)
    return f"${config.budget:,.2f}"


def _extra(name: str) -> str:
    require_extra(name)
    return "installed; no server was contacted"
