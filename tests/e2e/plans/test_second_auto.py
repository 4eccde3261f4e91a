def test_a_second_task_gets_a_plan_of_its_own_and_both_runs_keep_theirs(project):
    project.commit({"a": ""})
    project.sdd("auto", "Greet", "--approve", code=3)
    mine = project.write("PLAN.md", (project.repo / "PLAN.md").read_text() + "\nMy edit.\n")
    project.sdd("auto", "Say goodbye")
    project.sdd("auto", "Say goodbye")
    project.sdd("auto", "Greet")
    assert sorted(path.name for path in project.repo.glob("PLAN*")) == ["PLAN-2.md", mine.name]
    assert len(project.calls("planner")) == 2
    assert ["My edit." in call["prompt"] for call in project.calls("implementer")] == [False, True]


def test_the_users_own_plan_still_stops_it(project):
    project.plan()
    assert "--force" in project.sdd("auto", "Greet", code=2).stderr
