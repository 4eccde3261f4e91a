"""What all tools share: the plan that they take, and the form of their results and errors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated, Any, TypeAlias

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from sdd.api.events import Event, OnEvent
from sdd.app.errors import pausing_on_bugs
from sdd.domain.errors import SddError

Json: TypeAlias = dict[str, Any]
Plan: TypeAlias = Annotated[
    str, Field(pattern=r"^[^\x00]+$", description="The plan's path, from the project's folder.")
]


@contextmanager
def as_tool_errors() -> Iterator[None]:
    """The SDK shows the client the text of a ToolError, and of no other exception."""
    try:
        with pausing_on_bugs(ToolError):
            yield
    except SddError as error:
        raise ToolError(str(error)) from error


def tool_result(work: Callable[[OnEvent], Any]) -> Json:
    """The command's JSON, and under `warnings` what it would have said on stderr."""
    events: list[Event] = []
    with as_tool_errors():
        result = asdict(work(events.append))
    if warnings := [event.text for event in events if event.kind == "warning"]:
        result["warnings"] = warnings
    return result
