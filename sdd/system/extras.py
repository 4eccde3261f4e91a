"""Optional dependencies."""

from importlib.util import find_spec

from sdd.domain.errors import UsageError

_MODULES = {
    "claude": "claude_agent_sdk",
    "codex": "openai_codex",
    "notify": "apprise",
    "temporal": "temporalio",
}


def require_extra(extra: str) -> None:
    if find_spec(_MODULES[extra]) is None:
        raise UsageError(
            f"this needs sdd's [{extra}] extra. In a clone of sdd, run: "
            f"uv tool install --force '.[{extra}]' (or pip install '.[{extra}]')"
        )
