"""Carries a run from job to job, as an encrypted file in a commit under `refs/sdd-action/`.

The file holds sdd's folder and refs as they are, so nothing here depends on what is in them. Git
notes would not do: they leave out the prompts, reports and conversations that resuming needs.
"""

import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit, digest
from sdd.domain.text import slug
from sdd.git.command import GitError
from sdd.git.repository import Repository

_FILE = "run.tar.gpg"
_PART_BYTES = 48 * 2**20  # GitHub warns of a file over 50 MiB, and refuses one over 100
_REFS = ("refs/sdd", "refs/sdd-discarded", "refs/heads/sdd", "refs/notes/sdd", "refs/notes/*/sdd")
_GPG = ("gpg", "--batch", "--quiet", "--no-autostart", "--no-symkey-cache")
_ENCRYPT = ("--symmetric", "--cipher-algo", "AES256", "--s2k-count", "65011712")


class SavedRun:
    def __init__(self, repository: Repository, plan: Path, passphrase: str) -> None:
        self._repository, self._git, self._passphrase = repository, repository.git, passphrase
        self._folder = repository.common_dir / "sdd"
        self.ref = f"refs/sdd-action/{slug(plan.stem)}-{digest(repository.relative(plan))[:8]}"
        """On origin. Locally, it says what this job last saw there."""

    def restore(self) -> bool:
        """False if no run is saved. Raises UsageError if this job could not save one."""
        git = self._git
        if self._folder.exists():
            raise UsageError(
                f"{self._folder} is left from an earlier run, and this action needs a fresh "
                "clone; use it once in a job, and empty a workspace that outlives its jobs"
            )
        if git("rev-parse", "--is-shallow-repository") == "true":
            git("fetch", "-q", "--no-tags", "--no-recurse-submodules", "--unshallow", "origin")
        if is_saved := bool(git("ls-remote", "origin", self.ref)):
            git("fetch", "-q", "--no-tags", "origin", f"+{self.ref}:{self.ref}")
        self._push(self._commit(git("mktree", stdin="")), "--dry-run")
        if is_saved:
            self._unpack()
        self._reserve_branch_names()
        return is_saved

    def save(self) -> None:
        git = self._git
        refs = git("for-each-ref", "--format=%(objectname) %(refname)", *_REFS).splitlines()
        with self._scratch() as scratch:
            (contents := scratch / "contents").mkdir()
            (contents / "refs").write_text("".join(f"{ref}\n" for ref in refs), encoding="utf-8")
            wanted = "".join(f"{ref.split()[0]}\n" for ref in refs) + "^HEAD\n"
            git("pack-objects", "-q", "--revs", str(contents / "pack"), stdin=wanted)
            with tarfile.open(scratch / "run.tar", "w") as archive:
                archive.add(contents, ".")
                archive.add(self._folder, "sdd")
            self._gpg(scratch, *_ENCRYPT, "--output", _FILE, "run.tar")
            commit = self._commit(git("mktree", stdin="".join(self._in_parts(scratch / _FILE))))
        self._push(commit)
        git("update-ref", self.ref, commit)

    def _in_parts(self, file: Path) -> Iterator[str]:
        """Stores the file as blobs, and yields their entries for `git mktree`."""
        part = file.with_name("part")
        with file.open("rb") as whole:
            for number, data in enumerate(iter(partial(whole.read, _PART_BYTES), b"")):
                part.write_bytes(data)
                blob = self._git("hash-object", "-w", "--no-filters", str(part))
                yield f"100644 blob {blob}\t{_FILE}.{number:04}\n"

    def _unpack(self) -> None:
        with self._scratch() as scratch:
            with (scratch / _FILE).open("wb") as file:
                for name in self._git("ls-tree", "--name-only", self.ref).split():
                    show = ("git", "cat-file", "blob", f"{self.ref}:{name}")
                    subprocess.run(show, cwd=self._git.cwd, stdout=file)  # gpg finds any fault
            try:
                self._gpg(scratch, "--output", "run.tar", "--decrypt", _FILE)
            except UsageError as error:
                raise UsageError(
                    f"the saved run cannot be read: {error}. Give the passphrase that it was "
                    f"saved with, or start afresh with `git push origin :{self.ref}`"
                ) from error
            with tarfile.open(scratch / "run.tar") as archive:
                archive.extractall(contents := scratch / "contents", filter="tar")
            for part in contents.glob("pack-*"):
                shutil.move(part, self._repository.common_dir / "objects" / "pack" / part.name)
            refs = map(str.split, (contents / "refs").read_text(encoding="utf-8").splitlines())
            orders = "".join(f"update {name} {id}\n" for id, name in refs)
            self._git("update-ref", "--stdin", stdin=orders)
            (contents / "sdd").rename(self._folder)

    def _reserve_branch_names(self) -> None:
        """A new run takes a name that no local branch has, and must not take one from origin."""
        for ref in self._git("ls-remote", "origin", "refs/heads/sdd/*").split()[1::2]:
            if not self._git.commit_of(ref):
                self._git("update-ref", ref, "HEAD")

    def _commit(self, tree: str) -> Commit:
        """Its parent keeps the history that the pack leaves out, even after a forced push."""
        return self._git.snapshot_commit(tree, "HEAD", "A saved run of sdd")

    def _push(self, commit: Commit, *options: str) -> None:
        lease = f"--force-with-lease={self.ref}:{self._git.commit_of(self.ref) or ''}"
        try:
            self._git(
                "push", "-q", "--no-verify", *options, lease, "origin", f"{commit}:{self.ref}"
            )
        except GitError as error:
            raise UsageError(
                "the run cannot be saved. The job needs `contents: write`, and a `concurrency` "
                f"group so that no other job saves this plan's run meanwhile. {error}"
            ) from error

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """Beside git's objects, because files are renamed between the two."""
        with tempfile.TemporaryDirectory(dir=self._repository.common_dir) as folder:
            yield Path(folder)

    def _gpg(self, folder: Path, *arguments: str) -> None:
        command = (*_GPG, "--homedir", str(folder), "--passphrase-fd", "0", *arguments)
        done = subprocess.run(
            command, cwd=folder, input=self._passphrase, capture_output=True, text=True
        )
        if done.returncode:
            raise UsageError(done.stderr.strip())
