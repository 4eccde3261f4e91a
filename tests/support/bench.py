"""Any backend, with its real SDK and program, against a model that follows one list of steps."""

import asyncio
import json
import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest

from sdd.backends.base import Options, Request
from sdd.backends.table import DEFAULT_MODELS, load_backend
from sdd.domain.roles import schema
from sdd.domain.usage import Usage
from sdd.system.rights import WRITER
from sdd.system.sandbox import Sandbox
from tests.support import chat_server as chat
from tests.support import messages_server as messages
from tests.support import responses_server as responses
from tests.support.sandboxes import working_sandbox

DONE = {"status": "DONE", "summary": "Did it.", "report": "All of it.", "tests": "ok"}
MANUAL = Path(__file__).parents[2] / "docs" / "backends.md"
ACP_PROGRAMS = ("gemini", "opencode")
NEEDS = {
    "claude": "claude_agent_sdk",
    "command": "claude_agent_sdk",
    "codex": "openai_codex",
    "openai": "pydantic_ai",
    **dict.fromkeys(ACP_PROGRAMS, "acp"),
}
QUIET_CLAUDE = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
)
QUIET_CODEX = """
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
"""
CODEX_PROVIDER = """
model_provider = "loopback"
[model_providers.loopback]
name = "Loopback"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
request_max_retries = 0
stream_max_retries = 1
"""


@dataclass
class Run:
    command: str


@dataclass
class Write:
    path: str
    text: str = "written"


@dataclass
class Finish:
    result: dict


@dataclass
class Prose:
    text: str


@dataclass
class Limit:
    """The provider's limit is reached, and resets in so many seconds."""

    seconds: int


def is_running(command):
    """Looks by command line, since a sandbox has process ids of its own."""
    listing = subprocess.run(["ps", "-Ao", "args="], capture_output=True, text=True).stdout
    return command in listing.splitlines()


def unique_sleep():
    return f"sleep 120.{time.time_ns()}"


