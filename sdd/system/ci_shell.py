"""Turns a check into the script that runs it as CI would: with `CI` set and `pipefail` on.

Under plain `pipefail`, a program that writes to `head` fails because its reader left. So each pipe
gets a relay that reads on, and the writer ends with its true exit code.
"""

import re
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_PRELUDE = 'export CI="${CI:-true}"; set -o pipefail; '
# It gives up on a writer that never ends, such as `yes`, which then dies of SIGPIPE (141).
_RELAY = b" { cat || head -c 16000000 >/dev/null; } 2>/dev/null | "
_UNLESS_SIGPIPE = b" { trap 'exit $(( $? == 141 ? 0 : $? ))' EXIT; ( "
_IGNORING_CODE = b" { trap 'exit 0' EXIT; ( "
_QUIET_GREP = re.compile(rb"([ef]?grep|rg)\s(.*\s)?(-[a-zA-Z]*[qm]\w*|--quiet|--silent)(\s|$)")


def ci_script(command: str) -> str:
    text = command.encode(errors="surrogateescape")
    tree = Parser(Language(tree_sitter_bash.language())).parse(text)
    insertions = [] if tree.root_node.has_error else list(_insertions(tree.root_node))
    insertions.sort(key=lambda insertion: insertion[0])
    for offset, added in reversed(insertions):
        text = text[:offset] + added + text[offset:]
    stops_at_a_failure = "set -e; " if "\n" in command.strip() else ""
    return _PRELUDE + stops_at_a_failure + text.decode(errors="surrogateescape")


def _insertions(root: Node) -> Iterator[tuple[int, bytes]]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.children)
        if node.type not in ("|", "|&") or not node.parent or node.parent.type != "pipeline":
            continue
        # `grep -q` is itself the test, and its writer may be meant to fail or to run for ever.
        reader = node.next_named_sibling
        is_tested = bool(reader and _QUIET_GREP.match(reader.text or b""))
        if writer := node.prev_named_sibling:  # the grammar shows none after a here-document
            yield _last_command(writer).start_byte, _IGNORING_CODE if is_tested else _UNLESS_SIGPIPE
            yield node.start_byte, b" ); } "
        if not is_tested:
            yield node.end_byte, _RELAY


def _last_command(node: Node) -> Node:
    """The command that writes to the pipe. The grammar takes all of `a && b 2>&1` for it."""
    if node.type in ("list", "pipeline", "negated_command"):
        return _last_command(node.named_children[-1])
    if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
        return _last_command(body)
    return node
