"""A run keeps its settings across resumes, until the user names others."""

import json
import re

import pytest

from tests.e2e.api.test_api import output_of
from tests.stored_formats.releases import releases, restore

CONFIG = ".smartpowers/config.toml"


@pytest.mark.parametrize("command", [("run", "PLAN.md"), ("do", "Work")])
def test_a_resume_without_flags_keeps_the_backend_model_and_budget(project, command):
    project.plan(1)
    agent = (project.env.pop("SDD_BACKEND"), project.env.pop("SDD_AGENT_COMMAND"))
    flags = ("--backend", agent[0], "--agent-command", agent[1], "--model", "mine")
    project.sdd(*command, *flags, "--budget", 0.01, code=3)
    paid = len(project.calls())
    assert "budget of $0.01" in project.sdd(*command, code=3).stderr
    assert len(project.calls()) == paid
    project.sdd(*command, "--budget", 1)
    assert {call["model"] for call in project.calls()} == {"mine"}


@pytest.mark.slow
def test_an_edit_to_the_config_counts_and_an_unchanged_one_does_not(project):
    project.plan(2)
    project.write(CONFIG, 'budget = 5\nmodel = "first"\n')
    project.run("--budget", 0.01, code=3)
    project.run(code=3)
    project.write(CONFIG, 'budget = 0.02\nmodel = "second"\n')
    project.run(code=3)
    project.write(CONFIG, "")
    project.run()
    assert [call["model"] for call in project.calls()][:3] == ["first", "second", "sonnet"]


@pytest.mark.slow
def test_what_widens_or_holds_a_secret_is_not_kept(project):
    project.plan(1)
    secret = "made-up-4f9c2e7b1d"
    env = {"SDD_NOTIFY_COMMAND": f'touch "$HOME/told" # {secret}', "SDD_PASS_ENV": "WIDER"}
    project.run("--budget", 0.01, env=env, code=3)
    stored = "".join(
        file.read_text() for file in project.journal().parent.rglob("*") if file.is_file()
    )
    assert secret not in stored and "WIDER" not in stored
    (project.home / "told").unlink()
    project.run("--budget", 1)
    assert not (project.home / "told").exists()


@pytest.mark.slow
def test_a_run_with_only_a_journal_keeps_what_that_recorded(project):
    project.plan(1)
    project.run("--budget", 0.01, "--model", "mine", "--check", "echo mine", code=3)
    (project.journal().parent / "settings.json").unlink()
    del project.env["SDD_BACKEND"]
    kept = json.loads(project.run("--dry-run", "--json").stdout)
    assert (kept["budget"], kept["checks"]) == (0.01, ["echo mine"])
    assert set(kept["models"].values()) == {"mine (command)"}


def test_an_old_run_that_has_spent_more_than_the_default_budget_says_how_to_go_on(project):
    restore(releases()[0], project)
    journal = project.journal()
    journal.write_text(re.sub(r'("cost_usd": ?)0\.01', r"\g<1>10", journal.read_text()))
    said = project.run(code=3).stderr
    assert "default budget of $70.00 is reached ($90.00 spent)" in said and "--budget 160" in said
    assert not project.calls()


@pytest.mark.slow
def test_a_run_on_a_backend_object_does_not_fall_back_to_a_vendor(project):
    project.plan(1)
    output_of(project, "sdd.run('PLAN.md', cwd=repo, backend=Agent(), budget=0.1)")
    del project.env["SDD_BACKEND"]
    assert "used a backend object" in project.run("--budget", 9, code=2).stderr
    project.run("--budget", 9, "--backend", "command")
