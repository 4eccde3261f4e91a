"""Model tiers, and the user's limits on them."""

from typing import Literal, TypeAlias

from sdd.domain.frozen import Frozen

Tier: TypeAlias = Literal["haiku", "sonnet", "opus"]
TIERS: tuple[Tier, ...] = ("haiku", "sonnet", "opus")


def highest(*tiers: Tier) -> Tier:
    return max(tiers, key=TIERS.index)


def above(tier: Tier) -> Tier:
    return TIERS[min(TIERS.index(tier) + 1, len(TIERS) - 1)]


class TierLimits(Frozen):
    """Turns the tier that a rule asks for into the one that the user allows."""

    ceiling: Tier = "opus"
    fixed: Tier | None = None
    model: str | None = None
    """A model id to use instead of the fixed tier's default model."""

    @classmethod
    def of(cls, model: str | None, ceiling: Tier) -> "TierLimits":
        if model is None or model in TIERS:
            return cls.model_validate({"ceiling": ceiling, "fixed": model})
        return cls(ceiling=ceiling, fixed="sonnet", model=model)

    def allow(self, tier: Tier) -> Tier:
        return min(self.fixed or tier, self.ceiling, key=TIERS.index)
