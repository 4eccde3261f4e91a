"""Codex asks the model for strict output, which allows no optional property."""

from collections.abc import Mapping
from typing import Any


def strict(schema: Mapping[str, Any]) -> dict[str, Any]:
    """`schema` with each optional property made required and nullable."""
    node = dict(schema)
    if "items" in node:
        node["items"] = strict(node["items"])
    if "properties" in node:
        required = node.get("required", ())
        node["properties"] = {
            name: strict(part) if name in required else _nullable(strict(part))
            for name, part in node["properties"].items()
        }
        node |= {"required": list(node["properties"]), "additionalProperties": False}
    return node


def _nullable(node: dict[str, Any]) -> dict[str, Any]:
    choices = {"enum": [*node["enum"], None]} if "enum" in node else {}
    return node | {"type": [node["type"], "null"]} | choices
