"""Which parts of a variable, a git setting or an entry of a `.env` file may be a secret."""

import io
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from sdd.system.environment import is_provider_key

MARKER = "gitleaks:allow"
"""Says that what looks like a secret on this line or the next is made up."""
SHORTEST = 8

_ENV_FILE = re.compile(
    r".*\.env|\.envrc|\.dev\.vars|\.env[._-](?!.*(example|sample|template|dist)).+"
)
_SECRET_NAME = re.compile(
    r"(SECRET|TOKEN|PASS(W(OR)?D|PHRASE)|SSHPASS|MNEMONIC|APIKEY|_(KEY|PASS|PWD?|PAT|SALT))S?_"
    r"|_(AUTH|CREDENTIALS?|EXTRAHEADER|SERVICE_ROLE)_$"
)
_HARMLESS_NAME = re.compile(r"PUBLI|CACHE|GIT_CONFIG|(GPG_|SIGNING)KEY_$|_(ID|NAME|FILE|PATH)_$")
_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]+|[A-Z]+)(?:[-_. ]|$))+|[\d.]+")
_REFERENCE = re.compile(
    r"\$[{(]?[A-Za-z_][\w ]*[})]?|(\w+://|~/|\./|\$[{(]).*|[a-z\d_/-]+\.[a-z]{2,4}"
)
_URL_LOGIN = re.compile(r"://([^\s:/@]*)(?::(?!\d+/)(\S+))?@([\w.-]*)")
_PARAMETER = re.compile(r"[?&; ](\w+)=([^\s&;]+)")
_KEY_MATERIAL = re.compile(r"\w[\w+/=-]{19,}")
_COMMENTED_OUT = re.compile(r"^[ \t]*#+[ \t]*(?=\w+=)", re.MULTILINE)
_LONGEST_PHRASE = 12


class Setting(NamedTuple):
    name: str
    value: str
    is_private: bool = False
    """It is in a `.env` file that git does not track, where anything random may be a secret."""


class Candidate(NamedTuple):
    text: str
    is_certain: bool
    """If not, it is no secret once the repository's own files have it."""


def is_env_file(path: str) -> bool:
    return _ENV_FILE.fullmatch(path.rpartition("/")[2]) is not None


def env_file_settings(text: str, is_tracked: bool) -> Iterator[Setting]:
    """Those that are commented out too. A tracked file's made-up passwords are left out."""
    from dotenv.parser import parse_stream

    for entry in parse_stream(io.StringIO(_COMMENTED_OUT.sub("", text))):
        is_given = entry.key and entry.value and MARKER not in entry.original.string
        if is_given and (not is_tracked or _random_runs(entry.value or "")):
            yield Setting(entry.key or "", entry.value or "", is_private=not is_tracked)


def candidates(setting: Setting) -> Iterator[Candidate]:
    name, value = setting.name, setting.value.strip()
    for text in _named_secrets(name, value):
        yield Candidate(text, is_provider_key(name) or bool(_random_runs(text)))
    if setting.is_private and not _HARMLESS_NAME.search(_words_of(name)):
        yield from (Candidate(run, False) for run in _random_runs(value))


def _named_secrets(name: str, value: str) -> Iterator[str]:
    if is_provider_key(name) or (_is_secret_name(name) and not _points_elsewhere(value)):
        yield from (part for part in parts(value) if not is_ordinary(part))
        yield from (item for item in value.split(",") if _random_runs(item) == [item])
    for user, password, host in _URL_LOGIN.findall(f"{name} {value}"):
        if password and not (is_ordinary(password) or _points_elsewhere(password)):
            yield password
        elif password and re.search(r"\.[a-z]", host):  # weak, but not just for this machine
            yield f"{user}:{password}@{host}"
        if _random_runs(user):
            yield user
    for parameter, given in _PARAMETER.findall(value):
        yield from _named_secrets(parameter, given)


def _random_runs(value: str) -> list[str]:
    return list(filter(_is_random, re.findall(r"[A-Za-z\d]{12,}", value)))


def _is_random(run: str) -> bool:
    """Whether it goes back and forth between letters and digits, or the cases, as names do not."""
    average = len(run) / len(re.findall(r"\d+|[A-Z]+|[a-z]+", run))
    return average < (4 if re.search(r"\d[A-Za-z]", run) else 2.2)


def _words_of(name: str) -> str:
    return "_" + re.sub(r"\W", "_", name.upper()) + "_"


def _is_secret_name(name: str) -> bool:
    words = _words_of(name)
    return bool(_SECRET_NAME.search(words)) and not _HARMLESS_NAME.search(words)


def _points_elsewhere(value: str) -> bool:
    is_path = value.startswith("/") and os.path.exists(value.rpartition("/")[0])  # noqa: PTH110
    return is_path or (_REFERENCE.fullmatch(value) is not None)


def is_ordinary(value: str) -> bool:
    """Masking a value such as `postgres` or `change-me` would garble code."""
    return len(value) < SHORTEST or (len(value) < _LONGEST_PHRASE and bool(_WORDS.fullmatch(value)))


def parts(secret: str) -> list[str]:
    """A key of several lines is masked line by line, since diffs and listings prefix each line."""
    if not re.search(r"\s", secret):
        return [secret]
    material = [run for run in _KEY_MATERIAL.findall(secret) if not _WORDS.fullmatch(run)]
    return material or [secret]
