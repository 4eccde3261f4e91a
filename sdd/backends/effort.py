"""sdd's levels of effort, as the vendors take them."""

from collections.abc import Collection

_LEVELS = ("minimal", "low", "medium", "high", "xhigh", "max")


def at_least_low(effort: str | None) -> str | None:
    """No current model of Anthropic's or OpenAI's takes `minimal`."""
    return "low" if effort == "minimal" else effort


def nearest_effort(effort: str, offered: Collection[str]) -> str | None:
    """The closest of the levels that a model offers, and the higher of two that are as close."""
    known = [level for level in reversed(_LEVELS) if level in offered]
    wanted = _LEVELS.index(effort)
    return min(known, key=lambda level: abs(_LEVELS.index(level) - wanted), default=None)
