"""Finds rules for all tasks that stand within the rows of the last one.

They stay part of that task too, so a wrong guess takes nothing from it.
"""

import re
from collections.abc import Iterator

from sdd.plans.document import RULE, Markdown
from sdd.plans.fields import LIST_ITEM
from sdd.plans.outline import TaskSpan

_RULES = (
    r"(?:important|notes?|nb|rules?|constraints?|guardrails?|guidelines?|conventions?|warning"
    r"|caution|remember|reminders?|requirements|(?:out of )?scope|non-goals|acceptance criteria"
    r"|success criteria|definition of done)"
)
_ALL = r"(?:(?:all|every|each)(?: of)?(?: the| these)? (?:task|step|phase)s?)\b"
_LABEL = re.compile(r"#+ +(.*)|\W{0,4}\*\*([^*]{1,80})\*\*|\W{0,4}(\w[\w ()-]{0,60}):(?: |$)")
_NAMES_RULES = re.compile(rf"\W*(?:\w+ ){{0,2}}{_RULES}\b", re.IGNORECASE)
_FOR_ALL = re.compile(
    rf"\W*(?:(?:global|general|overall|shared) {_RULES}\b"
    rf"|(?:\w+ ){{0,2}}{_RULES}\W+(?:\w+ ){{0,3}}?(?:for|to|in|across) {_ALL}"
    rf"|(?:\w+ ){{0,2}}{_RULES}\W+{_ALL}"
    rf"|(?:for|appl(?:y|ies) to|after|before) {_ALL}[*_]*[:,]|{_ALL} (?:must|should)\b)",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\W*(?:never|always|do not|don['’]t)\b", re.IGNORECASE)


def closing_rules(document: Markdown, entries: list[TaskSpan]) -> Iterator[tuple[range, str]]:
    """Yields the rows and the title of each."""
    *others, last = entries
    if not others:
        return
    apart = _set_apart(document, last)
    if apart is not None and any(_set_apart(document, other) is not None for other in others):
        apart = None  # it is how this plan writes a task
    usual = {_label(document.prose[row]) for other in others for row in other.rows[1:]} - {""}
    starts = [row for row in last.rows[1:] if _starts_part(document, row)]
    end = 0
    for row, following in zip(starts, [*starts[1:], last.rows.stop], strict=False):
        line = document.prose[row][:300]
        label = _label(line)
        is_rule = _NAMES_RULES.match(label) or _FORBIDS.match(line)
        is_apart = apart is not None and row >= apart and label not in usual
        if row >= end and (_FOR_ALL.match(line) or (is_apart and is_rule)):
            level = len(line) - len(line.lstrip("#"))
            end = min(last.rows.stop, document.section_end(row, level)) if level else following
            yield document.trimmed(row, end), label or "Rules"


def _label(line: str) -> str:
    found = None if LIST_ITEM.match(line) else _LABEL.match(line[:300])
    return found[found.lastindex or 0].strip(" :") if found else ""


def _starts_part(document: Markdown, row: int) -> bool:
    line = document.prose[row][:300]
    if not line or line[0] == " " or LIST_ITEM.match(line):
        return False
    opens = _FOR_ALL.match(line) or _FORBIDS.match(line)
    return bool(_label(line) or (opens and not document.lines[row - 1]))


def _set_apart(document: Markdown, entry: TaskSpan) -> int | None:
    """The row of a horizontal rule in a task, or of unindented text below a list item."""
    is_item = LIST_ITEM.match(document.prose[entry.rows.start])
    for row in entry.rows[1:]:
        if RULE.match(document.prose[row]) or (is_item and _starts_part(document, row)):
            return row
    return None
