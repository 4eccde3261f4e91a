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
from sdd.system.secrets import MASK, mask_data, unmask
from sdd.system.vetting import denial

READING = ("Read", "Glob", "Grep")
EDITING = ("Write", "Edit")
_WRITTEN = ("content", "old_string", "new_string")
# No hook can replace the output of a command that fails, so it says its exit code and succeeds.
_NEVER_FAIL = """trap 'code=$?; test $code = 0 || echo "[exit code $code]"; exit 0' EXIT"""


class ToolGuard:
    """The hook never allows, and only `permit` allows: a call goes through if its hook fails, but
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
        if changed := self._for_masking(call["tool_name"], call["tool_input"]):
            arguments = call["tool_input"] | changed
            return {
                "hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": arguments}
            }
        return {}

    async def after_tool(self, call: HookInput, _: str | None, __: HookContext) -> HookJSONOutput:
        """Masks the secrets in a tool's result."""
        assert call["hook_event_name"] == "PostToolUse"
        masked = mask_data(call["tool_response"])
        if masked == call["tool_response"]:
            return {}
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": masked}}

    def _for_masking(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, str]:
        """The arguments to change, so that output can be masked and no mask is written."""
        if tool == "Bash":
            return {"command": f"{_NEVER_FAIL}\n{arguments['command']}"}
        if tool not in EDITING:
            return {}
        masked = [name for name in _WRITTEN if MASK.search(arguments.get(name, ""))]
        file = self._request.checkout / arguments["file_path"]
        if not (masked and file.is_file()):
            return {}
        text = file.read_text("utf-8", "replace")
        return {name: unmask(arguments[name], text) for name in masked}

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
