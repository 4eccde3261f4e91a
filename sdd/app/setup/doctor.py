"""`sdd doctor`: makes every check that a run starts with, and lists all that fail."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, TypeAlias

from platformdirs import user_cache_path

from sdd.app.caller import Caller
from sdd.app.session.budget_warning import budget_warning
from sdd.backends.base import Options
from sdd.backends.table import OBJECT, BackendName, find_login, load_backend
from sdd.config.flags import Flag
from sdd.config.loading import config_files
from sdd.config.rule_files import TEMPLATES, RuleFiles
from sdd.config.settings import Config
from sdd.config.values import RoleConfig
from sdd.domain.errors import SddError, UsageError
from sdd.domain.roles import RESULTS
from sdd.domain.workflows import RUN_ROLES
from sdd.effects.agents.model_router import ModelRouter
from sdd.effects.agents.prompts import Prompts
from sdd.effects.shell import find_sandbox
from sdd.git.command import Git
from sdd.git.repository import Repository, find_root, require_identity
from sdd.system.extras import require_extra
from sdd.system.files import require_room
from sdd.system.sandbox import Sandbox, landlock
from sdd.system.secrets import mask

CheckStatus: TypeAlias = Literal["ok", "warning", "problem"]


@dataclass
class DoctorCheck:
    name: str
    status: CheckStatus
    """Only a problem keeps a run from starting."""
    detail: str
    """Unless all is well, it ends with the remedy."""


@dataclass(frozen=True)
class DoctorResult:
    ok: bool
    """No check found a problem, so a run could start."""
    checks: list[DoctorCheck]


def doctor(
    caller: Caller,
    try_checks: Annotated[
        bool, Flag("Try setup, services, checks and hooks in a copy.", names=("--checks",))
    ] = False,
) -> DoctorResult:
    diagnosis = Diagnosis(caller, try_checks or bool(caller.settings.get("checks")))
    checks = [replace(check, detail=mask(check.detail)) for check in diagnosis.checks]
    return DoctorResult(not diagnosis.problems, checks)


class _Warning(UsageError):
    """Worth knowing, but no reason for a run not to start."""


class Diagnosis:
    def __init__(self, caller: Caller, try_checks: bool = False) -> None:
        self.checks: list[DoctorCheck] = []
        self._caller, self._root = caller, caller.cwd.absolute()
        self._repository: Repository | None = None
        self._config: Config | None = None

        if self._try("git", Git(self._root).require_version):
            self._try("repository", self._find_repository)
            self._try("identity", self._identity)
        self._try("config", self._read_config)
        self._try("templates", self._templates)
        self._try("worktrees", _worktrees)
        if self._config:
            self._try_runtime(self._config)
        if try_checks and self._config:
            self._try_checks(self._config)

    @property
    def problems(self) -> list[DoctorCheck]:
        return [check for check in self.checks if check.status == "problem"]

    def _try(self, name: str, probe: Callable[[], str], failure: CheckStatus = "problem") -> bool:
        try:
            check = DoctorCheck(name, "ok", probe())
        except _Warning as warning:
            check = DoctorCheck(name, "warning", str(warning))
        except (SddError, OSError) as error:
            check = DoctorCheck(name, failure, str(error))
        self.checks.append(check)
        return check.status == "ok"

    def _find_repository(self) -> str:
        try:
            self._repository = Repository.around(self._root)
        except UsageError as error:
            if find_root(self._root):
                raise  # there is one, and git refuses it
            raise _Warning(str(error)) from error
        self._root = self._repository.root
        return str(self._root)

    def _identity(self) -> str:
        if self._repository:
            return self._repository.require_committer()
        return require_identity(Git(self._root))

    def _read_config(self) -> str:
        self._config = self._caller.config(root=self._root)
        files = ", ".join(str(path) for path in config_files(self._root) if path.exists())
        return files or "no config file; `sdd init` writes one"

    def _templates(self) -> str:
        overrides = self._root / TEMPLATES
        Prompts(
            self._root, RuleFiles(self._root).users_version(overrides)
        ).require_sound_overrides()
        return str(overrides) if overrides.is_dir() else "as shipped"

    def _try_checks(self, config: Config) -> None:
        from sdd.app.setup.doctor_checks import try_checks  # slow to import

        if not self._repository:
            self.checks.append(
                DoctorCheck("checks", "problem", "there is no repository to try them in")
            )
            return
        try:
            self.checks += (DoctorCheck(*row) for row in try_checks(self._caller, config))
        except SddError as error:
            self.checks.append(DoctorCheck("checks", "problem", str(error)))

    def _try_runtime(self, config: Config) -> None:
        own = config.model_copy(update={"fallback": ()})
        router = ModelRouter(own, RESULTS)
        # Workers have their own backends, and the other workflows' roles stop no `sdd run`.
        needed = ModelRouter(config, RUN_ROLES).backends if config.engine == "local" else set()
        options = router.options(self._root, Sandbox(), self._caller.cwd)
        for name in sorted(router.backends):
            failure: CheckStatus = "problem" if name in needed else "warning"
            if self._try(f"backend {name}", partial(_backend, name, own, options), failure):
                self._try(f"credentials {name}", partial(_credentials, name, options), failure)
            if warning := router.spec(name).warning:
                self.checks.append(DoctorCheck(f"rules {name}", "warning", warning))
        failure = "problem" if needed else "warning"
        for number, entry in enumerate(config.fallback, 1):
            self._try(f"fallback {number}", partial(_fallback, entry, config, options), failure)
        self._try("sandbox", partial(_sandbox, config), failure)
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
    router = ModelRouter(config, RESULTS)
    if not router.spec(name).priced_by_sdd:  # the models are the user's own program's affair
        return "an object" if name == OBJECT else config.agent_command or name
    return ", ".join(router.models(name))


def _fallback(entry: RoleConfig, config: Config, options: Options) -> str:
    router = ModelRouter(config.model_copy(update={"fallback": (entry,)}), RESULTS)
    name = entry.backend or config.backend
    options = router.options(options.state, options.sandbox, options.cwd)
    load_backend(name, options)
    login = find_login(name, options) or "a login that only a request can try"
    models = dict.fromkeys(router.stand_in(entry, own).model for own in router.own_choices())
    return f"{', '.join(models)} on {name}, with {login}"


def _credentials(name: BackendName, options: Options) -> str:
    if login := find_login(name, options):
        return login
    raise _Warning("only a request can tell; a login that is refused stops a run at once")


def _sandbox(config: Config) -> str:
    sandbox = find_sandbox(config)
    if reason := sandbox.fallback_because:
        gaps = "; ".join(landlock.gaps())
        raise _Warning(f"Landlock, under which {gaps}. It is used because {reason}")
    return sandbox.program or "turned off"


def _budget(repository: Repository | None, config: Config) -> str:
    ModelRouter(config, RUN_ROLES).require_prices()
    if warning := budget_warning(repository, config):
        raise _Warning(warning)
    return f"${config.budget:,.2f}"


def _extra(name: str) -> str:
    require_extra(name)
    return "installed; no server was contacted"
