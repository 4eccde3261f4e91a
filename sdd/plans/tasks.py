"""Builds each Task from its rows in the document."""

from collections import Counter

from sdd.domain.plan_snapshot import PlannedTask
from sdd.plans.checkpoints import find_checkpoints, is_for_person
from sdd.plans.checks import find_acceptance
from sdd.plans.completion import Completion
from sdd.plans.dependencies import find_dependencies
from sdd.plans.document import Markdown
from sdd.plans.fields import Field, Name, find_fields
from sdd.plans.files import listed_files, mentioned_files
from sdd.plans.links import only_link
from sdd.plans.model import Problem
from sdd.plans.outline import Group, Outline, TaskSpan
from sdd.plans.preamble import passages
from sdd.plans.progress import fingerprint, plain_title
from sdd.plans.status import find_status
from sdd.plans.withdrawn import withdrawal


def read_tasks(
    document: Markdown, outline: Outline, groups: list[Group], free: list[bool]
) -> tuple[tuple[PlannedTask, ...], list[Problem]]:
    entries = outline.entries
    ids = outline.ids or unique_ids([entry.mark.label for entry in entries])
    fields = [find_fields(document, entry.rows[1:]) for entry in entries]
    graph, problems = find_dependencies(document, outline, groups, fields)
    contexts = _contexts(document, groups, free)
    completion = Completion(document, entries, free)
    checkpoints = find_checkpoints(document, entries)
    tasks = []
    for at, (entry, needs) in enumerate(zip(entries, graph, strict=True)):
        context = (contexts.get(at), entry.notes, completion.open_log_items(at))
        status = find_status(document, fields[at])
        skip, doubts = withdrawal(document, entry, ids[at], status)
        known = len(completion.problems)
        if done := completion.is_done(at, ids[at], status):
            skip, doubts = status.skip if status else None, []
        elif skip is not None:
            del completion.problems[known:]  # they say that it will run
        problems += doubts
        for_person = is_for_person(document, entry)
        task = PlannedTask(
            id=ids[at],
            label=entry.mark.label,
            title=entry.title or plain_title(entry.mark),
            line=entry.rows.start + 1,
            end_line=entry.rows.stop,
            fingerprint=fingerprint(document, entry, fields[at]),
            done=done,
            depends_on=None if needs is None else tuple(ids[need] for need in needs),
            files=entry.files or _files(document, entry, fields[at], outline.terse),
            interfaces=_interfaces(document, fields[at]),
            context="\n\n".join(filter(None, context)),
            skip=skip,
            checkpoint=at in checkpoints and not for_person,
            for_person=for_person,
            link=only_link(document.prose[row] for row in entry.rows),
            acceptance=_acceptance(document, fields[at]),
        )
        tasks.append(task)
    problems += (*completion.problems, *completion.doubts(sum(task.done for task in tasks)))
    return tuple(tasks), problems


def unique_ids(labels: list[str]) -> list[str]:
    """The second task 3 is `3-2`. Case is ignored, as it is by some file systems."""
    taken = {label.casefold() for label in labels}
    uses: Counter[str] = Counter()
    ids = []
    for label in labels:
        key = label.casefold()
        uses[key] += 1
        while uses[key] > 1 and f"{key}-{uses[key]}" in taken:
            uses[key] += 1
        ids.append(label if uses[key] == 1 else f"{label}-{uses[key]}")
        taken.add(ids[-1].casefold())
    return ids


def _contexts(document: Markdown, groups: list[Group], free: list[bool]) -> dict[int, str]:
    """For each task, the text of the groups above it. Tasks of one group share one string."""
    contexts: dict[int, str] = {}
    for group in filter(lambda group: group.members, groups):
        rows = range(group.heading.row, document.section_end(group.heading.row))
        own = passages(document, (row for row in rows if free[row]))
        text = "\n\n".join(filter(None, (contexts.get(group.members[0]), own)))
        contexts.update(dict.fromkeys(group.members, text))
    return contexts


def _files(
    document: Markdown, entry: TaskSpan, fields: list[Field], terse: bool
) -> tuple[str, ...]:
    listed = listed_files(
        line for f in fields if f.name is Name.FILES for line in f.lines(document)
    )
    if listed or not terse:
        return listed
    return mentioned_files(" ".join(document.prose[row] for row in entry.rows))


def _acceptance(document: Markdown, fields: list[Field]) -> tuple[str, ...]:
    own = (field for field in fields if field.name is Name.ACCEPTANCE)
    return tuple(command for field in own for command in find_acceptance(document, field))


def _interfaces(document: Markdown, fields: list[Field]) -> str:
    names = (Name.INTERFACES, Name.CONSUMES, Name.PRODUCES)
    spans = (range(f.row, max(f.row + 1, f.body.stop)) for f in fields if f.name in names)
    return passages(document, sorted({row for rows in spans for row in rows}))
