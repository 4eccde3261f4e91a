"""The SDK's client for each provider. Each reads its usual variables."""

import os
from typing import TypeAlias

from anthropic import (
    AsyncAnthropic,
    AsyncAnthropicBedrock,
    AsyncAnthropicFoundry,
    AsyncAnthropicVertex,
)
from httpx2 import InvalidURL

from sdd.backends.direct.model import Server
from sdd.domain.errors import UsageError
from sdd.system.extras import require_extra
from sdd.system.secrets import mask

Client: TypeAlias = AsyncAnthropic | AsyncAnthropicBedrock | AsyncAnthropicVertex

_CLIENTS: dict[str, type[Client]] = {
    "anthropic": AsyncAnthropic,
    "bedrock": AsyncAnthropicBedrock,
    "vertex": AsyncAnthropicVertex,
    "foundry": AsyncAnthropicFoundry,
}
_ADVICE: dict[type[Client], str] = {
    AsyncAnthropic: "Set ANTHROPIC_API_KEY to a valid key, or choose another --backend",
    AsyncAnthropicBedrock: "Set AWS_REGION, and sign in to AWS or set AWS_BEARER_TOKEN_BEDROCK",
    AsyncAnthropicVertex: (
        "Set CLOUD_ML_REGION (global, us or eu) and ANTHROPIC_VERTEX_PROJECT_ID, and run: "
        "gcloud auth application-default login"
    ),
    AsyncAnthropicFoundry: "Set ANTHROPIC_FOUNDRY_API_KEY and ANTHROPIC_FOUNDRY_RESOURCE",
}


def client_for(provider: str) -> Client:
    """Creates the client without sending a request. Retries are left to `sdd.effects.agents`."""
    if provider in ("bedrock", "vertex"):
        require_extra(provider)
    client_class = _CLIENTS[provider]
    url_variable = (
        "ANTHROPIC_BASE_URL"
        if client_class is AsyncAnthropic
        else f"ANTHROPIC_{provider.upper()}_BASE_URL"
    )
    bad_url = UsageError(f"{url_variable} must be a URL that starts with http:// or https://")
    try:
        client = client_class(max_retries=0)
    except InvalidURL as error:
        raise bad_url from error
    except Exception as error:  # each provider's sign-in library has errors of its own
        cause = mask(str(error)).rstrip(".")
        raise UsageError(f"{provider} is not set up ({cause}). {_ADVICE[client_class]}") from error
    if client.base_url.scheme not in ("http", "https") or not client.base_url.host:
        raise bad_url
    if client_class is AsyncAnthropic and client.base_url.path.endswith("/v1/"):
        raise UsageError(f"{url_variable} must not end in /v1, which is added to it")
    if isinstance(client, AsyncAnthropic):
        _strip_and_check_key(client)
        if client_class is AsyncAnthropic and (client.api_key or client.auth_token):
            return client.with_options(default_headers=_headers_for_key(client))
    return client


def _headers_for_key(client: AsyncAnthropic) -> dict[str, str]:
    headers = {}
    if client.api_key and client.base_url.host != "api.anthropic.com":
        # The SDK sends only a bearer token, which some ignore.
        headers["X-Api-Key"] = client.api_key
    # A key for several workspaces must name one. The SDK reads this variable only for its profiles.
    if workspace := os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip():
        if not (workspace.isascii() and workspace.isprintable()):
            raise UsageError("ANTHROPIC_WORKSPACE_ID holds a stray character")
        headers["anthropic-workspace-id"] = workspace
    return headers


def _strip_and_check_key(client: AsyncAnthropic) -> None:
    # A key read from a file often ends in a newline.
    client.api_key = (client.api_key or "").strip() or None
    client.auth_token = (client.auth_token or "").strip() or None
    key = client.api_key or client.auth_token
    if key is None and client.credentials is None:
        raise UsageError(f"no API key. {_ADVICE[type(client)]}")
    if key and not (key.isascii() and key.isprintable()):
        raise UsageError(f"the API key holds a stray character. {_ADVICE[type(client)]}")


def server_of(client: Client) -> Server:
    advice = ""
    if isinstance(client, AsyncAnthropicVertex) and client.region not in ("global", "us", "eu"):
        advice = f". The default models need CLOUD_ML_REGION=global, us or eu, not {client.region}"
    return Server("anthropic", client.base_url.netloc.decode(), _ADVICE[type(client)], advice)


def signs_in_late(client: Client) -> bool:
    """Whether credentials are looked up per request, by a library that raises its own errors."""
    return isinstance(client, AsyncAnthropicBedrock | AsyncAnthropicVertex)


def model_id(client: Client, model: str) -> str:
    """The provider's id for `model`. Bedrock needs an inference profile with a region prefix."""
    if isinstance(client, AsyncAnthropicBedrock) and model.startswith("claude-"):
        geography = client.aws_region.partition("-")[0]
        if geography in ("us", "eu"):
            return f"{geography}.anthropic.{model}"
    return model
