"""The audit is clean on honest runs, and names each kind of tampering."""

import json

import pytest

from tests.e2e.record.conftest import CHECK, records, rewrite, until_complete
from tests.support.project import finding


def exceptions(project):
    return json.loads(project.sdd("audit", "PLAN.md", "--json", code=1).stdout)["exceptions"]


def assert_named(found, *expected):
    """Each of `expected` is the parts of one exception."""
    for parts in expected:
        assert any(all(part in line for part in parts) for line in found), (parts, found)


def forge(project, change):
    """`change` edits the records by key. The ledger is made to match, as a careful forger would."""
    head, *rest = records(project)
    by_key = {("result " if "step" in record else "") + record["key"]: record for record in rest}
    change(by_key)
    kept = [head, *by_key.values()]
    rewrite(project, kept)
    lines = (line for record in kept for line in record.get("lines", ()))
    (project.workspace() / "progress.md").write_text("".join(f"{line}\n" for line in lines))


def starting(by_key, prefix):
    return next(key for key in by_key if key.startswith(prefix))


def test_an_honest_run_holds(finished):
    said = finished.sdd("audit", "PLAN.md").stdout
    assert "the record holds" in said
    assert "4 commits" in said
    assert "3 findings: 1 deferred, 1 addressed, 1 parked" in said


@pytest.mark.slow
def test_parallel_work_with_a_batch_a_split_a_conflict_a_carry_and_a_redo_holds(project):
    tasks = "".join(f"## Task {n}: Part {n}\nDepends on: none\n\n" for n in range(1, 5))
    project.commit({"PLAN.md": f"{tasks}## Task 5: Last\n", "shared": "base\n"})
    project.on("preflight", result={"batches": [["3", "4"]]})
    project.on("implementer", task="1", sh="echo one > shared")
    project.on("implementer", prompt_has="conflicts in", sh="echo both > shared")
    project.on("implementer", task="2", sh=f"{until_complete(project, 1)}; echo two > shared")
    project.on("implementer", task="3", times=1, result={"status": "BLOCKED"}, sh="true")
    project.on("arbiter", question="blocked", decide={"action": "split", "subtasks": ["A", "B"]})
    project.on("implementer", task="3", sh=f"{until_complete(project, 2)}; echo x >> batch")
    project.on("implementer", task="5", times=1, sh="touch broken")
    project.on("implementer", task="5", times=1, sh="git rm -q broken")
    project.on("final-reviewer", times=1, result={"findings": [finding("Load-bearing")]})
    project.on("re-reviewer", task=None, times=1, addressed=False)
    project.on("arbiter", decide={"action": "carry"})
    project.run("--jobs", "3", "--check", CHECK, code=1)
    assert len(project.git("rev-list", "--merges", "sdd/PLAN").split()) == 2
    assert "1 open" in project.sdd("audit").stdout

    project.run("--redo", "5")
    assert json.loads(project.sdd("audit", "--json").stdout)["finished"]
    assert "resolving its merge" in project.sdd("why", "shared:1", "--plan", "PLAN.md").stdout

    # With no final review to vouch for it, the batch's merge has to be a clean one.
    def forget_final_reviews(by_key):
        for key in [key for key in by_key if "final" in key or "finished" in key]:
            del by_key[key]

    forge(project, forget_final_reviews)
    [final_fix] = [line for line in exceptions(project) if line.startswith("commit")]
    assert "Fix what the final review found" in final_fix


def test_a_run_in_place_from_an_imported_ledger_holds(project):
    base = project.plan(2)[:7]
    project.git("switch", "-qc", "feature")
    one, two, fix = (project.commit({name: "x\n"})[:7] for name in ("one", "two", "fix"))
    kept = (
        "# SDD ledger — plan: PLAN.md",
        "Task 1: parked — a leak — ruling: it is small — memory",
        "Task 1: minor (deferred): a long line",
        f"Task 1: complete (commits {base}..{one}, 1 parked)",
        f"Task 2: fix round 3/5 (1 addressed, 1 open — a race; commits {two}..{fix})",
    )
    project.write(".superpowers/sdd/PLAN/progress.md", "\n".join(kept))
    project.on("reviewer", result={"findings": [finding("Still races")]})
    project.run("--in-place", "--check", CHECK)
    project.git("commit", "-q", "--allow-empty", "-m", "The user goes on")

    said = project.sdd("audit", "PLAN.md").stdout
    assert "Task 1: complete on the word of an imported ledger" in said
    assert "feature has 1 later commit" in said
    project.git("remote", "add", "origin", str(project.home))
    project.write(".git/bin/gh", "#!/bin/sh\n").chmod(0o755)
    with_gh = {"PATH": f"{project.repo}/.git/bin:{project.env['PATH']}"}
    refusal = project.sdd("finish", "PLAN.md", "--pr", env=with_gh, code=2).stderr
    assert "that the run did not review" in refusal


