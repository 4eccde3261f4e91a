"""Codex, through the openai-codex SDK and the program that it bundles."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sdd.backends.base import Backend, Options


def create(options: "Options") -> "Backend":
    # Not at the top: `vet` starts once for each tool call, and must not wait for the SDK.
    from sdd.backends.codex.backend import CodexBackend

    return CodexBackend(options)


def find_login(options: "Options") -> str | None:
    from sdd.backends.codex import login

    return login.find_login(options)
