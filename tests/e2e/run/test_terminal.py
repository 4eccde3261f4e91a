import os
import pty
import re
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.project import plan_text


def test_the_demo_needs_nothing_and_says_that_it_is_scripted(project):
    (project.home / ".gitconfig").write_text("[commit]\ngpgsign = true\n")
    done = project.sdd("demo", cwd=project.home, env={"TMPDIR": str(project.home), "SDD_JOBS": "x"})
    assert "The agent is scripted" in done.stderr
    ledger = Path(re.search(r"The ledger is (.*)", done.stdout)[1]).read_text()
    for expected in ("Ruling: Task 3 uses share_out", "loses a cent", "Task 2: fix round 1/5"):
        assert expected in ledger
    assert ledger.index("is confirmed") < ledger.index("no longer shows")
    assert ledger.count(": proof: without the change") == 4
    assert ledger.index("REQ-3: failed") < ledger.index("REQ-3: proved")
    assert ledger.endswith("Result: accepted\n") and "3 of 3 requirements proved" in done.stdout


@pytest.mark.slow
def test_the_live_view_shows_every_running_task_and_keeps_text_as_text(project):
    text = plan_text(2).replace("Do thing", "Depends on: none\n\nDo thing")
    project.commit({"PLAN.md": text.replace("Step number 1", "[bold]One[/] \x1b]0;x\x07")})
    go = project.home / "go"
    project.on("implementer", sh=f"for _ in $(seq 900); do test -e {go} && break; sleep 0.05; done")
    screen, terminal = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "160"}
    with project.start("run", "PLAN.md", "-j2", env=env, stderr=terminal) as process:
        os.close(terminal)
        seen = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error
            while chunk := os.read(screen, 65536):
                seen += chunk
                if re.search(rb"One.*implementer.*\n.*number 2.*implementer", seen):
                    go.touch()
    os.close(screen)
    assert go.exists()
    assert process.returncode == 0
    for expected in (b"[bold]One[/]", b"0/2 tasks", b"$0.01", b"Task 2: complete"):
        assert expected in seen
    assert b"\x1b]0;x" not in seen
