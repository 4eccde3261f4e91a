"""Plans whose headings are numbered without the word "task": `### 1. Title`, `## M0`, `## P1`.

Documents number their chapters in the same way, so a series has to show that it is work.
"""

import re
from collections import defaultdict
from itertools import pairwise

from sdd.plan.document import Heading, Markdown
from sdd.plan.marks import BOX, Kind, Mark
from sdd.plan.model import Problem
from sdd.plan.outline import Outline, TaskSpan, sections
from sdd.plan.progress import CHECKBOX
from sdd.plan.topics import NOT_WORK, Topic, is_an_order, topic_of

# These may hold smaller tasks. The others are tasks whatever they hold.
_GROUPS = "m|p|ws|priority|part|day|week|workstream|track|epic|batch|tier"
_SINGLES = "us|wp|(?:user )?story|fix|bug|issue|change|feature|item|commit"
_NUMBER = r"\d{1,3}[a-z]?(?:[.-]\d{1,3}[a-z]?){0,3}"
_HEADING = re.compile(
    rf"(?P<before>(?:{BOX}|[\W_]){{0,8}}?)"
    rf"(?:(?P<word>(?i:{_GROUPS}|{_SINGLES})) #?(?P<label>{_NUMBER}|[A-Z])"
    rf"|(?P<id>(?P<code>[A-Z]{{1,4}})?-?{_NUMBER}|(?P<letter>[A-H])(?=[.)] )))"
    r"(?:\ufe0f?\u20e3|\\(?=\.))?(?=$|[\s:：、)*\]]|\.(?!\d))"
)
_WORK = (Topic.WORK, Topic.TASKS, Topic.NEXT, Topic.ORDER)


def read(document: Markdown) -> Outline | None:
    entries = sections(document, work_headings(document))
    if len(entries) < 2 or all(_is_checklist(document, entry) for entry in entries):
        return None
    return Outline("numbered headings", entries, guessed=True, problems=_doubts(document, entries))


def read_milestones(document: Markdown) -> Outline | None:
    """Headings such as `M1` and `US-001` outrank any list; plain numbers do not."""
    outline = read(document)
    is_plain = outline and any(e.mark.kind is Kind.NUMBERED_HEADING for e in outline.entries)
    return None if is_plain else outline


def work_headings(document: Markdown) -> list[Mark]:
    """The numbered headings that are work, none of them inside another."""
    series: dict[tuple[Heading | None, str], list[Mark]] = defaultdict(list)
    for heading in document.headings:
        if heading != document.title and (match := _HEADING.match(heading.text)):
            series[document.parents[heading], _family(match)].append(_mark(heading, match))
    found: dict[int, Mark] = {}
    for (parent, family), marks in series.items():
        if _is_work(document, marks, family, parent, bool(parent and parent.row in found)):
            named = marks[0].kind is not Kind.NUMBERED_HEADING
            found |= {m.row: m for m in marks if named or topic_of(m.title) not in NOT_WORK}
    ordered = [found[row] for row in sorted(found)]
    groups = {
        mark.row
        for mark, following in pairwise(ordered)
        if following.row < document.section_end(mark.row, mark.level)
        if mark.kind is Kind.GROUP_HEADING or topic_of(mark.title) in _WORK
    }
    tasks = found.keys() - groups
    return [
        mark
        for mark in ordered
        if mark.row in tasks and not any(h.row in tasks for h in document.above(mark.row)[1:])
    ]


def _family(match: re.Match[str]) -> str:
    return (match["word"] or match["code"] or ("letter" if match["letter"] else "")).lower()


def _mark(heading: Heading, match: re.Match[str]) -> Mark:
    kind = Kind.NUMBERED_HEADING
    if re.fullmatch(_GROUPS, _family(match)):
        kind = Kind.GROUP_HEADING
    elif re.fullmatch(_SINGLES, _family(match)):
        kind = Kind.STORY_HEADING
    label, after = (match["label"] or match["id"]).lstrip("-"), heading.text[match.end() :]
    return Mark(heading.row, kind, heading.level, label, match["before"], after)


def _is_work(
    document: Markdown, marks: list[Mark], family: str, parent: Heading | None, in_work: bool
) -> bool:
    topic = document.topic(parent.row) if parent else Topic.OTHER
    if topic in NOT_WORK:
        return False
    if marks[0].kind is not Kind.NUMBERED_HEADING or _are_orders(marks):
        return True
    if sum(topic_of(mark.title) in NOT_WORK for mark in marks) * 3 > len(marks):
        return False
    if parent and parent == document.title:
        return not family and re.search(r"(?i)\b(?:plan|tasks|to-?do)", parent.text) is not None
    return in_work or topic in _WORK


def _are_orders(marks: list[Mark]) -> bool:
    return sum(is_an_order(mark.title) for mark in marks) * 2 >= len(marks)


def _is_checklist(document: Markdown, entry: TaskSpan) -> bool:
    """Whether a heading such as `M0` only groups checkboxes, which are then the tasks."""
    lines = [line for row in entry.rows[1:] if (line := document.lines[row]) and line[0] != " "]
    boxes = sum(CHECKBOX.match(line) is not None for line in lines)
    return entry.mark.kind is Kind.GROUP_HEADING and boxes * 2 > len(lines)


def _doubts(document: Markdown, entries: list[TaskSpan]) -> tuple[Problem, ...]:
    marks = [entry.mark for entry in entries]
    parent = document.above(marks[0].row)[1:2]
    plain = all(mark.kind is Kind.NUMBERED_HEADING for mark in marks)
    if plain and parent == [document.title] and not _are_orders(marks):
        message = 'the numbered headings are taken as the tasks; to be sure, write "Task 1: …"'
        return (Problem("warning", marks[0].row + 1, message),)
    return ()
