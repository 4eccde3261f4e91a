"""Sets up stdout and stderr so that no encoding and no closed pipe can fail a command."""

import errno
import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

import click

from sdd.domain.text import printable

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def prepare_streams() -> None:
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


def _reopened(stream: TextIO | None) -> TextIO:
    if stream is None:  # as after `>&-`
        return io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8", "replace")
    output = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(output, stream.encoding, "backslashreplace", line_buffering=True)
