"""The `openai` backend as a user meets it."""

import json

import pytest

from tests.e2e.backends.test_contract_cli import APPROVED, FINAL_REVIEW, PREFLIGHT, all_addressed
from tests.e2e.backends.test_openai import GEMINI, gemini_beside
from tests.support.bench import DONE, Finish, Run, Write, bench_for
from tests.support.chat_server import Failure, Reply, rate_limit, tool
from tests.support.project import finding

pytestmark = pytest.mark.slow


@pytest.fixture
def bench(project):
    with bench_for(project, "openai") as bench:
        project.plan(tasks=1)
        yield bench


def test_one_vendor_implements_and_two_others_review_through_a_fix_round(bench, project):
    project.commit({"AGENTS.md": "Indent with seven spaces."})
    project.configure(
        f'roles.reviewer.model = "{GEMINI}"\nroles.re-reviewer.model = "{GEMINI}"\n'
        'roles.final-reviewer.backend = "anthropic"\n'
    )
    rejected = APPROVED | {"quality_approved": False, "findings": [finding("It has no test.")]}
    bench.steps = [
        PREFLIGHT,
        *(Write("one.txt", "the first attempt"), Finish(DONE), Finish(rejected)),
        *(Run("cp one.txt one.test"), Finish(DONE), all_addressed),
        FINAL_REVIEW,
    ]
    with gemini_beside(bench):
        status = json.loads(project.run("--budget", 5, "--json").stdout)

    writer = ["gpt-6.1-sol"] * 2
    models = ["gpt-6-astra", *writer, GEMINI, *writer, GEMINI, "claude-opus-5-6"]
    assert [call.model for call in bench.calls] == models
    assert {"one.test", "one.txt"} <= set(project.files())
    assert project.lines("Task 1: fix round 1/5 (1 addressed, 0 open")
    assert "seven spaces" in bench.sent(1) and "+the first attempt" in bench.sent(3)
    assert "the first attempt" in bench.sent(4) and "It has no test." in bench.sent(4)
    assert all(role["cost_usd"] > 0 for role in status["roles"].values())


def test_a_reviewers_unknown_model_or_wrong_key_stops_the_run_before_any_role_spends(
    bench, project
):
    project.configure('roles.reviewer = { backend = "openai", model = "gpt-typo" }\n')
    bench.env["SDD_BACKEND"] = "anthropic"
    errors = " ".join(project.run(code=2).stderr.split())
    assert "does not serve the model gpt-typo" in errors and "It lists: gpt-6-luna" in errors
    project.configure('roles.reviewer.backend = "openai"\n')
    assert "Set OPENAI_API_KEY" in project.run(code=2, env={"OPENAI_API_KEY": "wrong"}).stderr
    no_v1 = {"OPENAI_BASE_URL": bench.chat.url.removesuffix("/v1")}  # so it has no list either
    errors = " ".join(project.run(code=2, env=no_v1).stderr.split())
    assert "(it sent a web page)" in errors and "usually ends in /v1" in errors
    assert bench.calls == bench.messages.calls == []


def test_what_a_list_does_not_show_is_found_by_a_request_before_any_role_spends(bench, project):
    project.configure('roles.reviewer.backend = "openai"\n')
    bench.env["SDD_BACKEND"] = "command"
    bench.chat.key = None  # so that anyone may read its list

    def outcome(*answers, code):
        left = list(answers)
        bench.chat.script = lambda call: left.pop(0)
        done = project.run(code=code)
        assert (left, project.calls()) == ([], [])
        return " ".join((done.stdout + done.stderr).split())

    limit = rate_limit(1)
    assert "Set OPENAI_API_KEY" in outcome(limit, Failure(401, code="invalid_api_key"), code=2)
    assert "does not serve" in outcome(Failure(403, code="model_not_found"), code=2)
    no_quota = Failure(429, code="insufficient_quota")
    assert "the reviewer could not run" in outcome(no_quota, no_quota, code=3)


def test_an_estimated_cost_and_a_replaced_reviewer_are_named(bench, project):
    project.configure(f'roles.reviewer.model = "{GEMINI}"')
    unmeasured = Reply(tool("submit_result", **APPROVED), usage=None)
    bench.steps = [PREFLIGHT, Write("one.txt"), Finish(DONE), unmeasured, FINAL_REVIEW]
    done = project.run("--model", "gpt-6-luna")
    assert done.stderr.count(f"replaces {GEMINI} for the reviewer") == 1
    assert "(estimated) in 4 dispatches" in done.stdout
    assert project.status()["estimated_models"] == ["gpt-6-luna"]
    rows = project.sdd("status", "PLAN.md").stdout.splitlines()
    assert [row.split()[0] for row in rows if "about $" in row] == ["1", "reviewer"]
    (ledger,) = project.repo.glob(".smartpowers/sdd/*/progress.md")
    lines = ledger.read_text().splitlines()
    dispatches = [line for line in lines if line.startswith("- dispatch")]
    assert ["(estimated)" in line for line in dispatches] == [False, False, True, False]
    assert any("(estimated) for 4 dispatches" in line for line in lines)


def test_doctor_names_the_server_and_what_is_missing(bench, project):
    def diagnosis(code):
        checks = json.loads(project.sdd("doctor", "--json", code=code).stdout)["checks"]
        return {check["name"]: check["detail"] for check in checks}

    address = f"127.0.0.1:{bench.chat.server_port}"
    assert diagnosis(0)["credentials openai"] == f"OPENAI_API_KEY for {address}"
    del bench.env["OPENAI_API_KEY"]
    assert "Set OPENAI_API_KEY" in diagnosis(None)["backend openai"]
    (project.home / "sitecustomize.py").write_text("import sys; sys.modules['pydantic_ai'] = None")
    bench.env["PYTHONPATH"] = str(project.home)
    assert "'.[openai]'" in project.run(code=2).stderr
    assert bench.chat.calls == []
