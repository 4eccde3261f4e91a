"""Real plans, from the folder that SDD_PLAN_CORPUS names. Its task lists are model-labelled."""

import json
import os
from pathlib import Path

import pytest

from sdd.app.inputs import read_text, runnable_plan

FOLDER = os.environ.get("SDD_PLAN_CORPUS")


@pytest.mark.skipif(not FOLDER, reason="SDD_PLAN_CORPUS names no folder of plans")
def test_real_plans_can_be_run_and_match_in_label_and_line():
    expected = {
        plan["file"]: [(task["label"], task["line"]) for task in plan["tasks"]]
        for plan in json.loads(Path(FOLDER, "expected.json").read_text())
    }
    found = {
        name: [
            (task.label, task.line) for task in runnable_plan(path, read_text(path, "plan")).tasks
        ]
        for name in expected
        for path in [Path(FOLDER, name)]
    }
    assert found == expected != {}
