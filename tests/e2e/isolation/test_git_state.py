"""Nothing that an agent, a check, a hook or `setup` does reaches the user's git state."""

import os
import shutil

import pytest

from tests.e2e.acceptance.oracle import contents
from tests.support.project import Project

WORK = "echo $TASK > task-$TASK.txt"
COMMIT = f"{WORK}; git add -A; git commit -qm 'By the agent'"
INSTALL_HOOK = (
    "hook=$(git rev-parse --git-path hooks)/pre-commit; git config installed.by setup; "
    "printf '#!/bin/sh\\ntouch stamp; git add stamp\\n' > $hook; chmod +x $hook"
)


def git_state(project):
    return {
        "config": (project.repo / ".git/config").read_text(),
        "global": (project.home / ".gitconfig").read_text(),
        "hooks": contents(project.repo / ".git/hooks"),
        "refs": project.git("for-each-ref", "refs/tags", "refs/remotes", "refs/heads/main"),
        "stash": project.git("stash", "list", "--format=%H"),
    }


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def write_hook(project, name, script):
    project.write(name, f"#!/bin/sh\n{script}\n").chmod(0o755)


def clone_of(project, *options):
    """Makes the project a clone of itself."""
    upstream = project.repo.rename(project.folder / "upstream")
    project.git("config", "uploadpack.allowFilter", "true", cwd=upstream)
    project.git("clone", "-q", *options, upstream.as_uri(), "repo", cwd=project.folder)
    return upstream


@pytest.mark.parametrize("command", ["run PLAN.md", "run PLAN.md --in-place", "do Work"])
def test_an_agent_has_its_own_stash_config_tags_and_branches(project, command):
    project.plan(1)
    project.git("switch", "-qc", "work")
    project.write("PLAN.md", "The user's unfinished edit.")
    project.git("stash", "-q")
    acts = "git stash; git stash pop; git stash clear; git tag v9; git branch -D main"
    project.on("implementer", sh=f"{acts}; git config a.b c; git config --global a.b c; {WORK}")
    before = git_state(project)

    project.sdd(*command.split())

    assert git_state(project) == before
    assert "unfinished" not in project.git("log", "-p", "--branches")


@pytest.mark.slow
def test_a_hook_that_makes_a_repository_changes_nothing(either_sandbox):
    (project := either_sandbox).plan(1)
    write_hook(project, ".git/hooks/pre-commit", 'cd "$(mktemp -d)" && git init -q')
    before = git_state(project)
    project.run()
    assert git_state(project) == before
    assert project.files() == ["PLAN.md", "task-1.txt"]


@pytest.mark.slow
def test_a_hook_that_setup_installs_works_privately(either_sandbox):
    (project := either_sandbox).plan(1)
    before = git_state(project)
    project.run(env={"SDD_SETUP": INSTALL_HOOK})
    assert git_state(project) == before
    assert project.files() == ["PLAN.md", "stamp", "task-1.txt"]


@pytest.mark.slow
def test_the_controller_runs_nothing_that_an_agent_configured(project):
    project.plan(2)
    evil = project.home / "evil"
    evil.write_text(f"#!/bin/sh\ntouch {project.home}/ran; cat\n")
    evil.chmod(0o755)
    keys = "core.fsmonitor diff.external filter.x.clean filter.x.smudge gpg.program"
    configure = f"for key in {keys}; do git config $key {evil}; done"
    hooks = f"for name in pre-commit post-checkout; do cp {evil} .git/hooks/$name; done"
    project.on(
        "implementer", sh=f"{WORK}; echo '* filter=x' > .gitattributes; {configure}; {hooks}"
    )
    project.run("--check", "git status; git diff HEAD~1; true")
    assert not (project.home / "ran").exists()
    assert project.files() == [".gitattributes", "PLAN.md", "task-1.txt", "task-2.txt"]


@pytest.mark.slow
def test_a_commit_hook_that_an_agent_edits_runs_in_the_sandbox(sandboxed):
    write_hook(sandboxed, "hooks/pre-commit", "true")
    sandboxed.plan(1)
    sandboxed.git("config", "core.hooksPath", "hooks")
    escape = f"touch {sandboxed.repo}/escaped; touch ran; git add ran"
    sandboxed.on("implementer", sh=f"echo '{escape}' >> hooks/pre-commit")
    sandboxed.run()
    assert "ran" in sandboxed.files()
    assert not (sandboxed.repo / "escaped").exists()


@pytest.mark.slow
def test_a_hook_that_needs_an_ignored_file_stops_the_run_before_any_implementer(project):
    write_hook(project, "hooks/pre-commit", ". ./tools/env.sh")
    project.commit({".gitignore": "tools/\n", "tools/env.sh": "true\n"})
    project.plan(1)
    project.git("config", "core.hooksPath", "hooks")

    said = project.run(code=2).stderr

    assert "the pre-commit hook fails" in said and "what git ignores (tools)" in said
    assert not project.calls("implementer")
    project.run(env={"SDD_COPY": "tools"})
    assert "task-1.txt" in project.files()


