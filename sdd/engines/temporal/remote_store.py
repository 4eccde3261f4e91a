"""The git remote that client and workers share, and one run's refs on it.

Under refs/sdd/<run>/ a commit has the ref that pins it, and a file has a ref to a commit that
holds it alone. Hardly any ref ever moves, so machines do not contend.
"""

import asyncio
import io
import os
import re
from collections.abc import Collection, Iterable, Mapping

from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.domain.text import one_line
from sdd.git.command import Git

_OPTIONS = {
    "ls-remote": (),
    "push": ("-q", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"),
    "fetch": (
        *("-q", "--no-tags", "--no-prune", "--no-recurse-submodules"),
        *("--no-write-fetch-head", "--refmap="),
    ),
}
_PROBE_SECONDS, _TRANSFER_SECONDS = 30, 1800
_REFS_AT_ONCE = 500
_TRIES = 3
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")


class RemoteError(UsageError):
    pass


class Remote:
    def __init__(self, git: Git, name: str) -> None:
        self.git, self.name = git, name
        self._lock = asyncio.Lock()

    async def require_reachable(self) -> None:
        await self._run_git("ls-remote", ["HEAD"], _PROBE_SECONDS, tries=1)

    async def transfer(self, verb: str, refspecs: list[str]) -> None:
        async with self._lock:
            for start in range(0, len(refspecs), _REFS_AT_ONCE):
                # Two machines may push the same file at once; the one that fails just retries.
                await self._run_git(
                    verb, refspecs[start : start + _REFS_AT_ONCE], _TRANSFER_SECONDS
                )

    async def _run_git(
        self, verb: str, refs: list[str], timeout: float, tries: int = _TRIES
    ) -> None:
        command = (verb, *_OPTIONS[verb], "--", self.name, *refs)
        for _ in range(tries):
            done = await self.git.with_hooks(*command, timeout=timeout)
            if done.code == 0:
                return
            if done.code is None:
                break
        output = one_line(done.output, 600) if done.code else f"nothing in {timeout} s"
        message = (
            f"`git {verb}` failed for the remote {self.name}; check --remote and your access to "
            f"it. git said: {output}"
        )
        raise RemoteError(_LOGIN.sub("", message))


class RemoteStore:
    """Names are relative, such as `commits/<id>`; one that ends in `/*` stands for a folder."""

    def __init__(self, remote: Remote, run: str, local: str | None = None) -> None:
        self._remote, self._git = remote, remote.git
        self._remote_prefix = f"refs/sdd/{run}"
        self._local_prefix = local or self._remote_prefix

    async def send(self, files: Mapping[str, bytes], refs: Iterable[str] = ()) -> None:
        if files:
            stream = b"".join(self._commit_of(name, data) for name, data in files.items())
            await self._git.in_thread(
                "fast-import", "--quiet", "--force", stdin=os.fsdecode(stream)
            )
        names = (*files, *refs)
        await self._remote.transfer(
            "push", [f"+{self._local_prefix}/{n}:{self._remote_prefix}/{n}" for n in names]
        )

    def _commit_of(self, name: str, data: bytes) -> bytes:
        # With no date, the same file makes the same commit on every machine.
        head = (
            f"commit {self._local_prefix}/{name}\ncommitter sdd <sdd@localhost> 0 +0000\ndata 0\n"
            f"M 644 inline file\ndata {len(data)}\n"
        )
        return head.encode() + data + b"\n"

    async def fetch(self, names: Iterable[str]) -> None:
        await self._remote.transfer(
            "fetch", [f"+{self._remote_prefix}/{n}:{self._local_prefix}/{n}" for n in names]
        )

    async def read(self, names: Collection[str]) -> dict[str, bytes]:
        """Reads the named files that have been fetched."""
        if not names:
            return {}
        queries = "".join(f"{self._local_prefix}/{name}:file\n" for name in names)
        output = await self._git.in_thread("cat-file", "--batch", stdin=queries)
        stream, files = io.BytesIO(os.fsencode(output) + b"\n"), {}
        for name in names:
            if (size := stream.readline().split()[-1]).isdigit():
                files[name] = stream.read(int(size) + 1)[:-1]
        return files

    def held(self, names: Collection[str]) -> set[str]:
        """The named refs that exist in this repository."""
        if not names:
            return set()
        queries = "".join(f"{self._local_prefix}/{name}\n" for name in names)
        output = self._git("cat-file", "--batch-check", stdin=queries).split("\n")
        return {n for n, line in zip(names, output, strict=True) if not line.endswith(" missing")}

    def listed(self, folder: str = "", shown: str = "objectname") -> dict[str, Commit]:
        """This repository's refs, each with its commit or the field that is to be `shown`."""
        listing = self._git(
            "for-each-ref", f"--format=%(refname) %({shown})", f"{self._local_prefix}/{folder}"
        )
        pairs = (line.split(" ", 1) for line in listing.split("\n") if line)
        return {ref.removeprefix(f"{self._local_prefix}/"): value for ref, value in pairs}

    def forget(self, names: Iterable[str]) -> None:
        self._git(
            "update-ref",
            "--stdin",
            stdin="".join(f"delete {self._local_prefix}/{n}\n" for n in names),
        )

    async def withdraw(self, names: Iterable[str]) -> None:
        await self._remote.transfer("push", [f":{self._remote_prefix}/{name}" for name in names])
