"""`progress.md` alone says who did what, when, with which model, at what cost, and why."""

import json
import re
import signal

import pytest
from markdown_it import MarkdownIt

from tests.support.project import KILL_SDD, finding, wait_until

WHEN = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d{4}"


def costing(dollars):
    return {"input_tokens": 1000, "output_tokens": 100, "cost_usd": dollars}


def play_an_eventful_run(project):
    """A block, an escalation, a kill, five rounds and an overruled ruling."""
    titles = ("Parse the CSV", "Store the rows", "Add the command")
    tasks = "".join(f"### Task {n}: {title}\n\nDo it.\n\n" for n, title in enumerate(titles, 1))
    project.commit({"PLAN.md": f"# Importer\n\n**Spec:** SPEC.md\n\n{tasks}", "SPEC.md": "CSV.\n"})
    first = {"id": "1", "tier": "haiku", "question": "Which delimiter?", "answers": "Use a comma"}
    project.on("preflight", usage=costing(0.42), result={"checks": ["true"], "tasks": [first]})
    stuck = {"status": "BLOCKED", "summary": "I cannot handle quoted newlines"}
    project.on("implementer", tier="haiku", usage=costing(0.03), result=stuck, sh="true")
    stronger = {"action": "escalate", "what": "Use a stronger model", "why": "it needs a parser"}
    project.on("arbiter", question="blocked", usage=costing(0.21), decide=stronger)
    project.on("implementer", task="2", round=2, times=1, sh=KILL_SDD)
    project.on("implementer", tier="opus", usage=costing(1.5))
    project.on("implementer", usage=costing(0.35))
    found = [finding("Duplicate rows are stored twice", location="store.py:12")]
    project.on("reviewer", task="2", usage=costing(0.12), result={"findings": found})
    project.on("re-reviewer", task="2", addressed=False, usage=costing(0.07))
    leave = {"what": "Leave them", "why": "the plan allows it", "cost_if_wrong": "sums are off"}
    project.on("arbiter", question="breaker", usage=costing(0.25), decide=leave)
    project.run("--budget", "25", code=-9)
    project.run("--budget", "25")
    project.sdd("overrule", "PLAN.md", "R3", "Reject duplicates by order id")
    return project.run("--budget", "25")


def assert_in_order(lines, *patterns):
    rest = iter(lines)
    for pattern in patterns:
        assert any(re.fullmatch(pattern, line) for line in rest), pattern


def test_the_ledger_of_an_eventful_run_tells_all_of_it(project):
    closing = play_an_eventful_run(project).stdout

    ledger = project.ledger()
    assert_in_order(
        ledger,
        rf"Started: at {WHEN}, by Test, from commit \w+ on main; .* sdd/PLAN",
        r"Plan: .*sources.*SPEC\.md",
        r"Settings: budget \$25\.00.*",
        r"Checks: `true` \(a setting that pre-flight proposed.*",
        r'- task 1 is "Parse the CSV"',
        rf"- dispatch 2 at {WHEN}: implementer for task 1, on haiku; .* s, \$0\.03; blocked: I .*",
        r"Task 1: escalation: from tier haiku to sonnet.*",
        r"- completed at .*; last written by sonnet \(earlier tries: haiku\); \$0\.60 for 4 .*",
        r"Task 2: finding F1 \(important\): .*",
        r"- dispatch 10 .* in fix round 2, .*; interrupted before it gave a result",
        rf"Interrupted: after {WHEN}; sdd was killed.*",
        rf"Resumed: at {WHEN}, by Test, with \$1\.91 spent so far",
        r"Task 2: takeover: a fresh implementer \(tier opus\) gets fix round 4.*",
        r"User: overrules R3: Reject duplicates by order id",
        rf"- by Test, at {WHEN}",
        r"- it carries out the user's overruling: Reject duplicates by order id",
        r"Totals: \$6\.88 for 25 dispatches.*",
        r"- 1 interrupted dispatch may have cost more than that",
        r"- role implementer: \$5\.48 for 11 dispatches.*",
        r"- model haiku: \$0\.03 for 1 dispatch.*",
        r"Result: accepted",
    )
    assert len(project.lines("- dispatch ")) == len(project.calls()) == 25
    before = [ledger[at - 1] for at, line in enumerate(ledger) if "Ruling: " in line]
    assert_in_order(
        before,
        rf"Decision R1, for task 1, at {WHEN}, by pre-flight \(opus, dispatch 1\).*delimiter\?",
        r"Decision R2, for task 1, .* the arbiter \(opus, dispatch 3\), .*escalate.*newlines",
        r"Decision R3, for task 2, .*park.*Leave them.*Duplicate rows are stored twice.*",
    )

    # Rendered, no two entries run together, except a ruling and the line that introduces it.
    text = (project.workspace() / "progress.md").read_text()
    blocks = [token.content for token in MarkdownIt().parse(text) if token.type == "inline"]
    assert len(blocks) == len(ledger) - len(before)
    assert project.sdd("log").stdout == text

    # An answer of pre-flight's is a ruling, and a proposed check is not.
    assert project.status()["rulings"][0]["what"] == "Use a comma"
    assert project.calls("implementer", task="1")[0]["prompt"].count("Use a comma") == 1
    assert "Settings that pre-flight proposed\n  - check: `true`" in closing
    assert not [call for call in project.calls() if "check every commit" in call["prompt"]]

    project.run("--budget", "25")
    assert project.ledger() == ledger


