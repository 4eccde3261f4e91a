"""Plans whose headings are numbered without the word "task": `### 1. Title`, `## M0`, `## P1`.

Documents number their chapters in the same way, so a series has to show that it is work.
"""

import re
from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise

from sdd.plans.document import Heading, Markdown
from sdd.plans.marks import BOX, Kind, Mark
from sdd.plans.model import Problem
from sdd.plans.outline import Outline, TaskSpan, sections
from sdd.plans.progress import CHECKBOX
from sdd.plans.topics import NOT_WORK, Topic, is_an_order, topic_of

# These may hold smaller tasks. The others are tasks whatever they hold.
_GROUPS = "m|p|ws|priority|part|day|week|workstream|track|epic|batch|tier"
_SINGLES = "us|wp|(?:user )?story|fix|bug|issue|change|feature|item|commit"
_NUMBER = r"\d{1,3}[a-z]?(?:[.-]\d{1,3}[a-z]?){0,3}(?:[.-][A-Z])?"
_HEADING = re.compile(
    rf"(?P<before>(?:{BOX}|[\W_]){{0,8}}?)"
    rf"(?:(?P<word>(?i:{_GROUPS}|{_SINGLES})) #?(?P<label>{_NUMBER}|[A-Z])"
    rf"|(?P<id>(?P<code>[A-Z]{{1,4}})?-?{_NUMBER}|(?P<letter>[A-H])(?=[.)] )))"
    r"(?:\ufe0f?\u20e3|\\(?=\.))?(?=$|[\s:：、)*\]]|\.(?!\d))"
)
_WORK = (Topic.WORK, Topic.TASKS, Topic.NEXT, Topic.ORDER)
_NAMES_A_PLAN = re.compile(r"\b(?:plan|tasks|to-?do)", re.IGNORECASE)


@dataclass(frozen=True)
class Series:
    parent: Heading | None
    family: str
    """What stands before the numbers: `m`, `story` or nothing."""
    marks: list[Mark]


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


def find_series(document: Markdown) -> list[Series]:
    """All numbered headings, by their parent and their style, except those among remarks."""
    found: dict[tuple[Heading | None, str], Series] = {}
    for heading in document.headings:
        if heading != document.title and (match := _HEADING.match(heading.text)):
            parent, family = key = document.parents[heading], _family(match)
            found.setdefault(key, Series(parent, family, [])).marks.append(_mark(heading, match))
    return [series for series in found.values() if not _is_remark(document, series)]


def _is_remark(document: Markdown, series: Series) -> bool:
    """Criteria may be grouped by the work that they judge, as in `P1: Remove the cache`."""
    topic = document.topic(series.parent.row) if series.parent else Topic.OTHER
    if topic is Topic.CRITERIA and series.marks[0].kind is Kind.GROUP_HEADING:
        return not _are_orders(series.marks)
    return topic in NOT_WORK


def work_headings(document: Markdown) -> list[Mark]:
    """The numbered headings that are work, none of them inside another."""
    found: dict[int, Mark] = {}
    for run in _runs(find_series(document)):
        if any(_is_work(document, series, found) for series in run):
            found |= {mark.row: mark for series in run for mark in _tasks(document, series)}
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


def _runs(all_series: list[Series]) -> list[list[Series]]:
    """Series that count on from each other, as 1-3 under `Server` and 4-5 under `Client`."""
    runs: list[list[Series]] = []
    expecting: dict[tuple[str, int, str], list[Series]] = {}
    for series in all_series:
        first, last = series.marks[0], series.marks[-1]
        if (run := expecting.pop((series.family, first.level, first.label), None)) is None:
            runs.append(run := [])
        run.append(series)
        if last.label.isdecimal():
            expecting[series.family, last.level, str(int(last.label) + 1)] = run
    return runs


def _is_work(document: Markdown, series: Series, work: Container[int]) -> bool:
    marks, parent = series.marks, series.parent
    if marks[0].kind is not Kind.NUMBERED_HEADING or _are_orders(marks):
        return True
    if parent and parent != document.title and topic_of(parent.text) in _WORK:
        return True
    if sum(topic_of(mark.title) in NOT_WORK for mark in marks) * 3 > len(marks) or not parent:
        return False
    if parent == document.title:
        return not series.family and _NAMES_A_PLAN.search(parent.text) is not None
    return parent.row in work or document.topic(parent.row) in _WORK


def _tasks(document: Markdown, series: Series) -> list[Mark]:
    """Chapters may open with `1. Context` and close with `6. Risks`."""
    marks = series.marks
    if series.parent not in (None, document.title) or marks[0].kind is not Kind.NUMBERED_HEADING:
        return marks
    work = [at for at, mark in enumerate(marks) if topic_of(mark.title) not in NOT_WORK]
    return marks[work[0] : work[-1] + 1] if work else []


def _are_orders(marks: list[Mark]) -> bool:
    return sum(is_an_order(mark.title) for mark in marks) * 2 >= len(marks)


def _is_checklist(document: Markdown, entry: TaskSpan) -> bool:
    """Whether a heading such as `M0` only groups checkboxes, which are then the tasks."""
    lines = [line for row in entry.rows[1:] if (line := document.lines[row]) and line[0] != " "]
    boxes = sum(CHECKBOX.match(line) is not None for line in lines)
    are_criteria = document.topic(entry.rows.start) is Topic.CRITERIA
    return entry.mark.kind is Kind.GROUP_HEADING and boxes * 2 > len(lines) and not are_criteria


def _doubts(document: Markdown, entries: list[TaskSpan]) -> tuple[Problem, ...]:
    marks = [entry.mark for entry in entries]
    parent = document.above(marks[0].row)[1:2]
    plain = all(mark.kind is Kind.NUMBERED_HEADING for mark in marks)
    if plain and parent == [document.title] and not _are_orders(marks):
        message = 'the numbered headings are taken as the tasks; to be sure, write "Task 1: …"'
        return (Problem("warning", marks[0].row + 1, message),)
    return ()
