"""What a signature says about a record, and the entry that holds it."""

from sdd.domain.facts import Signed
from sdd.domain.text import one_line
from sdd.store.journal import Entry


def statement(name: str, owner: str, last_hash: str) -> str:
    about = f"Run: {one_line(name)}\nOf: {one_line(owner)}\nLast record: {last_hash}"
    return f"Sign the record of an sdd run\n\n{about}"


def signature_entry(signed: Signed, before: Entry, last_hash: str) -> Entry:
    """Nothing signs this entry, so all of it follows from what is signed."""
    lines = [one_line(line) for line in signed.lines()]
    return Entry(f"signed-{last_hash[:16]}", before.at, signed, lines)
