"""Helpers that format parts of ledger lines."""

from collections.abc import Sequence

from sdd.domain.findings import Finding
from sdd.domain.frozen import Commit
from sdd.domain.text import one_line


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