def test_commits_slipped_onto_the_branch_and_an_edited_ledger_are_named(copy):
    tip = copy.git("rev-parse", "sdd/PLAN")
    copy.git("switch", "-q", "sdd/PLAN")
    stray = copy.commit({"backdoor": "x\n"}, "Slipped in")
    evil = copy.git("commit-tree", "-p", stray, "-p", tip, "-m", "Evil", "main^{tree}")
    copy.git("switch", "-q", "main")
    copy.git("branch", "-f", "sdd/PLAN", evil)
    ledger = [line for line in copy.ledger() if "A nit" not in line] + ["Task 9: complete"]
    (copy.workspace() / "progress.md").write_text("\n".join(ledger))

    assert_named(
        copy.sdd("audit", "PLAN.md", code=1).stdout.splitlines(),
        ("FAIL", stray[:7], "Slipped in", "no reviewed range"),
        (evil[:7], "a merge with unreviewed changes"),
        (f"the run left it at {tip[:7]}",),
        ("progress.md lacks a line", "A nit"),
        ("is not in the journal: Task 9: complete",),
    )
    refused = copy.sdd("finish", "PLAN.md", "--merge", code=2).stderr
    assert "fails its audit" in refused
    assert "backdoor" not in copy.files("main")


def test_a_rewound_branch_and_missing_evidence_are_named(copy):
    def change(by_key):
        del by_key["result task-2/round-0/review"]
        del by_key["result final/round-0/review"]
        del by_key["result task-1/round-1/checks"]
        del by_key["result task-2/round-0/plan-mandated"]
        del by_key[starting(by_key, "task-1/round-0/deferred")]
        del by_key[starting(by_key, "task-3/round-0/unverified/ruling")]
        by_key["task-1/pass-1"]["data"]["addressed"] = []

    forge(copy, change)
    copy.git("branch", "-f", "sdd/PLAN", "sdd/PLAN~1")
    assert_named(
        exceptions(copy),
        ("Task 3 is complete at", "the branch does not hold"),
        ("Task 2 claims a review", "no judge's reply"),
        ("Task 2 is complete, but its reviews do not cover",),
        ("accepted, but no final review covers",),
        (f"Task 1: no run of `{CHECK}`",),
        ("Task 2", "is parked, but no reply of the arbiter says so"),
        ('"A nit" has no fate',),
        ('"Off by one" has no fate',),
        ('"The key is rotated" has no ruling',),
        ('the arbiter ruled "the decision", and the ledger does not say so',),
    )
    forge(copy, lambda by_key: by_key["final/landed"]["data"].update(tip="f" * 40))
    assert_named(exceptions(copy), ("names fffffff, which this repository lacks",))


def test_facts_that_contradict_the_steps_own_results_are_named(copy):
    def change(by_key):
        def result(key):
            return by_key[f"result {key}"]["data"]

        result("task-1/round-1/review")["result"]["verdicts"][0]["addressed"] = False
        result("task-1/round-0/review")["result"]["findings"][1]["severity"] = "critical"
        result("task-3/round-0/review")["result"]["quality_approved"] = False
        for subject in ("task-3", "final"):
            result(f"{subject}/round-0/checks")["runs"][0]["code"] = 1
        result("task-2/round-0/checks")["tree"] = copy.git("rev-parse", "main^{tree}")
        lines = by_key["task-2/complete"]["lines"]
        lines[0] = lines[0].replace("1 parked", "review clean")
        del by_key["task-1/complete"]

    forge(copy, change)
    assert_named(
        exceptions(copy),
        ('"Off by one" is marked addressed, but no re-review',),
        ('"A nit" is critical, but was deferred',),
        ("Task 3: the reviewer's verdict was a failure",),
        ("Task 3", "is said to have passed", "its own run failed"),
        ("Task 3 landed at", "fails, with no ruling"),
        (f"the run is accepted, but `{CHECK}` fails",),
        (f"Task 2: no run of `{CHECK}`",),
        ("task-2/complete does not read as its facts do", "1 parked"),
        ("accepted, but task 1 never completed",),
    )
