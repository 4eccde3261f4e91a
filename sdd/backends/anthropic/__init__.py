"""A coding agent on the Messages API: sdd holds the conversation and runs the tools."""

from sdd.backends.anthropic.loop import AnthropicBackend
from sdd.backends.base import Backend, Options


def create(options: Options) -> Backend:
    return AnthropicBackend(options)
