"""Rewrites a ticket from a tracker as Markdown, only so that its two lists can be found."""

import csv
import io
import re
import unicodedata

from sdd.plans.document import split_lines

_JIRA = re.compile(r"^ *h[1-6]\. |^ *\{(?:code|noformat)\b", re.MULTILINE)
_JIRA_TO_MARKDOWN = (
    (r"^ *(?:[#*]+|-) +", "- "),
    *((rf"^ *h{level}\. +", "#" * level + " ") for level in range(1, 7)),
    (r"\{\{(.{1,2000}?)\}\}", r"`\1`"),
)
_JIRA_CODE = re.compile(
    r"\{(code|noformat)(?::(?:language=)?(\w+)(?=[|}]))?[^}\n]*\}(.*?)(?:\{\1\}|\Z)", re.DOTALL
)
_TITLE_COLUMN = re.compile(r"summary|title|name|subject|issue key", re.IGNORECASE)


def as_markdown(text: str) -> str:
    return _from_export(text) or _from_jira(text)


def _from_jira(text: str) -> str:
    if not _JIRA.search(text := "\n".join(split_lines(text)[1])):
        return text
    parts, end = list[str](), 0
    for code in _JIRA_CODE.finditer(text):
        fence = f"\n```{code[2] or ''}\n{code[3].strip()}\n```\n"
        parts += (_from_jira_prose(text[end : code.start()]), fence)
        end = code.end()
    return "".join((*parts, _from_jira_prose(text[end:])))


def _from_jira_prose(text: str) -> str:
    for pattern, replacement in _JIRA_TO_MARKDOWN:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def _from_export(text: str) -> str | None:
    """Each cell of a CSV export becomes a section under the name of its column."""
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [row for row in reader if sum(bool(cell.strip()) for cell in row) > 1]
        except csv.Error:
            continue
        for at, header in enumerate(rows[:5]):
            if any(_TITLE_COLUMN.fullmatch(name.strip()) for name in header) and rows[at + 1 :]:
                cells = (pair for row in rows[at + 1 :] for pair in zip(header, row, strict=False))
                return "\n\n".join(_section(name, cell) for name, cell in cells)
    return None


def _section(column: str, cell: str) -> str:
    name = re.sub(
        r"(?i)^custom field ?\((.*)\)$", r"\1", unicodedata.normalize("NFKC", column).strip()
    )
    return f"# {name}\n\n{_from_jira(cell)}"
