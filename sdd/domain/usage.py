"""The tokens and cost of model calls."""

from sdd.domain.frozen import Frozen


class Usage(Frozen):
    input_tokens: int = 0
    """Input that was neither read from the cache nor written to it."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    hour_cache_write_tokens: int = 0
    """Those of `cache_write_tokens` that are kept for an hour, which costs more."""
    cost_usd: float | None = None
    """None when the price is unknown, which is not the same as free."""
    unreported: bool = False
    """Stands for calls that the agent did not report, which no price can be applied to."""
    estimated: bool = False
    """The server reported no tokens, so sdd worked them out from the length of the text."""

    @property
    def all_input_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens
