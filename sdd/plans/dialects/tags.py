"""GSD's PLAN.md: `<task>` tags. They are seldom well-formed XML, so they are read by line."""

import html
import re
from collections.abc import Iterator

from sdd.plans.document import Markdown
from sdd.plans.files import listed_files
from sdd.plans.marks import Kind, Mark, heading_mark
from sdd.plans.model import Problem
from sdd.plans.outline import Outline, TaskSpan, outside

_NAME_TAGS = ("name", "n", "title")
_SUMMARY_TAGS = ("what-built", "decision", "description", "action")
_DONE = re.compile(r"done|completed?", re.IGNORECASE)
_HAS_PARTS = re.compile(r"<(?:name|n|title|action|files|what-built|decision)>|<task [^>]*type=")


def read(document: Markdown) -> Outline | None:
    """A plan for test-driven work has one `<feature>` in place of tasks."""
    spans = list(_elements(document, "task")) or list(_elements(document, "feature"))
    if not any(_HAS_PARTS.search(document.text(rows)) for rows in spans):
        return None
    entries = [_entry(document, rows, number) for number, rows in enumerate(spans, 1)]
    free = outside(document, entries)
    if sum(free[mark.row] for mark in document.of_kind(Kind.TASK)) >= len(entries):
        return None
    return Outline("GSD", entries, problems=tuple(_unread(document, spans)))


def _elements(document: Markdown, tag: str) -> Iterator[range]:
    """A fence that a task leaves open hides no later task, and a quoted tag starts none."""
    opens, start, quoted, hidden_until = re.compile(rf" *<{tag}(?:>|\s|$)"), None, 0, 0
    for row, line in enumerate(document.lines):
        if start is None and row >= hidden_until:
            hidden_until = _hidden_until(document, row)
        if row < hidden_until:
            continue
        if opens.match(line):
            if start is not None and _is_quoted(document, row):
                quoted += 1
            else:
                if start is not None:
                    yield document.trimmed(start, row)
                start, quoted = row, 0
        if start is not None and line.endswith(f"</{tag}>"):
            if not quoted:
                yield range(start, row + 1)
                start = None
            quoted = max(0, quoted - 1)
        elif start is not None and not quoted and line.strip() == f"</{tag}s>":
            yield document.trimmed(start, row)
            start = None
    if start is not None:
        yield document.trimmed(start, len(document.lines))


def _hidden_until(document: Markdown, row: int) -> int:
    """The end of the fence or comment that starts at this row."""
    if document.lines[row].lstrip().startswith("<!--"):
        rows = range(row, len(document.lines))
        return next((end + 1 for end in rows if "-->" in document.lines[end]), rows.stop)
    return document.fences[row].stop if row in document.fences else row


def _is_quoted(document: Markdown, row: int) -> bool:
    return not document.prose[row] and row in document.fenced


def _entry(document: Markdown, rows: range, number: int) -> TaskSpan:
    text = "\n".join(document.lines[row] for row in rows)
    opening = text.partition(">")[0]
    names = (*(_child(text, tag) for tag in _NAME_TAGS), _attribute(opening, "name"))
    summaries = (_child(text, tag).partition("\n")[0] for tag in _SUMMARY_TAGS)
    name = " ".join(next(filter(None, (*names, *summaries)), "").split())
    named = heading_mark(rows.start, 0, name)
    if named and named.kind is Kind.TASK:
        mark = Mark(rows.start, Kind.TAG, 0, named.label, named.before, named.after)
    else:
        mark = Mark(rows.start, Kind.TAG, 0, str(number), "", name)
    status = _attribute(opening, "status") or _child(text, "status")
    files = listed_files(re.split(r"\n|, ", re.sub(r"</?file>", "\n", _child(text, "files"))))
    return TaskSpan(mark, rows, files=files, done=_DONE.fullmatch(status) is not None)


def _child(text: str, tag: str) -> str:
    inside, closed, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return html.unescape(inside).strip() if closed else ""


def _attribute(opening: str, name: str) -> str:
    found = re.search(rf"""\s{name}=(["'])(.*?)\1""", opening[:1000])
    return html.unescape(found[2]) if found else ""


def _unread(document: Markdown, spans: list[range]) -> Iterator[Problem]:
    starts = {rows.start for rows in spans}
    for row, line in enumerate(document.lines):
        opened = len(re.findall(r"(?:^ *|>\s*)<task[ >]", line))
        if opened > (row in starts):
            message = "this <task> is quoted or does not start its line, so it is no task"
            yield Problem("warning", row + 1, message)
