"""Proposes `setup` and `checks` from the manifests at a repository's root."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

# By the lock file: the program, and how it installs exactly what is locked.
_NODE = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}
_PYTHON = {
    "uv.lock": ("uv run ", "uv sync --locked"),
    "poetry.lock": ("poetry run ", "poetry install"),
    "pdm.lock": ("pdm run ", "pdm sync"),
}
_FIXED = {
    "Cargo.toml": ("cargo test",),
    "go.mod": ("go vet ./...", "go test ./..."),
    "pom.xml": ("mvn -B test",),
    "gradlew": ("./gradlew test",),
}
# A script that rewrites files, or never ends, is no check.
_NOT_A_CHECK = re.compile(r"no test specified|--(?:fix|write|watch(?:All)?)(?![\w=-])")


@dataclass(frozen=True)
class Proposal:
    manifest: str
    setup: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()


def proposals(root: Path) -> list[Proposal]:
    """A Makefile's `test` says how the project tests itself, so it replaces the other checks."""
    found = [proposal for read in _READERS for proposal in _tolerant(read, root)]
    if made := _tolerant(_make, root):
        found = [*(Proposal(other.manifest, other.setup) for other in found), *made]
    return [proposal for proposal in found if proposal.setup or proposal.checks]


def _tolerant(read: Callable[[Path], Iterator[Proposal]], root: Path) -> list[Proposal]:
    """A manifest that is missing or broken proposes nothing."""
    try:
        return list(read(root))
    except (OSError, ValueError):
        return []


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig") if path.is_file() else ""


def _node(root: Path) -> Iterator[Proposal]:
    match json.loads(_text(root / "package.json")):
        case {"scripts": dict(scripts)}:
            pass
        case _:
            scripts = {}
    locked = (tool for lock, tool in _NODE.items() if (root / lock).exists())
    program, install = next(locked, ("npm", "npm install --no-package-lock"))
    checks = (
        "npm test" if (program, name) == ("npm", "test") else f"{program} run {name}"
        for name in ("lint", "typecheck", "test")
        if name in scripts and not _NOT_A_CHECK.search(str(scripts[name]))
    )
    yield Proposal("package.json", (install,), tuple(checks))


def _python(root: Path) -> Iterator[Proposal]:
    project = _text(root / "pyproject.toml")
    parsed, lists = tomllib.loads(project), sorted(root.glob("requirements*.txt"))
    if not project and not lists:
        return
    if locked := next((tool for lock, tool in _PYTHON.items() if (root / lock).exists()), None):
        prefix, setup = locked[0], [locked[1]]
    else:
        wanted = [f"-r {path.name}" for path in lists if re.fullmatch(r"[\w.-]+", path.name)]
        wanted += ["-e ."] * ("project" in parsed)
        prefix, setup = ".venv/bin/", ["python3 -m venv .venv"]
    declared = "\n".join((project, *map(_text, lists)))
    commands = {"ruff": "ruff check .", "pytest": "pytest"}
    tools = [tool for tool in commands if re.search(rf"\b{tool}\b", declared)]
    if not locked:
        setup = [*setup, f".venv/bin/pip install {' '.join(wanted + tools)}"] if tools else []
    checks = tuple(prefix + commands[tool] for tool in tools)
    yield Proposal("pyproject.toml" if project else lists[0].name, tuple(setup), checks)


def _fixed(root: Path) -> Iterator[Proposal]:
    return (Proposal(name, (), checks) for name, checks in _FIXED.items() if (root / name).exists())


def _make(root: Path) -> Iterator[Proposal]:
    targets = re.findall(r"^(lint|test) *:(?!=)", _text(root / "Makefile"), re.MULTILINE)
    if "test" in targets:
        yield Proposal("Makefile", (), tuple(f"make {target}" for target in sorted(set(targets))))


_READERS = (_node, _python, _fixed)
