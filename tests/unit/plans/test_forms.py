"""One plan, written in each form. Its first task is done, and one rule binds the others."""

import json

import pytest

from sdd.plans.parse import parse_plan
from sdd.plans.ticking import tick
from tests.unit.plans.reading import FIXTURES, warnings

FORMS = {
    "cursor.plan.md": ("Cursor", "catalogue offer claim"),
    "execplan.md": ("ExecPlan", "1 2 3"),
    "fix_plan.md": ("checklist", "1 2 3"),
    "gsd.md": ("GSD", "1 2 3"),
    "milestones.md": ("phase headings", "1 2 3"),
    "numbered.md": ("numbered headings", "1 2 3"),
    "prd.json": ("Ralph", "US-001 US-002 US-003"),
    "tasks.json": ("Task Master", "1 2 3"),
}
TITLES = ["List the seeds", "Let a gardener offer a packet", "Let another one"]
RULE, BOILERPLATE = "Weigh seeds in grams.", "Which approach?"


def form(name):
    return (FIXTURES / "forms" / name).read_text()


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_each_form_is_read_and_ticked(name, saved):
    plan = parse_plan(text := saved(form(name)))
    assert (plan.dialect, " ".join(task.id for task in plan.tasks)) == FORMS[name]
    assert all(task.title.startswith(title) for task, title in zip(plan.tasks, TITLES, strict=True))
    assert ([task.done for task in plan.tasks], warnings(text)) == ([True, False, False], [])

    ticked, changed = tick(text, [1])
    after = parse_plan(ticked).tasks
    assert changed == ([] if name == "gsd.md" else [1])
    assert [task.done for task in after] == [True, bool(changed), False]
    assert [task.fingerprint for task in after] == [task.fingerprint for task in plan.tasks]
    assert len(ticked.split("\n")) == len(text.split("\n"))


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "name",
    [name if name == "prd.json" else pytest.param(name, marks=pytest.mark.slow) for name in FORMS],
)
def test_each_form_runs_through_an_edit_to_a_ticked_merge(project, name):
    _, second, third = FORMS[name][1].split()
    project.configure("tick_plan = true")
    project.commit({name: form(name)})
    project.sdd("run", name, "--until", second, code=3)
    project.commit({name: form(name).replace("Let another one", "Let a neighbour")})
    result = json.loads(project.sdd("run", name, "--json").stdout)

    assert [call["task"] for call in project.calls("implementer")] == [second, third]
    for role in ("implementer", "reviewer"):
        one, two = (
            call["prompt"].split("<brief ")[1].split("</brief>")[0] for call in project.calls(role)
        )
        assert (TITLES[1] in one, TITLES[1] in two, "Let a neighbour" in two) == (True, False, True)
        assert all(RULE in brief and BOILERPLATE not in brief for brief in (one, two))
    project.sdd("brief", name, third, project.home / "brief.md")
    assert (project.home / "brief.md").read_text().strip() in two

    assert result["state"] == "complete"
    project.sdd("finish", name, "--merge")
    done = [task.done for task in parse_plan((project.repo / name).read_text()).tasks]
    assert done == [True, name != "gsd.md", name != "gsd.md"]
    project.sdd("audit", name)


def test_editing_a_finished_story_needs_consent_and_reformatting_does_not(project):
    project.commit({"prd.json": form("prd.json")})
    project.sdd("run", "prd.json", "--until", "US-002", code=3)
    project.write("prd.json", form("prd.json").replace("is past", "is known"))
    assert "task US-002" in project.sdd("run", "prd.json", code=3).stderr
    project.write("prd.json", json.dumps(json.loads(form("prd.json")), sort_keys=True))
    project.sdd("run", "prd.json")
    assert [call["task"] for call in project.calls("implementer")] == ["US-002", "US-003"]
