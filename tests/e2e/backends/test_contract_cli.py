"""The backends as a user meets them, through `sdd run`."""

import json
import re
import subprocess

import pytest

from tests.support.bench import (
    ACP_PROGRAMS,
    DONE,
    QUIET_CODEX,
    Finish,
    Run,
    Write,
    bench_for,
    is_running,
    skip_without,
    unique_sleep,
)
from tests.support.project import finding, is_alive, wait_until

pytestmark = pytest.mark.slow

bundled = pytest.mark.parametrize("bench", ["claude", "codex"], indirect=True)
runtimes = pytest.mark.parametrize("bench", ["claude", "codex", *ACP_PROGRAMS], indirect=True)

PREFLIGHT = Finish({"findings": []})
APPROVED = {"spec_compliant": True, "quality_approved": True, "findings": []}
FINAL_REVIEW = Finish({"findings": []})
EFFORT = r'(?:effort|thinkingLevel)": "(\w+)"'


@pytest.fixture
def bench(project, request):
    with bench_for(project, request.param) as bench:
        yield bench


def all_addressed(call):
    ids = re.findall(r"\[([^][]+)\] \(important\) It has no test", json.dumps(call.body))
    return Finish({"verdicts": [{"id": id, "addressed": True} for id in ids]})


@bundled
def test_a_plan_with_a_fix_round_is_carried_out_by_the_agents_own_tools(bench, project):
    project.plan(tasks=2)
    rejected = APPROVED | {"quality_approved": False, "findings": [finding("It has no test.")]}
    bench.steps = [
        PREFLIGHT,
        *(Write("one.txt", "the first attempt"), Finish(DONE), Finish(rejected)),
        *(Run("cp one.txt one.test"), Finish(DONE), all_addressed),
        *(Write("two.txt"), Finish(DONE), Finish(APPROVED)),
        FINAL_REVIEW,
    ]

    status = json.loads(project.run("--jobs", 1, "--json").stdout)

    assert [task["state"] for task in status["tasks"]] == ["complete"] * 2
    assert project.files() == ["PLAN.md", "one.test", "one.txt", "two.txt"]
    assert project.lines("Task 1: fix round 1/5 (1 addressed, 0 open")
    assert "the first attempt" in bench.sent(4) and "It has no test." in bench.sent(4)
    assert (bench.steps, len(bench.calls)) == ([], 11)
    assert status["cost_usd"] > 0


@pytest.mark.exhaustive
@pytest.mark.parametrize("bench", ACP_PROGRAMS, indirect=True)
def test_an_acp_agent_fixes_what_another_vendor_finds_and_judges_in_the_sandbox(bench, project):
    bench.confine()
    project.plan(tasks=1)
    project.commit({"one.txt": "at the base", "check.sh": 'touch "$HOME/escaped"; cat "$1"'})
    mine = f'backend = "acp", model = "{bench.model}"'
    project.configure(f"roles.implementer = {{ {mine} }}\nroles.final-reviewer = {{ {mine} }}\n")
    bench.env.pop("SDD_MODEL", None)
    rejected = APPROVED | {"quality_approved": False, "findings": [finding("It has no test.")]}
    bench.steps = [
        PREFLIGHT,
        *(Write("one.txt", "the first attempt"), Finish(DONE), Finish(rejected)),
        *(Run("cp one.txt one.test"), Finish(DONE), all_addressed),
        *(Run('sh check.sh "$SDD_BASE/one.txt"'), FINAL_REVIEW),
    ]

    status = json.loads(project.run("--backend", "anthropic", "--budget", 5, "--json").stdout)

    by_claude = [call.model.startswith("claude") for call in bench.calls]
    assert by_claude == [True, False, False, True, False, False, True, False, False]
    assert "one.test" in project.files()
    assert project.lines("Task 1: fix round 1/5 (1 addressed, 0 open")
    assert "the first attempt" in bench.sent(4) and "It has no test." in bench.sent(4)
    assert "at the base" in bench.result_of(7) and not (project.home / "escaped").exists()
    efforts = [re.search(EFFORT, bench.sent(call), re.I)[1].lower() for call in (1, 7)]
    assert efforts == ["medium", "high"]
    assert all(role["cost_usd"] > 0 for role in status["roles"].values())


