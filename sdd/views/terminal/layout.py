"""Plain text layout. A rich table takes a second for a thousand rows; this takes milliseconds."""

import textwrap
from collections.abc import Iterable, Sequence

from sdd.domain.text import one_line

WIDTH = 100
_ANSI = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}


def styled(text: str, *styles: str) -> str:
    """Adds ANSI styles. The CLI strips them when the output is not a terminal."""
    return "".join(f"\x1b[{_ANSI[style]}m" for style in styles) + f"{text}\x1b[0m"


def heading(text: str) -> str:
    return styled(one_line(text), "bold")


def wrapped(text: str, margin: int = 0) -> list[str]:
    """Paths and options stay whole, so that they can be copied."""
    room = WIDTH - margin
    return textwrap.wrap(one_line(text), room, break_long_words=False, break_on_hyphens=False)


def section(title: str, items: Iterable[str]) -> list[str]:
    """A heading and a bullet list, or no lines if there are no items."""
    bullets = [f"  - {one_line(item)}" for item in items]
    return ["", heading(title), *bullets] if bullets else []


def labelled(label: str, *texts: str) -> list[str]:
    """Lines that start in one column, with the label before the first."""
    margins = [f"{label}:", *[""] * len(texts)]
    return [f"{margin:<8}{one_line(text)}" for margin, text in zip(margins, texts, strict=False)]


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
    return [styled(head, "dim"), *body]


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )
