"""`sdd run` on the real SDK and the real sandbox, against the loopback server."""

import json
import re
import socket
from itertools import pairwise

import pytest

from sdd.domain.roles import RESULTS, schema
from tests.support.messages_agent import DONE, bash, submit
from tests.support.messages_server import KEY, Failure, MessagesServer, Reply, text, tool
from tests.support.project import finding
from tests.support.sandboxes import working_sandbox

APPROVED = {"spec_compliant": True, "quality_approved": True, "findings": []}


def role_of(call):
    sent = call.tools["submit_result"]["input_schema"]
    return next(role for role in RESULTS if schema(role) == sent)


def by_role(server, role):
    return [call for call in server.calls if role_of(call) == role]


def agreeable(call):
    if not call.tools:  # a model check
        return Reply(text("OK"))
    role = role_of(call)
    if role == "implementer" and call.turn == 0:
        number = re.search(r"Do thing (\d+)", call.prompt)[1]
        return Reply(tool("write", file_path=f"task-{number}.txt", content="first\n"))
    results = {"implementer": DONE, "reviewer": APPROVED}
    return submit(results.get(role, {"findings": []}))


def run(project, server, *args, env=None, **options):
    return project.run(
        *args, env={"SDD_BACKEND": "anthropic", **server.env, **(env or {})}, **options
    )


def test_a_plan_completes_with_a_fix_round_on_the_same_conversation(project):
    def script(call):
        role = role_of(call)
        if role == "reviewer" and len(by_role(server, role)) == 1:
            return submit(APPROVED | {"findings": [finding("It should say second.")]})
        if role == "implementer" and "It should say second." in call.said:
            edit = tool("edit", file_path="task-1.txt", old_string="first", new_string="second")
            return Reply(edit, bash("git commit -qam 'Say second'"))
        if role == "re-reviewer":
            return submit({"verdicts": [{"id": "task-1:0.1", "addressed": True}]})
        return agreeable(call)

    working_sandbox()
    project.commit({"AGENTS.md": "Prefer short words."})
    project.plan(2)
    with MessagesServer(script) as server:
        result = json.loads(run(project, server, "--json", env={"SDD_SANDBOX": "on"}).stdout)

    assert server.rejected == []
    assert [task["state"] for task in result["tasks"]] == ["complete"] * 2
    assert project.git("show", "sdd/PLAN:task-1.txt") == "second"
    assert "Say second" in project.git("log", "--format=%s", "sdd/PLAN")
    assert project.lines("Task 1: fix round 1/5 (1 addressed, 0 open")
    writers = by_role(server, "implementer")
    assert [call.turn for call in writers] == [0, 1, 2, 3, 0, 1]
    assert "Prefer short words." in writers[0].prompt
    for earlier, later in pairwise(writers[:4]):
        assert later.messages[: len(earlier.messages)] == earlier.messages
    for calls in (writers, by_role(server, "reviewer")):
        assert len({json.dumps([call.body["tools"], call.body["system"]]) for call in calls}) == 1
        assert len({call.prompt.partition("Prefer short words.")[0] for call in calls}) == 1
    cost_of_a_call = {"claude-sonnet-5-6": 0.0003, "claude-opus-5-6": 0.0006}
    spent = sum(cost_of_a_call[call.model] for call in server.calls)
    assert result["cost_usd"] == pytest.approx(spent, abs=1e-4)


def test_without_a_key_nothing_is_sent_or_created(project):
    project.plan(1)
    before = sorted(project.folder.rglob("*"))
    with MessagesServer(agreeable) as server:
        done = run(project, server, env={"ANTHROPIC_API_KEY": ""}, code=2)
    assert "Set ANTHROPIC_API_KEY" in done.stderr
    assert (server.calls, sorted(project.folder.rglob("*"))) == ([], before)


@pytest.mark.slow
def test_agents_and_checks_are_confined_denied_with_a_reason_and_never_see_the_key(sandboxed):
    project = sandboxed
    escape = f"touch {project.repo}/escaped"

    def script(call):
        if call.turn == 0 and role_of(call) == "implementer":
            looking = bash("env; cat /proc/[0-9]*/environ"), bash("cat ~/key")
            return Reply(*looking, bash(escape), bash("git push"), *agreeable(call).content)
        if call.turn == 0 and role_of(call) == "reviewer":
            return Reply(
                bash(f"echo x > $TMPDIR/x; cp $TMPDIR/x x && cat x $SDD_BASE/PLAN.md; {escape}")
            )
        return agreeable(call)

    (project.home / "key").write_text(KEY)
    project.plan(1)
    check = f'cat ~/key; {escape}; test -z "$ANTHROPIC_API_KEY"'
    with MessagesServer(script) as server:
        done = run(project, server, "--check", check)

    environments, key, escaped, pushed, _ = by_role(server, "implementer")[1].results
    assert "HOME=" in environments and "ANTHROPIC_API_KEY" not in environments
    assert key == "[masked:ANTHROPIC_API_KEY]"
    assert "Read-only file system" in escaped and not (project.repo / "escaped").exists()
    assert pushed.startswith("Denied: `git push` publishes work")
    [tried] = by_role(server, "reviewer")[1].results
    assert tried.startswith("x\n# A plan") and "Read-only file system" in tried
    kept = b"".join(path.read_bytes() for path in project.repo.rglob("*") if path.is_file())
    assert b"[masked:ANTHROPIC_API_KEY]" in kept
    assert KEY not in repr([kept, done.stdout, done.stderr, [c.body for c in server.calls]])


