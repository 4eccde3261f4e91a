"""Finds and opens pull requests on GitHub and GitHub Enterprise."""

import json
import re
import tempfile
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sdd.domain.errors import UsageError
from sdd.effects.forges.cli import Cli
from sdd.effects.forges.github_pull import GitHubPull, HostedRepository
from sdd.git.command import Git
from sdd.system.os_text import to_os

_WEB_URL = re.compile(r"https?://([^/]+)/([\w.-]+/[\w.-]+)(?:/pull/(\d+))?")
_VIEW = ("repo", "view", "--json", "url,parent,isInOrganization")


@dataclass(frozen=True)
class GitHub:
    git: Git
    pushed_to: Any = None
    """What gh says of the remote. None if its address names no host, which leaves all to gh."""

    @classmethod
    def find(cls, git: Git, gh: Cli) -> "GitHub":
        return cls(git, *gh.objects(*_VIEW))

    @property
    def _gh(self) -> Cli:
        return Cli("gh", self.git.cwd)

    def _repository(self, url: str) -> HostedRepository:
        if not (parts := _WEB_URL.fullmatch(url)):
            raise UsageError(f"gh names the repository {url}, which sdd cannot read")
        return HostedRepository(self._gh, parts[1], parts[2])

    @cached_property
    def _source(self) -> HostedRepository:
        return self._repository(self.pushed_to["url"])

    @cached_property
    def _target(self) -> HostedRepository:
        """Where pull requests go: gh's choice or, if that is just the user's fork, its parent."""
        parent = self.pushed_to["parent"]
        is_chosen = self.git.maybe("config", "--get-regexp", r"^remote\..*\.gh-resolved$")
        if not (parent or is_chosen):
            return self._source
        (found,) = self._gh.objects(*_VIEW)
        if is_chosen or found["url"] != self.pushed_to["url"]:
            return self._repository(found["url"])
        name = f"{parent['owner']['login']}/{parent['name']}"
        return HostedRepository(self._gh, self._source.host, name)

    def at(self, url: str) -> GitHubPull | None:
        if not (parts := _WEB_URL.fullmatch(url)) or not parts[3]:
            return None
        return GitHubPull(self._repository(url), int(parts[3]), url)

    def open_urls(self, branch: str, last_url: str) -> list[str]:
        if self.pushed_to:
            source, target = self._source, self._target
        elif last := self.at(last_url):
            source = target = last.repository
        else:
            return []
        found = target.listed("pulls", head=f"{source.owner}:{branch}", state="open")
        if self.pushed_to and self.pushed_to["isInOrganization"]:  # it may own several forks
            found = [p for p in found if (p["head"]["repo"] or {}).get("full_name") == source.name]
        return [pull["html_url"] for pull in found]

    def create(self, branch: str, base: str | None, title: str, body: str, draft: bool) -> str:
        head, options = branch, ["--draft"] if draft else []
        if self.pushed_to:
            options += ["--repo", f"{self._target.host}/{self._target.name}"]
            if self._source != self._target:
                head = f"{self._source.owner}:{branch}"
                if self.pushed_to["isInOrganization"]:
                    return self._create_for_organisation(head, base, title, body, draft)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".md") as file:
            print(body, file=file, flush=True)
            branches = ["--head", head, *(["--base", base] if base else [])]
            text = ["--title", to_os(title), "--body-file", file.name]
            return self._gh("pr", "create", *branches, *text, *options).strip().rpartition("\n")[2]

    def _create_for_organisation(
        self, head: str, base: str | None, title: str, body: str, draft: bool
    ) -> str:
        """`gh pr create --head` takes only a user's fork."""
        target = self._target
        if not base:
            (base,) = self._gh.objects(*target.api(""), select=".default_branch")
        fields = {"head": head, "head_repo": self._source.name, "base": base, "draft": draft}
        fields |= {"title": title, "body": body, "maintainer_can_modify": False}
        asked = (*target.api("pulls"), "--method", "POST", "--input", "-")
        (created,) = self._gh.values(*asked, stdin=json.dumps(fields))
        return str(created["html_url"])
