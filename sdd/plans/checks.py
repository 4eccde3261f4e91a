"""Finds a plan's checks and a task's acceptance commands. Strict, because they are executed."""

import re

from sdd.plans.document import Markdown, cells
from sdd.plans.fences import FENCE
from sdd.plans.fields import CODE_SPAN, LIST_ITEM, Field, Name
from sdd.plans.model import Problem

_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "shell-session", "text")
_LEAD_IN = re.compile(r"[*_]*(?:run|[^`]{1,60}?(?:[:：]| [—–-])(?: run)?)?[*_ ]*", re.IGNORECASE)
_NOT_A_CHECK = re.compile(
    r"\b(?:do not|don't|never|avoid|skip|manual(?:ly)?|optional|(?:should|must|to) fail)\b", re.I
)
_REMARK = re.compile(r"[*_]*(?:$|[.,;:]| ?[(（#→—–-]| (?:must|should|passes|to|for)\b)")
_CONJUNCTION = re.compile(r",? (?:and|then|&&) |, ")
_PASSES = re.compile(r"(?: (?:must |should )?(?:pass(?:es)?|succeeds?|exits? (?:with )?0))?\.?")
# Code spans also hold placeholders, routes, calls, comparisons and file names.
_NO_COMMAND = re.compile(r"<|[A-Z]+ /|[\w.]+\(|\S+ [=<>!]= |(?!\./)\S*\.(?!sh$)\w+$")
# Lines that would fail or behave differently if each ran in its own shell.
_STATEFUL = re.compile(
    r"(?:cd|pushd|export|source|set|\.|if|for|while|case|function) |\w+=(?:\S*|\$\(.*\)|\".*\")$"
    r"|.*(?:<<|[{(]$)"
)


def find_checks(document: Markdown, fields: list[Field]) -> tuple[tuple[str, ...], list[Problem]]:
    checks, problems = [], []
    for field in (field for field in fields if field.name is Name.CHECKS):
        checks += _in_line(field.value)
        for row in field.body:
            line, found = document.prose[row], _in_row(document, row)
            checks += found
            looks_like_check = row in document.fences or "`" in line or LIST_ITEM.match(line)
            if looks_like_check and not found and not line.rstrip("*").endswith(":"):
                message = "this is not taken as a check; write each one as - `command`"
                problems.append(Problem("warning", row + 1, message))
    return tuple(dict.fromkeys(filter(None, checks))), problems


def _in_row(document: Markdown, row: int) -> list[str]:
    line = document.prose[row]
    if row in document.fences:
        return commands_in_fence(document, document.fences[row])
    if item := LIST_ITEM.match(line):
        return _in_line(line[item.end() :])
    if line.startswith("|"):
        spans = map(CODE_SPAN.fullmatch, cells(line))
        return [span[2].replace("\\|", "|") for span in spans if span][:1]
    return _in_line(line.strip())


def find_acceptance(document: Markdown, field: Field) -> list[str]:
    """Only a field that holds a command and nothing else counts, as most are prose."""
    if not field.value:
        fence = document.fences.get(next((row for row in field.body if document.lines[row]), -1))
        opening = fence and FENCE.match(document.lines[fence.start])
        # A block that names no shell, or shows a session, is usually expected output.
        is_script = opening and opening[2].lower() in ("sh", "bash", "zsh", "shell")
        return commands_in_fence(document, fence) if fence and is_script else []
    span = CODE_SPAN.match(field.value)
    if not span or not _PASSES.fullmatch(field.value, span.end()):
        return []
    return [] if _NO_COMMAND.match(span[2].strip()) else [span[2].strip()]


def _in_line(text: str) -> list[str]:
    """The commands in a line: code spans that are alone, after a label, or before a remark."""
    spans = list(CODE_SPAN.finditer(text))
    if not spans or _NOT_A_CHECK.search(CODE_SPAN.sub("", text)):
        return []
    if len(spans) > 1 and spans[0].start() == 0 and text[spans[0].end() : spans[1].start()] == ": ":
        return [spans[1][2].strip()] if " " in spans[1][2] and " " not in spans[0][2] else []
    if not _LEAD_IN.fullmatch(text[: spans[0].start()]):
        return []
    taken = spans[:1]
    for span in spans[1:]:
        if _CONJUNCTION.fullmatch(text, taken[-1].end(), span.start()):
            taken.append(span)
    return [span[2].strip() for span in taken] if _REMARK.match(text, taken[-1].end()) else []


def commands_in_fence(document: Markdown, rows: range) -> list[str]:
    opening = FENCE.match(document.lines[rows.start])
    if not opening or opening[2].lower() not in _SHELLS:
        return []
    margin = " " * opening.start(1)
    lines = [document.lines[row].removeprefix(margin) for row in rows[1:]]
    script = "\n".join(line for line in lines if not FENCE.match(line))
    joined = re.sub(r"(?<=&&|\|\|)\n *|(?<=\|)\n *", " ", re.sub(r" ?\\\n *", " ", script))
    commands = [line for line in map(str.strip, joined.split("\n")) if line and line[0] != "#"]
    if prompted := [line[2:] for line in commands if line.startswith("$ ")]:
        commands, script = prompted, "\n".join(prompted)
    if len(commands) > 1 and any(_STATEFUL.match(line) or _open_quote(line) for line in commands):
        return [f"set -e\n{script.strip()}"]
    return commands


def _open_quote(line: str) -> bool:
    rest = re.sub(r"""\\.|"[^"]*"|'[^']*'| #.*""", "", line)
    return '"' in rest or "'" in rest
