"""Optional dependencies."""

from importlib.util import find_spec

from sdd.domain.errors import UsageError

_MODULES = {
    "bedrock": "boto3",
    "claude": "claude_agent_sdk",
    "codex": "openai_codex",
    "notify": "apprise",
    "temporal": "temporalio",
    "vertex": "google.auth",
}


def require_extra(extra: str) -> None:
    module = _MODULES[extra]
    # Looking for a submodule raises when its package is missing.
    if find_spec(module.partition(".")[0]) is None or find_spec(module) is None:
        raise UsageError(
            f"this needs sdd's [{extra}] extra. In a clone of sdd, run: "
            f"uv tool install --force '.[{extra}]' (or pip install '.[{extra}]')"
        )
