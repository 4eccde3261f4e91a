"""One pull request on GitHub: its description, reviews and checks."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from sdd.effects.forges.cli import Cli, ForgeFailed
from sdd.effects.forges.interface import LOG_BYTES, Comment, FailedCheck, Thread

_FAILED = ("failure", "timed_out", "startup_failure", "error")
_ACTIONS = "github-actions"
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
_THREADS = """
query Threads($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 50, after: $endCursor) {
        pageInfo { hasNextPage endCursor }
        nodes {
          isResolved path line originalLine
          first: comments(first: 1) { totalCount nodes { ...comment } }
          last: comments(last: 5) { nodes { ...comment } }
        }
      }
    }
  }
}
fragment comment on PullRequestReviewComment { fullDatabaseId state body author { login } }
"""


@dataclass(frozen=True)
class HostedRepository:
    gh: Cli
    host: str
    name: str
    """As `owner/name`."""

    @property
    def owner(self) -> str:
        return self.name.partition("/")[0]

    def api(self, path: str) -> tuple[str, ...]:
        """The arguments with which gh asks for `path` of this repository."""
        return "api", f"repos/{self.name}/{path}".rstrip("/"), "--hostname", self.host

    def listed(self, path: str, select: str = ".[]", **query: str) -> list[Any]:
        """The items on all pages."""
        asked = self.api(f"{path}?{urlencode(query | {'per_page': '100'})}")
        return self.gh.objects(*asked, "--paginate", select=select)


@dataclass(frozen=True)
class GitHubPull:
    repository: HostedRepository
    number: int
    url: str

    @cached_property
    def _fields(self) -> Any:
        return self.repository.gh.objects(*self.repository.api(f"pulls/{self.number}"))[0]

    @property
    def _head(self) -> str:
        return str(self._fields["head"]["sha"])

    def description(self) -> str:
        return self._fields.get("body") or ""

    def update(self, description: str, title: str | None, base: str | None) -> None:
        fields = {"body": description, "title": title, "base": base}
        given = json.dumps({name: value for name, value in fields.items() if value})
        asked = self.repository.api(f"pulls/{self.number}")
        self.repository.gh(*asked, "--method", "PATCH", "--input", "-", stdin=given)

    def open_threads(self) -> Iterator[Thread]:
        repository = self.repository
        owner, _, name = repository.name.partition("/")
        threads = repository.gh.objects(
            *("api", "graphql", "--hostname", repository.host, "--paginate"),
            *("-f", f"query={_THREADS}", "-f", f"owner={owner}"),
            *("-f", f"name={name}", "-F", f"number={self.number}"),
            select=".data.repository.pullRequest.reviewThreads.nodes[]",
        )
        for thread in threads:
            first, last = _sent(thread["first"]), _sent(thread["last"])
            if first and not thread["isResolved"]:
                replies = [reply for reply in last if reply != first[0]]
                size = thread["first"]["totalCount"] - (len(thread["last"]["nodes"]) - len(last))
                line = thread["line"] or thread["originalLine"]
                yield Thread(first[0], replies, size, thread["path"], line)

    def requests_for_changes(self) -> list[Comment]:
        standing: dict[str | None, list[Comment]] = defaultdict(list)
        for review in self.repository.listed(f"pulls/{self.number}/reviews"):
            author = _login(review["user"])
            if review["state"] in ("APPROVED", "DISMISSED"):  # that ends their earlier requests
                standing.pop(author, None)
            elif review["state"] == "CHANGES_REQUESTED" and (review["body"] or "").strip():
                standing[author].append(Comment(review["id"], author, review["body"]))
        return [review for reviews in standing.values() for review in reviews]

    def failed_checks(self, warn: Callable[[str], None]) -> list[FailedCheck]:
        def readable(what: str, checks: Iterator[FailedCheck]) -> list[FailedCheck] | None:
            try:
                return list(checks)
            except ForgeFailed as error:
                if "HTTP 403" not in str(error):
                    raise
                warn(f"this token may not read the pull request's {what}, so those are left out")
                return None

        # A fine-grained token cannot be allowed to read check runs, but it can be for Actions.
        checks = readable("checks of apps other than Actions", self._check_runs())
        if checks is None:
            checks = readable("jobs of Actions", self._jobs())
        return [*(checks or ()), *(readable("commit statuses", self._statuses()) or ())]

    def _check_runs(self) -> Iterator[FailedCheck]:
        for check in self.repository.listed(f"commits/{self._head}/check-runs", ".check_runs[]"):
            if check["conclusion"] in _FAILED:
                app, output = (check["app"] or {}).get("slug", "an app"), check["output"]
                summary = "\n".join(filter(None, (output["title"], output["summary"])))
                log = self._log(check["id"]) if app == _ACTIONS else ""
                yield FailedCheck(check["name"], app, self._head, summary, log)

    def _jobs(self) -> Iterator[FailedCheck]:
        for run in self.repository.listed("actions/runs", ".workflow_runs[]", head_sha=self._head):
            for job in self.repository.listed(f"actions/runs/{run['id']}/jobs", ".jobs[]"):
                if job["conclusion"] in _FAILED:
                    yield FailedCheck(job["name"], _ACTIONS, self._head, log=self._log(job["id"]))

    def _statuses(self) -> Iterator[FailedCheck]:
        for status in self.repository.listed(f"commits/{self._head}/status", ".statuses[]"):
            if status["state"] in _FAILED:
                summary = status["description"] or ""
                yield FailedCheck(status["context"], "an outside service", self._head, summary)

    def _log(self, job: int) -> str:
        """Empty if the log has expired, or the token may not read it."""
        asked = self.repository.api(f"actions/jobs/{job}/logs")
        # Newer versions of gh print a coloured log only with this option, which older ones refuse.
        for options in (("--allow-escape-sequences",), ()):
            with suppress(ForgeFailed):
                log = self.repository.gh(*asked, *options, keep=LOG_BYTES)
                lines = _TIMESTAMP.sub("", log).splitlines()
                # What follows the last error is the runner's clean-up.
                errors = [at for at, line in enumerate(lines, 1) if line.startswith("##[error]")]
                return "\n".join(lines[: max(errors, default=len(lines))])
        return ""


def _sent(comments: Any) -> list[Comment]:
    """Only its author sees a pending comment, and has not sent it yet."""
    return [
        Comment(node["fullDatabaseId"], _login(node["author"]), node["body"])
        for node in comments["nodes"]
        if node["state"] != "PENDING"
    ]


def _login(user: dict[str, str] | None) -> str | None:
    return user["login"] if user else None
