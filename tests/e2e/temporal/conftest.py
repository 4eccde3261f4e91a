import shutil
from importlib.util import find_spec

import pytest

from tests.e2e.temporal.fleet import Fleet, Server

# Limits so low that small plans meet them.
MAX_PAYLOAD_BYTES = 150_000
LIMITS = ("limit.historyCount.suggestContinueAsNew=50", f"limit.blobSize.error={MAX_PAYLOAD_BYTES}")
NO_SYSTEM_WORKERS = "worker.perNamespaceWorkerCount=0"  # they would only poll


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    if not shutil.which("temporal"):
        pytest.skip("the `temporal` program is not on PATH (conda-forge: temporalio-cli)")
    if not find_spec("temporalio"):
        pytest.skip("sdd's [temporal] extra is not installed")
    with Server(tmp_path_factory.mktemp("server"), *LIMITS, NO_SYSTEM_WORKERS) as server:
        yield server


@pytest.fixture
def fleet(project, server):
    with Fleet(project, server, worker_timeout=10) as fleet:
        yield fleet
