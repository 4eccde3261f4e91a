"""Parses free-text references to other tasks, such as "Tasks 1-3 and 5"."""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field

from sdd.plans.fields import CODE_SPAN
from sdd.plans.marks import (
    LETTER,
    NUMBER,
    PHASE_WORDS,
    STEP_WORDS,
    TASK_WORDS,
    UNIT_WORDS,
    Kind,
    ordinal,
)
from sdd.plans.outline import Group, TaskSpan

# Above this many tasks, a dependency list is too costly and means "all earlier tasks".
MAX_NAMED = 200

_UNIT_KINDS = (Kind.UNIT, Kind.UNIT_LINE)
_ID = rf"(?:{NUMBER}|{LETTER})"
_TASK = rf"(?:{TASK_WORDS}|iteration)[sn]?"
_GROUP = rf"(?:{PHASE_WORDS}|group|track|part)s?"
_UNIT = rf"(?:{UNIT_WORDS})s?"
_WORD = rf"(?:{_UNIT}(?= )|{_TASK}|{_GROUP}|(?:{STEP_WORDS})s?)"
_TO = r" ?(?:[-–—~〜]|\.\.\.?|…|to |through |thru ) ?"
_AND = r"(?: ?[,、，&+/;] ?(?:and )?| (?:and|y|e|et|und|и) | ?[和与と] ?)"
_ONE = re.compile(
    rf"(?<![A-Za-z\d/.§-])(?:(?P<word>{_WORD})[ #-]{{0,2}}|#)?(?P<first>{_ID})"
    rf"(?:{_TO}(?:{_WORD} ?)?(?P<last>{_ID}))?",
    re.IGNORECASE,
)
_CONJUNCTION = re.compile(rf"(?: \([^()]{{0,200}}\))?{_AND}", re.IGNORECASE)
_ENDS_ITEM = re.compile(r" ?(?:$|[^\w ]|and\b|complete|done)", re.IGNORECASE)
_NONE = re.compile(
    r"(?:(?:none|nothing|no(?: dependenc\w+| deps)?|n/?a|nil|ninguna|nenhuma|aucune|keine|нет"
    r"|无|無|なし|없음)(?= ?(?:$|[^\w ])| from other tasks)|[-–—]$|\[\]$)"
    r"(?!.*\b(?:but|except|beyond|other than|after|needs|requires)\b)",
    re.IGNORECASE,
)
_ALL = re.compile(
    r"\b(?:all|every(?:thing)?)\b(?: of)?(?: the)?"
    r"(?:$| (?:previous|prior|preceding|earlier|above|before|other|tasks))|所有|全部|すべて",
    re.IGNORECASE,
)
_NOT_NEEDED = re.compile(
    r"\b(?:parallel\w*|concurrent\w*|alongside|independent\w*|(?:un)?blocks|before|not)\b[^;()\n]*",
    re.IGNORECASE,
)
_REMARK = re.compile(r"[;:]|\. | [—–-] ")
_COMMENT = re.compile(
    r"(?:which|whose|that|since|because|as|so|for|but|if|when|can|must|should|only|both|then|it"
    r"|its|their|no|nothing|\w+ly)\b",
    re.IGNORECASE,
)
IN_PASSING = re.compile(
    r"(?<!not )\b(?:depends(?: on)?|blocked by|requires|after|deps)\b:? ([^()\n]{1,200})", re.I
)


@dataclass
class Needs:
    positions: list[int] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    nothing: bool = False
    everything: bool = False


