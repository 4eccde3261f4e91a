"""Claude Code, through claude-agent-sdk and the program that it bundles."""

from sdd.backends.base import Backend, Options
from sdd.backends.claude import login
from sdd.backends.claude.backend import ClaudeBackend


def create(options: Options) -> Backend:
    return ClaudeBackend(options)


def find_login(options: Options) -> str | None:
    return login.find_login()
