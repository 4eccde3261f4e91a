"""Lists everything that a shell command would run or write, however deeply it is nested."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from sdd.system.vetting.grammar_gaps import is_valid, scan, split_here_documents
from sdd.system.vetting.wrappers import Words, delegated, reads_script_from_stdin

_MAX_DEPTH = 12
_ESCAPE = re.compile(r"\\\n|\\(.)")
_ESCAPE_IN_QUOTES = re.compile(r'\\\n|\\([$`"\\])')
_BACKTICKS = re.compile(r"(?<!\\)`([^`]*)`")


@dataclass(frozen=True)
class Call:
    words: Words
    """Unquoted. What only the shell can expand stays as it was written."""


@dataclass(frozen=True)
class Redirection:
    target: str


@dataclass(frozen=True)
class Unreadable:
    """Not valid shell, or nested too deeply to follow."""

    script: str


Action: TypeAlias = Call | Redirection | Unreadable


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def actions(script: str, depth: int = 0) -> Iterator[Action]:
    if depth > _MAX_DEPTH:
        yield Unreadable(script)
        return
    root = _parse(script)
    if not root.has_error:
        yield from _actions_in(root, depth)
    elif is_valid(script):
        yield from _despite_the_grammar(script, depth)
    else:
        yield from _actions_in(root, depth)
        yield Unreadable(script)


def _parse(script: str) -> Node:
    return Parser(_bash()).parse(script.encode(errors="replace")).root_node


def _actions_in(root: Node, depth: int) -> Iterator[Action]:
    for node in _descendants(root):
        if node.type == "command":
            yield from _calls(_words(node), _stdin(node), depth)
        elif node.type == "file_redirect" and (target := _written_by(node)) is not None:
            yield Redirection(target)
        elif node.type == "heredoc_redirect":
            for inner in _backticks(node):
                yield from actions(inner, depth + 1)


def _despite_the_grammar(script: str, depth: int) -> Iterator[Action]:
    """Most of what the grammar rejects is a here-document with more on its first line."""
    rest, documents = split_here_documents(script)
    found = list(_actions_in(root := _parse(rest), depth))
    for item in scan(rest) if root.has_error else ():
        found += [Redirection(item)] if isinstance(item, str) else _calls(item, [], depth)
    yield from found
    feeds_a_shell = any(isinstance(a, Call) and reads_script_from_stdin(a.words) for a in found)
    for document in documents:
        if feeds_a_shell:
            yield from actions(document.body, depth + 1)
        elif document.expands:
            yield from _actions_in(_parse(f": <<_END_\n{document.body}\n_END_"), depth + 1)


def _calls(words: Words, stdin: list[str], depth: int) -> Iterator[Action]:
    if depth > _MAX_DEPTH:
        yield Unreadable(" ".join(words))
    elif words:
        yield Call(words)
        for inner in stdin if reads_script_from_stdin(words) else delegated(words):
            if isinstance(inner, str):
                yield from actions(inner, depth + 1)
            else:
                yield from _calls(inner, stdin, depth + 1)


def _descendants(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(node: Node) -> str:
    match node.type:
        case "command_name" | "concatenation":
            return "".join(map(_unquoted, node.children))
        case "word":
            return _ESCAPE.sub(r"\1", _text(node))
        case "string":
            return _ESCAPE_IN_QUOTES.sub(r"\1", _text(node)[1:-1])
        case "raw_string" | "ansi_c_string":
            return _text(node).removeprefix("$")[1:-1]
    return _text(node)


def _redirects(command: Node) -> list[Node]:
    """A command's redirections. The grammar attaches the last one's to the list or pipeline."""
    found, node = command.children_by_field_name("redirect"), command
    while (parent := node.parent) and parent.type in ("list", "pipeline", "negated_command"):
        if node.next_named_sibling:
            return found
        node = parent
    if parent and parent.type == "redirected_statement":
        found += [child for child in parent.named_children if child.type.endswith("_redirect")]
    return found


def _words(command: Node) -> Words:
    nodes = command.children_by_field_name("name") + command.children_by_field_name("argument")
    for redirect in _redirects(command):  # in `git >/dev/null push`, `push` is filed under `>`
        nodes += redirect.children_by_field_name("destination")[1:]
        nodes += redirect.children_by_field_name("argument")
    return tuple(map(_unquoted, nodes))


def _written_by(redirect: Node) -> str | None:
    operator = "".join(_text(child) for child in redirect.children if not child.is_named)
    destination = redirect.child_by_field_name("destination")
    if ">" not in operator or destination is None or destination.type == "process_substitution":
        return None
    target = _unquoted(destination)
    return None if operator == ">&" and re.fullmatch(r"\d*-?", target) else target


def _stdin(command: Node) -> list[str]:
    """The literal texts that feed `command`: here-documents, here-strings and an `echo`."""
    sources = _redirects(command)
    if (pipeline := command.parent) and pipeline.type == "pipeline":
        sources += filter(None, [pipeline.parent])  # `cat <<EOF | sh` is filed under `<<`
        before = command.prev_named_sibling
        if before and before.type == "command" and _words(before)[:1] in (("echo",), ("printf",)):
            return [" ".join(printed := _words(before)[1:]).replace("\\n", "\n"), *printed]
    return [
        _unquoted(child)
        for source in sources
        for child in source.named_children
        if child.type == "heredoc_body" or source.type == "herestring_redirect"
    ]


def _backticks(heredoc: Node) -> list[str]:
    """The shell runs these in an unquoted here-document, but the grammar takes them for text."""
    parts = {child.type: _text(child) for child in heredoc.named_children}
    is_quoted = re.search(r"""['"\\]""", parts.get("heredoc_start", ""))
    return [] if is_quoted else _BACKTICKS.findall(parts.get("heredoc_body", ""))
