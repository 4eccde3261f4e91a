"""The guess at a plan that is in no fixed format: the first series in it that looks like work.

Pre-flight confirms or replaces it, so a plan that is misread here needs no new rule.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby, pairwise

from sdd.plans.checklist import as_tasks, checkboxes
from sdd.plans.dialects import headings, lines, openspec
from sdd.plans.dialects.kiro import top_level
from sdd.plans.document import Heading, Markdown, indent
from sdd.plans.marks import BOX, Kind, Mark, heading_mark
from sdd.plans.outline import Outline, TaskSpan, sections, size, up_to_headings, with_short_titles
from sdd.plans.progress import CHECKBOX
from sdd.plans.topics import NOT_WORK, WORK, Topic, is_an_order, topic_of

# These may hold smaller tasks. The others are tasks whatever they hold.
_GROUPS = "m|p|ws|priority|part|day|week|workstream|track|epic|batch|tier"
_SINGLES = "us|wp|(?:user )?story|fix|bug|issue|change|feature|item|commit"
_NUMBER = r"\d{1,3}[a-z]?(?:[.-]\d{1,3}[a-z]?){0,3}(?:[.-][A-Z])?"
NUMBERED_HEADING = re.compile(
    rf"(?P<before>(?:{BOX}|[\W_]){{0,8}}?)"
    rf"(?:(?P<word>(?i:{_GROUPS}|{_SINGLES})) #?(?P<label>{_NUMBER}|[A-Z])"
    rf"|(?P<id>(?P<code>[A-Z]{{1,4}})?-?{_NUMBER}))(?=$|[\s:：、)*\]]|\.(?!\d))"
)
# Where `**1. Title**` opens a list, a plain list below it holds that item's steps.
_NUMBERED_ITEMS = (
    re.compile(r"\*\*(\d{1,8})[.)](?:\*\*)? +(.*)"),
    re.compile(rf"(\d{{1,8}})[.)] +(?:{BOX} +)?(.*)"),
)
# Beside a list of changes, a list under these headings only explains them.
_IDEA = re.compile(r"[\W\d]*(?:proposed )?(?:solution|approach)\b", re.IGNORECASE)
_BULLET = re.compile(r"[-*+] +()(.*\w.*)")


def guess(document: Markdown) -> Outline | None:
    ways = (
        _phases,
        openspec.read_unnumbered,
        _units,
        openspec.read_by_items,
        _named_list,
        _coded_headings,
        _order_list,
        _plain_headings,
        _steps,
        _checklist,
        _any_list,
        headings.read_short_title,
    )
    found = next(filter(None, (way(document) for way in ways)), None)
    return replace(found, guessed=True) if found else None


def _phases(document: Markdown) -> Outline | None:
    phases, steps = (_one_series(document, kind) for kind in (Kind.PHASE, Kind.STEP))
    starts = {step.rows.start for step in steps}
    are_distinct = len({step.mark.label for step in steps}) == len(steps)
    only_group = are_distinct and all(not starts.isdisjoint(phase.rows) for phase in phases)
    if steps and (size(steps) > size(phases) or only_group):
        return Outline("step headings", steps)
    return Outline("phase headings", phases) if phases else None


def _one_series(document: Markdown, kind: Kind) -> list[TaskSpan]:
    """Where the numbers repeat, those under a heading that speaks of work, or else all."""
    entries = headings.headed(document, kind)
    if len({entry.mark.label for entry in entries}) == len(entries):
        return entries
    work = [entry for entry in entries if _topic_above(document, entry.rows.start) in WORK]
    return work or [e for e in entries if not document.topics(e.rows.start)[1:]] or entries


def _topic_above(document: Markdown, row: int) -> Topic:
    """That of the section which holds the heading at this row."""
    topics = (topic for topic in document.topics(row)[1:] if topic is not Topic.OTHER)
    return next(topics, Topic.OTHER)


def _units(document: Markdown) -> Outline | None:
    if entries := headings.headed(document, Kind.UNIT):
        return Outline("unit headings", entries)
    return lines.from_marks(document, document.of_kind(Kind.UNIT_LINE))


def _coded_headings(document: Markdown) -> Outline | None:
    """`## M0`, `### P1-A` and `### US-001`."""
    marks = [mark for mark in _numbered(document) if mark.kind is not Kind.NUMBERED_HEADING]
    holders = {
        mark.row
        for mark, following in pairwise(marks)
        if mark.kind is Kind.GROUP_HEADING
        and following.row < document.section_end(mark.row, mark.level)
    }
    entries = sections(document, [mark for mark in marks if mark.row not in holders])
    if len(entries) < 2 or all(_only_groups_checkboxes(document, entry) for entry in entries):
        return None
    return Outline("numbered headings", entries)


def _only_groups_checkboxes(document: Markdown, entry: TaskSpan) -> bool:
    own = [document.lines[row] for row in entry.rows[1:] if document.lines[row][:1].strip()]
    boxes = sum(CHECKBOX.match(line) is not None for line in own)
    return entry.mark.kind is Kind.GROUP_HEADING and boxes * 2 > len(own)


def _plain_headings(document: Markdown) -> Outline | None:
    """Chapters are numbered too, so `### 1. Title` must stand under work, or be an order."""
    by_level = sorted(_numbered(document), key=lambda mark: mark.level)
    for _, same_level in groupby(by_level, lambda mark: mark.level):
        marks = list(same_level)
        work = [mark for mark in marks if _topic_above(document, mark.row) in WORK]
        titled = [mark for mark in marks if topic_of(mark.title) not in NOT_WORK]
        if not work and sum(is_an_order(mark.title) for mark in titled) * 2 >= len(titled):
            work = titled
        if len(work) > 1:
            return Outline("numbered headings", sections(document, work))
    return None


def _numbered(document: Markdown) -> list[Mark]:
    marks = []
    for heading in document.headings:
        found = NUMBERED_HEADING.match(heading.text) if heading != document.title else None
        if found and _topic_above(document, heading.row) not in NOT_WORK:
            family, kind = (found["word"] or found["code"] or "").lower(), Kind.NUMBERED_HEADING
            if re.fullmatch(_GROUPS, family):
                kind = Kind.GROUP_HEADING
            elif re.fullmatch(_SINGLES, family):
                kind = Kind.STORY_HEADING
            label, after = (found["label"] or found["id"]).lstrip("-"), heading.text[found.end() :]
            marks.append(Mark(heading.row, kind, heading.level, label, found["before"], after))
    return marks


def _checklist(document: Markdown) -> Outline | None:
    items = [rows for rows in checkboxes(document) if document.topic(rows.start) not in NOT_WORK]
    if len(items) > 1 or (items and document.topic(items[0].start) is not Topic.OTHER):
        return Outline("checklist", as_tasks(document, items), terse=True)
    return None


def _named_list(document: Markdown) -> Outline | None:
    marks = _dotted(document) or _items(document, [Topic.TASKS])
    return _list(document, marks)


def _order_list(document: Markdown) -> Outline | None:
    return _list(document, _items(document, [Topic.ORDER]))


def _any_list(document: Markdown) -> Outline | None:
    numbered = _items(document, WORK)
    changes = [mark for mark in numbered if not _IDEA.match(document.above(mark.row)[0].text)]
    return _list(document, changes or numbered or _items(document, WORK, [_BULLET]))


def _list(document: Markdown, marks: list[Mark]) -> Outline | None:
    marks = [replace(mark, label=mark.label or str(n)) for n, mark in enumerate(marks, 1)]
    entries = up_to_headings(document, marks)
    if len(entries) < 2:
        return None
    return Outline("numbered list", with_short_titles(entries), openspec.SIBLINGS)


def _dotted(document: Markdown) -> list[Mark]:
    """`- [ ] 1.1 Title`. If there is a `1.0`, the other `1.x` items are part of it."""
    marks = top_level(document.of_kind(Kind.SUBITEM))
    parents = {mark.label.removesuffix(".0") for mark in marks if mark.label.endswith(".0")}
    kept = []
    for mark in marks:
        number, _, rest = mark.label.partition(".")
        if number not in parents:
            kept.append(mark)
        elif rest == "0":
            kept.append(replace(mark, label=number))
    return kept


def _steps(document: Markdown) -> Outline | None:
    """`**Step 1: Title**` or `- [ ] Step 1: Title`. Steps whose numbers restart are not tasks."""
    marks = []
    for row, line in enumerate(document.prose):
        if CHECKBOX.match(line) or line.startswith("**"):
            mark = heading_mark(row, indent(line), CHECKBOX.sub("", line, count=1).lstrip())
            if mark and mark.kind is Kind.STEP and mark.has_separator:
                marks.append(mark)
    marks = top_level(marks)
    return _list(document, marks) if len({mark.label for mark in marks}) == len(marks) else None


def _items(
    document: Markdown,
    topics: Iterable[Topic],
    styles: Iterable[re.Pattern[str]] = _NUMBERED_ITEMS,
) -> list[Mark]:
    """The items right under the headings of these topics, in the style that comes first in each."""
    marks = []
    for heading in document.headings:
        if topic_of(heading.text) in topics:
            lists = filter(None, (_matches(document, heading, style) for style in styles))
            marks += min(lists, key=lambda items: items[0].row, default=[])
    return marks


def _matches(document: Markdown, heading: Heading, style: re.Pattern[str]) -> list[Mark]:
    rows = range(heading.row + 1, document.section_end(heading.row))
    found = ((row, style.match(document.prose[row])) for row in rows)
    return [Mark(row, Kind.NUMBERED_ITEM, 0, item[1], "", item[2]) for row, item in found if item]
