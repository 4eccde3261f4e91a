"""What has been said so far, and the two ways to make it acceptable to a smaller model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from sdd.backends.direct.tools import ToolDefinition, ToolResult, sendable

_DROPPED = "[Left out to fit your context. If you still need it, ask for a smaller part.]"
_UNSEEN = "[You cannot be shown this kind of file.]"
_MEDIA_SIZE = 4_000  # an image costs about as much as a page of text


@dataclass(frozen=True)
class Prompt:
    text: str

    @property
    def size(self) -> int:
        return len(self.text)


@dataclass(frozen=True)
class Message:
    """A reply in its vendor's own format, which goes back as it came."""

    wire: dict[str, Any]
    size: int
    """In characters, as every size here."""
    is_signed: bool = False
    """The server refuses the conversation if anything before this message changes."""


@dataclass
class Answer:
    """To one tool call."""

    call_id: str
    tool: str
    result: ToolResult

    @property
    def size(self) -> int:
        return _MEDIA_SIZE if self.result.media else len(self.result.text)


Entry: TypeAlias = Prompt | Message | Answer


@dataclass
class Conversation:
    system: str
    tools: Sequence[ToolDefinition]
    entries: list[Entry] = field(default_factory=list)

    @property
    def size(self) -> int:
        tools = sum(len(f"{tool.description}{tool.schema}") for tool in self.tools)
        return len(self.system) + tools + sum(entry.size for entry in self.entries)

    def tell(self, *texts: str) -> None:
        self.entries += [Prompt(sendable(text)) for text in texts if text.strip()]

    def drop_old_results(self) -> bool:
        """Leaves out the older half of the tools' output. False if there is none left."""
        long = [answer for answer in self._changeable() if answer.size > 2 * len(_DROPPED)]
        to_drop = sum(answer.size for answer in long) / 2
        for answer in long:
            to_drop -= answer.size
            answer.result = ToolResult(_DROPPED)
            if to_drop <= 0:
                break
        return bool(long)

    def drop_media(self) -> bool:
        """Leaves out images and PDFs. False if there are none."""
        shown = [answer for answer in self._changeable() if answer.result.media]
        for answer in shown:
            answer.result = ToolResult(_UNSEEN)
        return bool(shown)

    def _changeable(self) -> Iterator[Answer]:
        signed = [n for n, e in enumerate(self.entries) if isinstance(e, Message) and e.is_signed]
        later = self.entries[max(signed, default=0) :]
        return (entry for entry in later if isinstance(entry, Answer))
