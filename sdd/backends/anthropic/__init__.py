"""A coding agent on the Messages API: sdd holds the conversation and runs the tools."""

import os

from sdd.backends.anthropic.loop import AnthropicBackend
from sdd.backends.base import Backend, Options
from sdd.system.environment import ANTHROPIC_KEYS, first_set


def create(options: Options) -> Backend:
    return AnthropicBackend(options)


def find_login(options: Options) -> str | None:
    if options.provider != "anthropic":
        return None
    return first_set(os.environ, *ANTHROPIC_KEYS) or "the SDK's stored credentials"
