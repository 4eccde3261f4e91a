"""Gemini's API on loopback. Only the model is scripted.

def script(call):
    return Reply(tool("bash", command="ls")) if call.turn == 0 else Reply(text("Done."))

with GeminiServer(script) as server:
    ...  # run a client with `server.env`, then look at `server.calls`
"""

import json
import re
from dataclasses import dataclass, field

from tests.support.loopback_server import LoopbackHandler, LoopbackServer

KEY = "dummy-gemini-key-for-tests"
ROUTE = re.compile(r"/v1(beta)?/models/(?P<model>[^:]+):(?P<method>\w+)")
STATUSES = {
    400: "INVALID_ARGUMENT",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
USAGE = {"promptTokenCount": 140, "cachedContentTokenCount": 40, "candidatesTokenCount": 10}


def text(words):
    return {"text": words}


def tool(name, /, **arguments):
    return {"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2lnbmVk"}


class Reply:
    """The prompt's tokens include those read from the cache. `finish=None` cuts the reply short."""

    def __init__(self, *parts, finish="STOP", usage=None):
        self.parts, self.finish, self.usage = parts, finish, USAGE | (usage or {})

    def body(self, model):
        candidate = {"index": 0, "content": {"role": "model", "parts": self.parts}}
        ending = {"finishReason": self.finish} if self.finish else {}
        counted = ("promptTokenCount", "candidatesTokenCount", "thoughtsTokenCount")
        total = {"totalTokenCount": sum(self.usage.get(name, 0) for name in counted)}
        return {
            "candidates": [candidate | ending],
            "usageMetadata": self.usage | total,
            "modelVersion": model,
        }


@dataclass
class Failure:
    status: int
    message: str = "The scripted failure"
    details: list = field(default_factory=list)

    def body(self):
        error = {"code": self.status, "message": self.message, "details": self.details}
        return {"error": error | {"status": STATUSES.get(self.status, "INTERNAL")}}


def rate_limit(seconds):
    """The API names its delay in the body, not in a header."""
    retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"}
    return Failure(429, f"You exceeded your current quota. Please retry in {seconds}s.", [retry])


def no_quota():
    """For a model that the key's plan leaves out. Each quota comes after the general advice."""
    advice = "You exceeded your current quota. " + "See the page about limits. " * 9
    metric = "* Quota exceeded for metric: generativelanguage.googleapis.com/free_tier"
    quotas = [f"{metric}_tokens, limit: 250000, model: pro"] * 3
    lines = [advice, *quotas, f"{metric}_requests, limit: 0, model: pro", "Please retry in 3s."]
    return Failure(429, "\n".join(lines), rate_limit(3).details)


def context_full():
    return Failure(
        400,
        "The input token count (1048577) exceeds the maximum number of tokens allowed (1048576).",
    )


def _wrong_key():
    """The API answers 400, not 401."""
    info = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
    return Failure(400, "API key not valid. Please pass a valid API key.", [info])


@dataclass
class Call:
    model: str
    headers: dict
    body: dict

    @property
    def tools(self):
        groups = (group.get("functionDeclarations", []) for group in self.body.get("tools", []))
        return {declared["name"]: declared for group in groups for declared in group}

    @property
    def turn(self):
        """How many replies the conversation holds."""
        return sum(content["role"] == "model" for content in self.body["contents"])

    @property
    def results(self):
        """The tool results in the last message, as JSON."""
        parts = self.body["contents"][-1]["parts"]
        answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
        return [json.dumps(answer["response"], ensure_ascii=False) for answer in answers]


class GeminiServer(LoopbackServer):
    """`script(call)` returns a Reply or a Failure. `calls` holds every request to a model.

    `models=None` accepts any model whose name starts with `gemini`, and lists none.
    """

    def __init__(self, script, *, models=None):
        super().__init__(_Handler, script)
        self.models = models
        self.env = {"GOOGLE_GEMINI_BASE_URL": self.url, "GEMINI_API_KEY": KEY}

    def lasting_failure(self, message):
        return Failure(403, message)

    def rejection(self, call):
        if call.headers.get("x-goog-api-key") != KEY:
            return _wrong_key()
        if not (call.model in self.models if self.models else call.model.startswith("gemini")):
            return Failure(404, f"models/{call.model} is not found for API version v1beta.")
        return None


class _Handler(LoopbackHandler):
    def do_GET(self):
        if self.headers.get("x-goog-api-key") != KEY:
            return self.send(400, json.dumps(_wrong_key().body()))
        if not self.server.models:
            return self.send(404, json.dumps(Failure(404, "Not found").body()))
        listed = [{"name": f"models/{name}"} for name in self.server.models]
        return self.send(200, json.dumps({"models": listed}))

    def do_POST(self):
        raw = self.read_body()
        if not (route := ROUTE.fullmatch(self.path.partition("?")[0])):
            return self.send(404, json.dumps(Failure(404, "Not found").body()))
        if route["method"] == "countTokens":
            return self.send(200, json.dumps({"totalTokens": len(raw) // 4}))
        headers = self.lower_headers()
        answer = self.server.answer(Call(route["model"], headers, json.loads(raw)))
        if isinstance(answer, Failure):
            return self.send(answer.status, json.dumps(answer.body()))
        reply = json.dumps(answer.body(route["model"]))
        if route["method"] == "streamGenerateContent":
            return self.send_events(f"data: {reply}\r\n\r\n")
        return self.send(200, reply)
