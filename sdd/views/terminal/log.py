"""What `sdd log` prints."""

import json
import time
from collections.abc import Sequence

from sdd.domain import facts
from sdd.domain.text import one_line, printable
from sdd.views.log import DispatchDetail, DispatchSummary, LedgerLine, TranscriptEntry
from sdd.views.terminal.layout import duration, styled, table

_COLOURS = {
    facts.Completed: "green",
    facts.Ruling: "magenta",
    facts.Question: "yellow",
    facts.RunPaused: "yellow",
    facts.Finished: "cyan",
}


def ledger_line(line: LedgerLine) -> str:
    """Adds a timestamp and colour, for a terminal. Other output matches progress.md."""
    kind = facts.KINDS[line.kind]
    colours = (colour for k, colour in _COLOURS.items() if issubclass(kind, k))
    ids = "".join(f"[{id}] " for id in line.ids)
    return f"{styled(_moment(line.at), 'dim')}  {ids}{styled(line.text, *colours)}"


def dispatch_table(listed: Sequence[DispatchSummary]) -> str:
    rows = (
        (
            *(str(d.number), _moment(d.began_at)),
            *(", ".join(d.tasks) or "-", d.role, d.model),
            one_line(f"{d.outcome}: {d.detail}" if d.detail else d.outcome, 48),
            *(str(d.round), duration(d.seconds), d.cost),
        )
        for d in listed
    )
    headings = ("#", "began", "task", "role", "model", "outcome", "round", "time", "cost")
    return "\n".join(table(headings, rows, 3))


def transcript_entry(entry: TranscriptEntry) -> str:
    return f"{styled(f'[{one_line(entry.speaker)}]', 'cyan')}\n{printable(entry.text)}\n"


def dispatch_part(detail: DispatchDetail, part: str) -> str:
    absent = "(not kept here: notes leave it out, and `sdd clean --transcripts` removes it)"
    if part == "prompt":
        return absent if detail.prompt is None else printable(detail.prompt).rstrip("\n")
    if part == "transcript":
        entries = detail.transcript
        text = absent if entries is None else "\n".join(map(transcript_entry, entries))
        return text.rstrip("\n") or "(the agent sent none)"
    if detail.result is None:
        return one_line(f"(none; the dispatch is {detail.summary.outcome}) {detail.summary.detail}")
    return json.dumps(detail.result, indent=2, ensure_ascii=not _is_plain(detail.result))


def _is_plain(result: object) -> bool:
    text = json.dumps(result, ensure_ascii=False)
    return printable(text) == text


def _moment(at: float) -> str:
    return time.strftime("%b %d %H:%M:%S", time.localtime(at))
