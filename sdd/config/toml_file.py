"""Reads a config file, within limits that keep the parser quick."""

import re
import tomllib
from itertools import accumulate
from pathlib import Path
from typing import Any

from sdd.domain.errors import UsageError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
# The closing quotes are optional so that an unclosed string is scanned only once.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^\\"]|"(?!""))*+"{0,5}|"(?:\\.|[^\\"\n])*+"?'
    r"|'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*",
    re.DOTALL,
)


def read_toml(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return parse_toml(file.read(MAX_BYTES + 1), str(path))


def parse_toml(data: bytes, name: str) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} is over the limit of 1 MB for a config. Shorten it.")
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        if _depth(text) > MAX_DEPTH:
            raise UsageError(
                f"{name} is nested deeper than the limit of {MAX_DEPTH} levels. Fix it."
            )
        return tomllib.loads(text)
    except ValueError as error:
        raise UsageError(f"{name} is not valid TOML in UTF-8: {error}. Fix it.") from error


def _depth(text: str) -> int:
    """tomllib recurses on brackets, and takes quadratic time on the parts of a dotted key."""
    bare = _STRING_OR_COMMENT.sub("", text)
    brackets = accumulate(1 if mark in "[{" else -1 for mark in re.findall(r"[][{}]", bare))
    parts = (key.count(".") + 1 for key in re.split(r"[=,\n]", bare))
    return max(*parts, *brackets, 0)
