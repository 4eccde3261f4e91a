"""The types of settings' values: how each is read and checked."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from sdd.backends.table import BackendName
from sdd.domain.commit_style import FIELDS
from sdd.domain.services import DEFAULT_TIMEOUT, NAME_PATTERN, PATH_PATTERN
from sdd.domain.text import parse_json
from sdd.domain.usage import Usage
from sdd.system.os_text import as_typed


def _commands(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.startswith(('["', "[]")):
        return parse_json(value)
    return [value] if value.strip() else []


def _names(value: object) -> object:
    if isinstance(value, str) and not value.startswith("["):
        return [name.strip() for name in value.replace("\n", ",").split(",") if name.strip()]
    return _commands(value)


def _as_typed(value: object) -> object:
    return as_typed(value) if isinstance(value, str) else value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("give text without a NUL character")
    return text


def _with_summary(template: str) -> str:
    rest, fields = FIELDS.sub("", template), set(FIELDS.findall(template))
    if not fields - {"type"} or "{" in rest or "\n" in rest:
        raise ValueError("write one line with {summary} or {Summary}; the other field is {type}")
    return template


def _url_path(path: str) -> str:
    if not re.fullmatch(PATH_PATTERN, path):
        raise ValueError('give the path of a URL, such as "/health"')
    return path


def _named_like_variables(services: dict[str, Any]) -> dict[str, Any]:
    if not all(re.fullmatch(NAME_PATTERN, name) for name in services):
        raise ValueError("name a service with a letter, then letters, digits, - or _")
    if len({name.upper().replace("-", "_") for name in services}) < len(services):
        raise ValueError("give the services names that differ in more than case, - and _")
    return services


Text = Annotated[
    str, Field(pattern=r"\S"), BeforeValidator(_as_typed), AfterValidator(_without_nul)
]
CommitTemplate = Annotated[Text, AfterValidator(_with_summary)]
Commands = Annotated[tuple[Text, ...], BeforeValidator(_commands)]
Names = Annotated[tuple[Text, ...], BeforeValidator(_names)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
AgentCount = Annotated[int, Field(ge=1, le=16)]
Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class RoleConfig(Table):
    backend: BackendName | None = None
    model: Text | None = None
    effort: Effort | None = None


class ServiceConfig(Table):
    command: Text
    ready: Annotated[str, AfterValidator(_url_path)] = ""
    timeout: Positive = DEFAULT_TIMEOUT


Services = Annotated[dict[str, ServiceConfig], AfterValidator(_named_like_variables)]


class Price(Table):
    """Dollars per million tokens."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None
    cache_write: Amount | None = None

    def of(self, usage: Usage) -> float:
        """A rate that the user left out follows from `input`, as it does for Sonnet and Opus."""
        read = self.input * 0.05 if self.cache_read is None else self.cache_read
        write = self.input * 1.25 if self.cache_write is None else self.cache_write
        return (
            usage.input_tokens * self.input
            + usage.output_tokens * self.output
            + usage.cache_read_tokens * read
            + (usage.cache_write_tokens - usage.hour_cache_write_tokens) * write
            + usage.hour_cache_write_tokens * self.input * 2
        ) / 1e6
