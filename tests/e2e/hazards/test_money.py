"""Whatever an agent spends is counted, and a budget that cannot hold is known early."""

import json
import re
import shlex
import signal

import pytest

from tests.support.bench import Finish, Run, bench_for
from tests.support.project import wait_until

USAGE = '"usage": {"cost_usd": 1}'
REFUSED = {
    "lone surrogate": '{"result": {"findings": "\\ud800"}, USAGE}',
    "bad token": '{"result": {}, "resume": [], USAGE}',
    "bad error": '{"error": {"kind": "new"}, USAGE}',
    "bad count": '{"result": {}, "usage": {"input_tokens": -1, "cost_usd": 1}}',
    "cut short": '{USAGE, "result": {"fin',
    "text after it": '{"result": {}, USAGE}\ndone',
    "deep": '{"result": ' + "[" * 5000 + "]" * 5000 + ", USAGE}",
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_refused_reply_counts_against_the_budget(project, kind):
    project.plan(1)
    project.on("preflight", stdout=REFUSED[kind].replace("USAGE", USAGE))
    result = json.loads(project.run("--budget", 2, "--json", code=3).stdout)
    assert (result["cost_usd"], len(project.calls())) == (2, 2)
    assert "the budget of $2.00 is reached" in result["paused_because"]


@pytest.mark.slow
def test_the_default_budget_is_shown_grows_with_the_plan_and_says_how_to_go_on(project):
    project.plan(2)
    assert json.loads(project.run("--dry-run", "--json").stdout)["budget"] == 55
    project.on("implementer", usage={"cost_usd": 60})
    said = project.run(code=3).stderr
    assert "Budget: $55.00, the default" in said and "cannot count" in said
    assert "the default budget of $55.00 is reached ($60.01 spent)" in said
    project.run(*re.search(r"`(--budget \d+)`", said)[1].split(), code=3)
    assert len(project.calls("implementer")) == 2


@pytest.mark.slow
@pytest.mark.parametrize(("model", "code"), [("claude-opus-next", 3), ("qwen-on-my-desk", 0)])
def test_a_hosted_model_with_no_known_price_is_still_bounded(project, model, code):
    project.plan(1)
    project.on("implementer", usage={"output_tokens": 10_000_000})
    project.run("--model", model, code=code)


@pytest.mark.slow
def test_the_default_budget_stops_one_dispatch(project):
    project.plan(1)
    project.configure("prices.claude-opus-5-6 = { input = 0, output = 2000000 }")
    with bench_for(project, "anthropic") as bench:
        bench.steps = [Run(f"echo {number}") for number in range(9)]
        result = json.loads(project.run("--json", code=3).stdout)
    assert "the default budget of $40.00" in result["paused_because"]
    assert result["cost_usd"] <= 60 and result["roles"]["preflight"]["dispatches"] == 1


@pytest.mark.slow
def test_only_a_budget_that_the_user_set_refuses_a_model_with_no_price(project):
    project.plan(1)
    project.on("preflight", usage={"input_tokens": 1000})
    assert "--reset-settings" in project.run("--budget", 1, code=2).stderr
    project.run(code=2)
    project.run("--reset-settings")


@pytest.mark.slow
def test_a_lone_surrogate_does_not_spoil_a_result(project):
    project.plan(1)
    project.on("implementer", result={"report": "Half \ud800 a pair"})
    assert json.loads(project.run("--json").stdout)["cost_usd"] == 0.04
    assert "Half ? a pair" in (project.workspace() / "task-1-report.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["anthropic", "claude", "codex"])
def test_a_built_in_backend_counts_a_refused_result(project, backend):
    project.plan(1)
    with bench_for(project, backend) as bench:
        bench.steps = [Finish({"findings": [{"severity": "\ud800", "text": "\ud800"}]})]
        result = json.loads(project.run("--budget", "0.000001", "--json", code=3).stdout)
    assert "the budget" in result["paused_because"]
    assert result["roles"]["preflight"]["output_tokens"] == 10


@pytest.mark.slow
def test_a_reply_counts_when_its_agent_is_stopped_before_it_exits(project):
    project.plan(1)
    said, reply = project.home / "said", shlex.quote(f'{{"result": {{}}, {USAGE}}}')
    project.on("preflight", sh=f"echo {reply}; touch {said}; sleep 600")
    with project.start("run", "PLAN.md") as sdd:
        wait_until(said.exists)
        sdd.send_signal(signal.SIGTERM)
        sdd.communicate()
    assert (sdd.returncode, project.status()["cost_usd"]) == (130, 1)


PRICED = "prices.opus = {input = 1, output = 1}\nprices.sonnet = {input = 1, output = 1}\n"


def test_a_price_per_token_does_not_erase_a_cost_that_comes_without_tokens(project):
    project.plan(1)
    project.configure(PRICED)
    project.on("preflight", usage={"cost_usd": 3})
    assert json.loads(project.run("--budget", 2, "--json", code=3).stdout)["cost_usd"] == 3


def budget_check(project):
    checks = json.loads(project.sdd("doctor", "--json", env={"SDD_BUDGET": "5"}).stdout)["checks"]
    return next(check for check in checks if check["name"] == "budget")


@pytest.mark.slow
@pytest.mark.parametrize("config", ["", PRICED])
def test_doctor_and_a_dry_run_say_when_a_budget_cannot_be_enforced(project, config):
    project.plan(1)
    project.configure(config)
    assert "budget" not in project.run("--dry-run").stderr
    assert "cannot be enforced if" in project.run("--dry-run", "--budget", 5).stderr
    assert "cannot be enforced if" in budget_check(project)["detail"]

    project.on("final-reviewer", usage=None)
    project.run()
    assert "reported no cost" in project.run("--dry-run", "--budget", 5).stderr
    assert budget_check(project)["status"] == "warning"

    project.forget_rules()
    project.run("--redo", "1")
    assert "budget" not in project.run("--dry-run", "--budget", 5).stderr
    assert budget_check(project)["status"] == "ok"
