"""Pushes a run's branch and opens a pull request for it, through `gh`."""

import asyncio
import shutil
import tempfile
from dataclasses import dataclass

from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.git.notes import NETWORK_SECONDS
from sdd.git.queries import Queries
from sdd.git.repository import Repository
from sdd.system import processes
from sdd.system.environment import child_environment


@dataclass(frozen=True)
class GitHub:
    repository: Repository
    gh: str
    remote: str

    @classmethod
    def find(cls, repository: Repository, remote: str | None) -> "GitHub":
        """Finds `gh` and the remote. Raises UsageError, before any push, if either is missing."""
        if not (gh := shutil.which("gh")):
            raise UsageError(
                "--pr needs the GitHub CLI, and `gh` is not on PATH. Install it, or push the "
                "branch yourself and paste what `sdd report -o FILE.md` writes."
            )
        remotes = Queries(repository.git).remotes()
        usual = repository.git.maybe("config", "remote.pushDefault") or "origin"
        chosen = remote or (remotes[0] if len(remotes) == 1 else usual)
        if chosen not in remotes:
            remedy = f"choose {' or '.join(remotes)} with --remote" if remotes else "add one first"
            raise UsageError(f"this repository has no remote named {chosen}; {remedy}")
        return cls(repository, gh, chosen)

    def push(self, branch: str, head: Commit) -> None:
        push = ("push", "-q", "--no-follow-tags", "--", self.remote, f"{head}:refs/heads/{branch}")
        done = asyncio.run(self.repository.git.with_hooks(*push, timeout=NETWORK_SECONDS))
        if done.code != 0:
            raise UsageError(f"{branch} could not be pushed to {self.remote}: {_error_text(done)}")

    def open_request(
        self, branch: str, base: str | None, title: str, body: str, draft: bool
    ) -> str:
        """Opens the pull request and returns its URL."""
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".md") as file:
            print(body, file=file, flush=True)
            argv = [self.gh, "pr", "create", "--head", branch, *(["--base", base] if base else [])]
            argv += ["--title", title, "--body-file", file.name, *["--draft"] * draft]
            creating = processes.run(
                argv,
                cwd=self.repository.root,
                env=child_environment(),
                timeout=NETWORK_SECONDS,
                stderr_apart=True,
            )
            done = asyncio.run(creating)
        if done.code != 0:
            raise UsageError(
                f"{branch} is pushed, but `gh pr create` failed: {_error_text(done)}\n"
                "Run this again once that is put right, or close the run with --keep."
            )
        return done.output.strip().rpartition("\n")[2]


def _error_text(done: processes.Exited) -> str:
    return "it timed out" if done.code is None else f"{done.output}\n{done.errors}".strip()[-1000:]
