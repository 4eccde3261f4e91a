"""Proposes `setup` and `checks` from the manifests at a repository's root."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

# By the lock file: the program, and how it installs exactly what is locked.
_NODE = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}
# By `packageManager`, where there is no lock file: an install that writes none, if it can.
_UNLOCKED = {
    "npm": "npm install --no-package-lock",
    "pnpm": "pnpm install --no-lockfile",
    "yarn@1": "yarn install --no-lockfile",
    "yarn": "yarn install --no-immutable",
    "bun": "bun install --no-save",
}
# Test runners that watch by default, and the flag that stops it.
_WATCHERS = {"ng test": "--watch=false", "karma start": "--single-run"}
_RUNS_ONCE = re.compile(r"--(?:no-watch|watch[= ]false|single-run)")
# By the lock file: how to run a tool, how to install, and the flags for an extra and a group.
_PYTHON = {
    "uv.lock": ("uv run ", "uv sync --locked", "--extra", "--group"),
    "poetry.lock": ("poetry run ", "poetry install", "--extras", "--with"),
    "pdm.lock": ("pdm run ", "pdm sync", "--group", "--group"),
}
_PYTHON_CHECKS = {"ruff": "ruff check --no-fix .", "pytest": "pytest"}
_MAIN, _TESTS = ("", "base"), ("test", "tests", "testing", "dev")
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
    runner: str = ""
    """What starts the project's tools: its package manager, or a prefix for Python's."""


def proposals(root: Path) -> list[Proposal]:
    """A Makefile's `test` says how the project tests itself, so it replaces the other checks."""
    found = [proposal for read in _READERS for proposal in _tolerant(read, root)]
    if made := _tolerant(_make, root):
        found = [*(replace(other, checks=()) for other in found), *made]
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
    package = json.loads(_text(root / "package.json"))
    match package:
        case {"scripts": dict(scripts)}:
            pass
        case _:
            scripts = {}
    locked = (tool for lock, tool in _NODE.items() if (root / lock).exists())
    manager = str(_table(package).get("packageManager"))
    named = next((name for name in _UNLOCKED if re.match(rf"{name}\b", manager)), "npm")
    program, install = next(locked, (named.partition("@")[0], _UNLOCKED[named]))
    checks = (
        _script(program, name, str(scripts[name]))
        for name in ("lint", "typecheck", "test")
        if name in scripts and not _NOT_A_CHECK.search(str(scripts[name]))
    )
    yield Proposal("package.json", (install,), tuple(checks), program)


def _script(program: str, name: str, script: str) -> str:
    command = "npm test" if (program, name) == ("npm", "test") else f"{program} run {name}"
    for runner, flag in _WATCHERS.items():
        if re.search(rf"\b{runner}\b[^&|;]*$", script) and not _RUNS_ONCE.search(script):
            return f"{command} -- {flag}" if program == "npm" else f"{command} {flag}"
    return command


def _python(root: Path) -> Iterator[Proposal]:
    project = _text(root / "pyproject.toml")
    parsed, lists = tomllib.loads(project), _requirement_lists(root)
    if not project and not lists:
        return
    declared = "\n".join((project, *(_text(root / name) for name in lists)))
    tools = [tool for tool in _PYTHON_CHECKS if re.search(rf"\b{tool}\b", declared)]
    extras = list(_for_tests(parsed, "project", "optional-dependencies"))
    groups = _for_tests(parsed, "dependency-groups")
    unlocked = "poetry.lock" if _table(parsed, "tool", "poetry") else None
    if lock := next((lock for lock in _PYTHON if (root / lock).exists()), unlocked):
        prefix, install, with_extra, with_group = _PYTHON[lock]
        flags = [f"{with_extra} {shlex.quote(name)}" for name in extras]
        flags += (f"{with_group} {shlex.quote(name)}" for name in groups if name != "dev")
        setup = [" ".join((install, *flags))]
    else:
        wanted = [word for name in lists for word in ("-r", name)]
        if "project" in parsed or (root / "setup.py").exists():
            wanted += ("-e", f".[{','.join(extras)}]" if extras else ".")
        # An older pip has no --group.
        wanted += (need for group in groups.values() for need in group if isinstance(need, str))
        install = shlex.join(wanted + [tool for tool in tools if tool not in wanted])
        prefix = ".venv/bin/"
        setup = ["python3 -m venv .venv", f"{prefix}pip install {install}"] if tools else []
    checks = tuple(prefix + _PYTHON_CHECKS[tool] for tool in tools)
    yield Proposal(
        "pyproject.toml" if project else lists[0], tuple(setup), checks, prefix if setup else ""
    )


def _requirement_lists(root: Path) -> list[str]:
    """The main list and that of the tests. Those of docs or deployment may conflict with them."""
    paths = (*root.glob("*requirements*.txt"), *root.glob("requirements/*.txt"))
    names = sorted(path.relative_to(root).as_posix() for path in paths)
    kinds = {re.sub(r"requirements|\.txt|[/_.-]", "", name): name for name in names}
    chosen = (next((kinds[k] for k in group if k in kinds), None) for group in (_MAIN, _TESTS))
    return list(filter(None, chosen))


def _for_tests(table: Any, *keys: str) -> dict[str, list[object]]:
    """The extra or group under these keys that the tests need, and one for each missing tool."""
    lists = {name: needs for name, needs in _table(table, *keys).items() if isinstance(needs, list)}
    names = [name for name in _TESTS if name in lists][:1]
    for tool in _PYTHON_CHECKS:
        naming = [name for name in lists if re.search(rf"'{tool}(?![\w-])", str(lists[name]))]
        if set(naming).isdisjoint(names):
            names += naming[:1]
    return {name: lists[name] for name in names}


def _table(table: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def _fixed(root: Path) -> Iterator[Proposal]:
    return (Proposal(name, (), checks) for name, checks in _FIXED.items() if (root / name).exists())


def _make(root: Path) -> Iterator[Proposal]:
    targets = re.findall(r"^(lint|test) *:(?!=)", _text(root / "Makefile"), re.MULTILINE)
    if "test" in targets:
        yield Proposal("Makefile", (), tuple(f"make {target}" for target in sorted(set(targets))))


_READERS = (_node, _python, _fixed)
