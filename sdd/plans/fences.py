"""Finds where code fences were meant to end, even if they are malformed.

Plans leave fences open, or nest them at equal length. CommonMark then hides the tasks that follow,
and takes the headings of a nested document for the plan's own.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable

from markdown_it.rules_block import StateBlock, fence

from sdd.plans.marks import Kind, Mark, ordinal
from sdd.plans.model import Problem

FENCE = re.compile(r" *(`{3,}(?=[^`]*$)|~{3,}) *(.*)")
_MARKDOWN = ("markdown", "md", "mdx")
# How many fence lines to look ahead. Without a bound, a file of open fences takes quadratic time.
_LOOKAHEAD = 100


class FenceRule:
    """Replaces markdown-it's fence rule, and corrects the end of a clearly broken fence."""

    def __init__(self, lines: list[str], marks: list[Mark]) -> None:
        self.problems: list[Problem] = []
        self.spilled: set[int] = set()
        """Rows that may be the rest of a quoted document, whose headings end no task."""
        self._lines = lines
        self._fences = {row: fence for row, fence in enumerate(map(FENCE.match, lines)) if fence}
        self._fence_rows = list(self._fences)
        # Where tasks are headings, a numbered list or a `Step` says nothing about where they start.
        self._marks = [mark for mark in marks if mark.kind is Kind.TASK] or marks
        self._rows = [mark.row for mark in self._marks]
        self._uses: dict[Hashable, list[int]] = defaultdict(list)
        for mark in self._marks:
            self._uses[_identity(mark)].append(mark.row)
        self._latest: dict[tuple[Kind, int], Mark] = {}
        self._read_to = 0

    def __call__(self, state: StateBlock, start: int, limit: int, silent: bool) -> bool:
        opens = fence(state, start, limit, True)
        if silent or not opens:
            return opens
        for mark in self._between(self._read_to, start):
            self._latest[mark.kind, mark.level] = mark
        following = self._fence_lines(start + 1, limit, "", lookahead=1)
        if not following or following[0][1]:
            # It may never be closed, and the library would look to the end of the file each time.
            limit = min(limit, self._next_task(start) + 1)
        fence(state, start, limit, False)
        token = state.tokens[-1]
        state.line = self._read_to = self._end(start, state.line, token.markup, token.info)
        token.map = [start, state.line]
        if token.info.strip().lower() in _MARKDOWN:
            self._note_spill(start, state.line, token.markup)
        return True

    def _next_task(self, row: int) -> int:
        at = bisect_right(self._rows, row)
        rows = (mark.row for mark in self._marks[at : at + _LOOKAHEAD] if self._continues(mark))
        return next(rows, len(self._lines))

    def _note_spill(self, start: int, end: int, markup: str) -> None:
        """If the fences after a quoted document do not pair up, it may have been cut short."""
        stop = self._next_task(start)
        inside, after = (
            self._fence_lines(start + 1, end, markup),
            self._fence_lines(end, stop, markup),
        )
        opened = sum(bool(info) for _, info in inside)
        if after and (len(after) % 2 or len(inside) <= 2 * opened):
            self.spilled.update(range(end, after[-1][0]))

    def _end(self, start: int, end: int, markup: str, info: str) -> int:
        closed = end - start > 1 and self._fence_lines(end - 1, end, markup) == [(end - 1, "")]
        nests = any(inner for _, inner in self._fence_lines(start + 1, end, markup))
        if closed and nests and (outer := self._nested_end(start, end, markup, info)):
            return outer
        if not (hidden := self._between(start + 1, end)):
            return end
        task = next((mark for mark in hidden if self._continues(mark)), None)
        if task and (nests or not closed or self._out_of_step(task, end, markup)):
            message = (
                f"this code fence is still open at task {task.label} (line {task.row + 1}), so it "
                "was ended there; close it, and give a fence that holds others more backticks"
            )
            self.problems.append(Problem("warning", start + 1, message))
            return self._with_its_headings(task, start)
        lost = next((m for m in hidden if (m.kind, m.level) in self._latest), None)
        if lost and (nests or not closed):
            message = (
                f"this code fence seems to be left open, and hides task {lost.label} "
                f"(line {lost.row + 1}); close it if that task is to be run"
            )
            self.problems.append(Problem("warning", start + 1, message))
        return end

    def _nested_end(self, start: int, end: int, markup: str, info: str) -> int | None:
        """Where the fence ends, if the fences nested in it pair up before the plan's next task."""
        depth = 1
        for row, inner in self._fence_lines(start + 1, len(self._lines), markup):
            depth += 1 if inner else -1
            if depth == 0:
                quotes_tasks = self._between(end, row) and info.strip().lower() not in _MARKDOWN
                held = self._between(start, row)
                if quotes_tasks or any(map(self._continues, held)):
                    return None
                return None if self._unpaired_after(row + 1, markup) else row + 1
        return None

    def _continues(self, mark: Mark) -> bool:
        """Whether this mark continues the plan's numbering, and no later duplicate of it does."""
        latest = self._latest.get((mark.kind, mark.level))
        if latest is None:
            return not self._latest and self._next_use(mark, mark) is None
        same_style = mark.label.isalpha() == latest.label.isalpha()
        if not same_style or ordinal(mark.label) <= ordinal(latest.label):
            return False
        duplicate, restart = self._next_use(mark, mark), self._next_use(latest, mark)
        return duplicate is None or (restart is not None and restart < duplicate)

    def _next_use(self, of: Mark, after: Mark) -> int | None:
        rows = self._uses[_identity(of)]
        at = bisect_right(rows, after.row)
        return rows[at] if at < len(rows) else None

    def _out_of_step(self, task: Mark, end: int, markup: str) -> bool:
        """Whether a fence that looks whole was closed by what was meant to open the next one."""
        if self._unpaired_after(end, markup):
            return True
        at = bisect_left(self._rows, end)
        peers = (m for m in self._marks[at : at + _LOOKAHEAD] if m.level == task.level)
        following = next((m for m in peers if m.kind is task.kind), None)
        return following is not None and ordinal(following.label) > ordinal(task.label)

    def _unpaired_after(self, row: int, markup: str) -> bool:
        """Whether the fence lines from here to the next task include an unpaired bare fence."""
        at = bisect_left(self._rows, row)
        stop = self._rows[at] if at < len(self._rows) else len(self._lines)
        rest = self._fence_lines(row, stop, markup)
        return len(rest) % 2 == 1 and not rest[0][1]

    def _with_its_headings(self, task: Mark, start: int) -> int:
        """The row of a task, or of the phase heading right above it."""
        row = task.row
        for above in range(task.row - 1, start, -1):
            if self._lines[above].startswith("##"):
                row = above
            elif self._lines[above]:
                break
        return row

    def _between(self, start: int, end: int) -> list[Mark]:
        return self._marks[bisect_left(self._rows, start) : bisect_left(self._rows, end)]

    def _fence_lines(
        self, start: int, end: int, markup: str, lookahead: int = _LOOKAHEAD
    ) -> list[tuple[int, str]]:
        """The rows and info strings of the fence lines that are at least as long as `markup`."""
        first = bisect_left(self._fence_rows, start)
        last = min(bisect_left(self._fence_rows, end), first + lookahead)
        rows = self._fence_rows[first:last]
        return [(r, self._fences[r][2]) for r in rows if self._fences[r][1].startswith(markup)]


def _identity(mark: Mark) -> Hashable:
    return mark.kind, mark.level, ordinal(mark.label), mark.is_titled
