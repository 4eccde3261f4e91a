import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.e2e.record.conftest import HOSTILE


@pytest.fixture
def inbox():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts = []
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def test_a_pause_and_an_ending_are_each_told_once_and_a_failure_to_tell_is_harmless(project, inbox):
    pytest.importorskip("apprise")
    project.plan(1)
    project.env["SDD_NOTIFY_COMMAND"] = 'echo "$SDD_EVENT" >> ~/events; cat > ~/message; exit 7'
    project.on("preflight", times=1, result={"stop": HOSTILE})
    project.run(code=3)
    assert "$(touch pwned)" in (project.home / "message").read_text()
    assert not (project.repo / "pwned").exists()
    project.run(code=3)

    project.sdd("answer", "PLAN.md", "Go on")
    addresses = [f"json://127.0.0.1:{inbox.server_port}/hook", "nonsense://a-secret-token"]
    warnings = project.run(env={"SDD_NOTIFY": json.dumps(addresses)}).stderr
    assert (project.home / "events").read_text().split() == ["paused", "accepted"]
    [post] = inbox.posts
    assert (post["title"], post["type"]) == ("sdd: PLAN.md accepted (repo)", "success")
    assert "1/1 tasks done" in post["message"]
    assert "notify_command failed with exit code 7" in warnings
    assert "the notification to nonsense://… was not sent" in warnings
    assert "a-secret-token" not in warnings


@pytest.mark.slow
def test_work_in_the_checkout_is_told_of_and_has_a_record_too(project):
    project.commit({"TICKET.md": "# Greet\n\n## Acceptance criteria\n- It greets\n"})
    project.on("evaluator", result={"verdict": "revise", "reasons": ["It is rude"]})
    project.sdd("ticket", "TICKET.md", env={"SDD_NOTIFY_COMMAND": "cat > ~/message"}, code=1)
    told = (project.home / "message").read_text()
    assert "TICKET.md not accepted" in told
    assert "Open: It is rude" in told

    project.sdd("finish", "TICKET.md", "--keep")
    page = (project.repo / project.sdd("report", "TICKET.md").stdout.strip()).read_text()
    for part in ("Not accepted", "<b>Still open:</b> It is rude", "+round 2", "the record holds"):
        assert part in page
