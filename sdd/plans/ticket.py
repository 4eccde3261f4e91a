"""Parses a ticket: its check commands and its acceptance criteria."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from sdd.plans.checks import commands_in_fence
from sdd.plans.document import Markdown, read_document, split_lines
from sdd.plans.fields import CODE_SPAN, LIST_ITEM
from sdd.plans.ticket_markup import as_markdown

_TITLE = re.compile(r"\W*(?:\d+[.)] *)?\W*(mechanical checks?|acceptance criteria)", re.IGNORECASE)
_AFTER_TITLE = re.compile(r"[*_ ]*(?::[*_ ]*(?P<text>.*))?")
_OTHER_PART = re.compile(
    r"(?:steps to|description|notes?|expected|actual|background|context|example|workaround)",
    re.IGNORECASE,
)
# The lists of a bug report are not criteria.
_BUG_REPORT = re.compile(r"\W*(?:(?:steps |how )?to reproduce|repro|environment)", re.IGNORECASE)
_THEN = re.compile(r"\W*(?:Then\b|THEN\b|(?i:given\b.*\bthen\b))")
_STEP = re.compile(r"\W*(?:scenario|given|when|then|and|but)\b", re.IGNORECASE)
_NEW_SCENARIO = re.compile(r"\W*(?:Scenario|Given)\b")
_PLACEHOLDER = re.compile(r"[\W_]*+(?:tb[dc]|todo|n/?a|none|no response)?[\W_]*", re.IGNORECASE)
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
# A search exits 1 when it finds nothing, however the item words that.
_SEARCH = re.compile(r"(?:^|[|&;] *)(?:git )?(?:[efzp]?grep|rg|ag|ack) [^|]*$")
_FINDS_NONE = re.compile(r"\b(?:0|zero|no|none|not|empty|silent)\b|n['’]t\b", re.IGNORECASE)
_EXITS_0 = re.compile(r"\bexit\w* (?:with )?(?:code |status )?`?0", re.IGNORECASE)
_CLAUSE = re.compile(rf"(?:{CODE_SPAN.pattern}|[^;])+")


@dataclass(frozen=True)
class Ticket:
    commands: tuple[str, ...]
    criteria: tuple[str, ...]


def parse_ticket(text: str) -> Ticket:
    document = read_document(*split_lines(as_markdown(text)), marks=[])
    commands: list[str] = []
    found: dict[str, list[str]] = {"": [], "mechanical": []}
    for row, section, line in _sections(document):
        lines = found.setdefault(section, [])
        if section == "mechanical" and row in document.fences:
            commands += commands_in_fence(document, document.fences[row])
        elif section == "mechanical":
            commands += _commands_in_line(line)
        else:  # a scenario is often fenced or indented
            lines.append(line or (document.lines[row] if _STEP.match(document.lines[row]) else ""))
    stated = found.get("acceptance")
    criteria = _listed(found[""]) if stated is None else _listed(stated) or _in_prose(stated)
    return Ticket(tuple(dict.fromkeys(commands)), tuple(criteria))


def _sections(document: Markdown) -> Iterator[tuple[int, str, str]]:
    """Yields each row, the first word of its list's title, and its text without that title."""
    levels = {heading.row: heading.level for heading in document.headings}
    section, depth = "", 0
    for row, line in enumerate(document.prose):
        is_label = not LIST_ITEM.match(line) and _LABEL.fullmatch(line)
        title = _TITLE.match(line)
        rest = _AFTER_TITLE.fullmatch(line, title.end()) if title else None
        if title and (row in levels or is_label or (rest and not LIST_ITEM.match(line))):
            section, depth = title[1].split()[0].lower(), levels.get(row, 7)
            line = (rest["text"] or "") if rest else ""
        elif (row in levels or is_label) and _BUG_REPORT.match(line):
            section, depth = "report", levels.get(row, 7)
        elif levels.get(row, 8) <= depth or (depth == 7 and is_label and _ends_label(line)):
            section, depth = "", 0
        yield row, section, "" if row in levels else line


def _ends_label(line: str) -> bool:
    """`Lint:` divides a list of checks; `Notes:` starts something else."""
    return line[0] in "*_" or _OTHER_PART.match(line) is not None


def _listed(lines: list[str]) -> list[str]:
    """List items and scenarios, each with its wrapped lines, then the rows of tables."""
    passages: list[str] = []
    for before, line in zip(["", *lines], lines, strict=False):
        if not before or LIST_ITEM.match(line) or _NEW_SCENARIO.match(line):
            passages.append(line)
        elif not line.startswith("|"):
            passages[-1] += f"\n{line}"
    listed = [p for p in passages if LIST_ITEM.match(p) or any(map(_THEN.match, p.split("\n")))]
    texts = (LIST_ITEM.sub("", p, count=1) if LIST_ITEM.match(p) else p for p in listed)
    return [" ".join(text.split()) for text in texts if text.strip()] + list(_table_rows(lines))


def _table_rows(lines: list[str]) -> Iterator[str]:
    header: list[str] = []
    for line, below in zip(lines, [*lines[1:], ""], strict=False):
        if not line.startswith("|") or not line.strip("|-: "):
            continue
        cells = [cell.strip() for cell in re.split(r"(?<!\\)\|+", line.strip("| "))]
        if line.startswith("||") or (below.startswith("|") and not below.strip("|-: ")):
            header = cells
        else:
            named = zip_longest(header[: len(cells)], cells, fillvalue="")
            yield "; ".join(f"{name}: {cell}" if name else cell for name, cell in named)


def _in_prose(lines: list[str]) -> list[str]:
    """Each paragraph."""
    text = "\n".join("" if _PLACEHOLDER.fullmatch(line) else line for line in lines)
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n") if paragraph.strip()]


def _commands_in_line(line: str) -> list[str]:
    if item := LIST_ITEM.match(line):
        clauses = _CLAUSE.finditer(line, item.end())
        return [command for clause in clauses for command in _commands(clause[0].strip())]
    return _commands(line.strip()) if CODE_SPAN.fullmatch(line.strip()) else []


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
    outcome = _EXITS_0.sub("", item[: first.start()] + item[first.end() :])
    if _SEARCH.search(re.sub(r"'[^']*'|\"[^\"]*\"", "x", first[2])) and _FINDS_NONE.search(outcome):
        return []
    taken = [first]
    for span in spans[1:]:
        if _CONJUNCTION.fullmatch(item, taken[-1].end(), span.start()):
            taken.append(span)
    return [span[2].strip() for span in taken]
