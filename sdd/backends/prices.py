"""What model calls cost at list price, from the tables that genai-prices ships."""

import re

from sdd.domain.usage import Usage

# Newer than those tables, and priced as their predecessors.
_PRICED_AS = {"claude-sonnet-5-6": "claude-sonnet-5-5", "claude-opus-5-6": "claude-opus-5-5"}
# Bedrock and gateways qualify the name: `us.anthropic.claude-x-v1:0`, `anthropic/claude-x`.
_CLAUDE = re.compile(r"(?:.*[./])?(claude-[\w-]+?)(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?")
_ONLY_HOSTED = re.compile(r"(?:.*[./])?(claude-|gemini-|gpt-\d|o\d)")


def price_if_hosted(model: str, usage: Usage) -> float:
    """Stands in for an unknown price. These families are always billed; others may be local."""
    return (price("claude-opus-5-6", usage) or 0) if _ONLY_HOSTED.match(model) else 0


def split_usage(all_input: int, output: int, cache_read: int, cache_write: int = 0) -> Usage:
    """For a server whose count of input includes the cached tokens, which have other prices."""
    return Usage(
        input_tokens=max(all_input - cache_read - cache_write, 0),
        output_tokens=output,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
    )


def price(model: str, usage: Usage) -> float | None:
    """US dollars, or None for an unknown model. Rates can rise with the size of a call's input,
    so `usage` should be that of one call."""
    import genai_prices  # slow to load

    tokens = genai_prices.Usage(
        input_tokens=usage.all_input_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=usage.hour_cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    plain = claude[1] if (claude := _CLAUDE.fullmatch(model)) else model
    names = (model, plain, _PRICED_AS.get(plain, plain))
    look_ups: list[tuple[str, str | None]] = [(name, None) for name in names]
    if "/" in model:
        look_ups.append((model, "openrouter"))
    for name, provider in look_ups:
        try:
            return float(genai_prices.calc_price(tokens, name, provider_id=provider).total_price)
        except LookupError:
            continue
    return None
