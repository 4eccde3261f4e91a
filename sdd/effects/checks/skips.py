"""Finds the names of tests, and the tests that a change stops from running."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

_TEST_NAME = re.compile(
    r"""\b(?:def|fn|func|fun|function|void)\s+(?P<name>[Tt]est\w*)"""
    r"""|(?:^|[\s;(])@?[xf]?(?:it|test)(?:\.\w+)?[\s(]+(?P<quote>["'`])(?P<title>.+?)(?P=quote)"""
)
SKIP = re.compile(
    r"\bpytest\.(mark\.)?(skip|xfail)|@(unittest\.)?(skip|expectedFailure)|\.skipTest\(|\bSkipTest\b"
    r"|\b(it|test|describe)\.(skip|todo|only)\b|\bx(it|test|describe)[ (]|\bt\.Skip|#\[ignore"
    r"|@(Disabled|Ignore)\b|\[Ignore|\bSkip\s*=|markTestSkipped|XCTSkip|^\s*(skip|pending)\b(?!\s*=)"
)
_STRING = re.compile(r"""(["'`]).*?\1""")
_CONDITION = re.compile(
    r"(?i:skip_?(if|unless))|\b(if|unless)\b|\?|&&|\|\|"
    r"""|(xfail|\btest\.skip)\((?!$|\)|"|reason|strict|raises|run\b)"""
)
_BRANCH = re.compile(r"[\s}]*(if|unless|elif|else|except|catch|rescue)\b")
_WHOLE_FILE = re.compile(r"\bpytestmark\b|\ballow_module_level\b")


@dataclass(frozen=True)
class _Skip:
    line: str
    owner: str
    """The test that it belongs to, or else the top-level line that it is under."""
    conditional: bool = field(compare=False)


def names_of_tests(lines: Iterable[str]) -> list[str]:
    matches = (_TEST_NAME.search(line[:500]) for line in lines)
    return [match["name"] or match["title"] for match in matches if match]


def newly_skipped(versions: Mapping[str, tuple[str, str]]) -> Iterator[str]:
    """Takes each file's old and new text. A new test that runs under some condition is no loss."""
    known = {skip for old, _ in versions.values() for skip in _skips(old)}
    for path, (old, new) in versions.items():
        old_lines = old.splitlines()
        old_tests = names_of_tests(old_lines)
        existed = {*old_tests, *filter(None, old_lines)}
        for skip in _skips(new):
            hits_old = skip.owner in existed or (old_tests and _WHOLE_FILE.search(skip.line))
            if skip not in known and (hits_old or not skip.conditional):
                yield f"{path}: {skip.line[:80]}"


def _skips(text: str) -> Iterator[_Skip]:
    lines = [line[:500] for line in text.splitlines() if line.strip()]
    owner = ""
    for index, line in enumerate(lines):
        is_decorator = line.lstrip().startswith(("@", "#[", "["))
        if names := names_of_tests([line]):
            owner = names[0]
        elif not (line[0].isspace() or line[0] == ")"):
            owner = line
        if SKIP.search(line):
            decorated = names_of_tests(lines[index : index + 20])[:1] if is_decorator else []
            conditional = _CONDITION.search(_STRING.sub('""', line)) or _is_in_branch(lines, index)
            yield _Skip(line.strip(), decorated[0] if decorated else owner, bool(conditional))


def _is_in_branch(lines: list[str], index: int) -> bool:
    def depth(line: str) -> int:
        return len(line) - len(line.lstrip())

    above = reversed(lines[max(index - 50, 0) : index])
    return bool(_BRANCH.match(next((ln for ln in above if depth(ln) < depth(lines[index])), "")))
