"""The tools that sdd gives a model when sdd itself runs them, whichever SDK carries the calls.

`definitions` says what to offer, and a `Toolbox` runs the calls of one dispatch.
"""

from sdd.backends.direct.tools.descriptions import (
    SUBMIT,
    ToolDefinition,
    definitions,
    surroundings,
    system_prompt,
)
from sdd.backends.direct.tools.results import Media, ToolResult, sendable
from sdd.backends.direct.tools.toolbox import Toolbox

__all__ = [
    "SUBMIT",
    "Media",
    "ToolDefinition",
    "ToolResult",
    "Toolbox",
    "definitions",
    "sendable",
    "surroundings",
    "system_prompt",
]
