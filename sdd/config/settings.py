"""Every setting, with its default, its flag and where it applies."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    PrivateAttr,
)

from sdd.backends.base import Backend
from sdd.backends.table import OBJECT, BackendName
from sdd.config.flags import Flag, Section
from sdd.domain.commit_style import FIELDS
from sdd.domain.roles import Role
from sdd.domain.run_options import RunOptions
from sdd.domain.text import parse_json
from sdd.domain.tiers import Tier, TierLimits
from sdd.domain.workflows import WorkflowName
from sdd.system.os_text import as_typed
from sdd.system.sandbox import DEFAULT_CACHES

KEPT_FOLDERS = ("node_modules", ".venv", "venv", "target", "vendor", ".gradle", ".tox", "_build")
TEST_PATHS = (
    *("test/*", "tests/*", "spec/*", "__tests__/*", "testdata/*", "__snapshots__/*", "conftest.py"),
    *("test_*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*", "tests.*"),
    *("*Test.*", "*Tests.*", "*Tests/*", "*.bats", "/test.*"),
)


def _commands(value: object) -> object:
    if not isinstance(value, str):
        return value
    return parse_json(value) if value.startswith(('["', "[]")) else [value] * bool(value.strip())


def _names(value: object) -> object:
    if isinstance(value, str) and not value.startswith("["):
        return [name.strip() for name in value.replace("\n", ",").split(",") if name.strip()]
    return _commands(value)


def _as_typed(value: object) -> object:
    return as_typed(value) if isinstance(value, str) else value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("give text without a NUL character")
    return text


def _with_summary(template: str) -> str:
    rest, fields = FIELDS.sub("", template), set(FIELDS.findall(template))
    if not fields - {"type"} or "{" in rest or "\n" in rest:
        raise ValueError("write one line with {summary} or {Summary}; the other field is {type}")
    return template


Text = Annotated[
    str, Field(pattern=r"\S"), BeforeValidator(_as_typed), AfterValidator(_without_nul)
]
CommitTemplate = Annotated[Text, AfterValidator(_with_summary)]
Commands = Annotated[tuple[Text, ...], BeforeValidator(_commands)]
Names = Annotated[tuple[Text, ...], BeforeValidator(_names)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
AgentCount = Annotated[int, Field(ge=1, le=16)]
Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class RoleConfig(Table):
    backend: BackendName | None = None
    model: Text | None = None
    effort: Effort | None = None


class Price(Table):
    """Dollars per million tokens."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None
    cache_write: Amount | None = None


class Applies(Enum):
    ON_WORKERS = auto()
    """On Temporal the client's value holds on every worker. Other settings are each machine's."""
    ON_WORKERS_IF_SET = auto()
    AS_PEJ_VARIABLE = auto()
    """`sdd plan` and `sdd auto` also read it from `PEJ_<NAME>`."""


_WORKERS, _PEJ = Applies.ON_WORKERS, Applies.AS_PEJ_VARIABLE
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
    ] = "anthropic"
    agent_command: Annotated[
        Text | None,
        Flag(
            "The program for --backend acp or command.",
            "CMD",
            section=Section.AGENTS,
            commands=(*_AGENTS, "worker"),
        ),
    ] = None
    provider: Literal["anthropic", "bedrock", "vertex", "foundry"] = "anthropic"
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
    ] = "opus"
    models: Annotated[dict[BackendName, dict[Tier, Text]], _WORKERS] = {}
    roles: Annotated[dict[Role, RoleConfig], _WORKERS] = {}
    planners: tuple[RoleConfig, ...] = ()
    researchers: tuple[RoleConfig, ...] = ()
    user_plugins: bool = False

    jobs: Annotated[
        int,
        Field(ge=1, le=256),
        Flag("Tasks at once.  [default: 1]", "N", ("--jobs", "-j"), commands=("run",)),
    ] = 1
    checks: Annotated[
        Commands,
        Flag("A command that must pass; repeatable.", "CMD", ("--check",), commands=_AGENTS),
    ] = ()
    setup: Commands = ()
    copy_files: Annotated[Names, Field(alias="copy")] = ()
    keep: Annotated[Names, _WORKERS] = KEPT_FOLDERS
    require_green: Annotated[
        bool, Flag("Exit 1 if a check never passed.", section=Section.STOPPING, commands=_WORKFLOWS)
    ] = False
    prove_tests: bool = True
    test_paths: Annotated[Names, _WORKERS] = TEST_PATHS

    budget: Annotated[
        Amount | None,
        Flag("Pause once this many dollars are spent.", "USD", commands=_WORKFLOWS),
        _WORKERS,
    ] = None
    prices: Annotated[dict[str, Price], _WORKERS] = {}
    max_turns: Annotated[PositiveInt, _WORKERS] = 200
    dispatch_timeout: Annotated[Positive, _WORKERS] = 3600
    check_timeout: Annotated[Positive, _WORKERS] = 1800
    command_timeout: Annotated[Positive, _WORKERS] = 600
    max_wait: Annotated[
        Amount,
        Flag(
            "Wait this long for a provider.",
            "SECONDS",
            section=Section.STOPPING,
            commands=_WORKFLOWS,
        ),
        _WORKERS,
    ] = 6 * 3600

    sandbox: Literal["auto", "on", "off"] = "auto"
    sandbox_caches: Names = DEFAULT_CACHES
    pass_env: Names = ()

    max_rounds: Annotated[
        PositiveInt, Flag("Rounds of work.  [default: 3]", "N", commands=("auto",)), _PEJ
    ] = 3
    plan_agents: Annotated[
        AgentCount, Flag("Planners at once; one merges.", "N", commands=_PLANNING), _PEJ
    ] = 1
    research_agents: Annotated[
        AgentCount, Flag("Researchers at once.", "N", commands=_PLANNING), _PEJ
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

    commit_template: Annotated[CommitTemplate | None, _WORKERS] = None
    tick_plan: bool = False

    notify: Commands = ()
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
    worker_timeout: Positive = 60

    _checks_by_source: dict[str, tuple[str, ...]] = PrivateAttr(default_factory=dict)
    _backend_object: Backend | None = PrivateAttr(default=None)

    @property
    def checks_by_source(self) -> dict[str, tuple[str, ...]]:
        """The checks that each file, variable or flag named. The last one won."""
        return self._checks_by_source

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
    def run_options(self) -> RunOptions:
        return RunOptions(
            limits=TierLimits.of(self.model, self.max_tier),
            **self.values_for(RunOptions.model_fields),
        )


def settings_that(applies: Applies) -> list[str]:
    return [name for name, field in Config.model_fields.items() if applies in field.metadata]
