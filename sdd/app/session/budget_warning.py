"""Says, before anything is spent, what the budget is and whether it can be enforced."""

from itertools import islice

from sdd.app.records.past_runs import past_runs
from sdd.config.settings import Config
from sdd.domain.attempts import Attempt
from sdd.domain.state import State
from sdd.domain.text import dollars
from sdd.domain.usage import Usage
from sdd.domain.workflows import RUN_ROLES
from sdd.effects.agents.model_router import ModelRouter, cost_of
from sdd.effects.agents.usage_meter import budget_of
from sdd.git.repository import Repository

_RUNS_READ = 5
_REMEDY = (
    "Have it put `cost_usd` in each reply's `usage`, or report tokens and give their price in "
    "the config's `prices`"
)
_ACP_MAY_STOP = (
    "with a budget, the run stops after the agent's first answer unless it reports its cost, or "
    "reports tokens whose price is in the config's `prices`"
)


def budget_line(state: State, config: Config, router: ModelRouter) -> str:
    line = f"Budget: {dollars(budget_of(state, config))}"
    if config.budget is not None:
        return line
    line += ", the default; --budget sets another"
    if unpriced := router.unpriced_models():
        return f"{line}. sdd cannot count what {', '.join(unpriced)} costs: it has no known price"
    if not all(router.spec(name).priced_by_sdd for name in router.backends):
        return f"{line}. sdd cannot count costs that the agent does not report"
    return line


def budget_warning(repository: Repository | None, config: Config) -> str:
    """Empty if there is no doubt. Only an earlier reply shows what an agent reports."""
    router = ModelRouter(config, RUN_ROLES)
    unpriced = {name for name in router.backends if not router.spec(name).priced_by_sdd}
    if config.budget is None or not unpriced:
        return ""
    last = _last_reply(repository, unpriced) if repository else None
    if unpriced == {"acp"}:  # it never counts missing usage as free, so the budget holds
        is_priced = _has_cost(last, config) if last else {*router.models("acp")} <= {*config.prices}
        return "" if is_priced else _ACP_MAY_STOP
    if last is None:
        return f"the budget cannot be enforced if the agent command reports no cost. {_REMEDY}"
    if _has_cost(last, config):
        return ""
    return (
        "the budget cannot be enforced: the agent command reported no cost when it last ran here. "
        + _REMEDY
    )


def _last_reply(repository: Repository, backends: set[str]) -> Attempt | None:
    for run in islice(past_runs(repository), _RUNS_READ):
        for attempt in reversed(run.state.usage.attempts):
            done = attempt.ended and attempt.ended.outcome == "done"
            if done and attempt.began.backend in backends:
                return attempt
    return None


def _has_cost(attempt: Attempt, config: Config) -> bool:
    model, usages = attempt.began.model, [spent.usage for spent in attempt.spent]
    if model in config.prices:  # with a price, a reply that has no usage is counted as $0
        return any(usage.replace(cost_usd=usage.cost_usd or None) != Usage() for usage in usages)
    return all(cost_of(config, model, usage) is not None for usage in usages)
