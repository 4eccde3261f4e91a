"""Scripts for the Messages server, and a way to run one dispatch against it without the CLI."""

import asyncio
import os

import pytest

from sdd.backends.base import Options, Request
from sdd.backends.table import load_backend
from sdd.domain.roles import schema
from sdd.system.rights import WRITER
from tests.support.messages_server import MessagesServer, Reply, tool

DONE = {"status": "DONE", "summary": "Did it."}


def submit(result=DONE):
    return Reply(tool("submit_result", **result))


def bash(command):
    return tool("bash", command=command)


def in_turn(*answers):
    """Gives these answers in order, and then submits."""
    left = iter(answers)
    return lambda call: next(left, submit())


class Bench:
    def __init__(self, project, server):
        self.project, self.server, self.events = project, server, []
        self.state = project.folder / "state"

    def backend(self, **options):
        return load_backend("anthropic", Options(self.state, **options))

    def request(self, **changes):
        usual = {"role": "implementer", "tier": "sonnet", "model": "claude-sonnet-5-6"}
        usual |= {"prompt": "Do it.", "schema": schema("implementer"), "rights": WRITER}
        return Request(**usual | {"checkout": self.project.repo} | changes)

    def run(self, *answers, backend=None, emit=None, **changes):
        self.server.script = in_turn(*answers)
        work = (backend or self.backend()).run(self.request(**changes), emit or self.events.append)
        return asyncio.run(work)

    def results(self, *calls, **changes):
        """What the tools answer to these calls."""
        self.run(Reply(*calls), **changes)
        return self.server.calls[-1].results

    def emitted(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@pytest.fixture
def bench(project, monkeypatch):
    """The process has only the project's environment, and a dummy key for a loopback server."""
    project.commit({"README.md": "first\nsecond\nthird\n"})
    with MessagesServer(in_turn()) as server:
        for name in [name for name in os.environ if not name.startswith("PYTEST")]:
            monkeypatch.delenv(name)
        for name, value in (project.env | server.env).items():
            monkeypatch.setenv(name, value)
        yield Bench(project, server)
