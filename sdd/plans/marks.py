"""Finds marks: lines that look like the start of a task. Each dialect chooses among them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, lru_cache

TASK_WORDS = (
    "task|tarea|tarefa|tâche|tache|aufgabe|compito|attività|taak|zadanie|uppgift|opgave|oppgave"
    "|tehtävä|úkol|görev|tugas|nhiệm vụ|задача|задание|завдання|任务|任務|タスク|작업|태스크|과제"
)
PHASE_WORDS = (
    "phase|stage|milestone|chunk|wave|sprint|fase|faza|etapa|étape|этап|фаза"
    "|阶段|階段|フェーズ|단계"
)
STEP_WORDS = "step|paso|passo|schritt|stap|krok|шаг|步骤|步驟|ステップ"
UNIT_WORDS = "task group|work package|work item|unit|slice|pr"

# Bounded, since a label becomes part of a file name.
_PART = r"(?:[A-Z]{1,5})?\d{1,8}(?:[A-Za-z]\d{0,2})?"
NUMBER = rf"(?-i:(?:[A-Z]{{1,5}}[-.]|[a-z](?=\d))?{_PART}(?:[.-]{_PART}){{0,4}}(?:\.[A-Za-z]\b)?)"
NUMBER += r"(?![A-Za-z\d])"
LETTER = r"(?-i:[IVX]{2,4}|[A-Z])(?![\w'’])|[一二三四五六七八九十]{1,3}"
BOX = r"\[[ xX~/>!?✓✔-]?\]"
BULLET = r"(?:[-*+]|\d{1,9}[.)])"

_TAG = r"\[(?!T-?\d)\w[^\]]{0,19}\]|\(\w[^)]{0,19}\)"
_LEAD = rf"(?:\d[\d.]{{0,8}} )?(?:{BOX}|{_TAG}|:\w{{1,30}}:|[\W_]){{0,12}}?"
_WORD = (
    rf"(?:(?P<TASK>{TASK_WORDS})|(?P<ITERATION>iteration)|(?P<PHASE>{PHASE_WORDS})"
    rf"|(?P<STEP>{STEP_WORDS}|步)|(?P<UNIT>{UNIT_WORDS})(?![a-z]))"
)
_SPELLED = r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z])(?![\w-])"
_WORDED = re.compile(
    rf"{_LEAD}{_WORD}(?:[ _#№-]{{0,3}}(?P<number>{NUMBER})| ?(?P<letter>{LETTER}|{_SPELLED}))",
    re.IGNORECASE,
)
_NUMBER_FIRST = re.compile(
    rf"{_LEAD}(?:第 ?|(?=\d{{1,3}} ?단계))(?P<label>\d{{1,3}}|{LETTER}) ?[个個]?{_WORD}"
)
_EXTRA = re.compile(
    rf"{_LEAD}(?:(?P<before>final|last) )?{_WORD}"
    rf"(?(before)|(?: (?P<after>final|last)|[sn] (?P<range>\d{{1,4}}[-–]\d{{1,4}})))(?![\w-])",
    re.IGNORECASE,
)
_BARE = re.compile(rf"(?:{BOX}|{_TAG}|[\W_]){{0,12}}?(?=T-?\d)({NUMBER})")
_BARE_UNIT = re.compile(r"[\W_]{0,12}(U\d{1,3}[a-z]?)(?=[.:] | [—–-] )")
_NUMBERED = re.compile(rf"(?:{BOX}|[^\w(#§$]|_){{0,6}}(\d{{1,8}}[a-z]?)(?:\\?[.)](?!\d)|[:：．、])")
_SUBITEM = re.compile(r"[*_]{0,2}(\d{1,8}[a-z]?(?:\.\d{1,8}[a-z]?){1,4})\b")
_LIKELY = re.compile(rf" *(?:#|\*\*|{BULLET} +\[)")
_HEADING = re.compile(r" *(#{1,6}) +(.*)")
_ITEM = re.compile(rf"( *){BULLET} +{BOX}(?:\\?\*(?= ))? *(.*)")
_SEPARATOR = re.compile(r"[*_`~\]】]* *(?:[:：.．。、)|·–—―－]|-+)[*_]* *")


class Kind(Enum):
    """The forms of a mark, from the most to the least certain to be a task."""

    TASK = "Task"
    ITERATION = "Iteration"
    T_ITEM = "T001 item"
    T_HEADING = "T1 heading"
    TASK_LINE = "Task line"
    NUMBERED_ITEM = "numbered item"
    PHASE = "Phase"
    STEP = "Step"
    NUMBERED_HEADING = "numbered heading"
    UNIT = "Unit"
    UNIT_LINE = "Unit line"
    EXTRA = "Final task"
    SUBITEM = "sub-item"
    # Only the dialects that need these look for them.
    TAG = "task tag"
    GROUP_HEADING = "M0 heading"
    STORY_HEADING = "US-001 heading"
    ITEM = "checkbox"


_LINE_KINDS = {Kind.TASK: Kind.TASK_LINE, Kind.UNIT: Kind.UNIT_LINE}


@dataclass(frozen=True)
class Mark:
    row: int
    kind: Kind
    level: int
    """A heading's level, or an item's indentation."""
    label: str
    before: str
    after: str
    joins: Kind | None = None
    """`Final task` and `Tasks 5-7` count only beside headings of this kind."""

    @property
    def has_separator(self) -> bool:
        return _SEPARATOR.match(self.after) is not None

    @cached_property
    def is_titled(self) -> bool:
        """True of `Task 1: Parse` and `Task 1 (TDD): Parse`, and not of `Task 1 notes:`."""
        return self.has_separator or ":" in self.after.rstrip(":*")

    @cached_property
    def title(self) -> str:
        separator = _SEPARATOR.match(self.after)
        title = self.after[separator.end() if separator else 0 :].lstrip("] ")
        title = re.sub(r"^\*\* ", "", title)
        if title.count("**") % 2 or title.startswith("**"):
            title = title.replace("**", "")
        return title.strip()


def find_marks(lines: list[str]) -> Iterator[Mark]:
    likely = ((row, line) for row, line in enumerate(lines) if _LIKELY.match(line))
    return filter(None, (_mark(row, line) for row, line in likely))


def _mark(row: int, line: str) -> Mark | None:
    if heading := _HEADING.match(line):
        return heading_mark(row, len(heading[1]), heading[2])
    if item := _ITEM.match(line):
        return _item_mark(row, len(item[1]), item[2])
    if line.startswith("**") and (mark := _worded(row, 0, line)):
        return _as_line(mark)
    return None


def heading_mark(row: int, level: int, text: str) -> Mark | None:
    text = re.sub(r" #+$", "", text)
    return (
        _worded(row, level, text)
        or _matched(_BARE, Kind.T_HEADING, row, level, text)
        or _number_first(row, level, text)
        or _matched(_NUMBERED, Kind.NUMBERED_HEADING, row, level, text)
        or _matched(_BARE_UNIT, Kind.UNIT, row, level, text)
        or _extra(row, level, text)
    )


def _item_mark(row: int, indent: int, text: str) -> Mark | None:
    if mark := _worded(row, indent, text):
        return _as_line(mark)
    return (
        _matched(_BARE, Kind.T_ITEM, row, indent, text)
        or _matched(_SUBITEM, Kind.SUBITEM, row, indent, text)
        or _matched(_NUMBERED, Kind.NUMBERED_ITEM, row, indent, text)
    )


def _as_line(mark: Mark) -> Mark | None:
    if mark.kind in _LINE_KINDS and (mark.has_separator or mark.after.startswith(" (")):
        return replace(mark, kind=_LINE_KINDS[mark.kind])
    return None


def _worded(row: int, level: int, text: str) -> Mark | None:
    if not (match := _WORDED.match(text)):
        return None
    word = _word(match)
    label = match["number"] or match["letter"]
    mark = Mark(row, Kind[word], level, label, text[: match.start(word)], text[match.end() :])
    if match["letter"] and label.isascii():
        # "Task A: Parse" has a label; "Task I wrote", "Task I/O" and "TASKS" have none.
        spaced = text[match.end(word)] == " "
        return mark if spaced and (mark.has_separator or mark.after[:2] in ("", " (")) else None
    return mark


def _number_first(row: int, level: int, text: str) -> Mark | None:
    """Matches a label that comes before its word, as in `第一阶段` and `1단계`."""
    if not (match := _NUMBER_FIRST.match(text)):
        return None
    before, after = text[: match.start("label")], text[match.end() :]
    return Mark(row, Kind[_word(match)], level, match["label"], before, after)


def _extra(row: int, level: int, text: str) -> Mark | None:
    if not (match := _EXTRA.match(text)):
        return None
    word = _word(match)
    label = (match["before"] or match["after"] or match["range"]).replace("–", "-")
    before, after = text[: match.start(word)], text[match.end() :]
    mark = Mark(row, Kind.EXTRA, level, label, before, after, joins=Kind[word])
    return mark if mark.has_separator or after.startswith(" (") else None


def _word(match: re.Match[str]) -> str:
    return next(name for name in ("TASK", "ITERATION", "PHASE", "STEP", "UNIT") if match[name])


def _matched(pattern: re.Pattern[str], kind: Kind, row: int, level: int, text: str) -> Mark | None:
    match = pattern.match(text)
    return match and Mark(row, kind, level, match[1], text[: match.start(1)], text[match.end() :])


@lru_cache(maxsize=16_384)
def ordinal(label: str) -> tuple[str, ...]:
    """A label in a form that sorts, and in which `T001`, `01` and `1` are the same."""
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"^t-?(?=\d)", "", label.casefold()))
    return tuple(f"{int(part):09}" if part.isdecimal() else part for part in parts)
