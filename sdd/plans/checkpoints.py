"""Finds where a plan asks for a person. A checkpoint that only describes a state does not."""

import re
from bisect import bisect_right

from sdd.plans.document import Markdown
from sdd.plans.marks import BOX, BULLET
from sdd.plans.outline import TaskSpan

_TAG = r"checkpoint: ?(?:human-(?:verify|action)|decision)\b"
_START = rf"[\s>#]*(?:{BULLET} +(?:{BOX} +)?)?[^\w\s]{{0,4}} ?[*_`\[]*"
_OWN_TAG = re.compile(rf"{_START}(?:type\W+)?{_TAG}|\s*<task\b[^>]*{_TAG}", re.IGNORECASE)
_PERSON = r"(?:my|our|(?:the |a )?(?:human|user|owner|maintainer|manual)(?:['’]s)?)"
_CONSENT = r"(?:approval|confirmation|sign-?off|go-?ahead|ok(?:ay)?|review|feedback)\b"
_REQUEST = (
    rf"(?:a?wait(?: here)?(?: for)?|(?:pause|stop)(?: here)? for|get|ask for|needs?|requires?) "
    rf"(?:explicit )?(?:{_PERSON} (?:explicit )?{_CONSENT}|approval\b|sign-?off\b)"
    r"|(?:wait for|ask|check with) (?:me|us)\b|wait (?:for (?:the )?(?:user|human) to|until I) "
    rf"(?:approve|confirm|review)|{_PERSON} {_CONSENT} (?:is )?(?:required|needed)"
)
# An order to whoever follows the plan, and not a description of what the product should do.
_ORDER = re.compile(
    rf"{_START}(?:(?:step \d+\W+)?(?:(?:human |manual )?checkpoint(?: \d+)?|gate|stop|pause)\b"
    rf"(?:\W+|.{{0,160}}?(?:[.;,:—–-]|\band|\bthen)\W+)(?:{_REQUEST})"
    rf"|(?:.{{0,160}}?(?:[.;,]|\band|\bthen) )?(?:a?wait(?: for)?|ask for) my {_CONSENT}"
    rf"|wait for {_PERSON} {_CONSENT} before (?:continuing|proceeding|going on|moving on))",
    re.IGNORECASE,
)
_HINT = re.compile(r"checkpoint|wait|ask|gate|stop|pause", re.IGNORECASE)
_FOR_PERSON = re.compile(
    r"checkpoint: ?human-action\b|\bConductor - User Manual Verification\b"
    r"|[(\[](?:human|(?:human|manual)[ -](?:only|action|step|task))[)\]]",
    re.IGNORECASE,
)


def is_for_person(document: Markdown, entry: TaskSpan) -> bool:
    return _FOR_PERSON.search(document.lines[entry.rows.start][:600]) is not None


def find_checkpoints(document: Markdown, entries: list[TaskSpan]) -> set[int]:
    """The positions of the tasks after which to pause. A request between two is the first's."""
    starts = [entry.rows.start for entry in entries]
    found = set()
    lines = list(document.prose)
    for row in starts:  # an indented tag looks like code
        lines[row] = document.lines[row]
    for row, line in enumerate(lines):
        if not _HINT.search(line := line[:600]) or (at := bisect_right(starts, row) - 1) < 0:
            continue
        if row == starts[at]:
            title = entries[at].mark.title[:600]
            asks = re.search(_TAG, line, re.IGNORECASE) or _ORDER.match(title)
        else:
            asks = _OWN_TAG.match(line) or _ORDER.match(line)
        if asks and (row in entries[at].rows or at < len(entries) - 1 or line.startswith("#")):
            found.add(at)
    return found
