"""Helpers that format ledger lines, and lay them out in `progress.md`."""

from collections.abc import Iterator, Sequence

from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit
from sdd.domain.text import one_line

DETAIL = "- "
"""Starts a line that gives times, models or costs. Markdown shows it as a list item."""
DECISION = "Decision "
"""Starts the line before a ruling."""


def as_paragraphs(lines: Sequence[str]) -> Iterator[str]:
    """One entry's lines, with the blank lines that keep Markdown from running them together."""
    for before, line in zip(("", *lines), lines, strict=False):
        in_table = line.startswith("|") and before.startswith("|")
        if not (in_table or before.startswith(DECISION) or line.startswith((DETAIL, "# SDD"))):
            yield ""
        yield line


def field(text: str) -> str:
    """Formats `text` as one field of a dash-separated line."""
    return one_line(text).replace("—", "-") or "not stated"


def span(base: Commit, head: Commit) -> str:
    return f"commits {base[:7]}..{head[:7]}"


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def round_counts(addressed: int, still_open: Sequence[Finding]) -> str:
    counts = f"{addressed} addressed, {len(still_open)} open"
    names = "; ".join(field(finding.in_short) for finding in still_open)
    return f"{counts} — {names}" if still_open else counts
