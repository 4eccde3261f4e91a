"""The part of the user's Claude Code settings that is needed to log in."""

import os
import sys
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sdd.domain.errors import UsageError
from sdd.system.environment import ANTHROPIC_KEYS, first_set

VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
)
_CLAUDE_CLOUDS = tuple(f"CLAUDE_CODE_USE_{cloud}" for cloud in ("BEDROCK", "VERTEX", "FOUNDRY"))


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


class Login(BaseModel):
    """Claude Code loads settings.json whole or not at all, and sdd wants only this of it."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    env: dict[str, str | bool] = Field({}, exclude=True)
    api_key_helper: str | None = Field(None, alias="apiKeyHelper")
    aws_auth_refresh: str | None = Field(None, alias="awsAuthRefresh")
    aws_credential_export: str | None = Field(None, alias="awsCredentialExport")
    gcp_auth_refresh: str | None = Field(None, alias="gcpAuthRefresh")

    @classmethod
    def read(cls) -> "Login":
        path = config_folder() / "settings.json"
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig", "replace").strip() or "{}")
        except FileNotFoundError:
            return cls.model_validate({})
        except ValidationError as error:
            raise UsageError(f"cannot use {path}: {error.errors()[0]['msg']}") from error

    def environment(self) -> dict[str, str]:
        return {
            name: value if isinstance(value, str) else str(value).lower()
            for name, value in self.env.items()
        }

    def is_on_cloud(self) -> bool:
        return bool(first_set({**os.environ, **self.environment()}, *_CLAUDE_CLOUDS))


def find_login() -> str | None:
    login, stored = Login.read(), config_folder() / ".credentials.json"
    env = {**os.environ, **login.environment()}
    if login.is_on_cloud():
        return None
    if variable := first_set(env, *ANTHROPIC_KEYS, "CLAUDE_CODE_OAUTH_TOKEN"):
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
