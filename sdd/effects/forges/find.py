"""Tells which forge hosts a remote.

`gh` and `glab` know the hosts that the user has set them up for, with their ports, folders and SSH
aliases, and send a token to no other. So each is asked, in a repository that has only that remote.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from sdd.domain.errors import UsageError
from sdd.domain.frozen import digest
from sdd.effects.forges.cli import Cli, UnknownHost
from sdd.effects.forges.github import GitHub
from sdd.effects.forges.gitlab import GitLab
from sdd.effects.forges.interface import Forge
from sdd.git.command import Git
from sdd.git.queries import Queries
from sdd.git.repository import Repository
from sdd.store.finish_record import last_published
from sdd.store.run import Run

_SCP_HOST = re.compile(r"(?:[^/]*@)?([\w.-]+):(?!//|:)")
_URL_HOST = re.compile(r"[\w+]+://(?:[^/]*@)?([\w.-]+)")
_LOGIN = re.compile(r"(?<=://)[^/]*@")
_PUBLIC_HOSTS = {"github.com": "gh", "gitlab.com": "glab"}
SELF_HOSTED = "for a self-hosted GitHub or GitLab, log in there with `gh` or `glab`"


def choose_remote(repository: Repository, run: Run, named: str | None = None) -> str:
    remotes = Queries(repository.git).remotes()
    usual = repository.git.maybe("config", "remote.pushDefault") or "origin"
    if (last := last_published(run)) and last.remote in remotes:
        usual = last.remote
    chosen = named or (remotes[0] if len(remotes) == 1 else usual)
    if chosen not in remotes:
        remedy = f"choose {' or '.join(remotes)} with --remote" if remotes else "add one first"
        raise UsageError(f"this repository has no remote named {chosen}; {remedy}")
    return chosen


def find_forge(repository: Repository, remote: str, option: str, otherwise: str) -> Forge | None:
    """None on any other host. `otherwise` is what to do if the host's program is missing."""
    git = repository.git
    urls = (
        git("remote", "get-url", "--push", "--", remote),
        git.maybe("config", f"remote.{remote}.url") or "",  # before `insteadOf` is applied
    )
    if not (url := next(filter(_host_of, urls), None)):
        return GitHub(git) if Cli("gh", git.cwd).is_installed else None

    folder = _with_only_remote(repository, url)
    finders: dict[str, Callable[[Cli], Forge]] = {
        "gh": partial(GitHub.find, git),
        "glab": GitLab.find,
    }
    if name := _PUBLIC_HOSTS.get(_host_of(url)):
        return finders[name](Cli(name, folder).require(option, otherwise))
    for name, find in finders.items():
        if (program := Cli(name, folder)).is_installed:
            with suppress(UnknownHost):
                return find(program)
    return None


def _host_of(url: str) -> str:
    """Empty for a path."""
    found = _SCP_HOST.match(url) or _URL_HOST.match(url)
    return found[1].lower() if found else ""


def _with_only_remote(repository: Repository, url: str) -> Path:
    address = _LOGIN.sub("", url)
    folder = repository.common_dir / "sdd" / "remotes" / digest(address)
    repository.git("init", "-q", "--template=", str(folder))
    Git(folder)("config", "remote.origin.url", address)
    return folder
