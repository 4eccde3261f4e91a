"""Reads from a test runner's output whether it ran a test."""

import re
from collections.abc import Iterable, Sequence

from sdd.domain.findings import CheckRun
from sdd.domain.text import without_escapes


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.MULTILINE)


_NONE_RAN = any_of(
    r"^=* ?no tests ran in |^=* ?\d+ (skipped|deselected)\b.* in [\d.]+s|^s+ +\[100%\]",  # pytest
    r"^No tests? (files )?found|^ *Tests:? +\d+ (skipped|todo)",  # Jest and Vitest
    r"^[#\u2139] pass 0$",  # node --test
    r"^ *0 passing \(",  # Mocha
    r"\[no test files\]$|\[no tests to run\]$|^--- SKIP: ",  # Go
    r"^test result: ok\. 0 passed",  # Cargo
    r"^\[INFO\] (No tests to run|Tests are skipped)\.",  # Maven
    r"^> Task \S*:test (NO-SOURCE|SKIPPED)$",  # Gradle
    r"^No tests were found!!!|^No test configuration file found!|Test +#\d+: .*\*Skipped",  # CTest
    r"^No tests executed!",  # PHPUnit
)
_SOME_RAN = any_of(
    r"\b[1-9]\d* (x?passed|x?failed|passing|failing)\b",
    r"^[sx]*\.[.sx]*( +\[ *\d+%\]$|\n-{70}$)",  # the dots of pytest and unittest
    r"^[#\u2139] (pass|fail) [1-9]",
    r"^ *--- (PASS|FAIL): ",
    r"^> Task \S*:(test|\w+Test)( UP-TO-DATE| FROM-CACHE)?$",
    r"Test +#\d+: .* Passed ",
    r"^OK \([1-9]\d* tests?, ",
)
_GO_PACKAGE_PASSED = re.compile(r"^ok +\t(?!.*\[no tests to run\])", re.MULTILINE)
# Summaries that give a total, and how many of those were skipped.
_TOTALS = (
    re.compile(
        r"^Ran (\d{1,9}) tests? in .*(?:\n\nOK \(skipped=(\d{1,9}))?", re.MULTILINE
    ),  # unittest
    re.compile(r"Tests run: (\d{1,9}), Failures: \d+, Errors: \d+, Skipped: (\d{1,9})"),  # Maven
    re.compile(
        r"^(\d{1,9}) examples?, \d+ failures?(?:, (\d{1,9}) pending)?", re.MULTILINE
    ),  # RSpec
    re.compile(
        r"^Tests: (\d{1,9}), Assertions: \d+(?:.*Skipped: (\d{1,9}))?", re.MULTILINE
    ),  # PHPUnit
)
_NAMES_TESTS = re.compile(r"test|spec|jest|mocha|tox|nox|cucumber|behave|bats|e2e", re.IGNORECASE)
_TEST_FOLDER = re.compile(r"(?<=\s)(\./)?(tests/?|test/|specs?/)(?!\S)")
"""As in `ruff check src tests`."""


def ran_no_tests(output: str) -> bool:
    """Whether a test runner found no test or skipped them all, and no other one ran any.

    False for output that shows no test runner, such as a linter's.
    """
    text = _plain(output)
    totals = [found for summary in _TOTALS for found in summary.findall(text)]
    if _SOME_RAN.search(text) or any(int(total) > int(skipped or 0) for total, skipped in totals):
        return False
    # Go prints `ok` for a package whose tests were all skipped too. Only `-v` tells them apart.
    if _GO_PACKAGE_PASSED.search(text) and "=== RUN" not in text:
        return False
    return bool(totals or _NONE_RAN.search(text))


def shows_tests(output: str) -> bool:
    """Whether the output is a test runner's, even if it ran no test."""
    text = _plain(output)
    return any(sign.search(text) for sign in (_SOME_RAN, _NONE_RAN, _GO_PACKAGE_PASSED, *_TOTALS))


def running_tests(commands: Sequence[str], runs: Iterable[CheckRun]) -> tuple[str, ...]:
    """The checks that run tests, by their output or their name. All of them if none seems to."""
    shown = {run.command for run in runs if run.shows_tests}
    found = (c for c in commands if c in shown or _NAMES_TESTS.search(_TEST_FOLDER.sub("", c)))
    return tuple(found) or tuple(commands)


def _plain(output: str) -> str:
    return "\n".join(line[:500].rstrip() for line in without_escapes(output).splitlines())
