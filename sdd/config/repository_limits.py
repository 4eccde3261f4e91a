"""When a repository's config may give a setting without the user's trust."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sdd.backends.table import RUNS_A_PROGRAM
from sdd.domain.budget import default_budget
from sdd.domain.tiers import Tier, highest
from sdd.domain.usage import Usage

if TYPE_CHECKING:
    from sdd.config.values import Price, RoleConfig

_KINDS_OF_TOKEN = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


@dataclass(frozen=True)
class Free:
    """Marks a setting that a repository may give. One without this mark needs trust."""

    when: Callable[[Any, Any], bool] = lambda value, users: True
    """Gets the repository's value, and the user's own or the default."""


def is_off(value: bool, users: bool) -> bool:
    return not value


def is_subset(value: Iterable[str], users: Iterable[str]) -> bool:
    return set(value) <= set(users)


def is_stricter_sandbox(value: str, users: str) -> bool:
    return value == "on" or users == "off"


def is_no_higher_tier(value: Tier, users: Tier) -> bool:
    return highest(value, users) == users


def may_use_backends(named: set[str], users_default: str, users: set[str]) -> bool:
    """A user who has chosen a backend has chosen who gets their code."""
    return named.isdisjoint(RUNS_A_PROGRAM) and (named <= users or users_default == "anthropic")


def add_no_backend(entries: "Iterable[RoleConfig]", users: "Iterable[RoleConfig]") -> bool:
    """A fallback on another backend gets the code while nobody watches."""
    return {entry.backend for entry in entries} <= {None, *(entry.backend for entry in users)}


def is_lower_budget(value: float, users: float | None) -> bool:
    return value <= (default_budget(tasks=1) if users is None else users)


def are_no_cheaper(prices: Mapping[str, "Price"], users: Mapping[str, "Price"]) -> bool:
    """Than the user's price or the list price. If there is neither, it may be far too low."""
    from sdd.backends.prices import price as list_price

    for model, price in prices.items():
        for usage in (Usage.model_validate({kind: 1000}) for kind in _KINDS_OF_TOKEN):
            known = users[model].of(usage) if model in users else list_price(model, usage)
            if known is None or round(price.of(usage) - known, 9) < 0:
                return False
    return True
