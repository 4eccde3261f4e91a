"""A real git repository with a fresh home, in which tests run the installed `sdd`."""

import json
import os
import shlex
import subprocess
import sys
import time
import tomllib
from contextlib import suppress
from pathlib import Path

from tests.support.warm import RULE_CACHE

SDD = str(Path(sys.executable).with_name("sdd"))
AGENT = str(Path(__file__).with_name("agent.py"))
TIMEOUT = 240
USERS_REPO = '"$HOME"/../repo'
KILL_SDD = f'kill -9 $(cut -d" " -f1 {USERS_REPO}/.git/sdd/runs/*/holder)'
MATCHED = ("role", "task", "round", "question", "tier", "resume")


def plan_text(tasks=2, head=""):
    body = (f"### Task {n}: Step number {n}\n\nDo thing {n}.\n\n" for n in range(1, tasks + 1))
    return f"# A plan\n\n{head}\n\n{''.join(body)}"


def finding(text, severity="important", **more):
    return {"severity": severity, "text": text, **more}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited condition never came true"
        time.sleep(0.02)
    return value


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


class Project:
    warm = None
    """A `WarmStarter` under pytest. Benchmarks start every command cold."""

    program = SDD
    """A benchmark may time another release."""

    timeout = TIMEOUT

    wrapper = ()
    """A command to start sdd through."""

    def __init__(self, folder, name="repo"):
        self.folder = folder
        self.repo, self.home, self.agent = folder / name, folder / "home", folder / "agent"
        for path in (self.repo, self.home, self.agent):
            path.mkdir(parents=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        self.env = {
            "PATH": f"{Path(SDD).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            **RULE_CACHE,
            "GIT_CONFIG_NOSYSTEM": "1",
            "SDD_BACKEND": "command",
            "SDD_SANDBOX": "off",  # the `sandboxed` fixture turns it on
            "SDD_AGENT_COMMAND": shlex.join([sys.executable, "-IS", AGENT, str(self.agent)]),
        }
        if refs := os.environ.get("GIT_DEFAULT_REF_FORMAT"):  # .ci/run tries reftable too
            self.env["GIT_DEFAULT_REF_FORMAT"] = refs
        self._rules, self._rules_made = [], 0
        self.forget_rules()
        self.git("init", "-q", "-b", "main")

    def git(self, *args, cwd=None):
        done = subprocess.run(
            ["git", *args], cwd=cwd or self.repo, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, name, text):
        path = self.repo / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def commit(self, files, message="A commit by the user"):
        for name, text in files.items():
            self.write(name, text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def plan(self, tasks=2, head=""):
        return self.commit({"PLAN.md": plan_text(tasks, head)})

    def configure(self, toml):
        self.commit({".smartpowers/config.toml": toml})
        self.trust()

    def trust(self, repo=None):
        """Has the effect of `sdd trust` on every key, without a process."""
        from sdd.config.trust import Request

        repo = repo or self.repo
        with suppress(ValueError, TypeError, RecursionError):  # some configs are bad on purpose
            table = tomllib.loads((repo / ".smartpowers/config.toml").read_text("utf-8-sig"))
            Request("", repo / ".git", table).grant(self.home / ".local/share/sdd/trusted")

    def on(self, role, **rule):
        """Scripts the agent; the first rule that matches a request applies.

        Match by: task, round, question, tier, resume, prompt_has; `times` limits the uses.
        Act by: sh (run in the checkout, with $TASK and $ROUND), result (merged over a clean one),
        addressed, decide (merged over each decision), token, usage, reply, stdout with exit.
        """
        rule["role"] = role
        when = {key: rule.pop(key) for key in MATCHED if key in rule}
        self._rules_made += 1
        self._rules.append(rule | {"when": when, "id": self._rules_made})
        (self.agent / "script.json").write_text(json.dumps(self._rules))

    def forget_rules(self):
        self._rules = []
        (self.agent / "script.json").write_text("[]")

    def start(self, *args, env=None, cwd=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*self.wrapper, self.program, *map(str, args)],
            cwd=cwd or self.repo,
            env=self.env | (env or {}),
            text=True,
            **(pipes | options),
        )

    def sdd(self, *args, code=0, stdin="", env=None, cwd=None, **options):
        """Runs sdd, and expects that exit code (None: any) and no traceback."""
        env = self.env | (env or {})
        is_plain = not (options or self.wrapper or any(name.startswith("PYTHON") for name in env))
        if self.warm and is_plain:
            done = self.warm.run([SDD, *map(str, args)], cwd or self.repo, env, stdin, TIMEOUT)
        else:
            with self.start(*args, env=env, cwd=cwd, **options) as process:
                try:
                    output = process.communicate(stdin, timeout=self.timeout)
                finally:
                    process.kill()
            done = subprocess.CompletedProcess(args, process.returncode, *output)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert code in (None, done.returncode), f"{done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def run(self, *args, **options):
        return self.sdd("run", "PLAN.md", *args, **options)

    def status(self, plan="PLAN.md"):
        return json.loads(self.sdd("status", plan, "--json").stdout)

    def calls(self, role=None, **when):
        """The requests that the agent received, each with its `cwd` and `env`."""
        log = self.agent / "calls.jsonl"
        written = log.read_text().split("\n") if log.exists() else []
        lines = [line for line in written if line.endswith("\t")]
        when |= {"role": role} if role else {}
        return [
            call
            for call in map(json.loads, lines)
            if all(call[key] == value for key, value in when.items())
        ]

    def roles(self):
        return [call["role"] for call in self.calls()]

    def workspace(self, name="PLAN"):
        return self.repo / ".smartpowers" / "sdd" / name

    def ledger(self, name="PLAN"):
        """The lines of progress.md, without the blank ones."""
        return list(filter(None, (self.workspace(name) / "progress.md").read_text().splitlines()))

    def lines(self, start, name="PLAN"):
        return [line for line in self.ledger(name) if line.startswith(start)]

    def journal(self, name="PLAN"):
        return self.repo / ".git" / "sdd" / "runs" / name / "journal.jsonl"

    def state(self, name="PLAN"):
        from sdd.domain.state import State
        from sdd.store.journal import read_journal

        state = State()
        for entry in read_journal(self.journal(name)).entries:
            state.apply(entry.fact)
        return state

    def files(self, ref="sdd/PLAN"):
        return self.git("ls-tree", "-r", "--name-only", ref).splitlines()
