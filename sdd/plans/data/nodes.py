"""JSON and YAML as one kind of tree, in which each value knows its place in the text."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import yaml

LINE_END = re.compile(r"\r\n|\r|\n")
HIDDEN_COLON = "\ue000"
"""Stands for a colon that is to be text in YAML, and keeps every offset as it is."""
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_MAX_DEPTH = 40


class BadData(Exception):
    def __init__(self, message: str, line: int | None) -> None:
        self.message, self.line = message, line


@dataclass(frozen=True, eq=False)
class DataNode:
    value: "str | list[DataNode] | dict[str, DataNode]"
    """A scalar is text as written, so `1.10` and `no` stay what they are. Null is empty."""
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.value.strip() if isinstance(self.value, str) else ""

    @property
    def items(self) -> list["DataNode"]:
        return self.value if isinstance(self.value, list) else []

    @cached_property
    def fields(self) -> dict[str, "DataNode"]:
        """By `plain_key`."""
        pairs = self.value.items() if isinstance(self.value, dict) else ()
        return {plain_key(key): node for key, node in pairs}

    def first_text(self, keys: Iterable[str]) -> str:
        return next(filter(None, (self.fields[k].text for k in keys if k in self.fields)), "")


def plain_key(key: str) -> str:
    """The same for `dependsOn`, `depends_on` and `Depends on`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", key)).casefold()


def from_json(text: str, start: int) -> DataNode:
    try:
        json.loads(text[start:])
    except json.JSONDecodeError as error:
        line = _line(text, start + error.pos)
        raise BadData(f"this is not valid JSON: {error.msg}", line) from error
    except (ValueError, RecursionError) as error:
        raise BadData("this JSON is nested too deeply, or has too long a number", None) from error
    return _json_node(text, start, 0)


def _json_node(text: str, start: int, depth: int) -> DataNode:
    """The library gives no positions, so this steps through text that it has found valid."""
    if text[start] not in "[{":
        value, end = _DECODER.raw_decode(text, start)
        written = value if isinstance(value, str) else "" if value is None else text[start:end]
        written = written.removesuffix(".0") if isinstance(value, float) else written
        return DataNode(_encodable(written), start, end)
    _require_shallow(text, start, depth)
    children, at = [], start + 1
    while text[at := _next_value(text, at)] not in "]}":
        children.append(_json_node(text, at, depth + 1))
        at = children[-1].end
    return DataNode(children if text[start] == "[" else _mapping(text, children), start, at + 1)


def _next_value(text: str, at: int) -> int:
    return filler.end() if (filler := _BETWEEN_VALUES.match(text, at)) else at


def from_yaml(text: str, start: int, end: int) -> DataNode:
    import yaml  # slow to import, and most plans have none

    seen: set[int] = set()

    def convert(node: "yaml.Node", depth: int) -> DataNode:
        first, last = start + node.start_mark.index, start + node.end_mark.index
        if id(node) in seen:  # a few aliases can stand for gigabytes
            raise BadData("write out the YAML alias of this value", _line(text, first))
        seen.add(id(node))
        if isinstance(node, yaml.ScalarNode):
            is_null = node.style is None and node.value in ("null", "~")
            written = _encodable(node.value).replace(HIDDEN_COLON, ":")
            return DataNode("" if is_null else written, first, last)
        _require_shallow(text, first, depth)
        is_list = isinstance(node, yaml.SequenceNode)
        parts = node.value if is_list else (part for pair in node.value for part in pair)
        children = [convert(part, depth + 1) for part in parts]
        last = children[-1].end if children and not getattr(node, "flow_style", True) else last
        return DataNode(children if is_list else _mapping(text, children), first, last)

    try:
        root = yaml.compose(text[start:end].replace("\xa0", " "), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = _line(text, start + error.problem_mark.index) if error.problem_mark else None
        advice = 'put quotes around a value that holds ": " or starts with a symbol'
        raise BadData(f"this is not valid YAML: {error.problem}; {advice}", line) from error
    except yaml.reader.ReaderError as error:
        line = _line(text, start + error.position)
        raise BadData("this is not valid YAML: it holds a control character", line) from error
    except (ValueError, RecursionError) as error:
        raise BadData("this YAML is nested too deeply, or has a bad escape", None) from error
    return convert(root, 0) if root else DataNode({}, start, end)


def _mapping(text: str, keys_and_values: list[DataNode]) -> dict[str, DataNode]:
    """Both libraries would keep the last of two values, and so lose tasks without a word."""
    found: dict[str, DataNode] = {}
    for key, value in zip(keys_and_values[::2], keys_and_values[1::2], strict=True):
        if key.text in found:
            message = f'"{key.text[:80]}" stands twice in one object; remove one'
            raise BadData(message, _line(text, key.start))
        found[key.text] = value
    return found


def _require_shallow(text: str, at: int, depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise BadData(f"this is nested more than {_MAX_DEPTH} levels deep", _line(text, at))


def _encodable(text: str) -> str:
    """An escape can spell a NUL or half a surrogate pair, which no file or prompt may hold."""
    return text.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _line(text: str, offset: int) -> int:
    return len(LINE_END.findall(text, 0, offset)) + 1
