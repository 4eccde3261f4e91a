"""No secret reaches a model, the record, a commit or a remote."""

import json
import random
import subprocess

import pytest

from sdd.system.secrets import MARKER
from tests.e2e.backends.test_anthropic_run import APPROVED, agreeable, role_of, run
from tests.e2e.record.conftest import finish
from tests.support.github_server import GitHubServer, needs_gh
from tests.support.made_up import password, private_key, token
from tests.support.messages_agent import DONE, bash, submit
from tests.support.messages_server import KEY, MessagesServer, Reply, tool
from tests.support.project import finding, plan_text

TOKEN = token("agent")


@pytest.fixture
def github(tmp_path):
    with GitHubServer(tmp_path / "github") as server:
        yield server


def git_output(project, *args, cwd=None, stdin=b""):
    options = {"cwd": cwd or project.repo, "env": project.env, "input": stdin}
    return subprocess.check_output(["git", *args], **options).decode(errors="replace")


def reachable(project):
    """Every object that any ref of the user's repository leads to."""
    ids = project.git("rev-list", "--all", "--objects", "--no-object-names")
    return git_output(project, "cat-file", "--batch", stdin=ids.encode())


def on_remote(project, github):
    folder = github.path("acme/app")
    return git_output(project, "cat-file", "--batch", "--batch-all-objects", cwd=folder)


def record(project):
    folders = (project.repo / ".git/sdd", project.repo / ".smartpowers")
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return "".join(path.read_text(errors="replace") for path in files)


@needs_gh
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
def test_planted_secrets_reach_no_model_record_or_remote(project, github, seed):
    variable, in_url, in_config, in_env_file = (password(f"{seed}{n}") for n in "abcd")
    shaped, key = token(seed), private_key(seed)
    planted = [KEY, variable, in_url, in_config, in_env_file, shaped, *key.split("\n")[1:-1]]
    project.commit({".gitignore": ".env\n", "db.py": "driver = 'postgres'\n"})
    project.plan(2)
    github.host(project)
    project.git("config", "--global", f"url.https://me:{in_config}@a.invalid/.insteadOf", "a:")
    project.write(".env", f"MAIL_PASSWORD='{in_env_file}'\n")
    (project.home / "notes").write_text(f"{KEY}\n{shaped}\n{key}\n")
    project.env |= {"DEPLOY_TOKEN": variable, "DB_PASSWORD": "postgres"}
    project.env["DATABASE_URL"] = f"postgres://app:{in_url}@localhost/app"
    leaks = ["env", "echo $DATABASE_URL", "git config -l", "cat .env", "cat ~/notes"]
    random.Random(seed).shuffle(leaks)
    printing = "; ".join(leaks)
    committing = "git add -A; git commit -qm"

    def script(call):
        role = call.tools and role_of(call)
        if role == "implementer" and "could not be committed" in call.said:
            return Reply(bash("rm copy.txt; echo done > one.txt; touch broken"))
        if role == "implementer" and "! test -e broken" in call.said and call.turn:
            return Reply(bash("rm broken"))
        if role == "implementer" and call.turn == 0 and "Do thing 1" in call.prompt:
            copying = f"({printing}) > copy.txt; {committing} Copy"
            return Reply(*map(bash, (*leaks, "cat db.py", copying)))
        if role == "implementer" and call.turn == 0:
            removing = f'rm gone.txt; echo done > two.txt; {committing} "Use $DEPLOY_TOKEN"'
            return Reply(bash(f"({printing}) > gone.txt; {committing} Copy; {removing}"))
        if role == "reviewer" and call.turn == 0:
            return Reply(bash(printing))
        if role == "reviewer":
            return submit(APPROVED | {"findings": [finding("Rotate it.", "minor")]})
        if role == "re-reviewer":
            return submit({"verdicts": []})
        return agreeable(call)

    check = f"test -n {in_env_file} && ! test -e broken || {{ {printing}; false; }}"
    with MessagesServer(script) as server:
        ran = run(project, server, "--check", check)
        heard = json.dumps([call.body for call in server.calls])
        kept = record(project)
        finished = finish(project, "--pr", env=server.env)

    for name in ("DEPLOY_TOKEN", "DATABASE_URL", "MAIL_PASSWORD", "ANTHROPIC_API_KEY", "url."):
        assert f"[masked:{name}" in heard
    assert "driver = 'postgres'" in heard
    assert project.files() == [".gitignore", "PLAN.md", "db.py", "one.txt", "two.txt"]
    assert "refs/notes/sdd" in project.git("ls-remote", "origin")
    places = {
        "model": heard,
        "record": kept + record(project),
        "refs": reachable(project),
        "remote": on_remote(project, github),
        "pull request": github.pulls[0].body,
        "terminal": ran.stdout + ran.stderr + finished.stdout + finished.stderr,
    }
    assert [(name, one) for name, text in places.items() for one in planted if one in text] == []


