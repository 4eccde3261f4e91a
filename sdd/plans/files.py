"""The files that a task says it touches."""

import re
from collections.abc import Iterable

from sdd.plans.fields import CODE_SPAN, LIST_ITEM

_PATH = re.compile(r"[\w.@$*~/\[(][\w.@$*+~/\\\[\](){},-]{0,300}")
_FILE_NAME = re.compile(r"\.[a-z][a-z\d]{0,9}$|^(?:[A-Z][a-z]+file|LICENSE)$")
_LOCATION_SUFFIX = re.compile(r"(?::~?L?\d.*|::.*|#L\d.*)$")
_REMARK = re.compile(r" [(（—–]| --? ")
_READ_ONLY = re.compile(r"\W*(?:read|reference|ref|verify|see|check)\b[\w -]{0,12}\W{0,2}:", re.I)


def listed_files(lines: Iterable[str]) -> tuple[str, ...]:
    """The paths in a `Files` field, with lines such as "- Modify: `a.py:12` (add `b.c`)"."""
    paths = []
    for line in lines:
        text = LIST_ITEM.sub("", line, count=1) if LIST_ITEM.match(line) else line
        if not _READ_ONLY.match(text):
            text = _REMARK.split(re.sub(r" \([^()]{0,200}\)", "", text))[0]
            spans = [span[2] for span in CODE_SPAN.finditer(text)]
            paths += [path for path in map(_path, spans) if "/" in path or _FILE_NAME.search(path)]
            paths += [] if spans else [path for path in _words(text) if _FILE_NAME.search(path)]
    return tuple(dict.fromkeys(paths))


def mentioned_files(text: str) -> tuple[str, ...]:
    """The paths in a sentence. A word counts only if it has both a folder and an extension."""
    paths = _words(text.replace("`", " "))
    return tuple(dict.fromkeys(p for p in paths if "/" in p[1:] and _FILE_NAME.search(p)))


def _words(text: str) -> list[str]:
    words = (word.rstrip(".,;:_*)").lstrip("(") for word in text.split() if "." in word)
    return [_path(word) for word in words if word not in ("e.g", "i.e")]


def _path(text: str) -> str:
    path = _LOCATION_SUFFIX.sub("", text.strip()).removeprefix("./")
    return path if _PATH.fullmatch(path) else ""
