"""How sdd words the commits that it makes itself."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

from sdd.domain.text import one_line

CommitType: TypeAlias = Literal["feat", "fix", "chore"]

PLAIN = "{Summary}"
CONVENTIONAL = "{type}: {summary}"
FIELDS = re.compile(r"\{(type|summary|Summary)\}")
_CONVENTIONAL_SUBJECT = re.compile(
    r"(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^()]+\))?!?: \S"
)


def template_of(subjects: Sequence[str]) -> str:
    """The template that fits most of a repository's recent subject lines."""
    conventional = sum(bool(_CONVENTIONAL_SUBJECT.match(subject)) for subject in subjects)
    return CONVENTIONAL if 2 * conventional > len(subjects) else PLAIN


def subject(template: str, type: CommitType, summary: str) -> str:
    # A name such as `API` or `GitHub` keeps its capitals.
    is_word = summary.partition(" ")[0][1:].islower()
    values = {
        "type": type,
        "summary": summary[:1].lower() + summary[1:] if is_word else summary,
        "Summary": summary,
    }
    return one_line(FIELDS.sub(lambda field: values[field[1]], template), 72).rstrip(":")
