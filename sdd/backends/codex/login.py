"""Which login Codex would use, judged from variables and files."""

import os
import tomllib
from pathlib import Path

from sdd.backends.base import Options
from sdd.backends.codex.settings import LOGIN_VARIABLES, UserConfig
from sdd.domain.errors import UsageError
from sdd.system.environment import agent_environment, first_set


def find_login(options: Options) -> str | None:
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
    if variable := first_set(os.environ, "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"):
        return variable
    if stored.is_file():
        return str(stored)
    if written.get("cli_auth_credentials_store") in ("keyring", "auto"):
        return None
    raise UsageError("Codex is not logged in. Run `codex login`, or set CODEX_API_KEY.")
