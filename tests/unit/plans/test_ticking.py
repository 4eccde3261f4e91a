"""Ticking a task makes it done, and leaves the rest of the plan as it was."""

from pathlib import Path

import pytest

from sdd.plans.parse import parse_plan
from sdd.plans.ticking import tick


@pytest.mark.parametrize("dialect", ["headings", "kiro", "openspec", "speckit"])
def test_only_the_chosen_task_becomes_done(dialect):
    text = (Path(__file__).with_name("fixtures") / f"{dialect}.md").read_text()
    before, ticked_any = parse_plan(text).tasks, False
    for at in range(len(before)):
        ticked, changed = tick(text, [at])
        after = parse_plan(ticked).tasks
        assert [t.fingerprint for t in after] == [t.fingerprint for t in before]
        assert [t.done for t in after] == [t.done or n in changed for n, t in enumerate(before)]
        assert changed in ([], [at])
        ticked_any |= bool(changed)
    assert ticked_any
