"""The hooks that let sdd allow or block each model call and tool call, and mask its result.

Codex's approval requests are not used: when its sandbox blocks an approved command, Codex runs the
command again outside the sandbox.
"""

import json
import shlex
import sys

from openai_codex.generated.v2_all import HooksListResponse, HookSource
from openai_codex.models import JsonObject

from sdd.backends.base import Request
from sdd.backends.runtime.launch import Launch
from sdd.domain.errors import UsageError

# Codex lets a call through when its hook times out, so hooks must never time out.
_TIMEOUT_SECONDS = 7 * 24 * 3600


class CodexHooks:
    def __init__(self, launch: Launch, request: Request, mask_command: str) -> None:
        gate_path, self._gate = launch.fifo("gate")
        gate = launch.script("wait", f"cat >/dev/null; read _ <{shlex.quote(str(gate_path))}")
        vet = launch.script("vet", _vet_script(request))
        self.settings = (
            _setting("PreModelRequest", "", str(gate)),
            _setting("PreToolUse", "^(Bash|apply_patch)$", str(vet)),
            _setting("PostToolUse", "", str(launch.script("mask", mask_command))),
        )

    def allow_model_call(self) -> None:
        self._gate.write(b"\n")

    def trust(self, listed: HooksListResponse, *, user_hooks: bool) -> JsonObject:
        """The `hooks.state` that has Codex run these hooks, and the user's only on request."""
        hooks = [hook.root for entry in listed.data for hook in entry.hooks]
        ours = [hook for hook in hooks if hook.source == HookSource.session_flags]
        if len(ours) != len(self.settings):
            raise UsageError(
                "Codex's managed configuration forbids the hooks with which sdd vets commands. "
                "Ask its administrator to allow them, or choose another backend."
            )
        state: JsonObject = {} if user_hooks else {hook.key: {"enabled": False} for hook in hooks}
        for hook in ours:
            state[hook.key] = {"enabled": True, "trusted_hash": hook.current_hash}
        return state


def _vet_script(request: Request) -> str:
    granted = [name for name, held in vars(request.rights).items() if held]
    argv = [sys.executable, "-m", "sdd.backends.codex.vet", str(request.checkout), *granted]
    # From /, so that Python imports nothing from the checkout. Only exit code 2 with a message
    # blocks a call, so a crash is made into that too.
    return f"cd / && {shlex.join(argv)} || {{ echo '(refused by sdd)' >&2; exit 2; }}"


def _setting(event: str, matcher: str, script: str) -> str:
    command = json.dumps(shlex.quote(script), ensure_ascii=False)
    handler = f'{{type="command", command={command}, timeout={_TIMEOUT_SECONDS}}}'
    return f'hooks.{event}=[{{matcher="{matcher}", hooks=[{handler}]}}]'
