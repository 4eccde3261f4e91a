"""The estimate of `sdd run --dry-run`, held against what the run then does."""

import json

import pytest

from tests.support.project import finding, plan_text


def estimate(project, *args, plan="PLAN.md", **options):
    done = project.sdd("run", plan, *args, "--dry-run", "--json", **options)
    return json.loads(done.stdout)["estimate"]


@pytest.mark.slow
def test_an_estimate_counts_what_is_left_and_learns_from_past_runs(project):
    project.commit({"PLAN.md": plan_text(2), "NEXT.md": plan_text(3)})
    project.on("reviewer", task="1", result={"findings": [finding("It is wrong")]})
    first = estimate(project)
    assert (first["dispatches"], first["low_usd"], first["high_usd"]) == (6, None, None)
    assert first["unpriced_models"] == ["opus", "sonnet"]
    shown = project.run("--dry-run").stdout
    assert "cost unknown" in shown and "$" not in shown.replace("Budget: $55.00", "")
    assert estimate(project, "--only", 1)["dispatches"] == 3

    left = []
    for cents in (2, 3, 4, 7):  # before a review, a fix, its re-review and the final review
        project.run("--budget", cents / 100, code=3)
        left.append(estimate(project)["dispatches"])
    project.run("--budget", 9)
    assert len(project.calls()) == 8
    assert left == [4, 5, 4, 1]  # nothing foretold the fix round
    assert "nothing is left to dispatch" in project.run("--dry-run").stdout
    assert estimate(project, "--redo", 2)["dispatches"] == 3

    later = estimate(project, plan="NEXT.md")
    assert (later["dispatches"], later["basis"]) == (8, ["past runs"])
    assert 0.03 < later["low_usd"] < 0.08 < later["high_usd"] < 0.4
    assert estimate(project, "NEXT.md") == later

    project.sdd("finish", "PLAN.md", "--keep")
    project.journal().write_bytes(b"\xff{\n" + project.journal().read_bytes())
    assert estimate(project, plan="NEXT.md") == later  # from the notes
    project.git("update-ref", "-d", "refs/notes/sdd")
    assert estimate(project, plan="NEXT.md")["low_usd"] is None


def test_without_past_runs_an_estimate_follows_the_plan_and_the_prices(project):
    long = plan_text(2).replace("Do thing", "A line.\n" * 300 + "Do thing")
    project.commit({"PLAN.md": plan_text(2), "LONG.md": long})
    api = {"env": {"SDD_BACKEND": "anthropic"}}
    short, long = estimate(project, **api), estimate(project, plan="LONG.md", **api)
    assert short["basis"] == ["plan"]
    assert 0 < short["low_usd"] < long["low_usd"] < short["high_usd"] < long["high_usd"]
    both = estimate(project, "LONG.md", **api)
    assert both["high_usd"] == pytest.approx(short["high_usd"] + long["high_usd"])
    assert estimate(project, "--max-tier", "haiku", **api)["high_usd"] < short["high_usd"] / 2
    assert estimate(project, "--model", "my-own", **api)["unpriced_models"] == ["my-own"]


@pytest.mark.slow
def test_an_agent_that_reports_no_usage_is_not_taken_for_free(project):
    project.commit({"PLAN.md": plan_text(1), "NEXT.md": plan_text(2)})
    for role in ("preflight", "implementer", "reviewer", "final-reviewer"):
        project.on(role, usage={})
    project.run()
    assert estimate(project, plan="NEXT.md")["high_usd"] is None
    project.configure(
        "prices.opus = {input = 4, output = 20}\nprices.sonnet = {input = 2, output = 9}"
    )
    priced = estimate(project, plan="NEXT.md")
    assert priced["low_usd"] > 0 and priced["basis"] == ["plan"]
