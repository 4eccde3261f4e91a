"""An upgrade in the middle of a run pays for nothing twice."""

import json

import pytest

from tests.hazards.releases import CHECK, JOURNALS, restore


@pytest.mark.parametrize("kept", sorted(JOURNALS.glob("[0-9]*")), ids=lambda path: path.name)
def test_a_run_that_an_earlier_release_began_is_finished_without_repeating_a_dispatch(
    project, kept
):
    restore(kept, project)
    journal, ledger = (
        project.journal().read_bytes(),
        (kept / "progress.md").read_text().splitlines(),
    )

    result = json.loads(project.run("--check", CHECK, "--json").stdout)

    assert [(call["role"], call["task"], call["round"]) for call in project.calls()] == [
        ("re-reviewer", "2", 2),
        ("implementer", "3", 0),
        ("reviewer", "3", 0),
        ("final-reviewer", None, 0),
    ]
    assert [item["text"] for item in project.calls()[0]["items"]] == ["Off by one."]
    assert "A typo." in project.calls("final-reviewer")[0]["prompt"]
    assert project.git("show", "sdd/PLAN:task-2.txt") == "round 2"
    assert project.journal().read_bytes().startswith(journal)
    assert project.ledger()[: len(ledger)] == ledger
    assert result["cost_usd"] == pytest.approx(0.01 * (9 + 4)) and len(result["rulings"]) == 1
    project.sdd("audit", "PLAN.md")
