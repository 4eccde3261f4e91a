"""An agent with no preset, on the real SDKs: `acp_agent.py FOLDER`.

It follows FOLDER/script.json, and appends what it is told to FOLDER/log.jsonl.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from acp import PROTOCOL_VERSION, RequestError, run_agent, schema

FOLDER = Path(sys.argv[1])
SCRIPT = json.loads((FOLDER / "script.json").read_text())
CHOICES = [
    schema.PermissionOption(option_id=kind, name=kind, kind=kind)
    for kind in ("allow_always", "allow_once", "reject_once")
]


def log(**entry):
    with (FOLDER / "log.jsonl").open("a") as file:
        print(json.dumps(entry), file=file)


class Agent:
    def on_connect(self, client):
        self.client, self.tools = client, None

    async def initialize(self, **_):
        log(env=dict(os.environ))
        can = schema.AgentCapabilities(load_session=SCRIPT.get("can_resume", True))
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=can,
            agent_info=schema.Implementation(name="scripted", version="1.0"),
        )

    async def new_session(self, mcp_servers, **_):
        if error := SCRIPT.get("session_error"):
            raise RequestError(*error)
        (self.server,) = mcp_servers
        return schema.NewSessionResponse(session_id="one", config_options=self.settings())

    async def load_session(self, mcp_servers, **_):
        (self.server,) = mcp_servers
        return schema.LoadSessionResponse(config_options=self.settings())

    def settings(self):
        return [
            {"id": id, "name": id, "category": category, "type": "select"}
            | {"currentValue": names[0], "options": [{"value": n, "name": n} for n in names]}
            for id, category in (("models", "model"), ("efforts", "thought_level"))
            if (names := SCRIPT.get(id))
        ]

    async def set_config_option(self, config_id, value, **_):
        log(**{config_id: value})
        return schema.SetSessionConfigOptionResponse(config_options=self.settings())

    async def cancel(self, **_):
        pass

    async def prompt(self, prompt, **_):
        log(prompt=prompt[0].text)
        for name, *arguments in SCRIPT["steps"]:
            if stop_reason := await getattr(self, f"do_{name}")(*arguments):
                return schema.PromptResponse(stop_reason=stop_reason)
        return schema.PromptResponse(stop_reason="end_turn")

    async def do_tool(self, name, arguments):
        """Calls one of sdd's tools."""
        start = schema.ToolCallStart(session_update="tool_call", tool_call_id=name, title=name)
        await self.client.session_update("one", start)
        if not self.tools:
            await self.connect()
        log(result=await self.ask_server("tools/call", name=name, arguments=arguments))

    async def do_ask(self, call):
        asked = schema.ToolCallUpdate(tool_call_id="own", title="its own tool", **call)
        answer = await self.client.request_permission("one", asked, CHOICES)
        log(answer=answer.outcome.option_id)

    async def do_total(self, fields):
        update = schema.UsageUpdate(session_update="usage_update", used=1, size=9, **fields)
        await self.client.session_update("one", update)

    async def do_fail(self, code, message):
        raise RequestError(code, message)

    async def do_stop(self, reason):
        return reason

    async def connect(self):
        env = {variable.name: variable.value for variable in self.server.env}
        self.tools = await asyncio.create_subprocess_exec(
            self.server.command, *self.server.args, env=env, stdin=-1, stdout=-1
        )
        client = {"name": "scripted", "version": "1.0"}
        await self.ask_server(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client
        )
        self.tools.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')

    async def ask_server(self, method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.tools.stdin.write(json.dumps(request).encode() + b"\n")
        return json.loads(await self.tools.stdout.readline())["result"]


asyncio.run(run_agent(Agent()))
