"""A Messages API on loopback. Only the model is scripted.

    def script(call):
        return Reply(tool("bash", command="ls")) if call.turn == 0 else Reply(text("Done."))

    with MessagesServer(script) as server:
        ...  # run a client with `server.env`, then look at `server.calls`

It also answers on the paths that the Bedrock, Vertex and Foundry clients use.
"""

import base64
import json
import re
import struct
import threading
import uuid
import zlib
from dataclasses import dataclass, field
from urllib.parse import unquote

from tests.support.loopback_server import LoopbackHandler, LoopbackServer
from tests.support.messages_rules import blocks, faults, signature

KEY = "sk-ant-dummy-key-for-tests"
MODELS = ("claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6")
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
ROUTE = re.compile(
    r"(/anthropic)?/v1/messages|/model/(?P<bedrock>.+)/invoke-with-response-stream"
    r"|/projects/.+/models/(?P<vertex>.+):streamRawPredict"
)


def text(words):
    return {"type": "text", "text": words}


def tool(name, /, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def compaction(summary):
    return {"type": "compaction", "content": summary, "encrypted_content": "opaque"}


def fallback(declined, serving):
    models = {"from": {"model": declined}, "to": {"model": serving}}
    return {"type": "fallback", "trigger": {"type": "refusal"}} | models


class Reply:
    """`stop` defaults to what the blocks imply. `breaks` ends the stream before its stop reason:
    "cut" cleanly, "reset" in mid-chunk, "hang" never, or with an error event of that type."""

    def __init__(self, *content, stop=None, usage=None, breaks=None, details=None):
        calls = any(block["type"] == "tool_use" for block in content)
        self.content, self.breaks, self.details = content, breaks, details
        self.stop = stop or ("tool_use" if calls else "end_turn")
        self.usage = {"input_tokens": 100, "output_tokens": 10} | (usage or {})


@dataclass
class Failure:
    status: int
    message: str = "The scripted failure"
    headers: dict = field(default_factory=dict)
    code: str | None = None

    def body(self):
        error = {"type": ERROR_TYPES.get(self.status, "api_error"), "message": self.message}
        details = {"details": {"error_code": self.code}} if self.code else {}
        return {"type": "error", "error": error | details}


def _texts(content):
    return "\n".join(block["text"] for block in blocks({"content": content}) if "text" in block)


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body.get("model")

    @property
    def messages(self):
        return [message for message in self.body["messages"] if message["role"] != "system"]

    @property
    def tools(self):
        return {tool["name"]: tool for tool in self.body.get("tools", [])}

    @property
    def turn(self):
        """How many replies the conversation holds."""
        return sum(message["role"] == "assistant" for message in self.messages)

    @property
    def prompt(self):
        return _texts(self.messages[0]["content"])

    @property
    def said(self):
        """The text of the last message, without its tool results."""
        return _texts(self.messages[-1]["content"])

    @property
    def results(self):
        """The texts of the tool results in the last message."""
        found = [block for block in blocks(self.messages[-1]) if block["type"] == "tool_result"]
        return [_texts(block.get("content", "")) for block in found]


class MessagesServer(LoopbackServer):
    """`script(call)` returns a Reply or a Failure. `calls` holds every request to a model, and
    `rejected` the reason for each one that never reached the script.

    `strict=False` suits Claude Code, which sends `system` roles and betas of its own.
    `models=None` accepts any model. `lacks` names request fields to refuse, as a gateway may.
    """

    def __init__(self, script, *, strict=True, models=MODELS, key=KEY, lacks=()):
        super().__init__(_Handler, script)
        self.strict, self.models = strict, models
        self.key, self.lacks = key, lacks
        self.listed = models
        self.rejected = []
        self.closing = threading.Event()
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": key}

    def __exit__(self, *_):
        self.closing.set()
        super().__exit__()

    def lasting_failure(self, message):
        return Failure(402, message)

    def rejection(self, call):
        if failure := self._fault(call):
            self.rejected.append(failure.message)
        return failure

    def _fault(self, call):
        sent = call.headers.get("x-api-key") or call.headers.get("authorization", "")
        if self.key not in re.split(r"[ =/]", sent):
            return Failure(401, "invalid x-api-key")
        if self.models is not None and call.model not in self.models:
            return Failure(404, f"model: {call.model}")
        unknown = [
            f"{name}: Extra inputs are not permitted" for name in self.lacks if name in call.body
        ]
        found = [*unknown, *faults(call.body, call.headers.get("anthropic-beta", ""), self.strict)]
        return Failure(400, found[0]) if found else None

    def message(self, call, reply):
        content = [
            {"id": f"toolu_{uuid.uuid4().hex}"} | block if block["type"] == "tool_use" else block
            for block in reply.content
        ]
        if self.strict and content and "thinking" in call.body:
            signed = signature(call.body, call.body["messages"], content)
            content.insert(0, {"type": "thinking", "thinking": "Hmm.", "signature": signed})
        return {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": call.model,
            "content": content,
            "stop_reason": reply.stop,
            "stop_details": reply.details,
            "stop_sequence": None,
            "usage": reply.usage,
        }


def _opening_and_deltas(block):
    match block["type"]:
        case "text":
            return text(""), [{"type": "text_delta", "text": block["text"]}]
        case "thinking":
            return block | {"thinking": "", "signature": ""}, [
                {"type": "thinking_delta", "thinking": block["thinking"]},
                {"type": "signature_delta", "signature": block["signature"]},
            ]
        case "fallback":
            return block, []
        case "compaction":
            return {"type": "compaction", "content": None}, [block | {"type": "compaction_delta"}]
    whole = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
    parts = (whole[:7], whole[7:])
    return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in parts]