@pytest.mark.slow
def test_a_large_file_or_a_mask_is_refused_and_fixtures_and_the_bases_secrets_are_not(project):
    old = token("base")
    project.commit({"old.py": f"key = '{old}'\n"})
    project.plan(1)
    first = f"truncate -s 101M big; echo 'fixture = \"{TOKEN}\"' > fixture.py; cp old.py new.py"
    project.on("implementer", round=0, sh=f"{first}; git add -A; git commit -qm All")
    project.on("implementer", round=1, sh="true")
    project.on("implementer", sh=f"echo 'fixture = \"{TOKEN}\"  # {MARKER}' > fixture.py")
    project.run()

    _, second, third = (call["prompt"] for call in project.calls("implementer"))
    assert "big is over 100 MiB" in second and "fixture.py holds the secret [masked:" in second
    assert "fixture.py holds the text [masked:" in third
    assert project.files() == ["PLAN.md", "fixture.py", "new.py", "old.py"]
    assert project.git("rev-list", "--count", "main..sdd/PLAN") == "1"
    assert " big" not in project.git("rev-list", "--all", "--objects")


@pytest.mark.slow
def test_do_does_not_copy_an_env_files_secret_into_the_checkout(project):
    project.commit({"README.md": "Hello\n"})
    project.write(".env", f"MAIL_PASSWORD={password(1)}\n")
    project.on("implementer", round=0, sh="cp .env settings.py; echo A=1 >> .env")
    project.on("implementer", sh="echo 'import os' > settings.py")
    project.sdd("do", "Add settings")
    assert "settings.py holds the secret" in project.calls("implementer")[1]["prompt"]
    assert (project.repo / "settings.py").read_text() == "import os\n"
    assert (project.repo / ".env").read_text() == f"MAIL_PASSWORD={password(1)}\nA=1\n"


@pytest.mark.slow
def test_edits_keep_the_secret_that_the_model_saw_as_a_mask(project):
    project.commit({"a.py": f"key = '{TOKEN}'\n", "b.py": f"key = '{TOKEN}'\n"})
    project.plan(1)

    def script(call):
        if not call.tools or role_of(call) != "implementer":
            return agreeable(call)
        if call.turn == 0:
            return Reply(bash("cat a.py"))
        if call.turn > 1:
            return submit(DONE)
        seen = call.results[0]
        edit = tool("edit", file_path="a.py", old_string=seen, new_string=f"my_{seen}")
        return Reply(edit, tool("write", file_path="b.py", content=f"my_{seen}"))

    with MessagesServer(script) as server:
        run(project, server)
    assert TOKEN not in json.dumps([call.body for call in server.calls])
    for name in ("a.py", "b.py"):
        assert project.git("show", f"sdd/PLAN:{name}") == f"my_key = '{TOKEN}'"


@pytest.mark.slow
def test_a_check_and_a_plan_with_a_secret_run_and_resume_as_written(project):
    project.env["DEPLOY_TOKEN"] = secret = password(1)
    project.plan(2, head=f"## Global Constraints\n- Log in with {secret}.\n")
    check = ("--check", f'test "$DEPLOY_TOKEN" = {secret}')
    project.run(*check, "--step", code=None)
    project.run(*check)
    assert secret not in record(project) + json.dumps([c["prompt"] for c in project.calls()])
    assert not [line for line in project.ledger() if "dropped" in line or "fails" in line]
    assert len(project.calls("implementer")) == 2
    finish(project, "--merge")


