"""Finds the file that holds a task's text, where the plan is only an index."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

_LINK = re.compile(
    r"\[[^\[\]]{0,200}\]\(<?([^()<>#:]{1,300}\.(?:mdx?|markdown|txt|rst))(?:#[^()]{0,100})?>?"
    r"""(?: +(?:"[^"]{0,200}"|'[^']{0,200}'))?\)"""
)
_MAX_WORDS = 20
"""Room for a title, a status and what the task needs."""


def only_link(lines: Iterable[str]) -> str:
    """The path that these lines link to, if they link to one document and say little else."""
    text = " ".join(lines)
    paths = set(_LINK.findall(text)) if "](" in text else set()
    if len(paths) != 1 or len(re.findall(r"\w+", _LINK.sub("", text))) > _MAX_WORDS:
        return ""
    path = unquote(paths.pop())
    is_a_path = path.isprintable() and len(path.encode()) < 250
    return path if is_a_path else ""
