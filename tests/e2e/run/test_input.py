import json
import shutil

import pytest

from tests.support.project import plan_text

CONFIG, TEMPLATES = ".smartpowers/config.toml", ".smartpowers/templates"
PLAN = {"PLAN.md": plan_text(1)}


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ({}, [], "there is no plan at PLAN.md"),
        ({"PLAN.md": " \n"}, [], "is empty"),
        ({"PLAN.md": "# Thoughts\n\nNone yet.\n"}, [], "no tasks"),
        (PLAN | {CONFIG: "budgett = 3"}, [], "unknown key `budgett` in"),
        (PLAN | {CONFIG: "[roles.judge]\njobs = 2"}, [], "move it above the first [table]"),
        (PLAN | {CONFIG: "jobs = "}, [], "not valid TOML"),
        (PLAN | {f"{TEMPLATES}/reviewer.md.j2": "\n{% if %}"}, [], "is broken at line 2"),
        (PLAN | {f"{TEMPLATES}/judge.md.j2": "{% if round %}{{ nope }}{% endif %}"}, [], "'nope'"),
        (PLAN | {f"{TEMPLATES}/arbiter.md.j2": "{{ brief.nope }}"}, [], "arbiter.md.j2"),
        (PLAN | {f"{TEMPLATES}/reviewr.md.j2": "Review."}, [], "overrides nothing"),
        (PLAN, ["--jobs", "0"], "`jobs`"),
        (PLAN, ["--budget", "nan"], "`budget`"),
        (PLAN, ["--base", "nowhere"], "'nowhere' names no commit"),
        (PLAN, ["--redo", "7"], "no task '7'"),
        (PLAN, ["--agent-command", "no-such-agent"], "not an executable file"),
        (PLAN, ["--in-place"], "default branch"),
    ],
)
def test_bad_input_is_refused_before_anything_is_created(project, files, flags, message):
    project.commit(files)
    refused = project.run(*flags, code=2)
    assert message in refused.stderr
    assert refused.stdout == ""
    assert project.calls() == []
    assert not (project.repo / ".git" / "sdd").exists()
    assert not (project.repo / ".smartpowers" / "sdd").exists()
    assert project.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_a_folder_outside_git_is_refused(project):
    project.write("PLAN.md", plan_text(1))
    shutil.rmtree(project.repo / ".git")
    assert "git init" in project.run(code=2).stderr


def test_a_flag_beats_a_variable_then_the_repository_then_the_user(project):
    def model(*flags, **env):
        shown = project.run("--dry-run", "--json", *flags, env=env).stdout
        return json.loads(shown)["tasks"][0]["model"].split()[0]

    project.plan(1)
    project.env["XDG_CONFIG_HOME"] = str(project.home)
    (project.home / "sdd").mkdir()
    (project.home / "sdd" / "config.toml").write_text('model = "users"')
    assert model() == "users"
    project.write(CONFIG, '\ufeffmodel = "repos"\r\n')
    assert model() == "repos"
    assert model(SDD_MODEL="variables") == "variables"
    assert model("--model", "flags", SDD_MODEL="variables") == "flags"


@pytest.mark.slow
def test_each_role_may_have_its_own_model_and_effort(project):
    project.plan(1)
    project.configure(
        'effort = "low"\n[models.command]\nopus = "big"\n'
        '[roles.reviewer]\nmodel = "picky"\neffort = "high"\n[roles.implementer]\nmodel = "haiku"'
    )
    project.run()
    assert [(call["model"], call["effort"]) for call in project.calls()] == [
        ("big", "low"),
        ("haiku", "low"),
        ("picky", "high"),
        ("big", "low"),
    ]


@pytest.mark.slow
def test_templates_are_overridden_file_by_file(project):
    project.commit(PLAN | {f"{TEMPLATES}/reviewer.md.j2": "Ours, for task {{ task }}."})
    project.run()
    assert project.calls("reviewer")[0]["prompt"] == "Ours, for task 1."
    assert "Do thing 1." in project.calls("implementer")[0]["prompt"]


@pytest.mark.slow
def test_the_example_folder_works_as_it_is_and_with_every_setting_on(project, pytestconfig):
    shutil.copytree(pytestconfig.rootpath / ".smartpowers.example", project.repo / ".smartpowers")
    project.plan(1)
    project.run()
    assert "handles payments" in project.calls("reviewer")[0]["prompt"]
    lines = (project.repo / CONFIG).read_text().splitlines()
    settings = [line[2:] for line in lines if line.startswith("# [") or " = " in line]
    project.write(CONFIG, "\n".join(settings))
    project.trust()
    assert "npm run lint" in project.run("--dry-run").stdout


def test_a_spec_over_the_limit_is_named(project):
    project.plan(1, "**Spec:** SPEC.md")
    project.write("SPEC.md", "x" * 10_200_000)
    assert "SPEC.md, which goes with the plan, is over the limit" in project.run(code=2).stderr


@pytest.mark.parametrize(
    "arguments", [("run", "NONE.md"), ("run", "PLAN.md", "--no-such-flag"), ("status", "NONE.md")]
)
def test_an_error_is_one_json_object_too(project, arguments):
    project.plan(1)
    done = project.sdd(*arguments, "--json", code=2)
    printed = json.loads(done.stdout)
    assert printed == {"state": "error", "message": printed["message"]}
    assert printed["message"] and printed["message"] in done.stderr
