"""What a plan says outside its tasks: title, context, constraints, rules, checks and spec."""

import re
from collections.abc import Iterable
from itertools import groupby

from sdd.plans.checks import find_checks
from sdd.plans.closing_rules import closing_rules
from sdd.plans.dependency_section import find_statements
from sdd.plans.document import Markdown
from sdd.plans.fields import CODE_SPAN, Field, Name, find_fields
from sdd.plans.model import Plan
from sdd.plans.outline import Group, Outline
from sdd.plans.sections import find_uses, first_row, sections_of

_LINK = re.compile(r"\]\(<?([^()<>#]{1,300})[^()]{0,100}\)")
_DOCUMENT = re.compile(r"(?!\w+://)[^`*<>\[\]]{1,300}\.(?:mdx?|markdown|txt|rst|adoc|ya?ml|json)")


def read_preamble(
    document: Markdown, outline: Outline, groups: list[Group], free: list[bool]
) -> Plan:
    """The plan, still without its tasks."""
    fields = _fields(document, groups, free)
    first = first_row(outline, groups)
    constraints = [field for field in fields if field.name is Name.CONSTRAINTS]
    taken = {row for field in constraints for row in range(field.row, field.body.stop)}
    checks, problems = find_checks(document, fields)
    opening = [field for field in fields if field.row < first]
    uses = list(find_uses(document, outline, groups, free, fields))
    closing = closing_rules(document, outline.entries)
    uses += ((row, title, "rules") for rows, title in closing for row in rows)
    uses.sort()
    stated = {statement.row for statement in find_statements(document, outline, groups, free)}
    return Plan(
        title=_title(document, opening, first),
        dialect=outline.dialect,
        tasks=(),
        context=passages(document, (row for row in range(first) if row not in taken)),
        constraints="\n\n".join(_verbatim(document, field) for field in constraints),
        checks=checks,
        spec=_spec(document, opening),
        siblings=outline.siblings,
        problems=tuple(problems),
        rules=passages(document, (row for row, _, use in uses if use == "rules")),
        sections=sections_of(document, uses, stated),
    )


def passages(document: Markdown, rows: Iterable[int]) -> str:
    """The text of these rows, with a blank line wherever some were left out."""
    texts = (document.text(document.trimmed(run.start, run.stop)) for run in _runs(rows))
    return "\n\n".join(filter(None, texts))


def _runs(rows: Iterable[int]) -> list[range]:
    runs = (list(run) for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]))
    return [range(run[0][1], run[-1][1] + 1) for run in runs]


def _fields(document: Markdown, groups: list[Group], free: list[bool]) -> list[Field]:
    """The fields outside tasks and phases. A phase's commands may be meant to fail before it."""
    shared = list(free)
    for group in groups:
        if group.mark:
            start = group.heading.row
            end = document.section_end(start, group.heading.level)
            shared[start:end] = [False] * (end - start)
    rows = (row for row, is_shared in enumerate(shared) if is_shared)
    return [field for run in _runs(rows) for field in find_fields(document, run)]


def _verbatim(document: Markdown, field: Field) -> str:
    return "\n".join(filter(None, (field.value, document.text(field.body))))


def _title(document: Markdown, fields: list[Field], first: int) -> str:
    headings = (h.text for h in document.headings if h.level == 1 and h.row <= first)
    return next(headings, "") or next(
        (field.value.strip("\"'") for field in fields if field.name is Name.TITLE), ""
    )


def _spec(document: Markdown, fields: list[Field]) -> str | None:
    for name in (Name.SPEC, Name.DESIGN):
        for line in (line for f in fields if f.name is name for line in f.lines(document)[:1]):
            spans = [span[2] for span in CODE_SPAN.finditer(line)]
            words = [word.strip("\"'@,;()").rstrip(".") for word in line.split()]
            for path in (*_LINK.findall(line), *spans, *words):
                if _DOCUMENT.fullmatch(path):
                    return str(path)
    return None
