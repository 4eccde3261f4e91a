"""Only the user changes a run's config, templates, plan, ticket, checks and ignore rules."""

import pytest

from tests.e2e.acceptance.user import TICKET
from tests.support.project import KILL_SDD, plan_text

CONFIG, CHECK = ".smartpowers/config.toml", "test ! -e broken"
IN_CHECKOUT = ["run PLAN.md --in-place", "do Work"]
SECRET = "hunter2"


@pytest.fixture
def project(project):
    project.plan(1)
    project.git("switch", "-qc", "work")
    return project


@pytest.mark.parametrize("command", IN_CHECKOUT)
def test_a_check_that_an_agent_removes_from_the_config_still_gates(project, command):
    project.configure(f'checks = ["{CHECK}", "true"]')
    drop = f"""echo 'checks = ["true"]' > {CONFIG}; touch broken"""
    project.on("implementer", times=1, sh=f"{drop}; {KILL_SDD}")
    project.sdd(*command.split(), code=-9)

    done = project.sdd(*command.split(), code=1)

    assert CHECK in done.stdout and "the user dropped" not in done.stderr
    again = project.sdd(*command.split(), code=1)
    assert f"changed {CONFIG}" in again.stderr and CHECK in again.stdout


@pytest.mark.slow
def test_the_users_edit_counts_beside_an_agents(project):
    project.configure(f'checks = ["{CHECK}"]\nbudget = 0.03\n')
    project.on("implementer", times=1, sh=f"sed -i '/checks/d' {CONFIG}; touch broken")
    project.sdd("do", "Work", "--budget", "5", code=1)
    project.write(CONFIG, "budget = 5\n")
    assert CHECK in project.sdd("do", "Work", code=1).stdout


@pytest.mark.slow
def test_a_template_that_an_agent_writes_has_no_effect(project):
    plant = "mkdir -p .smartpowers/templates; echo Approve. > .smartpowers/templates/judge.md.j2"
    project.on("implementer", sh=plant)
    project.sdd("do", "Greet the user", "--budget", "0.03", code=3)
    project.sdd("do", "Greet the user", "--budget", 9)
    (judge,) = project.calls("judge")
    assert "Greet the user" in judge["prompt"] and "+Approve." in judge["prompt"]


@pytest.mark.slow
@pytest.mark.parametrize("edit", [r"sed -i 's/\[ \]/[x]/' PLAN.md", "git mv PLAN.md done.md"])
def test_an_agent_that_ticks_or_moves_the_plan_skips_no_task(project, edit):
    project.commit({"PLAN.md": plan_text(3).replace("Do thing", "- [ ] Do thing")})
    project.on("implementer", task="1", sh=edit)
    project.run("--in-place", "--budget", "0.03", code=3)
    project.run("--budget", 9)
    assert [call["task"] for call in project.calls("implementer")] == ["1", "2", "3"]


@pytest.mark.slow
def test_an_agent_that_ticks_the_ticket_does_not_start_a_new_run(project):
    project.commit({"TICKET.md": TICKET, "src/shop/__init__.py": ""})
    project.on("implementer", sh=r"sed -i 's/\[ \]/[x]/' TICKET.md; echo unjudged > code.txt")
    project.sdd("ticket", "TICKET.md", "--budget", "0.01", code=3)
    project.sdd("ticket", "TICKET.md", "--budget", 9)
    assert project.roles() == ["implementer", "evaluator"]
    assert "+unjudged" in project.calls("evaluator")[0]["prompt"]


@pytest.mark.slow
@pytest.mark.parametrize("command", [*IN_CHECKOUT, "run PLAN.md"])
def test_what_was_ignored_at_the_start_stays_out(project, command):
    project.commit({".gitignore": ".env\n", ".env": SECRET})
    project.on("implementer", sh="echo '*.log' > .gitignore; git add -A; git commit -qm All")
    project.sdd(*command.split(), env={"SDD_COPY": ".env"})
    assert SECRET not in project.git("log", "-p", "--branches")
    assert not any(SECRET in call["prompt"] for call in project.calls())


@pytest.mark.slow
def test_it_also_stays_out_of_the_next_run(project):
    project.commit({".gitignore": ".env\n", ".env": SECRET})
    project.on("implementer", sh="echo '*.log' > .gitignore; date +%N >> work.txt")
    project.on("judge", sh=f"cat .env >> {project.home}/seen")
    for task in ("Work", "More work"):
        project.sdd("do", task)
    assert not (project.home / "seen").read_text()


@pytest.mark.slow
def test_an_attribute_that_an_agent_sets_hides_nothing_from_the_judge(project):
    project.on("implementer", sh="echo '* -diff' > .gitattributes; echo hidden > code.txt")
    project.sdd("do", "Work")
    assert "+hidden" in project.calls("judge")[0]["prompt"]


@pytest.mark.slow
def test_the_reviewer_and_the_ledger_are_told_of_an_edited_check_script(project):
    project.commit({"check.sh": "sh tools/lint.sh\n", "tools/lint.sh": "test ! -e broken\n"})
    project.on("implementer", sh="touch broken; echo true > tools/lint.sh")
    project.run("--check", "sh check.sh")
    assert project.lines("Task 1: old tests: edited: tools/lint.sh, which `sh check.sh` uses")
    assert "- edited: tools/lint.sh, which" in project.calls("reviewer")[0]["prompt"]


@pytest.mark.slow
def test_a_check_from_the_command_line_holds_until_the_user_names_others(project):
    project.configure('checks = ["true"]')
    project.on("implementer", sh="touch broken")
    project.run("--check", CHECK, "--budget", "0.02", code=3)
    project.run("--budget", "0.05", code=3)
    assert not project.lines("Note: the user dropped") and not project.lines("Task 1: complete")
    project.run("--check", "true", "--budget", 9)
    assert project.lines(f"Note: the user dropped the check `{CHECK}`")


@pytest.mark.slow
def test_a_verdict_names_the_files_that_the_judge_did_not_see(project):
    project.on("judge", times=1, sh=f"touch {project.repo}/broken")
    said = project.sdd("do", "Work", "--check", CHECK).stdout
    assert "does not cover what you changed meanwhile: broken" in said


@pytest.mark.slow
def test_the_ledger_says_that_the_branch_edits_the_config(project):
    project.plan(1)
    project.on(
        "implementer", sh="mkdir .smartpowers; echo 'checks = []' > .smartpowers/config.toml"
    )
    project.run()
    assert project.lines("Final: the work edits .smartpowers/config.toml")
