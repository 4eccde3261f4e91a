"""sdd's levels of effort, as the vendors take them."""


def at_least_low(effort: str | None) -> str | None:
    """No current model of Anthropic's or OpenAI's takes `minimal`."""
    return "low" if effort == "minimal" else effort
