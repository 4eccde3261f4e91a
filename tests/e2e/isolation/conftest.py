import pytest

from sdd.system.sandbox import Sandbox


@pytest.fixture
def sandboxed(project):
    """The project, with checks, setup and hooks confined."""
    if not Sandbox.find("auto", ()).program:
        pytest.skip("no sandbox works on this machine")
    project.env["SDD_SANDBOX"] = "on"
    return project


@pytest.fixture(params=["off", "on"])
def either_sandbox(request, project):
    return request.getfixturevalue("sandboxed") if request.param == "on" else project
