"""`sdd finish --squash`, the wording of sdd's own commits, and ticking the plan."""

import json
import shutil
import subprocess

import pytest

from tests.e2e.record.conftest import CHECK, everything, finish, records, rewrite, subjects
from tests.support.project import finding, plan_text

CONVENTIONAL_ONLY = "#!/bin/sh\nhead -1 \"$1\" | grep -qE '^(feat|fix|chore|docs): '\n"


def audit_of_finish(project, code=0):
    sections = json.loads(project.sdd("audit", "PLAN.md", "--json", code=code).stdout)["sections"]
    return next(section for section in sections if section["name"] == "finish")


def sync_with_main(project, resolved):
    """Lands a merge of main on the run branch, as the work item `sync-1`."""
    project.git("switch", "-q", "sdd/PLAN")
    project.git("merge", "-q", "--no-commit", "-Xours", "main")
    tip = project.commit(resolved, "Merge main")
    project.git("switch", "-q", "main")
    data = {"work_item": "sync-1", "tip": tip, "checks": []}
    landed = {"fact": "Landed", "key": "sync-1/landed", "at": 0, "lines": [], "data": data}
    rewrite(project, [*records(project), landed])
    return tip


def test_one_checked_commit_goes_on_the_target_and_the_audit_verifies_it(copy):
    def refused(code, *args):
        before = everything(copy)
        said = finish(copy, *args, code=code).stderr
        assert everything(copy) == before
        return said

    assert "go with --merge or --pr" in refused(2, "--keep", "--squash")
    assert "--squash=task" in refused(2, "--merge", "--squash=each")
    assert "one line of text" in refused(2, "--merge", "--title", "Two\nlines")
    copy.commit({"a.txt": "the user's own\n"})
    assert "conflicts in a.txt" in refused(1, "--merge", "--squash")
    copy.git("mv", "a.txt", "broken")
    copy.commit({})
    assert f"`{CHECK}` fails" in refused(1, "--merge", "--squash")
    copy.git("mv", "broken", "harmless")
    old = copy.commit({})
    hook = copy.write(".git/hooks/pre-commit", "#!/bin/sh\necho more >> a.txt; git add a.txt\n")
    hook.chmod(0o755)
    assert "A hook changed reviewed files: a.txt" in refused(1, "--merge", "--squash")
    hook.unlink()

    merged = copy.git("merge-tree", "--write-tree", "main", "sdd/PLAN")
    command = ("finish", "--merge", "--title", "--squash", "--squash", "PLAN.md")
    copy.sdd(*command, env={"SDD_FAULT": "after merge into the target"}, code=-9)
    copy.sdd(*command)
    copy.sdd(*command)
    assert copy.git("log", "--format=%P %T %s", f"{old}..main") == f"{old} {merged} --squash"
    assert copy.git("branch", "--list", "sdd/*") == ""
    assert "merged with main and passing 1 check" in audit_of_finish(copy)["verified"]
    assert "in fix round 1" in copy.sdd("why", "a.txt:2").stdout
    copy.sdd("why", "harmless:1", code=1)

    journal, squash = records(copy), copy.git("rev-parse", "main")
    rewrite(copy, [r for r in journal if not r.get("key", "").startswith("squash/")])
    assert "no passing run" in audit_of_finish(copy, code=1)["exceptions"][0]
    copy.write("a.txt", "not reviewed\n")
    copy.git("commit", "-qa", "--amend", "--no-edit")
    rewrite(copy, json.loads(json.dumps(journal).replace(squash, copy.git("rev-parse", "main"))))
    assert "does not have the files of" in audit_of_finish(copy, code=1)["exceptions"][0]


@pytest.mark.slow
@pytest.mark.parametrize("conflict", [False, True])
def test_one_commit_for_each_task_across_a_sync(copy, conflict):
    main = copy.commit({"a.txt" if conflict else "other.txt": "from main\n"}, "On main")
    tip = sync_with_main(copy, {"a.txt": "first\nsecond\nfrom main\n"} if conflict else {})
    finish(copy, "--merge", "--squash=task", "--force")

    assert copy.git("diff", tip, "main") == ""
    made = subjects(copy, f"{main}..main")
    assert [subject.split()[0] for subject in made[:3]] == ["Parse", "Print", "Join"]
    assert len(made) == 3 + conflict
    assert copy.git("rev-list", "--count", "--merges", "main") == str(int(conflict))
    first = copy.git("log", "--format=%H", "--grep=^Parse", "main")
    assert copy.git("show", "--format=", "--name-only", first) == "a.txt"
    assert audit_of_finish(copy, code=None)["exceptions"] == []


def test_a_squash_sits_on_synced_commits_that_the_local_target_lacks(copy):
    old, newer = copy.git("rev-parse", "main"), copy.commit({"other.txt": "x\n"}, "On main")
    tip = sync_with_main(copy, {})
    copy.git("reset", "-q", "--hard", old)
    finish(copy, "--merge", "--squash", "--force")
    assert copy.git("rev-parse", "main^@") == newer
    assert copy.git("diff", tip, "main") == ""


