"""Renders the report's templates, escaping text from plans and models."""

import base64
import hashlib
import re
import time
from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from sdd.domain.text import command_line, count, dollars, elapsed, one_line, printable

_CODE_SPAN = re.compile(r"(?<!`)`([^`|\\\n]+)`(?!`)")
# GitLab obeys a line that starts with a slash.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^/", re.I)
# GitHub finds these after it has parsed the Markdown, so a backslash would not stop them.
_MENTION = re.compile(r"(@|#|\bGH-)(?=\w)", re.I)


def render(template: str, **values: object) -> str:
    return printable(_environment().get_template(template).render(values))


def html_text(text: str) -> Markup:
    """Escapes text for HTML. The only Markdown that it renders is code spans."""
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", str(escape(text))))


def markdown_text(text: str, limit: int = 600) -> str:
    """Escapes inline text so that it creates no link, mentions nobody and closes no issue."""
    parts = _CODE_SPAN.split(one_line(text, limit))
    parts[0::2] = (_MENTION.sub("\\1\u200b", _ACTIVE.sub(r"\\\g<0>", p)) for p in parts[0::2])
    parts[1::2] = (f"`{code}`" for code in parts[1::2])
    return "".join(parts)


def markdown_code(text: str) -> str:
    """Formats a code span. Unsafe in a table, where a pipe ends the cell even inside the span."""
    text = one_line(text, 600)
    fence = "`" + max(re.findall("`+", text), default="")
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def markdown_block(text: str) -> str:
    """Formats a code block, with a fence that nothing in the text can close."""
    fence = "```" + max(re.findall("`+", text), default="")
    return f"{fence}\n{text.strip()}\n{fence}\n"


def at_most(block: str, size: int) -> str:
    """Keeps whole lines and counts the rest. GitHub limits a PR body to 65,536 characters."""
    if len(block) <= size:
        return block
    kept = block[: block.rfind("\n", 0, size) + 1]
    left = count(len(block[len(kept) :].splitlines()), "more line")
    return f"{kept}\n_{left} left out; the HTML report has them all._\n"


def _moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(at))


def _diff_lines(lines: Iterable[str]) -> Markup:
    """Renders diff lines in Python, because a template loop over them is slow on a long page."""
    tags = {"+": "ins", "-": "del", "@": "i"}
    tagged = ((tags.get(line[:1], "span"), escape(line)) for line in lines)
    return Markup("".join(f"<{tag}>{line}\n</{tag}>" for tag, line in tagged))


def _script_hash(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=select_autoescape(["html.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        printable=printable,
        text=html_text,
        md=markdown_text,
        md_code=markdown_code,
        md_block=markdown_block,
        command_line=command_line,
        at_most=at_most,
        counted=count,
        dollars=dollars,
        elapsed=elapsed,
        moment=_moment,
        diff_lines=_diff_lines,
        script_hash=_script_hash,
        one_line=one_line,
    )
    return environment
