"""What a config that came with the repository may set, and the user's consent to the rest.

Consent is an empty file for each key and value, outside the repository.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from sdd.config.settings import Config, is_free
from sdd.domain.errors import UsageError
from sdd.domain.frozen import Commit
from sdd.git.command import Git
from sdd.git.files import read_through_links


@dataclass(frozen=True)
class Request:
    """The keys of a repository's config that need trust, with their values."""

    source: str
    repository: Path
    """Git's common folder, so that worktrees share the consent."""
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, source: str, root: Path, table: Mapping[str, Any], users: Config) -> "Request":
        """`users` has the user's own config and the defaults."""
        config = Config.model_validate(table)
        asked = {key: value for key, value in table.items() if not is_free(key, config, users)}
        common = asked and Git(root).maybe(
            "rev-parse", "--path-format=absolute", "--git-common-dir"
        )
        return cls(source, Path(common or root), asked)

    def describe(self) -> str:
        head = f"{self.source} came with the repository, and sets what needs your trust:"
        return f"{head}\n{as_lines(self.settings)}"

    def is_granted(self) -> bool:
        return all(mark.exists() for mark in self._marks(_store()))

    def grant(self, store: Path | None = None) -> None:
        for mark in self._marks(store or _store()):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()

    def _marks(self, store: Path) -> list[Path]:
        repository = str(self.repository.resolve())
        texts = (json.dumps((repository, *item), sort_keys=True) for item in self.settings.items())
        return [store / hashlib.sha256(text.encode()).hexdigest() for text in texts]


class Untrusted(UsageError):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.request = request

    def __str__(self) -> str:
        return (
            f"{self.request.describe()}\nThese can run programs outside the sandbox, send data "
            "elsewhere or raise your bill. To accept them, run `sdd trust` where that config is "
            "checked out."
        )


def as_lines(settings: Mapping[str, Any]) -> str:
    """The values are JSON, in which no character can hide another."""
    return "\n".join(f"  {key} = {json.dumps(value)}" for key, value in settings.items())


def is_untracked(root: Path, name: str, rules_at: Commit | None) -> bool:
    """False too for a file in a submodule, behind a link to a folder, or in `rules_at`."""
    git = Git(root)
    is_at_base = rules_at and read_through_links(git, rules_at, name) is not None
    return not is_at_base and bool(git.maybe("ls-files", "--others", "--", name))


def _store() -> Path:
    return user_data_path("sdd") / "trusted"
