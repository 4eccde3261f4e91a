"""Repositories as people really have them."""

import pytest

from tests.support.project import Project, plan_text


def test_a_dirty_checkout_is_named_and_untouched_and_plan_and_spec_are_handed_over(project):
    project.commit({"code.txt": "committed\n", "staged.txt": "committed\n", "run.bat": "dir\r\n"})
    project.write(".git/info/attributes", "*.bat text\n")  # so git calls it modified for ever
    project.on("reviewer", sh="touch run.bat")
    project.write("code.txt", "edited\n")
    project.write("staged.txt", "staged\n")
    project.git("add", "staged.txt")
    project.write("PLAN.md", plan_text(1, "**Spec:** docs/spec.md"))
    project.write("docs/spec.md", "The answer is teal.\n")
    project.write("run.bat", "dir\r\n")
    before = project.git("status", "--porcelain=v2", "--branch")

    said = project.run().stderr

    assert "will not see these uncommitted changes: code.txt, staged.txt\n" in said
    assert "The answer is teal." in project.calls("implementer")[0]["prompt"]
    assert project.git("diff", "--name-only", "main", "sdd/PLAN") == "task-1.txt"
    assert "run.bat" in before and len(project.calls("reviewer")) == 1
    assert project.git("status", "--porcelain=v2", "--branch") == before


def test_a_repository_with_no_commit_and_an_awkward_path_works_from_a_subfolder(tmp_path):
    project = Project(tmp_path / "mes données", "café répo")
    project.git("symbolic-ref", "HEAD", "refs/heads/trunk")
    plan = project.write("mes plans/été 1.md", plan_text(1))
    project.sdd("run", plan.name, cwd=plan.parent)
    assert project.files("sdd/été-1") == ["task-1.txt"]
    assert project.ledger("été-1")[0].endswith("plan: mes plans/été 1.md")
    assert project.git("branch", "--format=%(refname:short)") == "sdd/été-1"


@pytest.mark.slow
def test_a_run_starts_detached_in_a_shallow_clones_worktree_and_resumes_from_the_clone(project):
    project.commit({"old.txt": "old\n"})
    project.plan(1)
    clone, linked = project.folder / "clone", project.folder / "linked"
    project.git("clone", "-q", "--depth=1", project.repo.as_uri(), str(clone))
    project.git("worktree", "add", "-q", "--detach", str(linked), cwd=clone)
    project.run(cwd=linked, env={"SDD_FAULT": "before commit 1/0"}, code=-9)
    project.run(cwd=clone)
    assert project.git("show", "sdd/PLAN:task-1.txt", cwd=clone) == "round 0"
    assert len(project.calls("implementer")) == 1


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ("[user]\nuseConfigOnly = true\n", "user.email"),
        (
            "[user]\nname = A\nemail = a@b.c\n[commit]\ngpgsign = true\n[gpg]\nprogram = false\n",
            "sign",
        ),
    ],
)
def test_git_that_cannot_commit_is_an_error_before_any_spend(project, settings, remedy):
    project.plan(1)
    (project.home / ".gitconfig").write_text(settings)
    assert remedy in project.run(code=2).stderr
    assert not project.calls()


@pytest.mark.slow
def test_copied_and_installed_files_are_always_there_and_never_committed(project):
    project.plan(2)
    project.configure('copy = [".env"]\nsetup = ["mkdir -p deps && touch deps/lib"]\n')
    project.write(".env", "TOKEN=hunter2\n")
    project.on("implementer", task="1", sh="touch one; git add one .env; git commit -qm All")
    project.on("implementer", task="2", sh="git clean -qfdx; touch two")

    project.run("--check", "grep -q hunter2 .env && test -e deps/lib")

    assert project.lines("Baseline")[0].split()[-3] == "passed"
    assert len(project.calls("implementer")) == 2
    assert project.files() == [".smartpowers/config.toml", "PLAN.md", "one", "two"]
    assert "hunter2" not in project.git("log", "-p", "sdd/PLAN")


@pytest.mark.slow
def test_an_edited_lock_file_is_work_and_other_unkept_changes_are_named(project):
    project.commit({".gitignore": "lib/\n"})
    project.plan(1)
    project.configure('copy = [".env"]\nsetup = ["test -e deps.lock || touch deps.lock"]\n')
    project.write(".env", "mine\n")
    project.on("implementer", sh="echo new | tee deps.lock .env; mkdir lib; touch lib/util.py")
    project.on("reviewer", sh="echo theirs > .env")
    project.on("final-reviewer", sh=f"cp .env '{project.folder}/seen'")

    project.run("--check", "grep -q mine .env")

    assert project.git("show", "sdd/PLAN:deps.lock") == "new"
    assert project.lines("Task 1: changes to ignored or copied files are not kept: .env, lib/")
    assert (project.folder / "seen").read_text() == "mine\n"
    assert len(project.calls("implementer")) == 1


