"""Runs the steps of action.yml as GitHub's runner would, each job on a new machine."""

import base64
import re
import subprocess
import sys
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import yaml

from tests.support.github_server import HOST, TOKEN, GitHubServer
from tests.support.project import TIMEOUT
from tests.support.warm import RULE_CACHE

ROOT = Path(__file__).parents[3]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PASSPHRASE = "the $(secret) phrase"


class GuardedGitHub(GitHubServer):
    """A push needs a token, and has no file over the limit."""

    def host(self, project, name="acme/app", *args, **options):
        super().host(project, name, *args, **options)
        sizes = "git cat-file --batch-all-objects --batch-check='%(objectsize)'"
        hook = self.path(name) / "hooks" / "pre-receive"
        hook.write_text(f"#!/bin/sh\ntest $({sizes} | sort -n | tail -1) -le {100 * 2**20}\n")
        hook.chmod(0o755)

    def serve_git(self, method, url, headers, body):
        logins = (base64.b64encode(f"x-access-token:{token}".encode()) for token in self.tokens)
        may_push = headers.get("Authorization") in [f"Basic {login.decode()}" for login in logins]
        if "receive-pack" in url.geturl() and not may_push:
            return 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
        return super().serve_git(method, url, headers, body)


@dataclass
class Job:
    folder: Path
    env: dict
    inputs: dict
    codes: dict = field(default_factory=dict)
    log: str = ""

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in self.read("GITHUB_OUTPUT").splitlines())

    def read(self, variable):
        return Path(self.env[variable]).read_text()

    def start(self, id):
        step = next(step for step in ACTION["runs"]["steps"] if step["id"] == id)
        given = {
            name: self.inputs[re.fullmatch(r"\$\{\{ inputs\.(\w+) }}", value)[1]]
            for name, value in step.get("env", {}).items()
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        argv = ["bash", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.Popen(argv, cwd=self.folder, env=self.env | given, **pipes)

    def step(self, id, process=None):
        with process or self.start(id) as process:
            self.log += process.communicate(timeout=TIMEOUT)[0]
        assert "Traceback" not in self.log, self.log
        self.codes[id] = process.returncode
        return process.returncode

    def run(self, *codes):
        """Expects these exit codes of the steps that follow the installation."""
        if self.step("restore") == 0:
            self.step("run")
            self.step("finish")
        assert tuple(self.codes.values()) == (codes or (0, 0, 0)), self.log
        return self


class Workflow:
    def __init__(self, project, github):
        self.project, self.github, self._numbers = project, github, count()
        github.host(project)

    def job(self, env=None, **inputs):
        machine = self.project.folder / f"machine-{next(self._numbers)}"
        for name in ("home", "temp"):
            (machine / name).mkdir(parents=True)
        (machine / "temp" / "sdd").symlink_to(sys.prefix)
        self.project.git("clone", "-q", "--depth=1", self.github.url(), machine / "work")
        own = {"HOME": machine / "home", "RUNNER_TEMP": machine / "temp"} | RULE_CACHE
        own |= {"GITHUB_ACTION_PATH": ROOT, "GITHUB_SERVER_URL": f"http://{HOST}"}
        for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
            own[name] = machine / "temp" / name
            own[name].touch()
        shared = {k: v for k, v in self.project.env.items() if k not in ("GH_TOKEN", "GH_HOST")}
        given = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
        given |= {"plan": "PLAN.md", "budget": "5", "passphrase": PASSPHRASE, "token": TOKEN}
        own = {name: str(value) for name, value in own.items()}
        return Job(machine / "work", shared | own | (env or {}), given | inputs)
