import tomllib

MAKEFILE = "lint:\n\tfalse\ntest:\n\ttouch made-by-a-test\n"


def test_only_checks_that_pass_are_proposed(project):
    project.commit({"Makefile": MAKEFILE})
    out = project.sdd("init").stdout
    config = tomllib.loads((project.repo / ".smartpowers/config.toml").read_text())
    assert config["checks"] == ["make test"]
    assert "make lint" in out
    assert "it fails now" in out
    assert not (project.repo / "made-by-a-test").exists()


def test_a_repository_with_plans_gets_no_starter(project):
    project.commit({".vscode/tasks.json": '{"tasks": [{"label": "a"}]}', "docs/plan.md": "Ideas."})
    project.commit({"docs/plans/mail.md": "## Task 1: Mail\n"})
    out = project.sdd("init").stdout
    assert "so there is no starter: docs/plans/mail.md\n" in out
    assert "sdd run docs/plans/mail.md" in out
    assert not (project.repo / "PLAN.md").exists()


def test_an_existing_project_gets_no_starter(project):
    project.commit({"src/shop.py": ""})
    assert 'sdd plan "TASK"' in project.sdd("init").stdout
    assert not (project.repo / "PLAN.md").exists()
