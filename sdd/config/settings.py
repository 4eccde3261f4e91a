"""Every setting, with its default, its flag and where it applies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PositiveInt, PrivateAttr

from sdd.backends.base import Backend
from sdd.backends.table import OBJECT, BackendName
from sdd.config import repository_limits as limits
from sdd.config.flags import Flag, Section
from sdd.config.repository_limits import Free
from sdd.config.values import (
    AgentCount,
    Amount,
    Commands,
    CommitTemplate,
    Effort,
    Names,
    Positive,
    Price,
    RoleConfig,
    Services,
    Table,
    Text,
)
from sdd.domain.frozen import Commit, digest
from sdd.domain.roles import Role
from sdd.domain.run_options import RunOptions
from sdd.domain.services import Service
from sdd.domain.tiers import Tier, TierLimits
from sdd.domain.workflows import WorkflowName
from sdd.system.sandbox import DEFAULT_CACHES
from sdd.system.secrets import mask_data, mask_model

KEPT_FOLDERS = ("node_modules", ".venv", "venv", "target", "vendor", ".gradle", ".tox", "_build")
TEST_PATHS = (
    *("test/*", "tests/*", "spec/*", "__tests__/*", "testdata/*", "__snapshots__/*", "conftest.py"),
    *("test_*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*", "tests.*"),
    *("*Test.*", "*Tests.*", "*Tests/*", "*.bats", "/test.*"),
)


@dataclass(frozen=True)
class Provenance:
    """Where a config's values come from."""

    sources: Mapping[str, Mapping[str, Any]]
    """What each file, variable and the command line said. A later one outranks an earlier."""
    rules_at: Commit | None = None
    """The commit whose config, templates and instructions count, if not the checkout's."""
    kept: tuple[str, ...] = ()
    """The keys whose values are an earlier command's."""
    queue_budget: float | None = None
    """What a queue's plans share. The budget is then what the others have left of it."""


class Applies(Enum):
    ON_WORKERS = auto()
    """On Temporal the client's value holds on every worker. Other settings are each machine's."""
    ON_WORKERS_IF_SET = auto()
    ON_RESUMES = auto()
    """A run keeps any value of it. Of other settings, it keeps those that need no trust."""
    AS_PEJ_VARIABLE = auto()
    """`sdd plan` and `sdd auto` also read it from `PEJ_<NAME>`."""


_WORKERS, _PEJ, _FREE = Applies.ON_WORKERS, Applies.AS_PEJ_VARIABLE, Free()
_KEPT = Applies.ON_RESUMES
_WORKFLOWS: tuple[str, ...] = get_args(WorkflowName)
_AGENTS, _PLANNING = (*_WORKFLOWS, "doctor"), ("plan", "auto")


