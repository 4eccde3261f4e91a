"""Codex's PreToolUse hook: `python -m sdd.backends.codex.vet CHECKOUT [edit] [confined]`.

It reads a tool call from stdin, and exits with a reason unless the call may go ahead.
"""

import json
import re
import sys
from pathlib import Path

from sdd.backends.runtime.edits import edit_denial
from sdd.system.rights import Rights
from sdd.system.vetting import denial

_PATCHED_FILE = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*?)\s*$", re.M)


def main(checkout: str, *granted: str) -> str | None:
    rights = Rights("edit" in granted, "confined" in granted)
    call = json.load(sys.stdin.buffer)
    text = call["tool_input"]["command"]
    if call["tool_name"] == "Bash":
        return denial(text, rights)
    reasons = (edit_denial(name, Path(checkout), rights) for name in _PATCHED_FILE.findall(text))
    return next(filter(None, reasons), None)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
