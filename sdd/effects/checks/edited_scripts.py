"""Finds the scripts and settings that define a run's checks, among the files of a change."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from sdd.domain.frozen import Commit
from sdd.effects.checks.test_proof import tails
from sdd.git.command import Git, nul_split

_WORD = re.compile(r"\$\w+|[\w@./+-]+")
_NODE = ("package.json",)
_PYTEST = ("conftest.py", "pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
# A program, and the files that tell it what to do.
_READS = {
    **dict.fromkeys(("npm", "npx", "pnpm", "yarn", "bun"), _NODE),
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
    "pytest": _PYTEST,
    "tox": ("tox.ini", "pyproject.toml"),
    "nox": ("noxfile.py",),
    "ruff": ("ruff.toml", ".ruff.toml", "pyproject.toml"),
    "mypy": ("mypy.ini", "pyproject.toml", "setup.cfg"),
    "tsc": ("tsconfig.json",),
    "pre-commit": (".pre-commit-config.yaml",),
    **{
        tool: tuple(f"{tool}.config.{ending}" for ending in ("js", "cjs", "mjs", "ts"))
        for tool in ("eslint", "jest", "vitest")
    },
}
_SETTINGS = {name for names in _READS.values() for name in names}
_RUNS_OTHERS = re.compile(r"(.*/)?([^./]+|.*\.(sh|bash|mk)|package\.json|Taskfile\.ya?ml)")
_NAMED_AS_CHECK = re.compile(
    r"(?<![a-z])((tests?|checks?|verify|lint)(?![a-z])[^/]*$|(expected|golden)(?![a-z]))"
)
_INTERPRETED = re.compile(r"\b(?:(?:ba|z)?sh|python[\d.]*|node|ruby|perl|php) +([\w./-]+)")
_DEPTH, _MOST_FILES, _MOST_BYTES = 3, 50, 100_000

_CHECK_KEYS = ("scripts", "jest", "mocha", "ava", "eslintConfig")
_SECTION = re.compile(r"^(?=\[)", re.MULTILINE)
_CHECK_SECTION = re.compile(r"\[+(tool[.:])?(pytest|ruff|mypy|tox|coverage|flake8)")


@dataclass(frozen=True)
class Use:
    check: str
    depth: int
    """How many scripts lie between the check and the file."""


def edited_scripts(
    git: Git,
    base: Commit,
    changed: Collection[str],
    checks: Collection[str],
    is_test: Callable[[str], bool],
) -> dict[str, list[Use]]:
    """The changed files that the checks use, as they were on `base`.

    A check may change folder, so a name matches in any. What a test calls is the code under test.
    """
    if not (changed and checks):
        return {}
    tracked = nul_split(git("ls-tree", "-r", "-z", "--name-only", base))
    followed = [path for path in tracked if _RUNS_OTHERS.fullmatch(path)]
    edited: dict[str, list[Use]] = {}
    for check in checks:
        called = {_as_tail(word) for word in _INTERPRETED.findall(check)}
        for depth, names in enumerate(_names_by_depth(git, base, check, followed, is_test)):
            for path in _matching(changed, names):
                is_program = _matching([path], called) or _is_script(git, base, path)
                if is_settings(path) or (is_program and not is_test(path)):
                    edited.setdefault(path, []).append(Use(check, depth))
    return edited


def is_settings(path: str) -> bool:
    return posixpath.basename(path) in _SETTINGS


def with_old_checks(path: str, old: str, new: str) -> str:
    """The text to put back. A manifest keeps its new dependencies, which the new code needs."""
    name = posixpath.basename(path)
    if name == "package.json":
        try:
            before, after = dict(json.loads(old)), dict(json.loads(new))
        except (ValueError, TypeError, RecursionError):
            return old
        restored = {key: value for key, value in after.items() if key not in _CHECK_KEYS}
        restored |= {key: before[key] for key in _CHECK_KEYS if key in before}
        return new if restored == after else json.dumps(restored, indent=2)
    if name in ("pyproject.toml", "setup.cfg"):
        if _check_sections(old) == _check_sections(new):
            return new
        others = (part for part in _SECTION.split(new) if not _CHECK_SECTION.match(part))
        return "\n".join((*others, *_check_sections(old)))
    return old


def _check_sections(text: str) -> list[str]:
    return [part.strip() for part in _SECTION.split(text) if _CHECK_SECTION.match(part)]


def _is_script(git: Git, base: Commit, path: str) -> bool:
    """A check also names the sources that it reads or compiles."""
    if _NAMED_AS_CHECK.search(path):
        return True
    if not _RUNS_OTHERS.fullmatch(path):
        return False
    return "." in posixpath.basename(path) or "".join(_texts(git, base, [path])).startswith("#!")


def _names_by_depth(
    git: Git, base: Commit, check: str, followed: Collection[str], is_test: Callable[[str], bool]
) -> Iterator[set[str]]:
    """The names in a check, then those in the shell scripts and task files that it names."""
    seen: set[str] = set()
    texts: Iterable[str] = [check]
    for _ in range(_DEPTH):
        words = {_as_tail(word) for text in texts for word in _WORD.findall(text)}
        read = {name for word in words for name in _READS.get(posixpath.basename(word), ())}
        names = (words | read) - seen
        yield names
        seen |= names
        scripts = (path for path in _matching(followed, names) if not is_test(path))
        nearest = sorted(scripts, key=lambda path: path.count("/"))
        texts = _texts(git, base, nearest[:_MOST_FILES])


def _as_tail(word: str) -> str:
    """`../ci/a.sh`, and the `/ci/a.sh` of `$ROOT/ci/a.sh`, both give `ci/a.sh`."""
    return posixpath.normpath(f"/{word.lstrip('/')}")[1:]


def _matching(paths: Iterable[str], names: set[str]) -> list[str]:
    return [path for path in paths if not names.isdisjoint(tails(path))]


def _texts(git: Git, commit: Commit, paths: Collection[str]) -> Iterator[str]:
    queries = "".join(f"{commit}:{path}\n" for path in paths)
    output = git("cat-file", "--batch-check", stdin=queries) if queries else ""
    for id, kind, size in (line.split() for line in output.split("\n") if line.count(" ") == 2):
        if kind == "blob" and int(size) < _MOST_BYTES:
            yield git("cat-file", "blob", id)
