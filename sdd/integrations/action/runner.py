"""Talks to GitHub's runner: inputs, outputs, annotations and the job's summary."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from sdd.domain.errors import UsageError
from sdd.domain.text import one_line


def optional_input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def required_input(name: str) -> str:
    """The runner does not enforce `required`, and a secret that is not set arrives empty."""
    if not (value := optional_input(name)):
        raise UsageError(f"the input `{name}` is empty; set it under `with:`")
    return value


def annotate(level: Literal["notice", "warning", "error"], text: str) -> None:
    print(f"::{level}::{one_line(text).replace('%', '%25')}", flush=True)


def set_outputs(outputs: Mapping[str, object]) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{k}={one_line(str(v))}\n" for k, v in outputs.items()))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


@contextmanager
def output_as_text() -> Iterator[None]:
    """The runner would obey a command such as `::add-mask::` in an agent's words."""
    token = secrets.token_hex()
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"\n::{token}::", flush=True)


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)
