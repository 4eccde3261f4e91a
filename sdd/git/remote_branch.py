"""Pushes to a branch on a remote. Only sdd's own commits there are ever replaced."""

import asyncio
import shlex
from collections.abc import Collection
from dataclasses import dataclass

from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.domain.text import count, one_line
from sdd.git.command import Git
from sdd.git.notes import NETWORK_SECONDS


@dataclass(frozen=True)
class RemoteBranch:
    git: Git
    remote: str
    name: str

    def read_tip(self) -> Commit | None:
        """Where the branch is now. Its commits are fetched, and no ref is changed."""
        ref, source = f"refs/heads/{self.name}", self._push_address()
        # Git keeps a ref as a file, so `sdd` and `sdd/PLAN` cannot both be branches.
        folders = [ref[:at] for at, character in enumerate(ref) if character == "/"][2:]
        listed = self._run("read", "ls-remote", "--", source, ref, f"{ref}/*", *folders)
        tips = {name: commit for commit, _, name in (row.partition("\t") for row in listed)}
        for other in tips:
            if other in folders or other.startswith(f"{ref}/"):
                raise UsageError(self._name_clash(other.removeprefix("refs/heads/")))
        tip = tips.get(ref)
        if tip and not self.git.commit_of(tip):
            self._run("fetched", "fetch", "-q", "--no-tags", "--refmap=", "--", source, ref)
            if not self.git.commit_of(tip):
                raise UsageError(f"{self.name} has just moved on {self.remote}; run this again")
        return tip

    def missing_from(self, head: Commit, tip: Commit, own: Collection[Commit]) -> list[Commit]:
        """The commits up to `tip` that `head` lacks, even as copies, and `own` do not contain."""
        git = self.git
        known = "".join(f"^{commit}\n" for commit in (head, *own))
        theirs = git("rev-list", "--reverse", "--topo-order", "--stdin", tip, stdin=known).split()
        if not theirs:
            return []
        copied = {row[2:] for row in git("cherry", head, tip).splitlines() if row.startswith("-")}
        # A cherry-pick that had conflicts is another patch, but `-x` names its source.
        messages = git("log", "--format=%B", f"{tip}..{head}", "--")
        return [c for c in theirs if c not in copied and f" {c})" not in messages]

    def refusal(self, missing: list[Commit], tip: Commit, rewritten: bool, plan: str) -> str:
        """Says how to bring the `missing` commits into the local branch."""
        git, remote, name = self.git, shlex.quote(self.remote), shlex.quote(self.name)
        described = (git("log", "-1", "--format=%h %s (%an)", c, "--") for c in missing[:10])
        listed = "".join(f"\n  - {one_line(text, 120)}" for text in described)
        # Merging would bring the squashed commits too, which conflict with their originals.
        can_pick = rewritten and not any(git.commit_of(f"{commit}^2") for commit in missing)
        picked = " ".join(commit[:12] for commit in missing)
        take = f"cherry-pick -x {picked}" if can_pick else f"merge --no-edit {tip[:12]}"
        return (
            f"{self.name} on {self.remote} has {count(len(missing), 'commit')} that this run "
            f"lacks, so nothing was pushed:{listed}\n"
            "Bring that work into the local branch and have it reviewed, then run this again:\n"
            f"  git fetch {remote} && git switch {name} && git {take} && git switch -\n"
            f"  sdd run {shlex.quote(plan)} --adopt"
        )

    def push(self, head: Commit, seen: Commit | None) -> None:
        """Replaces the branch only if it is still at `seen`."""
        ref = f"refs/heads/{self.name}"
        options = ["-q", "--no-follow-tags"]
        if seen and not self.git.is_ancestor(seen, head):
            options.append(f"--force-with-lease={ref}:{seen}")
        self._run("pushed", "push", *options, "--", self.remote, f"{head}:{ref}")

    def address(self) -> str:
        """A remote may fetch from one repository and push to another. This is the latter."""
        return self.git("remote", "get-url", "--push", "--", self.remote)

    def _push_address(self) -> str:
        fetches_there = self.git("remote", "get-url", "--", self.remote) == self.address()
        return self.remote if fetches_there else self.address()

    def _name_clash(self, other: str) -> str:
        push = ["git", "push", self.remote, f"{self.name}:{self.name.replace('/', '-')}"]
        return (
            f"{self.remote} has a branch named {other}, so git cannot make {self.name} there. "
            f"Rename or delete {other} on {self.remote}, and run this again; or open the pull "
            f"request yourself, after `{shlex.join(push)}`"
        )

    def _run(self, done_to: str, *arguments: str) -> list[str]:
        done = asyncio.run(self.git.with_hooks(*arguments, timeout=NETWORK_SECONDS))
        if done.code != 0:
            cause = "it timed out" if done.code is None else done.output.strip()[-1000:]
            where = "to" if done_to == "pushed" else "from"
            raise UsageError(f"{self.name} could not be {done_to} {where} {self.remote}: {cause}")
        return done.output.splitlines()
