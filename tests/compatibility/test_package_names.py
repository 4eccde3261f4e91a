"""Names that a package of release 0.1.0 took from its modules."""

from importlib import import_module

import pytest


@pytest.mark.parametrize(
    ("package", "old", "new"),
    [
        ("system.sandbox", "Policy", "SandboxPolicy"),
        ("views.audit", "trace_findings", "track_findings"),
        ("views.report", "Work", "WorkSummary"),
        ("views.report", "works_of", "work_summaries"),
        ("views.report", "Fate", "FindingStatus"),
        ("views.report", "Trace", "TrackedFinding"),
        ("views.report", "trace_findings", "track_findings"),
        ("views.report", "taken", "finish_outcome"),
    ],
)
def test_the_package_still_offers_the_name(package, old, new):
    with pytest.warns(DeprecationWarning, match=new):
        module = import_module(f"sdd.{package}")
        assert getattr(module, old) is getattr(module, new)


def test_importing_all_of_a_package_gives_the_old_names():
    names = {}
    with pytest.warns(DeprecationWarning):
        exec("from sdd.views.report import *", names)
    assert {"Report", "Work"} <= names.keys()
