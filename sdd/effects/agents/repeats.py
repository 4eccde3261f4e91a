"""Keeps a prompt from holding the same text twice.

What a role has to act on stays whole: its findings, questions and news. A ruling, a report or a
request that repeats one of these points to it instead. `rest` is the rest of the prompt.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from sdd.domain.briefing import Item
from sdd.domain.decisions import ANSWERED, ASKED_FOR, ON, STUCK
from sdd.domain.frozen import BlobId, digest
from sdd.domain.steps import Dispatch
from sdd.domain.text import one_line, without_escapes

_POINTER = "(quoted elsewhere in this prompt)"
_LABEL_LENGTH = 80
"""Enough of a finding's text to tell which one a ruling is about."""
_SHORTEST = 12
"""A shorter text, such as "Done.", may be in the rest by chance."""
_SUMMARY = re.compile(r"^(## (?:Implementation|Fix round \d+): \w+\n\n)(.+?)(?=\n\n)", re.S | re.M)
_CONCERNS = re.compile(r"^### Concerns\n\n.*?(?=\n\n### )", re.S | re.M)
_QUESTION = re.compile(r"^The question was: (.+?)(?=\n\nThe owner )", re.S | re.M)
_LIST_ENTRY = re.compile(r"^(- )(.+?)(?=\n- |\Z)", re.S | re.M)


def without_repeats(
    dispatch: Dispatch, resumed: bool, read: Callable[[BlobId], str], render: Callable[..., str]
) -> dict[str, object]:
    """The template variables to change. `render` takes such changes, and returns the prompt."""
    briefing, items = dispatch.briefing, dispatch.items
    rulings = [r for r in briefing.rulings if not (resumed and digest(r) in briefing.told)]
    changes: dict[str, object] = {"news": tuple(_news_in_full(briefing.news, rulings))}
    # With no documents, so that a line in a diff or a report cannot displace a ruling.
    rest = render(**changes, rulings=(), from_user=(), read=lambda _: "")

    texts = dict[BlobId, str]()
    brief, report = briefing.brief, briefing.report
    if brief:
        texts[brief.blob] = _request_once(read(brief.blob), items, rest)
    shown = texts[brief.blob] if brief and not resumed else ""
    whole = "\n".join((rest, shown, read(report.blob) if report and report.file in rest else ""))
    rulings = list(_subjects_once(_rulings_once(rulings, rest), whole))
    if report:
        texts[report.blob] = _report_once(read(report.blob), "\n".join((rest, *rulings)))
    said = _subjects_once(_instructions_once(briefing.from_user, items, shown, rest), whole)
    return changes | {
        "rulings": tuple(rulings),
        "from_user": tuple(said),
        "read": lambda blob: texts[blob] if blob in texts else read(blob),
    }


def _news_in_full(news: Iterable[str], rulings: Sequence[str]) -> Iterator[str]:
    """Gives an answer its question and a ruling its label, so that neither is listed again."""
    fuller = {ruling.partition(ON)[0]: f"Ruling: {ruling.partition(ON)[0]}" for ruling in rulings}
    fuller |= {f"The user says: {r.partition(ANSWERED)[2]}": r for r in rulings if ANSWERED in r}
    return (fuller.get(entry, entry) for entry in news)


def _rulings_once(rulings: Sequence[str], rest: str) -> Iterator[str]:
    """Leaves out those that the rest quotes."""
    # A second ruling on a finding quotes the first.
    subjects = (ruling.partition(ON)[2].removesuffix(")") for ruling in rulings)
    rest = "\n".join((rest, *(s for s in subjects if " Ruling: " in s and s[-1] != "…")))
    flat = one_line(rest)
    for ruling in dict.fromkeys(rulings):
        what, on, about = ruling.partition(ON)
        # Its subject has to be there too, since rulings on two findings may say the same.
        has_subject = on and _start(about) in flat and what not in about
        is_answer = ANSWERED in ruling and _holds(rest, ruling)
        if not (is_answer or (has_subject and _holds(rest, f" Ruling: {what}"))):
            yield ruling


def _subjects_once(decisions: Iterable[str], rest: str) -> Iterator[str]:
    """Cuts what each was decided on down to a label, where the rest has it."""
    flat = one_line(rest)
    for decision in decisions:
        what, on, about = decision.partition(ON)
        is_repeat = len(_start(about)) > _LABEL_LENGTH and _start(about) in flat
        flat += about
        yield f"{what}{on}{one_line(about, _LABEL_LENGTH)})" if is_repeat else decision


def _instructions_once(
    said: Iterable[str], items: Iterable[Item], brief: str, rest: str
) -> Iterator[str]:
    """For the user's words, which are also a brief and a finding while their request is open."""
    ids = {item.text: item.id for item in items if _holds(rest, item.text)}
    for text in said:
        words, on, about = text.removeprefix(ASKED_FOR).partition(ON)
        if on and f"The question was: {_start(about)}" in one_line(brief):
            text = words
        if words in ids:
            yield text.replace(
                words, f"(my words are quoted above, as the finding [{ids[words]}])", 1
            )
        elif re.search(rf"(\[user:\S+\]| says instead:) {re.escape(words)}$", brief, re.M):
            yield text.replace(words, "(my words are quoted above, in the brief)", 1)
        else:
            yield text


def _request_once(brief: str, items: Iterable[Item], rest: str) -> str:
    for item in (item for item in items if _holds(rest, item.text)):
        listed, instead = f"\n- [{item.id}] ", " says instead: "
        brief = brief.replace(f"{listed}{item.text}\n", f"{listed}{_POINTER}\n")
        brief = brief.replace(f"{instead}{item.text}\n", f"{instead}see [{item.id}] below.\n")
        if (asked := _QUESTION.search(brief)) and item.text.startswith(_start(asked[1])):
            brief = brief.replace(asked[0], f"The question was the finding [{item.id}] below.")
    return brief


def _report_once(report: str, rest: str) -> str:
    """Only a summary or a concern is passed on as a question."""

    def once(found: re.Match[str]) -> str:
        is_repeat = len(text := one_line(found[2])) >= _SHORTEST and text in flat
        return found[1] + (_POINTER if is_repeat else found[2])

    flat = one_line(rest)
    return _SUMMARY.sub(once, _CONCERNS.sub(lambda part: _LIST_ENTRY.sub(once, part[0]), report))


def _start(about: str) -> str:
    """A ruling's subject, less what sdd adds to a finding's own words."""
    text = about.removesuffix(")").removesuffix("…").removeprefix(STUCK)
    return re.sub(r" Ruling: .*| \([^()]*\)?$", "", text)


def _holds(rest: str, text: str) -> bool:
    """Whether that text is there, followed by no more than a location or a later ruling."""
    return bool(re.search(rf"{re.escape(without_escapes(text))}( Ruling: | \(|$)", rest, re.M))
