"""Proposes the command that serves the web app at a repository's root."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sdd.app.setup.manifests import Proposal

# Development servers that take their port from a flag. Others read $PORT.
_TAKES_PORT = re.compile(r"\b(vite(?! build)|astro dev|ng serve|webpack serve)\b[^&|;]*$")
_NODE_SERVERS = {"express", "fastify", "koa", "hono", "next", "nuxt", "react-scripts"}
_PYTHON_APPS = (
    *("app.py", "main.py", "wsgi.py", "*/__init__.py", "*/app.py", "*/main.py"),
    *("src/*/__init__.py", "src/*/app.py", "src/*/main.py"),
)


def web_command(root: Path, found: Iterable[Proposal]) -> str | None:
    runners = {proposal.manifest: proposal.runner for proposal in found if proposal.runner}
    node = runners.pop("package.json", "npm")
    python = next(iter(runners.values()), "")
    for commands in (_python(root, python), _rails(root), _node(root, node), _procfile(root)):
        with suppress(OSError, ValueError):  # a broken file proposes nothing
            if command := next(commands, None):
                return command
    return None


def _python(root: Path, prefix: str) -> Iterator[str]:
    if (root / "manage.py").is_file():
        yield f"{prefix}python manage.py runserver $PORT"
    for path in (path for pattern in _PYTHON_APPS for path in sorted(root.glob(pattern))):
        name = path.relative_to(root).with_suffix("").as_posix().removesuffix("/__init__")
        if name.startswith(("test", "example", "doc")):
            continue
        text, module = path.read_text("utf-8"), name.removeprefix("src/").replace("/", ".")
        if re.search(r"= Flask\(", text):
            yield f"{prefix}flask --app {shlex.quote(module)} run --port $PORT"
        if app := re.search(r"^(\w+) = (FastAPI|Starlette)\(", text, re.MULTILINE):
            yield f"{prefix}uvicorn {shlex.quote(f'{module}:{app[1]}')} --port $PORT"


def _rails(root: Path) -> Iterator[str]:
    if (root / "bin" / "rails").is_file():
        yield "bin/rails server --port $PORT"


def _node(root: Path, program: str) -> Iterator[str]:
    match package := json.loads((root / "package.json").read_text("utf-8-sig")):
        case {"scripts": dict(scripts)}:
            needs = package.get("dependencies")
            is_server = isinstance(needs, dict) and not _NODE_SERVERS.isdisjoint(needs)
            for name in filter(scripts.get, ("dev", "start")):
                if _TAKES_PORT.search(str(scripts[name])):
                    yield f"{program} run {name} {'-- ' if program == 'npm' else ''}--port $PORT"
                elif is_server:
                    yield f"{program} run {name}"


def _procfile(root: Path) -> Iterator[str]:
    yield from re.findall(r"^web: *(\S.*)", (root / "Procfile").read_text("utf-8"), re.MULTILINE)