class Index:
    """Finds tasks by label, by the start of their labels (2 for 2a and 2b) and by group."""

    def __init__(self, entries: list[TaskSpan], groups: list[Group]) -> None:
        self._kind = entries[0].mark.kind
        self._tasks: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._families: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for at, entry in enumerate(entries):
            number = ordinal(entry.mark.label)
            self._tasks[number].append(at)
            for length in range(1, len(number)):
                self._families[number[:length]].append(at)
        self._titles: dict[str, list[int]] = defaultdict(list)
        for at, entry in enumerate(entries):
            self._titles[_plain(entry.mark.title[:200]).casefold()].append(at)
        self._groups = {}
        for group in reversed(groups):
            match = _ONE.match(re.sub(r"^\W+", "", group.heading.text))
            if match and match["word"]:
                self._groups[ordinal(match["first"])] = group.members

    def read(self, text: str, at: int, needs: Needs, *, strict: bool) -> None:
        """Adds to `needs` what one line names. `strict`: the line is there to list dependencies."""
        text = _plain(text[:2000])
        if _NONE.match(text):
            needs.nothing |= strict
            return
        text = _NOT_NEEDED.sub("", text).strip()
        needs.everything |= _ALL.search(text) is not None
        word, end, leading = "", 0, strict
        for match in _ONE.finditer(text):
            joined = _CONJUNCTION.fullmatch(text, end, match.start()) if end else match.start() == 0
            ends_item = _ENDS_ITEM.match(text, match.end())
            named = match["word"] or (joined and ends_item and (word or leading))
            if not named and not re.match(r"[A-Za-z]+[-.]?\d", match["first"]):
                continue
            if not joined and text.rfind("(", 0, match.start()) > text.rfind(")", 0, match.start()):
                self._add(match, match["word"] or "", at, needs, certain=False)
                continue
            leading = leading and bool(joined)
            word, end = match["word"] or (word if joined else ""), match.end()
            self._add(match, word, at, needs, certain=leading)

    def read_names(self, text: str, at: int, needs: Needs) -> None:
        """Adds the items of a dependency list that have no id: a title, or "the API task"."""
        text = _NOT_NEEDED.sub("", re.sub(r" ?\([^()]*\)", "", _plain(text[:2000])))
        if _NONE.match(text) or _ALL.search(text):
            return
        follows_id = False
        for item in re.split(r",? and |, | [&+] ", _REMARK.split(text)[0].rstrip(". ")):
            titled = self._titles.get(item.casefold(), []) if item else []
            has_id = any(m["word"] or re.search(r"\d", m[0]) for m in _ONE.finditer(item))
            is_name = item and (follows_id or re.search(rf"\w {_TASK}$", item, re.IGNORECASE))
            if len(titled) == 1 and titled != [at]:
                needs.positions += titled
            elif is_name and not (has_id or _ONE.fullmatch(item) or _COMMENT.match(item)):
                needs.unknown.append(item[:80])
            follows_id = bool(titled or _ONE.fullmatch(item))

    def _add(self, match: re.Match[str], word: str, at: int, needs: Needs, certain: bool) -> None:
        """Adds the tasks that one reference names.

        A later task counts only in the list itself, since a remark may name a dependent task.
        """
        first, last = match["first"], match["last"]
        if not last and "-" in first and ordinal(first) not in self._tasks:
            halves = re.fullmatch(r"(.*\d[a-z]?)-(.+)", first)
            first, last = halves.groups() if halves else (first, None)
        found = self._find(word, first, at)
        if last and found and (ends := self._find(word, last, at)):
            if ends[-1] - found[0] > MAX_NAMED:
                needs.everything = True
                return
            found = list(range(found[0], max(ends[-1], found[-1]) + 1))
        elif last and found and certain:
            needs.unknown.append(f"{word} {last}".strip())
        if not found and (certain or re.fullmatch(_TASK, word, re.IGNORECASE)):
            needs.unknown.append(f"{word} {first}".strip())
        if len(found) > MAX_NAMED:
            needs.everything = True
        else:
            own_group = len(found) > 1 and at in found
            needs.positions += [p for p in found if p < at or (certain and not own_group)]

    def _find(self, word: str, label: str, at: int) -> list[int]:
        number = ordinal(label)
        if re.fullmatch(_GROUP, word, re.IGNORECASE) and self._kind is not Kind.PHASE:
            return self._groups.get(number, [])
        if re.fullmatch(_UNIT, word, re.IGNORECASE) and self._kind not in _UNIT_KINDS:
            return self._groups.get(number, [])
        if re.match(STEP_WORDS, word, re.IGNORECASE) and self._kind is not Kind.STEP:
            return []
        if number not in self._tasks and number in self._families:
            return self._families[number]
        # 2.1 is part of task 2. Where numbers repeat, the nearest one above is meant.
        same = self._tasks.get(number) or self._tasks.get(ordinal(label.rpartition(".")[0]))
        return [same[max(0, bisect_left(same, at) - 1)]] if same else []


def _plain(text: str) -> str:
    """Strips emphasis, link targets, and any code span that is not a task id."""
    text = CODE_SPAN.sub(lambda span: span[2] if _ONE.fullmatch(span[2]) else "code", text)
    text = re.sub(r"\]\([^()]*\)|[*_\"]|\[(?!\])|(?<!\[)\]", "", text)
    return text.strip()