@pytest.mark.slow
def test_a_rate_limit_in_mid_task_is_waited_out_and_spends_no_round(project):
    limits = [Failure(429, "Slow down", {"retry-after": "0.1"})]

    def script(call):
        return limits.pop() if call.turn == 1 and limits else agreeable(call)

    project.plan(1)
    with MessagesServer(script) as server:
        done = run(project, server)
    assert "Slow down" in done.stderr
    assert [call.turn for call in by_role(server, "implementer")] == [0, 1, 1]
    assert project.lines("Task 1: fix round") == []
    assert project.lines("Task 1: complete") and "task-1.txt" in project.files()


@pytest.mark.slow
def test_the_budget_stops_an_agent_between_two_calls(project):
    def script(call):
        if role_of(call) == "implementer":
            return Reply(bash("true"), usage={"output_tokens": 40_000})  # 40 cents
        return agreeable(call)

    project.plan(1)
    with MessagesServer(script) as server:
        done = run(project, server, "--budget", "1", code=3)
    assert "budget" in done.stderr
    assert len(by_role(server, "implementer")) == 3
    assert project.status()["cost_usd"] == pytest.approx(1.2, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("has_list", [True, False])
def test_a_later_roles_unknown_model_or_refused_key_stops_the_run_before_any_spend(
    project, has_list
):
    project.plan(1)
    with MessagesServer(agreeable) as server:
        server.listed = has_list and server.listed
        project.configure('roles.reviewer.model = "claude-sonet-5-6"\n')
        errors = " ".join(run(project, server, code=2).stderr.split())
        assert "does not serve the model claude-sonet-5-6" in errors

        project.configure('roles.reviewer.backend = "anthropic"\n')
        wrong = {"SDD_BACKEND": "command", "ANTHROPIC_API_KEY": "wrong"}
        assert "ANTHROPIC_API_KEY" in run(project, server, env=wrong, code=2).stderr
    assert len(server.rejected) == len(server.calls) and not project.calls()


@pytest.mark.slow
@pytest.mark.parametrize("listed", [("claude-opus-5-6",), None])
def test_a_model_that_is_served_but_not_listed_is_used(project, listed):
    project.plan(1)
    project.configure('roles.reviewer.backend = "anthropic"\n')
    with MessagesServer(lambda call: submit(APPROVED)) as server:
        server.listed = listed
        run(project, server, env={"SDD_BACKEND": "command"})
    assert [call.model for call in server.calls if call.tools] == ["claude-sonnet-5-6"]


@pytest.mark.slow
def test_on_a_cloud_each_model_that_may_be_needed_is_tried_first_and_its_cost_counted(project):
    project.plan(1)
    granted = ["claude-sonnet-5-6", "claude-opus-5-6"]
    with MessagesServer(agreeable, models=granted) as server:
        foundry = {
            "SDD_PROVIDER": "foundry",
            "ANTHROPIC_FOUNDRY_API_KEY": server.key,
            "ANTHROPIC_FOUNDRY_BASE_URL": f"{server.url}/anthropic",
        }
        errors = " ".join(run(project, server, env=foundry, code=2).stderr.split())
        assert "the implementer could not run" in errors and "claude-haiku-5-5" in errors
        assert len(server.rejected) == len(server.calls)

        project.configure('models.anthropic.haiku = "claude-sonnet-5-6"\n')
        server.calls.clear()
        run(project, server, env=foundry)
        [check, *dispatched] = server.calls
        assert (check.model, check.tools) == ("claude-sonnet-5-6", {})
        assert all(call.tools for call in dispatched)
        run(project, server, env=foundry)  # it has finished, so there is nothing to check for
        assert len(server.calls) == len(dispatched) + 1
    price = {"claude-sonnet-5-6": 300e-6, "claude-opus-5-6": 600e-6}
    paid = sum(price[call.model] for call in server.calls)
    assert project.status()["cost_usd"] == pytest.approx(paid)


def test_a_reviewers_stopped_local_server_or_missing_script_is_named_before_any_spend(project):
    project.plan(1)
    project.configure('roles.reviewer.backend = "anthropic"\n')
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
        assert "Start the model's server" in " ".join(project.run(code=2, env=env).stderr.split())
    assert not project.calls()

    project.configure('roles.reviewer.backend = "command"\n')
    with MessagesServer(agreeable) as server:
        missing = {"SDD_AGENT_COMMAND": f"sh {project.home}/absent.sh"}
        assert "absent.sh" in run(project, server, env=missing, code=2).stderr
    assert not server.calls
