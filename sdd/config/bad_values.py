"""Says what a setting allows, in the words of a config file and not those of pydantic."""

import json

from pydantic_core import ErrorDetails

_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text in quotes",
    "tuple": "a list in [brackets]",
    "dict": "a table",
    "model": "a table",
}
_RULES = {
    "literal_error": "{expected}",
    "greater_than": "a number above {gt:g}",
    "greater_than_equal": "{ge:g} or more",
    "less_than": "a number below {lt:g}",
    "less_than_equal": "{le:g} or less",
}


def bad_value(fault: ErrorDetails, origin: str) -> str:
    """The key, the value and what is allowed."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    key = "".join(parts).removeprefix(".").removesuffix(".[key]")
    if fault["type"] == "missing":
        return f"`{key}` is missing in {origin}; add it"
    what = "name in" if "[key]" in fault["loc"] else "value for"
    return f"bad {what} `{key}` in {origin}: it is {_shown(fault['input']):.200}; {_remedy(fault)}"


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return "a table"
    return json.dumps(value, ensure_ascii=False, default=str)


def _remedy(fault: ErrorDetails) -> str:
    kind, context = fault["type"], fault.get("ctx", {})
    if kind in _RULES:
        return f"give {_RULES[kind].format(**context)}"
    if kind == "string_pattern_mismatch":
        pattern = context["pattern"]
        return "give text that is not blank" if pattern == r"\S" else f"it must match {pattern}"
    if allowed := _KINDS.get(kind.partition("_")[0]):
        return f"give {allowed}"
    return str(context.get("error", fault["msg"]))  # sdd's own validators say what to do