@pytest.mark.slow
def test_a_stacked_run_is_squashed_onto_the_squash_under_it(copy):
    copy.commit({"NEXT.md": "# Next\n\n## Task 1: Change it\n"})
    copy.on("implementer", sh="echo changed > a.txt")
    copy.sdd("run", "NEXT.md", "--base", "sdd/PLAN")
    old = copy.git("rev-parse", "main")
    finish(copy, "--merge", "--squash", "--title", "First")
    done = copy.sdd("finish", "NEXT.md", "--merge", "--squash", "--into", "main")
    assert "unreviewed" not in done.stderr
    assert subjects(copy, f"{old}..main") == ["First", "Next"]
    assert copy.git("show", "--format=", "--name-only", "main") == "a.txt"
    assert copy.git("show", "main:a.txt") == "changed"
    copy.sdd("audit", "NEXT.md")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="signing needs ssh-keygen")
def test_own_commits_follow_the_convention_the_hook_and_signing(project):
    plan = plan_text(2).replace("Do thing", "Depends on: none\n\n- [ ] Do thing")
    base = project.commit({"PLAN.md": plan}, "docs: add a plan")
    trailer = 'printf "\\nHooked: yes\\n" >> "$1"\n'
    hook = CONVENTIONAL_ONLY.replace("\nhead", f"\n{trailer}head")
    project.write(".git/hooks/commit-msg", hook).chmod(0o755)
    key = project.home / "key"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    signing = {"gpg.format": "ssh", "user.signingkey": key, "commit.gpgsign": "true"}
    for name, value in signing.items():
        project.git("config", name, value)
    project.on("final-reviewer", result={"findings": [finding("A gap")]}, times=1)
    project.run("-j2")
    made = {subject.split(" task")[0] for subject in subjects(project, "main..sdd/PLAN")}
    assert made == {"feat:", "chore: merge", "fix: fix what the final review found"}

    said = finish(project, "--merge", "--squash", "--title", "No type", code=1).stderr
    assert '"No type" could not be committed' in said
    finish(project, "--merge", "--squash=task", env={"SDD_TICK_PLAN": "true"})
    *tasks, fix, tick = subjects(project, f"{base}..main")
    assert sorted(tasks) == ["feat: step number 1", "feat: step number 2"]
    assert (fix[:4], tick[:5]) == ("fix:", "docs:")
    for commit in project.git("rev-list", f"{base}..main").split():
        raw = project.git("cat-file", "commit", commit)
        assert "BEGIN SSH SIGNATURE" in raw
        assert raw.endswith("Hooked: yes")
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_a_template_words_the_commits(project):
    project.commit({"PLAN.md": f"# Tidy\n\n## Task 1: {'Very ' * 30}long\n"})
    bad = project.run(env={"SDD_COMMIT_TEMPLATE": "{ticket} {summary}"}, code=2)
    assert "{summary} or {Summary}" in bad.stderr
    project.configure('commit_template = "[{type}] {Summary} (APP-7)"')
    project.run()
    (task,) = subjects(project, "main..sdd/PLAN")
    assert (task[:20], task[-9:]) == ("[feat] Task 1: Very ", "… (APP-7)")
    assert len(task) <= 72
    project.commit({"other.txt": ""})
    finish(project, "--merge")
    assert project.git("log", "-1", "--format=%s") == "[chore] Merge sdd/PLAN: Tidy (APP-7)"


@pytest.mark.slow
@pytest.mark.parametrize("committed", [True, False])
def test_only_the_boxes_of_completed_tasks_are_ticked(project, committed):
    plan = (
        "\ufeff# Plan\r\n\r\n- [@] Task 1: One\r\n- [ ] Not a task\r\n\r\n## Task 1: One\r\n"
        "- [@] Step é [ ]  \r\n\t* [@] Inner\n- [X] Done\r\n```\r\n- [ ] Code\r\n```\r\n"
        "## Task 2: Two\r\n- [ ] Edited later\r\n## [@] Task 3: Three\r\n1. [@] Last"
    )
    project.configure("tick_plan = true")
    file = project.repo / "PLAN.md"
    file.write_bytes(plan.replace("@", " ").encode())
    if committed:
        project.commit({})
    project.run()
    plan = plan.replace("Edited later", "Something else")
    file.write_bytes(plan.replace("@", " ").encode())
    if committed:
        project.commit({})
    finish(project, "--merge")
    assert file.read_bytes() == plan.replace("@", "x").encode()
    assert project.git("status", "--porcelain") == ("" if committed else "?? PLAN.md")
    if committed:
        assert "only ticks boxes" in audit_of_finish(project)["verified"]
        tick = project.git("rev-parse", "main")
        project.write("PLAN.md", "# Another plan\n")
        project.git("commit", "-qa", "--amend", "--no-edit")
        forged = json.dumps(records(project)).replace(tick, project.git("rev-parse", "main"))
        rewrite(project, json.loads(forged))
        assert "does more than tick" in audit_of_finish(project, code=1)["exceptions"][0]
