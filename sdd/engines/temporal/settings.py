"""Which settings a client decides for every worker. The rest are each machine's own."""

from sdd.config.settings import Applies, Config, settings_that
from sdd.domain.frozen import digest

_FROM_CLIENT = frozenset(settings_that(Applies.ON_WORKERS))
_FROM_CLIENT_IF_SET = frozenset(settings_that(Applies.ON_WORKERS_IF_SET))


def for_workers(config: Config) -> str:
    return config.model_dump_json(
        include={*_FROM_CLIENT, *_FROM_CLIENT_IF_SET & config.model_fields_set}
    )


def choices_of(config: Config) -> str:
    return digest(config.run_options.model_dump_json(), for_workers(config))


def adopt(own: Config, settings: str) -> Config:
    sent = Config.model_validate_json(settings)
    names = sent.model_fields_set & (_FROM_CLIENT | _FROM_CLIENT_IF_SET)
    return own.model_copy(update={name: getattr(sent, name) for name in names})