class Config(Table):
    """`RunOptions` and a backend's `Options` take the settings that they have a field for."""

    backend: Annotated[
        BackendName,
        Flag(
            f"One of {', '.join(get_args(BackendName))}.  [default: anthropic]",
            "NAME",
            commands=(*_AGENTS, "worker"),
        ),
        Applies.ON_WORKERS_IF_SET,
        _PEJ,
        _FREE,
        _KEPT,
    ] = "anthropic"
    agent_command: Annotated[
        Text | None,
        Flag(
            "The program for --backend acp or command.",
            "CMD",
            section=Section.AGENTS,
            commands=(*_AGENTS, "worker"),
        ),
        _KEPT,
    ] = None
    provider: Annotated[Literal["anthropic", "bedrock", "vertex", "foundry"], _FREE] = "anthropic"
    model: Annotated[
        Text | None,
        Flag(
            "One model for every role; no escalation.",
            "TIER|ID",
            section=Section.AGENTS,
            commands=_AGENTS,
        ),
        _WORKERS,
        _PEJ,
        _FREE,
    ] = None
    effort: Annotated[
        Effort | None,
        Flag(
            "Reasoning effort, such as low or high.",
            "LEVEL",
            section=Section.AGENTS,
            commands=_AGENTS,
        ),
        _WORKERS,
        _PEJ,
        _FREE,
    ] = None
    max_tier: Annotated[
        Tier,
        Flag(
            "The highest tier to use: haiku, sonnet or opus.",
            "TIER",
            section=Section.AGENTS,
            commands=_WORKFLOWS,
        ),
        _WORKERS,
        Free(limits.is_no_higher_tier),
    ] = "opus"
    models: Annotated[dict[BackendName, dict[Tier, Text]], _WORKERS, _FREE] = {}
    roles: Annotated[dict[Role, RoleConfig], _WORKERS, _FREE, _KEPT] = {}
    planners: Annotated[tuple[RoleConfig, ...], _FREE, _KEPT] = ()
    researchers: Annotated[tuple[RoleConfig, ...], _FREE, _KEPT] = ()
    final_reviewers: Annotated[
        tuple[RoleConfig, ...], Field(max_length=16), _WORKERS, _FREE, _KEPT
    ] = ()
    fallback: Annotated[tuple[RoleConfig, ...], _WORKERS, Free(limits.add_no_backend), _KEPT] = ()
    user_plugins: Annotated[bool, Free(limits.is_off)] = False

    jobs: Annotated[
        int,
        Field(ge=1, le=256),
        Flag("Tasks at once.  [default: 1]", "N", ("--jobs", "-j"), commands=("run",)),
        _FREE,
    ] = 1
    lean: Annotated[
        bool,
        Flag(
            "Leave out most tasks' own reviews; the final review remains.",
            names=("--lean/--no-lean",),
            commands=("run",),
        ),
        _FREE,
    ] = False
    checks: Annotated[
        Commands,
        Flag("A command that must pass; repeatable.", "CMD", ("--check",), commands=_AGENTS),
        _FREE,
    ] = ()
    setup: Annotated[Commands, _FREE] = ()
    services: Annotated[Services, _WORKERS, _FREE] = {}
    checks_at_once: Annotated[int, Field(ge=1, le=4), _WORKERS, _FREE] = 4
    copy_files: Annotated[Names, Field(alias="copy"), _FREE] = ()
    keep: Annotated[Names, _WORKERS, _FREE] = KEPT_FOLDERS
    require_green: Annotated[
        bool,
        Flag(
            "Whether checks that fail before the run must pass too.  [default: they must]",
            names=("--require-green/--no-require-green",),
            section=Section.STOPPING,
            commands=_WORKFLOWS,
        ),
        _FREE,
    ] = True
    prove_tests: Annotated[bool, _FREE] = True
    test_paths: Annotated[Names, _WORKERS, _FREE] = TEST_PATHS

    budget: Annotated[
        Amount | None,
        Flag(
            "Pause at this many dollars.  [default: 25 + 15 a task; with no plan 40, auto 100]",
            "USD",
            commands=_WORKFLOWS,
        ),
        _WORKERS,
        Free(limits.is_lower_budget),
        _KEPT,
    ] = None
    prices: Annotated[dict[str, Price], _WORKERS, Free(limits.are_no_cheaper), _KEPT] = {}
    max_turns: Annotated[PositiveInt, _WORKERS, _FREE] = 200
    dispatch_timeout: Annotated[Positive, _WORKERS, _FREE] = 3600
    check_timeout: Annotated[Positive, _WORKERS, _FREE] = 1800
    command_timeout: Annotated[Positive, _WORKERS, _FREE] = 600
    max_wait: Annotated[
        Amount,
        Flag(
            "Wait this long for a provider.",
            "SECONDS",
            section=Section.STOPPING,
            commands=_WORKFLOWS,
        ),
        _WORKERS,
        _FREE,
    ] = 6 * 3600

    reset_settings: Annotated[
        bool,
        Flag(
            "Forget the settings that the run has kept.",
            section=Section.STOPPING,
            commands=_WORKFLOWS,
        ),
    ] = False

    sandbox: Annotated[Literal["auto", "on", "off"], Free(limits.is_stricter_sandbox)] = "auto"
    sandbox_caches: Annotated[Names, Free(limits.is_subset)] = DEFAULT_CACHES
    sandbox_allow: Annotated[Names, Free(limits.is_subset)] = ()
    pass_env: Annotated[Names, Free(limits.is_subset)] = ()

    max_rounds: Annotated[
        PositiveInt, Flag("Rounds of work.  [default: 3]", "N", commands=("auto",)), _PEJ, _FREE
    ] = 3
    plan_agents: Annotated[
        AgentCount, Flag("Planners at once; one merges.", "N", commands=_PLANNING), _PEJ, _FREE
    ] = 1
    research_agents: Annotated[
        AgentCount, Flag("Researchers at once.", "N", commands=_PLANNING), _PEJ, _FREE
    ] = 1
    research_sources: Annotated[
        Names,
        Flag(
            "A URL, git repository, file or PDF to study first; repeatable.",
            "SOURCE",
            ("--research",),
            commands=_PLANNING,
        ),
        _PEJ,
    ] = ()

    commit_template: Annotated[CommitTemplate | None, _WORKERS, _FREE] = None
    tick_plan: Annotated[bool, _FREE] = False

    notify: Annotated[Commands, Free(limits.is_subset)] = ()
    notify_command: Text | None = None

    engine: Annotated[
        Literal["local", "temporal"],
        Flag(
            "Where steps run: local (the default) or temporal.",
            "NAME",
            section=Section.TEMPORAL,
            commands=("run",),
        ),
    ] = "local"
    remote: Annotated[
        Text | None,
        Flag(
            "The git remote that Temporal's workers share.",
            "NAME|URL",
            section=Section.TEMPORAL,
            commands=("run", "worker"),
        ),
    ] = None
    task_queue: Annotated[
        Text,
        Flag(
            "The workers' queue.  [default: sdd]",
            "NAME",
            section=Section.TEMPORAL,
            commands=("run", "worker"),
        ),
    ] = "sdd"
    worker_timeout: Annotated[Positive, _FREE] = 60

    _provenance: Provenance = PrivateAttr(default=Provenance({}))
    _backend_object: Backend | None = PrivateAttr(default=None)

    @property
    def provenance(self) -> Provenance:
        return self._provenance

    def with_provenance(self, **changes: Any) -> "Config":
        config = self.model_copy()
        config._provenance = replace(self._provenance, **changes)
        return config

    @property
    def backend_object(self) -> Backend | None:
        return self._backend_object

    def with_backend_object(self, backend: Backend) -> "Config":
        config = self.model_copy(update={"backend": OBJECT})
        config._backend_object = backend
        return config

    def values_for(self, names: Iterable[str]) -> dict[str, Any]:
        """The settings that have one of these names."""
        return {name: getattr(self, name) for name in names if name in Config.model_fields}

    @property
    def declared_services(self) -> tuple[Service, ...]:
        return tuple(Service(name=name, **dict(table)) for name, table in self.services.items())

    @property
    def environment(self) -> str:
        """A digest of the settings that prepare and start the program."""
        services = [service.model_dump() for service in self.declared_services]
        return digest(mask_data([list(self.setup), list(self.copy_files), services]))

    @property
    def run_options(self) -> RunOptions:
        limits = TierLimits.of(self.model, self.max_tier)
        # Masked, so that a flow can compare its checks with those in the record.
        values = self.values_for(RunOptions.model_fields) | {"has_services": bool(self.services)}
        reviewers = len(self.final_reviewers) or 1
        return mask_model(RunOptions(limits=limits, final_reviewer_count=reviewers, **values))


FIELD_OF_KEY = {field.alias or name: name for name, field in Config.model_fields.items()}


def is_free(key: str, config: Config, users: Config) -> bool:
    """Whether a repository may give `key` the value that it has in `config`."""
    name = FIELD_OF_KEY[key]
    value, own = getattr(config, name), getattr(users, name)
    marks = Config.model_fields[name].metadata
    if value == own:
        return True
    users_backends = {backend for other in Config.model_fields for backend in _named(users, other)}
    if not limits.may_use_backends(_named(config, name), users.backend, users_backends):
        return False
    return any(mark.when(value, own) for mark in marks if isinstance(mark, Free))


def _named(config: Config, setting: str) -> set[str]:
    """The backends that a setting names."""
    value = getattr(config, setting)
    if setting == "backend":
        return {value}
    entries = value.values() if isinstance(value, dict) else value
    if not isinstance(entries, Iterable):
        return set()
    return {entry.backend for entry in entries if isinstance(entry, RoleConfig) and entry.backend}


def settings_that(applies: Applies) -> list[str]:
    return [name for name, field in Config.model_fields.items() if applies in field.metadata]
