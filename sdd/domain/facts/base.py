"""The base class of every fact."""

from sdd.domain.frozen import Tagged

KINDS: dict[str, type["Fact"]] = {}
"""Every kind of fact, by its tag."""


class Fact(Tagged, registry=KINDS):
    tasks: tuple[str, ...] = ()
    """The tasks that it is about; none means the whole run."""

    def lines(self) -> list[str]:
        return []
