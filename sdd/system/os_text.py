"""Text is UTF-8 in every locale, on its way to and from git and other programs.

Python encodes paths, arguments and variables as the locale says, and `Git` does the same for stdin
and stdout, so that a path keeps its bytes. In a UTF-8 locale nothing here changes valid text.
"""

import os
import sys


def to_os(text: str) -> str:
    """The string that Python passes on as the UTF-8 bytes of `text`."""
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))


def from_os(native: str) -> str:
    """The text of bytes that Python decoded as the locale says."""
    return os_bytes(native).decode("utf-8", "surrogateescape")


def os_bytes(word: str) -> bytes:
    """For what may be a path or text. What the locale cannot spell is no path from this machine."""
    try:
        return os.fsencode(word)
    except UnicodeEncodeError:
        return word.encode("utf-8", "surrogateescape")


def spellable(text: str) -> str:
    """For a new file's name: `?` stands for what the locale cannot spell."""
    return os.fsdecode(text.encode(sys.getfilesystemencoding(), "replace"))


def as_typed(word: str) -> str:
    """An argument or variable, with the bytes that the locale could not read taken as UTF-8."""
    return word.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")
