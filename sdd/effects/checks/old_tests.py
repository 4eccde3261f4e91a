"""Runs the tests and check scripts from before a change on the code after it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from pathlib import PurePosixPath

from sdd.domain.findings import CheckRun
from sdd.domain.frozen import Commit
from sdd.domain.old_tests import Edit, How, OldTests
from sdd.domain.steps import RunChecks, RunOldTests
from sdd.domain.text import one_line
from sdd.effects.checkouts.setup.inputs import is_manifest
from sdd.effects.checks.edited_scripts import edited_scripts, is_settings, with_old_checks
from sdd.effects.checks.prover import checks_for_evidence, time_limits
from sdd.effects.checks.runner import CheckRunner
from sdd.effects.checks.test_edits import (
    Test,
    TestFile,
    edit_around_tests,
    edits_of_tests,
    loses_a_test_module,
)
from sdd.effects.checks.test_proof import Change, is_test, split_change
from sdd.effects.reporting import Progress
from sdd.git.command import Git, nul_split
from sdd.system.os_text import from_os

# Their tests share a file with the code, so the old ones can be named but not put back.
_TESTS_IN_SOURCE = (".rs", ".zig")


@dataclass(frozen=True)
class OldTestRunner:
    git: Git
    runner: CheckRunner
    test_paths: tuple[str, ...]
    _known: dict[str, OldTests] = field(default_factory=dict)
    """The final review of a single task sees the same change again."""

    def checks_for(self, step: RunOldTests) -> list[RunChecks]:
        return _edited_checks(self.git, step, self.test_paths).checks

    async def run(self, step: RunOldTests, progress: Progress) -> OldTests:
        if (key := step.cache_key()) not in self._known:
            change = _edited_checks(self.git, step, self.test_paths)
            failed = await self._failures(step, change, progress)
            edits = change.edits + change.only_extended if failed else change.edits
            self._known[key] = OldTests(edits=tuple(map(_as_text, edits)), failed=failed)
        return self._known[key]

    async def _failures(
        self, step: RunOldTests, change: "_EditedChecks", progress: Progress
    ) -> tuple[CheckRun, ...]:
        for checks in change.checks:
            limits = await time_limits(self.runner, checks.replace(commit=step.head), progress)
            checked = await self.runner.run(checks, progress, limits)
            if failed := tuple(run for run in checked.runs if not run.passed):
                return failed
        return ()


def _as_text(edit: Edit) -> Edit:
    """Paths and files may hold any bytes."""
    tests = tuple(one_line(from_os(name), 100) for name in edit.tests)
    return edit.replace(path=one_line(from_os(edit.path)), tests=tests)


class _EditedChecks:
    def __init__(self, git: Git, step: RunOldTests, test_paths: tuple[str, ...]) -> None:
        self._git, self._step = git, step
        self._split = split_change(git, step.base, step.head, test_paths)
        self.edits: list[Edit] = []
        self.only_extended: list[Edit] = []
        """Test files that lost nothing, which are worth naming only if an old test fails."""
        self.in_doubt: set[str] = set()
        """The checks that may be weaker than they were."""
        self._old_scripts: list[tuple[int, Change, str]] = []
        """Each with its depth below the check, and the text to put back."""

        paths = [change.path for change in self._split.changes]
        self._is_a_test = is_a_test = partial(is_test, patterns=test_paths)
        self._uses = edited_scripts(git, step.base, paths, step.commands, is_a_test)
        for change in self._split.changes:
            if change.path in self._uses:
                self._read_script(change)
            elif is_a_test(change.path):
                self._read_tests(change)
            elif change.path in self._files:
                self._read_source(change.path)

    @cached_property
    def checks(self) -> list[RunChecks]:
        """The new code with the old tests and the outermost old scripts, and then with them all.

        What a script calls may be the code under test, and its old version would hide a defect.
        """
        commands = tuple(command for command in self._step.passing if command in self.in_doubt)
        if not commands:
            return []
        depths, checks = [depth for depth, _, _ in self._old_scripts] or [0], []
        for deepest in sorted({min(depths), max(depths)}):
            scripts = {c: text for depth, c, text in self._old_scripts if depth <= deepest}
            checks.append(checks_for_evidence(self._step, self._commit_with(scripts), commands))
        return checks

    def _read_script(self, change: Change) -> None:
        path, uses = change.path, self._uses[change.path]
        if change.status == "A":
            if is_settings(path):
                self.edits.append(Edit(path=path, how="added", check=uses[0].check))
            if is_settings(path) and not is_manifest(path) and self._had_tests:
                self._put_back(change, "")
            return
        new = self._text(self._step.head, path)
        old = with_old_checks(path, self._text(self._step.base, path), new)
        if old == new and change.status != "D" and path not in self._split.large:
            return
        how: How = "deleted" if change.status == "D" else "edited"
        self.edits.append(Edit(path=path, how=how, check=uses[0].check))
        self._put_back(change, old)

    def _put_back(self, script: Change, text: str) -> None:
        uses = self._uses[script.path]
        self._old_scripts.append((min(use.depth for use in uses), script, text))
        self.in_doubt.update(use.check for use in uses)

    def _read_tests(self, change: Change) -> None:
        path, (old, new) = change.path, self._files[change.path]
        edits = list(edits_of_tests(path, old, new, self._gained))
        whole: How | None
        if change.status == "A":
            whole = None
        elif change.status == "D":
            whole = None if edits else self._fate_of_removed(path)
        else:
            whole = "edited" if path in self._split.large else edit_around_tests(old, new)
        if whole and not (whole == "edited" and any(edit.how == whole for edit in edits)):
            edits.append(Edit(path=path, how=whole))
        self.edits += edits
        if change.status != "A":  # an added line can switch a test off too
            self.in_doubt.update(self._step.commands if edits else self._step.running_tests)
            self.only_extended += [] if edits else [Edit(path=path, how="edited")]

    def _read_source(self, path: str) -> None:
        old, new = self._files[path]
        edits = list(edits_of_tests(path, old, new, self._gained))
        is_cut_off = not edits and loses_a_test_module(old, new)
        self.edits += [Edit(path=path, how="disabled")] if is_cut_off else edits

    @cached_property
    def _had_tests(self) -> bool:
        listed = nul_split(self._git("ls-tree", "-r", "-z", "--name-only", self._step.base))
        return any(map(self._is_a_test, listed))

    def _fate_of_removed(self, path: str) -> How:
        blob = self._git("rev-parse", f"{self._step.base}:{path}")
        return "moved" if any(test.blob == blob for test in self._split.tests) else "deleted"

    @cached_property
    def _files(self) -> dict[str, tuple[TestFile, TestFile]]:
        """The old and the new version of each changed file that may hold tests."""
        sources = (c for c in self._split.changes if c.path.endswith(_TESTS_IN_SOURCE))
        return {
            change.path: (
                TestFile(self._text(self._step.base, change.path)),
                TestFile(self._text(self._step.head, change.path)),
            )
            for change in (*self._split.tests, *sources)
        }

    @cached_property
    def _gained(self) -> Collection[Test]:
        return {test for old, new in self._files.values() for test in {*new.tests} - {*old.tests}}

    @cached_property
    def _tests_to_restore(self) -> list[str]:
        """New test files go, as they may clash with the old ones, unless something names one."""
        added = {test.path for test in self._split.tests if test.status == "A"}
        stems = {PurePosixPath(path).stem for path in added}
        are_needed = added and (
            any(map(self._split.adds_test_named_in, self._step.commands))
            or stems & self._split.words_added_beside_tests()
        )
        return [test.path for test in self._split.tests if not (are_needed and test.path in added)]

    def _commit_with(self, scripts: dict[Change, str]) -> Commit:
        base, head = self._step.base, self._step.head
        paths = [*self._tests_to_restore, *(script.path for script in scripts)]
        tree = self._git.tree_with(head, paths, base)
        for script, text in scripts.items():
            if text != self._text(base, script.path):  # a manifest, of which a part is old
                with self._git.spare_index() as git:
                    git("read-tree", tree)
                    blob = git("hash-object", "-w", "--stdin", stdin=f"{text}\n")
                    git("update-index", "--cacheinfo", "100644", blob, script.path)
                    tree = git("write-tree")
        return self._git.snapshot_commit(tree, head, "With the old tests")

    def _text(self, commit: Commit, path: str) -> str:
        """Empty for a file that is missing, or too large to read."""
        if path in self._split.large:
            return ""
        return self._git.maybe("cat-file", "blob", f"{commit}:{path}") or ""


_edited_checks = lru_cache(2)(_EditedChecks)  # asked for beside a commit's checks, and after them