@pytest.mark.slow
def test_a_hook_that_wants_another_message_gets_the_implementers(project):
    project.plan(1)
    project.write(".git/hooks/commit-msg", '#!/bin/sh\ngrep -q ^feat "$1"\n').chmod(0o755)
    project.on("implementer", round=1, result={"commit_message": "feat: one"})
    project.run()
    assert project.git("log", "-1", "--format=%s", "sdd/PLAN") == "feat: one"


def test_copy_refuses_a_path_outside_the_repository(project):
    project.plan(1)
    assert "inside the repository" in project.run(env={"SDD_COPY": "../home"}, code=2).stderr


@pytest.mark.slow
def test_submodules_are_checked_out_and_work_inside_them_outlives_a_kill_and_the_run(project):
    library = Project(project.folder / "library")
    core = Project(project.folder / "core")
    core.commit({"core.txt": "old\n"})
    submodule = ("-c", "protocol.file.allow=always", "submodule")
    library.git(*submodule, "add", "-q", core.repo, "core")
    library.commit({"lib.txt": "old\n"})
    project.git(*submodule, "add", "-q", library.repo, "lib")
    project.git(*submodule, "update", "-q", "--init", "--recursive")
    project.plan(2)
    project.on("implementer", task="1", sh="echo new | tee -a lib/lib.txt lib/core/core.txt")
    project.on("implementer", task="2", sh="cp lib/lib.txt seen.txt")

    project.run(env={"SDD_FAULT": "after journal fact task-1/round-0/write/*/end"}, code=-9)
    project.run()

    assert project.git("show", "sdd/PLAN:seen.txt") == "old\nnew"
    assert "+new" in project.calls("reviewer", task="1")[0]["prompt"]
    inner = project.git("rev-parse", "sdd/PLAN:lib")
    assert project.git("show", f"{inner}:lib.txt", cwd=project.repo / "lib") == "old\nnew"
    innermost = project.git("rev-parse", f"{inner}:core", cwd=project.repo / "lib")
    assert project.git("show", f"{innermost}:core.txt", cwd=project.repo / "lib/core") == "old\nnew"
    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_package_hides_nothing_silently_whatever_the_users_git_settings(project):
    project.plan(1)
    settings = {"diff.external": "echo EXTERNAL", "color.ui": "always", "diff.noprefix": "true"}
    for name, value in settings.items():
        project.git("config", name, value)
    files = (
        "echo pinned > uv.lock; printf 'a\\0b' > logo.png; printf 'caf\\351\\n' > latin.txt",
        "seq -f 'a rather long line, number %g' 9000 > long.txt; echo the-end > z.txt",
    )
    project.on("implementer", sh="; ".join(files))
    inherited = {"GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere", "GIT_DIFF_OPTS": "-u0"}

    project.run(env=inherited | {"GIT_EXTERNAL_DIFF": "echo EXTERNAL"})

    [file] = project.workspace().glob("review-*.diff")
    package, prompt = file.read_text(), project.calls("reviewer")[0]["prompt"]
    assert "uv.lock | +1 -0 (generated)" in package and "pinned" not in package
    assert "b/logo.png differ" in package and "+++ b/z.txt\n@@ -0,0 +1 @@\n+the-end" in package
    assert "EXTERNAL" not in package and "\x1b" not in package
    assert "+the-end" not in prompt and "Read the rest" in prompt and str(file) in prompt
    assert len(prompt) > 2**17  # more than one argument of a command line can hold


@pytest.mark.slow
def test_in_place_needs_a_clean_side_branch_and_lands_there_whatever_is_checked_out(project):
    project.commit(
        {"PLAN.md": plan_text(2).replace("Do thing", "**Depends on:** none\n\nDo thing")}
    )
    assert "default branch" in project.run("--in-place", code=2).stderr
    project.git("switch", "-qc", "feature")
    stray = project.write("notes.txt", "mine\n")
    assert "notes.txt" in project.run("--in-place", code=2).stderr
    stray.unlink()
    command = ("--in-place", "--jobs", "2", "--check", "touch built.out")

    project.run(*command, env={"SDD_FAULT": "after commit 1/0"}, code=-9)
    project.git("switch", "-q", "main")
    project.run(*command)

    assert project.git("status", "--short") == "" and project.files("main") == ["PLAN.md"]
    assert project.files("feature") == ["PLAN.md", "task-1.txt", "task-2.txt"]
    assert project.git("branch", "--format=%(refname:short)").split() == ["feature", "main"]
