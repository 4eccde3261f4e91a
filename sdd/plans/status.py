"""Reads the `Status` that a task or a phase gives itself."""

import re
from dataclasses import dataclass

from sdd.plans.document import Markdown, indent
from sdd.plans.fields import LIST_ITEM, Field, Name

TICK = "[✅✔✓☑]\ufe0f?"
DONE = "done|completed?|finished|已?完成|完了|완료"
DAY = r"\d{4}-\d\d-\d\d"
REFUSED = r"won['’]?t[ _-]?(?:do|fix|implement)|will not (?:do|fix)|not (?:doing|planned)"
DROPPED = rf"skip(?:ped)?|cancell?ed|rejected|dropped|abandoned|obsolete|descoped|{REFUSED}"
POSTPONED = "deferred|postponed|out of scope"

_DONE = re.compile(rf"\W*?(?:{TICK}|(?:{DONE})\W*?(?:\(?{DAY}\)?)?)\W*$", re.IGNORECASE)
_NEARLY_DONE = re.compile(
    rf"\W*?(?:{TICK}|(?:{DONE}|merged|shipped|implemented|verified|passed|fixed|resolved|closed)\b)"
    r"(?!.*\b(?:except|but|not|partial\w*|partly|pending|remain\w*|still|needs?|in progress)\b)",
    re.IGNORECASE,
)
_SKIPPED = re.compile(
    rf"\W*(?P<word>{DROPPED}|{POSTPONED})\b[*_`]*(?:$| *[(:,.;—–-](?P<why>.*))", re.IGNORECASE
)
_DETAILS = re.compile(r"\W*(?:meta(?:data)?|details|info|tracking)\W*", re.IGNORECASE)


@dataclass(frozen=True)
class StatedStatus:
    row: int
    value: str
    is_own: bool = True
    """False if it may be a value that the task lists, or the status of one of its parts."""

    @property
    def is_done(self) -> bool:
        return self.is_own and _DONE.match(self.value[:80]) is not None

    @property
    def is_open(self) -> bool:
        """It speaks against any other sign that the task is done."""
        return not _NEARLY_DONE.match(self.value[:500]) and not _DONE.match(self.value[:80])

    @property
    def skip(self) -> str | None:
        """The reason, which may be empty."""
        if not self.is_own or not (found := _SKIPPED.match(self.value[:500].rstrip())):
            return None
        return (found["why"] or "").strip(" ()*_`") if self.says_skipped else self.value[:500]

    @property
    def says_skipped(self) -> bool:
        """In sdd's own word, which needs no warning."""
        return re.match(r"\W*skip", self.value[:80], re.IGNORECASE) is not None


def find_status(document: Markdown, fields: list[Field]) -> StatedStatus | None:
    """A line of its own outranks a list item. `Status: 404` is not about progress."""
    stated = [f for f in fields if f.name is Name.STATUS and re.match(r"\W*+\D|\W+$", f.value)]
    if not stated:
        return None
    if lines := [f for f in stated if not LIST_ITEM.match(document.prose[f.row])]:
        first, *others = (StatedStatus(f.row, f.value) for f in lines)
        differs = not first.is_open and any(other.is_open for other in others)
        return next(other for other in others if other.is_open) if differs else first
    is_own = len(stated) == 1 and not _is_introduced(document, stated[0].row)
    items = [StatedStatus(f.row, f.value, is_own) for f in stated]
    return next((item for item in items if item.is_open), items[0])


def _is_introduced(document: Markdown, row: int) -> bool:
    """Whether the item's list follows words such as `Add a filter:`."""
    margin = indent(document.prose[row])
    for line in (document.prose[above] for above in range(row - 1, max(-1, row - 20), -1)):
        if line and (indent(line) < margin or not LIST_ITEM.match(line)):
            is_lead = line.rstrip("*_").endswith(":") and not line.startswith("#")
            return is_lead and not _DETAILS.fullmatch(line)
    return False
