"""The environment of child processes."""

import os
import re
from collections.abc import Collection, Mapping

_PROVIDER_KEY = re.compile(
    r"ANTHROPIC_(\w+_)?(API_KEY|AUTH_TOKEN|CUSTOM_HEADERS)|CLAUDE_CODE_OAUTH_\w*TOKEN"
    r"|(OPENAI|AZURE_OPENAI|CODEX|OPENROUTER|GEMINI|TEMPORAL)_API_KEY|CODEX_ACCESS_TOKEN"
    r"|AWS_(BEARER_TOKEN_BEDROCK|SECRET_ACCESS_KEY|SESSION_TOKEN)|SDD_NOTIFY"
)
# Set by an agent or a git hook that started sdd. A child would take them for its own.
_OUTER_STATE = re.compile(r"GIT_\w+|CLAUDE\w*|CODEX_\w+")
_USER_SETTINGS = re.compile(
    r"GIT_((AUTHOR|COMMITTER|SSL|LFS)_\w+|SSH\w*|ASKPASS|EXEC_PATH|ALLOW_PROTOCOL"
    r"|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+))"
    r"|CLAUDE_CONFIG_DIR|CLAUDE_CODE_(OAUTH|USE|SKIP|DISABLE|CLIENT)_\w+"
    r"|CODEX_(HOME|API_KEY|ACCESS_TOKEN|CA_CERTIFICATE)"
)
ANTHROPIC_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")


def is_provider_key(name: str) -> bool:
    return _PROVIDER_KEY.fullmatch(name) is not None


def first_set(env: Mapping[str, str], *names: str) -> str | None:
    return next((name for name in names if env.get(name, "").strip()), None)


def child_environment(keep: Collection[str] = ()) -> dict[str, str]:
    """sdd's environment less provider keys and an outer tool's state; `keep` names exceptions."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in keep or not (is_provider_key(name) or _is_outer_state(name))
    }
    return inherited | {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true"}


def agent_environment(keep: Collection[str] = ()) -> dict[str, str]:
    """As `child_environment`, with a mark that tells an agent's reflog entries from the user's."""
    return child_environment(keep) | {"GIT_REFLOG_ACTION": AGENT_REFLOG_MARK}


AGENT_REFLOG_MARK = "sdd-agent"


def _is_outer_state(name: str) -> bool:
    return bool(_OUTER_STATE.fullmatch(name)) and not _USER_SETTINGS.fullmatch(name)
