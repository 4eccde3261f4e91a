"""Every setting, with its default. docs/reference.md describes them."""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    PrivateAttr,
)

from sdd.backends.table import BackendName
from sdd.domain.roles import Role
from sdd.domain.terms import FLOW_VERSION, Terms
from sdd.domain.text import parse_json
from sdd.domain.tiers import Ladder, Tier
from sdd.system.sandbox import DEFAULT_CACHES

KEPT_FOLDERS = ("node_modules", ".venv", "venv", "target", "vendor", ".gradle", ".tox", "_build")
TEST_PATHS = (
    *("test/*", "tests/*", "spec/*", "__tests__/*", "testdata/*", "__snapshots__/*", "conftest.py"),
    *("test_*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*", "tests.*"),
    *("*Test.*", "*Tests.*", "*Tests/*", "*.bats"),
)


def _commands(value: object) -> object:
    if not isinstance(value, str):
        return value
    return parse_json(value) if value.startswith(('["', "[]")) else [value] * bool(value.strip())


def _names(value: object) -> object:
    if isinstance(value, str) and not value.startswith("["):
        return [name.strip() for name in value.replace("\n", ",").split(",") if name.strip()]
    return _commands(value)


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("give text without a NUL character")
    return text


Text = Annotated[str, Field(pattern=r"\S"), AfterValidator(_without_nul)]
Commands = Annotated[tuple[Text, ...], BeforeValidator(_commands)]
Names = Annotated[tuple[Text, ...], BeforeValidator(_names)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Seat(Table):
    backend: BackendName | None = None
    model: Text | None = None
    effort: Effort | None = None


class Price(Table):
    """Dollars per million tokens."""

    input: Amount
    output: Amount


class Config(Table):
    backend: BackendName = "anthropic"
    agent_command: Text | None = None
    provider: Literal["anthropic", "bedrock", "vertex", "foundry"] = "anthropic"
    model: Text | None = None
    effort: Effort | None = None
    max_tier: Tier = "opus"
    models: dict[BackendName, dict[Tier, Text]] = {}
    roles: dict[Role, Seat] = {}
    planners: tuple[Seat, ...] = ()
    researchers: tuple[Seat, ...] = ()
    user_plugins: bool = False

    jobs: Annotated[int, Field(ge=1, le=256)] = 1
    checks: Commands = ()
    setup: Commands = ()
    copy_files: Annotated[Names, Field(alias="copy")] = ()
    keep: Names = KEPT_FOLDERS
    require_green: bool = False
    prove_tests: bool = True
    test_paths: Names = TEST_PATHS

    budget: Amount | None = None
    prices: dict[str, Price] = {}
    max_turns: PositiveInt = 200
    dispatch_timeout: Positive = 3600
    check_timeout: Positive = 1800
    command_timeout: Positive = 600
    max_wait: Amount = 6 * 3600

    sandbox: Literal["auto", "on", "off"] = "auto"
    sandbox_caches: Names = DEFAULT_CACHES
    pass_env: Names = ()

    max_rounds: PositiveInt = 3
    plan_agents: Annotated[int, Field(ge=1, le=16)] = 1
    research_agents: Annotated[int, Field(ge=1, le=16)] = 1
    research_sources: Names = ()

    notify: Commands = ()
    notify_command: Text | None = None

    engine: Literal["local", "temporal"] = "local"
    remote: Text | None = None
    task_queue: Text = "sdd"
    worker_timeout: Positive = 60

    _checks_by_source: dict[str, tuple[str, ...]] = PrivateAttr(default_factory=dict)

    @property
    def checks_by_source(self) -> dict[str, tuple[str, ...]]:
        """What each file, variable or flag said. The last one won."""
        return self._checks_by_source

    @property
    def terms(self) -> Terms:
        return Terms(
            ladder=Ladder.of(self.model, self.max_tier),
            jobs=self.jobs,
            checks=self.checks,
            setup=self.setup,
            prove_tests=self.prove_tests,
            require_green=self.require_green,
            flow_version=FLOW_VERSION,
        )
