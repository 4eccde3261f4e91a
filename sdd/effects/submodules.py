"""Submodules in a pooled worktree, whose own repositories vanish with it."""

from copy import copy
from pathlib import Path

from sdd.domain.errors import Paused
from sdd.effects.git import Git, nul_split
from sdd.effects.tree import Tree


class Submodules:
    def __init__(self, home: Path, refs: str, checkout: Path, timeout: float) -> None:
        self._home, self._refs, self._clones = home, f"{refs}/submodules", home / "modules"
        self._git, self._timeout = Git(checkout), timeout

    def _inside(self, name: str, path: str) -> "Submodules":
        inner = copy(self)
        inner._git, inner._clones = Git(self._git.cwd / path), self._clones / name / "modules"
        return inner

    def _listed(self) -> dict[str, str]:
        """Paths by name."""
        if not (self._git.cwd / ".gitmodules").exists():
            return {}
        found = self._git.maybe("config", "-zf", ".gitmodules", "--get-regexp", r"\.path$") or ""
        pairs = (entry.split("\n", 1) for entry in nul_split(found))
        return {key.removeprefix("submodule.").removesuffix(".path"): path for key, path in pairs}

    async def update(self) -> None:
        for name, path in self._listed().items():
            if not self._git.maybe("ls-files", "--", path):
                continue
            update: tuple[str, ...] = ("submodule", "update", "--init", "--force")
            if (users_clone := self._clones / name).is_dir():  # needs no network
                url = f"submodule.{name}.url={users_clone}"
                update = ("-c", "protocol.file.allow=always", "-c", url, *update)
            done = await self._git.with_hooks(*update, "--", path, timeout=self._timeout)
            if done.code != 0 and (self._git.cwd / path / ".git").exists():
                kept = f"+{self._refs}/*:{self._refs}/*"
                Git(self._git.cwd / path).maybe("fetch", "-q", str(self._home), kept)
                done = await self._git.with_hooks(*update, "--", path, timeout=self._timeout)
            if done.code != 0:
                raise Paused(
                    f"the submodule {path} cannot be checked out; run `git submodule update "
                    f"--init` in your checkout, then run this again. git said: {done.output}"
                )
            await self._inside(name, path).update()

    async def keep_work(self, message: str) -> None:
        """Commits what was left in each submodule, and stores its commits where they last."""
        for name, path in self._listed().items():
            inner = Tree(self._git.cwd / path)
            if not (inner.path / ".git").exists():
                continue
            await self._inside(name, path).keep_work(message)
            if (scan := await inner.scan()).dirty:
                await inner.stage(scan)
                await inner.git.with_hooks("commit", "-q", "-m", message, timeout=self._timeout)
            if inner.git("rev-list", "-1", "HEAD", "--not", "--remotes", "--tags"):
                ref = f"HEAD:{self._refs}/{inner.git('rev-parse', 'HEAD')}"
                for home in filter(Path.is_dir, (self._home, self._clones / name)):
                    fetch = ("fetch", "-q", "--no-tags", "--no-write-fetch-head")
                    self._git(f"--git-dir={home}", *fetch, str(inner.path), ref)
