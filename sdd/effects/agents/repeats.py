"""Keeps a prompt from holding the same text twice.

What a role has to act on stays whole: its findings, questions and news. A ruling, a report or a
request that repeats one of these points to it instead. `rest` is the rest of the prompt.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from sdd.domain.briefing import Item
from sdd.domain.decisions import ANSWERED, ON
from sdd.domain.text import one_line, without_escapes

_POINTER = "(quoted elsewhere in this prompt)"
_SHORTEST = 12
"""A shorter text, such as "Done.", may be in the rest by chance."""
_SUMMARY = re.compile(r"^(## (?:Implementation|Fix round \d+): \w+\n\n)(.+?)(?=\n\n)", re.S | re.M)
_CONCERNS = re.compile(r"^### Concerns\n\n.*?(?=\n\n### )", re.S | re.M)
_LIST_ENTRY = re.compile(r"^(- )(.+?)(?=\n- |\Z)", re.S | re.M)


def rulings_once(rulings: Sequence[str], rest: str) -> Iterator[str]:
    # A second ruling on a finding quotes the first.
    subjects = (ruling.partition(ON)[2].removesuffix(")") for ruling in rulings)
    rest = "\n".join((rest, *(subject for subject in subjects if " Ruling: " in subject)))
    flat = one_line(rest)
    for ruling in rulings:
        question, answered, answer = ruling.partition(ANSWERED)
        if answered and _holds(rest, f"The user says: {answer}"):
            yield f"{question}{answered}{_POINTER}"
            continue
        # Its subject has to be there too, since rulings on two findings may say the same.
        what, on, about = ruling.partition(ON)
        subject = about.removesuffix(")").removesuffix("…").partition(" (")[0]
        is_quoted = on and subject in flat and what not in about
        if not (is_quoted and (_holds(rest, f" Ruling: {what}") or _holds(rest, f"\n- {what}"))):
            yield ruling


def instructions_once(said: Iterable[str], items: Iterable[Item], rest: str) -> Iterator[str]:
    """For the user's words, which are also a finding while their request is open."""
    asked = [item for item in items if item.id.startswith("user:") and _holds(rest, item.text)]
    for text in said:
        for item in asked:
            if text.endswith(f": {item.text}") or text.partition(ON)[0] == item.text:
                text = f"{text.partition(item.text)[0]}What the finding [{item.id}] says."
        yield text


def request_once(brief: str, items: Iterable[Item], rest: str) -> str:
    for item in (item for item in items if _holds(rest, item.text)):
        listed = f"\n- [{item.id}] "
        brief = brief.replace(f"{listed}{one_line(item.text, 240)}\n", f"{listed}{_POINTER}\n")
        brief = brief.replace(f" instead: {item.text}\n", f" instead: the finding [{item.id}].\n")
    return brief


def report_once(report: str, rest: str) -> str:
    """Only a summary or a concern is passed on as a question."""

    def once(found: re.Match[str]) -> str:
        is_repeat = len(text := one_line(found[2])) >= _SHORTEST and text in flat
        return found[1] + (_POINTER if is_repeat else found[2])

    flat = one_line(rest)
    return _SUMMARY.sub(once, _CONCERNS.sub(lambda part: _LIST_ENTRY.sub(once, part[0]), report))


def _holds(rest: str, text: str) -> bool:
    """Whether that text is there, followed by no more than a location or a later ruling."""
    return bool(re.search(rf"{re.escape(without_escapes(text))}( Ruling: | \(|$)", rest, re.M))
