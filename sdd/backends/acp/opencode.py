"""The preset for OpenCode.

Over the protocol it tells only of a prompt's last model call, and nothing of a wait for a rate
limit. So sdd also reads the HTTP API that the same process serves on loopback.
"""

import asyncio
import json
import os
import secrets
import socket
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from acp import RequestError, schema
from pydantic import BaseModel, Field

from sdd.backends.acp.agent import Agent, News, ProviderError, Start, own_folder, tool_server
from sdd.backends.acp.failures import failure_of
from sdd.backends.acp.tool_server import SERVER_NAME
from sdd.backends.base import BackendFailure, Options, Request
from sdd.backends.direct.tools import SUBMIT, definitions
from sdd.backends.model_lists import openai_list
from sdd.domain.errors import UsageError
from sdd.domain.frozen import digest
from sdd.domain.usage import Usage
from sdd.system.environment import agent_environment, is_provider_key

_CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_RECENT_MESSAGES = 8
_DAY_MS = 86_400_000
_NO_LIMIT = 10**9


class OpenCode(Agent):
    name = "OpenCode"
    login_remedy = "Run `opencode auth login`, or set the provider's key."
    stops_when_refused = True

    def __init__(self, argv: Sequence[str], request: Request, options: Options) -> None:
        super().__init__(argv, request, options)
        self._port, self._password = _reserved_port(), secrets.token_hex(16)
        self._tools = [f"{SERVER_NAME}_{tool.name}" for tool in definitions(request)]
        self._begun: set[str] = set()
        self._ended: set[str] = set()
        self._compactions_in_a_row = 0
        self._last_error: ProviderError | None = None

    def start(self, bridge_env: Mapping[str, str]) -> Start:
        argv = [*self._argv]
        if "acp" not in argv:
            argv.append("acp")
        if "--pure" not in argv and not self._options.user_plugins:
            argv.append("--pure")
        argv += ["--hostname=127.0.0.1", f"--port={self._port}"]
        keys = filter(is_provider_key, os.environ)
        env = agent_environment((*keys, *self._options.pass_env)) | {
            _CONFIG_VARIABLE: json.dumps(self._config()),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            "OPENCODE_DISABLE_CLAUDE_CODE": "1",
            "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
            # Without a password, a command could have the API run another outside the sandbox.
            "OPENCODE_SERVER_USERNAME": SERVER_NAME,
            "OPENCODE_SERVER_PASSWORD": self._password,
        }
        exempt = env.get("no_proxy") or env.get("NO_PROXY")
        if exempt != "*":  # it calls its own API too, which a proxy cannot reach
            hosts = ",".join(filter(None, (exempt, "127.0.0.1")))
            env |= {"no_proxy": hosts, "NO_PROXY": hosts}
        return Start(argv, own_folder("opencode", {}), env, [tool_server(bridge_env)])

    def _config(self) -> dict[str, object]:
        try:
            users = json.loads(os.environ.get(_CONFIG_VARIABLE) or "{}") | {}
        except (ValueError, TypeError) as error:
            raise UsageError(f"{_CONFIG_VARIABLE} must be a JSON object: {error}") from error
        # The last rule that matches wins, and an agent's rules come after the user's. Asking gives
        # sdd a way to stop it before the next model call.
        rules = {"*": "deny", "doom_loop": "allow"} | dict.fromkeys(self._tools, "ask")
        rules[f"{SERVER_NAME}_{SUBMIT}"] = "allow"
        agent = {"mode": "primary", "prompt": self.instructions, "permission": rules}
        name = f"sdd-{digest(agent)}"  # an agent of the user's with this name would be merged in
        return {
            **users,
            "agent": {name: agent, "title": {"disable": True}},
            "default_agent": name,
            "experimental": {"mcp_timeout": _DAY_MS, "continue_loop_on_deny": False},
            # It would cut off the end, with the exit code. sdd's tools have their own limits.
            "tool_output": {"max_lines": _NO_LIMIT, "max_bytes": _NO_LIMIT},
            "share": "disabled",
            "snapshot": False,
            "autoupdate": False,
        }

    def chooses_in_session(self, model: str) -> bool:
        return True

    def denial(self, call: schema.ToolCallUpdate) -> str | None:
        return None if call.title in self._tools else "it is not one of sdd's tools"

    async def require_login(self, models: Collection[str]) -> None:
        """It offers a configured provider's models even when the key's variable is not set."""
        in_use = {model.partition("/")[0] for model in models}
        async with self._api("config") as api:
            providers = (await _get(api, "providers"))["providers"]
        for provider in providers:
            options = provider.get("options", {})
            has_no_key = options.get("apiKey") == "" and not options.get("headers")
            if not (provider["id"] in in_use and has_no_key and (url := options.get("baseURL"))):
                continue
            if await asyncio.to_thread(openai_list(url, "").needs_key):  # a local one may not
                raise UsageError(
                    f"OpenCode has no key for {provider['id']}, whose server wants one. Set the "
                    "variable that `apiKey` names in OpenCode's config."
                )

    async def news(self, session: str) -> News:
        async with self._api("session") as api:
            messages = await _get(api, f"{session}/message", limit=_RECENT_MESSAGES)
            if len(messages) == _RECENT_MESSAGES and not any(
                message["info"]["id"] in self._ended for message in messages
            ):
                messages = await _get(api, f"{session}/message")
            status = (await _get(api, "status")).get(session, {})
        replies = [m["info"] for m in messages if m["info"]["role"] == "assistant"]
        return self._news_in([_OpenCodeReply.model_validate(reply) for reply in replies], status)

    @asynccontextmanager
    async def _api(self, part: str) -> AsyncIterator[httpx2.AsyncClient]:
        auth, url = (SERVER_NAME, self._password), f"http://127.0.0.1:{self._port}/{part}"
        try:
            async with httpx2.AsyncClient(
                base_url=url, auth=auth, trust_env=False, verify=False, timeout=60
            ) as api:
                yield api
        except httpx2.HTTPError as error:
            raise ConnectionError(f"its API did not answer: {error!r}") from error

    def _news_in(self, replies: list["_OpenCodeReply"], status: dict[str, Any]) -> News:
        begun_before = len(self._begun)
        usage: list[Usage] = []
        self._begun |= {reply.id for reply in replies}
        for reply in replies:
            if reply.id in self._ended or not reply.time.get("completed"):
                continue
            self._ended.add(reply.id)
            self._last_error = reply.provider_error()
            usage += filter(None, [reply.usage()])
            if reply.summary:
                self._compactions_in_a_row += 1
            elif reply.finish:
                self._compactions_in_a_row = 0
        return News(len(self._begun) - begun_before, usage, self._failure(status))

    def _failure(self, status: dict[str, Any]) -> Exception | None:
        if self._compactions_in_a_row > 1:  # it would go on for ever
            return BackendFailure("spoiled", "the model's context is full")
        if status.get("type") != "retry":
            return None
        seconds = max(status["next"] / 1000 - time.time(), 0)
        return failure_of(ProviderError(status["message"]), self, self._request.model, seconds)

    def explain(self, error: RequestError) -> ProviderError:
        return self._last_error or super().explain(error)


