"""Chooses each role's backend, model and effort, and prices its usage."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path

from sdd.backends.base import Backend, Options
from sdd.backends.table import BackendName, BackendSpec, backend_spec, find_login, load_backend
from sdd.config.settings import Config
from sdd.config.values import RoleConfig
from sdd.domain.errors import UsageError
from sdd.domain.roles import ROLES, TIER_CHOOSERS, Role
from sdd.domain.tiers import TIERS, Tier, TierLimits, highest
from sdd.domain.usage import Usage
from sdd.system.sandbox import Sandbox

DROP_THE_BUDGET = "Drop the budget (on a resume, add --reset-settings)"


@dataclass(frozen=True)
class ModelChoice:
    backend: BackendName
    tier: Tier
    model: str
    effort: str | None

    def __str__(self) -> str:
        return f"{self.model} ({self.backend})"


class ModelRouter:
    def __init__(self, config: Config, roles: Iterable[Role]) -> None:
        self._config, self.rules_at = config, config.provenance.rules_at
        self._role_indexes = [
            (role, index) for role in roles for index in range(len(self._agent_configs(role)) or 1)
        ]
        self._own_backends = {
            self.choice(role, "sonnet", None, n).backend for role, n in self._role_indexes
        }
        fallbacks = {entry.backend or config.backend for entry in config.fallback}
        self.backends = self._own_backends | fallbacks

    def choice(
        self, role: Role, tier: Tier, model: str | None = None, seat: int = 0
    ) -> ModelChoice:
        config, choices = self._config, self._role_configs(role, seat)
        backend = next((c.backend for c in choices if c.backend), config.backend)
        effort = next((c.effort for c in choices if c.effort), config.effort or ROLES[role].effort)
        if not config.model and (chosen := next((c.model for c in choices if c.model), None)):
            limits = TierLimits.of(chosen, config.max_tier)
            tier, model = tier if limits.model else limits.allow(tier), limits.model
        return ModelChoice(backend, tier, model or self._tiers(backend)[tier], effort)

    def with_fallbacks(self, own: ModelChoice) -> tuple[ModelChoice, ...]:
        """`own`, and then each entry of `fallback` that comes to another model."""
        choices = {(own.backend, own.model): own}
        for entry in self._config.fallback:
            choice = self.stand_in(entry, own)
            choices.setdefault((choice.backend, choice.model), choice)
        return tuple(choices.values())

    def stand_in(self, entry: RoleConfig, own: ModelChoice) -> ModelChoice:
        backend, effort = entry.backend or self._config.backend, entry.effort or own.effort
        models = self._tiers(backend)
        # A tier's model counts as that tier, so that `max_tier` holds for it too.
        named = (tier for tier in TIERS if entry.model in (tier, models[tier]))
        if not (tier := next(named, None)) and entry.model:
            return ModelChoice(backend, own.tier, entry.model, effort)
        tier = TierLimits(ceiling=self._config.max_tier).allow(tier or own.tier)
        return ModelChoice(backend, tier, models[tier], effort)

    def _tiers(self, backend: BackendName) -> dict[Tier, str]:
        return {**self.spec(backend).models, **self._config.models.get(backend, {})}

    def spec(self, backend: BackendName) -> BackendSpec:
        return backend_spec(backend, self._config.agent_command)

    def models(self, backend: BackendName) -> tuple[str, ...]:
        """Every model that a run could ask of that backend."""
        return tuple(dict.fromkeys(c.model for c in self.choices() if c.backend == backend))

    def overridden_models(self) -> list[str]:
        """Each model of a role's own that `model` replaces, as `MODEL for ROLE`."""
        overridden = []
        for role, seat in self._role_indexes if self._config.model else ():
            own = next((c.model for c in self._role_configs(role, seat) if c.model), None)
            if own and own != self._config.model:
                overridden.append(f"{own} for the {role}")
        return list(dict.fromkeys(overridden))

    def _role_configs(self, role: Role, seat: int) -> list[RoleConfig]:
        """The more particular one comes first."""
        agents, own = self._agent_configs(role), self._config.roles.get(role, RoleConfig())
        return [agents[seat % len(agents)], own] if agents else [own]

    def _agent_configs(self, role: Role) -> tuple[RoleConfig, ...]:
        setting = ROLES[role].agents_setting
        return getattr(self._config, setting) if setting else ()

    def options(self, state: Path, sandbox: Sandbox, cwd: Path) -> Options:
        settings = self._config.values_for(field.name for field in fields(Options))
        settings["sandbox"] = sandbox  # replaces the setting with the sandbox that was found
        settings["models_in_use"] = {name: self.models(name) for name in self.backends}
        settings["reads_instructions"] = not self.rules_at
        return Options(state, cwd=cwd, backend_object=self._config.backend_object, **settings)

    def load(self, options: Options) -> dict[BackendName, Backend]:
        backends = {}
        for name in sorted(self.backends):
            try:
                backends[name] = load_backend(name, options)
                if len(self.backends) > 1:  # or one would spend before another's dispatch fails
                    find_login(name, options)
            except UsageError as error:
                if name in self._own_backends:
                    raise
                raise UsageError(f"the fallback {name} could not run: {error}") from error
        if self._config.budget is not None:
            self.require_prices()
        return backends

    def own_choices(self) -> Iterator[ModelChoice]:
        """Every choice that a run could make while no provider fails."""
        return (choice for _, choice in self._choices_by_role())

    def choices(self) -> Iterator[ModelChoice]:
        """Every choice that a run could make."""
        return (choice for own in self.own_choices() for choice in self.with_fallbacks(own))

    def first_user(self, backend: BackendName, model: str) -> str:
        """The first role whose own model this is, or else "fallback"."""
        pairs = self._choices_by_role()
        return next((r for r, c in pairs if (c.backend, c.model) == (backend, model)), "fallback")

    def _choices_by_role(self) -> Iterator[tuple[Role, ModelChoice]]:
        limits = self._config.run_options.limits
        tasks_get_tiers = any(role in TIER_CHOOSERS for role, _ in self._role_indexes)
        for tier in TIERS:
            for role, index in self._role_indexes:
                spec = ROLES[role]
                if highest(tier, spec.tier) == tier or (spec.follows_task and tasks_get_tiers):
                    yield role, self.choice(role, limits.allow(tier), limits.model, index)

    def unpriced_models(self) -> list[str]:
        """Those that sdd would have to price, and cannot."""
        priced_by_sdd = (c.model for c in self.choices() if self.spec(c.backend).priced_by_sdd)
        token = Usage(input_tokens=1)
        return [m for m in dict.fromkeys(priced_by_sdd) if cost_of(self._config, m, token) is None]

    def require_prices(self) -> None:
        if unpriced := self.unpriced_models():
            raise no_price(unpriced[0])


def cost_of(config: Config, model: str, usage: Usage) -> float | None:
    if usage.unreported:
        return None
    has_tokens = usage.all_input_tokens + usage.output_tokens > 0
    if usage.cost_usd is not None and not has_tokens:
        return usage.cost_usd  # a price per token cannot replace it
    if configured := config.prices.get(model):
        return configured.of(usage)
    if usage.cost_usd is not None or not has_tokens:
        return usage.cost_usd
    from sdd.backends.prices import price

    return price(model, usage)


def no_price(model: str) -> UsageError:
    return UsageError(
        f"a budget is set, but the price of {model} is not known. {DROP_THE_BUDGET}, or give "
        f'dollars per million tokens in the config: prices."{model}" = {{ input = 2, output = 10 }}'
    )
