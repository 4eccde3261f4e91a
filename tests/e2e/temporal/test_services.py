"""A worker knows pre-flight's services only from the steps that it is sent."""

import pytest

from tests.e2e.run.test_services import GET, WEB
from tests.e2e.temporal.test_runs import finish


@pytest.mark.exhaustive
def test_a_workers_agents_get_the_services_that_pre_flight_chose(fleet):
    project = fleet.project
    project.plan(1)
    project.on("preflight", result={"services": [{"name": "web", "command": WEB}]})
    project.on("implementer", sh=f"echo served > index.html; {GET} > seen")
    fleet.hire()

    finish(fleet.start())

    assert project.git("show", "sdd/PLAN:seen") == "served"
