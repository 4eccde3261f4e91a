"""Which login a backend would use, judged from variables and files. No provider is asked."""

import os
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import assert_never

from sdd.backends.base import Options
from sdd.backends.table import BackendName
from sdd.domain.errors import UsageError
from sdd.system.environment import agent_environment

_ANTHROPIC_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_CLAUDE_CLOUDS = tuple(f"CLAUDE_CODE_USE_{cloud}" for cloud in ("BEDROCK", "VERTEX", "FOUNDRY"))


def find_login(name: BackendName, options: Options) -> str | None:
    """For a backend that has loaded. None if only a request can tell; raises if there is none."""
    match name:
        case "anthropic" if options.provider == "anthropic":
            return _first_set(os.environ, *_ANTHROPIC_KEYS) or "the SDK's stored credentials"
        case "anthropic":
            return None
        case "claude":
            return _claude()
        case "codex":
            return _codex(options)
        case "command":
            return "whatever the agent command uses"
        case _:
            assert_never(name)


def _claude() -> str | None:
    from sdd.backends.claude.login import Login, config_folder

    login, stored = Login.read(), config_folder() / ".credentials.json"
    env = {**os.environ, **login.environment()}
    if _first_set(env, *_CLAUDE_CLOUDS):
        return None
    if variable := _first_set(env, *_ANTHROPIC_KEYS, "CLAUDE_CODE_OAUTH_TOKEN"):
        return variable
    if login.api_key_helper:
        return "apiKeyHelper in Claude Code's settings"
    if stored.is_file():
        return str(stored)
    if sys.platform == "darwin":  # it may be in the keychain
        return None
    raise UsageError(
        "Claude Code is not logged in. Run `claude auth login`, or set ANTHROPIC_API_KEY."
    )


def _codex(options: Options) -> str | None:
    from sdd.backends.codex.settings import LOGIN_VARIABLES, UserConfig

    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    path, stored = home / "config.toml", home / "auth.json"
    try:
        written = tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
        user = UserConfig.model_validate(written)
    except ValueError as error:
        raise UsageError(f"Codex cannot use {path}: {error}. Fix it.") from error
    if variable := user.key_variable:
        if agent_environment((*LOGIN_VARIABLES, *options.pass_env)).get(variable):
            return variable
        raise UsageError(f"Codex's provider {user.model_provider} needs a key. Set {variable}.")
    if user.model_provider not in (None, "openai"):
        return None
    if variable := _first_set(os.environ, "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"):
        return variable
    if stored.is_file():
        return str(stored)
    if written.get("cli_auth_credentials_store") in ("keyring", "auto"):
        return None
    raise UsageError("Codex is not logged in. Run `codex login`, or set CODEX_API_KEY.")


def _first_set(env: Mapping[str, str], *names: str) -> str | None:
    return next((name for name in names if env.get(name, "").strip()), None)
