import os
import signal
from contextlib import ExitStack

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support.project import Project  # noqa: E402
from tests.support.sandboxes import only_landlock, working_sandbox  # noqa: E402
from tests.support.warm import RULE_CACHE, WarmStarter  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="Start a new interpreter for every sdd.")


def pytest_configure(config):
    # A background job ignores these, and so would the programs that the tests send them to.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    os.environ.update(RULE_CACHE)
    if config.getoption("--cold"):
        return
    if worker := getattr(config, "workerinput", None):
        Project.warm = WarmStarter(worker["warm"])
    else:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        Project.warm = stack.enter_context(WarmStarter.serving())


def pytest_configure_node(node):
    node.workerinput["warm"] = Project.warm and Project.warm.address


def pytest_xdist_auto_num_workers():
    return min(os.cpu_count() + 1, 8)  # one of them is usually waiting for a child


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.parent.name != "temporal")  # the longest go first


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def sandboxed(project):
    """The project, with checks, setup and hooks confined."""
    working_sandbox()
    project.env["SDD_SANDBOX"] = "on"
    return project


@pytest.fixture(params=["off", "on"])
def either_sandbox(request, project):
    return request.getfixturevalue("sandboxed") if request.param == "on" else project


@pytest.fixture(params=["usual", "Landlock"])
def each_sandbox(request, project):
    if request.param == "usual":
        return request.getfixturevalue("sandboxed")
    project.env |= only_landlock(project)
    return project
