"""Which settings a client decides for every worker. The rest are each machine's own."""

from sdd.domain.model import digest
from sdd.effects.config import Config

_CLIENTS = frozenset(
    {
        *("model", "effort", "max_tier", "models", "roles", "keep", "test_paths"),
        *("budget", "prices", "max_turns", "max_wait"),
        *("dispatch_timeout", "check_timeout", "command_timeout"),
    }
)
_CLIENTS_IF_SET = frozenset({"backend"})


def for_workers(config: Config) -> str:
    return config.model_dump_json(include={*_CLIENTS, *_CLIENTS_IF_SET & config.model_fields_set})


def choices_of(config: Config) -> str:
    return digest(config.terms.model_dump_json(), for_workers(config))


def adopt(own: Config, settings: str) -> Config:
    sent = Config.model_validate_json(settings)
    names = sent.model_fields_set & (_CLIENTS | _CLIENTS_IF_SET)
    return own.model_copy(update={name: getattr(sent, name) for name in names})
