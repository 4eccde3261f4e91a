"""Reads what a plan says about dependencies in one place: sentences, arrows or a table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from sdd.plans.document import Markdown
from sdd.plans.fields import LIST_ITEM, Name, find_fields
from sdd.plans.outline import Group, Outline
from sdd.plans.references import Index, Needs
from sdd.plans.topics import Topic, topic_of

_NEEDS = re.compile(
    r"(?<!not )(?<!n't )\b(?:depends?(?: (?:only )?(?:up)?on)?|blocked by|requires?|needs?"
    r"|after|waits? for)\b:?|←|<-+|依赖于?",
    re.IGNORECASE,
)
_PRECEDES = re.compile(r"(?<!not )\b(?:blocks?|before|precedes?|unblocks?)\b", re.IGNORECASE)
_ARROW = re.compile(r"[-=─]+[>▶►]|[→⟶⇒]")
# In a drawing, one line does not show all that a task needs.
_DRAWING = re.compile(r"[│┃┌┐└┘├┤┬┴┼╭╮╯╰↓↑↘↗▼]|^\s*[|\\/+v^]|[\\/+|]\s*$")
_LISTED = re.compile(r"([^:]*):[ *_]*+((?:none|no dep).*|(?:tasks?|and|T|[\d\W])++)", re.IGNORECASE)
_AFTER_SUBJECT = re.compile(r":| (?:must|should|can|all|both|each|only|also|is|are|runs?|comes?)\b")
_NODE_TEXT = re.compile(r"(?<=\d)\[[^\[\]]*\]")  # as in Mermaid's T1[Add the table]
_ASIDE = re.compile(r" ?\([^()]*\)")
_GROUP = re.compile(r"\b(?:phase|stage|milestone|chunk|wave|sprint|group|track|part)s?\b", re.I)
_NEEDS_COLUMN = re.compile(rf"\W*(?:{Name.DEPENDS.value}|needs)\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Statement:
    row: int
    tasks: list[int]
    needs: Needs
    of_group: bool
    """It speaks of a phase, and not of each task in it."""
    ambiguous: bool
    """An arrow to an earlier task may mean "comes before" or "depends on"."""


def find_statements(
    document: Markdown, outline: Outline, groups: list[Group], free: list[bool]
) -> list[Statement]:
    rows = _rows(document, outline, free)
    if not rows:
        return []
    index, count = Index(outline.entries, groups), len(outline.entries)
    grouped = any(group.members for group in groups)
    statements = []
    for row, subject, needed in _pairs(document, rows):
        named = Needs()
        index.read(subject := _ASIDE.sub("", subject).strip(), count, named, strict=True)
        of_group = grouped and len(named.positions) > 1 and _GROUP.search(subject) is not None
        for tasks in [named.positions] if of_group else ([at] for at in named.positions):
            index.read(needed.strip(" :"), tasks[0], needs := Needs(), strict=True)
            if needs != Needs():
                backwards = max(needs.positions, default=0) > max(tasks)
                ambiguous = backwards and _ARROW.search(document.lines[row]) is not None
                statements.append(Statement(row, tasks, needs, of_group, ambiguous))
    return statements


def _rows(document: Markdown, outline: Outline, free: list[bool]) -> list[int]:
    bodies = [
        range(heading.row + 1, document.section_end(heading.row, heading.level))
        for heading in document.headings
        if free[heading.row] and topic_of(heading.text) is Topic.DEPENDENCIES
    ]
    opening = find_fields(document, range(outline.entries[0].rows.start))
    bodies += [range(f.row, f.body.stop) for f in opening if f.name is Name.DEPENDS and not f.value]
    drawn = {
        row
        for rows in document.fences.values()
        if free[rows.start] and any(_DRAWING.search(document.lines[row]) for row in rows)
        for row in rows
    }
    return sorted({row for body in bodies for row in body if free[row]} - drawn)


def _pairs(document: Markdown, rows: list[int]) -> Iterator[tuple[int, str, str]]:
    """Yields a row, the words that name some tasks, and the words that name what they need."""
    column = None
    for row in rows:
        line = document.lines[row][:2000]
        line = (line[item.end() :] if (item := LIST_ITEM.match(line)) else line).strip()
        if line.endswith((",", " and", " on")):  # it is wrapped
            line = " ".join((line, *map(str.strip, document.lines[row + 1 : row + 2])))
        if not line.startswith("|"):
            column = None
            for clause in re.split(r";|\. (?=[A-Z])", "" if _DRAWING.search(line) else line):
                yield from ((row, *pair) for pair in _in_clause(clause))
            continue
        cells = line.strip("|").split("|")
        if column is None:
            column = next((at for at, c in enumerate(cells) if _NEEDS_COLUMN.fullmatch(c)), 0)
        elif 0 < column < len(cells):
            yield row, cells[0], cells[column]


def _in_clause(clause: str) -> Iterator[tuple[str, str]]:
    if needs := _NEEDS.search(clause):
        subject, needed = clause[: needs.start()], clause[needs.end() :]
        if not _PRECEDES.search(subject):
            yield _named_first(subject), needed
    elif len(chain := _ARROW.split(_NODE_TEXT.sub("", clause))) > 1:
        yield from ((later, _ASIDE.sub("", earlier)) for earlier, later in pairwise(chain))
    elif precedes := _PRECEDES.search(clause):
        yield clause[precedes.end() :], _named_first(clause[: precedes.start()])
    elif listed := _LISTED.fullmatch(clause):
        yield listed[1], listed[2]


def _named_first(words: str) -> str:
    """The tasks of "Task 3: mail, like Task 2," and of "Task 3 must be done"."""
    return _AFTER_SUBJECT.split(words)[0]
