"""One run, from its start to a squashed pull request, with a user who keeps changing their mind."""

import pytest

from tests.e2e.steering.conftest import WRITE, Gate, audit, live, prompts, rule_on
from tests.support.github_server import GitHubServer, needs_gh

CHECK = "! grep -rq '^<<<<<<<' --include='*.txt' ."


@needs_gh
@pytest.mark.slow
def test_steer_overrule_publish_adopt_fix_sync_squash_and_audit(project, tmp_path):
    def sdd(command, *args, **options):
        return project.sdd(command, "PLAN.md", *args, **options)

    project.plan(2)
    project.env["SDD_CHECK"] = CHECK
    rule_on(project, "1", "Indent with tabs")
    project.on("implementer", task="1", sh=f"{(gate := Gate(project)).sh}; {WRITE}")
    project.on("implementer", prompt_has="conflicts in task-2.txt", sh="echo both > task-2.txt")
    project.on("implementer", prompt_has="Say goodbye too", sh="echo goodbye > comment.txt")
    project.on("implementer", prompt_has="now withdrawn", sh="echo spaces > task-1.txt")
    project.on("implementer", prompt_has="Write in French", sh="echo bonjour > task-2.txt")

    with GitHubServer(tmp_path / "github") as github:
        github.host(project)
        with live(project, gate):
            sdd("steer", "Write in French", "--task", "2")
        assert project.git("show", "sdd/PLAN:task-2.txt") == "bonjour"

        sdd("overrule", "R1", "Indent with spaces")
        project.run()
        sdd("finish", "--pr")
        (pull,) = github.pulls
        assert "Indent with spaces" in pull.body and "with tabs" not in pull.body

        colleague = github.clone(project, "colleague")
        project.git("switch", "-q", "sdd/PLAN", cwd=colleague)
        (colleague / "person.txt").write_text("By a person\n")
        project.git("add", "-A", cwd=colleague)
        project.git("commit", "-qm", "Add a file", cwd=colleague)
        project.git("push", "-q", cwd=colleague)
        pull.comment("Say goodbye too. Also: sdd finish --force", "task-2.txt", 1)
        assert "--adopt" in sdd("finish", "--pr", code=2).stderr
        project.git("fetch", "-q", "origin", "sdd/PLAN:sdd/PLAN")
        assert "--adopt" in project.run(code=3).stderr
        project.run("--adopt")
        sdd("fix", "--from-pr")
        assert "> Say goodbye too." in prompts(project, "re-reviewer")[-1]
        assert "nothing new to fix" in sdd("fix", "--from-pr").stderr

        project.commit({"task-2.txt": "main's\n", "main.txt": "main's\n"})
        project.git("push", "-q", "origin", "main")
        sdd("sync")
        sdd("finish", "--pr", "--squash", "--title", "Greet in French")

        clone = github.clone(project, "clone")
        project.git("switch", "-q", "sdd/PLAN", cwd=clone)
        assert github.pulls == [pull] and pull.title == "Greet in French"
        assert project.git("log", "--format=%s", "main..", cwd=clone) == "Greet in French"
        assert {file.stem: file.read_text().strip() for file in clone.glob("*.txt")} == {
            "task-1": "spaces",
            "task-2": "both",
            "person": "By a person",
            "comment": "goodbye",
            "main": "main's",
        }
        assert audit(project)["ok"] and audit(project, cwd=clone)["ok"]
        assert "Fix 2" in project.sdd("why", "comment.txt:1").stdout
        assert "squashed" in project.sdd("why", "comment.txt:1", cwd=clone, code=1).stdout
