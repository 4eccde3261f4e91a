"""Plain text layout. A rich table takes a second for a thousand rows; this takes milliseconds."""

from collections.abc import Iterable, Sequence

import click

from sdd.domain.text import one_line


def heading(text: str) -> str:
    return click.style(one_line(text), bold=True)


def section(title: str, items: Iterable[str]) -> list[str]:
    """Nothing, if there are no items."""
    bullets = [f"  - {one_line(item)}" for item in items]
    return ["", heading(title), *bullets] if bullets else []


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], numeric: int = 0) -> list[str]:
    """The last `numeric` columns are aligned to the right."""
    cells = [list(headings), *([one_line(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    first_number = len(headings) - numeric
    head, *body = (
        "  ".join(
            cell.rjust(width) if index >= first_number else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )
    return [click.style(head, dim=True), *body]


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )
