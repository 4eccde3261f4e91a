"""`sdd finish --pr` and `sdd fix --from-pr` on GitLab, with the real `glab`, and on other hosts."""

import pytest

from tests.e2e.record.conftest import finish
from tests.support.gitlab_server import GitLabServer, needs_glab

pytestmark = [needs_glab, pytest.mark.slow]
APP = "acme/team/app"
LOG = (
    "section_start:1:step_script\r\x1b[0K$ make test\n"
    "2026-01-01T00:00:00.1Z 01O \x1b[31m2 tests failed\x1b[0m\n"
    "section_end:2:step_script\r\x1b[0KCleaning up\n"
)


@pytest.fixture
def gitlab(tmp_path):
    with GitLabServer(tmp_path / "gitlab") as server:
        yield server


def test_a_merge_request_is_opened_answered_and_updated(copy, gitlab):
    gitlab.host(copy)
    assert "401" in finish(copy, "--pr", env={"GITLAB_TOKEN": "wrong"}, code=2).stderr
    assert "sdd" not in copy.git("ls-remote", "origin")
    finish(copy, "--pr", env={"SDD_FAULT": "after pull request"}, code=-9)
    (request,) = gitlab.pulls
    assert (request.target_branch, request.title) == ("main", "Ship <b>it</b> & `go`")
    assert "@someone" not in request.description and "Keep it" in request.description

    request.description = f"For Pat.\r\n\r\n{request.description}"
    request.title = f"Draft: {request.title}"
    request.discuss("Settled", resolved=True)
    request.discuss("added 1 commit", system=True, resolvable=False)
    request.discuss("Just a remark", resolvable=False)
    request.discuss("Rename this", "I agree", position={"new_path": "a.txt", "new_line": 2})
    request.discuss("Add tests", author="cy", resolvable=False)
    request.reviewers.append({"user": {"username": "cy"}, "state": "requested_changes"})
    child = gitlab.pipeline([{"name": "docs", "failure_reason": "job_execution_timeout"}])
    jobs = [{"name": "unit", "log": LOG}, {"name": "optional", "allow_failure": True}]
    request.head_pipeline = gitlab.pipeline(jobs, [{"name": "more", "downstream_pipeline": child}])
    copy.on("implementer", sh="echo renamed > a.txt")
    copy.sdd("fix", "PLAN.md", "--from-pr")

    prompt = copy.calls("implementer")[0]["prompt"]
    for said in ("a.txt:2", "> Rename this", "> I agree", "> Add tests", "job_execution_timeout"):
        assert said in prompt
    assert "> $ make test\n> 2 tests failed\n" in prompt
    for unsaid in ("Settled", "added 1 commit", "Just a remark", '"optional"', "Cleaning up"):
        assert unsaid not in prompt

    assert request.url in finish(copy, "--pr", "--title", "Renamed").stdout
    assert (len(gitlab.pulls), request.title) == (1, "Draft: Renamed")
    assert request.description.startswith("For Pat.\n\n") and not gitlab.quick_actions
    clone = gitlab.clone(copy, "clone", APP)
    assert copy.git("show", "origin/sdd/PLAN:a.txt", cwd=clone) == "renamed"
    copy.sdd("audit", "PLAN.md", cwd=clone)


def test_from_a_fork_with_an_ssh_address_of_its_own_the_merge_request_goes_upstream(copy, gitlab):
    gitlab.host(copy, remote="upstream")
    gitlab.host(copy, "me/app", fork_of=APP)
    copy.git("remote", "set-url", "origin", "git@work:me/app.git")
    copy.git("config", f"url.{gitlab.path('me/app')}.insteadOf", "git@work:me/app.git")
    config = copy.home / ".config/glab-cli/config.yml"
    config.write_text(config.read_text().replace('"token"', '"ssh_host": "work", "token"'))
    finish(copy, "--pr")
    assert [(request.source, request.target) for request in gitlab.pulls] == [("me/app", APP)]


def test_on_another_host_the_branch_is_pushed_and_the_description_saved(copy, gitlab):
    gitlab.host(copy)
    (copy.home / ".config/glab-cli/config.yml").write_text(
        "check_update: false\ntelemetry: false\n"
    )
    gitlab.git(APP, "branch", "sdd", "main")
    assert "Rename or delete sdd on origin" in finish(copy, "--pr", code=2).stderr
    gitlab.git(APP, "branch", "-m", "sdd", "other")

    done = finish(copy, "--pr", env={"GITLAB_TOKEN": "dummy-token"})

    assert "Keep it" in (copy.repo / done.stdout.splitlines()[0].split()[-1]).read_text()
    assert "log in there" in done.stderr and not gitlab.pulls
    copy.sdd("audit", "PLAN.md", cwd=gitlab.clone(copy, "clone", APP))
    assert "with -m" in copy.sdd("fix", "PLAN.md", "--from-pr", code=2).stderr
