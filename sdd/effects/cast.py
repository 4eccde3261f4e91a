"""Who plays each role: the backend, the model and the effort."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sdd.backends.base import Backend, Options
from sdd.backends.table import DEFAULT_MODELS, BackendName, load_backend
from sdd.domain.errors import UsageError
from sdd.domain.roles import Role
from sdd.domain.tiers import TIERS, Ladder, Tier
from sdd.domain.usage import Usage
from sdd.effects.config import Config, Seat
from sdd.system.sandbox import Sandbox


@dataclass(frozen=True)
class Player:
    backend: BackendName
    tier: Tier
    model: str
    effort: str | None


class Cast:
    def __init__(self, config: Config, roles: Iterable[Role]) -> None:
        self._config = config
        self._seats = [(role, seat) for role in roles for seat in range(len(self._own(role)) or 1)]
        self.backends = {self.player(role, "sonnet", None, n).backend for role, n in self._seats}

    def player(self, role: Role, tier: Tier, model: str | None = None, seat: int = 0) -> Player:
        config, own = self._config, self._own(role)
        choices = [own[seat % len(own)]] if own else []
        choices.append(config.roles.get(role, Seat()))
        backend = next((c.backend for c in choices if c.backend), config.backend)
        effort = next((c.effort for c in choices if c.effort), config.effort)
        if not config.model and (chosen := next((c.model for c in choices if c.model), None)):
            ladder = Ladder.of(chosen, config.max_tier)
            tier, model = tier if ladder.model else ladder.allow(tier), ladder.model
        models = DEFAULT_MODELS[backend] | config.models.get(backend, {})
        return Player(backend, tier, model or models[tier], effort)

    def _own(self, role: Role) -> tuple[Seat, ...]:
        seats = {"planner": self._config.planners, "researcher": self._config.researchers}
        return seats.get(role, ())

    def find_sandbox(self) -> Sandbox:
        """A command runs unconfined, so confining its checks alone would protect nothing."""
        if self.backends == {"command"} and self._config.sandbox != "on":
            return Sandbox()
        return Sandbox.find(self._config.sandbox, self._config.sandbox_caches)

    def options(self, state: Path, sandbox: Sandbox) -> Options:
        config = self._config
        return Options(
            state=state,
            sandbox=sandbox,
            agent_command=config.agent_command,
            pass_env=config.pass_env,
            provider=config.provider,
            user_plugins=config.user_plugins,
            command_timeout=config.command_timeout,
        )

    def load(self, state: Path, sandbox: Sandbox) -> dict[BackendName, Backend]:
        options = self.options(state, sandbox)
        backends = {name: load_backend(name, options) for name in sorted(self.backends)}
        if self._config.budget is not None:
            self.require_prices()
        return backends

    def players(self) -> Iterator[Player]:
        """Everybody who may be called on, at any tier."""
        ladder = self._config.terms.ladder
        for tier in TIERS:
            for role, seat in self._seats:
                yield self.player(role, ladder.allow(tier), ladder.model, seat)

    def require_prices(self) -> None:
        priced_by_sdd = (player.model for player in self.players() if player.backend != "command")
        for model in dict.fromkeys(priced_by_sdd):
            if cost_of(self._config, model, Usage(input_tokens=1)) is None:
                raise no_price(model)


def cost_of(config: Config, model: str, usage: Usage) -> float | None:
    taken = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
    if usage.cost_usd is not None and not taken + usage.output_tokens:
        return usage.cost_usd  # a price per token cannot replace it
    if own := config.prices.get(model):
        return (taken * own.input + usage.output_tokens * own.output) / 1e6
    if usage.cost_usd is not None or not taken + usage.output_tokens:
        return usage.cost_usd
    from sdd.backends.prices import price

    return price(model, usage)


def no_price(model: str) -> UsageError:
    return UsageError(
        f"a budget is set, but the price of {model} is not known. Drop the budget, or give "
        f'dollars per million tokens in the config: prices."{model}" = {{ input = 2, output = 10 }}'
    )
