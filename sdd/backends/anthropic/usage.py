"""What one reply is billed for."""

from collections.abc import Iterator
from typing import TypeAlias

from anthropic.types import beta

from sdd.backends.prices import price
from sdd.domain.usage import Usage

_Call: TypeAlias = (
    beta.BetaUsage
    | beta.BetaCompactionIterationUsage
    | beta.BetaMessageIterationUsage
    | beta.BetaFallbackMessageIterationUsage
)


def usage_per_call(totals: beta.BetaUsage, for_an_hour: bool) -> Iterator[Usage]:
    """The totals leave out compaction, and the attempts of models that declined."""
    steps = totals.iterations or []
    if not any(step.type == "fallback_message" for step in steps):
        yield _usage(totals, for_an_hour)
        yield from (_usage(step, for_an_hour) for step in steps if step.type == "compaction")
        return
    for step in steps:
        if step.type == "fallback_message":
            usage = _usage(step, for_an_hour)
            yield usage.replace(cost_usd=price(step.model, usage))
        elif step.type == "message" or step.type == "compaction":
            yield _usage(step, for_an_hour)


def _usage(call: _Call, for_an_hour: bool) -> Usage:
    written = call.cache_creation_input_tokens or 0
    # Some gateways leave out the split, and are taken to have done what was asked.
    split = call.cache_creation
    asked = written if for_an_hour else 0
    for_long = (split.ephemeral_1h_input_tokens or 0) if split else asked
    return Usage(
        input_tokens=call.input_tokens or 0,
        output_tokens=call.output_tokens or 0,
        cache_read_tokens=call.cache_read_input_tokens or 0,
        cache_write_tokens=written,
        hour_cache_write_tokens=min(for_long, written),
    )