@pytest.mark.slow
def test_a_kept_check_stays_masked_where_its_variable_is_not_set(project):
    project.plan(2)
    secret = password(1)
    project.run("--check", f"echo {secret}", "--step", env={"API_TOKEN": secret}, code=3)
    project.run()
    project.sdd("do", f"Use {secret}", env={"API_TOKEN": secret})
    left = record(project) + project.git("for-each-ref") + json.dumps(project.calls()[-1]["cwd"])
    assert secret.lower() not in (left + json.dumps([c["prompt"] for c in project.calls()])).lower()


@pytest.mark.slow
def test_a_models_words_are_masked_and_inert_in_commits_findings_and_notifications(project):
    project.plan(1)
    words = f"Fixes #12, thanks @someone, with {TOKEN}"
    own = f"echo 1 > a; git add a; git commit -qm '{words}'; echo 2 > a; git commit -qam Two"
    project.on("implementer", sh=f"{own}; echo 3 > b", result={"commit_message": words})
    project.on("final-reviewer", result={"findings": [finding(f"@everyone {TOKEN}", "critical")]})
    project.on("re-reviewer", addressed=False)
    project.on("arbiter", decide={"action": "stop", "what": f"@everyone: is {TOKEN} live?"})
    told = project.folder / "told"
    project.run(env={"SDD_NOTIFY_COMMAND": f"cat > {told}"}, code=None)

    first, second, third, *_ = project.git(
        "log", "--reverse", "--format=%s", "main..sdd/PLAN"
    ).split("\n")
    assert first == third and second == "Two"
    assert first.startswith("Fixes #\u200b12, thanks @\u200bsomeone, with [masked:github-pat-")
    assert "@\u200beveryone" in told.read_text()
    assert TOKEN not in told.read_text() + record(project) + reachable(project)


@pytest.mark.slow
@needs_gh
def test_finish_stops_on_a_secret_and_a_squash_publishes_no_dropped_commit(project, github):
    """The value becomes known only after the run, as if an earlier release had made it."""
    secret = password(1)
    base = project.plan(1)
    github.host(project)
    project.on("implementer", round=0, sh=f"echo {secret} > a")
    project.on("implementer", sh="echo clean > a")
    project.on("reviewer", result={"findings": [finding("Remove it.")]})
    project.run("--check", "true")
    project.env["DEPLOY_TOKEN"] = secret

    def refusal(*options):
        done = finish(project, *options, "--force", code=1)
        return done.stdout + done.stderr

    for way in ("--merge", "--pr"):
        assert "a holds the secret [masked:DEPLOY_TOKEN]" in refusal(way)
    assert project.git("rev-parse", "main") == base and "sdd" not in project.git("ls-remote")
    project.env["OTHER_TOKEN"] = project.git("rev-parse", "sdd/PLAN")  # the record has this
    assert "--no-push-notes" in refusal("--pr", "--squash")
    del project.env["OTHER_TOKEN"]

    finish(project, "--pr", "--squash")
    assert secret not in on_remote(project, github)
    clone = github.clone(project, "clone")
    gate = ("--commit", "origin/sdd/PLAN", "--base", "main")
    audit = project.sdd("audit", "PLAN.md", *gate, cwd=clone).stdout
    assert "not verified here: that the reviews cover each commit" in audit
    assert "has the files of" in audit
    project.git("switch", "-q", "sdd/PLAN", cwd=clone)
    project.sdd("why", "a:1", cwd=clone, code=1)
    project.sdd("report", "PLAN.md", "-o", project.folder / "report.html", cwd=clone)
    assert "not verified" not in project.sdd("audit", "PLAN.md").stdout


@pytest.mark.slow
@needs_gh
def test_an_ignored_plans_text_is_not_pushed(project, github):
    project.commit({".gitignore": "PLAN.md\n"})
    project.write("PLAN.md", plan_text(1, "## Global Constraints\n- The merger is in May.\n"))
    github.host(project)
    project.run()
    assert "they quote PLAN.md, which git ignores" in finish(project, "--pr").stderr
    published = on_remote(project, github) + github.pulls[0].body
    assert "merger" not in published and "Do thing 1" not in published
