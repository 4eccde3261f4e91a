"""Finds secrets in text, by known value and by shape. `mask` is the gate that text leaves by."""

import hashlib
import json
import os
import re
import threading
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar
from urllib.parse import quote, unquote

from sdd.system.environment import is_provider_key
from sdd.system.secret_values import MARKER, SHORTEST, Setting, candidates, is_ordinary, parts

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")

MASK = re.compile(r"\[masked:[\w.-]+\]")
_MARKED_LINES = re.compile(rf"^.*{MARKER}.*\n?.*", re.MULTILINE)
_LONGEST_REMEMBERED = 1000
_loading = threading.Lock()


class Source(Protocol):
    """A repository."""

    @property
    def settings(self) -> tuple[Setting, ...]: ...

    def in_tracked_files(self, texts: Collection[str]) -> set[str]: ...

    def __hash__(self) -> int: ...


_sources: dict[Path, Source] = {}
_seen: dict[str, str] = {}
"""The secrets that this process has found by their shape, by mask."""


def learn(root: Path, source: Source) -> None:
    """Adds a repository's settings to the variables. They are read when first needed."""
    _sources[root] = source


def find(text: str) -> dict[str, str]:
    """The mask of each secret in `text`."""
    return _find(text, _known())


def mask(text: str) -> str:
    return replaced(text, find(text))


def mask_data(data: Any) -> Any:
    """Masks each string of JSON data by itself, so that no neighbour makes an id look secret."""
    known = _known()

    def masked(value: Any) -> Any:
        if isinstance(value, dict):
            return {masked(key): masked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [masked(item) for item in value]
        return replaced(value, _find(value, known)) if isinstance(value, str) else value

    return masked(data)


def mask_model(model: Model) -> Model:
    data = model.model_dump(mode="json", exclude_defaults=True)
    masked = mask_data(data)
    return model if masked == data else type(model).model_validate(masked)


def replaced(text: str, masks: dict[str, str]) -> str:
    for secret in sorted(masks, key=len, reverse=True):
        text = text.replace(secret, masks[secret])
    return text


def unmask(text: str, source: str) -> str:
    """Puts back the secrets that `source` holds, and no others."""
    if not MASK.search(text):
        return text
    return replaced(text, {masked: secret for secret, masked in find(source).items()})


def unmask_command(command: str) -> str:
    """A check is recorded masked, and runs as it was written. No provider's key is put back."""
    if not MASK.search(command):
        return command
    keys = "\n".join(value for name, value in os.environ.items() if is_provider_key(name))
    known = {mask: secret for secret, mask in _known().items()}
    return replaced(command, {m: s for m, s in (_seen | known).items() if s not in keys})


def _find(text: str, known: dict[str, str]) -> dict[str, str]:
    if len(text) < SHORTEST:
        return {}
    by_shape = _by_shape(text) if len(text) > _LONGEST_REMEMBERED else _remembered_by_shape(text)
    shaped = {secret: mask for secret, mask in by_shape if secret not in known}
    _seen.update((mask, secret) for secret, mask in shaped.items())
    return shaped | {secret: mask for secret, mask in known.items() if secret in text}


def _by_shape(text: str) -> Iterator[tuple[str, str]]:
    unmarked = _MARKED_LINES.sub("", text) if MARKER in text else text
    for finding in scanner().scan(unmarked.encode(errors="replace")):
        if finding.visible and "masked" not in finding.secret:
            kind = re.sub(r"\W+", "-", finding.rule_id.partition(".")[2])
            for part in parts(finding.secret):
                if part in text and not is_ordinary(part):
                    yield part, f"[masked:{kind}-{hashlib.sha256(part.encode()).hexdigest()[:6]}]"


@lru_cache(4096)  # a record is masked at each gate that it passes, and names and ids recur
def _remembered_by_shape(text: str) -> tuple[tuple[str, str], ...]:
    return tuple(_by_shape(text))


def scanner() -> "Scanner":
    """Takes 0.4 s to load, so a command that only reads a record must not get here."""
    with _loading:
        return _load_scanner()


def load_scanner_early() -> None:
    """The load needs no interpreter lock, so it can go on beside a command's imports."""
    threading.Thread(target=scanner, daemon=True).start()


@cache
def _load_scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(confidence="high"), base64=False)


def _known() -> dict[str, str]:
    return _masks_of(tuple(os.environb.items()), tuple(_sources.values()))


@lru_cache(1)  # keyed by the variables, because a program that calls sdd may change them
def _masks_of(_: object, sources: tuple[Source, ...]) -> dict[str, str]:
    variables = (Setting(*item) for item in sorted(os.environ.items()))
    settings = (*variables, *(setting for source in sources for setting in source.settings))
    found = [(setting.name, one) for setting in settings for one in candidates(setting)]
    doubtful = {one.text for _, one in found if not one.is_certain}
    public = {text for source in sources for text in source.in_tracked_files(doubtful)}
    masks: dict[str, str] = {}
    for name, (secret, is_certain) in found:
        if secret in public and not is_certain:
            continue
        label = re.sub(r"[^\w.-]", "", re.sub(r"\..*\.", ".", name))  # a git key may hold a URL
        for form in (secret, unquote(secret), quote(secret, "", errors="replace")):
            for written in (form, json.dumps(form)[1:-1]):
                if written not in masks and len(written) >= SHORTEST:
                    masks[written] = _unused_mask(label, set(masks.values()))
    return masks


def _unused_mask(label: str, used: set[str]) -> str:
    numbered = (f"[masked:{label}-{number}]" for number in range(2, len(used) + 3))
    return next(name for name in (f"[masked:{label}]", *numbered) if name not in used)
