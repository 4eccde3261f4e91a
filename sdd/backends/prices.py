"""What model calls cost at list price, from the tables that genai-prices ships."""

import re

from sdd.domain.usage import Usage

# Newer than those tables, and priced as their predecessors.
_PRICED_AS = {"claude-sonnet-5-6": "claude-sonnet-5-5", "claude-opus-5-6": "claude-opus-5-5"}
# Bedrock and gateways qualify the name: `us.anthropic.claude-x-v1:0`, `anthropic/claude-x`.
_CLAUDE = re.compile(r"(?:.*[./])?(claude-[\w-]+?)(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?")


def price(model: str, usage: Usage) -> float | None:
    """US dollars, or None for an unknown model. Rates can rise with the size of a call's input,
    so `usage` should be that of one call."""
    import genai_prices  # slow to load

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=usage.hour_cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    plain = claude[1] if (claude := _CLAUDE.fullmatch(model)) else model
    look_ups = [(name, None) for name in (model, plain, _PRICED_AS.get(plain, plain))]
    for name, provider in (*look_ups, *[(model, "openrouter")] * ("/" in model)):
        try:
            return float(genai_prices.calc_price(tokens, name, provider_id=provider).total_price)
        except LookupError:
            continue
    return None
