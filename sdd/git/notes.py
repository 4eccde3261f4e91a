"""Keeps runs' records in git notes, and shares one with a remote."""

import asyncio
from collections.abc import Iterator

from sdd.domain.frozen import Commit
from sdd.git.command import BOOKKEEPER, Git
from sdd.git.repository import Repository
from sdd.store.archive import Archive, is_discarded, parse_notes
from sdd.store.finish_record import heads_for, last_published
from sdd.store.run import Run
from sdd.system.os_text import from_os, to_os

NOTES = "refs/notes/sdd"
NETWORK_SECONDS = 600
_NEXT_NOTE = "\x1e"
_LATEST_COMMITS = 200


def every_archive(git: Git, most_bytes: int | None = None) -> list[Archive]:
    """Every record in the local and fetched notes, or the latest. A run may have several."""
    refs = git("for-each-ref", "--format=%(refname)", NOTES, "refs/notes/*/sdd").split()
    notes = (line for ref in refs for line in git("notes", "--ref", ref, "list").splitlines())
    ids = list(dict.fromkeys(note.split()[0] for note in notes))
    if ids and most_bytes is not None:
        ids = list(_latest(git, refs, set(ids), most_bytes))
    texts = git("cat-file", f"--batch={_NEXT_NOTE}", stdin="\n".join(ids)) if ids else ""
    return [archive for text in from_os(texts).split(_NEXT_NOTE) for archive in parse_notes(text)]


def _latest(git: Git, refs: list[str], notes: set[str], room: int) -> Iterator[str]:
    """Of the `notes`, those that were written last, as far as they fit."""
    commits = git("rev-list", "--first-parent", f"--max-count={_LATEST_COMMITS}", *refs, "--")
    changes = git("diff-tree", "--stdin", "-r", "--root", stdin=f"{commits}\n")
    written = dict.fromkeys(word for word in changes.split() if word in notes)
    sizes = git("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(written))
    for id, size in zip(written, sizes.splitlines(), strict=True):
        if size.isdigit() and int(size) <= room:
            room -= int(size)
            yield id


def read_archives(git: Git, most_bytes: int | None = None) -> list[Archive]:
    """The longest record of each run, oldest run first."""
    found = sorted(every_archive(git, most_bytes), key=lambda archive: len(archive.journal))
    longest = {archive.identity: archive for archive in found}
    return sorted(longest.values(), key=lambda archive: archive.started_at)


def store_note(repository: Repository, run: Run, head: Commit) -> None:
    _store(repository, run, head, NOTES, heads_for(run, head)[-1])


def _store(repository: Repository, run: Run, head: Commit, ref: str, taken: Commit) -> None:
    """`taken` stands for `head`. Only it goes with the notes, so what a squash dropped does not."""
    from filelock import FileLock  # slow to import, and `sdd status` never gets here

    git, archive = repository.git.using(**BOOKKEEPER), Archive.of(run)
    with FileLock(repository.common_dir / "sdd" / "notes.lock"):
        present = list(parse_notes(from_os(git.maybe("notes", "--ref", ref, "show", head) or "")))
        if archive.text not in (other.text for other in present):
            others = (other.text for other in present if other.identity != archive.identity)
            note = "\n".join((*others, archive.text))
            blob = git("hash-object", "-w", "--stdin", stdin=to_os(note))
            git("notes", "--ref", ref, "add", "-f", "-C", blob, head)
        # Checkout snapshots and discarded work are private, so they must not travel with the notes.
        if run.state.started.commits and not is_discarded(run) and git.commit_of(taken):
            _attach_commits(git, ref, taken, run.paths.name)


def _attach_commits(git: Git, ref: str, head: Commit, name: str) -> None:
    """Makes `head` reachable from the notes, so that the audit still works after a squash merge."""
    notes = git("rev-parse", ref)
    if not git.is_ancestor(head, notes):
        parents = ("-p", notes, "-p", head)
        message = f"Keep the commits of {name}"
        both = git("commit-tree", "--no-gpg-sign", *parents, "-m", message, f"{notes}^{{tree}}")
        git("update-ref", ref, both, notes)


def push_note(repository: Repository, run: Run, head: Commit, remote: str) -> str:
    """Adds only this run to the remote's notes. Returns an error message, or "" on success."""
    git, published = repository.git, last_published(run)
    assert published, "only a published run's notes are pushed"
    # It starts empty each time, so that nothing of an earlier attempt goes along.
    outgoing = f"refs/notes/outgoing/{run.paths.name}.sdd"
    git("update-ref", "-d", outgoing)
    fetch = ("fetch", "-q", "--no-tags", "--", remote, f"+{NOTES}:{outgoing}")
    # A failure is ignored: either the remote has no notes yet, or the push will fail too.
    asyncio.run(git.with_hooks(*fetch, timeout=NETWORK_SECONDS))
    _store(repository, run, head, outgoing, published.head)
    push = ("push", "-q", "--no-follow-tags", "--", remote, f"{outgoing}:{NOTES}")
    pushed = asyncio.run(git.with_hooks(*push, timeout=NETWORK_SECONDS))
    if pushed.code == 0:
        git("update-ref", f"refs/notes/{remote}/sdd", outgoing)
        git.using(**BOOKKEEPER)("notes", "--ref", NOTES, "merge", "-q", "-s", "union", outgoing)
    git("update-ref", "-d", outgoing)
    return "" if pushed.code == 0 else pushed.output.strip() or "it timed out"
