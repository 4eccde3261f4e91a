"""What the rest of a run may cost, judged from past runs or else from the size of the plan."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import ceil
from statistics import fmean
from typing import Literal, NamedTuple, TypeAlias

from sdd.config.settings import Config
from sdd.domain.attempts import Attempt
from sdd.domain.roles import Role
from sdd.domain.state import State
from sdd.domain.usage import Usage
from sdd.domain.workflows import RUN_ROLES
from sdd.effects.agents.model_router import ModelChoice, ModelRouter, cost_of
from sdd.views.remaining import PlannedDispatch, remaining_items

Basis: TypeAlias = Literal["plan", "past runs"]

# Assumptions, not measurements: the fewest and most model calls in a dispatch, and their tokens.
_CALLS: dict[Role, tuple[int, int]] = {"implementer": (8, 40), "arbiter": (1, 6)}
_OTHER_ROLES_CALLS = (3, 15)
_PROMPT_TOKENS, _TOKENS_PER_PLAN_LINE = 5000, 12
_NEW_INPUT_PER_CALL, _OUTPUT_PER_CALL = 1500, 600


@dataclass(frozen=True)
class Estimate:
    dispatches: int = 0
    """If no review finds anything more."""
    low_usd: float | None = 0
    high_usd: float | None = 0
    """Both are None if a price is unknown."""
    high_dispatches: int = 0
    """With the fix rounds that `high_usd` allows for."""
    basis: list[Basis] = field(default_factory=list)
    unpriced_models: list[str] = field(default_factory=list)

    @classmethod
    def total(cls, parts: Collection["Estimate"]) -> "Estimate":
        unpriced = sorted({model for part in parts for model in part.unpriced_models})
        return cls(
            dispatches=sum(part.dispatches for part in parts),
            low_usd=None if unpriced else round(sum(part.low_usd or 0 for part in parts), 6),
            high_usd=None if unpriced else round(sum(part.high_usd or 0 for part in parts), 6),
            high_dispatches=sum(part.high_dispatches for part in parts),
            basis=sorted({basis for part in parts for basis in part.basis}),
            unpriced_models=unpriced,
        )


def estimate_of(
    state: State, config: Config, chosen: Collection[str] | None, past: Sequence[State]
) -> Estimate:
    history, limits = _History(past, config), config.run_options.limits
    router = ModelRouter(config, RUN_ROLES)

    @cache
    def of_dispatch(dispatch: PlannedDispatch, is_certain: bool) -> Estimate:
        choice = router.choice(
            dispatch.role, limits.allow(dispatch.tier), limits.model, dispatch.seat
        )
        cost = (
            history.cost(choice, dispatch.role)
            or _assumed_cost(config, choice.model, dispatch)
            or history.cost(choice, None)
        )
        if not cost:
            return Estimate(is_certain, None, None, 1, [], [choice.model])
        return Estimate(is_certain, cost.low * is_certain, cost.high, 1, [cost.basis])

    parts = []
    for item in remaining_items(state, config.run_options, chosen):
        parts += [of_dispatch(dispatch, True) for dispatch in item.dispatches]
        parts += [of_dispatch(dispatch, False) for dispatch in item.fix_round] * history.fix_rounds
    return Estimate.total(parts)


class _Cost(NamedTuple):
    low: float
    high: float
    basis: Basis


def _assumed_cost(config: Config, model: str, dispatch: PlannedDispatch) -> _Cost | None:
    prompt = _PROMPT_TOKENS + _TOKENS_PER_PLAN_LINE * dispatch.lines
    costs = []
    for calls in _CALLS.get(dispatch.role, _OTHER_ROLES_CALLS):
        # Each call reads the conversation so far from the cache, and adds to it.
        average_call = Usage(
            cache_read_tokens=(prompt * (calls - 1)) // calls + _NEW_INPUT_PER_CALL * calls // 2,
            cache_write_tokens=prompt // calls + _NEW_INPUT_PER_CALL,
            output_tokens=_OUTPUT_PER_CALL,
        )
        if (cost := cost_of(config, model, average_call)) is None:
            return None
        costs.append(cost * calls)
    return _Cost(costs[0], costs[1], "plan")


class _History:
    """What finished dispatches cost, by backend, model and role."""

    def __init__(self, past: Sequence[State], config: Config) -> None:
        self._costs = defaultdict[tuple[str, str, Role | None], list[float]](list)
        for attempts in _finished_dispatches(past):
            began = attempts[-1].began
            if (cost := _known_cost(config, attempts)) is not None:
                for role in (began.role, None):
                    self._costs[began.backend, began.model, role].append(cost)
        rounds = [passes[-1].loop.round for run in past for passes in run.work.passes.values()]
        self.fix_rounds = max(1, ceil(fmean(rounds or [0])))
        """How many to allow each work item."""

    def cost(self, choice: ModelChoice, role: Role | None) -> _Cost | None:
        """From the mean of the cheaper half to that of the dearer. No role means any role."""
        if not (costs := sorted(self._costs[choice.backend, choice.model, role])):
            return None
        half, margin = ceil(len(costs) / 2), 1 + 1 / len(costs)  # few dispatches say little
        return _Cost(fmean(costs[:half]) / margin, fmean(costs[-half:]) * margin, "past runs")


def _finished_dispatches(past: Iterable[State]) -> Iterator[list[Attempt]]:
    for run in past:
        for dispatch in run.usage.by_step.values():
            if any(a.ended and a.ended.outcome == "done" for a in dispatch.attempts):
                yield dispatch.attempts


def _known_cost(config: Config, attempts: Sequence[Attempt]) -> float | None:
    """None also if the agent reported nothing, which a journal may hold as $0."""
    spent = [(a.began.model, spent.usage) for a in attempts for spent in a.spent]
    costs = [cost_of(config, model, usage) for model, usage in spent]
    reported = any(usage.cost_usd or usage.input_tokens + usage.output_tokens for _, usage in spent)
    return sum(filter(None, costs)) if reported and None not in costs else None
