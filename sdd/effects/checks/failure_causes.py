"""Tells from a check's output whether tests failed, or could not run.

It knows the messages of common tools. Where the signs conflict, it claims the less.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from sdd.domain.findings import CheckRun
from sdd.domain.proof import Unproven
from sdd.domain.test_output import any_of
from sdd.domain.text import one_line, without_escapes

_MISSING_MODULE = any_of(
    r"No module named '?([\w.]+)",
    r"""(?:Cannot find (?:module|package)|(?:not|to) resolve(?: import)?) ['"]([^'"]+)""",
    r"Failed to load url (\S+)",
    r"cannot load such file -- (\S+)",
    r"no required module provides package ([^\s;]+)",
    r"package (\S+) (?:is not in (?:std|GOROOT)|does not exist)",
    r"(?:can't find crate for|no matching package named) `([\w-]+)",
    r"(?:: \d+|: line \d+|sh): ([^\s:]+): (?:command )?not found$",
    r"can't open file '([^']+)",
)
_MISSING_NAME = any_of(
    r"cannot import name '(\w+)",
    r"(?<!'NoneType' object )has no attribute '(\w+)",
    r"does not have the attribute '(\w+)",
    r"unexpected keyword argument '(\w+)",
    r"(\w+)\)?'? is not (?:a function|a constructor|defined)",
    r"(?:export named|Named export|has no exported member(?: named)?|Cannot find name) '(\w+)",
    r"Property '(\w+)' does not exist",
    r"(?:unresolved imports?|cannot find [\w ,]+|no [\w ]+ named|could not find) `(?:\w+::)*(\w+)",
    r"undefined: (?:\w+\.)?(\w+)|\.(\w+) undefined \(",
    r"(?:undefined method [`']|uninitialized constant (?:\w+::)*)(\w+)",
    r"symbol: +(?:class|method|variable) (\w+)",
)
_MISSING_FILE = any_of(r"[Nn]o such file or directory(?::|, open) '([^']+)")
_ASSERTION = any_of(
    r"\bAssertion(Failed)?Error\b|^E +assert |DID NOT RAISE|\bERR_ASSERTION\b",
    r"^\s*(Error: )?expect\(.*\)\.|^\s*--- FAIL: |^thread .* panicked at|^\s*expected: ",
)
_OTHER_CAUSES = {
    "a type or compile error": any_of(
        r"\berror(\[E\d+\]| (TS|CS)\d+)|could not compile|\[build failed\]|COMPILATION ERROR",
        r"^\S+:\d+(:\d+)?(: (fatal )?| - )error\b|^(E +|# )?(Syntax|Indentation)Error\b",
    ),
    "a lint error": any_of(
        r"^\S+:\d+:\d+: [A-Z]+\d+\b|^Found \d+ errors?\.|^✖ \d+ problems?|[Ww]ould reformat"
    ),
    "an error while loading them": any_of(
        r"errors? during collection|\bImportError\b|Failed to import test module",
        r"Test suite failed to run|Failed Suites \d|\[setup failed\]|outside of examples",
        r"^\s+(error: )?'test failed'$",  # Node, for a whole file
        r"^(=+ )?(\d+ (passed|skipped|warnings?), )*\d+ errors? in [\d.]+s",
    ),
    "no test was found": any_of(
        r"no tests ran|^Ran 0 tests|No tests? (files )?found|file or directory not found"
    ),
}
_EXIT_CODES = {126: "a program could not start", 127: "a program is missing", 137: "it was killed"}


@dataclass(frozen=True)
class NewCode:
    modules: Collection[str]
    """The names of the files that the change adds and of their folders, without extensions."""
    words: Collection[str]
    """Every word in the lines that it adds."""


def why_not_run(run: CheckRun, output: str, new: NewCode) -> Unproven | None:
    """None if the check passed, or if its tests ran and failed."""
    if run.passed:
        return None
    if run.code is None:
        return Unproven(run=run, cause="a time-out")
    output = "\n".join(line[:500] for line in without_escapes(output).splitlines())
    modules = list(_named(_MISSING_MODULE, output))
    if foreign := [module for module in modules if _last_parts(module).isdisjoint(new.modules)]:
        return Unproven(run=run, cause=f"`{one_line(foreign[0], 80)}` is missing")
    if _ASSERTION.search(output) and not modules:
        return None
    names = (n for n in _named(_MISSING_NAME, output) if n in new.words or n in new.modules)
    files = (n for n in _named(_MISSING_FILE, output) if PurePosixPath(n).stem in new.modules)
    if added := next(iter((*modules, *names, *files)), None):
        name = one_line(PurePosixPath(added).name, 80)
        return Unproven(run=run, cause=f"they need `{name}`, which it adds", needs_new_code=True)
    causes = (cause for cause, signs in _OTHER_CAUSES.items() if signs.search(output))
    cause = next(causes, _EXIT_CODES.get(run.code))
    return Unproven(run=run, cause=cause) if cause else None


def _named(pattern: re.Pattern[str], output: str) -> Iterator[str]:
    return (match[match.lastindex or 0] for match in pattern.finditer(output))


def _last_parts(module: str) -> set[str]:
    """What the module's file may be called: `shop.tax` and `../tax.js` both give `tax`."""
    name = PurePosixPath(module).name
    return {name.partition(".")[0] if "/" in module else name.rpartition(".")[2]}
