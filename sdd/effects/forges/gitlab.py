"""Merge requests on GitLab, hosted or self-managed."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from sdd.effects.forges.cli import Cli, ForgeFailed
from sdd.effects.forges.interface import LOG_BYTES, Comment, FailedCheck, Thread

_DRAFT = "Draft: "
_CI = "GitLab CI"
_LOG_NOISE = re.compile(
    r"^\d{4}-\d\d-\d\dT[\d:.]+Z \w\w[OE][ +]|section_(start|end):\d+:\S+\r?", re.MULTILINE
)
_END_OF_SCRIPT = re.compile(r"section_end:\d+:step_script")


@dataclass(frozen=True)
class _Api:
    glab: Cli
    """It takes the host from its folder's one remote. `--hostname` would refuse a port."""

    def get(self, path: str) -> Any:
        return self.glab.values("api", path)[0]

    def listed(self, path: str, **query: str) -> list[Any]:
        asked = f"{path}?{urlencode(query | {'per_page': '100'})}"
        return [item for page in self.glab.values("api", asked, "--paginate") for item in page]

    def send(self, method: str, path: str, **fields: object) -> Any:
        given = json.dumps({name: value for name, value in fields.items() if value})
        options = ("--method", method, "--header", "Content-Type: application/json", "--input", "-")
        return self.glab.values("api", path, *options, stdin=given)[0]


@dataclass(frozen=True)
class GitLab:
    api: _Api
    source: Any
    target: Any

    @classmethod
    def find(cls, glab: Cli) -> "GitLab":
        api = _Api(glab)
        try:
            project = api.get("projects/:fullpath")
        except ForgeFailed as error:  # without a login, a private project is "not found"
            raise type(error)(f"{error}\n`glab auth status` shows your login.") from error
        if project.get("mr_default_target_self"):
            return cls(api, project, project)
        return cls(api, project, project.get("forked_from_project") or project)

    def at(self, url: str) -> "MergeRequest | None":
        project, _, number = url.partition("/-/merge_requests/")
        if project != self.target["web_url"] or not number.isdecimal():
            return None
        return MergeRequest(self.api, f"projects/{self.target['id']}/merge_requests/{number}", url)

    def open_urls(self, branch: str, last_url: str) -> list[str]:
        path = f"projects/{self.target['id']}/merge_requests"
        found = self.api.listed(path, source_branch=branch, state="opened")
        return [one["web_url"] for one in found if one["source_project_id"] == self.source["id"]]

    def create(self, branch: str, base: str | None, title: str, body: str, draft: bool) -> str:
        created = self.api.send(
            "POST",
            f"projects/{self.source['id']}/merge_requests",
            source_branch=branch,
            target_project_id=self.target["id"],
            target_branch=base or self.target["default_branch"],
            title=_DRAFT + title if draft else title,
            description=body,
        )
        return str(created["web_url"])


@dataclass(frozen=True)
class MergeRequest:
    api: _Api
    path: str
    url: str

    @cached_property
    def _fields(self) -> Any:
        return self.api.get(self.path)

    @cached_property
    def _discussions(self) -> list[list[Any]]:
        """The notes of each, without those that GitLab itself wrote."""
        found = self.api.listed(f"{self.path}/discussions")
        notes = ([note for note in one["notes"] if not note["system"]] for one in found)
        return list(filter(None, notes))

    def description(self) -> str:
        return self._fields["description"] or ""

    def update(self, description: str, title: str | None, base: str | None) -> None:
        if title and self._fields["draft"] and not title.startswith(_DRAFT):
            title = _DRAFT + title  # the title is what makes it a draft
        self.api.send("PUT", self.path, description=description, title=title, target_branch=base)

    def open_threads(self) -> Iterator[Thread]:
        for notes in self._discussions:
            if any(note["resolvable"] and not note["resolved"] for note in notes):
                first, *replies = map(_comment, notes)
                place = notes[0].get("position") or {}
                line = place.get("new_line") or place.get("old_line")
                yield Thread(first, replies, len(notes), place.get("new_path") or "", line)

    def requests_for_changes(self) -> list[Comment]:
        """A review's summary is stored as a plain comment by its reviewer."""
        reviewers = self.api.listed(f"{self.path}/reviewers")
        asking = {r["user"]["username"] for r in reviewers if r["state"] == "requested_changes"}
        plain = (_comment(notes[0]) for notes in self._discussions if not notes[0]["resolvable"])
        return [comment for comment in plain if comment.author in asking]

    def failed_checks(self, warn: Callable[[str], None]) -> list[FailedCheck]:
        pipeline = self._fields.get("head_pipeline")
        return list(self._failures(pipeline, warn)) if pipeline else []

    def _failures(self, pipeline: Any, warn: Callable[[str], None]) -> Iterator[FailedCheck]:
        project, head = f"projects/{pipeline['project_id']}", self._fields["sha"]
        try:
            jobs, bridges = (
                self.api.listed(f"{project}/pipelines/{pipeline['id']}/{kind}", scope="failed")
                for kind in ("jobs", "bridges")
            )
        except ForgeFailed as error:  # as for a pipeline of another project
            warn(f"the jobs of pipeline {pipeline['id']} are left out: {error}")
            return
        failed = [job for job in (*jobs, *bridges) if not job["allow_failure"]]
        for job in failed:
            if job.get("downstream_pipeline"):
                yield from self._failures(job["downstream_pipeline"], warn)
            else:
                log = self._log(f"{project}/jobs/{job['id']}/trace")
                yield FailedCheck(job["name"], _CI, head, job.get("failure_reason") or "", log)
        if pipeline["status"] == "failed" and not failed:
            yield FailedCheck("pipeline", _CI, head, pipeline.get("yaml_errors") or "")

    def _log(self, path: str) -> str:
        try:
            log = self.api.glab("api", path, keep=LOG_BYTES)
        except ForgeFailed:  # it has been erased, or the token may not read it
            return ""
        return _LOG_NOISE.sub("", _END_OF_SCRIPT.split(log)[0])


def _comment(note: Any) -> Comment:
    return Comment(note["id"], note["author"]["username"], note["body"])