class _OpenCodeTokens(BaseModel):
    input: int
    output: int
    reasoning: int
    cache: dict[str, int]


class _OpenCodeReply(BaseModel):
    id: str
    time: dict[str, float]
    tokens: _OpenCodeTokens
    cost: float
    finish: str | None = None
    summary: bool = False
    error: dict[str, Any] = Field(default_factory=dict)

    def usage(self) -> Usage | None:
        usage = Usage(
            input_tokens=self.tokens.input,
            output_tokens=self.tokens.output + self.tokens.reasoning,
            cache_read_tokens=self.tokens.cache["read"],
            cache_write_tokens=self.tokens.cache["write"],
            cost_usd=self.cost or None,  # 0 also stands for a price that it does not know
        )
        if usage != Usage():
            return usage
        return Usage(unreported=True) if self.finish in ("stop", "tool-calls", "length") else None

    def provider_error(self) -> ProviderError | None:
        data = self.error.get("data", {})
        return ProviderError(data["message"], data.get("statusCode")) if "message" in data else None


async def _get(api: httpx2.AsyncClient, path: str, **params: int) -> Any:
    return (await api.get(path, params=params)).raise_for_status().json()


def _reserved_port() -> int:
    """OpenCode binds it seconds later. A closed connection keeps the system from giving it away."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(address := listener.getsockname()):
            listener.accept()[0].close()  # the side that closes first stays in TIME_WAIT
        return int(address[1])