def _events(message, breaks):
    so_far = message["usage"] and message["usage"] | {"output_tokens": 1, "iterations": None}
    opening = message | {"content": [], "stop_reason": None, "usage": so_far}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        empty, deltas = _opening_and_deltas(block)
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    if breaks is None:
        delta = {name: message[name] for name in ("stop_reason", "stop_details", "stop_sequence")}
        yield {"type": "message_delta", "delta": delta, "usage": message["usage"]}
        yield {"type": "message_stop"}
    elif breaks not in ("cut", "reset", "hang"):
        yield {"type": "error", "error": {"type": breaks, "message": "The scripted break"}}


def _server_sent(event):
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


def _aws_frame(event):
    fields = {b":message-type": b"event", b":event-type": b"chunk"}
    head = b"".join(b"%c%s\x07\x00%c%s" % (len(k), k, len(v), v) for k, v in fields.items())
    payload = b'{"bytes": "%s"}' % base64.b64encode(json.dumps(event).encode())
    frame = struct.pack(">II", len(head) + len(payload) + 16, len(head))
    frame += struct.pack(">I", zlib.crc32(frame)) + head + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


class _Handler(LoopbackHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if not (self.path.startswith("/v1/models") and self.server.listed):
            return self._send_json(404, Failure(404, "Not found").body())
        if self.headers.get("x-api-key") != self.server.key:
            return self._send_json(401, Failure(401, "invalid x-api-key").body())
        return self._send_json(200, {"data": [{"id": name} for name in self.server.listed]})

    def do_POST(self):
        raw = self.read_body()
        if not (route := ROUTE.fullmatch(unquote(self.path.partition("?")[0]))):
            return self._send_json(404, Failure(404, "Not found").body())
        headers = self.lower_headers()
        body = json.loads(raw)
        if model := route["bedrock"] or route["vertex"]:
            del body["anthropic_version"]
            headers.setdefault("anthropic-beta", ",".join(body.pop("anthropic_beta", [])))
            body |= {"model": model, "stream": True}
        call = Call(self.path, headers, body)
        answer = self.server.answer(call)
        if isinstance(answer, Failure):
            return self._send_json(answer.status, answer.body(), answer.headers)
        message = self.server.message(call, answer)
        if not body.get("stream"):
            return self._send_json(200, message)
        return self._stream(message, answer.breaks, aws=bool(route["bedrock"]))

    def _send_json(self, status, body, headers=None):
        self.send(status, json.dumps(body), headers)

    def _stream(self, message, breaks, aws):
        kind = "application/vnd.amazon.eventstream" if aws else "text/event-stream"
        self.send_head(200, {"content-type": kind, "transfer-encoding": "chunked"})
        for data in map(_aws_frame if aws else _server_sent, _events(message, breaks)):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if breaks == "hang":
            self.server.closing.wait()
        self.close_connection = breaks in ("reset", "hang")
        self.wfile.write(b"ff\r\nevent" if self.close_connection else b"0\r\n\r\n")
