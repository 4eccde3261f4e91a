"""Builds a Plan from the records of a JSON or YAML plan."""

import re
import textwrap
from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise

from sdd.domain.frozen import digest
from sdd.domain.plan_snapshot import PlannedTask
from sdd.domain.text import slug
from sdd.plans.checks import find_checks
from sdd.plans.data.lists import TITLE_KEYS, DataPlan
from sdd.plans.data.nodes import LINE_END, DataNode, plain_key
from sdd.plans.data.states import STATE_KEYS, state_of, withdrawn_parts
from sdd.plans.dependencies import Graph, declared, settle, unknown_dependency, with_edges
from sdd.plans.document import Markdown
from sdd.plans.fields import find_fields
from sdd.plans.files import listed_files
from sdd.plans.model import Plan, PlanSection, Problem
from sdd.plans.outline import Outline, rival_series
from sdd.plans.preamble import passages
from sdd.plans.references import Needs
from sdd.plans.sections import body_uses, sections_of
from sdd.plans.tasks import unique_ids

_DEPENDENCY_KEYS = ("dependencies", "dependson", "depends", "blockedby", "deps")
_FILE_KEYS = ("files", "filestomodify", "filestocreate")
# What the tool that wrote the file keeps for itself.
_BOOKKEEPING = ("createdat", "updatedat", "completedat", "startedat", "metadata", "isproject")


def read_data(text: str, data: DataPlan) -> Plan:
    starts = [0, *(end.end() for end in LINE_END.finditer(text))]
    records = data.records
    lines = [bisect_right(starts, record.start) for record in records]
    written = [record.first_text(["id"]) for record in records]
    labels = [slug(id)[:40] if re.search(r"\w", id) else str(n) for n, id in enumerate(written, 1)]
    ids = unique_ids(labels)
    graph, problems = _dependencies(data, written, list(zip(labels, lines, strict=True)))
    tasks = []
    for record, label, id, line, needs in zip(records, labels, ids, lines, graph, strict=True):
        end_line = max(line, bisect_right(starts, record.end - 1))
        depends_on = None if needs is None else tuple(ids[need] for need in needs)
        task = _task(record, id, line, end_line)
        tasks.append(task.replace(label=label, depends_on=depends_on))
        problems += _doubts(tasks[-1], record)
    for name, node in data.others:
        message = f'"{name}" also holds tasks, which are not run; give them a file of their own'
        problems.append(Problem("warning", bisect_right(starts, node.start), message))
    left_out = {*records, *(item for _, node in data.others for item in node.items)}
    rules = _markdown(data.root, (*_BOOKKEEPING, "branchname"), left_out)
    return Plan(
        title=data.root.first_text(("title", "name", "project", "projectname")),
        dialect=data.dialect,
        tasks=tuple(tasks),
        problems=tuple(problems),
        rules=rules,
        sections=tuple(_sections(data, starts, left_out)),
    )


def with_body(plan: Plan, document: Markdown, own_tasks: Outline | None) -> Plan:
    """A to-do is one line, and the Markdown below the front matter says how to do it."""
    fields = find_fields(document, range(len(document.lines)))
    checks, problems = find_checks(document, fields)
    if own_tasks and len(own_tasks.entries) > len(plan.tasks):
        problems.append(rival_series(own_tasks.entries[0].rows.start, plan.tasks[0].line - 1))
    uses = list(body_uses(document, fields))
    body = passages(document, (row for row, _, use in uses if use in ("rules", "constraints")))
    return replace(
        plan,
        checks=checks,
        problems=(*plan.problems, *problems),
        rules="\n\n".join(filter(None, (plan.rules, body))),
        sections=(*plan.sections, *sections_of(document, uses, set())),
    )


def _task(record: DataNode, id: str, line: int, end_line: int) -> PlannedTask:
    name = record.text or record.first_text(TITLE_KEYS)
    title = " ".join(name.split())
    shown = [key for key, node in record.fields.items() if key == "id" or node.text == title]
    own = DataNode(
        {k: v for k, v in _pairs(record) if plain_key(k) not in (*shown, *STATE_KEYS)}, 0, 0
    )
    ignored = (*_BOOKKEEPING, *STATE_KEYS, "priority")
    asked = sorted(_markdown(DataNode(dict([pair]), 0, 0), ignored) for pair in _pairs(own))
    files = (record.fields[key] for key in _FILE_KEYS if key in record.fields)
    state = state_of(record)
    withdrawn = set(withdrawn_parts(record))
    return PlannedTask(
        id=id,
        line=line,
        end_line=end_line,
        title=title,
        fingerprint=digest(title, *filter(None, asked)),
        done=state.done,
        skip=state.skip,
        files=listed_files(item.text for node in files for item in node.items or [node]),
        brief=f"## Task {id}: {title}\n\n{_markdown(own, _BOOKKEEPING, withdrawn)}".strip(),
    )