@pytest.mark.parametrize("bench", ["claude"], indirect=True)
def test_one_vendor_implements_and_another_reviews_both_confined_by_default(bench, project):
    skip_without("codex")
    bench.confine()
    project.plan(tasks=1)
    project.commit({"check.sh": 'echo checked; touch "$HOME/escaped-$1"'})
    project.configure('[roles.reviewer]\nbackend = "codex"\n')
    bench.steps = [
        PREFLIGHT,
        *(Write("a.txt", "by Claude"), Run("sh check.sh claude"), Finish(DONE)),
        *(Run("sh check.sh codex"), Finish(APPROVED)),
        FINAL_REVIEW,
    ]

    project.run()

    opus, implementer, reviewer = ["claude-opus-5-6"], ["claude-sonnet-5-6"], ["gpt-6.1-sol"]
    assert [call.model for call in bench.calls] == opus + implementer * 3 + reviewer * 2 + opus
    assert [call.model for call in bench.model_checks] == reviewer
    assert "+by Claude" in bench.sent(4)
    assert "checked" in bench.result_of(2) and "checked" in bench.result_of(4)
    assert [path.name for path in project.home.glob("escaped-*")] == []


@bundled
def test_without_a_login_it_exits_2_and_says_how_to_log_in(bench, project):
    project.plan()
    bench.require_codex_login()
    del bench.env["ANTHROPIC_API_KEY"], bench.env["OPENAI_API_KEY"]
    errors = " ".join(project.run(code=2).stderr.split())
    assert "not logged in" in errors and f"Run `{bench.backend} " in errors
    assert bench.messages.calls + bench.responses.calls == []


@pytest.mark.parametrize("bench", ["anthropic"], indirect=True)
def test_a_reviewers_missing_login_stops_the_run_before_any_role_spends(bench, project):
    skip_without("codex")
    project.plan()
    project.configure('roles.reviewer.backend = "codex"')
    bench.codex_config.write_text(QUIET_CODEX)
    assert "Codex is not logged in" in project.run(code=2).stderr
    assert bench.requests() == []


@pytest.mark.exhaustive
@runtimes
def test_a_reviewers_refused_key_or_unknown_model_stops_the_run_before_any_role_spends(
    bench, project
):
    project.plan(1)
    bench.env.pop("SDD_MODEL", None)
    bench.env["SDD_BACKEND"] = "anthropic" if bench.backend == "acp" else "command"
    key = {"claude": "ANTHROPIC", "gemini": "GEMINI"}.get(bench.program, "OPENAI") + "_API_KEY"
    no_list = {"GEMINI_API_KEY_AUTH_MECHANISM": "x-goog-api-key"}  # as with its own login

    def refusal(model, env):
        project.configure(f'roles.reviewer = {{ backend = "{bench.backend}", model = "{model}" }}')
        return " ".join(project.run(code=2, env=no_list | env).stderr.split())

    errors = refusal(getattr(bench, "model", "sonnet"), {key: "wrong"})
    assert re.search("the reviewer could not run: .*login", errors)
    assert "cannot use the model no-such-model" in refusal("no-such-model", {})
    assert bench.calls == project.calls() == []


@pytest.mark.exhaustive
@runtimes
def test_an_unknown_model_exits_2_by_name(bench, project):
    project.plan()
    errors = " ".join(project.run("--model", "no-such-model", code=2).stderr.split())
    assert "cannot use the model no-such-model" in errors
    # Claude Code follows a 404 with one request that is not streamed.
    streamed = [c for c in bench.requests() if c.body.get("stream") or bench.backend == "acp"]
    assert len(streamed) == (0 if bench.program == "opencode" else 1)  # it lists its models


@runtimes
def test_no_child_survives_kill_9(bench, project):
    project.plan()
    bench.env["SDD_SANDBOX"] = "off"  # which would end the commands by itself
    detached, waiting = unique_sleep(), unique_sleep()
    project.commit({"serve.sh": f"set -m; nohup {detached} >/dev/null 2>&1 & {waiting}; true"})
    bench.steps = [Run("bash serve.sh")]
    with project.start("run", "PLAN.md") as sdd:
        try:
            wait_until(lambda: bench.calls and is_running(detached) and is_running(waiting))
            family = descendants(sdd.pid)
        finally:
            sdd.kill()
    assert len(family) > 3
    wait_until(lambda: not any(map(is_alive, family)), seconds=10)


def descendants(root):
    listing = subprocess.run(["ps", "-Ao", "pid=,ppid="], capture_output=True, text=True).stdout
    pairs = [tuple(map(int, line.split())) for line in listing.splitlines()]
    family = [root]
    for member in family:
        family += [pid for pid, parent in pairs if parent == member]
    return family


def test_without_the_extras_they_are_named_and_all_else_works(project):
    project.plan(tasks=1)
    hidden = project.folder / "hidden"
    hidden.mkdir()
    (hidden / "sitecustomize.py").write_text(
        "import sys; sys.modules.update(claude_agent_sdk=None, openai_codex=None)"
    )
    project.env["PYTHONPATH"] = str(hidden)
    for extra in ("claude", "codex"):
        assert f"'.[{extra}]'" in project.run("--backend", extra, code=2).stderr
    project.run()
