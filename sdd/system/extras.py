"""Optional dependencies."""

from importlib.util import find_spec

from sdd.domain.errors import UsageError

_MODULES = {
    "bedrock": "boto3",
    "browser": "playwright",
    "notify": "apprise",
    "temporal": "temporalio",
    "vertex": "google.auth",
}


def require_extra(extra: str, module: str | None = None) -> None:
    """Raises UsageError unless the extra is installed. Backends pass the `module` to look for."""
    module = module or _MODULES[extra]
    # Looking for a submodule raises when its package is missing.
    if find_spec(module.partition(".")[0]) is None or find_spec(module) is None:
        raise UsageError(
            f"this needs sdd's [{extra}] extra. In a clone of sdd, run: "
            f"uv tool install --force '.[{extra}]' (or pip install '.[{extra}]'). "
            "With uv, list any other extras that you use too, separated by commas."
        )
