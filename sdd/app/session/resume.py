"""A run keeps its settings across resumes, until the user names others.

They are stored in the run's folder and not in its journal, so no note publishes or supplies them.
"""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from sdd.app.caller import Warn
from sdd.backends.table import OBJECT
from sdd.config.loading import COMMAND_LINE, FILES, is_table
from sdd.config.settings import FIELD_OF_KEY, Applies, Config, is_free, settings_that
from sdd.domain.errors import UsageError
from sdd.domain.facts import Configured
from sdd.domain.frozen import digest
from sdd.store.run import LockedRun, Run
from sdd.system.files import write_atomically
from sdd.system.secrets import mask, mask_data

_FILE = "settings.json"


@dataclass(frozen=True)
class _Kept:
    values: dict[str, Any] = field(default_factory=dict)
    said: dict[str, dict[str, str]] = field(default_factory=dict)
    """By file or variable, a digest of each value that it gave. An edit shows against it."""
    in_queue: bool = False
    """The budget is that of a whole queue."""

    def is_replaced(self, key: str, config: Config) -> bool:
        """Whether the user has named something else for `key` since."""
        sources, now = config.provenance.sources, _said(config)
        naming = [source for source, table in sources.items() if key in table]
        for source in naming if is_table(key) else naming[-1:]:
            if source == COMMAND_LINE or now[source][key] != self.said.get(source, {}).get(key):
                return True
        # Deleting a line is an edit too. Checks stay, or their findings would close unmended.
        had = (source for source in FILES if key in self.said.get(source, {}))
        return key != "checks" and any(source in sources and source not in naming for source in had)


def with_kept_settings(config: Config, run: Run | None) -> Config:
    """`config`, with what `run` had for each setting that the user has not named anew."""
    if not (run and run.entries) or config.reset_settings:
        return config
    kept = _read(run, config)
    values = {key: value for key, value in kept.values.items() if not kept.is_replaced(key, config)}
    if config.backend_object or values.get("backend") == OBJECT:  # it lives in its program
        values.pop("backend", None)
        if "backend" not in config.model_fields_set and not run.state.finished:
            raise UsageError("this run used a backend object; pass it again, or name a backend")
    if config.provenance.queue_budget is not None:
        values.pop("budget", None)
    earlier = Config.model_validate(values)
    update = {name: getattr(earlier, name) for name in earlier.model_fields_set}
    differing = [k for k in values if update[FIELD_OF_KEY[k]] != getattr(config, FIELD_OF_KEY[k])]
    return config.model_copy(update=update).with_provenance(kept=tuple(differing))


def was_in_queue(run: Run, config: Config) -> bool:
    """Whether the run last shared a budget with other plans."""
    return _read(run, config).in_queue


def keep_settings(run: Run, config: Config) -> None:
    named = config.model_dump(by_alias=True, include=config.model_fields_set, warnings=False)
    if (queue_budget := config.provenance.queue_budget) is not None:
        named["budget"] = queue_budget
    values = {key: value for key, value in named.items() if _may_keep(key, value, config)}
    kept = _Kept(mask_data(values), _said(config), queue_budget is not None)
    write_atomically(run.paths.folder / _FILE, json.dumps(asdict(kept)), durable=True)


def note_settings(run: LockedRun, config: Config, warn: Warn) -> None:
    if kept := config.provenance.kept:
        warn(f"this run keeps its {', '.join(kept)}; name others, or add --reset-settings")
    keep_settings(run, config)
    now = Configured.model_validate(config, from_attributes=True)
    if now != run.state.configured:
        run.note_numbered("configured", now)


def _may_keep(key: str, value: object, config: Config) -> bool:
    """What widens the sandbox or sends data somewhere holds only while the user asks for it."""
    if FIELD_OF_KEY[key] in settings_that(Applies.ON_RESUMES):
        text = json.dumps(value)
        return mask(text) == text  # agents can read the run's folder
    return is_free(key, config, Config())


def _said(config: Config) -> dict[str, dict[str, str]]:
    return {
        source: {key: digest(value) for key, value in _validated(table).items()}
        for source, table in config.provenance.sources.items()
        if source != COMMAND_LINE
    }


def _validated(table: object) -> dict[str, Any]:
    return Config.model_validate(table).model_dump(by_alias=True, exclude_unset=True)


def _read(run: Run, config: Config) -> _Kept:
    if not (file := run.paths.folder / _FILE).exists():
        return _from_journal(run, config)
    try:
        kept = _Kept(**json.loads(file.read_bytes()))
        _validated({key: value for key, value in kept.values.items() if value != OBJECT})
    except (ValueError, TypeError) as error:
        raise UsageError(f"{file} is damaged; delete it and run this again") from error
    return kept


def _from_journal(run: Run, config: Config) -> _Kept:
    """Formats 1 to 4 record a few settings, and at most where the checks came from."""
    had, said = run.state.configured, _said(config)
    values = had.model_dump(exclude_defaults=True, exclude={"checks_by_source", "environment"})
    backends = {attempt.began.backend for attempt in run.state.usage.attempts}
    if len(backends) == 1:
        values["backend"] = backends.pop()
    if had.checks_by_source is None:
        values["checks"] = tuple(dict.fromkeys(had.checks + config.checks))
    else:
        for source, table in said.items():
            table["checks"] = digest(had.checks_by_source.get(source))
    return _Kept(values, said)
