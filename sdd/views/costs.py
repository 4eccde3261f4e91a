"""Adds up what the dispatches used."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from sdd.domain.attempts import Attempt
from sdd.domain.state import State
from sdd.domain.text import dollars as dollars


@dataclass
class Total:
    dispatches: int = 0
    input_tokens: int = 0
    """Includes the tokens read from and written to the cache."""
    cache_read_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    estimated: bool = False
    incomplete: bool = False

    def add(self, attempt: Attempt) -> None:
        self.dispatches += 1
        for usage in (spent.usage for spent in attempt.spent):
            cached = usage.cache_read_tokens + usage.cache_write_tokens
            self.input_tokens += usage.input_tokens + cached
            self.cache_read_tokens += usage.cache_read_tokens
            self.output_tokens += usage.output_tokens
            self.cost_usd = round(self.cost_usd + (usage.cost_usd or 0), 9)
        self.estimated |= attempt.is_estimated
        self.incomplete |= attempt.is_unpriced

    def cells(self) -> tuple[str, ...]:
        hits = f"{self.cache_read_tokens / self.input_tokens:.0%}" if self.input_tokens else "-"
        tokens = (f"{self.input_tokens:,}", hits, f"{self.output_tokens:,}")
        return (str(self.dispatches), *tokens, self.cost)

    @property
    def cost(self) -> str:
        return cell(self.cost_usd, self.estimated, self.incomplete)


HEADINGS = ("dispatches", "tokens in", "cache hits", "tokens out", "cost")


def by_role(state: State) -> dict[str, Total]:
    return _totals(state.usage.attempts, lambda attempt: attempt.began.role)


def by_task(state: State) -> dict[str, Total]:
    """Totals by task id. A batch counts under its first task, and other work under the empty id."""
    return _totals(state.usage.attempts, lambda attempt: next(iter(attempt.began.tasks), ""))


def _totals(attempts: Iterable[Attempt], name: Callable[[Attempt], str]) -> dict[str, Total]:
    totals: dict[str, Total] = {}
    for attempt in attempts:
        totals.setdefault(name(attempt), Total()).add(attempt)
    return totals


def cell(cost_usd: float, estimated: bool, incomplete: bool) -> str:
    """A cost for a table, in which usage that is missing never reads as free."""
    if incomplete:
        return f"at least {dollars(cost_usd)}" if cost_usd else "unknown"
    return f"about {dollars(cost_usd)}" if estimated else dollars(cost_usd)


def spend(state: State) -> str:
    meters = state.usage
    return dollars(meters.cost_usd) + caveats(meters.estimated, meters.unpriced)


def caveats(estimated: Collection[str], unpriced: Collection[str]) -> str:
    """What follows a cost that is not wholly measured, given the models concerned."""
    left_out = f", not counting {', '.join(sorted(unpriced))} (no price, or no usage reported)"
    return (" (estimated)" if estimated else "") + (left_out if unpriced else "")
