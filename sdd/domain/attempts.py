"""The cost, turns and time of each dispatch, summed from the attempt facts."""

from dataclasses import dataclass, field

from sdd.domain.facts import AttemptEnded, AttemptFact, AttemptStarted, UsageRecorded


@dataclass
class Attempt:
    began: AttemptStarted
    began_at: float
    seen_at: float
    """The time of its latest fact, or of its end once it has ended."""
    ended: AttemptEnded | None = None
    spent: list[UsageRecorded] = field(default_factory=list)

    @property
    def cost_usd(self) -> float:
        return sum(spent.usage.cost_usd or 0 for spent in self.spent)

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
    """`turns` and `seconds` count from the last failure, so a restart does not reset the limits."""
    seconds: float = 0


@dataclass
class RunUsage:
    by_step: dict[tuple[str, str], DispatchUsage] = field(default_factory=dict)
    attempts: list[Attempt] = field(default_factory=list)
    cost_usd: float = 0
    unpriced: set[str] = field(default_factory=set)
    """Models whose use is missing from `cost_usd`."""

    def of(self, step: str, essence: str) -> DispatchUsage:
        if (step, essence) not in self.by_step:
            self.by_step[step, essence] = DispatchUsage()
        return self.by_step[step, essence]

    def apply(self, fact: AttemptFact, at: float) -> None:
        meter = self.of(fact.step, fact.essence)
        if isinstance(fact, AttemptStarted):
            meter.attempts.append(Attempt(fact, at, at))
            self.attempts.append(meter.attempts[-1])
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
        elif isinstance(fact, AttemptEnded):
            attempt.ended = fact
            if attempt.failed:
                meter.failures += 1
                meter.turns, meter.seconds = 0, 0
