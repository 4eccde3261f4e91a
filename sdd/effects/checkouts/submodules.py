"""Where the commits of submodules come from, and where those that agents make are kept."""

from pathlib import Path
from typing import TYPE_CHECKING

from sdd.domain.errors import Paused
from sdd.domain.frozen import Commit, digest
from sdd.effects.checkouts.origin import Origin
from sdd.git.command import Git

if TYPE_CHECKING:
    from sdd.effects.checkouts.private_tree import PrivateTree

_FETCH = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


class SubmoduleStore:
    def __init__(self, home: Git, common_dir: Path, refs: str, timeout: float) -> None:
        self._home, self._common_dir, self._timeout = home, common_dir, timeout
        self._refs = f"{refs}/submodules"

    def origin_of(self, parent: "PrivateTree", path: str, name: str) -> Origin:
        """The user's clone of the submodule, which needs no network; failing that, sdd's own."""
        outer = parent.origin
        if outer.checkout and (outer.checkout / path / ".git").exists():
            return Origin(Git(outer.checkout / path), outer.checkout / path)
        clones = (folder / "modules" / name for folder in (outer.git_dir, outer.common_dir))
        found = next((c for c in clones if (c / "objects").is_dir() and ".." not in name), None)
        folder = found or self._own_clone(parent, path, name)
        return Origin(Git(folder, {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(folder)}), None)

    def _own_clone(self, parent: "PrivateTree", path: str, name: str) -> Path:
        parent.git.maybe("submodule", "-q", "init", "--", path)  # resolves a relative address
        url = parent.git.maybe("config", f"submodule.{name}.url") or ""
        folder = self._common_dir / "sdd" / "modules" / digest(name, url)
        if not (folder / "HEAD").exists():
            self._home("init", "-q", "--bare", "--template=", str(folder))
        Git(folder)("config", "--file=config", "remote.origin.url", url)
        return folder

    async def require(self, origin: Origin, path: str, commit: Commit) -> None:
        if origin.git.commit_of(commit):
            return
        origin.git.maybe(*_FETCH, str(self._common_dir), f"+{self._refs}/*:{self._refs}/*")
        # An agent may have written the address, so git's limits for submodules apply to it.
        remote, output = origin.git.using(GIT_PROTOCOL_FROM_USER="0"), ""
        for wanted in ("+refs/heads/*:refs/sdd/upstream/*", commit):
            if not origin.git.commit_of(commit):
                fetch = (*_FETCH, "--refmap=", "origin", wanted)
                output = (await remote.with_hooks(*fetch, timeout=self._timeout)).output
        if not origin.git.commit_of(commit):
            raise Paused(
                f"the submodule {path} cannot be checked out; run `git submodule update "
                f"--init` in your checkout, then run this again. git said: {output}"
            )

    def keep(self, origin: Origin, commit: Commit) -> None:
        """Pins a new commit in the submodule's clone, and in the repository that workers share."""
        published = ("--remotes", "--tags", "--glob=refs/sdd/upstream")
        if origin.git("rev-list", "-1", commit, "--not", *published):
            ref = f"{self._refs}/{commit}"
            origin.git("update-ref", ref, commit)
            self._home(*_FETCH, str(origin.git_dir), f"{ref}:{ref}")
