"""A run whose agents answer at random, and sometimes with nonsense, ends in a sound record."""

import re
from random import Random

import pytest

from tests.support.project import finding, plan_text

REVIEWERS = ("reviewer", "re-reviewer")
BUSY = {"kind": "transient", "retry_after_s": 0}


@pytest.mark.parametrize("jobs", [1, 4])
@pytest.mark.slow
def test_a_real_run_of_random_and_malformed_results_passes_its_audit(project, jobs):
    random = Random(jobs)
    project.commit(
        {"PLAN.md": plan_text(2).replace("Do thing", "**Depends on:** none\n\nDo thing")}
    )
    for task in "12":
        mischief = [
            (
                "implementer",
                {
                    "result": {
                        "status": random.choice(("DONE_WITH_CONCERNS", "NEEDS_CONTEXT", "BLOCKED"))
                    }
                },
            ),
            ("implementer", {"sh": "touch broken-$TASK"}),
            ("reviewer", {"result": {"findings": [finding("Wrong."), finding("Odd.", "minor")]}}),
            ("re-reviewer", {"addressed": False}),
            (random.choice(REVIEWERS), {"result": {"findings": "none"}}),
            (random.choice(REVIEWERS), {"reply": {"error": BUSY}}),
        ]
        for role, rule in random.sample(mischief, 4):
            project.on(role, task=task, times=1, **rule)
    project.on("implementer", sh="rm -f broken-$TASK; echo $ROUND > task-$TASK.txt")

    project.run("--jobs", jobs, "--check", "! ls broken-*")

    assert project.files() == ["PLAN.md", "task-1.txt", "task-2.txt"]
    ends = re.findall(r"Task (\d): complete .* review clean", "\n".join(project.ledger()))
    assert sorted(ends) == ["1", "2"] and any("fix round" in x for x in project.ledger())
    project.sdd("audit", "PLAN.md")
