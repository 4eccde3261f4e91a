"""OpenAI's chat completions on loopback. Only the model is scripted.

    def script(call):
        return Reply(tool("bash", command="ls")) if call.turn == 0 else Reply(text("Done."))

    with ChatServer(script) as server:
        ...  # run a client with `server.env`, then look at `server.calls`

As the real API does, a stream reports usage only if the request asks for it.
"""

import json
import uuid
from dataclasses import dataclass, field
from itertools import takewhile

from tests.support.loopback_server import LoopbackHandler, LoopbackServer
from tests.support.responses_server import KEY, MODELS

USAGE = {
    "prompt_tokens": 140,
    "prompt_tokens_details": {"cached_tokens": 40},
    "completion_tokens": 10,
    "total_tokens": 150,
}


def text(words):
    return {"content": words}


def tool(name, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}


class Reply:
    """`finish` defaults to what the parts imply. `usage=None` reports none."""

    def __init__(self, *parts, finish=None, usage=USAGE):
        calls = [part for part in parts if "function" in part]
        self.message = {
            "role": "assistant",
            "content": "".join(part.get("content", "") for part in parts) or None,
        }
        if calls:
            self.message["tool_calls"] = [call | {"index": n} for n, call in enumerate(calls)]
        self.finish, self.usage = finish or ("tool_calls" if calls else "stop"), usage


@dataclass
class Failure:
    status: int
    message: str = "The scripted failure"
    code: str | None = None
    headers: dict = field(default_factory=dict)
    after: Reply | None = None
    """The error comes in the stream, after the start of this reply."""


def rate_limit(seconds):
    return Failure(429, "Rate limit reached.", "rate_limit_exceeded", {"retry-after": seconds})


def context_full():
    message = "This model's maximum context length is 128000 tokens. Please reduce the length."
    return Failure(400, message, "context_length_exceeded")


@dataclass
class Call:
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def tools(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.body.get("tools", [])}

    @property
    def turn(self):
        """How many replies the conversation holds."""
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def results(self):
        """The texts of the tool results that end the conversation."""
        last = takewhile(lambda message: message["role"] == "tool", self.body["messages"][::-1])
        return [str(message["content"]) for message in last][::-1]


class ChatServer(LoopbackServer):
    """`script(call)` returns a Reply or a Failure. `calls` holds every request to a model.

    `models=None` accepts any model, and `key=None` any key.
    """

    def __init__(self, script, *, models=MODELS, key=KEY):
        super().__init__(_Handler, script)
        self.models, self.key = models, key
        self.url += "/v1"
        self.env = {"OPENAI_BASE_URL": self.url} | ({"OPENAI_API_KEY": key} if key else {})

    def lasting_failure(self, message):
        return Failure(402, message)

    def rejection(self, call):
        if self.key and call.headers.get("authorization") != f"Bearer {self.key}":
            return Failure(401, "Incorrect API key provided.", "invalid_api_key")
        if self.models is not None and call.model not in self.models:
            return Failure(404, f"The model `{call.model}` does not exist.", "model_not_found")
        return None


def _chunks(reply, with_usage):
    yield {"choices": [{"index": 0, "delta": reply.message, "finish_reason": None}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": reply.finish}]}
    if with_usage and reply.usage:
        yield {"choices": [], "usage": reply.usage}


class _Handler(LoopbackHandler):
    def do_GET(self):
        if self.path != "/v1/models" or self.server.models is None:
            return self.send_error(404)
        if self.server.key and self.headers["authorization"] != f"Bearer {self.server.key}":
            return self.send_error(401)
        return self.send(200, json.dumps({"data": [{"id": name} for name in self.server.models]}))

    def do_POST(self):
        raw = self.read_body()
        if self.path != "/v1/chat/completions":
            return self.send_error(404)
        body = json.loads(raw)
        headers = self.lower_headers()
        answer = self.server.answer(Call(headers, body))
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 1, "model": body["model"]}
        if isinstance(answer, Failure):
            error = {"message": answer.message, "type": answer.code, "code": answer.code}
            if answer.after:
                start = next(_chunks(answer.after, with_usage=False))
                ending = {"error": error | {"status_code": answer.status}}
                return self._stream([head | {"object": "chat.completion.chunk"} | start, ending])
            return self.send(answer.status, json.dumps({"error": error}), answer.headers)
        if not body.get("stream"):
            choice = {"index": 0, "message": answer.message, "finish_reason": answer.finish}
            whole = {"object": "chat.completion", "choices": [choice], "usage": answer.usage}
            return self.send(200, json.dumps(head | whole))
        head["object"] = "chat.completion.chunk"
        chunks = _chunks(answer, body.get("stream_options", {}).get("include_usage"))
        return self._stream(head | chunk for chunk in chunks)

    def _stream(self, chunks):
        events = [*map(json.dumps, chunks), "[DONE]"]
        stream = "".join(f"data: {event}\n\n" for event in events)
        return self.send_events(stream)
