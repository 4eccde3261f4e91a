"""The requests that the real Messages API answers with 400, in roughly its words."""

import hashlib
import json

FIELDS = """model messages max_tokens system tools tool_choice stream metadata stop_sequences
    thinking output_config cache_control context_management service_tier fallbacks"""
SCHEMA_KEYWORDS = """type description title enum const default format items properties required
    additionalProperties anyOf allOf minimum maximum minItems maxItems minLength maxLength pattern
    $schema $ref $defs"""
EFFORTS = (None, "low", "medium", "high", "xhigh", "max")
TEXT_FIELDS = {"type", "text", "citations", "cache_control"}
LONGEST_REPLY = 128_000


def blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _unmarked(value):
    if isinstance(value, dict):
        return {key: _unmarked(item) for key, item in value.items() if key != "cache_control"}
    return [_unmarked(item) for item in value] if isinstance(value, list) else value


def signature(body, earlier, content):
    """Binds a reply's thinking to the rest of that reply and to everything before it."""
    rest = [block for block in content if block["type"] != "thinking"]
    bound = _unmarked([body.get("system"), body.get("tools"), earlier, rest])
    return hashlib.sha256(json.dumps(bound, sort_keys=True).encode()).hexdigest()


def faults(body, betas, strict):
    """`strict` adds the rules that a client with betas of its own is allowed to break."""
    if not isinstance(body.get("max_tokens"), int) or not 0 < body["max_tokens"] <= LONGEST_REPLY:
        yield f"max_tokens: must be between 1 and {LONGEST_REPLY}"
    if not body.get("messages"):
        yield "messages: at least one message is required"
    yield from _unpaired_tools([m for m in body.get("messages", []) if m["role"] != "system"])
    if strict:
        yield from _parameters(body, betas)
        yield from _messages(body)


def _parameters(body, betas):
    for field in body.keys() - FIELDS.split():
        yield f"{field}: Extra inputs are not permitted"
    if body.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "tool_choice: this model does not support forced tool use"
    if body.get("thinking", {}).get("type") not in (None, "adaptive"):
        yield "thinking.type: this model supports only 'adaptive'"
    if body.get("output_config", {}).get("effort") not in EFFORTS:
        yield "output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'"
    if "context_management" in body and "compact-2026-01-12" not in betas:
        yield "context_management: Extra inputs are not permitted"
    if "fallbacks" in body and "server-side-fallback" not in betas:
        yield "fallbacks: Extra inputs are not permitted"
    if json.dumps(body).count('"cache_control": {') > 4:
        yield "A maximum of 4 blocks with cache_control may be provided"
    names = [tool["name"] for tool in body.get("tools", [])]
    if len(set(names)) < len(names):
        yield "tools: Tool names must be unique"
    for index, tool in enumerate(body.get("tools", [])):
        if tool["input_schema"].get("type") != "object":
            yield f"tools.{index}.input_schema.type: Input should be 'object'"
        for keyword in _keywords(tool["input_schema"]) - set(SCHEMA_KEYWORDS.split()):
            yield f"tools.{index}.input_schema: keyword '{keyword}' is not supported"


def _keywords(schema):
    nested = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    nested += [schema["items"]] if "items" in schema else []
    return set(schema).union(*map(_keywords, nested))


def _messages(body):
    messages = body["messages"]
    for index, message in enumerate(messages):
        if message["role"] not in ("user", "assistant"):
            yield f"messages.{index}.role: Input should be 'user' or 'assistant'"
        if not message["content"]:
            yield f"messages.{index}: all messages must have non-empty content"
        for block in blocks(message):
            if block["type"] == "text" and not block["text"].strip():
                yield f"messages.{index}: text content blocks must contain non-whitespace text"
            if block["type"] == "text" and block.keys() - TEXT_FIELDS:
                yield f"messages.{index}.content.text: Extra inputs are not permitted"
            if block.get("is_error") and not block.get("content"):
                yield f"messages.{index}: content cannot be empty if `is_error` is true"
            if block["type"] == "thinking" and block.get("signature") != signature(
                body, messages[:index], message["content"]
            ):
                yield f"messages.{index}: invalid `signature`; earlier turns cannot be modified"


def _unpaired_tools(messages):
    awaited = []
    for index, message in enumerate([*messages, {"content": []}]):
        content = blocks(message)
        answered = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        if sorted(answered) != sorted(awaited):
            yield f"messages.{index}: each `tool_use` needs one `tool_result` in the next message"
        if any(block["type"] != "tool_result" for block in content[: len(answered)]):
            yield f"messages.{index}: `tool_result` blocks must come first"
        awaited = [block["id"] for block in content if block["type"] == "tool_use"]
