"""A loopback GitHub for the real `gh` and git, backed by bare repositories.

`GitHubServer.host(project)` gives a project an `origin` here, and the variables that lead to it.
The server is their HTTP proxy for `github.localhost`, and forwards nothing.
"""

import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

HOST = "github.localhost"
TOKEN = "dummy-token"
VIEWER = "token-owner"
PAGE_SIZE = 2
"""Whatever a client asks for, so that a few items take several pages."""

needs_gh = pytest.mark.skipif(not shutil.which("gh"), reason="the GitHub CLI is not installed")


class Refused(Exception):
    pass


@dataclass
class HostedPull:
    server: "GitHubServer"
    repository: str
    number: int
    head_repository: str
    branch: str
    base: str
    title: str
    body: str
    draft: bool
    state: str = "open"
    threads: list = field(default_factory=list)
    reviews: list = field(default_factory=list)

    @property
    def url(self):
        return f"http://{HOST}/{self.repository}/pull/{self.number}"

    @property
    def head(self):
        return self.server.git(self.head_repository, "rev-parse", f"refs/heads/{self.branch}")

    @property
    def label(self):
        return f"{self.head_repository.split('/')[0]}:{self.branch}"

    def as_json(self):
        head = {"sha": self.head, "repo": {"full_name": self.head_repository}}
        return {
            "number": self.number,
            "html_url": self.url,
            "body": self.body or None,
            "head": head,
        }

    def comment(self, body, path, line=None, author="reviewer", reply_to=None):
        """Starts a review thread, or replies in that of the comment `reply_to`. Returns the id."""
        if not reply_to:
            place = {"path": path, "line": line, "originalLine": line}
            self.threads.append({"isResolved": False, "comments": []} | place)
        id, thread = next(self.server.ids), self._thread(reply_to) if reply_to else self.threads[-1]
        comment = {"fullDatabaseId": str(id), "state": "SUBMITTED", "body": body}
        thread["comments"].append(comment | {"author": author and {"login": author}})
        return id

    def resolve(self, comment):
        self._thread(comment)["isResolved"] = True

    def review(self, body, state="CHANGES_REQUESTED", author="reviewer"):
        id = next(self.server.ids)
        self.reviews.append({"id": id, "state": state, "body": body, "user": {"login": author}})
        return id

    def check(self, name, summary="", log=None, conclusion="failure"):
        """A job of GitHub Actions on the current head. Without `log`, its log has expired."""
        check = {"id": next(self.server.ids), "name": name, "conclusion": conclusion}
        check |= {"app": {"slug": "github-actions"}, "output": {"title": None, "summary": summary}}
        self.server.checks.setdefault(self.head, []).append(check)
        self.server.logs[check["id"]] = log

    def status(self, context, description, state="failure"):
        """A commit status on the current head, as other CI services report."""
        status = {"context": context, "description": description, "state": state}
        self.server.statuses.setdefault(self.head, []).append(status)

    def _thread(self, comment):
        return next(t for t in self.threads if t["comments"][0]["fullDatabaseId"] == str(comment))


