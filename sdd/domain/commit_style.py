"""How sdd words the commits that it makes itself."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sdd.domain.text import one_line

PLAIN = "{Summary}"
CONVENTIONAL = "{type}: {summary}"
FIELDS = re.compile(r"\{(type|summary|Summary)\}")
SUBJECT_LIMIT = 72
_CONVENTIONAL_PREFIX = re.compile(
    r"(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^()]+\))?!?: (?=\S)"
)


@dataclass(frozen=True)
class CommitStyle:
    template: str = PLAIN

    @classmethod
    def of(cls, subjects: Sequence[str]) -> "CommitStyle":
        """The style that at least half of these subject lines have."""
        conventional = len(_types(subjects))
        return cls(CONVENTIONAL if conventional and 2 * conventional >= len(subjects) else PLAIN)

    def apply(self, type: str, message: str, limit: int = SUBJECT_LIMIT) -> str:
        """`message` with its first line in this style."""
        summary, newline, body = message.partition("\n")
        if self.template == PLAIN or not summary:
            return message
        if "{type}" in self.template and (own := _CONVENTIONAL_PREFIX.match(summary)):
            if self.template == CONVENTIONAL:
                return message
            type, summary = own[1], summary[own.end() :]
        # A name such as `API` or `GitHub` keeps its capitals.
        rest = summary.partition(" ")[0][1:]
        lowered = summary[0].lower() + summary[1:] if rest == rest.lower() else summary
        values = {"type": type, "summary": lowered, "Summary": summary}

        def filled(room: int | None) -> str:
            fitted = {name: one_line(text, room) for name, text in values.items()} | {"type": type}
            return one_line(FIELDS.sub(lambda field: fitted[field[1]], self.template))

        # Only the summary is shortened, because a hook may ask for the rest of the template.
        room = max(20, limit - len(filled(None)) + len(one_line(summary)))
        return filled(room).rstrip(":.") + newline + body


def type_of(subjects: Iterable[str], default: str) -> str:
    """The conventional type of one commit that replaces commits with these subjects."""
    types = _types(subjects)
    return "feat" if "feat" in types else next(iter(types), default)


def _types(subjects: Iterable[str]) -> list[str]:
    return [prefix[1] for prefix in map(_CONVENTIONAL_PREFIX.match, subjects) if prefix]
