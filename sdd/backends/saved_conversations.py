"""The saved copies of a conversation that resume tokens name.

A copy never changes, so a dispatch that is repeated starts from the same place.
"""

import json
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sdd.backends.base import BackendFailure
from sdd.system.environment import redact

_TOKEN = re.compile(r"[0-9a-f]{24}")


@dataclass(frozen=True)
class SavedConversations:
    folder: Path
    setting: str
    """A digest of the model, system prompt and tools. A resume must match it."""

    def save(self, messages: object) -> str:
        token = secrets.token_hex(12)
        saved = json.dumps({"setting": self.setting, "messages": messages})
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / f"{token}.json").write_text(redact(saved), encoding="utf-8")
        return token

    def load(self, token: str) -> Any:
        if not _TOKEN.fullmatch(token):
            raise BackendFailure("spoiled", "the conversation belongs to another backend")
        try:
            saved = json.loads((self.folder / f"{token}.json").read_bytes())
        except (OSError, ValueError) as error:
            raise BackendFailure("spoiled", "the saved conversation is gone or damaged") from error
        if saved["setting"] != self.setting:
            raise BackendFailure("spoiled", "the conversation had another model or other tools")
        return saved["messages"]
