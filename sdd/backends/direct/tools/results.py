"""What a tool call gives back."""

from dataclasses import dataclass, replace

from sdd.system.secrets import mask


class ToolFailure(Exception):
    """Why a call failed, in words for the model."""


@dataclass(frozen=True)
class Media:
    """An image or a PDF."""

    type: str
    base64: str
    caption: str = ""
    """What the model is told with it."""

    @property
    def is_image(self) -> bool:
        return self.type.startswith("image/")


@dataclass(frozen=True)
class ToolResult:
    text: str
    is_error: bool = False
    media: Media | None = None
    """If set, `text` only names the file, for a model that cannot be shown it."""

    def with_note(self, note: str) -> "ToolResult":
        media = self.media and replace(self.media, caption=f"{self.media.caption} {note}".strip())
        return replace(self, text=f"{self.text}\n\n{note}", media=media)


def sendable(text: str) -> str:
    """Masks secrets, and replaces the lone surrogates that non-UTF-8 file names produce."""
    return mask(text).encode(errors="replace").decode()
