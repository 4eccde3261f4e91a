"""Finds out whether a plan is data, and which list in it holds the tasks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sdd.plans.data.nodes import (
    HIDDEN_COLON,
    LINE_END,
    BadData,
    DataNode,
    from_json,
    from_yaml,
    plain_key,
)

TITLE_KEYS = ("title", "content", "name", "story", "task", "summary", "subject", "description")
LIST_KEYS = ("userstories", "stories", "tasks", "todos", "features", "items", "issues")
_TASK_KEYS = {"passes", "status", "completed", "acceptancecriteria", "teststrategy"}

_JSON = re.compile(r"""\ufeff?\s*(?=\{\s*(?:["'“}/]|\w+:)|\[\s*(?:\{|\]\s*$))""")
_WRAPPED_JSON = re.compile(
    r"\ufeff?\s*+(?:(?:```|//|/\*)[^\r\n]*+\s*+)++[{\[]\s*+[{\"].*[}\]][\s`]*", re.DOTALL
)
_FRONT_MATTER = re.compile(
    r"\ufeff?(?:\s|<!--[^>]{0,200}-->)*+---[ \t]*+(?=[\r\n])"
    r"(.*?[\r\n])(?:---|\.\.\.)[ \t]*+(?![^\r\n])",
    re.DOTALL,
)
_TODOS = re.compile(r"[\r\n]todos:(?! *\[\])")
_PLAIN_VALUE = re.compile(r"^( *(?:- +)?\w+: +)([^\s\"'\[{|>].*)", re.MULTILINE)
_OPENS_WITH_KEY = re.compile(r"\ufeff?(?:\s|#[^\r\n]*+|---)*+[a-z]\w*:")
_YAML_LIST = re.compile(
    r"(?<![^\r\n\ufeff])(?:tasks|todos|stories|user_?[sS]tories):(?:\s|#[^\r\n]*+)*+- +\w+:"
)

Path = tuple[str, ...]


@dataclass(frozen=True)
class DataPlan:
    dialect: str
    root: DataNode
    records: list[DataNode]
    others: list[tuple[str, DataNode]]
    """The other lists that look like tasks, by name."""
    is_json: bool
    body_row: int | None = None
    """Where the Markdown below the front matter starts."""


def find_data(text: str) -> DataPlan | None:
    """None for a plan in Markdown. Raises BadData."""
    if opening := _JSON.match(text):
        return _chosen(from_json(text, opening.end()), is_json=True)
    if _WRAPPED_JSON.fullmatch(text):
        raise BadData("this is not valid JSON: remove the comment or code fence around it", 1)
    if front := _FRONT_MATTER.match(text):
        if not _TODOS.search(front[1]):
            return None
        root = _front_matter(text, *front.span(1))
        todos = root.fields["todos"].items if "todos" in root.fields else []
        body_row = len(LINE_END.findall(text, 0, front.end())) + 1
        return DataPlan("Cursor", root, todos, [], False, body_row) if todos else None
    if _OPENS_WITH_KEY.match(text) and _YAML_LIST.search(text):
        return _chosen(from_yaml(text, 0, len(text)), is_json=False)
    return None


def _front_matter(text: str, start: int, end: int) -> DataNode:
    """Cursor leaves a value such as `Fix: the login` unquoted, which YAML does not allow."""
    try:
        return from_yaml(text, start, end)
    except BadData:
        hidden = _PLAIN_VALUE.sub(lambda m: m[1] + m[2].replace(":", HIDDEN_COLON), text[start:end])
        return from_yaml(text[:start] + hidden, start, end)


def _chosen(root: DataNode, is_json: bool) -> DataPlan:
    """Lists at one path, such as each phase's `tasks`, are one. Task Master's tags are not."""
    found: dict[Path, list[DataNode]] = {}
    for path, node in _task_lists(root, ()):
        found.setdefault(path, []).append(node)
    if not found:
        return DataPlan("task list", root, [], [], is_json)
    best = min(found, key=_rank)
    records = [record for node in found.pop(best) for record in node.items]
    dialect = "task list"
    if any("passes" in record.fields for record in records):
        dialect = "Ralph"
    elif best[-1:] == ("tasks",) and any("details" in record.fields for record in records):
        dialect = "Task Master"
    others = [(".".join(path), nodes[0]) for path, nodes in found.items()]
    return DataPlan(dialect, root, records, others, is_json)


def _rank(path: Path) -> tuple[int, bool]:
    key = plain_key(path[-1]) if path else ""
    return (*LIST_KEYS, key).index(key), "master" not in path


def _task_lists(node: DataNode, path: Path) -> Iterator[tuple[Path, DataNode]]:
    if isinstance(node.value, dict):
        for key, child in node.value.items():
            yield from _task_lists(child, (*path, key))
        return
    inner = [found for item in node.items for found in _task_lists(item, path)]
    key = plain_key(path[-1]) if path else ""
    titled = any(item.first_text(TITLE_KEYS) for item in node.items)
    tracked = any(item.fields.keys() & _TASK_KEYS for item in node.items)
    # An epic or a phase only holds tasks, if every one has some. A task's own list is part of it.
    holds_tasks = key not in LIST_KEYS[:4] and all(
        any(item.fields[name].items for name in LIST_KEYS if name in item.fields)
        for item in node.items
    )
    if titled and (key in LIST_KEYS or tracked or inner) and not (holds_tasks and inner):
        yield path, node
    else:
        yield from inner