class GitHubServer:
    hostname = HOST

    def __init__(self, folder, handler=None):
        self.tokens, self.organisations = {TOKEN}, set()
        self.forbidden = set()
        """The last parts of the paths that the token may not read."""
        self.folder, self.pulls, self.parents = folder, [], {}
        self.checks, self.statuses, self.logs, self.issues = {}, {}, {}, {}
        self.ids = count(3_000_000_001)  # as on GitHub, too large for 32 bits
        self._git_env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), handler or GitHubHandler)
        self._http.github = self
        proxy = f"http://127.0.0.1:{self._http.server_port}"
        self.env = {"GH_HOST": HOST, "GH_TOKEN": TOKEN, "HTTP_PROXY": proxy, "http_proxy": proxy}
        self.env |= {"NO_PROXY": "127.0.0.1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0"}
        self.env |= {"HTTPS_PROXY": proxy, "DO_NOT_TRACK": "1"}

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    def host(self, project, name="acme/app", remote="origin", fork_of=None):
        """Creates the repository `name` from the project's current branch, and adds the remote."""
        project.git("clone", "-q", "--bare", "--single-branch", "--no-local", ".", self.path(name))
        self.git(name, "config", "http.receivepack", "true")
        self.parents[name] = fork_of
        project.env |= self.env
        project.git("remote", "add", remote, self.url(name))
        project.git("fetch", "-q", remote)

    def issue(self, title, body, author, editor=None, name="acme/app"):
        """Opens an issue, and returns its URL."""
        number = len(self.issues) + 1
        url = f"http://{HOST}/{name}/issues/{number}"
        people = {"author": {"login": author, "id": author}, "editor": editor and {"login": editor}}
        text = {"title": title, "body": body, "url": url, "number": number, "id": url}
        self.issues[name, number] = text | people
        return url

    def clone(self, project, folder, name="acme/app"):
        """A fresh clone with the runs' notes, if there are any. Returns its path."""
        project.git("clone", "-q", self.url(name), clone := project.folder / folder)
        project.git("fetch", "-q", "origin", "refs/notes/*:refs/notes/*", cwd=clone)
        return clone

    def url(self, name="acme/app"):
        return f"http://{self.hostname}/{name}.git"

    def path(self, name="acme/app"):
        return self.folder / f"{name}.git"

    def git(self, name, *args):
        command = ["git", "-C", self.path(name), *args]
        done = subprocess.run(command, env=self._git_env, capture_output=True, text=True)
        if done.returncode:
            raise Refused(done.stderr)
        return done.stdout.strip()

    def serve_git(self, method, url, headers, body):
        request = {"REQUEST_METHOD": method, "PATH_INFO": url.path, "QUERY_STRING": url.query}
        request |= {"GIT_PROJECT_ROOT": str(self.folder), "GIT_HTTP_EXPORT_ALL": "1"}
        request["CONTENT_TYPE"] = headers.get("Content-Type", "")
        request["HTTP_CONTENT_ENCODING"] = headers.get("Content-Encoding", "")
        env = self._git_env | request
        done = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(fields.pop("Status", "200")[:3]), fields, content

    def graphql(self, query, variables):
        name = f"{variables.get('owner')}/{variables.get('name') or variables.get('repo')}"
        if "createPullRequest" in query:
            if variables["input"]["headRefName"].partition(":")[0] in self.organisations:
                raise Refused("Head ref must be a branch")
            pull = self._create(variables["input"])
            return {"createPullRequest": {"pullRequest": {"id": pull.url, "url": pull.url}}}
        if name not in self.parents:
            raise Refused(f"Could not resolve to a Repository with the name '{name}'.")
        if re.search(r"\bissue(OrPullRequest)?\(", query):
            if not (issue := self.issues.get((name, variables["number"]))):
                raise Refused("Could not resolve to an issue with that number.")
            asked = {key: value for key, value in issue.items() if re.search(rf"\b{key}\b", query)}
            return {"repository": {"issue": asked}}
        if "reviewThreads" in query:
            threads = self._threads(self._pull(name, variables["number"]), query, variables)
            return {"repository": {"pullRequest": {"reviewThreads": threads}}}
        if "pullRequests(" in query:
            pulls = (p for p in self._open(name) if p.branch == variables["headRefName"])
            return {"repository": {"pullRequests": {"nodes": list(map(self._pull_node, pulls))}}}
        return {"repository": self._repository_node(name)}

    def _repository_node(self, name):
        owner, short = name.split("/")
        parent = self.parents[name]
        return {
            "id": name,
            "name": short,
            "owner": {"login": owner},
            "url": f"http://{HOST}/{name}",
            "isInOrganization": owner in self.organisations,
            "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": self.git(name, "symbolic-ref", "--short", "HEAD")},
            "parent": parent and self._repository_node(parent),
        }

    def _pull_node(self, pull):
        return {
            "number": pull.number,
            "url": pull.url,
            "state": "OPEN",
            "baseRefName": pull.base,
            "headRefName": pull.branch,
            "isCrossRepository": pull.head_repository != pull.repository,
            "headRepositoryOwner": {"login": pull.head_repository.split("/")[0]},
        }

    def _create(self, given, source=None):
        name, base = given["repositoryId"], given["baseRefName"]
        owner, _, branch = given["headRefName"].rpartition(":")
        forks = (n for n, parent in self.parents.items() if parent == name)
        source = source or next((fork for fork in forks if fork.startswith(f"{owner}/")), name)
        self.git(name, "rev-parse", "--verify", f"refs/heads/{base}")
        self.git(source, "rev-parse", "--verify", f"refs/heads/{branch}")
        text = given["title"], given["body"], given.get("draft", False)
        pull = HostedPull(self, name, len(self.pulls) + 1, source, branch, base, *text)
        if any((p.label, p.base) == (pull.label, base) for p in self._open(name)):
            raise Refused(f"A pull request already exists for {pull.label}.")
        self.pulls.append(pull)
        return pull

    def _threads(self, pull, query, variables):
        start, last = int(variables.get("endCursor") or 0), int(re.search(r"last: (\d+)", query)[1])
        end, nodes = start + PAGE_SIZE, []
        for thread in map(dict, pull.threads[start:end]):
            comments = thread.pop("comments")
            first = {"totalCount": len(comments), "nodes": comments[:1]}
            nodes.append(thread | {"first": first, "last": {"nodes": comments[-last:]}})
        page = {"hasNextPage": end < len(pull.threads), "endCursor": str(end)}
        return {"pageInfo": page, "nodes": nodes}

    def _open(self, name):
        return [pull for pull in self.pulls if (pull.repository, pull.state) == (name, "open")]

    def _pull(self, name, number):
        for pull in self.pulls:
            if (pull.repository, pull.number) == (name, int(number)):
                return pull
        raise Refused("Not Found")

    def rest(self, method, path, query, body):
        """The answer, and the field of it that holds a list to divide into pages, if one does."""
        match method, *path.strip("/").split("/"):
            case "GET", "user":
                return {"login": VIEWER}, None
            case "GET", "repos", owner, name, "pulls":
                pulls = (p for p in self._open(f"{owner}/{name}") if p.label == query["head"])
                return [pull.as_json() for pull in pulls], None
            case "POST", "repos", owner, name, "pulls":
                given = json.loads(body)
                refs = {"baseRefName": given["base"], "headRefName": given["head"]}
                given |= refs | {"repositoryId": f"{owner}/{name}"}
                return self._create(given, given["head_repo"]).as_json(), None
            case "GET" | "PATCH", "repos", owner, name, "pulls", number:
                pull = self._pull(f"{owner}/{name}", number)
                vars(pull).update(json.loads(body or "{}"))
                return pull.as_json(), None
            case "GET", "repos", owner, name, "pulls", number, "reviews":
                return self._pull(f"{owner}/{name}", number).reviews, None
            case "GET", "repos", _, _, "commits", commit, "check-runs":
                return self.checks.get(commit, []), "check_runs"
            case "GET", "repos", _, _, "commits", commit, "status":
                return self.statuses.get(commit, []), "statuses"
            case "GET", "repos", _, _, "actions", "runs":
                return [{"id": query["head_sha"]}], "workflow_runs"
            case "GET", "repos", _, _, "actions", "runs", commit, "jobs":
                return self.checks.get(commit, []), "jobs"
            case "GET", "repos", _, _, "actions", "jobs", job, "logs" if self.logs.get(int(job)):
                return self.logs[int(job)], None
        raise Refused("Not Found")