class Bench:
    """`steps` are the model's replies in order; each may also be a server's own kind of reply,
    or a function from the call to a step. A model check takes no step, and is not in `calls`."""

    def __init__(self, project, backend, stack):
        self.project, self.backend = project, backend
        self.program = self.process_name = backend
        self.steps, self.calls, self.events, self.model_checks = [], [], [], []
        self.messages = stack.enter_context(messages.MessagesServer(self._claude, strict=False))
        self.responses = stack.enter_context(responses.ResponsesServer(self._codex))
        self.chat = stack.enter_context(chat.ChatServer(partial(self.reply_with_sdds_tools, chat)))
        self.codex_config = project.home / ".codex" / "config.toml"
        self.codex_config.parent.mkdir()
        self.codex_config.write_text(QUIET_CODEX + CODEX_PROVIDER.format(url=self.responses.url))
        self.env = project.env
        self.env |= self.messages.env | dict.fromkeys(QUIET_CLAUDE, "1")
        self.env |= {"OPENAI_API_KEY": responses.KEY, "SDD_BACKEND": backend}
        # Whatever is still bound for the outside ends at a server that relays nothing.
        self.env |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), self.responses.url)
        self.env["NO_PROXY"] = "127.0.0.1"
        self.options = {"state": project.folder / "sdd's - état", "sandbox": Sandbox()}
        if backend == "openai":
            self.env |= self.chat.env
        if backend == "command":
            self._use_the_manuals_wrapper()

    def _use_the_manuals_wrapper(self):
        wrapper = self.project.folder / "wrapper.py"
        wrapper.write_text(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1])
        from sdd.backends.claude.backend import bundled_program  # it needs the extra

        program = bundled_program()
        command = shlex.join([sys.executable, "-IS", str(wrapper), str(program)])
        self.env["SDD_AGENT_COMMAND"] = self.options["agent_command"] = command
        self.messages.models = None
        settings = self.project.home / ".claude" / "settings.json"
        settings.parent.mkdir()
        settings.write_text(json.dumps({"env": self.messages.env}))

    def require_codex_login(self):
        config = self.codex_config.read_text()
        self.codex_config.write_text(re.sub("env_key.*", "requires_openai_auth = true", config))

    def confine(self):
        self.options["sandbox"] = working_sandbox()
        self.env["SDD_SANDBOX"] = "on"

    def dispatch(self, *steps, emit=None, during=None, **fields):
        """Runs one request on a new backend object. `during(task)` is awaited beside it."""
        self.steps, self.calls, self.events = list(steps), [], []
        defaults = {
            "role": "implementer",
            "tier": "sonnet",
            "model": DEFAULT_MODELS[self.backend]["sonnet"],
            "prompt": "Do the task.",
            "schema": schema("implementer"),
            "rights": WRITER,
            "checkout": self.project.repo,
        }

        def record(event):
            self.events.append(event)
            if emit:
                emit(event)

        async def run():
            backend = load_backend(self.backend, Options(**self.options))
            task = asyncio.create_task(backend.run(Request(**defaults | fields), record))
            async with asyncio.timeout(120):
                if during:
                    await during(task)
                return await task

        with mock.patch.dict(os.environ, self.env, clear=True):
            return asyncio.run(run())

    def tokens(self):
        used = [event for event in self.events if isinstance(event, Usage)]
        return sum(u.input_tokens for u in used), sum(u.output_tokens for u in used)

    def requests(self):
        """All that reached a server, refused ones included."""
        return self.messages.calls + self.responses.calls + self.chat.calls

    def sent(self, call=-1):
        return json.dumps(self.calls[call].body)

    def result_of(self, step):
        """What the model was told about that step."""
        return "".join(self.calls[step + 1].results)

    def _next(self, call):
        if "a test of the connection" in json.dumps(call.body):
            self.model_checks.append(call)
            return Prose("OK")
        self.calls.append(call)
        step = self.steps.pop(0) if self.steps else Prose("The script has run out.")
        return step(call) if callable(step) else step

    def _claude(self, call):
        own = "submit_result" in call.tools
        match step := self._next(call):
            case Run(command):
                block = messages.tool("bash" if own else "Bash", command=command)
            case Write(path, text):
                block = messages.tool("write" if own else "Write", file_path=path, content=text)
            case Finish(result):
                block = messages.tool("submit_result" if own else "StructuredOutput", **result)
            case Prose(text):
                block = messages.text(text)
            case Limit(seconds):
                return messages.Failure(429, headers=_claude_limit(seconds))
            case _:
                return step
        return messages.Reply(block)

    def reply_with_sdds_tools(self, server, call, prefix=""):
        """`server` is the module of the chat server or of Gemini's."""
        match step := self._next(call):
            case Run(command):
                return server.Reply(server.tool(f"{prefix}bash", command=command))
            case Write(path, text):
                return server.Reply(server.tool(f"{prefix}write", file_path=path, content=text))
            case Finish(result):
                return server.Reply(server.tool(f"{prefix}submit_result", **result))
            case Prose(text):
                return server.Reply(server.text(text))
            case Limit(seconds):
                return server.rate_limit(seconds)
        return step

    def _codex(self, call):
        match step := self._next(call):
            case Run(command):
                return responses.tool("exec_command", {"cmd": command})
            case Write(path, text):
                patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch"
                return responses.tool("apply_patch", patch)
            case Finish(result):
                absent = dict.fromkeys(call.body["text"]["format"]["schema"]["properties"])
                return responses.message(json.dumps(absent | result))
            case Prose(text):
                return responses.message(text)
            case Limit(seconds):
                return responses.Failure(
                    429, {"type": "usage_limit_reached"}, _codex_limit(seconds)
                )
        return step


def _claude_limit(seconds):
    return {
        "retry-after": seconds,
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": int(time.time()) + seconds,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }


def _codex_limit(seconds):
    return {
        "x-codex-primary-used-percent": 100,
        "x-codex-primary-reset-at": int(time.time()) + seconds,
        "x-codex-secondary-used-percent": 50,
        "x-codex-secondary-reset-at": int(time.time()) + 500_000,
    }


def skip_without(backend):
    if backend in NEEDS and not find_spec(NEEDS[backend]):
        pytest.skip(f"{NEEDS[backend]} is not installed: it comes with an extra")


@contextmanager
def bench_for(project, backend):
    skip_without(backend)
    with ExitStack() as stack:
        if backend in ACP_PROGRAMS:
            from tests.support.acp_bench import AcpBench

            yield AcpBench(project, backend, stack)
        else:
            yield Bench(project, backend, stack)
