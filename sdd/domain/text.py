"""Sanitizes and formats untrusted text from plans and models."""

import json
import re
from collections.abc import Sequence
from difflib import unified_diff
from typing import Any

# C0 and C1 controls except tab and newline, bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Colours and cursor moves (CSI), titles and links (OSC), and the short escapes.
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])?")
# A mention on a code host or in a chat, and the reference after a word that closes an issue.
_MENTION = re.compile(r"(?<![\w.+-])@(?=[\w&])|<(?=![a-z])")
_CLOSING = re.compile(
    r"\b(clos|fix|resolv|implement)(e|es|ed|s|ing)?\b:?\s*(issues?\s+)?"
    r"\S{0,200}?(#|GH-|/issues/|/work_items/|/pull/|\[issue:)(?=\d)",
    re.IGNORECASE,
)
# What keeps CI from running, anywhere in a commit's message: `[skip ci]`, `[ci skip]` and the like.
_SKIPS_CI = re.compile(
    r"\[(?=(skip[ _-]\w+|\w+[ _-]skip|no[ _-]ci)\])|\bskip-(?=checks: ?true)", re.IGNORECASE
)


def inert(text: str) -> str:
    """Adds zero-width spaces, so that a model's words call no person and command no code host."""
    return without_commands(_MENTION.sub("\\g<0>\u200b", text))


def without_commands(text: str) -> str:
    """The result closes no issue and skips no CI."""
    return _SKIPS_CI.sub("\\g<0>\u200b", _CLOSING.sub("\\g<0>\u200b", text))


def without_escapes(text: str) -> str:
    """Drops terminal escape sequences, which cost a model tokens and tell it nothing."""
    return _ESCAPE.sub("", text)


def printable(text: str) -> str:
    """Escapes the characters that could control a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int | None = None) -> str:
    line = printable(" ".join(text.split()))
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def command_line(command: str, limit: int) -> str:
    """Marks the line breaks, since a script without them is another command."""
    return one_line(" ⏎ ".join(command.strip().splitlines()), limit)


def parse_json(text: str) -> Any:
    """Parses a model's JSON. A lone surrogate, which UTF-8 cannot encode, becomes `?`."""
    try:
        return json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def slug(text: str) -> str:
    """A name that is safe as a file name, as part of a git ref and as an argument."""
    name = re.sub(r"\.{2,}", ".", re.sub(r"[^\w.-]+", "-", text))[:60].strip(".-")
    return re.sub(r"\.lock$", "-lock", name) or "plan"


def line_diff(old: str, new: str) -> list[str]:
    """The hunks of a unified diff, without the two lines that name the files."""
    return list(unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm=""))[2:]


def count(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return one_line(", ".join(names[:8])) + more


def dollars(amount: float) -> str:
    return f"${amount:,.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def elapsed(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{int(seconds)} s"
    minutes, rest = divmod(int(seconds), 60)
    return (
        f"{minutes // 60} h {minutes % 60:02} min" if minutes >= 60 else f"{minutes} min {rest} s"
    )
