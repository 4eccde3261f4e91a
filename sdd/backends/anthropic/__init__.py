"""The built-in agent on the Messages API."""

import os
from functools import partial

from sdd.backends.anthropic.clients import Client, client_for
from sdd.backends.anthropic.model import connect
from sdd.backends.base import Backend, Options
from sdd.backends.direct.loop import DirectBackend
from sdd.backends.model_lists import ModelList, require_usable_proxy
from sdd.backends.table import DEFAULT_MODELS
from sdd.system.environment import ANTHROPIC_KEYS, first_set


def create(options: Options) -> Backend:
    require_usable_proxy()
    client = client_for(options.provider)  # fails early if credentials are missing
    is_on_cloud = options.provider != "anthropic"
    lists = {} if is_on_cloud else _lists(client, options)  # the clouds have none
    connecting = partial(connect, options.provider)
    return DirectBackend("anthropic", options, connecting, lists, is_on_cloud)


def find_login(options: Options) -> str | None:
    if options.provider != "anthropic":
        return None
    return first_set(os.environ, *ANTHROPIC_KEYS) or "the SDK's stored credentials"


def _lists(client: Client, options: Options) -> dict[str, ModelList]:
    models = options.models_in_use.get("anthropic", ())
    is_usual = len(models) == 1 or set(models) <= set(DEFAULT_MODELS["anthropic"].values())
    if is_usual and len(options.models_in_use) == 1:
        return {}  # the run's first call tries the key, and no later role has a wrong name
    headers = {name: text for name, text in client.default_headers.items() if isinstance(text, str)}
    return dict.fromkeys(models, ModelList(str(client.base_url), "v1/models?limit=1000", headers))
