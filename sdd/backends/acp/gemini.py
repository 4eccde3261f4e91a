"""The preset for Gemini CLI."""

import difflib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from acp import RequestError, schema
from pydantic import BaseModel, ValidationError

from sdd.backends.acp.agent import Agent, News, ProviderError, Start, own_folder
from sdd.backends.acp.tool_server import BRIDGE_ARGV, SERVER_NAME
from sdd.backends.base import Options, Request
from sdd.backends.direct.tools import definitions
from sdd.backends.model_lists import GEMINI_URL, gemini_list
from sdd.backends.prices import price, split_usage
from sdd.backends.runtime.bridge import ADDRESS_VARIABLE
from sdd.domain.errors import UsageError
from sdd.domain.usage import Usage
from sdd.system.environment import agent_environment, first_set

# Tools are allowed by their full names, since a rule for the server does not match in ACP mode.
_POLICY = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = {tools}
decision = "allow"
priority = 999
"""
_THINKING_LEVELS = {"minimal": "LOW", "low": "LOW", "medium": "MEDIUM"}
_DAY_MS = 86_400_000
_OTHER_WAYS_IN = (
    "GEMINI_API_KEY_AUTH_MECHANISM",
    "GEMINI_CLI_CUSTOM_HEADERS",
    "GOOGLE_GENAI_USE_VERTEXAI",
)
_OWN_LOGIN = re.compile(rb"selectedType|GEMINI_API_KEY|GEMINI_CLI_CUSTOM_HEADERS")
_NO_MODEL = re.compile(r"(is|was) not found|no longer available")
_ALIAS = re.compile(r"auto(-.*)?|pro|flash(-lite)?")


def require_listed(models: Sequence[str]) -> bool:
    """Gemini CLI opens a session with any key and any model, so Google is asked about both.

    Returns whether it answered.
    """
    key = os.environ.get("GEMINI_API_KEY", "").strip()
    url = os.environ.get("GOOGLE_GEMINI_BASE_URL")
    if not models or first_set(os.environ, *_OTHER_WAYS_IN):
        return False
    if not key:  # it asks for a login in its handshake, unless it has a base URL
        if url and not _may_have_own_login() and gemini_list(url, "").needs_key():
            raise UsageError(
                "Gemini CLI has no key, and the server at GOOGLE_GEMINI_BASE_URL wants one. "
                "Set GEMINI_API_KEY."
            )
        return False
    listed = gemini_list(url or GEMINI_URL, key).names()
    if listed == []:
        raise UsageError(
            "Gemini's API refused GEMINI_API_KEY. Set a valid key, or unset it to use a Code "
            "Assist licence."
        )
    for model in models:
        if listed and model not in listed and not _ALIAS.fullmatch(model):
            nearest = ", ".join(difflib.get_close_matches(model, listed, n=5, cutoff=0))
            raise UsageError(
                f"Gemini CLI cannot use the model {model}; the nearest that the API lists are "
                f"{nearest}. Choose one with --model, or for each tier under [models.acp]."
            )
    return listed is not None


def _home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())


def _may_have_own_login() -> bool:
    for name in (".gemini/settings.json", ".gemini/.env", ".env"):
        with suppress(OSError):
            if _OWN_LOGIN.search((_home() / name).read_bytes()):
                return True
    return False


class Gemini(Agent):
    name = "Gemini CLI"
    login_remedy = (
        "Set GEMINI_API_KEY. Google accepts a login to `gemini` only with a Code Assist Standard "
        "or Enterprise licence."
    )
    own_arguments = ("wait_for_previous",)

    def __init__(self, argv: Sequence[str], request: Request, options: Options) -> None:
        super().__init__(argv, request, options)
        self._read_bytes: dict[Path, int] = {}
        self._known: set[str] = set()
        self._model, self._has_counted = request.model, False
        self._has_answered = self._has_ended_turn = self._lacks_last_reply = False

    def start(self, bridge_env: Mapping[str, str]) -> Start:
        tools = [f"mcp_{SERVER_NAME}_{tool.name}" for tool in definitions(self._request)]
        files = {
            ".gemini/settings.json": json.dumps(self._settings()),
            "policy.toml": _POLICY.format(tools=json.dumps(tools)),
            "system.md": self.instructions,
        }
        folder = own_folder("gemini", files)
        argv = [
            *(word for word in self._argv if word not in ("--acp", "--experimental-acp")),
            "--acp",
            f"--model={self._request.model}",
            f"--policy={folder / 'policy.toml'}",
            f"--allowed-mcp-server-names={SERVER_NAME}",
            "--extensions=none",
        ]
        env = agent_environment(("GEMINI_API_KEY", *self._options.pass_env)) | {
            "GEMINI_CLI_TRUST_WORKSPACE": "true",  # or it would not read the settings
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SANDBOX": "false",
            "GEMINI_SYSTEM_MD": str(folder / "system.md"),
            "NO_BROWSER": "true",
        }
        return Start(argv, folder, {**env, **bridge_env})

    def _settings(self) -> dict[str, object]:
        program, *arguments = BRIDGE_ARGV
        # Not passed with the session, since then it could not be given a longer time limit.
        server = {
            "command": program,
            "args": arguments,
            "env": {ADDRESS_VARIABLE: f"${ADDRESS_VARIABLE}"},
            "timeout": _DAY_MS,
        }
        settings: dict[str, object] = {
            "mcpServers": {SERVER_NAME: server},
            "general": {"maxAttempts": 1, "enableAutoUpdate": False},  # sdd does the waiting
            # Loop detection and compression call a model, and do not record the usage.
            "model": {
                "disableLoopDetection": True,
                "compressionThreshold": 2,
                "maxSessionTurns": -1,
            },
            "context": {"includeDirectoryTree": False},
            "experimental": {"enableAgents": False, "autoMemory": False},
            "hooksConfig": {"enabled": False},
            "skills": {"enabled": False},
            "tools": {"core": []},
        }
        if effort := self._request.effort:
            thinking = {"thinkingConfig": {"thinkingLevel": _THINKING_LEVELS.get(effort, "HIGH")}}
            override = {
                "match": {"model": "chat-base-3"},
                "modelConfig": {"generateContentConfig": thinking},
            }
            settings["modelConfigs"] = {"customOverrides": [override]}
        return settings

    def denial(self, call: schema.ToolCallUpdate) -> str:
        return "it is not one of sdd's tools"  # those need no permission

    def explain(self, error: RequestError) -> ProviderError:
        explained = super().explain(error)
        if explained.status == 500 and _NO_MODEL.search(explained.message):  # it loses the 404
            return ProviderError(explained.message, 404)
        return explained

    def observe(self, update: object) -> None:
        self._has_answered |= isinstance(update, schema.UsageUpdate | schema.AgentMessageChunk)
        if isinstance(update, schema.PromptResponse):
            self._has_ended_turn = update.stop_reason == "end_turn"

    async def news(self, session: str) -> News:
        """Reads its record of the session: the protocol has usage only for a prompt that ends."""
        usage = []
        for line in self._new_lines(session):
            with suppress(ValidationError):  # another kind of entry
                entry = _GeminiMessage.model_validate_json(line)
                if entry.id in self._known:
                    continue
                if entry.type == "user":
                    self._known.add(entry.id)
                    self._lacks_last_reply = True
                elif entry.tokens:
                    self._known.add(entry.id)
                    # It may answer with a newer model than the one asked for. An empty reply
                    # names none.
                    self._model = entry.model or self._model
                    usage.append(entry.tokens.usage(self._model))
                    self._has_counted, self._lacks_last_reply = True, False
        return News(len(usage), usage)

    def is_counted(self, *, has_ended: bool) -> bool:
        # A reply that it rejects, such as a malformed call, ends the turn and is recorded nowhere.
        if self._has_ended_turn and self._lacks_last_reply:
            return False
        return self._has_counted or not self._has_answered

    def _new_lines(self, session: str) -> Iterator[bytes]:
        for path in _home().glob(f".gemini/tmp/gemini-*/chats/session-*-{session[:8]}.jsonl"):
            with path.open("rb") as record:
                record.seek(start := self._read_bytes.get(path, 0))
                whole_lines, end, _ = record.read().rpartition(b"\n")
            self._read_bytes[path] = start + len(whole_lines + end)
            yield from whole_lines.splitlines()


class _GeminiTokens(BaseModel):
    input: int
    output: int
    cached: int = 0
    thoughts: int = 0

    def usage(self, model: str) -> Usage:
        if not self.input:
            return Usage(unreported=True)
        usage = split_usage(self.input, self.output + self.thoughts, self.cached)
        return usage.replace(cost_usd=price(model, usage))


class _GeminiMessage(BaseModel):
    id: str
    type: str
    model: str | None = None
    tokens: _GeminiTokens | None = None