class GitHubHandler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        github, url, body = self.server.github, urlsplit(self.path), self._body()
        if url.hostname == HOST:
            return self._send(*github.serve_git(self.command, url, self.headers, body))
        if url.hostname != f"api.{HOST}":
            return self._json(502, {"message": "This proxy forwards nothing"})
        if self.headers.get("Authorization", "").removeprefix("token ") not in github.tokens:
            return self._json(401, {"message": "Bad credentials"})
        if url.path.rpartition("/")[2] in github.forbidden:
            return self._json(403, {"message": "Resource not accessible by personal access token"})
        try:
            if url.path != "/graphql":
                return self._rest(url, body)
            asked = json.loads(body)
            self._json(200, {"data": github.graphql(asked["query"], asked.get("variables") or {})})
        except Refused as error:
            said = {"message": str(error)}
            self._json(*((200, {"errors": [said]}) if url.path == "/graphql" else (404, said)))

    do_POST = do_PATCH = do_GET

    def _rest(self, url, body):
        query, headers = dict(parse_qsl(url.query)), {}
        answer, under = self.server.github.rest(self.command, url.path, query, body)
        if isinstance(answer, str):
            return self._send(200, {"Content-Type": "text/plain"}, answer.encode())
        if isinstance(answer, list):
            end = (page := int(query.get("page", 1))) * PAGE_SIZE
            if end < len(answer):
                following = url._replace(query=urlencode(query | {"page": page + 1}))
                headers["Link"] = f'<{following.geturl()}>; rel="next"'
            answer = answer[end - PAGE_SIZE : end]
        return self._json(200, {under: answer} if under else answer, headers)

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _json(self, status, value, headers=None):
        headers = {"Content-Type": "application/json"} | (headers or {})
        self._send(status, headers, json.dumps(value).encode())

    def _send(self, status, headers, content):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