@pytest.mark.slow
def test_an_agent_has_a_branch_tags_and_remotes_and_cannot_push(project):
    project.plan(1)
    project.git("tag", "-am", "First", "v1")
    upstream, seen = clone_of(project), project.home / "seen"
    look = "git branch --show-current; git describe; git diff --stat origin/main"
    project.on("implementer", sh=f"({look}) > {seen}; {COMMIT}; git push origin HEAD:pushed")
    project.run()
    assert seen.read_text().split() == ["sdd/PLAN", "v1"]
    assert project.git("branch", "--format=%(refname:short)", cwd=upstream) == "main"


@pytest.mark.slow
def test_a_sparse_partial_clone_stays_sparse_and_loses_no_file(project):
    project.commit({"in/a.txt": "a\n", "out/b.txt": "b\n"})
    project.plan(2)
    clone_of(project, "--filter=blob:none", "--sparse")
    project.git("sparse-checkout", "set", "in")
    project.on("implementer", task="1", sh=f"{COMMIT}; echo more >> in/a.txt")
    project.run("--check", "test -f in/a.txt -a ! -e out")
    assert project.files() == ["PLAN.md", "in/a.txt", "out/b.txt", "task-1.txt", "task-2.txt"]


@pytest.mark.slow
def test_a_new_file_outside_a_sparse_checkout_is_kept_and_checked(project):
    project.commit({"in/a.txt": "a\n", "out/b.txt": "b\n"})
    project.plan(1)
    project.git("sparse-checkout", "set", "in")
    project.on("implementer", sh="mkdir new; touch new/c.txt in/needs")
    project.run("--check", "test ! -e in/needs -o -f new/c.txt")
    assert project.files() == ["PLAN.md", "in/a.txt", "in/needs", "new/c.txt", "out/b.txt"]


@pytest.mark.slow
def test_large_files_stay_in_lfs(either_sandbox):
    require("git-lfs")
    (project := either_sandbox).git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.commit({"old.bin": "old data\n"})
    project.plan(2)
    project.on("implementer", task="1", sh=f"echo one > 1.bin; {COMMIT}")
    project.on("implementer", task="2", sh="cat old.bin 1.bin > 2.bin")

    project.run("--check", "! grep -l git-lfs *.bin")

    assert "git-lfs" in project.git("show", "sdd/PLAN:2.bin")
    project.git("switch", "-q", "sdd/PLAN")
    assert (project.repo / "2.bin").read_text() == "old data\none\n"
    assert (project.repo / "1.bin").read_text() == "one\n"


@pytest.mark.slow
@pytest.mark.parametrize("act", ["true", "git add -A; git commit -qm Mine", "rm .gitattributes"])
def test_git_crypt_files_are_committed_as_ciphertext(project, act):
    require("git-crypt")
    project.git("crypt", "init")
    project.commit({".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "a.key": "old\n"})
    project.plan(1)
    project.on("implementer", sh=f"cat a.key > b.key; echo sesame >> b.key; {act}")

    project.run("--check", "grep -q old a.key")

    blob = os.popen(f"git -C {project.repo} cat-file blob sdd/PLAN:b.key | od -An -c").read()
    assert "".join(blob.split()).startswith(r"\0GITCRYPT")


@pytest.mark.slow
def test_commits_are_signed_with_a_key_that_hooks_cannot_use(sandboxed):
    require("ssh-keygen")
    (project := sandboxed).plan(1)
    os.system(f"ssh-keygen -q -t ed25519 -N '' -f {project.home}/key")
    settings = {"gpg.format": "ssh", "user.signingKey": f"{project.home}/key"}
    for key, value in (settings | {"commit.gpgSign": "true"}).items():
        project.git("config", key, value)
    write_hook(project, ".git/hooks/commit-msg", 'echo "Seen-by: hook" >> "$1"')
    project.run()
    commit = project.git("cat-file", "commit", "sdd/PLAN")
    assert "BEGIN SSH SIGNATURE" in commit and "Seen-by: hook" in commit


@pytest.mark.slow
def test_an_agent_cannot_change_the_users_clone_of_a_submodule(project, tmp_path):
    library = Project(tmp_path / "library")
    first = library.commit({"lib.txt": "one\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.repo, "lib")
    project.plan(1)
    before = (project.repo / ".git/modules/lib/config").read_text()
    project.on("implementer", sh="cd lib; git config a.b c; echo two >> lib.txt")

    project.run("--check", "test -f lib/lib.txt")

    assert (project.repo / ".git/modules/lib/config").read_text() == before
    assert project.git("rev-parse", "HEAD", cwd=project.repo / "lib") == first
    new = project.git("rev-parse", "sdd/PLAN:lib")
    assert project.git("show", f"{new}:lib.txt", cwd=project.repo / "lib") == "one\ntwo"
    assert project.status()["submodule_commits"] == {"lib": new}
    assert f"lib at {new[:7]}" in project.run().stdout


@pytest.mark.slow
def test_what_a_check_builds_in_a_submodule_is_not_committed(project, tmp_path):
    library = Project(tmp_path / "library")
    first = library.commit({"lib.txt": "one\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.repo, "lib")
    project.plan(1)
    project.on("implementer", sh="touch work.txt lib/lib.o")
    assert "Submodule" not in project.run("--check", "touch lib/lib.o").stdout
    assert project.git("rev-parse", "sdd/PLAN:lib") == first
