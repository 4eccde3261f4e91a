"""Finds, opens and updates the pull request of a run's branch."""

import json
import re
import tempfile
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from sdd.domain.errors import UsageError
from sdd.effects.gh import Gh
from sdd.git.queries import Queries
from sdd.git.repository import Repository
from sdd.system.os_text import to_os
from sdd.system.secrets import mask

_REMOTE_URL = re.compile(r"(?:\w+://[^/]+/|[^/]+:/?)([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_WEB_URL = re.compile(r"https?://([^/]+)/([\w.-]+/[\w.-]+)(?:/pull/(\d+))?")


@dataclass(frozen=True)
class HostedRepository:
    gh: Gh
    host: str
    name: str
    """As `owner/name`."""

    def api(self, path: str) -> tuple[str, ...]:
        """The arguments with which gh asks for `path` of this repository."""
        return "api", f"repos/{self.name}/{path}", "--hostname", self.host

    def listed(self, path: str, select: str = ".[]", **query: str) -> list[Any]:
        """The items on all pages."""
        asked = self.api(f"{path}?{urlencode(query | {'per_page': '100'})}")
        return self.gh.objects(*asked, "--paginate", select=select)


@dataclass(frozen=True)
class PullRequest:
    repository: HostedRepository
    number: int
    url: str

    @classmethod
    def at(cls, gh: Gh, url: str) -> "PullRequest | None":
        if not (parts := _WEB_URL.fullmatch(url)) or not parts[3]:
            return None
        return cls(HostedRepository(gh, parts[1], parts[2]), int(parts[3]), url)

    def update(self, body: str, title: str | None, base: str | None) -> None:
        fields = {"body": body, "title": title, "base": base}
        given = json.dumps({name: mask(value) for name, value in fields.items() if value})
        asked = self.repository.api(f"pulls/{self.number}")
        self.repository.gh(*asked, "--method", "PATCH", "--input", "-", stdin=given)


@dataclass(frozen=True)
class GitHub:
    repository: Repository
    gh: Gh
    remote: str

    @classmethod
    def find(cls, repository: Repository, gh: Gh, remote: str | None) -> "GitHub":
        remotes = Queries(repository.git).remotes()
        usual = repository.git.maybe("config", "remote.pushDefault") or "origin"
        chosen = remote or (remotes[0] if len(remotes) == 1 else usual)
        if chosen not in remotes:
            remedy = f"choose {' or '.join(remotes)} with --remote" if remotes else "add one first"
            raise UsageError(f"this repository has no remote named {chosen}; {remedy}")
        return cls(repository, gh, chosen)

    @cached_property
    def _pushed_to(self) -> str | None:
        """The remote as `owner/name`. None if its address has no such form, as a path has not."""
        git = self.repository.git
        urls = (
            git.maybe("remote", "get-url", "--push", "--", self.remote),
            git.maybe("config", f"remote.{self.remote}.url"),  # before `insteadOf` is applied
        )
        return next((named[1] for url in urls if (named := _REMOTE_URL.fullmatch(url or ""))), None)

    @cached_property
    def _upstream(self) -> HostedRepository:
        """Where pull requests go: gh's choice or, if that is just the user's fork, its parent."""
        (found,) = self.gh.objects("repo", "view", "--json", "url,parent")
        if not (parts := _WEB_URL.fullmatch(found["url"])):
            raise UsageError(f"gh names the repository {found['url']}, which sdd cannot read")
        host, name, parent = parts[1], parts[2], found["parent"]
        is_chosen = self.repository.git.maybe(
            "config", "--get-regexp", r"^remote\..*\.gh-resolved$"
        )
        if parent and not is_chosen and name.lower() == (self._pushed_to or "").lower():
            name = f"{parent['owner']['login']}/{parent['name']}"
        return HostedRepository(self.gh, host, name)

    def open_request_of(self, branch: str, last_url: str) -> PullRequest | None:
        """The open pull request for `branch`. `last_url` is that of the run's last one, if any."""
        last = PullRequest.at(self.gh, last_url)
        if not (upstream := self._upstream if self._pushed_to else last and last.repository):
            return None
        owner = (self._pushed_to or upstream.name).partition("/")[0]
        found = upstream.listed("pulls", head=f"{owner}:{branch}", state="open")
        urls = [request["html_url"] for request in found]
        return PullRequest.at(self.gh, last_url if last_url in urls else urls[0]) if urls else None

    def open_request(
        self, branch: str, base: str | None, title: str, body: str, draft: bool
    ) -> str:
        """Opens the pull request and returns its URL."""
        head, where = branch, []
        if self._pushed_to:
            where = ["--repo", f"{self._upstream.host}/{self._upstream.name}"]
            if self._pushed_to.lower() != self._upstream.name.lower():
                head = f"{self._pushed_to.partition('/')[0]}:{branch}"
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".md") as file:
            print(mask(body), file=file, flush=True)
            arguments = [
                "--head",
                head,
                *(["--base", base] if base else []),
                "--title",
                to_os(mask(title)),
            ]
            arguments += ["--body-file", file.name, *["--draft"] * draft, *where]
            return self.gh("pr", "create", *arguments).strip().rpartition("\n")[2]
