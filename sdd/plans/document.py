"""The block structure of a plan's Markdown. Rows are 0-based, and ranges exclude their end."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from sdd.plans.fences import FenceRule
from sdd.plans.marks import BULLET, TASK_WORDS, Kind, Mark, find_marks, heading_mark
from sdd.plans.model import Problem
from sdd.plans.topics import Topic, topic_of

RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,}$")
_SPACES = re.compile("[\xa0\u2000-\u200a\u202f\u3000]")
_INVISIBLE = re.compile("[\ufeff\u200b\u2060\u00ad\0]|\x1b\\[[0-9;]{0,20}m")
_HEADING_WITHOUT_SPACE = re.compile(
    rf"^(#{{2,6}})(?=(?:{TASK_WORDS}) ?\d)", re.IGNORECASE | re.MULTILINE
)
_UNDERLINE = re.compile(r"(?:=+|-+)$")
_STRUCTURE = re.compile(r"^(?: *#| {4}| *[=-]+$)|```|~~~|<!--|-->")
_STARTS_BLOCK = re.compile(rf" *(?:{BULLET} |[<>|]|\*\*|---)")
_BLOCK = re.compile(rf" *(?:> )?(?:#+ |{BULLET} |[^\w\s]{{1,2}} \w|\[.?\] |.*\|.*\|)|[-: ]+\|")
_INTERRUPTS = ["paragraph", "reference", "blockquote", "list"]


@dataclass(frozen=True)
class Heading:
    row: int
    level: int
    text: str


@dataclass(frozen=True)
class Markdown:
    source: list[str]
    """The lines as written."""
    lines: list[str]
    """The lines with whitespace normalized and invisible characters removed."""
    prose: list[str]
    """`lines`, with code blocks and comments blanked."""
    headings: list[Heading]
    marks: list[Mark]
    """The marks outside code blocks and comments."""
    fences: dict[int, range]
    """The rows of each fenced block, by its first row."""
    problems: list[Problem]

    def text(self, rows: range) -> str:
        return "\n".join(self.source[rows.start : rows.stop])

    def of_kind(self, kind: Kind) -> list[Mark]:
        return [mark for mark in self.marks if mark.kind is kind]

    def section_end(self, row: int, level: int = 6) -> int:
        """The row of the next heading of this level or above."""
        at = bisect_right(self.headings, row, key=lambda heading: heading.row)
        while at < len(self.headings) and self.headings[at].level > level:
            at += 1
        return self.headings[at].row if at < len(self.headings) else len(self.lines)

    @cached_property
    def title(self) -> Heading | None:
        """The first heading, if all others are below it and it is no section such as `## Tasks`."""
        tops = [heading for heading, parent in self.parents.items() if parent is None]
        if len(tops) == 1 and (tops[0].level == 1 or topic_of(tops[0].text) is Topic.OTHER):
            return tops[0]
        return None

    @cached_property
    def parents(self) -> dict[Heading, Heading | None]:
        parents: dict[Heading, Heading | None] = {}
        parent = None
        for heading in self.headings:
            while parent and parent.level >= heading.level:
                parent = parents[parent]
            parents[heading], parent = parent, heading
        return parents

    @cached_property
    def heading_at(self) -> dict[int, Heading]:
        return {heading.row: heading for heading in self.headings}

    @cached_property
    def fenced(self) -> set[int]:
        return {row for rows in self.fences.values() for row in rows}

    def above(self, row: int) -> list[Heading]:
        """The headings whose sections hold this row, from the nearest."""
        at = bisect_right(self.headings, row, key=lambda heading: heading.row)
        chain = self.headings[max(0, at - 1) : at]
        while chain and (parent := self.parents[chain[-1]]):
            chain.append(parent)
        return chain

    def topics(self, row: int) -> list[Topic]:
        """Those of `above`. A title such as `# Search design` says nothing of its sections."""
        return [topic_of(h.text) for h in self.above(row) if h != self.title]

    def topic(self, row: int) -> Topic:
        """That of the nearest heading that has one."""
        return next((topic for topic in self.topics(row) if topic is not Topic.OTHER), Topic.OTHER)

    def item_at(self, row: int) -> range:
        """The rows of the list item that starts here: indented, wrapped and fenced lines."""
        margin, limit = indent(self.lines[row]), self.section_end(row)
        end = row + 1
        while end < limit:
            line = self.lines[end]
            wraps = self.lines[end - 1] and not _STARTS_BLOCK.match(line)
            if line and indent(line) < margin + 2 and not (wraps or end in self.fences):
                break
            end = self.fences[end].stop if end in self.fences else end + 1
        return self.trimmed(row, min(end, limit))

    def block_at(self, row: int) -> range:
        """The rows of the section, table row, list item or paragraph that starts here."""
        if heading := self.heading_at.get(row):
            return self.trimmed(row, self.section_end(row, heading.level))
        return range(row, row + 1) if cells(self.lines[row]) else self.item_at(row)

    def starts_block(self, row: int) -> bool:
        """Whether a heading, a list item or a table row starts here."""
        return _BLOCK.match(self.prose[row]) is not None

    def trimmed(self, start: int, end: int) -> range:
        """These rows, without the blank lines and horizontal rules at either end."""
        while end > start and self._is_filler(end - 1):
            end -= 1
        while start < end and self._is_filler(start):
            start += 1
        return range(start, end)

    def _is_filler(self, row: int) -> bool:
        return not self.lines[row] or RULE.match(self.lines[row]) is not None


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def cells(line: str) -> list[str]:
    """Those of a table row; none for any other line."""
    if not (line := line.strip()).startswith("|"):
        return []
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip("|"))]


def split_lines(text: str) -> tuple[list[str], list[str]]:
    """Returns the lines as written, and with whitespace and invisible characters normalized."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    plain = _SPACES.sub(" ", _INVISIBLE.sub("", unicodedata.normalize("NFC", text)))
    plain = _HEADING_WITHOUT_SPACE.sub(r"\1 ", plain)
    return text.split("\n"), [line.rstrip() for line in plain.expandtabs(4).split("\n")]


