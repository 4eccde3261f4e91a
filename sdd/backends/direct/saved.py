"""The saved copies of a conversation, which resume tokens name."""

import json
import re
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from sdd.backends.base import BackendFailure
from sdd.backends.direct.conversation import Conversation, Entry
from sdd.domain.frozen import digest
from sdd.system.secrets import mask_data

_TOKEN = re.compile(r"[0-9a-f]{24}")


@dataclass(frozen=True)
class Copies:
    """A copy never changes, so a dispatch that is repeated starts from the same place."""

    folder: Path
    backend: str
    model: str
    conversation: Conversation

    def save(self) -> str:
        token, entries = secrets.token_hex(12), list(map(asdict, self.conversation.entries))
        saved = json.dumps({"setting": self._setting(), "entries": mask_data(entries)})
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / f"{token}.json").write_text(saved, encoding="utf-8")
        return token

    def restore(self, token: str) -> None:
        if not _TOKEN.fullmatch(token):
            raise BackendFailure("spoiled", "the conversation belongs to another backend")
        try:
            saved = self._upgraded(json.loads((self.folder / f"{token}.json").read_bytes()))
            if saved["setting"] != self._setting():
                raise BackendFailure("spoiled", "the conversation had another model or other tools")
            self.conversation.entries = TypeAdapter(list[Entry]).validate_python(saved["entries"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise BackendFailure("spoiled", "the saved conversation is gone or damaged") from error

    def _setting(self) -> str:
        system, tools = self.conversation.system, list(map(asdict, self.conversation.tools))
        return digest(self.backend, self.model, system, tools)

    def _upgraded(self, saved: dict[str, Any]) -> dict[str, Any]:
        """Up to 0.4.0, every message was saved in its vendor's format, as were Anthropic's tools
        for the digest."""
        if "messages" not in saved:
            return saved
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in self.conversation.tools
        ]
        setting, anthropics = saved["setting"], digest(self.model, self.conversation.system, tools)
        if self.backend == "anthropic" and setting == anthropics:
            setting = self._setting()
        entries = [{"wire": wire, "size": len(str(wire))} for wire in saved["messages"]]
        return {"setting": setting, "entries": entries}
