"""Decides on each of Claude Code's tool calls."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from claude_agent_sdk import (
    HookContext,
    HookInput,
    HookJSONOutput,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from sdd.backends.base import Request
from sdd.backends.runtime.edits import edit_denial
from sdd.system.vetting import denial

READING = ("Read", "Glob", "Grep")
EDITING = ("Write", "Edit")


class ToolGuard:
    """The hook only denies, and only `permit` allows: a call goes through if its hook fails, but
    not if its permission check fails."""

    def __init__(self, request: Request) -> None:
        self._request = request

    async def before_tool(self, call: HookInput, _: str | None, __: HookContext) -> HookJSONOutput:
        """Checks every call, even those that a permission rule approves without asking."""
        assert call["hook_event_name"] == "PreToolUse"
        if reason := self._denial(call["tool_name"], call["tool_input"]):
            return {
                "hookSpecificOutput": {
                    "hookEventName": "PreToolUse",
                    "permissionDecision": "deny",
                    "permissionDecisionReason": reason,
                }
            }
        return {}

    async def permit(
        self, tool: str, arguments: dict[str, Any], _: ToolPermissionContext
    ) -> PermissionResult:
        """Answers the permission prompts that Claude Code would show a user."""
        if tool in READING:
            reason = self._read_denial(arguments.get("file_path") or arguments.get("path") or "/")
        elif tool == "Bash" or self._request.rights.edit:
            reason = self._denial(tool, arguments)
        else:
            reason = f"this role may not use {tool}"
        return PermissionResultDeny(message=reason) if reason else PermissionResultAllow()

    def _denial(self, tool: str, arguments: Mapping[str, Any]) -> str | None:
        request = self._request
        try:
            if tool == "Bash":
                return denial(arguments["command"], request.rights)
            if tool in EDITING:
                return edit_denial(arguments["file_path"], request.checkout, request.rights)
        except Exception as error:
            return f"the call could not be checked: {error!r}"
        return None

    def _read_denial(self, name: str) -> str | None:
        # These tools run inside the program, whose /proc/self/environ holds the login.
        path = (self._request.checkout / Path(name).expanduser()).resolve()
        folders = (self._request.checkout, *self._request.readable)
        inside = any(path.is_relative_to(folder.resolve()) for folder in folders)
        return None if inside else f"{name} is outside the checkout"
