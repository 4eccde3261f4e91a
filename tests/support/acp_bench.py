"""The bench for Gemini CLI and OpenCode: the copies that .ci/run installs, and no others."""

import json
import shlex
from pathlib import Path

import pytest

from tests.support import chat_server as chat
from tests.support import gemini_server as gemini
from tests.support.bench import Bench

INSTALLED = Path(__file__).parents[2] / ".tools" / "agents" / "node_modules" / ".bin"
MODELS = {"gemini": "gemini-3.8-flash", "opencode": "loopback/gpt-6.1-sol"}
QUIET_GEMINI = {
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
QUIET_OPENCODE = (
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "npm_config_offline",
)


class AcpBench(Bench):
    """The call that follows a result is answered here, and is in `closing_calls`, not `calls`."""

    def __init__(self, project, program, stack):
        if not (INSTALLED / program).exists():
            pytest.skip(f"{program} is not installed in .tools/agents: .ci/run installs it")
        super().__init__(project, "acp", stack)
        self.program, self.model, self.closing_calls = program, MODELS[program], []
        self.process_name = "node" if program == "gemini" else "opencode(.exe)?"
        self._api = gemini if program == "gemini" else chat
        server = gemini.GeminiServer if program == "gemini" else chat.ChatServer
        self.server = stack.enter_context(server(self._reply))
        command = shlex.quote(str(INSTALLED / program))
        self.env["SDD_AGENT_COMMAND"] = self.options["agent_command"] = command
        self._set_up_gemini() if program == "gemini" else self._set_up_opencode()

    def _set_up_gemini(self):
        self.env |= self.server.env
        self.user_config = self.project.home / ".gemini" / "settings.json"
        self.user_config.parent.mkdir()
        self.user_config.write_text(json.dumps(QUIET_GEMINI))

    def _set_up_opencode(self):
        self.env |= dict.fromkeys(QUIET_OPENCODE, "true") | {"SDD_MODEL": self.model}
        # Its catalogue of models, its garbage collector and its optimiser are most of a start.
        (catalogue := self.project.folder / "models.json").write_text("{}")
        self.env |= {"OPENCODE_MODELS_PATH": str(catalogue)}
        self.env |= {"BUN_JSC_useGC": "0", "BUN_JSC_useDFGJIT": "0"}
        model = {
            "cost": {"input": 2, "output": 10, "cache_read": 0.2},
            "limit": {"context": 128_000, "output": 8_000},
            "variants": {level: {"reasoningEffort": level} for level in ("medium", "high")},
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.server.url, "apiKey": "{env:OPENAI_API_KEY}"},
            "models": {"gpt-6.1-sol": model},
        }
        config = {"provider": {"loopback": provider}, "enabled_providers": ["loopback"]}
        self.user_config = self.project.home / ".config" / "opencode" / "opencode.json"
        self.user_config.parent.mkdir(parents=True)
        self.user_config.write_text(json.dumps(config))

    def dispatch(self, *steps, **fields):
        self.closing_calls = []
        return super().dispatch(*steps, **{"model": self.model} | fields)

    def tokens(self):
        (read, written), closing = super().tokens(), len(self.closing_calls)
        return read - 100 * closing, written - 10 * closing

    def requests(self):
        return self.server.calls

    def _reply(self, call):
        api = self._api
        if any("Your work is over" in result for result in call.results):
            self.closing_calls.append(call)
            return api.Reply(api.text("Done."))
        return self.reply_with_sdds_tools(api, call, "mcp_sdd_" if api is gemini else "sdd_")
