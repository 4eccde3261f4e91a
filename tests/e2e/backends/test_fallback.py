"""The `fallback` setting, from one real SDK to another and with the scripted agent."""

import json
import threading

import pytest

from sdd.backends.base import BackendFailure
from tests.e2e.backends.test_anthropic_run import agreeable, role_of
from tests.e2e.backends.test_contract_cli import APPROVED, FINAL_REVIEW, all_addressed
from tests.e2e.backends.test_openai import GEMINI, gemini_beside
from tests.support.bench import DONE, Finish, Run, bench_for
from tests.support.messages_server import Failure, MessagesServer, Reply, text, tool
from tests.support.project import finding

pytestmark = pytest.mark.slow

TO_B = 'fallback = [{ model = "b" }]\n'


def error(kind, seconds=None):
    return {"error": {"kind": kind, "message": "not now", "retry_after_s": seconds}}


def asked(project, role=None):
    return [(call["model"], call["resume"]) for call in project.calls(role)]


def test_another_vendor_finishes_the_half_done_work_and_the_rest_of_the_run(project):
    def claude(call):
        if role_of(call) == "implementer" and call.turn:
            return Failure(429, "Too many tokens", {"retry-after": "3600"})
        if role_of(call) == "preflight":
            return agreeable(call)
        if role_of(call) == "implementer":
            return Reply(tool("write", file_path="half.txt", content="half\n"))
        return Failure(402, "Your credit balance is too low")

    project.plan(1)
    project.commit({"AGENTS.md": "Indent with seven spaces."})
    project.configure('fallback = [{ backend = "openai" }]')
    rejected = APPROVED | {"quality_approved": False, "findings": [finding("It has no test.")]}
    with bench_for(project, "openai") as bench:
        bench.env["SDD_BACKEND"], bench.messages.script = "anthropic", claude
        bench.steps = [
            *(Run("cp half.txt whole.txt"), Finish(DONE), Finish(rejected)),
            *(Run("touch test.txt"), Finish(DONE), all_addressed, FINAL_REVIEW),
        ]
        done = project.run("--budget", 5, "--json")

    assert {"half.txt", "whole.txt", "test.txt"} <= set(project.files())
    claudes = [role_of(call) for call in bench.messages.calls]
    assert claudes == ["preflight", "implementer", "implementer", "final-reviewer"]
    assert [call.model for call in bench.calls] == ["gpt-6.1-sol"] * 6 + ["gpt-6-astra"]
    assert "cut short" in bench.sent(0) and "seven spaces" in bench.sent(0)
    assert "cp half.txt" in bench.sent(3), "the fix round continues the fallback's conversation"
    assert project.lines("Task 1: fix round 1/5 (1 addressed, 0 open")
    ledger = "\n".join(project.ledger())
    assert "task 1, on gpt-6.1-sol (openai) in place of claude-sonnet-5-6;" in ledger
    assert "last written by gpt-6.1-sol (earlier tries: claude-sonnet-5-6)" in ledger
    assert "moves from claude-sonnet-5-6 (anthropic) to gpt-6.1-sol (openai)" in done.stderr
    assert all(role["cost_usd"] > 0 for role in json.loads(done.stdout)["roles"].values())
    project.sdd("audit", "PLAN.md")


@pytest.mark.parametrize(
    ("backend", "model"),
    [("anthropic", "claude-sonnet-5-6"), ("openai", "gpt-6.1-sol"), ("openai", GEMINI)],
)
def test_a_server_that_stays_silent_is_down(project, backend, model):
    has_ended = threading.Event()

    def hang(call):
        has_ended.wait()
        return Finish(DONE)

    with (
        bench_for(project, backend) as bench,
        gemini_beside(bench),
        pytest.raises(BackendFailure) as raised,
    ):
        try:
            bench.dispatch(hang, model=model, max_silence_s=0.5)
        finally:
            has_ended.set()
    assert raised.value.kind == "transient"


def test_a_fix_round_returns_to_the_roles_own_model_without_the_others_conversation(project):
    project.plan(1)
    project.configure(TO_B)
    project.on("implementer", times=1, reply=error("refused"))
    project.on("reviewer", result={"findings": [finding("It is wrong.")]})
    project.run()
    assert asked(project, "implementer") == [("sonnet", None), ("b", None), ("sonnet", None)]
    assert project.lines("Task 1: fix round 1/5 (1 addressed, 0 open")


def test_with_every_entry_limited_the_run_pauses_and_a_resume_keeps_the_setting(project):
    project.plan(1)
    project.on("implementer", times=3, reply=error("rate_limit", 7200))
    (own := project.home / ".config/sdd/config.toml").parent.mkdir(parents=True)
    own.write_text(TO_B)
    assert "would pass max_wait" in project.run("--max-wait", 60, code=3).stderr
    project.run(env={"XDG_CONFIG_HOME": str(project.folder / "none")})
    assert [model for model, _ in asked(project, "implementer")] == ["sonnet", "b"] * 2


def test_an_entry_that_could_not_run_is_found_by_a_run_and_by_doctor_before_any_spend(project):
    project.plan(1)
    project.configure('fallback = [{ model = "b" }, { backend = "anthropic", model = "typo" }]')
    assert "the fallback anthropic could not run: no API key" in project.run(code=2).stderr
    with MessagesServer(lambda call: Reply(text("OK"))) as server:
        assert "does not serve the model typo" in project.run(code=2, env=server.env).stderr
        report = json.loads(project.sdd("doctor", "--json", env=server.env, code=1).stdout)
        server.listed = server.models = ["typo"]
        assert "price of typo" in project.run("--budget", 5, code=2, env=server.env).stderr
    rows = {check["name"]: check["status"] for check in report["checks"]}
    assert (rows["fallback 1"], rows["fallback 2"], project.calls()) == ("ok", "problem", [])


@pytest.mark.parametrize("has_fallback", [True, pytest.param(False, marks=pytest.mark.exhaustive)])
def test_a_content_filter_that_stands_leads_to_the_fallback_or_names_it(project, has_fallback):
    def script(call):
        if call.tools and role_of(call) == "implementer" and "sonnet" in call.model:
            return Failure(400, "Output blocked by content filtering policy")
        return agreeable(call)

    project.plan(1)
    project.configure('fallback = [{ model = "opus" }]' if has_fallback else "")
    with MessagesServer(script) as server:
        env = server.env | {"SDD_BACKEND": "anthropic"}
        done = project.run(env=env, code=0 if has_fallback else 3)
    assert server.rejected == [] and "content filter blocked" in server.calls[2].said
    assert ("`fallback` setting" in done.stderr) != has_fallback
