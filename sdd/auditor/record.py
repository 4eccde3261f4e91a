"""Verifies that the record is as sdd wrote it: its hash chain, its texts and its costs."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sdd.auditor.evidence import Section
from sdd.auditor.signature import audit_signature
from sdd.domain import facts
from sdd.domain.attempts import Attempt, RunUsage
from sdd.domain.frozen import BlobId
from sdd.domain.text import count, dollars
from sdd.effects.agents.usage_meter import transcript_path
from sdd.git.command import Git
from sdd.store.archive import Archive, ArchivedRun, briefs, records_of
from sdd.store.chain import Record, broken_links, sha256
from sdd.store.run import Run

_BLOB = re.compile(r"blob:[0-9a-f]{64}")


def audit_record(run: Run, git: Git, signers: str | None = None) -> list[Section]:
    records = records_of(run)
    return [
        _chain(run, records),
        _texts(run, records),
        _costs(run),
        audit_signature(run, records, git, signers),
    ]


def alterations(run: Run, git: Git) -> list[str]:
    return [text for section in audit_record(run, git) for text in section.exceptions]


def chain_exceptions(records: Sequence[Record], name: str) -> Iterator[str]:
    for number, record in broken_links(records):
        yield (
            f"record {number} of {name} ({record.get('key', 'a header')}) does not have its hash: "
            "it was changed, or a record before it was removed, added or moved"
        )


def archived_text_exceptions(archive: Archive) -> Iterator[str]:
    for id, text in archive.texts.items():
        if id != f"blob:{sha256(str(text))}":
            yield f"the text {id[5:17]} in the notes has been changed"


def _chain(run: Run, records: Sequence[Record]) -> Section:
    section = Section("chain", exceptions=list(chain_exceptions(records, "the journal")))
    earlier = sum("hash" not in record and "format" not in record for record in records)
    if not any("hash" in record for record in records):
        section.verified = f"none: a record of format {run.contents.format} carries no hash chain"
        return section
    section.verified = f"{count(len(records), 'record')}, each hashed with those before it"
    if earlier and not section.exceptions:
        section.remarks.append(
            f"the first {earlier:,} are of an earlier format, which carries no hash chain; it "
            "covers them only as they were when this release went on with the run"
        )
    return section


def _texts(run: Run, records: Sequence[Record]) -> Section:
    if isinstance(run, ArchivedRun):
        archive = run.archive
        section = Section("texts", f"{count(len(archive.texts), 'text')} in the notes, unchanged")
        section.exceptions += archived_text_exceptions(archive)
        lost = (id for id in briefs(run) if id not in archive.texts and run.entries[-1].chained)
        section.exceptions += (f"the notes lack the brief {id[5:17]}" for id in lost)
        return section
    removed = _removed_on_request(run)
    prompts = {attempt.began.prompt for attempt in removed}
    section, found = Section("texts"), 0
    named = [(run.blobs.path(id), id[5:], id in prompts) for id in _blobs_named(records)]
    for path, hash, may_be_gone in (*named, *_transcripts(run, removed)):
        name = f"{path.parent.name}/{path.name}"
        if path.exists():
            found += 1
            if sha256(path.read_bytes()) != hash:
                section.exceptions.append(f"{name} has been changed")
        elif not may_be_gone:
            section.exceptions.append(f"{name} is missing")
    section.verified = f"{count(found, 'stored text')}, unchanged"
    return section


def _blobs_named(records: Sequence[Record]) -> list[BlobId]:
    found: dict[BlobId, None] = {}
    pending: list[object] = [record.get("data") for record in records]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str) and _BLOB.fullmatch(value):
            found[value] = None
    return list(found)


def _removed_on_request(run: Run) -> list[Attempt]:
    """The dispatches whose prompts and transcripts `sdd clean` may have removed."""
    seen = removed = 0
    for entry in run.entries:
        seen += isinstance(entry.fact, facts.AttemptStarted)
        if isinstance(entry.fact, facts.TranscriptsRemoved) or not entry.chained:
            removed = seen  # earlier formats have no record of a removal
    return run.state.usage.attempts[:removed]


def _transcripts(run: Run, removed: Sequence[Attempt]) -> Iterator[tuple[Path, str, bool]]:
    for entry in run.entries:
        if isinstance(ended := entry.fact, facts.AttemptEnded) and ended.transcript:
            attempts = run.state.usage.of(ended.step, ended.cache_key).attempts
            # Two Temporal workers that both made an attempt may have used one file name.
            if "@" not in entry.key or len(attempts) == 1:
                may_be_gone = attempts[ended.attempt].number <= len(removed)
                yield transcript_path(run.paths.folder, ended), ended.transcript, may_be_gone


def _costs(run: Run) -> Section:
    """Adds the usage up again, and compares it with each figure that the ledger gives."""
    usage, section = RunUsage(), Section("costs")
    for entry in run.entries:
        fact, said, spent = entry.fact, "", 0.0
        if isinstance(fact, facts.AttemptFact):
            usage.apply(fact, entry.at)
        if isinstance(fact, facts.UsageRecorded) and (fact.usage.cost_usd or 0) < 0:
            section.exceptions.append(f"the record {entry.key} has a negative cost")
        elif isinstance(fact, facts.AttemptEnded) and entry.chained:
            attempt = usage.of(fact.step, fact.cache_key).attempts[fact.attempt]
            said, spent = f"dispatch {attempt.number}", attempt.cost_usd
        elif isinstance(fact, facts.Finished) and entry.chained:
            said, spent = "the run", sum(attempt.cost_usd for attempt in usage.attempts)
        figure = re.escape(dollars(spent)) + r"(?!\d)"
        if said and not any(re.search(figure, line) for line in entry.lines):
            section.exceptions.append(
                f"the usage of {said} adds up to {dollars(spent)}, and the ledger does not say so"
            )
    dispatches = count(len(usage.attempts), "dispatch")
    section.verified = f"{dollars(usage.cost_usd)}, the sum of the usage of {dispatches}"
    return section