@pytest.mark.slow
def test_a_split_an_interrupt_and_a_pause_each_have_a_line(project):
    project.plan(1)
    project.on("implementer", times=1, result={"status": "BLOCKED"}, sh="true")
    project.on("arbiter", decide={"action": "split", "subtasks": ["Read", "Write"]})
    project.on("reviewer", times=1, sh=f"touch {project.folder}/judging; sleep 60")
    with project.start("run", "PLAN.md") as running:
        wait_until((project.folder / "judging").exists)
        running.send_signal(signal.SIGINT)
        running.communicate()
    project.run("--budget", "0.01", code=3)

    assert_in_order(
        project.ledger(),
        r"Task 1: split into parts.*: \(1\) Read; \(2\) Write",
        r"- dispatch 6 .*: reviewer for task 1, .*; stopped",
        rf"Interrupted: at {WHEN}; Ctrl-C or a signal stopped sdd",
        r"Resumed: .*",
        r"Paused: the budget of \$0\.01 is reached.*",
        rf"- at {WHEN}, with \$0\.05 spent",
    )
    assert len(project.lines("Interrupted")) == 1


@pytest.mark.slow
def test_a_deferred_finding_keeps_its_severity_and_why_keeps_to_one_task(project):
    project.plan(2)
    project.on("implementer", sh='echo "task $TASK, round $ROUND" >> shared')
    project.on("reviewer", task="1", result={"findings": [finding("Slow", location="shared:1")]})
    outside = finding("Loses data", "critical", outside_fix=True)
    project.on("re-reviewer", task="1", result={"findings": [outside]})
    late = [finding("Of task 1", location="shared:1"), finding("Of task 2", location="shared:3")]
    project.on("final-reviewer", result={"findings": late})
    project.on("re-reviewer", addressed=False)
    project.on("arbiter", decide={"what": "Live with it"})
    project.run()

    assert project.lines("Task 1: critical") == ["Task 1: critical (deferred): Loses data"]
    assert "minor (deferred)" not in project.calls("final-reviewer")[0]["prompt"]
    why = json.loads(project.sdd("why", "shared:3", "--json").stdout)
    assert why["tasks"] == ["2"]
    assert [found["text"] for found in why["findings"]] == ["Of task 2"]
    assert [ruling["about"] for ruling in why["rulings"]] == ["Of task 2 (shared:3)"]


@pytest.mark.slow
def test_do_shows_its_rubric_and_concerns_and_closes_on_the_change_as_it_stands(project):
    project.plan(1)
    rubric = {"checklist": [{"text": "Is it polite?", "essential": True}]}
    project.on("meta-judge", result=rubric)
    project.on("implementer", times=1, result={"key_changes": ["Added a cache"]})
    doubting = {"status": "DONE_WITH_CONCERNS", "concerns": ["Untested on Windows"]}
    project.on("implementer", result=doubting | {"key_changes": ["Added a greeting"]})
    project.on("judge", times=1, result={"score": 2, "issues": [finding("No cache", "high")]})
    project.on("judge", times=1, result={"issues": [finding("A typo", "medium")]})

    first = project.sdd("do", "Greet").stdout
    assert "Added a greeting" in first and "Added a cache" not in first
    assert "concerns\n  - Untested on Windows" in first and "A typo" in first
    second = json.loads(project.sdd("do", "--feedback", "Mend the typo", "--json").stdout)
    assert (second["deferred"], second["concerns"]) == ([], ["Untested on Windows"])

    assert_in_order(
        project.ledger(second["name"]),
        r"Rubric: correctness \(weight 1\)",
        r"Rubric: checklist item 1 \(essential\): Is it polite\?",
        r"Do: escalation: from tier sonnet to opus.*",
        r"- dispatch \d .*: implementer in attempt 2, on opus; .*",
        r"Do: the implementer's concern: Untested on Windows",
        r"Do: medium \(deferred\): A typo",
        r"Feedback: Mend the typo",
    )
    project.sdd("audit")


@pytest.mark.slow
def test_an_evaluators_reasons_for_passing_are_evidence(project):
    ticket = "## Acceptance criteria\n- It greets\n\n## Mechanical checks\n- `true`\n"
    project.commit({"TICKET.md": ticket})
    project.on("evaluator", result={"reasons": ["It greets: the test shows it"]})

    result = json.loads(project.sdd("ticket", "TICKET.md", "--json").stdout)

    assert (result["deferred"], result["evidence"]) == ([], ["It greets: the test shows it"])
    ledger = project.ledger(result["name"])
    assert "Ticket: evidence: It greets: the test shows it" in ledger
    assert "Ticket: its own check, which must pass: `true`" in ledger
    assert not [line for line in ledger if "deferred" in line]
