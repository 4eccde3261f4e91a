"""Nothing that an agent or a check started outlives it, with or without a sandbox."""

import asyncio
import subprocess

import pytest

from sdd.backends.base import Outcome, Request
from sdd.backends.object import ObjectBackend
from sdd.system.rights import WRITER
from tests.support.project import is_alive

# A new session, a double fork, no inherited variable, and deaf to TERM.
DAEMON = (
    "(setsid env -i /bin/sh -c 'trap \"\" TERM; echo $$ > %(pid)s; exec /bin/sleep 300' "
    "</dev/null >/dev/null 2>&1 &); until test -s %(pid)s; do sleep 0.01; done"
)


def test_a_daemon_of_the_implementer_or_of_a_check_is_gone_before_the_next_check(project):
    project.plan(1)
    agents, checks = project.home / "agents", project.home / "checks"
    project.on("implementer", sh=f"{DAEMON % {'pid': agents}}; touch work")
    is_gone = f"! kill -0 $(cat {agents}) && ! kill -0 $(cat {checks})"
    starts = f"test -e {checks} || {{ {DAEMON % {'pid': checks}}; }}"
    project.run("--check", starts, "--check", is_gone)
    assert agents.exists() and checks.exists() and not project.status()["never_passed"]
    assert len(project.calls("implementer")) == 1


@pytest.mark.slow
def test_a_daemon_of_a_backend_object_ends_with_its_dispatch(tmp_path):
    class Agent:
        async def run(self, request, emit):
            subprocess.run(DAEMON % {"pid": "pid"}, shell=True, cwd=request.checkout, check=True)
            return Outcome({})

    request = Request("implementer", "haiku", "haiku", "", {}, WRITER, tmp_path)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=tmp_path) as users:
        asyncio.run(ObjectBackend(Agent()).run(request, lambda event: None))
        assert not is_alive(int((tmp_path / "pid").read_text()))
        assert users.poll() is None
