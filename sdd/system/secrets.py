"""Finds secrets in text, by known value and by shape. `mask` is the gate that text leaves by."""

import hashlib
import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar
from urllib.parse import quote, unquote

from sdd.system.environment import is_provider_key

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")
Setting: TypeAlias = tuple[str, str]
"""The name and value of a variable, a git setting or an entry of a `.env` file."""

MASK = re.compile(r"\[masked:[\w.-]+\]")
MARKER = "gitleaks:allow"
"""Says that what looks like a secret on this line or the next is made up."""

_MARKED_LINES = re.compile(rf"^.*{MARKER}.*\n?.*", re.MULTILINE)
_ENV_FILE = re.compile(r"(.*\.env|\.envrc|\.env\.(?!.*(example|sample|template|dist)).+)")
_SECRET_NAME = re.compile(
    r"(SECRET|TOKEN|PASSW(OR)?D|PASSPHRASE|APIKEY|_(KEY|PASS|PWD|PAT))S?_"
    r"|_(AUTH|CREDENTIALS?|EXTRAHEADER)_$"
)
_HARMLESS_NAME = re.compile(r"PUBLI|CACHE|GIT_CONFIG|(GPG_|SIGNING)KEY_$|_(ID|NAME|FILE|PATH)_$")
_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]+|[A-Z]+)(?:[-_. ]|$))+")
_NUMBER_OR_REFERENCE = re.compile(r"[\d.]+|\$[{(]?[A-Za-z_][\w ]*[})]?|(\w+://|~/|\./|\$[{(]).*")
_URL_LOGIN = re.compile(r"://([^\s:/@]*)(?::([^\s/]+))?@([\w.-]*)")
_PARAMETER = re.compile(r"[?&; ](\w+)=([^\s&;]+)")
_KEY_MATERIAL = re.compile(r"\w[\w+/=-]{19,}")
_SHORTEST = 8
_LONGEST_PHRASE = 20

_sources: dict[Path, Callable[[], tuple[Setting, ...]]] = {}
_seen: dict[str, str] = {}
"""The secrets that this process has found by their shape, by mask."""


def learn(root: Path, read: Callable[[], Iterable[Setting]]) -> None:
    """Adds a repository's settings to the variables. They are read when first needed."""
    _sources[root] = cache(lambda: tuple(read()))


def is_env_file(path: str) -> bool:
    return _ENV_FILE.fullmatch(path.rpartition("/")[2]) is not None


def env_file_settings(text: str) -> Iterator[Setting]:
    from dotenv.parser import parse_stream

    for entry in parse_stream(io.StringIO(text)):
        if entry.key and entry.value and MARKER not in entry.original.string:
            yield entry.key, entry.value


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
    if len(text) < _SHORTEST:
        return {}
    shaped = {secret: mask for secret, mask in _by_shape(text) if secret not in known}
    _seen.update((mask, secret) for secret, mask in shaped.items())
    return shaped | {secret: mask for secret, mask in known.items() if secret in text}


def _by_shape(text: str) -> Iterator[tuple[str, str]]:
    unmarked = _MARKED_LINES.sub("", text) if MARKER in text else text
    for finding in scanner().scan(unmarked.encode(errors="replace")):
        if finding.visible and "masked" not in finding.secret:
            kind = re.sub(r"\W+", "-", finding.rule_id.partition(".")[2])
            for part in _parts(finding.secret):
                if part in text and not _is_ordinary(part):
                    yield part, f"[masked:{kind}-{hashlib.sha256(part.encode()).hexdigest()[:6]}]"


@cache
def scanner() -> "Scanner":
    """Takes 0.4 s to load, so a command that only reads a record must not get here."""
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(confidence="high"), base64=False)


def _known() -> dict[str, str]:
    learned = tuple(read() for read in list(_sources.values()))
    return _masks_of(tuple(os.environb.items()), learned)


@lru_cache(1)  # keyed by the variables, because a program that calls sdd may change them
def _masks_of(_: object, learned: tuple[tuple[Setting, ...], ...]) -> dict[str, str]:
    masks: dict[str, str] = {}
    for name, value in (*sorted(os.environ.items()), *(one for many in learned for one in many)):
        label = re.sub(r"[^\w.-]", "", re.sub(r"\..*\.", ".", name))  # a git key may hold a URL
        for secret in _secrets_in(name, value.strip()):
            for form in (secret, unquote(secret), quote(secret, "", errors="replace")):
                for written in (form, json.dumps(form)[1:-1]):
                    if written not in masks and len(written) >= _SHORTEST:
                        masks[written] = _unused_mask(label, set(masks.values()))
    return masks


def _unused_mask(label: str, used: set[str]) -> str:
    numbered = (f"[masked:{label}-{number}]" for number in range(2, len(used) + 3))
    return next(name for name in (f"[masked:{label}]", *numbered) if name not in used)


def _secrets_in(name: str, value: str) -> Iterator[str]:
    if is_provider_key(name) or (_is_secret_name(name) and not _points_elsewhere(value)):
        yield from (part for part in _parts(value) if not _is_ordinary(part))
    for user, password, host in _URL_LOGIN.findall(f"{name} {value}"):
        if password and not (_is_ordinary(password) or _points_elsewhere(password)):
            yield password
        elif password and re.search(r"\.[a-z]", host):  # weak, but not just for this machine
            yield f"{user}:{password}@{host}"
        if len(user) >= _LONGEST_PHRASE and not _WORDS.fullmatch(user):
            yield user
    for parameter, given in _PARAMETER.findall(value):
        yield from _secrets_in(parameter, given)


def _is_secret_name(name: str) -> bool:
    words = "_" + re.sub(r"\W", "_", name.upper()) + "_"
    return bool(_SECRET_NAME.search(words)) and not _HARMLESS_NAME.search(words)


def _points_elsewhere(value: str) -> bool:
    is_path = value.startswith("/") and os.path.exists(value.rpartition("/")[0])  # noqa: PTH110
    return is_path or _NUMBER_OR_REFERENCE.fullmatch(value) is not None


def _is_ordinary(value: str) -> bool:
    """Masking a value such as `postgres` or `change-me` would garble code."""
    return len(value) < _SHORTEST or (
        len(value) < _LONGEST_PHRASE and bool(_WORDS.fullmatch(value))
    )


def _parts(secret: str) -> list[str]:
    """A key of several lines is masked line by line, since diffs and listings prefix each line."""
    if not re.search(r"\s", secret):
        return [secret]
    material = [run for run in _KEY_MATERIAL.findall(secret) if not _WORDS.fullmatch(run)]
    return material or [secret]
