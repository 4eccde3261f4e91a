"""Settings: a flag, then a variable, then the repository's config, the user's, and the default."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any, get_args, get_origin

from platformdirs import user_config_path
from pydantic import ValidationError

from sdd.config import trust
from sdd.config.bad_values import bad_value
from sdd.config.flags import Flag
from sdd.config.rule_files import CONFIG, RuleFiles
from sdd.config.settings import FIELD_OF_KEY, Applies, Config, settings_that
from sdd.config.toml_file import read_toml
from sdd.config.values import RoleConfig
from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit

_KEY_OF_FLAG = {
    option.lstrip("-").replace("-", "_"): field.alias or name
    for name, field in Config.model_fields.items()
    for flag in field.metadata
    if isinstance(flag, Flag)
    for option in flag.names
}
COMMAND_LINE = "the command line"
FILES = ("user", "repository")


def config_files(root: Path) -> tuple[Path, Path]:
    """The user's, then the repository's."""
    return user_config_path("sdd") / "config.toml", root / CONFIG


def load_config(
    root: Path,
    flags: Mapping[str, Any] | None = None,
    pej: bool = False,
    flags_origin: str = COMMAND_LINE,
    rules_at: Commit | None = None,
) -> Config:
    """`flags` are the options of a command or the keywords of a call. None means not given.

    Raises Untrusted if the repository's config needs the user's consent.
    """
    given = {key: value for key, value in (flags or {}).items() if value not in (None, ())}
    backend = given.pop("backend") if hasattr(given.get("backend"), "run") else None
    files, variables = _files(root, rules_at), dict(_variables(pej))
    sources = files | variables | {COMMAND_LINE: _valid(flags_origin, given)}
    replaced = {key for table in (*variables.values(), given) for key in table if not is_table(key)}
    if not (request := _request(root, files, rules_at, replaced)).is_granted():
        raise trust.Untrusted(request)
    config = Config.model_validate(reduce(_merge, sources.values()))
    config = config.with_provenance(sources=sources, rules_at=rules_at)
    return config.with_backend_object(backend) if backend else config


def trust_request(root: Path) -> trust.Request:
    return _request(root, _files(root, None), None, ())


def require_known(names: Iterable[str], origin: str) -> None:
    _valid(origin, {name: None for name in names if name not in FIELD_OF_KEY})


def _files(root: Path, rules_at: Commit | None) -> dict[str, dict[str, Any]]:
    """Not by path, which changes when the repository is moved."""
    rules, tables = RuleFiles(root, rules_at), {}
    for source, path in zip(FILES, config_files(root), strict=True):
        if (users := rules.users_version(path)).exists():
            tables[source] = _valid(str(path), read_toml(users))
    return tables


def _request(
    root: Path, files: dict[str, dict[str, Any]], rules_at: Commit | None, replaced: Collection[str]
) -> trust.Request:
    """A key that a flag or a variable has `replaced` does nothing, so it needs no trust."""
    users, repositorys = (files.get(source, {}) for source in FILES)
    table = {key: value for key, value in repositorys.items() if key not in replaced}
    source = f"{root / CONFIG} at {rules_at[:7]}" if rules_at else str(root / CONFIG)
    request = trust.Request.of(source, root, table, Config.model_validate(users))
    if request.settings and trust.is_untracked(root, CONFIG, rules_at):
        return replace(request, settings={})
    return request


def _variables(pej: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    names = [(f"PEJ_{key.upper()}", key) for key in settings_that(Applies.AS_PEJ_VARIABLE) if pej]
    names += [("SDD_CHECK", "checks")]
    names += [(f"SDD_{key.upper()}", key) for key in FIELD_OF_KEY if not is_table(key)]
    for name, key in names:
        if value := os.environ.get(name):
            yield f"the variable {name}", _valid(f"the variable {name}", {key: value})


def is_table(key: str) -> bool:
    kind = key in Config.model_fields and Config.model_fields[key].annotation
    return get_origin(kind) is dict or RoleConfig in get_args(kind)


def _valid(origin: str, layer: dict[str, Any]) -> dict[str, Any]:
    """Each source is validated alone, so that the message can say where to look."""
    try:
        Config.model_validate(layer)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
        if fault["type"] != "extra_forbidden":
            raise UsageError(bad_value(fault, origin)) from error
        similar = get_close_matches(str(fault["loc"][-1]), [*FIELD_OF_KEY, *_KEY_OF_FLAG], n=1)
        remedy = "remove it"
        if similar:
            meant = _KEY_OF_FLAG.get(similar[0], similar[0])
            misplaced = meant == fault["loc"][-1]
            remedy = "move it above the first [table]" if misplaced else f"did you mean `{meant}`?"
        raise UsageError(f"unknown key `{key}` in {origin}; {remedy}") from error
    return layer


def _merge(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    tables = {key for key in lower.keys() & upper.keys() if isinstance(upper[key], dict)}
    return lower | upper | {key: _merge(lower[key], upper[key]) for key in tables}
