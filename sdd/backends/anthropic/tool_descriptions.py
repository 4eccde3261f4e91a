"""sdd's tools, as the Messages API describes tools."""

from anthropic.types.beta import BetaToolParam

from sdd.backends.base import Request
from sdd.backends.direct.tools import SUBMIT, definitions, surroundings, system_prompt

__all__ = ["SUBMIT", "surroundings", "system_prompt", "tool_definitions"]


def tool_definitions(request: Request) -> list[BetaToolParam]:
    return [
        {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
        for tool in definitions(request)
    ]
