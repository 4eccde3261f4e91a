"""`sdd run --dry-run`: what a run would do, as far as can be told without a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sdd.config.settings import Config
from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.roles import ROLES, Role
from sdd.domain.state import State
from sdd.domain.task_graph import critical_path, time_with_jobs, why_waiting
from sdd.domain.tiers import Tier
from sdd.domain.workflows import RUN_ROLES
from sdd.effects.agents.model_router import ModelRouter
from sdd.effects.agents.usage_meter import budget_of
from sdd.flows.preflight import declared_checks
from sdd.flows.run import pending_groups
from sdd.flows.task import implementer_tier
from sdd.views.estimate import Estimate, estimate_of


@dataclass(frozen=True)
class DryRunTask:
    id: str
    title: str
    state: str
    after: list[str]
    model: str | None
    why: dict[str, str] = field(default_factory=dict)
    """For each of `after`: `dependency`, `plan order` or `shares FILE`."""


@dataclass(frozen=True)
class DryRun:
    state: str
    tasks: list[DryRunTask]
    critical_path: list[str]
    models: dict[str, str]
    checks: list[str]
    setup: list[str]
    preflight_done: bool
    estimate: Estimate = field(default_factory=Estimate)
    budget: float = 0
    lean: bool = False
    other_estimate: Estimate = field(default_factory=Estimate)
    """With `lean` the other way."""
    time_with_jobs: dict[int, float] = field(default_factory=dict)
    """By a number of jobs, the least share of the tasks' time with one job that they would take."""


def dry_run_of(
    state: State, config: Config, chosen: set[str] | None = None, past: Sequence[State] = ()
) -> DryRun:
    """Describes what a run would do. `state` must already contain the current plan."""
    groups, options = pending_groups(state, chosen), config.run_options
    group_of = {id: group for group in groups for id in group.ids}
    router = ModelRouter(config, RUN_ROLES)

    def model(role: Role, tier: Tier) -> str:
        return str(router.choice(role, options.limits.allow(tier), options.limits.model))

    def row(task: PlannedTask) -> DryRunTask:
        if not (group := group_of.get(task.id)):
            later = "skipped" if state.tasks.is_skipped(task) else "not chosen"
            done = "complete" if task.id in state.tasks.completed else later
            return DryRunTask(task.id, task.title, done, [], None)
        earlier = sorted(group.after, key=lambda g: g.tasks[0].line)
        why = {other.ids[0]: why_waiting(group, other) for other in earlier}
        implementer = model("implementer", implementer_tier(state, group))
        return DryRunTask(task.id, task.title, "pending", list(why), implementer, why)

    other_mode = config.model_copy(update={"lean": not config.lean})
    return DryRun(
        state="dry-run",
        tasks=list(map(row, state.plan.tasks)),
        critical_path=[group.ids[0] for group in critical_path(groups)],
        models={role: model(role, ROLES[role].tier) for role in RUN_ROLES},
        checks=list(declared_checks(state, options)),
        setup=list(options.setup or state.checks.setup),
        preflight_done=state.tasks.preflight is not None,
        estimate=estimate_of(state, config, chosen, past),
        budget=budget_of(state, config),
        lean=config.lean,
        other_estimate=estimate_of(state, other_mode, chosen, past),
        time_with_jobs=time_with_jobs(groups, config.jobs),
    )
