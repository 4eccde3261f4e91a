"""Gives one command to the command line, the Python API or the MCP server."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest import mock

import mcp
from anyio.from_thread import start_blocking_portal

import sdd
from tests.support.project import SDD, Project


@dataclass(frozen=True)
class Command:
    name: str
    arguments: dict[str, str] = field(default_factory=dict)
    """In the command line's order, by the names that the MCP tool gives them."""
    options: dict[str, object] = field(default_factory=dict)
    tool: str = ""
    """Empty if MCP has none for it."""
    tool_options: dict[str, object] = field(default_factory=dict)
    """In place of `options`."""
    exit_code: int = 0


Call = Callable[[Command], None]


@contextmanager
def command_line(project: Project) -> Iterator[Call]:
    def call(command: Command) -> None:
        flags = []
        for name, value in command.options.items():
            flags += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
        project.sdd(command.name, *command.arguments.values(), *flags, code=command.exit_code)

    yield call


@contextmanager
def python_api(project: Project) -> Iterator[Call]:
    def call(command: Command) -> None:
        function = getattr(sdd, command.name)
        result = function(*command.arguments.values(), **command.options, cwd=project.repo)
        is_a_read = command.name == "status"
        assert is_a_read or getattr(result, "exit_code", 0) == command.exit_code, result

    with mock.patch.dict(os.environ, project.env, clear=True):
        yield call


@contextmanager
def mcp_server(project: Project) -> Iterator[Call]:
    server = mcp.StdioServerParameters(command=SDD, args=["mcp"], env=project.env, cwd=project.repo)
    with start_blocking_portal() as portal:

        def call_tool(name: str, arguments: dict[str, object]) -> dict:
            result = portal.call(client.call_tool, name, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        def call(command: Command) -> None:
            result = call_tool(command.tool, command.arguments | command.tool_options)
            while result.get("state") == "detached" or result.get("live"):
                result = call_tool("status", {"plan": "PLAN.md", "wait_seconds": 60})

        with portal.wrap_async_context_manager(mcp.Client(server)) as client:
            yield call


INTERFACES = {"CLI": command_line, "API": python_api, "MCP": mcp_server}
