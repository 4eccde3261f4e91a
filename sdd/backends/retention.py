"""Anthropic's newest models refuse organisations that have zero data retention."""

import re

from sdd.domain.errors import UsageError

_REFUSAL = re.compile(r"data[ _-](retention|sharing)|\bZDR\b", re.I)


def is_about_retention(complaint: str) -> bool:
    return _REFUSAL.search(complaint) is not None


def retention_error(backend: str, model: str, complaint: str) -> UsageError:
    return UsageError(
        f"{model} needs data retention, which your organisation has turned off ({complaint}). "
        "claude-opus-5-5 does not, and costs the same as claude-opus-5-6. To use it, put this in "
        f'the config: models.{backend}.opus = "claude-opus-5-5"'
    )
