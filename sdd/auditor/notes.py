"""Verifies that each copy of the record in the git notes is whole, and agrees with the journal."""

from collections.abc import Iterator, Sequence

from sdd.auditor.evidence import Evidence, Section
from sdd.auditor.record import archived_text_exceptions
from sdd.domain.facts import Notice, Signed
from sdd.domain.text import count
from sdd.git.notes import every_archive
from sdd.store.archive import Archive, ArchivedRun, identity, records_of
from sdd.store.chain import Record, masked
from sdd.store.run import Run


def audit_notes(evidence: Evidence) -> list[Section]:
    """No section for a run that is not in the notes yet, or has no chain to compare by."""
    run = evidence.run
    if not run.entries[-1].chained:
        return []
    copies = [
        archive for archive in every_archive(evidence.git) if archive.identity == identity(run)
    ]
    records = list(map(masked, records_of(run)))
    chained = [archive for archive in copies if any("hash" in record for record in archive.journal)]
    exceptions = [text for archive in chained for text in _differences(run, records, archive)]
    if isinstance(run, ArchivedRun):
        if run.archive.identity != identity(run):
            exceptions.append("the notes give another starting time than their journal")
    elif _is_put_away(run) and Archive.of(run) not in copies:
        exceptions.append("the notes do not hold all of this record; `sdd clean` stores it again")
    if not (chained or exceptions):
        return []
    verified = f"{count(len(chained), 'note')} with the same records as the journal"
    return [Section("notes", verified, list(dict.fromkeys(exceptions)))]


def _is_put_away(run: Run) -> bool:
    """Whether `sdd finish` has stored the record, and nothing has been added since."""
    last = next(fact for fact in run.latest_first() if not isinstance(fact, Signed))
    is_finish = isinstance(last, Notice) and last.label == "Finish"
    return is_finish and not run.paths.workspace.exists()


def _differences(run: Run, records: Sequence[Record], archive: Archive) -> Iterator[str]:
    if archive.journal != records[: len(archive.journal)]:
        yield "a note has records that the journal lacks, or has in another form"
    elif archive.ledger != [line for record in archive.journal for line in record.get("lines", ())]:
        yield "the ledger in a note differs from the journal beside it"
    if not (isinstance(run, ArchivedRun) and archive == run.archive):
        yield from archived_text_exceptions(archive)
