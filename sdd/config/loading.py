"""Settings: a flag, then a variable, then the repository's config, the user's, and the default."""

import os
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin

from platformdirs import user_config_path
from pydantic import ValidationError

from sdd.config.flags import Flag
from sdd.config.rule_files import RuleFiles
from sdd.config.settings import Applies, Config, RoleConfig, settings_that
from sdd.config.toml_file import read_toml
from sdd.domain.errors import UsageError

_KEYS = [field.alias or name for name, field in Config.model_fields.items()]
_KEY_OF_FLAG = {
    option.lstrip("-").replace("-", "_"): field.alias or name
    for name, field in Config.model_fields.items()
    for flag in field.metadata
    if isinstance(flag, Flag)
    for option in flag.names
}
COMMAND_LINE = "the command line"


def config_files(root: Path) -> tuple[Path, Path]:
    """The user's, then the repository's."""
    return user_config_path("sdd") / "config.toml", root / ".smartpowers" / "config.toml"


def load_config(
    root: Path,
    flags: Mapping[str, Any] | None = None,
    pej: bool = False,
    flags_origin: str = COMMAND_LINE,
) -> Config:
    """`flags` are the options of a command or the keywords of a call. None means not given."""
    flags, merged = dict(flags or {}), dict[str, Any]()
    backend = flags.pop("backend") if hasattr(flags.get("backend"), "run") else None
    # Not by path, which changes when the repository is moved.
    source, checks = (
        dict(zip(map(str, config_files(root)), ("user", "repository"), strict=True)),
        {},
    )
    for origin, layer in _layers(root, flags, pej):
        # One by one, so that the message can say where to look.
        _require_valid(flags_origin if origin == COMMAND_LINE else origin, layer)
        merged = _merge(merged, layer)
        if "checks" in layer:
            checks[source.get(origin, origin)] = Config.model_validate(layer).checks
    config = Config.model_validate(merged)
    config.checks_by_source.update(checks)
    return config.with_backend_object(backend) if backend else config


def require_known(names: Iterable[str], origin: str) -> None:
    _require_valid(origin, {name: None for name in names if name not in _KEYS})


def _layers(
    root: Path, flags: Mapping[str, Any], pej: bool
) -> Iterator[tuple[str, dict[str, Any]]]:
    rules = RuleFiles(root)
    for path in config_files(root):
        if (users := rules.users_version(path)).exists():
            yield str(path), read_toml(users)
    variables = [
        (f"PEJ_{key.upper()}", key) for key in settings_that(Applies.AS_PEJ_VARIABLE) if pej
    ]
    variables += [("SDD_CHECK", "checks")]
    variables += [(f"SDD_{key.upper()}", key) for key in _KEYS if not _is_table(key)]
    for name, key in variables:
        if value := os.environ.get(name):
            yield f"the variable {name}", {key: value}
    yield COMMAND_LINE, {k: v for k, v in flags.items() if v is not None and v != ()}


def _is_table(key: str) -> bool:
    kind = key in Config.model_fields and Config.model_fields[key].annotation
    return get_origin(kind) is dict or RoleConfig in get_args(kind)


def _require_valid(origin: str, layer: dict[str, Any]) -> None:
    try:
        Config.model_validate(layer)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
        if fault["type"] != "extra_forbidden":
            said = f"{fault['msg']}, not {fault['input']!r:.200}"
            raise UsageError(f"bad value for `{key}` in {origin}: {said}") from error
        similar = get_close_matches(str(fault["loc"][-1]), [*_KEYS, *_KEY_OF_FLAG], n=1)
        remedy = "remove it"
        if similar:
            meant = _KEY_OF_FLAG.get(similar[0], similar[0])
            misplaced = meant == fault["loc"][-1]
            remedy = "move it above the first [table]" if misplaced else f"did you mean `{meant}`?"
        raise UsageError(f"unknown key `{key}` in {origin}; {remedy}") from error


def _merge(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    tables = {key for key in lower.keys() & upper.keys() if isinstance(upper[key], dict)}
    return lower | upper | {key: _merge(lower[key], upper[key]) for key in tables}
