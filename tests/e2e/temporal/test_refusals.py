"""What is missing or out of reach is named at once, and no run is started."""

import pytest

from tests.e2e.temporal.fleet import free_port, without_the_extra

TEMPORAL = ("--engine", "temporal")


@pytest.fixture(autouse=True)
def nothing_is_started(project):
    project.plan(1)
    project.env["TEMPORAL_ADDRESS"] = f"127.0.0.1:{free_port()}"
    yield
    assert not project.journal().exists()


def test_a_missing_extra_is_named(project):
    project.env |= without_the_extra(project)
    assert "[temporal]" in project.run(*TEMPORAL, code=2).stderr
    assert "[temporal]" in project.sdd("worker", code=2).stderr


def test_a_remote_must_be_named_and_reachable_and_its_password_is_not_shown(project):
    pytest.importorskip("temporalio")
    host = f"127.0.0.1:{free_port()}"

    assert "needs --remote" in project.run(*TEMPORAL, code=2).stderr
    said = project.run(*TEMPORAL, "--remote", f"http://me:hunter2@{host}/r.git", code=2).stderr
    assert f"failed for the remote http://{host}/r.git" in said
    assert "hunter2" not in said


def test_an_unreachable_server_is_named(project):
    pytest.importorskip("temporalio")
    said = project.run(*TEMPORAL, "--remote", ".", code=2).stderr
    assert f"cannot reach Temporal at {project.env['TEMPORAL_ADDRESS']}" in said


def test_a_worker_reads_temporals_profiles_and_names_a_missing_namespace(fleet):
    profiles = fleet.project.write("temporal.toml", '[profile.team]\nnamespace = "elsewhere"\n')
    env = fleet.agent | {"TEMPORAL_CONFIG_FILE": str(profiles), "TEMPORAL_PROFILE": "team"}
    said = fleet.project.sdd("worker", "--remote", fleet.remote, env=env, code=2).stderr
    assert "Namespace elsewhere is not found" in said


@pytest.mark.slow
def test_a_queue_with_no_worker_is_named(fleet):
    said = fleet.run("--task-queue", "deserted", env={"SDD_WORKER_TIMEOUT": "3"}, code=2).stderr
    assert "no worker serves the queue deserted" in said
