"""Finds what calls tasks done from outside them: their phase, or a sentence that names them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sdd.plans.document import Markdown
from sdd.plans.fields import find_fields
from sdd.plans.outline import Group, TaskSpan, find_groups
from sdd.plans.progress import done_suffix
from sdd.plans.references import Index, Needs
from sdd.plans.status import DONE, TICK, find_status

_NAME = r"(?:(?:task|phase|step)s? |T-?)\d{1,8}(?:\.\d{1,8})*+"
_NAMES = rf"{_NAME}(?:(?: ?[,&–-] ?|,? and | to | through )(?:{_NAME}|\d{{1,8}}(?:\.\d{{1,8}})*+))*"
_REPORT = re.compile(
    rf"({_NAMES}) (?:(?:is|are|was|were|ha(?:s|ve) been) )?(?:already |all )?(?:{DONE})\b", re.I
)
_RESUME = re.compile(rf"(?:resume|continue|pick up) (?:at|from|with) ({_NAME})", re.IGNORECASE)
_DOTTED = re.compile(r"(?<!\d)\d++(?:\.\d+|[a-z]\b)+")
_LABEL = re.compile(r"\W*(?:current )?(?:progress|status) ?: *", re.IGNORECASE)
_SIGN = re.compile(rf"{TICK}|(?:\(|\[|[—–-] )(?i:{DONE})\b(?! when)|\b(?:DONE|COMPLETED?)\b")


@dataclass(frozen=True)
class Claim:
    row: int
    is_plain: bool
    """Otherwise it is only worth a warning."""


def claims(
    document: Markdown, entries: list[TaskSpan], free: list[bool], marked: list[bool]
) -> dict[int, Claim]:
    """By the position of the task. `marked` says which tasks call themselves done."""
    groups = find_groups(document, entries, free)
    found: dict[int, Claim] = {}
    for group in filter(lambda group: group.members, groups):
        end = min(document.section_end(group.heading.row), entries[group.members[0]].rows.start)
        status = find_status(document, find_fields(document, range(group.heading.row + 1, end)))
        is_open = status is not None and status.is_open
        suffix = done_suffix(group.heading.text)
        # Where its tasks are marked one by one, an unmarked one may have been added since.
        is_plain = not is_open and not any(marked[at] for at in group.members)
        if suffix:
            claim = Claim(group.heading.row, is_plain)
        elif status and not is_open:
            claim = Claim(status.row, is_plain and status.is_done)
        elif group.mark and _SIGN.search(group.heading.text[:200]):
            claim = Claim(group.heading.row, False)
        else:
            if is_open:  # it outranks a heading further up
                found |= {at: Claim(found[at].row, False) for at in group.members if at in found}
            continue
        found |= dict.fromkeys(group.members, claim)
    return dict(_in_sentences(document, entries, groups, free)) | found


def _in_sentences(
    document: Markdown, entries: list[TaskSpan], groups: list[Group], free: list[bool]
) -> Iterator[tuple[int, Claim]]:
    """Plain only in a line such as `Progress: Tasks 1-2 are done.` that says nothing else."""
    index, labels = None, {entry.mark.label.lstrip("T-") for entry in entries}
    for row, written in enumerate(document.prose):
        if not free[row] or not written:
            continue
        line = written[:500].replace("*", "")
        label = _LABEL.match(line)
        clauses = [c.strip(" .>-") for c in re.split(r"[.;] ", line[label.end() if label else 0 :])]
        said = [_REPORT.match(clause) or _RESUME.match(clause) for clause in clauses]
        is_plain = bool(label) and all(found and found[0] == found.string for found in said)
        # `Task 2.1` may be only a part of task 2, and a number that repeats names no one task.
        is_plain &= len(labels) == len(entries) and labels >= set(_DOTTED.findall(line))
        for found in filter(None, said if label or row < entries[0].rows.start else ()):
            index = index or Index(entries, groups)
            index.read(found[1], len(entries), named := Needs(), strict=True)
            if found.re is _REPORT:
                yield from ((at, Claim(row, is_plain)) for at in named.positions)
            elif not any(other and other.re is _REPORT for other in said):
                earlier = range(min(named.positions, default=0))
                yield from ((at, Claim(row, False)) for at in earlier[:1])
