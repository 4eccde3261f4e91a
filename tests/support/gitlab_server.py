"""A loopback, self-managed GitLab for the real `glab` and git. See `github_server`."""

import json
import re
import shutil
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import pytest

from tests.support.github_server import PAGE_SIZE, TOKEN, GitHubHandler, GitHubServer, Refused

HOST = "code.localhost"

needs_glab = pytest.mark.skipif(not shutil.which("glab"), reason="glab is not installed")


@dataclass
class HostedMergeRequest:
    server: "GitLabServer"
    iid: int
    source: str
    target: str
    source_branch: str
    target_branch: str
    title: str
    description: str
    state: str = "opened"
    head_pipeline: dict | None = None
    discussions: list = field(default_factory=list)
    reviewers: list = field(default_factory=list)

    @property
    def url(self):
        return f"http://{HOST}/{self.target}/-/merge_requests/{self.iid}"

    @property
    def head(self):
        return self.server.git(self.source, "rev-parse", f"refs/heads/{self.source_branch}")

    def discuss(self, *bodies, author="reviewer", **fields):
        """Returns the id of the first note."""
        usual = {"system": False, "resolvable": True, "resolved": False}
        usual["author"] = {"username": author}
        notes = [usual | fields | {"id": next(self.server.ids), "body": body} for body in bodies]
        self.discussions.append({"notes": notes})
        return notes[0]["id"]

    def as_json(self):
        shown = {name: getattr(self, name) for name in ("iid", "description", "head_pipeline")}
        shown["source_project_id"] = self.server.id_of(self.source)
        shown["draft"] = self.title.startswith("Draft:")
        return shown | {"web_url": self.url, "sha": self.head}


class GitLabServer(GitHubServer):
    hostname = HOST

    def __init__(self, folder):
        super().__init__(folder, _GitLabHandler)
        self.pipelines, self.quick_actions = {}, []
        del self.env["GH_HOST"]  # gh has a token, but not for this host

    def host(self, project, name="acme/team/app", remote="origin", fork_of=None):
        """Also leaves the config of a `glab auth login`."""
        super().host(project, name, remote, fork_of)
        login = {HOST: {"token": TOKEN, "api_protocol": "http", "api_host": HOST}}
        config = project.home / ".config/glab-cli/config.yml"
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(f"check_update: false\ntelemetry: false\nhosts: {json.dumps(login)}\n")
        config.chmod(0o600)

    def id_of(self, name):
        return list(self.parents).index(name) + 1

    def pipeline(self, jobs=(), bridges=()):
        """A failed one. Each job is a dict with a `name`, and perhaps a `log`."""

        def stored(job):
            job = {"id": next(self.ids), "allow_failure": False, "status": "failed"} | job
            self.logs[job["id"]] = job.pop("log", None)
            return job

        id = next(self.ids)
        self.pipelines[id] = {"jobs": [*map(stored, jobs)], "bridges": [*map(stored, bridges)]}
        return {"id": id, "project_id": 1, "status": "failed"}

    def rest(self, method, path, query, body):
        _, project, *rest = map(unquote, path.removeprefix("/api/v4/").split("/"))
        name = list(self.parents)[int(project) - 1] if project.isdecimal() else project
        if name not in self.parents:
            raise Refused("404 Project Not Found")
        given = json.loads(body or "{}")
        self.quick_actions += re.findall(r"(?m)^/\w+", given.get("description", ""))
        requests = {str(one.iid): one for one in self.pulls if one.target == name}
        match method, *rest:
            case ("GET",):
                return self._project(name)
            case "GET", "merge_requests":
                wanted = query["state"], query["source_branch"]
                return [
                    r.as_json() for r in requests.values() if (r.state, r.source_branch) == wanted
                ]
            case "POST", "merge_requests":
                return self._create(name, given).as_json()
            case "GET" | "PUT", "merge_requests", iid:
                vars(requests[iid]).update(given)
                return requests[iid].as_json()
            case "GET", "merge_requests", iid, "discussions" | "reviewers" as part:
                return getattr(requests[iid], part)
            case "GET", "pipelines", id, kind:
                return [
                    job for job in self.pipelines[int(id)][kind] if job["status"] == query["scope"]
                ]
            case "GET", "jobs", id, "trace" if self.logs[int(id)]:
                return self.logs[int(id)]
        raise Refused("404 Not Found")

    def _project(self, name):
        shown = {"id": self.id_of(name), "web_url": f"http://{HOST}/{name}"}
        if parent := self.parents[name]:
            shown |= {"forked_from_project": self._project(parent), "mr_default_target_self": False}
        return shown | {"default_branch": self.git(name, "symbolic-ref", "--short", "HEAD")}

    def _create(self, source, given):
        target = list(self.parents)[given.pop("target_project_id") - 1]
        self.git(source, "rev-parse", "--verify", f"refs/heads/{given['source_branch']}")
        self.git(target, "rev-parse", "--verify", f"refs/heads/{given['target_branch']}")
        self.pulls.append(HostedMergeRequest(self, len(self.pulls) + 1, source, target, **given))
        return self.pulls[-1]


class _GitLabHandler(GitHubHandler):
    def do_GET(self):
        gitlab, url, body = self.server.github, urlsplit(self.path), self._body()
        if url.hostname != HOST:
            return self._json(502, {"message": "This proxy forwards nothing"})
        if not url.path.startswith("/api/"):
            return self._send(*gitlab.serve_git(self.command, url, self.headers, body))
        if self.headers.get("Private-Token") != TOKEN:
            return self._json(401, {"message": "401 Unauthorized"})
        if body and self.headers.get("Content-Type") != "application/json":
            return self._json(415, {"error": "The provided content-type '' is not supported."})
        query, headers = dict(parse_qsl(url.query)), {}
        try:
            answer = gitlab.rest(self.command, url.path, query, body)
        except Refused as error:
            return self._json(404, {"message": str(error)})
        if isinstance(answer, str):
            return self._send(200, {"Content-Type": "text/plain"}, answer.encode())
        if isinstance(answer, list):
            end = (page := int(query.get("page", 1))) * PAGE_SIZE
            if end < len(answer):
                following = url._replace(query=urlencode(query | {"page": page + 1}))
                headers["Link"] = f'<{following.geturl()}>; rel="next"'
            answer = answer[end - PAGE_SIZE : end]
        return self._json(200, answer, headers)

    do_POST = do_PUT = do_GET
