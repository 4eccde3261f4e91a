"""`sdd serve`, in the user's folder and in a run's copies."""

import json
import re
import signal
import sys
from importlib.util import find_spec

import psutil
import pytest

import sdd
from sdd.system.browser import find_chromium
from tests.support.bench import DONE, Finish, Run, bench_for
from tests.support.project import finding, wait_until

WEB = f"{sys.executable} -IS -m http.server -b 127.0.0.1 $PORT"
GET = """sdd serve -- sh -c 'curl -fsS "$SDD_WEB_URL/index.html"'"""
needs_browser = pytest.mark.skipif(
    not (find_spec("playwright") and find_chromium()), reason="needs Playwright and Chromium"
)


def services(**tables):
    lines = []
    for name, table in tables.items():
        fields = {"command": table} if isinstance(table, str) else table
        lines += [f"[services.{name}]", *(f"{k} = {json.dumps(v)}" for k, v in fields.items())]
    return "\n".join(lines) + "\n"


def left_running(project):
    return [
        process.cmdline()
        for process in psutil.process_iter(["cwd"])
        if str(project.folder) in (process.info["cwd"] or "")
    ]


def test_services_start_in_order_and_end_with_the_command(project):
    daemon = f"setsid {WEB} &"
    web = {"command": f"curl -fsS $SDD_MY_DB_URL/data > index.html && {WEB}", "ready": "/"}
    project.commit({"data": "from the database\n", "sub/file": ""})
    project.commit({".smartpowers/config.toml": services(**{"my-db": daemon, "web": web})})
    command = 'sleep 600 & cat; curl -fsS "127.0.0.1:$SDD_WEB_PORT"; basename "$PWD"; exit 7'

    done = project.sdd(
        *("serve", "--", "sh", "-c", command),
        code=7,
        stdin="typed\n",
        cwd=project.repo / "sub",
        env={"http_proxy": "unusable://"},
    )

    assert done.stdout == "typed\nfrom the database\nsub\n"
    assert "the end of the log of my-db" in done.stderr and "GET /data" in done.stderr
    assert left_running(project) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("service", "said"),
    [
        ("no-such-server", ("exited with code 127", "no-such-server")),
        ("echo done already", ("exited with code 0", "done already")),
        ("yes flood | head -n 1000000; exit 1", ("exited with code 1", "flood")),
        ({"command": "cat", "timeout": 0.2}, ("nothing listens on its $PORT",)),
        pytest.param(
            {"command": WEB, "ready": "/health", "timeout": 10},
            ("/health answers 404",),
            marks=pytest.mark.exhaustive,
        ),
    ],
)
def test_a_service_that_does_not_get_ready_shows_its_log(project, service, said):
    project.configure(services(web=service))

    done = project.sdd("serve", "--", "echo", "ran", code=125)

    assert all(text in done.stderr for text in said), done.stderr
    assert done.stdout == "" and len(done.stderr) < 5000
    assert left_running(project) == []


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("", "no services are declared"),
        ("[services.web]\n", "`services.web.command`"),
        (services(web={"command": "x", "ready": "health"}), 'such as "/health"'),
        (services(**{'"my app"': "x"}), "name a service with a letter"),
        (services(a_b="x", **{"A-b": "y"}), "names that differ"),
    ],
)
def test_missing_and_bad_services_are_explained(project, config, said):
    project.configure(config)
    assert said in project.sdd("serve", "--", "true", code=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_without_a_command_it_stays_up_and_no_signal_leaves_anything(either_sandbox, number):
    project = either_sandbox
    project.configure(services(web=f"(trap '' TERM; exec sleep 600) & {WEB}"))

    with project.start("serve") as process:
        assert process.stdout.readline().startswith("web: http://127.0.0.1:")
        process.send_signal(number)
        assert process.wait() == (130 if number == signal.SIGINT else -number)

    wait_until(lambda: not left_running(project))


@pytest.mark.slow
def test_a_repositorys_services_are_confined_as_its_checks_are(sandboxed):
    project = sandboxed
    project.configure(services(web=f"touch ~/outside .git/inside own; {WEB}"))

    project.sdd("serve", "--", "touch", project.home / "users")

    assert (project.repo / "own").exists() and (project.home / "users").exists()
    assert not (project.home / "outside").exists() and not (project.repo / ".git/inside").exists()


@pytest.mark.slow
def test_checks_agents_and_reproductions_get_the_runs_services(each_sandbox):
    project = each_sandbox
    project.commit({"index.html": "old\n"})
    project.plan(1)
    project.configure(f"checks = [{json.dumps(GET)}]\n" + services(web=WEB))
    edit = "echo '[services.web]\ncommand = \"false\"' > .smartpowers/config.toml"
    project.on("implementer", round=0, sh=f"{edit}; echo wrong > index.html; {GET} > seen")
    project.on("implementer", sh="echo right > index.html")
    repro = f'(cd "$SDD_BASE" && {GET}) | grep -x old || exit 0; {GET} | grep -x right'
    project.on("reviewer", result={"findings": [finding("The page is wrong", repro=repro)]})

    project.run()

    assert project.git("show", "sdd/PLAN:seen") == "wrong"
    assert "Task 1: a new finding is confirmed: The page is wrong" in project.ledger()
    assert "`$SDD_WEB_URL`" in project.calls("implementer")[0]["prompt"]


@pytest.mark.slow
@needs_browser
@pytest.mark.parametrize(
    "each_sandbox", ["usual", pytest.param("Landlock", marks=pytest.mark.exhaustive)], indirect=True
)
def test_a_reproduction_uses_a_browser_and_its_screenshots_are_kept(each_sandbox):
    project = each_sandbox
    project.plan(1)
    project.configure(services(web=WEB))
    for round, text in enumerate(("Wrong", "Right")):
        page = f"<button onclick=\\\"this.textContent='{text}'\\\">Go</button>"
        project.on("implementer", round=round, sh=f'echo "{page}" > index.html')
    repro = """sdd serve -- sdd browser <<'PY'
page.goto("/")
page.click("button")
assert page.inner_text("button") == "Right"
page.screenshot(path=evidence / "clicked.png")
PY"""
    project.on("reviewer", result={"findings": [finding("The button is wrong", repro=repro)]})

    project.run()

    assert 'assert page.inner_text("button")' in project.calls("implementer", round=1)[0]["prompt"]
    journal = project.journal().read_text()
    assert journal.index('"last-page.png"') < journal.index('"clicked.png"')


@pytest.mark.slow
def test_pre_flights_services_serve_two_jobs_at_once_and_then_the_user(sandboxed):
    project = sandboxed
    project.plan(2)
    project.configure('setup = ["echo prepared > index.html"]\n')
    project.commit({".gitignore": "index.html\n"})
    (meeting := project.home / ".cache" / "meeting").mkdir(parents=True)
    project.env["SDD_SANDBOX_CACHES"] = str(meeting)
    independent = [{"id": id, "depends_on": []} for id in "12"]
    proposed = [{"name": "web", "command": WEB, "ready": "/"}]
    project.on("preflight", result={"services": proposed, "tasks": independent})
    both_up = f"touch {meeting}/$TASK; until [ $(ls {meeting} | wc -l) = 2 ]; do sleep 0.05; done"
    fetch = "curl -fsS $SDD_WEB_URL/own-$TASK > seen-$TASK"
    project.on("implementer", sh=f"echo $TASK > own-$TASK; sdd serve -- sh -c '{both_up}; {fetch}'")

    project.run("--jobs", "2")

    assert len(project.lines("Service web: ")) == 1
    fetch = "for page in index.html seen-1 seen-2; do curl -fsS $SDD_WEB_URL/$page; done; exit 9"
    done = project.sdd("serve", "PLAN.md", "--", "sh", "-c", fetch, code=9)
    assert done.stdout == "prepared\n1\n2\n"
    assert not list(project.home.glob(".cache/sdd/worktrees/*/trial*"))


@pytest.mark.slow
@pytest.mark.parametrize("declared", ["", services(own=WEB)])
def test_a_proposal_that_fails_or_is_not_needed_is_not_used(project, declared):
    project.plan(1)
    project.configure(declared)
    project.on("preflight", result={"services": [{"name": "web", "command": "exit 3"}]})

    project.run()

    prompt = project.calls("implementer")[0]["prompt"]
    assert "SDD_WEB_URL" not in prompt and ("SDD_OWN_URL" in prompt) == bool(declared)
    assert bool(project.lines("Pre-flight: it proposed to serve `exit 3`")) == (not declared)


@pytest.mark.slow
def test_a_live_runs_result_is_served_without_disturbing_it(project):
    project.plan(2)
    project.configure(services(web=WEB))
    go = project.folder / "go"
    project.on("implementer", task="1", sh="echo first > index.html")
    waits = f"echo second > index.html; until [ -e {go} ]; do sleep 0.05; done"
    project.on("implementer", task="2", sh=waits)

    with project.start("run", "PLAN.md") as run:
        try:
            wait_until(
                lambda: project.calls("implementer", task="2") and project.lines("Task 1: c")
            )
            done = project.sdd("serve", "PLAN.md", "--", "sh", "-c", "curl -fsS $SDD_WEB_URL")
        finally:
            go.touch()
        run.communicate()

    assert (done.stdout, run.returncode) == ("first\n", 0)


@pytest.mark.slow
def test_init_proposes_a_service_that_works_and_doctor_tries_it(project):
    project.commit({"Procfile": f"web: cat needed && {WEB}\n", "needed": ""})

    assert "services.web.command" in project.sdd("init").stdout
    assert re.search(r"ok +services +web", project.sdd("doctor", "--checks").stdout)

    project.git("rm", "-q", "needed")
    project.commit({})
    assert "cat: needed" in project.sdd("doctor", "--checks").stdout
    (project.repo / ".smartpowers/config.toml").unlink()
    assert "(it does not get ready)" in project.sdd("init").stdout


@pytest.mark.slow
def test_a_program_gets_the_commands_exit_code(project, monkeypatch):
    project.configure(services(web=WEB))
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    assert sdd.serve(command=["sh", "-c", "exit 4"], cwd=project.repo) == 4


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "backend", ["anthropic", "openai", "claude", "codex", "gemini", "opencode"]
)
def test_agents_on_every_backend_use_the_services(project, backend):
    project.plan(1)
    project.configure(services(web=WEB))
    approval = {"spec_compliant": True, "quality_approved": True, "findings": []}
    with bench_for(project, backend) as bench:
        bench.confine()
        bench.steps = [
            Finish({}),
            *(Run(f"echo ser''ved > index.html; {GET}"), Finish(DONE)),
            *(Run(GET), Finish(approval)),
            Finish({"findings": []}),
        ]
        project.run()
        assert "served" in bench.result_of(1)
        if backend == "codex":
            assert "allows no sockets" in bench.sent(3)
        else:
            assert "served" in bench.result_of(3)


@needs_browser
def test_an_empty_script_does_not_pass(project):
    assert "the script is empty" in project.sdd("browser", code=2).stderr


@pytest.mark.exhaustive
def test_the_result_of_a_task_without_a_plan_is_served(project):
    project.configure(services(web=WEB))
    project.on("implementer", sh="echo done > index.html")
    name = json.loads(project.sdd("do", "Write the page", "--json").stdout)["name"]
    (project.repo / "index.html").unlink()

    assert project.sdd("serve", name, "--", "sh", "-c", "curl -s $SDD_WEB_URL").stdout == "done\n"
