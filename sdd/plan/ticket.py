"""Parses a ticket: its check commands and the number of its acceptance criteria."""

import re
from dataclasses import dataclass

from sdd.plan.checks import commands_in_fence
from sdd.plan.document import read_document, split_lines
from sdd.plan.fields import CODE_SPAN, LIST_ITEM

_TITLE = re.compile(r"\W*(?:\d+[.)] *)?\W*(mechanical checks?|acceptance criteria)", re.IGNORECASE)
_LABEL = re.compile(r"(\*\*|__).+\1:?|[^`.:]+:")
_BEFORE = re.compile(
    r"(?:|.*(?:[:(—–]| -|\b(?:run|running|with|via))"
    r"|(?:ensure|verify|check|confirm|make sure)(?: that)?)[*_ ]*",
    re.IGNORECASE,
)
_AFTER = re.compile(
    r"[*_]*(?:\)?\.?$| *[(:—–-]| (?:and|then) `|, `"
    r"| (?:must |should |still )?(?:pass|succeed|exits? (?:with )?(?:code )?0|is (?:green|clean)"
    r"|run|(?:reports?|finds?|shows?) (?:no|zero|0) ))",
    re.IGNORECASE,
)
_CONJUNCTION = re.compile(r",? (?:and|then) |, ")
_FILE_OR_ROUTE = re.compile(r"(?!\./)\S*(?:\.(?!sh$)\w+|/)|[A-Z]+ /.*")
# Here success is not exit code 0, so the evaluator has to read the outcome.
_EXPECTS_FAILURE = re.compile(
    r"\b(?:fails?|do not|don't|never|non-?zero|exits? (?:with )?(?:code |status )?[1-9]"
    r"|(?:is|be|back|up) empty|nothing|no (?:match|result|hit|output)\w*)\b",
    re.IGNORECASE,
)
_CLAUSE = re.compile(rf"(?:{CODE_SPAN.pattern}|[^;])+")


@dataclass(frozen=True)
class Ticket:
    commands: tuple[str, ...]
    criteria: int


def parse_ticket(text: str) -> Ticket:
    document = read_document(*split_lines(text), marks=[])
    levels = {heading.row: heading.level for heading in document.headings}
    commands: list[str] = []
    items = {"": 0, "mechanical": 0}
    section, depth = "", 0
    for row, line in enumerate(document.prose):
        item = LIST_ITEM.match(line)
        is_label = not item and _LABEL.fullmatch(line)
        if (row in levels or is_label) and (title := _TITLE.match(line)):
            section, depth = title[1].split()[0].lower(), levels.get(row, 7)
            items.setdefault(section, 0)
        elif levels.get(row, 8) <= depth or (depth == 7 and is_label and line[0] in "*_"):
            section, depth = "", 0
        elif section == "mechanical" and row in document.fences:
            commands += commands_in_fence(document, document.fences[row])
        elif item:
            items[section] += 1
            if section == "mechanical":
                for clause in _CLAUSE.finditer(line, item.end()):
                    commands += _commands(clause[0].strip())
    return Ticket(tuple(dict.fromkeys(commands)), items.get("acceptance", items[""]))


def _commands(item: str) -> list[str]:
    """The commands in a list item. A code span in mid-sentence is a name, not a command."""
    spans = list(CODE_SPAN.finditer(item))
    if not spans or _EXPECTS_FAILURE.search(CODE_SPAN.sub("", item)):
        return []
    first = spans[0]
    if not _BEFORE.fullmatch(item, 0, first.start()) or _FILE_OR_ROUTE.fullmatch(first[2].strip()):
        return []
    if " " not in first[2].strip() and not _AFTER.match(item, first.end()):
        return []
    taken = [first]
    for span in spans[1:]:
        if _CONJUNCTION.fullmatch(item, taken[-1].end(), span.start()):
            taken.append(span)
    return [span[2].strip() for span in taken]
