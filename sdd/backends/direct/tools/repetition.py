"""Notices a model that goes round in circles: the same calls, with the same results."""

import json
import re
from collections import Counter

from sdd.backends.base import BackendFailure
from sdd.backends.direct.tools.results import ToolResult

_TOLD_AT, _STOPPED_AT = 4, 8
# Times and addresses differ between two runs of a command that does just the same.
_NOISE = re.compile(r"\d[\d.]* ?(ms|s|secs?|seconds)\b|\d\d:\d\d:\d\d[.,\d]*|0x[0-9a-f]+")


class Repetition:
    """Counts since the last call that brought something new, so a cycle of calls counts too."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._since_news = Counter[int]()

    def warning(self, tool: str, arguments: object, result: ToolResult) -> str:
        """What to tell the model with this result. Raises BackendFailure once that has failed."""
        asked = json.dumps(arguments, sort_keys=True)
        call = hash((tool, asked, _NOISE.sub("", result.text), result.media))
        if call not in self._seen:
            self._seen.add(call)
            self._since_news.clear()
        self._since_news[call] += 1
        times = self._since_news[call]
        if times >= _STOPPED_AT:
            said = f"it repeated one call {times} times with the same result ({tool} {asked:.200})"
            raise BackendFailure("spoiled", said)
        if times < _TOLD_AT:
            return ""
        return (
            f"[You have repeated this call {times} times with the same result, and are stopped at "
            f"{_STOPPED_AT}. Try another way, or submit your result and say what blocks you. To "
            "wait for something, use one command that ends when it is ready.]"
        )