def document_of(text: str) -> Markdown:
    source, lines = split_lines(text)
    return read_document(source, lines, list(find_marks(lines)))


def read_document(source: list[str], lines: list[str], marks: list[Mark]) -> Markdown:
    body = _front_matter_end(lines, marks)
    fence_rule = FenceRule(lines, marks)
    tokens = _tokens(_skeleton([""] * body + lines[body:]), fence_rule)
    prose, fences = list(lines), {}
    marked = {mark.row for mark in marks}
    headings, underlined = [], []
    for at, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = token.map
        if token.type in ("fence", "code_block", "html_block"):
            prose[start:end] = [""] * (end - start)
            if token.type == "fence":
                fences[start] = range(start, end)
        elif token.type == "heading_open":
            if start not in marked and (token.level or start in fence_rule.spilled):
                continue
            heading = Heading(start, int(token.tag[1]), tokens[at + 1].content)
            if token.markup.startswith("#"):
                headings.append(heading)
            elif end - start == 2 and token.level == 0:
                underlined.append(heading)
    visible = {mark.row: mark for mark in marks if prose[mark.row]}
    hashes = any(heading.level > 1 for heading in headings)
    for heading in underlined:
        mark = heading_mark(heading.row, heading.level, heading.text)
        # Among `##` headings, a line above `---` is a sentence followed by a rule.
        if not hashes or heading.level == 1 or (mark and mark.has_separator):
            headings.append(heading)
            visible.update({mark.row: mark} if mark else {})
    headings.sort(key=lambda heading: heading.row)
    marks = [visible[row] for row in sorted(visible)]
    return Markdown(source, lines, prose, headings, marks, fences, fence_rule.problems)


def _skeleton(lines: list[str]) -> list[str]:
    """Blanks the blocks without a heading, code or comment, which would take most parse time."""
    starts = [row for row, line in enumerate(lines) if line and line[0] != " "]
    kept, closes_list = list(lines), True
    for start, end in pairwise([*starts, len(lines)]):
        needed = any(map(_STRUCTURE.search, lines[start:end]))
        underlined = end < len(lines) and _UNDERLINE.match(lines[end])
        if not (needed or underlined or closes_list):
            kept[start:end] = [""] * (end - start)
        closes_list = needed and any(lines[start + 1 : end])
    return kept


def _tokens(lines: list[str], fence_rule: FenceRule) -> list[Token]:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).disable(["inline", "reference"])
    parser.block.ruler.at("fence", fence_rule, {"alt": _INTERRUPTS})
    parser.block.ruler.at("html_block", _comment, {"alt": _INTERRUPTS})
    return parser.parse("\n".join(lines))


def _comment(state: StateBlock, start: int, limit: int, silent: bool) -> bool:
    """An HTML block rule for comments only, so that a task right under `<details>` is found."""
    opens = state.src.startswith("<!--", state.bMarks[start] + state.tShift[start])
    return opens and html_block(state, start, limit, silent)


def _front_matter_end(lines: list[str], marks: list[Mark]) -> int:
    """The first row after the front matter. A plan may also open with a plain rule."""
    if lines[0] != "---" or not re.match(r"[\w-]+:", "".join(lines[1:2])):
        return 0
    stop = marks[0].row if marks else len(lines)
    return next((row + 1 for row in range(1, stop) if lines[row] in ("---", "...")), 0)
