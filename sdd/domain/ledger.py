"""Helpers that format ledger lines, and lay them out in `progress.md`."""

import re
from collections.abc import Iterator, Sequence

from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit
from sdd.domain.text import one_line

DETAIL = "- "
"""Starts a line that gives times, models or costs. Markdown shows it as a list item."""
DECISION = "Decision "
"""Starts the line before a ruling."""
# The audit lays old entries out again, so this is part of the format and no library's to change.
_CODE_OR_MARKUP = re.compile(
    r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)"
    r"|(?P<markup>`|<\S|\]\(|\*|(?<![^\W_])_|~~|\S~|&#?\w+;|\\(?![a-zA-Z\d ]))"
)


def as_paragraphs(lines: Sequence[str]) -> Iterator[str]:
    """One entry's lines, with the blank lines that keep Markdown from running them together.

    An entry whose text Markdown would hide or change, such as `Vec<T>`, goes in a code block.
    Escaping it would change the stable lines.
    """
    if any(map(_has_markup, lines)) and not lines[0].startswith("# SDD"):
        yield from ("", "```text", *lines, "```")
        return
    for before, line in zip(("", *lines), lines, strict=False):
        in_table = line.startswith("|") and before.startswith("|")
        if not (in_table or before.startswith(DECISION) or line.startswith((DETAIL, "# SDD"))):
            yield ""
        yield line


def _has_markup(line: str) -> bool:
    return any(found["markup"] for found in _CODE_OR_MARKUP.finditer(line))


def field(text: str) -> str:
    """Formats `text` as one field of a dash-separated line."""
    return one_line(text).replace("—", "-") or "not stated"


def label_of(tasks: Sequence[str], otherwise: str = "Final review") -> str:
    if not tasks:
        return otherwise
    return f"{'Tasks' if len(tasks) > 1 else 'Task'} {', '.join(tasks)}"


def span(base: Commit, head: Commit) -> str:
    return f"commits {base[:7]}..{head[:7]}"


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def round_counts(addressed: int, still_open: Sequence[Finding]) -> str:
    counts = f"{addressed} addressed, {len(still_open)} open"
    names = "; ".join(field(finding.in_short) for finding in still_open)
    return f"{counts} — {names}" if still_open else counts