def _doubts(task: PlannedTask, record: DataNode) -> Iterator[Problem]:
    if doubt := state_of(record).doubt:
        yield Problem("warning", task.line, f"task {task.id} {doubt}, so it will run")
    if task.id != task.label:
        message = f"task {task.label} repeats an id; it runs as {task.id}"
        yield Problem("warning", task.line, message)
    if not task.title:
        yield Problem("error", task.line, f'task {task.id} has no "title"; say what it is to do')


def _dependencies(
    data: DataPlan, written: list[str], places: list[tuple[str, int]]
) -> tuple[Graph, list[Problem]]:
    positions: dict[str, list[int]] = {}
    for at, id in enumerate(written):
        positions.setdefault((id or places[at][0]).casefold(), []).append(at)
    graph: Graph = []
    problems = []
    for at, record in enumerate(data.records):
        stated = [record.fields[key] for key in _DEPENDENCY_KEYS if key in record.fields]
        needs = Needs(nothing=any(node.value == [] for node in stated))
        for name in (name for node in stated for name in _names(node)):
            # 3.2 is a subtask of task 3.
            found = positions.get(key := name.casefold()) or positions.get(key.partition(".")[0])
            needs.positions += found or []
            if not found:
                needs.unknown.append(name)
                problems.append(unknown_dependency(places[at][1], places[at][0], name[:80]))
        graph.append(declared(needs, at))
    if data.dialect == "Ralph" and not any(graph):
        graph = _by_priority(data.records) or graph
    edges = [
        (at, need, places[at][1])
        for at, record in enumerate(data.records)
        for name in _needs_of_subtasks(record)
        for need in positions.get(name.casefold(), ())
    ]
    graph, doubts = with_edges(graph, edges)
    return graph, problems + doubts + settle(graph, places)


def _needs_of_subtasks(record: DataNode) -> Iterator[str]:
    """The tasks whose subtasks they name, as in `4.1`. A plain `1` is a subtask beside them."""
    parts = record.fields["subtasks"].items if "subtasks" in record.fields else []
    own = {part.first_text(["id"]) for part in parts}
    for part in parts:
        stated = (part.fields[key] for key in _DEPENDENCY_KEYS if key in part.fields)
        names = (name for node in stated for name in _names(node))
        yield from (name.partition(".")[0] for name in names if "." in name and name not in own)


def _names(node: DataNode) -> list[str]:
    if node.items:
        return [item.text or item.first_text(["id"]) for item in node.items]
    return [name.strip() for name in node.text.split(",") if name.strip()]


def _by_priority(records: list[DataNode]) -> Graph | None:
    """Ralph takes the stories by their `priority`, the lowest number first."""
    written = [record.first_text(["priority"]) for record in records]
    if not all(re.fullmatch(r"\d{1,9}(?:\.\d+)?", priority) for priority in written):
        return None
    order = sorted(range(len(records)), key=lambda at: float(written[at]))
    needs = {later: (earlier,) for earlier, later in pairwise(order)}
    return None if order == sorted(order) else [needs.get(at, ()) for at in range(len(records))]


def _sections(data: DataPlan, starts: list[int], left_out: set[DataNode]) -> Iterator[PlanSection]:
    for key, node in _pairs(data.root):
        if _markdown(node, _BOOKKEEPING, left_out):
            lines = bisect_right(starts, node.start), bisect_right(starts, node.end - 1)
            is_own = plain_key(key) in (*_BOOKKEEPING, "branchname")
            yield PlanSection(key, *lines, "none" if is_own else "rules")


def _pairs(node: DataNode) -> list[tuple[str, DataNode]]:
    return list(node.value.items()) if isinstance(node.value, dict) else []


def _markdown(node: DataNode, but_keys: Collection[str], but: Collection[DataNode] = ()) -> str:
    """Every field that has a value, whatever its name, so that nothing is lost to the agents."""
    if node in but or isinstance(node.value, str):
        return "" if node in but else node.text
    parts = []
    for key, child in _pairs(node):
        if plain_key(key) not in but_keys and (text := _markdown(child, but_keys, but)):
            is_short = child.text and "\n" not in text
            parts.append(f"**{key}:**{' ' if is_short else chr(10)}{text}")
    for item in node.items:
        if text := _markdown(item, but_keys, but):
            parts.append("- " + textwrap.indent(text, "  ")[2:])
    return ("\n" if node.items else "\n\n").join(parts)
