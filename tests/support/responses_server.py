"""A Responses API on loopback. Only the model is scripted."""

import json
import uuid
from dataclasses import dataclass, field

from tests.support.loopback_server import LoopbackHandler, LoopbackServer

KEY = "sk-dummy-openai-key-for-tests"
MODELS = ("gpt-6-luna", "gpt-6.1-sol", "gpt-6-astra")
USAGE = {
    "input_tokens": 140,
    "input_tokens_details": {"cached_tokens": 40},
    "output_tokens": 10,
    "total_tokens": 150,
}


def message(text):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }


def tool(name, argument):
    """Current models reach Codex's tools through a line of JavaScript."""
    code = f"text(await tools.{name}({json.dumps(argument)}))"
    return {"type": "custom_tool_call", "name": "exec", "call_id": uuid.uuid4().hex, "input": code}


def function(name, /, **arguments):
    ids = {"id": f"fc_{uuid.uuid4().hex}", "call_id": uuid.uuid4().hex}
    return {"type": "function_call", "name": name, "arguments": json.dumps(arguments)} | ids


@dataclass
class Failure:
    """Status 200 fails in mid-stream."""

    status: int
    error: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def results(self):
        return [json.dumps(item["output"]) for item in self.body["input"][-1:] if "output" in item]


def is_strict(schema):
    """Whether the API would take `schema` for strict output."""
    parts = schema.get("properties", {})
    closed = schema.get("additionalProperties") is False and schema.get("required") == [*parts]
    nested = [*parts.values(), *filter(None, [schema.get("items")])]
    return (closed or "object" not in schema["type"]) and all(map(is_strict, nested))


class ResponsesServer(LoopbackServer):
    """`script(call)` returns one output item or a Failure. `calls` holds every request."""

    def __init__(self, script):
        super().__init__(_Handler, script)

    def lasting_failure(self, message):
        return Failure(402, {"message": message})

    def rejection(self, call):
        if call.headers.get("authorization") != f"Bearer {KEY}":
            return Failure(401, {"code": "invalid_api_key"})
        if call.model not in MODELS:
            return Failure(404, {"code": "model_not_found"})
        output = call.body.get("text", {}).get("format")
        if output and not is_strict(output["schema"]):
            return Failure(400, {"code": "invalid_json_schema"})
        return None


class _Handler(LoopbackHandler):
    def do_GET(self):
        self.send_error(426 if self.headers["upgrade"] else 404)  # 426: no WebSockets here

    def do_POST(self):
        body = json.loads(self.read_body())
        headers = self.lower_headers()
        answer = self.server.answer(Call(headers, body))
        response = {"id": f"resp_{uuid.uuid4().hex}", "model": body["model"], "created_at": 1}
        if not isinstance(answer, Failure):
            whole = response | {"status": "completed", "output": [answer], "usage": USAGE}
            added = {"type": "response.output_item.added", "item": answer}
            return self._stream(
                {"type": "response.created", "response": response},
                *[added] * (answer["type"] == "function_call"),
                {"type": "response.output_item.done", "item": answer},
                {"type": "response.completed", "response": whole},
            )
        error = {"error": {"message": "The scripted failure"} | answer.error}
        if answer.status == 200:
            return self._stream({"type": "response.failed", "response": response | error})
        return self.send(answer.status, json.dumps(error), answer.headers)

    def _stream(self, *events):
        text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        self.send_events(text)
