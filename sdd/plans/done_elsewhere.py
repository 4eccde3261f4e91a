"""Finds what calls tasks done from outside them: their phase, or a line that names them."""

import re
from collections.abc import Iterator

from sdd.plans.document import Markdown
from sdd.plans.fields import find_fields
from sdd.plans.outline import Group, TaskSpan, find_groups
from sdd.plans.progress import done_suffix
from sdd.plans.references import Index, Needs
from sdd.plans.status import DONE, find_status

_NAME = r"(?:(?:task|phase|step)s? |T-?)\d{1,8}(?:\.\d{1,8})*+"
_NAMES = rf"{_NAME}(?:(?: ?[,&–-] ?|,? and | to | through )(?:{_NAME}|\d{{1,8}}(?:\.\d{{1,8}})*+))*"
_CLAUSE = re.compile(
    rf"({_NAMES}) (?:(?:is|are|was|were|ha(?:s|ve) been) )?(?:already |all )?(?:{DONE})"
    rf"|(?:resume|continue|pick up) (?:at|from|with) {_NAME}",
    re.IGNORECASE,
)
_DOTTED = re.compile(r"(?<!\d)\d++(?:\.\d+|[a-z]\b)+")
_LABEL = re.compile(r"\W*(?:current )?(?:progress|status) ?: *", re.IGNORECASE)


def done_elsewhere(
    document: Markdown, entries: list[TaskSpan], free: list[bool], marked: list[bool]
) -> set[int]:
    """The positions of those tasks. `marked` says which tasks call themselves done."""
    groups = find_groups(document, entries, free)
    found = set(_in_sentences(document, entries, groups, free))
    for group in filter(lambda group: group.members, groups):
        end = min(document.section_end(group.heading.row), entries[group.members[0]].rows.start)
        status = find_status(document, find_fields(document, range(group.heading.row + 1, end)))
        says_done = done_suffix(group.heading.text) or (status and status.is_done)
        if status and status.is_open:  # it outranks a heading further up
            found.difference_update(group.members)
        # Where its tasks are marked one by one, an unmarked one may have been added since.
        elif says_done and not any(marked[at] for at in group.members):
            found.update(group.members)
    return found


def _in_sentences(
    document: Markdown, entries: list[TaskSpan], groups: list[Group], free: list[bool]
) -> Iterator[int]:
    """Only a line such as `Progress: Tasks 1-2 are done.` that says nothing else counts."""
    labels = {entry.mark.label.lstrip("T-") for entry in entries}
    for row, written in enumerate(document.prose):
        line = written[:500].replace("*", "")
        if not (free[row] and (label := _LABEL.match(line))):
            continue
        said = [_CLAUSE.fullmatch(c.strip(" .>-")) for c in re.split(r"[.;] ", line[label.end() :])]
        # `Task 2.1` may be only a part of task 2, and a number that repeats names no one task.
        if all(said) and len(labels) == len(entries) and labels >= set(_DOTTED.findall(line)):
            index, named = Index(entries, groups), Needs()
            for clause in filter(None, said):
                index.read(clause[1] or "", len(entries), named, strict=True)
            yield from named.positions
