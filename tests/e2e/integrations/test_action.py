"""The GitHub Action, with real git, `gh`, `gpg` and bubblewrap, and a loopback GitHub."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest
import yaml

from tests.e2e.integrations.workflow import ACTION, PASSPHRASE, ROOT, GuardedGitHub, Workflow
from tests.support.github_server import TOKEN
from tests.support.project import finding, plan_text, wait_until
from tests.support.sandboxes import working_sandbox


@pytest.fixture
def workflow(project, tmp_path):
    if not (shutil.which("gh") and shutil.which("gpg")):
        pytest.skip("needs gh and gpg")
    working_sandbox()
    project.plan(2)
    with GuardedGitHub(tmp_path / "github") as github:
        yield Workflow(project, github)


def push(workflow, files):
    workflow.project.commit(files)
    workflow.project.git("push", "-q", workflow.github.path(), "main")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_action_and_the_manuals_workflow_pass_actionlint(project):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/integrations.md").read_text(), re.S)[1]
    project.write(".github/workflows/example.yml", example.replace("OWNER/REPOSITORY@REF", "./"))
    shutil.copy(ROOT / "action.yml", project.repo)
    # actionlint checks only the metadata of an action, so its steps are given as a workflow too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": ACTION["runs"]["steps"]}
    job["outputs"] = {name: output["value"] for name, output in ACTION["outputs"].items()}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    project.write(".github/workflows/steps.yml", yaml.safe_dump(steps))
    done = subprocess.run(["actionlint"], cwd=project.repo, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    assert not any("${{" in step["run"] for step in job["steps"])


@pytest.mark.slow
def test_a_run_goes_on_in_fresh_clones_and_opens_its_pull_request(workflow):
    project, github = workflow.project, workflow.github
    # The check passes only in the sandbox, and only if no variable holds the token.
    check = f"! env | grep -e {TOKEN} -e phrase && grep -qa bwrap /proc/1/cmdline"
    config = f"checks = [{json.dumps(check)}]\nrequire_green = true\ntick_plan = true\n"
    push(workflow, {".smartpowers/config.toml": config + 'sandbox = "off"'})
    project.on("implementer", task="2", times=1, result={"status": "BLOCKED"})
    project.on("arbiter", decide={"action": "stop", "what": "Drop it?\n::error::100% ##[error]"})

    first = workflow.job(budget="0.02", env={"GITHUB_TOKEN": TOKEN}).run()
    assert first.outputs == {"state": "paused", "cost-usd": "0.02", "pull-request": ""}
    assert project.roles() == ["preflight", "implementer"]
    (saved,) = github.git("acme/app", "for-each-ref", "--format=%(refname)", "refs/sdd-*/*").split()
    assert github.git("acme/app", "branch", "--format=%(refname:short)") == "main"

    push(workflow, {"later.txt": "main moves on"})
    second = workflow.job().run()
    assert "::warning::Give the next job an `answer`" in second.log
    obeyed = re.sub(r"(?s)::stop-commands::(\w+)\n.*?\n::\1::\n", "", second.log)
    assert "\n::error" in second.log and "\n::error" not in obeyed and not github.pulls
    rerun = workflow.job(answer="An old answer", env={"GITHUB_RUN_ATTEMPT": "2"}).run()
    assert rerun.outputs == second.outputs

    before = github.git("acme/app", "rev-parse", saved)
    assert "Give the passphrase" in workflow.job(passphrase="another one").run(2).log
    assert github.git("acme/app", "rev-parse", saved) == before

    words = "--yes; $(touch hacked) `touch hacked`"
    last = workflow.job(answer=words, title=words).run()
    (pull,) = github.pulls
    assert last.outputs == {"state": "complete", "cost-usd": "0.08", "pull-request": pull.url}
    assert (pull.title, pull.base, pull.draft) == (words, "main", False)
    assert "Step number 2" in last.read("GITHUB_STEP_SUMMARY")
    assert not (last.folder / "hacked").exists()
    assert words in project.calls("implementer", task="2")[-1]["prompt"]
    assert len(project.calls(task="1")) == 2 and len(project.calls()) == 8
    assert {"task-1.txt", "task-2.txt"} <= {*github.git("acme/app", "ls-tree", pull.head).split()}
    seen = json.dumps([call["env"] for call in project.calls()])
    assert not any(secret in seen for secret in (TOKEN, PASSPHRASE, "GITHUB_OUTPUT"))
    project.sdd("audit", "PLAN.md", cwd=github.clone(project, "reviewer"))

    pull.state = "closed"
    assert workflow.job().run().outputs == last.outputs
    assert (len(github.pulls), len(project.calls())) == (1, 8)


@pytest.mark.exhaustive
def test_a_cancelled_job_is_saved_and_rejected_work_becomes_a_draft(workflow):
    project, github = workflow.project, workflow.github
    push(workflow, {"-my plan.md": plan_text(1)})
    github.git("acme/app", "branch", "sdd/my-plan", "main~1")  # of another plan
    project.on("final-reviewer", times=1, sh="sleep 100")
    project.on("final-reviewer", result={"findings": [finding("It is wrong", "critical")]})
    project.on("re-reviewer", addressed=False)
    project.on("arbiter", decide={"action": "carry"})
    job = workflow.job(plan="-my plan.md")
    assert job.step("restore") == 0
    running = job.start("run")
    wait_until(lambda: project.calls("final-reviewer"))
    running.send_signal(signal.SIGINT)
    assert (job.step("run", running), job.step("finish")) == (0, 0), job.log

    assert workflow.job(plan="./-my plan.md").run(0, 1, 0).outputs["state"] == "failed"
    assert [(pull.draft, pull.branch) for pull in github.pulls] == [(True, "sdd/my-plan-2")]
    assert len(project.calls(task="1")) == 2


@pytest.mark.exhaustive
def test_a_run_on_a_fork_outlives_an_apps_token(workflow):
    project, github = workflow.project, workflow.github
    github.host(project, "other/app", "parent")
    github.parents["acme/app"], github.tokens = "other/app", {"ghs_job", "ghs_app", "ghs_next"}
    job = workflow.job(token="ghs_app", job_token="ghs_job")
    assert (job.step("restore"), job.step("run")) == (0, 0), job.log
    github.tokens.remove("ghs_app")
    assert job.step("finish") == 2 and "lasts an hour" in job.log
    paid = len(project.calls())

    workflow.job(token="ghs_next", job_token="ghs_job").run()

    assert [pull.repository for pull in github.pulls] == ["acme/app"]
    assert len(project.calls()) == paid


@pytest.mark.exhaustive
def test_a_run_of_over_100_mib_is_saved(workflow):
    job, data = workflow.job(budget="0.01"), os.urandom(101 * 2**20)
    assert (job.step("restore"), job.step("run")) == (0, 0), job.log
    (job.folder / ".git/sdd/runs/PLAN/large").write_bytes(data)
    assert job.step("finish") == 0, job.log
    later = workflow.job()
    assert later.step("restore") == 0, later.log
    assert (later.folder / ".git/sdd/runs/PLAN/large").read_bytes() == data


@pytest.mark.slow
def test_the_config_is_trusted_except_on_a_pull_request(workflow):
    push(workflow, {".smartpowers/config.toml": 'notify_command = "true"'})
    strangers = workflow.job(env={"GITHUB_EVENT_NAME": "pull_request_target"})
    assert "needs your trust" in strangers.run(0, 2, 0).log and not workflow.project.calls()
    workflow.job(budget="0.01", env={"GITHUB_EVENT_NAME": "push"}).run()
    assert workflow.project.calls()


@pytest.mark.slow
def test_a_job_that_is_set_up_wrongly_spends_nothing(workflow):
    stored = workflow.job()
    workflow.project.git("config", "http.http://x/.extraheader", "A: b", cwd=stored.folder)
    for job, codes, said in (
        (stored, [2], "persist-credentials: false"),
        (workflow.job(passphrase=""), [2], "`passphrase` is empty"),
        (workflow.job(token="read-only"), [2], "contents: write"),
        (workflow.job(env={"MINE": f"Bearer {TOKEN}"}), [2], "MINE holds the token"),
        (workflow.job(budget="5 --in-place"), [0, 2, 0], "budget"),
    ):
        assert said in job.run(*codes).log
    job = workflow.job(extras="x] other-package [y")
    assert job.step("install") == 2 and "extras takes names" in job.log
    assert not workflow.project.calls()


@pytest.mark.parametrize("profile_helps", [True, False])
def test_the_apparmor_profile_is_loaded_where_bubblewrap_is_blocked(tmp_path, profile_helps):
    programs = {"bwrap": f"{profile_helps} && test -e loaded".lower(), "sudo": 'exec env "$@"'}
    programs |= {"apt-get": 'echo "$@" >> asked', "apparmor_parser": 'echo "$@" > loaded'}
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    script, env = ROOT / "integrations/github/sandbox.sh", {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    done = subprocess.run(["bash", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, "::error::" in done.stdout) == (
        (0, False) if profile_helps else (2, True)
    )
    assert "apparmor-profiles" in (tmp_path / "asked").read_text()
    assert "bwrap-userns-restrict" in (tmp_path / "loaded").read_text()
