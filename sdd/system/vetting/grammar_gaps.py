"""Reads valid shell that the tree-sitter grammar rejects."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile
from shutil import which

from sdd.system.vetting.wrappers import Words

# Quoted text and comments come first, so that a `<<` in one is passed over.
_TOKEN = re.compile(
    r"""\\.|'[^']*'|"(?:\\.|\$(?!\()|[^"\\$])*"|(?<!\S)#[^\n]*|<<<|\(\([^()]*\)\)|(?P<newline>\n)"""
    r"""|\d?<<(?P<dash>-?)[ \t]*(?P<word>(?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])+)""",
    re.DOTALL,
)
_OPERATORS = "();<>|&`\n"
_BEFORE_A_PROGRAM = re.compile(r"(if|then|elif|else|while|until|do|!|\{)$|\w+=")


@dataclass(frozen=True)
class HereDocument:
    body: str
    expands: bool


def is_valid(script: str) -> bool:
    """Asks bash, which reads the script and runs none of it."""
    argv = [which("bash") or "sh", "-n"]
    source = script.encode(errors="replace")
    return subprocess.run(argv, input=source, capture_output=True, env={}).returncode == 0


def split_here_documents(script: str) -> tuple[str, list[HereDocument]]:
    """The script without its here-documents, and those."""
    kept, found, at = [], [], 0
    waiting: list[re.Match[str]] = []
    while token := _TOKEN.search(script, at):
        kept.append(script[at : token.start() if token["word"] else token.end()])
        at = token.end()
        waiting += [token] if token["word"] else []
        while token["newline"] and waiting:
            opener = waiting.pop(0)
            delimiter = re.sub(r"""['"\\]""", "", opener["word"])
            last_line = ("^\t*" if opener["dash"] else "^") + re.escape(delimiter) + "$"
            end = re.compile(last_line, re.MULTILINE).search(script, at)
            body = script[at : end.start() if end else None]
            found.append(HereDocument(body, expands=delimiter == opener["word"]))
            at = end.end() if end else len(script)
    return "".join(kept) + script[at:], found


def scan(script: str) -> Iterator[Words | str]:
    """Each command's words and each file that is written, going by the operators alone."""
    lexer = shlex.shlex(script.replace("\\\n", ""), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    words: list[str] = []
    with suppress(ValueError):  # quoting that only bash knows
        for token in lexer:
            if token.strip(_OPERATORS) or not token:
                words.append(token)
            elif token.endswith(("<", ">", ">&", "<&", ">|")):
                target = next(lexer, "")
                words = words[:-1] if words and words[-1].isdigit() else words
                if ">" in token and not (token.endswith("&") and re.fullmatch(r"\d*-?", target)):
                    yield target
            else:
                yield tuple(dropwhile(_BEFORE_A_PROGRAM.match, words))
                words = []
    yield tuple(dropwhile(_BEFORE_A_PROGRAM.match, words))
