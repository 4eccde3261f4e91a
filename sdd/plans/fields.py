"""Labelled parts of a text: `**Files:** a.py`, a label above a list, or a heading above either."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from sdd.plans.document import RULE, Markdown, indent
from sdd.plans.marks import BOX, BULLET

CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)(.{1,2000}?)(?<!`)\1(?!`)")
LIST_ITEM = re.compile(rf" *{BULLET} +(?:{BOX} +)?")


class Name(Enum):
    """The field names. Each value is a regex of the accepted spellings."""

    DEPENDS = (
        r"(?:task )?dependenc(?:y|ies)|depends(?:[ _-]on| upon)?|dependent on|deps|blocked[ _-]?by"
        r"|pre-?req(?:uisite)?s?|requires|(?:runs? )?after|depende de|depend[eê]ncias"
        r"|dépend de|dépendances|abhängigkeiten|abhängig von|зависит от|зависимости"
        r"|依赖(?:任务|关系)?|依賴|前置(?:任务|条件|依赖)?|依存(?:関係|タスク)?|前提(?:条件)?|의존성?"
    )
    BLOCKS = "(?:un)?blocks|(?:required|needed) by"
    CONSUMES = "consumes"
    PRODUCES = "produces"
    INTERFACES = "interfaces?"
    FILES = (
        r"(?:(?:new|key|likely|target|affected|modified|changed|test) )?file(?:s|\(s\))?"
        r"(?: to \w+(?:(?:/| or | and )\w+)?| (?:involved|changed|touched|modified|affected))?"
        r"|archivos?|arquivos?|fichiers?|dateien|файлы|(?:输出|涉及|修改)?文件|(?:対象)?ファイル|파일"
    )
    STATUS = "status"
    ACCEPTANCE = "acceptance(?: command| test| check)?"
    TITLE = "title"
    SPEC = r"(?:\w+ )?spec(?:ification)?(?: (?:reference|ref|file|path|doc|document))?"
    DESIGN = r"design(?: (?:reference|doc|document))?"
    CONSTRAINTS = r"global constraints|全局约束|グローバル制約|restricciones globales"
    CHECKS = r"(?:validation|verification) commands?|验证命令|検証コマンド"


_NAMES = "|".join(f"(?P<{name.name}>{name.value})" for name in Name)
_ASIDE = r"(?: \([^)]{0,80}\))?"
_LABEL = re.compile(
    rf" *(?:> )?(?:{BULLET} +(?:{BOX} +)?)?(?:[^\w\s*`|#>-]{{1,2}} )?[*_]{{0,3}}(?:{_NAMES})"
    rf"{_ASIDE}(?:[*_]{{0,3}}{_ASIDE} ?[:：](?:[*_]{{1,3}}(?= |$)|\*\*)?|\*\*$)",
    re.IGNORECASE,
)
_HEADING = re.compile(rf"[\W\d_]{{0,12}}(?:{_NAMES}){_ASIDE}[\W_]{{0,6}}$", re.IGNORECASE)
_ANY_LABEL = re.compile(r"\*\*[^*]{1,60}(?:[:：]\*\*|\*\*[:：]|\*\*$)|[A-Z][\w ]{1,24}:(?: |$)")
_NEXT_ON_LINE = re.compile(r" [|·] | (?=\*\*[^*]{1,30}(?::\*\*|\*\*:))")


@dataclass(frozen=True)
class Field:
    name: Name
    row: int
    value: str
    """What follows the label on its own line."""
    body: range
    """The rows below that belong to it."""

    def lines(self, document: Markdown) -> list[str]:
        return [line for line in (self.value, *(document.prose[r] for r in self.body)) if line]


def find_fields(document: Markdown, rows: range) -> list[Field]:
    return [found for row in rows if document.prose[row] for found in _at(document, row, rows.stop)]


def _at(document: Markdown, row: int, limit: int) -> Iterator[Field]:
    line = document.prose[row]
    if line.startswith("#"):
        text = line.lstrip("#")
        if match := _HEADING.match(text):
            end = min(limit, document.section_end(row, len(line) - len(text)))
            yield Field(Name[str(match.lastgroup)], row, "", document.trimmed(row + 1, end))
    elif ":" in line or "：" in line or line.endswith("**"):
        parts = _NEXT_ON_LINE.split(line, maxsplit=12)
        for at, part in enumerate(parts, 1):
            if match := _LABEL.match(part):
                value = part[match.end() :].strip()
                end = _body_end(document, row, limit, value) if at == len(parts) else row + 1
                yield Field(Name[str(match.lastgroup)], row, value, document.trimmed(row + 1, end))


def _body_end(document: Markdown, start: int, limit: int, value: str) -> int:
    """The row where a field ends.

    A field includes indented lines, wrapped lines, and a following list if it has no value.
    """
    first = document.lines[start]
    margin = indent(first)
    takes_list = not value and not LIST_ITEM.match(first)
    row, style = start + 1, None
    while row < limit:
        line = document.lines[row]
        if line and indent(line) <= margin:
            item = LIST_ITEM.match(line)
            if item or row in document.fences:
                # Checkboxes, numbers or code after the label's own list are the task's steps.
                is_step = not item or item[0].strip() not in "-*+"
                if not takes_list or (is_step and style not in (None, _marker_style(line))):
                    break
                style = _marker_style(line) if style is None else style
            elif not document.lines[row - 1] or _starts_block(line.lstrip()):
                break
        row = document.fences[row].stop if row in document.fences else row + 1
    return min(row, limit)


def _marker_style(line: str) -> str:
    item = LIST_ITEM.match(line)
    return re.sub(r"\d+|\[.?\]", "#", item[0]) if item else ""


def _starts_block(line: str) -> bool:
    return line[0] in "#>" or any(rule.match(line) for rule in (RULE, _ANY_LABEL, _LABEL))
