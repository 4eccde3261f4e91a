"""The cost, turns and time of each dispatch, summed from the attempt facts."""

from dataclasses import dataclass, field

from sdd.domain.facts import (
    AttemptEnded,
    AttemptFact,
    AttemptStarted,
    Fact,
    Finished,
    Interrupted,
    UsageRecorded,
)


@dataclass
class Attempt:
    began: AttemptStarted
    began_at: float
    seen_at: float
    """The time of its latest fact, or of its end once it has ended."""
    ended: AttemptEnded | None = None
    spent: list[UsageRecorded] = field(default_factory=list)
    number: int = field(default=0, kw_only=True)
    """Its place among the run's attempts, from 1."""

    @property
    def cost_usd(self) -> float:
        return sum(spent.usage.cost_usd or 0 for spent in self.spent)

    @property
    def is_unpriced(self) -> bool:
        """Some usage has no price or was not reported, so it is missing from `cost_usd`."""
        return any(spent.usage.cost_usd is None for spent in self.spent)

    @property
    def is_estimated(self) -> bool:
        return any(s.usage.estimated and s.usage.cost_usd is not None for s in self.spent)

    @property
    def failed(self) -> bool:
        return self.ended is not None and self.ended.outcome == "failed"


@dataclass
class DispatchUsage:
    """The usage of one dispatch, over all its attempts and restarts."""

    attempts: list[Attempt] = field(default_factory=list)
    failures: int = 0
    waited: float = 0
    turns: int = 0
    """`turns` and `seconds` count from the last failure or move, so a restart resets no limit."""
    seconds: float = 0


@dataclass
class RunUsage:
    by_step: dict[tuple[str, str], DispatchUsage] = field(default_factory=dict)
    attempts: list[Attempt] = field(default_factory=list)
    cost_usd: float = 0
    unpriced: set[str] = field(default_factory=set)
    """Models whose use is missing from `cost_usd`."""
    estimated: set[str] = field(default_factory=set, kw_only=True)
    """Models whose use, or some of it, is in `cost_usd` as an estimate."""
    unended: dict[int, Attempt] = field(default_factory=dict, kw_only=True)
    """By number, the attempts that may still be at work."""

    def of(self, step: str, cache_key: str) -> DispatchUsage:
        if (step, cache_key) not in self.by_step:
            self.by_step[step, cache_key] = DispatchUsage()
        return self.by_step[step, cache_key]

    def cut_off_by(self, fact: Fact) -> list[Attempt]:
        """The attempts that have no end on record, and that this fact shows to be over."""
        if isinstance(fact, AttemptStarted):
            return [attempt for attempt in self.unended.values() if attempt.began.step == fact.step]
        ends_all = isinstance(fact, Finished) or (
            isinstance(fact, Interrupted) and not fact.goes_on
        )
        return list(self.unended.values()) if ends_all else []

    def cut_off(self, fact: Fact) -> None:
        for attempt in self.cut_off_by(fact):
            del self.unended[attempt.number]

    def apply(self, fact: AttemptFact, at: float) -> None:
        meter = self.of(fact.step, fact.cache_key)
        if isinstance(fact, AttemptStarted):
            self.cut_off(fact)
            new = Attempt(fact, at, at, number=len(self.attempts) + 1)
            self.unended[new.number] = new
            meter.attempts.append(new)
            self.attempts.append(new)
        attempt = meter.attempts[fact.attempt]
        if not attempt.ended:
            attempt.seen_at = at
        if isinstance(fact, UsageRecorded):
            attempt.spent.append(fact)
            meter.turns += fact.turns
            meter.seconds += fact.seconds
            meter.waited += fact.waited
            self.cost_usd += fact.usage.cost_usd or 0
            if fact.usage.cost_usd is None:
                self.unpriced.add(attempt.began.model)
            elif fact.usage.estimated:
                self.estimated.add(attempt.began.model)
        elif isinstance(fact, AttemptEnded):
            attempt.ended = fact
            self.unended.pop(attempt.number, None)
            if attempt.failed:
                meter.failures += 1
            if fact.outcome in ("failed", "moved"):
                meter.turns, meter.seconds = 0, 0
