"""Children that hang, flood or hide, and what they inherit."""

import shlex
import signal
import sys

import pytest

from tests.support.project import is_alive, wait_until


def lingering(file):
    """A shell command that leaves a stubborn child in its group, and one outside it."""
    note = f"echo $! >> {shlex.quote(str(file))}"
    leaver = shlex.join(
        [sys.executable, "-IS", "-c", "import os, time; os.setsid(); time.sleep(300)"]
    )
    leaves = f"{leaver} & {note}; " if sys.platform == "linux" else ""
    return (
        f"{leaves}(trap '' TERM; exec sleep 300) & {note}; echo ready >> {shlex.quote(str(file))}"
    )


def require_all_dead(file):
    pids = list(filter(str.isdigit, file.read_text().split()))
    assert pids
    wait_until(lambda: not any(map(is_alive, pids)), 20)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_no_child_outlives_the_controller(project, name):
    project.plan(1)
    number, pids = signal.Signals[name], project.folder / "pids"
    project.on("implementer", sh=f"touch half; {lingering(pids)}; wait")

    with project.start("run", "PLAN.md") as process:
        try:
            wait_until(lambda: pids.exists() and "ready" in pids.read_text())
        finally:
            process.send_signal(number)
        process.communicate()

    require_all_dead(pids)
    assert process.returncode == (-9 if name == "SIGKILL" else 130)
    if name != "SIGKILL":
        saved = project.git("for-each-ref", "--format=%(refname)", "refs/sdd/PLAN/partial")
        assert "half" in project.files(saved)


@pytest.mark.slow
def test_a_check_that_hangs_floods_reads_stdin_or_holds_its_pipe_does_not_stall_the_run(project):
    project.plan(1)
    pids, hung = project.folder / "pids", project.folder / "hung"
    project.on("implementer", round=0, sh="touch slow")
    project.on("implementer", round=1, sh="rm slow; touch fast")
    flood = f"echo once >> '{hung}'; echo first; yes | head -c 20000000; echo last"
    hangs = f"test ! -e slow || {{ {flood}; sleep 300 & echo $! >> '{pids}'; wait; }}"
    rude = f"cat; ! (exec < /dev/tty) && {{ {lingering(pids)}; }}"

    # The controller's stdin stays open, so a check that had it would wait for ever.
    checks = ("--check", hangs, "--check", rude)
    limits = {"SDD_CHECK_TIMEOUT": "3", "SDD_FAULT": "before step task-1/round-0/review"}
    with project.start("run", "PLAN.md", *checks, env=limits) as process:
        assert process.wait(120) == -9
    project.run(*checks, env={"SDD_CHECK_TIMEOUT": "3"})

    require_all_dead(pids)
    assert hung.read_text() == "once\n"  # a restart does not give it its time again
    assert [line.split()[-3] for line in project.lines("Baseline")] == ["passed"] * 2
    fix = project.calls("implementer", round=1)[0]["prompt"]
    assert "timed out" in fix and "<output>\nfirst" in fix and "last\n</output>" in fix
    assert max(blob.stat().st_size for blob in project.journal().parent.glob("blobs/*")) < 100_000


@pytest.mark.slow
def test_an_agent_that_hangs_is_ended_and_one_that_floods_is_still_understood(project):
    project.plan(1)
    pids = project.folder / "pids"
    project.on("implementer", times=1, sh=f"touch half; {lingering(pids)}; wait")
    project.on("reviewer", sh="yes | head -c 20000000; yes | head -c 2000000 >&2")

    said = project.run(env={"SDD_DISPATCH_TIMEOUT": "4"}).stderr

    require_all_dead(pids)
    assert "implementer of task 1 is tried again: it timed out" in said
    assert project.files() == ["PLAN.md", "half", "task-1.txt"]


@pytest.mark.slow
def test_children_get_logins_but_no_provider_key_and_no_outer_agents_state(project):
    project.plan(1)
    key, seen = "sk-ant-dummy-0123456789", project.folder / "check.env"
    outer = {"CLAUDECODE": "1", "CLAUDE_CODE_ENTRYPOINT": "cli", "CODEX_THREAD_ID": "7"}
    logins = {"CLAUDE_CODE_OAUTH_TOKEN": "dummy-login-token", "CODEX_HOME": str(project.home)}
    project.on("implementer", sh=f"touch a; echo {key} >&2", result={"report": f"Used {key}."})

    done = project.run(
        "--check", f"env > '{seen}'", env=outer | logins | {"ANTHROPIC_API_KEY": key}
    )

    agents = project.calls("implementer")[0]["env"]
    assert logins.items() <= agents.items() and not {*outer, "ANTHROPIC_API_KEY"} & agents.keys()
    assert not any(text in seen.read_text() for text in (key, "dummy-login-token", "CLAUDECODE"))
    kept = (*project.journal().parent.rglob("*"), *project.workspace().iterdir())
    text = "".join(path.read_text() for path in kept if path.is_file()) + done.stdout + done.stderr
    assert key not in text and "Used [masked:ANTHROPIC_API_KEY]." in text
