"""Real plans, from the folder that SDD_PLAN_CORPUS names. Its task lists are model-labelled."""

import json
import os
from pathlib import Path

import pytest

from sdd.app.inputs import read_text, runnable_plan
from sdd.plans.parse import parse_plan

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


FORMS = Path(FOLDER or ".", "..", "plan-forms")


@pytest.mark.skipif(not (FOLDER and FORMS.is_dir()), reason="no plan-forms beside SDD_PLAN_CORPUS")
def test_an_example_of_each_form_matches_in_title_and_progress():
    expected = json.loads((FORMS / "expected.json").read_text())
    for plan in expected:
        tasks = runnable_plan(path := FORMS / plan["file"], read_text(path, "plan")).tasks
        assert [task.title for task in tasks] == plan["tasks"], path.name
        assert [task.title for task in tasks if task.done] == plan["done"], path.name
    assert expected


MISREAD = Path(FOLDER or ".", "..", "misread-plans")


@pytest.mark.skipif(not (FOLDER and MISREAD.is_dir()), reason="no misread-plans beside the corpus")
def test_fixed_formats_are_read_by_rule_and_loose_ones_are_left_to_a_reading():
    expected = json.loads((MISREAD / "expected.json").read_text())
    for case in expected:
        plan = parse_plan((MISREAD / case["file"]).read_text())
        assert plan.guessed == (case["form"] == "loose"), case["file"]
        if plan.guessed:
            assert plan.tasks or plan.needs_reader, case["file"]
        else:
            assert [task.title for task in plan.tasks] == case["tasks"]
            assert [task.title for task in plan.tasks if task.done] == case["done"]
    assert expected
