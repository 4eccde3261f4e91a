"""Tells a planner and pre-flight what earlier runs left: unfixed findings, and overrulings."""

from collections.abc import Iterable, Iterator

from sdd.app.records.past_runs import past_runs
from sdd.domain.facts import EarlierRunsRead, Parked
from sdd.domain.plan_snapshot import Document
from sdd.domain.text import one_line
from sdd.git.repository import Repository
from sdd.store.archive import is_discarded
from sdd.store.run import LockedRun, Run

_PART_CHARACTERS, _LIST_CHARACTERS = 300, 3500


def note_left_over(repository: Repository, run: LockedRun) -> None:
    earlier = list(past_runs(repository, but=run))
    lists = {
        "Decisions that the owner overruled": _bounded(map(_overrulings, earlier)),
        "Findings that were left unfixed": _bounded(map(_findings, earlier)),
    }
    text = "\n".join(f"{title}:\n{lines}" for title, lines in lists.items() if lines)
    if text or run.state.earlier_runs:
        document = Document(file="earlier-runs.md", blob=run.blobs.put(text))
        if document != run.state.earlier_runs:
            run.note_numbered("earlier-runs", EarlierRunsRead(document=document))


def _overrulings(run: Run) -> Iterator[tuple[str, str]]:
    rulings = run.state.rulings.by_id()
    for id, words in reversed(run.state.user.overruled.items()):
        ruling = rulings[id]
        about = f", on: {_cut(ruling.about)}" if ruling.about else ""
        yield f'"{_cut(words)}", in place of "{_cut(ruling.what)}"{about}', f"run {run.paths.name}"


def _findings(run: Run) -> Iterator[tuple[str, str]]:
    """The serious ones first. Those of a discarded run are about code that is gone."""
    latest_first = [] if is_discarded(run) else run.state.findings.set_aside()[::-1]
    for fact in sorted(latest_first, key=lambda fact: not isinstance(fact, Parked)):
        finding = fact.finding
        where = f"{_cut(finding.location)}: " if finding.location else ""
        fate = f"parked: {_cut(fact.why)}" if isinstance(fact, Parked) else "deferred"
        yield f"{where}{_cut(finding.text)}", f"{finding.severity}, {fate}; run {run.paths.name}"


def _cut(text: str) -> str:
    return one_line(text, _PART_CHARACTERS)


def _bounded(of_each_run: Iterable[Iterator[tuple[str, str]]]) -> str:
    """A list of the first texts that fit, each once and with its remark."""
    seen, lines = set(), ""
    for text, remark in (item for items in of_each_run for item in items):
        if text not in seen:
            seen.add(text)
            line = f"- {text} ({remark})\n"
            if len(lines + line) > _LIST_CHARACTERS:
                break
            lines += line
    return lines
