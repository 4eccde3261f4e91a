"""Verifies a record's signatures and, given the allowed signers, whose key made the last one."""

from collections.abc import Iterator, Sequence

from sdd.auditor.evidence import Section
from sdd.domain.facts import Signed
from sdd.domain.text import count
from sdd.git.command import Git
from sdd.git.signatures import Verification, verify
from sdd.store.archive import ArchivedRun
from sdd.store.chain import Record, last_hash
from sdd.store.run import Run
from sdd.store.signing import signature_entry, statement


def audit_signature(run: Run, records: Sequence[Record], git: Git, signers: str | None) -> Section:
    """`signers` is the text of an allowed-signers file. With it, an unsigned record fails."""
    section = Section("signature", "none: the record is not signed")
    strict = section.remarks if signers is None else section.exceptions
    facts = [index for index, record in enumerate(records) if "fact" in record]
    found, unsigned = None, 0
    for number, (index, entry) in enumerate(zip(facts, run.entries, strict=False)):
        if isinstance(signed := entry.fact, Signed):
            found, unsigned = verify(git, signed.commit, signers or ""), len(records) - index - 1
            hash = last_hash(records[:index])
            expected = signature_entry(signed, run.entries[number - 1], hash).record()
            if found.matches is False:
                section.exceptions.append(f"the signature in record {index + 1} is not valid")
            elif not _is_about(run, signed, hash, is_last=not unsigned):
                section.exceptions.append(f"record {index + 1} signs another record than this one")
            elif expected != entry.record():
                section.exceptions.append(f"record {index + 1}, a signature, has been changed")
    if not found:
        if signers is not None:
            section.exceptions.append("the record is not signed")
        return section
    if unsigned:
        strict.append(f"nothing signs the last {count(unsigned, 'record')}")
    elif _has_more_text(run):
        section.exceptions.append("the journal has a partial line after its signature")
    section.verified = _verified(found)
    if signers is not None and found.matches is not False:
        section.exceptions += _signer_exceptions(found)
    return section


def _is_about(run: Run, signed: Signed, hash: str, is_last: bool) -> bool:
    if not is_last:  # the plan may have moved since
        return signed.statement.endswith(hash)
    owner = run.archive.owner if isinstance(run, ArchivedRun) else run.paths.owner
    return signed.statement == statement(run.paths.name, owner, hash)


def _has_more_text(run: Run) -> bool:
    if isinstance(run, ArchivedRun) or run.holder():
        return False
    return run.paths.journal.stat().st_size > Run(run.paths).contents.size


def _verified(found: Verification) -> str:
    if found.principal:
        return f"by {found.principal}, with the allowed key {found.key}"
    if found.matches:
        hint = "; --signers FILE checks whose it is" if found.is_ssh else ""
        return f"by the key {found.key}{hint}"
    return "of this record, but not verified: this machine lacks the public key"


def _signer_exceptions(found: Verification) -> Iterator[str]:
    if not found.is_ssh:
        yield "the record is not signed with an SSH key, the only kind that --signers can list"
    elif not found.principal:
        yield (
            f"the record is signed with the key {found.key}, which the allowed signers do not "
            "list; each of their lines is an address, then a public key"
        )
