"""Names the tests that a change deletes, disables, edits or moves, from the text of their files.

Only running the old tests shows whether an edit matters. A test file in a language that these
patterns do not know is named as a whole.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sdd.domain.old_tests import Edit, How
from sdd.domain.test_output import any_of

_NAMED_AS_TEST = any_of(
    r"^[\w\s]*\b(?:def|func|fun|function|void)\s+(?P<name>[Tt]est\w*)",
    r"""^\s*@?[xf]?(?:it|test)(?:\.\w+)?[\s(]+(?P<quote>["'`])(?P<title>.+?)(?P=quote)""",
)
_MARKED_AS_TEST = re.compile(r"(?=[#@\[])(.* )?(#\[[\w:]*test|@\w*Test|\[(Test|Fact|Theory))")
_FUNCTION = re.compile(r"\s(\w+|`[^`]+`)\s*\(")
_ANNOTATION = re.compile(r"\s*(#?\[.*\]|@[\w.]+(\(.*\))?)(\s*(#|//) .*)?")
_CONTINUES = re.compile(r"[{})]|end\b")
_SKIP = any_of(
    r"\bpytest\.(mark\.)?(skip|xfail)|@(unittest\.)?(skip|expectedFailure)|\.skipTest\(|\bSkipTest\b",
    r"\b(it|test|describe)\.(skip|todo)\b|\bx(it|test|describe)[ (]|\bt\.Skip|#\[ignore",
    r"@(Disabled|Ignore)|\[Ignore|\bSkip\s*=|markTestSkipped|XCTSkip|^\s*(skip|pending)\b(?!\s*=)",
)
_SKIPS_FILE = any_of(
    r"\bpytestmark\b.*(skip|xfail)|allow_module_level", r"\b(it|test|describe)\.only\b"
)
_CONDITION = re.compile(r"(?i:skip_?(if|unless)|abled(On|If))|\b(if|unless|except)\b|skip\(\w+,")
_STRING = re.compile(r"""(["'`]).*?\1""")
_RETURN = re.compile(r"\breturn( Ok\(\(\)\))?[\s;}]*$")
_EXIT = re.compile(r"\bexit( 0|\(0?\))?\s*(;|$)")
_IMPORT = re.compile(r"\s*(import|from|use|using)\b|.*\brequire\(")
_TEST_MODULE = re.compile(r"\bmod \w*tests?;")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Test:
    name: str
    lines: tuple[str, ...]


class TestFile:
    """A file's tests, told apart by their indentation, and its other lines."""

    def __init__(self, text: str) -> None:
        self.lines = [line.rstrip() for line in text.splitlines() if line.strip()]
        self.tests: list[Test] = []
        self.rest: list[str] = []
        self.skipped_from_outside: list[str] = []
        """Each test that is the first after a skip which belongs to no test, as on a class."""
        start = seen = 0
        while start < len(self.lines):
            name, end = self._statement_at(start)
            lines = self.lines[start:end]
            if name:
                if _count(_SKIP, self.rest[seen:]):
                    self.skipped_from_outside.append(name)
                seen = len(self.rest)
                self.tests.append(Test(name, tuple(line[_depth(lines[0]) :] for line in lines)))
            else:
                self.rest += lines
            start = end

    def _statement_at(self, start: int) -> tuple[str, int]:
        """The name of the test that starts here, if one does, and where the next thing starts."""
        lines, head = self.lines, start
        while head + 1 < len(lines) and _ANNOTATION.fullmatch(lines[head][:500]):
            head += 1
        line = lines[head][:500]
        if named := _NAMED_AS_TEST.search(line):
            name = named["name"] or named["title"]
        elif any(_MARKED_AS_TEST.match(mark.lstrip()) for mark in lines[start : head + 1]):
            function = _FUNCTION.search(line)
            name = function[1] if function else ""
        else:
            name = ""
        end = head + 1
        while name and end < len(lines) and _is_inside(lines[end], _depth(line)):
            end += 1
        return name, end


def edits_of_tests(
    path: str, old: TestFile, new: TestFile, elsewhere: Collection[Test]
) -> Iterator[Edit]:
    """`elsewhere` has the tests that other files gained."""
    found: dict[How, list[str]] = {"deleted": [], "disabled": [], "edited": [], "moved": []}
    gained = list((Counter(new.tests) - Counter(old.tests)).elements())
    for test in (Counter(old.tests) - Counter(new.tests)).elements():
        if successor := _successor(test, gained):
            gained.remove(successor)
            found["disabled" if _is_stopped(test, successor) else "edited"].append(test.name)
        else:
            found["moved" if test in elsewhere else "deleted"].append(test.name)
    found["disabled"] += (test.name for test in gained if _never_runs(test))
    return (Edit(path=path, how=how, tests=tuple(names)) for how, names in found.items() if names)


def edit_around_tests(old: TestFile, new: TestFile) -> How | None:
    """What happened to the rest of a test file: its fixtures, its helpers, or all of it."""
    newly_skipped = set(new.skipped_from_outside) - set(old.skipped_from_outside)
    if (
        newly_skipped & {test.name for test in old.tests}
        or (old.tests and _gains(_SKIPS_FILE, old.lines, new.lines))
        or (old.lines and not old.tests and exits_sooner(old.lines, new.lines))
    ):
        return "disabled"
    # New tests often need one more name in an import.
    words = {word for line in new.rest for word in _WORD.findall(line)}
    kept = [ln for ln in old.rest if not (_IMPORT.match(ln) and words >= set(_WORD.findall(ln)))]
    return "edited" if loses_a_line(kept, new.rest) else None


def loses_a_test_module(old: TestFile, new: TestFile) -> bool:
    """In Rust, a file of tests runs only if a source file declares it."""
    return bool(new.lines) and _gains(_TEST_MODULE, new.lines, old.lines)


def loses_a_line(old: Iterable[str], new: Iterable[str]) -> bool:
    remaining = (line.removesuffix(",") for line in new)  # a list's last item gains a comma
    return not all(line.removesuffix(",") in remaining for line in old)


def exits_sooner(old: Sequence[str], new: Sequence[str]) -> bool:
    return _gains(_EXIT, old, new[:-1])


def _successor(test: Test, gained: Sequence[Test]) -> Test | None:
    """The test with the same name, or else with the same body."""
    renamed = (other for other in gained if test.lines[1:] and other.lines[1:] == test.lines[1:])
    return next((other for other in gained if other.name == test.name), next(renamed, None))


def _is_stopped(old: Test, new: Test) -> bool:
    return _gains(_SKIP, old.lines, new.lines) or _gains(_RETURN, old.lines, new.lines)


def _never_runs(test: Test) -> bool:
    """A new test that runs under some condition is no loss."""
    code = [_STRING.sub('""', line[:500]) for line in test.lines]
    return bool(_count(_SKIP, code)) and not _count(_CONDITION, code)


def _gains(pattern: re.Pattern[str], old: Iterable[str], new: Iterable[str]) -> bool:
    return _count(pattern, new) > _count(pattern, old)


def _count(pattern: re.Pattern[str], lines: Iterable[str]) -> int:
    return sum(1 for line in lines if pattern.search(line[:500]))


def _is_inside(line: str, depth: int) -> bool:
    return _depth(line) > depth or (_depth(line) == depth and bool(_CONTINUES.match(line, depth)))


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
