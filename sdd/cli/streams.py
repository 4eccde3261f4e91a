"""Sets up stdout and stderr so that no encoding and no closed pipe can fail a command."""

import codecs
import errno
import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

import click

from sdd.domain.text import printable

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_ENCODING_OPTION = "sdd_terminal_encoding"
_ERROR_HANDLER = "sdd.approximate"
_IN_ASCII = {"—": "--", "–": "-", "─": "-", "…": "...", "·": ".", "✓": "+", "→": "->"}


def use_utf8() -> None:
    """Starts sdd again in Python's UTF-8 mode if the locale has another encoding.

    Python encodes what it sends to git as the locale says, and every ledger has an em dash.
    """
    if sys.getfilesystemencoding() == "utf-8":
        return
    terminal = sys.stdout.encoding if sys.stdout else "ascii"
    options = ("-X", "utf8", "-X", f"{_ENCODING_OPTION}={terminal}")
    # A file's name keeps its bytes; other text keeps its characters.
    arguments = [
        os.fsencode(word) if os.path.lexists(word) else word.encode(errors="surrogateescape")
        for word in sys.orig_argv[1:]
    ]
    os.execv(sys.executable, (sys.executable, *options, *arguments))


def prepare_streams() -> None:
    codecs.register_error(_ERROR_HANDLER, _approximate)
    if sys.stdout is sys.__stdout__:
        sys.stdout = _reopened(sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _reopened(sys.stderr)


def warn(text: str) -> None:
    click.echo(f"sdd: {printable(text)}", err=True)


def stdout_is_closed() -> bool:
    """Whether a write has found that nobody reads any more."""
    raw = getattr(sys.stdout.buffer, "raw", None)
    return isinstance(raw, _Output) and raw.broken


def wants_colour() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


class _Output(io.FileIO):
    """Discards what is written once the reader has gone."""

    broken = False

    def write(self, data: "ReadableBuffer", /) -> int:
        if not self.broken:
            try:
                return super().write(data)
            except OSError as error:
                self.broken = True  # or the flush at exit would fail again, with exit code 120
                hung_up = error.errno == errno.EIO and not self.seekable()
                if not (isinstance(error, ConnectionError) or hung_up):
                    raise
        return memoryview(data).nbytes


class _AsciiText(io.TextIOWrapper):
    encoding = "latin-1"  # click sends UTF-8 to a stream that says it is ASCII


def _reopened(stream: TextIO | None) -> TextIO:
    if stream is None:  # as after `>&-`
        return io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8", "replace")
    encoding = str(sys._xoptions.get(_ENCODING_OPTION, stream.encoding))
    kind = _AsciiText if codecs.lookup(encoding).name == "ascii" else io.TextIOWrapper
    output = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
    return kind(output, encoding, _ERROR_HANDLER, line_buffering=True)


def _approximate(error: UnicodeError) -> tuple[str | bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    character, after = error.object[error.start], error.start + 1
    if "\udc80" <= character <= "\udcff":  # a byte of a file's name
        return character.encode(errors="surrogateescape"), after
    return _IN_ASCII.get(character) or ascii(character)[1:-1], after
