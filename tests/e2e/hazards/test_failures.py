"""Odd terminals, odd input and sdd's own bugs each end in a normal result or one message."""

import json
import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.project import finding, plan_text, wait_until

TEXT = "Café 漢"


@pytest.fixture(params=["ascii", "latin-1"])
def locale(request, project, tmp_path):
    """The variables of a locale that is not UTF-8, and its encoding."""
    project.env["SDD_AGENT_COMMAND"] = project.env["SDD_AGENT_COMMAND"].replace("-IS", "-ISXutf8")
    if request.param == "ascii":
        return {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, "ascii"
    if not Path("/usr/share/i18n/locales/en_US").exists():
        pytest.skip("needs glibc's locale sources")
    subprocess.run(["localedef", "-i", "en_US", "-f", "ISO-8859-1", tmp_path / "latin"], check=True)
    return {"LOCPATH": str(tmp_path), "LC_ALL": "latin"}, "latin-1"


def printed(project, locale, *args):
    """The arguments are UTF-8 bytes, as the files' names are."""
    return project.sdd(*args, env=locale[0], encoding="latin-1").stdout


def test_text_and_names_stay_whole_in_a_locale_that_is_not_utf8(project, locale):
    check = f"## Validation Commands\n- `! test -f '{TEXT}.txt' || grep '{TEXT}' '{TEXT}.txt'`"
    project.commit({"PLAN.md": plan_text(1, check).replace("Step number", TEXT)})
    project.on("implementer", sh=f"echo '{TEXT}' > '{TEXT}.txt'")
    project.on("reviewer", result={"findings": [finding(TEXT, "minor")]})
    assert "Caf" in printed(project, locale, "run", "PLAN.md")
    assert f"+{TEXT}" in project.calls("reviewer")[0]["prompt"]
    printed(project, locale, "finish", "PLAN.md", "--merge")
    assert TEXT in project.git("log", "--format=%s")
    assert (project.repo / f"{TEXT}.txt").read_text() == f"{TEXT}\n"
    shutil.rmtree(project.journal().parent)  # so that the notes are read
    printed(project, locale, "audit", "PLAN.md")
    shown = printed(project, locale, "log")
    assert locale[1] == "ascii" or "Café \\u6f22" in shown
    assert TEXT in project.sdd("log").stdout


@pytest.mark.exhaustive
def test_other_commands_work_in_a_locale_that_is_not_utf8(project, locale):
    project.repo = project.repo.rename(project.folder / TEXT)
    project.git("switch", "-qc", "café-漢")
    plan = f"{TEXT}/{TEXT}.md"
    config = 'tick_plan = true\nnotify_command = \'echo "$SDD_MESSAGE" 漢 > "$HOME"/told\''
    project.configure(config)
    printed(project, locale, "trust")
    project.commit({plan: f"# {TEXT}\n\n### Task 1: {TEXT}\n\n- [ ] {TEXT}\n"})
    project.on("implementer", sh=f"echo '{TEXT}' >> '{TEXT}.txt'")
    for command in (
        ("check", plan),
        ("run", plan, "--dry-run"),
        ("run", plan, "--check", f"echo {TEXT}"),
        ("fix", plan, "-m", TEXT),
        ("status", plan),
        ("report", plan),
        ("log", plan, "--dispatch", "2"),
        ("finish", plan, "--merge", "--squash", "--title", TEXT, "--into", "café-漢"),
        ("why", f"{TEXT}.txt:1"),
        ("audit", plan),
        ("do", TEXT),
    ):
        printed(project, locale, *command)
    assert f"- [x] {TEXT}" in (project.repo / plan).read_text()
    assert "漢" in (project.home / "told").read_text()


def on_a_terminal(project, *args, env):
    screen, terminal = pty.openpty()
    seen = b""
    with project.start(*args, env={"TERM": "xterm"} | env, stdout=terminal):
        os.close(terminal)
        with suppress(OSError):  # Linux ends a terminal's output with an error
            while chunk := os.read(screen, 65536):
                seen += chunk
    os.close(screen)
    return seen


@pytest.mark.slow
def test_no_color_is_obeyed(project):
    project.plan(1)
    project.run()
    assert b"\x1b[32m" in on_a_terminal(project, "audit", env={})
    for command in (["log"], ["audit"], ["doctor"], ["status", "PLAN.md"]):
        seen = on_a_terminal(project, *command, env={"NO_COLOR": "1"})
        assert seen and b"\x1b" not in seen


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.slow
def test_a_closed_pipe_changes_no_exit_code(project, closed_pipe):
    project.plan(1)
    for flags, code in ((["--budget", "0.01"], 3), (["--budget", "9"], 0)):
        with project.start("run", "PLAN.md", *flags, stdout=closed_pipe, stderr=closed_pipe) as sdd:
            assert sdd.wait() == code


@pytest.mark.slow
def test_following_a_log_ends_when_nobody_reads_it(project, closed_pipe):
    project.plan(1)
    project.on("preflight", sh="sleep 600")
    with project.start("run", "PLAN.md") as run:
        try:
            wait_until(project.calls)
            with project.start("log", "--follow", stdout=closed_pipe) as log:
                try:
                    assert log.wait(60) == 0
                finally:
                    log.kill()
        finally:
            run.terminate()


@pytest.mark.parametrize(
    "proposal", [{"checks": ["a\0"]}, {"setup": ["a\0"]}, {"checks": ["a" * 150_000]}]
)
def test_a_proposed_command_that_cannot_be_started_is_sent_back(project, proposal):
    project.plan(1)
    project.on("preflight", times=1, result=proposal)
    project.run()
    assert "holds a NUL or is over 100 kB" in project.calls("preflight")[1]["prompt"]


def test_a_plan_with_a_nul_is_refused_and_a_planners_is_sent_back(project):
    text = plan_text(1, "## Validation Commands\n- `echo \0`")
    project.commit({"NUL.md": text})
    assert "NUL" in project.sdd("run", "NUL.md", code=2).stderr.replace("NUL.md", "")
    project.on("planner", times=1, result={"markdown": text})
    project.sdd("plan", "Greet")
    assert "\0" not in (project.repo / "PLAN.md").read_text()


CONFIGS = {
    "check": ('checks = ["a\\u0000"]', "NUL"),
    "setup": ('setup = "a\\u0000"', "NUL"),
    "agent": ('agent_command = "a\\u0000"', "NUL"),
    "arrays": ("checks = " + "[" * 5000 + "]" * 5000, "limit of 20 levels"),
    "tables": ("roles = " + "{a = " * 5000 + "1" + "}" * 5000, "limit of 20 levels"),
    "key": ('"a".' * 5000 + "a = 1", "limit of 20 levels"),
    "number": ("jobs = " + "9" * 5000, "not valid TOML"),
}


@pytest.mark.parametrize("kind", CONFIGS)
def test_an_unusable_config_is_refused_by_name(project, kind):
    text, expected = CONFIGS[kind]
    project.plan(1)
    project.write(".smartpowers/config.toml", text)
    said = project.run(code=2).stderr
    assert expected in said and "config.toml" in said


def test_the_limits_of_a_config_are_its_size_and_its_structure(project):
    project.plan(1)
    noise = "[{." * 30
    quoted = (f"{quote}{noise}{quote}" for quote in ("'", '"', "'''", '"""'))
    path = project.write(".smartpowers/config.toml", f"checks = [{', '.join(quoted)}] # {noise}")
    assert json.loads(project.run("--dry-run", "--json").stdout)["checks"] == [noise]
    os.truncate(path, 2 * 1024**3)
    assert "limit of 1 MB" in project.run(code=2).stderr


def with_bug(project, function, error):
    """Variables under which a function of sdd's raises `error`."""
    module, name = function.rsplit(".", 1)
    code = f"import asyncio, {module}\ndef bug(*_, **__): raise {error}\n{module}.{name} = bug\n"
    (project.folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(project.folder), "PYTHONDONTWRITEBYTECODE": "1"}


@pytest.mark.parametrize(
    ("function", "error"),
    [
        ("sdd.flows.run.run_task", "KeyError('lost')"),
        ("sdd.flows.run.run_task", "asyncio.CancelledError()"),
        ("sdd.flows.run.prepare", "asyncio.CancelledError()"),
    ],
)
@pytest.mark.slow
def test_a_bug_pauses_the_run_and_saves_its_traceback(project, function, error):
    project.plan(2)
    done = project.run("-j2", "--json", env=with_bug(project, function, error), code=3)
    assert json.loads(done.stdout)["state"] == "paused"
    saved = re.search(r"sdd: sdd itself failed .* The traceback is in (\S+);", done.stderr)[1]
    assert "in bug" in Path(saved).read_text()
    assert "final-reviewer" not in project.roles()
    project.run()


@pytest.mark.slow
def test_sdd_debug_prints_the_traceback_of_a_bug_in_any_command(project):
    env = with_bug(project, "sdd.views.terminal.status.of_runs", "EOFError()") | {"SDD_DEBUG": "1"}
    with project.start("status", env=env) as sdd:
        said = sdd.communicate()[1]
    assert sdd.returncode == 3
    assert "Traceback" in said and "sdd itself failed with EOFError()" in said


@pytest.mark.slow
@pytest.mark.parametrize("merged", [True, False])
def test_a_deleted_branch_is_not_named(project, merged):
    project.plan(1)
    assert "done on sdd/PLAN" in project.run().stdout
    head = project.git("rev-parse", "--short=7", "sdd/PLAN")
    if merged:
        project.sdd("finish", "PLAN.md", "--merge")
    else:
        project.git("branch", "-D", "sdd/PLAN")
    closing, status = project.run().stdout, project.sdd("status", "PLAN.md").stdout
    assert f"1/1 tasks done at {head}," in closing
    assert "on sdd/PLAN" not in closing + status
    assert project.status()["branch"] is None


@pytest.mark.slow
def test_a_huge_line_is_named_as_too_large_and_never_read(project):
    project.plan(1)
    huge = "head -c 11000000 /dev/zero | tr '\\0' x; echo '; pytest.skip()'"
    project.on("implementer", sh=f"({huge}) > test_huge.py")
    project.run("--check", "true")
    assert "test_huge.py | 11,000,016 bytes (too large)" in project.calls("reviewer")[0]["prompt"]
    assert not project.lines("Task 1: old tests")
    assert max(path.stat().st_size for path in project.workspace().iterdir()) < 100_000
    project.sdd("report")
    assert "Not shown (too large)" in (project.workspace() / "report.html").read_text()
