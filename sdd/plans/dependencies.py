"""Builds the dependency graph from the dependencies that the plan states."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sdd.plans.dependency_section import Statement, find_statements
from sdd.plans.document import Markdown
from sdd.plans.fields import LIST_ITEM, Field, Name
from sdd.plans.model import Problem
from sdd.plans.outline import Group, Outline, TaskSpan, outside
from sdd.plans.references import IN_PASSING, MAX_NAMED, Index, Needs

Graph = list[tuple[int, ...] | None]
"""For each task, the positions of those it needs; None if the plan does not say."""

# After a larger wave, one task of the next runs alone, so that the edge count stays linear.
_MAX_FAN_IN = 16
_OPENS_WITH_TASK = re.compile(r"\W*(?:T-?\d|[Tt]ask)|#\d")


def find_dependencies(
    document: Markdown, outline: Outline, groups: list[Group], fields: list[list[Field]]
) -> tuple[Graph, list[Problem]]:
    entries = outline.entries
    if not all(entry.mark.label for entry in entries):  # then a number in the text names none
        return [None] * len(entries), []
    index = Index(entries, groups)
    stated = [Needs() for _ in entries]
    problems = []
    for at, (entry, needs) in enumerate(zip(entries, stated, strict=True)):
        for row, text, strict in _statements(document, entry, fields[at], outline.terse):
            known = len(needs.unknown)
            index.read(text, at, needs, strict=strict)
            if strict and not outline.terse:
                index.read_names(text, at, needs)
            problems += [
                unknown_dependency(row + 1, entry.mark.label, name)
                for name in needs.unknown[known:]
            ]
    graph = [declared(needs, at) for at, needs in enumerate(stated)]
    if statements := find_statements(document, outline, groups, outside(document, entries)):
        graph, doubts = _with_statements(graph, statements, entries)
        problems += doubts
    graph, doubts = _with_blocks(document, entries, fields, index, graph)
    problems += doubts
    order, cycle = _order(graph)
    if outline.parallel is not None and not cycle:
        _add_waves(graph, order, outline.parallel, groups)
        return graph, problems
    return graph, problems + settle(graph, [(e.mark.label, e.rows.start + 1) for e in entries])


def settle(graph: Graph, tasks: list[tuple[str, int]]) -> list[Problem]:
    """Makes `graph` runnable, or names its cycle. `tasks` has each one's label and line."""
    order, cycle = _order(graph)
    if not cycle:
        _free_forward_needs(graph, order)
        return []
    path = " -> ".join(tasks[at][0] for at in cycle)
    message = f"dependency cycle: {path}; remove one of these dependencies"
    return [Problem("error", tasks[cycle[0]][1], message)]


def unknown_dependency(line: int, label: str, name: str) -> Problem:
    message = (
        f'task {label} depends on "{name}", which is not in this plan; '
        "it will wait for all earlier tasks"
    )
    return Problem("warning", line, message)


def _with_statements(
    graph: Graph, statements: list[Statement], entries: list[TaskSpan]
) -> tuple[Graph, list[Problem]]:
    """Adds what a Dependencies section says. It is prose, so it never makes a plan fail."""
    added: dict[int, Needs] = defaultdict(Needs)
    problems = []
    for said in statements:
        if said.ambiguous:
            message = 'this arrow is not read; write "Task 2 depends on Task 1"'
            problems.append(Problem("warning", said.row + 1, message))
            continue
        for at in said.tasks:
            # "Phase 2 needs Phase 1" does not free the tasks of phase 2 from each other.
            if said.of_group and graph[at] is None:
                continue
            needs = added[at]
            needs.positions += [*(graph[at] or ()), *said.needs.positions]
            needs.nothing |= said.needs.nothing or graph[at] == ()
            needs.everything |= said.needs.everything or bool(said.needs.unknown)
        label = entries[said.tasks[0]].mark.label
        missing = filter(_OPENS_WITH_TASK.match, said.needs.unknown)
        problems += [unknown_dependency(said.row + 1, label, name) for name in missing]
    merged = [_merged(own, added.get(at), at) for at, own in enumerate(graph)]
    if _order(merged)[1]:
        message = "these dependencies form a cycle, so they are not used"
        return graph, [Problem("warning", statements[0].row + 1, message)]
    return merged, problems


def _with_blocks(
    document: Markdown,
    entries: list[TaskSpan],
    fields: list[list[Field]],
    index: Index,
    graph: Graph,
) -> tuple[Graph, list[Problem]]:
    """Adds what `Blocks: Task 3` in another task says."""
    edges, problems = list[tuple[int, int, int]](), []
    for at, own in enumerate(fields):
        for field in (field for field in own if field.name is Name.BLOCKS):
            named = Needs()
            for line in field.lines(document):
                item = LIST_ITEM.match(line)
                index.read(line[item.end() :] if item else line, len(entries), named, strict=True)
            if named.everything:
                named.positions += range(at + 1, min(len(entries), at + MAX_NAMED))
            edges += ((later, at, field.row + 1) for later in named.positions)
            for name in filter(_OPENS_WITH_TASK.match, named.unknown):
                message = (
                    f'task {entries[at].mark.label} blocks "{name}", which is not in this plan'
                )
                problems.append(Problem("warning", field.row + 1, message))
    graph, doubts = with_edges(graph, edges)
    return graph, problems + doubts


def with_edges(graph: Graph, edges: list[tuple[int, int, int]]) -> tuple[Graph, list[Problem]]:
    """Adds each (task, what it needs, line). A task that waits for all earlier ones still does."""
    added: dict[int, Needs] = {}
    for at, need, _ in edges:
        if at not in added:
            own = graph[at]
            added[at] = Needs([*(own or ())], nothing=own == (), everything=own is None)
        added[at].positions.append(need)
    merged = [_merged(own, added.get(at), at) for at, own in enumerate(graph)]
    if edges and (cycle := set(_order(merged)[1])):
        line = next((line for at, need, line in edges if {at, need} <= cycle), edges[0][2])
        message = "this dependency makes a cycle, so those of its kind are not used"
        return graph, [Problem("warning", line, message)]
    return merged, []


def _merged(own: tuple[int, ...] | None, added: Needs | None, at: int) -> tuple[int, ...] | None:
    if not added or (own is None and added.everything and max(added.positions, default=0) <= at):
        return own
    return declared(added, at)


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


def declared(needs: Needs, at: int) -> tuple[int, ...] | None:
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
