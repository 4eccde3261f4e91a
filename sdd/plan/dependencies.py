"""Builds the dependency graph from the dependencies that each task states."""

import re
from collections.abc import Iterator

from sdd.plan.document import Markdown
from sdd.plan.fields import LIST_ITEM, Field, Name
from sdd.plan.model import Problem
from sdd.plan.outline import Group, Outline, TaskSpan
from sdd.plan.references import IN_PASSING, MAX_NAMED, Index, Needs

Graph = list[tuple[int, ...] | None]
"""For each task, the positions of those it needs; None if the plan does not say."""

# After a larger wave, one task of the next runs alone, so that the edge count stays linear.
_MAX_FAN_IN = 16
_OPENS_WITH_TASK = re.compile(r"\W*(?:T-?\d|[Tt]ask)")


def find_dependencies(
    document: Markdown, outline: Outline, groups: list[Group], fields: list[list[Field]]
) -> tuple[Graph, list[Problem]]:
    entries = outline.entries
    index = Index(entries, groups)
    graph: Graph = []
    problems = []
    for at, entry in enumerate(entries):
        needs = Needs()
        for row, text, strict in _statements(document, entry, fields[at], outline.terse):
            known = len(needs.unknown)
            index.read(text, at, needs, strict=strict)
            problems += [
                Problem("warning", row + 1, _unknown(entry, name)) for name in needs.unknown[known:]
            ]
        graph.append(_declared(needs, at))
    order, cycle = _order(graph)
    if cycle:
        path = " -> ".join(entries[at].mark.label for at in cycle)
        message = f"dependency cycle: {path}; remove one of these dependencies"
        problems.append(Problem("error", entries[cycle[0]].rows.start + 1, message))
    elif outline.parallel is not None:
        _add_waves(graph, order, outline.parallel, groups)
    else:
        _free_forward_needs(graph, order)
    return graph, problems


def _unknown(entry: TaskSpan, name: str) -> str:
    return (
        f'task {entry.mark.label} depends on "{name}", which is not in this plan; '
        "it will wait for all earlier tasks"
    )


def _statements(
    document: Markdown, entry: TaskSpan, fields: list[Field], terse: bool
) -> Iterator[tuple[int, str, bool]]:
    """Yields (row, text, is a dependency list) for each line that may name a dependency."""
    for field in fields:
        if field.name in (Name.DEPENDS, Name.CONSUMES):
            for at, line in enumerate(field.lines(document)):
                item = LIST_ITEM.match(line)
                listed = field.name is Name.DEPENDS and (at == 0 or item is not None)
                yield field.row, line[item.end() :] if item else line, listed
    for row in entry.rows if terse else entry.rows[:1]:
        for match in IN_PASSING.finditer(document.prose[row]):
            # A title such as "Retry after 3 failures" names no task; "(after Task 3)" does.
            if terse or document.prose[row][: match.start()].endswith(("(", "[")):
                listed = match[0].lower().startswith(("dep", "blocked"))
                yield row, match[1], listed and _OPENS_WITH_TASK.match(match[1]) is not None


def _declared(needs: Needs, at: int) -> tuple[int, ...] | None:
    positions = set(needs.positions) - {at}
    if needs.everything or needs.unknown:
        if at > MAX_NAMED or not (positions or needs.everything):
            return None
        positions.update(range(at))
    return tuple(sorted(positions)) if positions or needs.nothing else None


def _order(graph: Graph) -> tuple[list[int], list[int]]:
    """Returns the plan's order with dependencies moved ahead, and a cycle if there is one."""
    order: dict[int, None] = {}
    for root in range(len(graph)):
        path = {} if root in order else {root: iter(graph[root] or ())}
        while path:
            at = next(reversed(path))
            need = next((need for need in path[at] if need not in order), None)
            if need is None:
                order[path.popitem()[0]] = None
            elif need in path:
                return [], [*list(path)[list(path).index(need) :], need]
            else:
                path[need] = iter(graph[need] or ())
    return list(order), []


def _free_forward_needs(graph: Graph, order: list[int]) -> None:
    """A task that an earlier one needs cannot also wait for all earlier tasks."""
    rank_of = {at: rank for rank, at in enumerate(order)}
    since, latest = 0, -1
    early = set()
    for at in range(len(graph)):
        if rank_of[at] < latest:
            early.add(at)
        latest = max(latest, rank_of[at])
    for rank, at in enumerate(order):
        if graph[at] is None:
            if at in early:
                graph[at] = tuple(order[since:rank])
            since = rank


def _add_waves(
    graph: Graph, order: list[int], parallel: frozenset[int], groups: list[Group]
) -> None:
    """Groups adjacent parallel tasks under one heading into waves. Each waits for the previous."""
    heading = {at: group.heading.row for group in groups for at in group.members}
    before: list[int] = []
    wave: list[int] = []
    for at in order:
        joins = wave and {at, wave[-1]} <= parallel and heading.get(at) == heading.get(wave[-1])
        if not joins or len(before) > _MAX_FAN_IN:
            before, wave = wave, []
        wave.append(at)
        graph[at] = tuple(sorted({*before, *(graph[at] or ())}))
