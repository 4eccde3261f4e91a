"""Runs git commands, with an environment and settings that make their output predictable."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from sdd.domain.errors import Paused, UsageError
from sdd.domain.frozen import Commit
from sdd.system import processes
from sdd.system.environment import child_environment
from sdd.system.os_text import os_bytes, to_os

_OLDEST = (2, 31)
_INSTALL = f"install git {_OLDEST[0]}.{_OLDEST[1]} or later"
# Settings that would change what sdd reads, or leave a daemon behind.
SETTINGS = (
    "color.ui=false",
    "core.quotePath=false",
    "core.fsmonitor=false",
    "core.safecrlf=false",  # or a file with the other line ending could not be saved at all
    "gc.auto=0",
    "maintenance.auto=false",
    "log.showSignature=false",
    "submodule.recurse=false",
    "checkout.workers=0",  # one for each core
    "reftable.lockTimeout=10000",  # in ms; all refs share one lock, for which git waits only 100
)
_GIT = ("git", *(word for setting in SETTINGS for word in ("-c", setting)))
# The identity for sdd's internal commits, which are never on a branch.
BOOKKEEPER = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "sdd"), ("EMAIL", "sdd@localhost"))
}


class GitError(Paused):
    pass


class Git:
    def __init__(self, cwd: Path, env: Mapping[str, str] | None = None) -> None:
        self.cwd, self._env = cwd, dict(env or {})

    def __call__(self, *args: str, stdin: str | None = None) -> str:
        """Runs git and returns its output without the last newline. For commands without hooks."""
        code, output, errors = self.execute(args, stdin)
        if code:
            cause = signal.strsignal(-code) if code < 0 else errors[:1000]
            raise GitError(f"`git {' '.join(args[:4])}` failed in {self.cwd}: {cause}")
        return output

    @lru_cache(32)  # noqa: B019
    def remembered(self, *args: str) -> str:
        """For a question about objects that are given by id, whose answer cannot change."""
        return self(*args)

    def maybe(self, *args: str, stdin: str | None = None) -> str | None:
        """Runs git and returns its output, or None if it exits with an error."""
        code, output, _ = self.execute(args, stdin)
        return None if code else output

    async def in_thread(self, *args: str, stdin: str | None = None) -> str:
        """Runs git in a thread. For commands that are slow in a large repository."""
        return await asyncio.to_thread(self, *args, stdin=stdin)

    async def with_hooks(self, *args: str, timeout: float | None = None) -> processes.Exited:
        """Runs a git command that may hang, because it runs user programs or uses the network."""
        env = child_environment() | self._env
        return await processes.run([*_GIT, *args], cwd=self.cwd, env=env, timeout=timeout)

    def using(self, **env: str) -> "Git":
        return Git(self.cwd, self._env | env)

    def overriding(self, settings: Iterable[tuple[str, str]]) -> "Git":
        """With settings that outrank every config file, and those in the user's variables."""
        count, env = int(os.environ.get("GIT_CONFIG_COUNT") or 0), dict[str, str]()
        for key, value in settings:
            env |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
            count += 1
        return self.using(**env, GIT_CONFIG_COUNT=str(count))

    @contextmanager
    def spare_index(self, start: Path | None = None) -> Iterator["Git"]:
        """Yields a Git with a temporary index, which is empty or a copy of `start`."""
        with tempfile.TemporaryDirectory() as scratch:
            index = Path(scratch) / "index"
            if start and start.exists():
                shutil.copy2(start, index)
            yield self.using(GIT_INDEX_FILE=str(index))

    def require_version(self) -> str:
        version = self("version").removeprefix("git version ")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST:
            raise UsageError(f"git {version} is too old; {_INSTALL}")
        return version

    def commit_of(self, revision: str) -> Commit | None:
        return self.maybe(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        )

    def is_ancestor(self, older: Commit, newer: Commit) -> bool:
        return older == newer or self.maybe("merge-base", "--is-ancestor", older, newer) is not None

    def snapshot_commit(self, tree: str, parent: Commit | None, message: str) -> Commit:
        parents = ("-p", parent) if parent else ()
        commit = ("commit-tree", "--no-gpg-sign", *parents, tree)
        return self.using(**BOOKKEEPER)(*commit, stdin=to_os(f"{message}\n"))

    def signs_commits(self) -> bool:
        return self.maybe("config", "--type=bool", "commit.gpgsign") == "true"

    def tree_of(self, commit: Commit) -> str:
        return self.remembered("rev-parse", f"{commit}^{{tree}}")

    def changed_paths(self, older: str, newer: str, *options: str) -> list[str]:
        return nul_split(self("diff-tree", "-r", "-z", "--name-only", *options, older, newer))

    def tree_with(self, tree: str, paths: Collection[str], source: str) -> str:
        """Writes a copy of `tree` in which `paths` are taken from `source`, and returns its id."""
        with self.using(GIT_LITERAL_PATHSPECS="1").spare_index() as git:
            git("read-tree", tree)
            if paths:
                listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
                git("reset", "-q", source, *listed, stdin=nul_join(paths))
            return git("write-tree")

    def send_objects(self, revisions: Iterable[str], receiver: "Git") -> bool:
        """Copies the objects of `revisions` that no alternate has. The receiver rehashes them."""
        packing = ("pack-objects", "-q", "--revs", "--local", "--missing=allow-any", "--stdout")
        request = "".join(f"{revision}\n" for revision in revisions).encode()
        with tempfile.TemporaryFile() as pack:
            if self._start(packing, input=request, stdout=pack).returncode:
                return False
            pack.seek(0)
            unpacked = receiver._start(("unpack-objects", "-q"), stdin=pack)
        if unpacked.returncode:
            raise GitError(f"git could not store new commits: {os.fsdecode(unpacked.stderr)}")
        return True

    def execute(self, args: Iterable[str], stdin: str | None = None) -> tuple[int, str, str]:
        """Runs git and returns its exit code, output and errors."""
        done = self._start(args, input=os_bytes(stdin or ""), stdout=subprocess.PIPE)
        errors = done.stderr.decode(errors="replace").strip()
        return done.returncode, os.fsdecode(done.stdout).removesuffix("\n"), errors

    def _start(self, args: Iterable[str], **streams: Any) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            [*_GIT, *map(os_bytes, args)],
            executable=git_program(),
            cwd=self.cwd,
            env=_environment() | self._env,
            stderr=subprocess.PIPE,
            start_new_session=True,  # so that Ctrl-C reaches only sdd, which shuts down cleanly
            **streams,
        )


def git_program() -> str:
    return _git_on(os.environ.get("PATH", os.defpath))


@cache
def _git_on(path: str) -> str:
    if found := shutil.which("git", path=path):
        return found
    raise UsageError(f"git is not on PATH; {_INSTALL}")


def _environment() -> dict[str, str]:
    return _environment_for(tuple(os.environb.items()))


@lru_cache(1)  # keyed by the variables, because a program that calls sdd may change them
def _environment_for(_: object) -> dict[str, str]:
    return processes.with_child_mark(child_environment()) | {"LC_ALL": "C"}


def nul_split(output: str) -> list[str]:
    return output.split("\0")[:-1]


def nul_join(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)
