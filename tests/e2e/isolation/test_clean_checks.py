"""A check passes only if it would pass in a fresh clone of the commit, after `setup` and `copy`."""

import json
import sys

import pytest

from tests.e2e.acceptance.oracle import contents
from tests.e2e.acceptance.user import SETUP, with_venv

SHOP = "src/shop/__init__.py"
TOTAL = "def total(prices):\n    return sum(prices)\n"
TEST = "python -c 'from shop import total; assert total([1, 2]) == 3'"
BREAK = f"sed -i 's/sum/max/' {SHOP}"


@pytest.fixture
def shop(either_sandbox):
    either_sandbox.commit({SHOP: TOTAL, ".gitignore": "__pycache__/\n"})
    either_sandbox.plan(1)
    either_sandbox.on("implementer", round=0, sh=BREAK)
    either_sandbox.on("implementer", sh=f"sed -i 's/max/1 * sum/' {SHOP}")
    return either_sandbox


def assert_break_was_caught(project):
    assert "AssertionError" in project.calls("implementer", round=1)[0]["prompt"]
    assert "1 * sum" in project.git("show", f"sdd/PLAN:{SHOP}")


def test_an_editable_install_in_the_active_venv_is_repointed(shop):
    env = with_venv(shop.repo, shop.env)
    before = contents(shop.repo / ".venv")
    shop.run("--check", TEST, env=env)
    assert_break_was_caught(shop)
    assert contents(shop.repo / ".venv") == before


@pytest.mark.slow
def test_an_editable_install_in_a_copied_venv_is_repointed(shop):
    with_venv(shop.repo, shop.env)
    shop.run("--check", f".venv/bin/{TEST}", env={"SDD_COPY": ".venv"})
    assert_break_was_caught(shop)


@pytest.mark.slow
def test_a_variable_or_a_command_that_names_the_checkout_is_repointed(shop):
    checks = ("--check", TEST, "--check", f"cd {shop.repo}/src && {TEST}")
    shop.run(*checks, env={"PYTHONPATH": f"{shop.repo}/src"})
    assert_break_was_caught(shop)
    assert len(shop.lines("Task 1: finding")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("way", ["a link from setup", "a path in a script"])
def test_a_way_back_to_the_checkout_tests_the_copy_or_stops_the_run(each_sandbox, way):
    project = each_sandbox
    script = f"cd {project.repo} && ! grep broken answer && git diff --exit-code\n"
    project.commit({".gitignore": "link\n", "answer": "42\n", "test.sh": script})
    project.plan(1)
    project.on("implementer", round=0, sh="echo broken > answer")
    project.on("implementer", sh="echo 43 > answer")
    check, env = "sh test.sh", {}
    if way == "a link from setup":
        check, env = "grep 4 link/answer", {"SDD_SETUP": 'ln -s "$HOME"/../repo link'}

    done = project.run("--check", check, env=env, code=None)

    if "blocked" in project.env["PATH"] or sys.platform == "darwin":
        assert done.returncode == 2 and "Likely cause" in done.stderr and not project.calls()
    else:
        assert done.returncode == 0 and project.git("show", "sdd/PLAN:answer") == "43"


@pytest.mark.slow
def test_variables_that_name_the_checkout_lead_to_the_copy(either_sandbox):
    project = either_sandbox
    project.write("bin/answer", "#!/bin/sh\necho 42\n").chmod(0o755)
    project.commit({".gitignore": "dev.db\n.venv\n", "src/answer.h": "42\n", "dev.db": "mine"})
    project.plan(1)
    project.on("implementer", round=0, sh="sed -i s/42/0/ bin/answer src/answer.h")
    project.on("implementer", sh="sed -i s/0/43/ bin/answer src/answer.h")
    env = {
        "PATH": f"{project.repo}/bin:{project.env['PATH']}",
        "CFLAGS": f"-O2 -I{project.repo}/src",
        "DATABASE_URL": f"sqlite:///{project.repo}/dev.db",
        "UV_PROJECT_ENVIRONMENT": f"{project.repo}/.venv",
    }
    writes = (
        ': > "${DATABASE_URL#sqlite:///}" && mkdir -p "$UV_PROJECT_ENVIRONMENT" && ls dev.db .venv'
    )
    checks = ("answer | grep 4", 'grep 4 "${CFLAGS#*-I}/answer.h"', writes)

    project.run(*(word for check in checks for word in ("--check", check)), env=env)

    assert len(project.lines("Task 1: finding")) == 2 and not project.status()["never_passed"]
    assert (project.repo / "dev.db").read_text() == "mine"
    assert not (project.repo / ".venv").exists()
    assert project.calls()[0]["env"]["MISE_TRUSTED_CONFIG_PATHS"] == "/dev/null"


@pytest.mark.slow
def test_the_last_check_sees_the_file_times_of_a_clone(project):
    project.commit({"a.src": "1\n", "z.gen": "1\n"})
    project.plan(1)
    project.on("implementer", sh="echo 2 > a.src")
    as_make_does = "if [ a.src -nt z.gen ]; then cp a.src z.gen; fi; cmp a.src z.gen"
    assert "Still open" in project.run("--check", as_make_does, code=1).stdout


@pytest.mark.slow
def test_no_check_sees_what_was_built_beside_the_copy_or_the_checkout(either_sandbox):
    (project := either_sandbox).commit({"source": "1\n"})
    project.plan(1)
    (project.folder / "build").mkdir()
    (project.folder / "build/source").write_text("the user's")
    project.on("implementer", sh="mkdir -p ../build; mv source ../build; true")
    project.run("--check", "mkdir -p ../build; cp source ../build; cat ../build/source", code=1)
    assert "passed" in project.lines("Baseline: `")[0]
    assert (project.folder / "build/source").read_text() == "the user's"


@pytest.mark.slow
def test_a_check_runs_as_in_ci(project):
    project.commit({"test.sh": "seq 50000\n"})
    project.plan(1)
    project.on("implementer", round=0, sh="echo false >> test.sh")
    project.on("implementer", sh="echo seq 60000 > test.sh")
    check = 'test -n "$CI" -a ! -t 0 -a ! -t 1 && sh test.sh 2>&1 | head -5'
    project.run("--check", check)
    assert len(project.calls("implementer")) == 2 and not project.status()["never_passed"]


@pytest.mark.slow
def test_a_source_file_that_git_ignores_fails_the_check_and_the_implementer_is_told(project):
    project.commit({".gitignore": "target/\n"})
    project.plan(1)
    write = "mkdir -p src/target; touch src/target/arm.py needs"
    project.on("implementer", round=0, sh=write)
    project.on("implementer", round=1, sh=f"{write}; echo /target/ > .gitignore")
    project.run("--check", "test ! -e needs -o -f src/target/arm.py")
    assert "src/target/" in project.calls("implementer", round=1)[0]["prompt"].split("ignore")[-1]
    assert "src/target/arm.py" in project.files()


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run PLAN.md", "do Work"])
def test_a_patched_dependency_is_installed_again_before_the_checks(project, command):
    project.commit({".gitignore": "node_modules/\n", "tools/dep/index.txt": "dep\n"})
    project.configure(f"setup = {json.dumps([SETUP])}")
    project.plan(1)
    project.write("node_modules/dep/index.txt", "dep\n")
    project.on("implementer", sh="echo patch >> node_modules/dep/index.txt; touch needs")
    check = "test ! -e needs || grep patch node_modules/dep/index.txt"

    said = project.sdd(*command.split(), "--check", check, code=1).stderr

    assert "the agent changed node_modules" in said or "node_modules changed during" in said
    assert (project.repo / "node_modules/dep/index.txt").read_text() == "dep\n"


@pytest.mark.slow
def test_setup_runs_again_only_when_a_file_that_it_reads_has_changed(project):
    project.commit({".gitignore": "built\n", "schema.lock": "1\n"})
    project.plan(3)
    project.on("implementer", task="2", sh="echo 2 > schema.lock")
    log = project.home / "setups"
    setup = f"cp schema.lock built; cat built >> {log}-$(basename $(cd ../..; pwd))"
    project.run("--check", "cmp schema.lock built", env={"SDD_SETUP": setup})
    checked, base = (log.with_name(f"setups-{copy}-0").read_text() for copy in ("slot", "base"))
    assert checked.split() == ["1", "2", "2"]  # the last, from scratch for the final review
    assert base.split() == ["1", "2", "1"]  # $SDD_BASE, for task 1, task 3 and the final review


@pytest.mark.slow
def test_a_change_that_breaks_setup_is_not_accepted(project):
    project.commit({"input.txt": "1\n", ".gitignore": "built\n"})
    project.plan(1)
    project.on("implementer", sh="rm -f input.txt")
    said = project.run("--check", "true", env={"SDD_SETUP": "cp input.txt built"}, code=1).stdout
    assert "`cp input.txt built` failed" in said


FORMATTER = ("--check", "sed -i 's/ *$//' *.txt", "--check", "! grep ' $' *.txt")


@pytest.mark.slow
def test_each_check_starts_from_the_commit(project):
    project.commit({"a.txt": "tidy\n"})
    project.plan(1)
    project.on("implementer", round=0, sh="echo 'untidy ' > a.txt")
    project.on("implementer", round=1, sh="echo 'mended' > a.txt")
    project.run(*FORMATTER)
    assert project.git("show", "sdd/PLAN:a.txt") == "mended"


@pytest.mark.slow
def test_a_formatter_among_the_checks_leaves_the_checkout_alone(project):
    project.commit({"a.txt": "tidy\n"})
    project.on("implementer", sh="echo 'untidy ' > a.txt")
    for _ in range(2):
        project.sdd("do", "Work", *FORMATTER[:2])
    assert len(project.calls()) == 4


@pytest.mark.slow
def test_a_build_folder_is_kept_between_checks_but_not_for_the_last(project):
    project.commit({".gitignore": "target/\n", "source": "1\n"})
    project.plan(2)
    project.on("implementer", task="1", sh="rm -f source")
    stale_build = "test -f target/app || { mkdir -p target && cp source target/app; }"
    assert "Still open" in project.run("--check", stale_build, code=1).stdout
    assert project.lines("Task 1: complete")[0].endswith("review clean)")


@pytest.mark.slow
@pytest.mark.parametrize("adds", ["", "git add -A", "git add -A; git commit -qm Add"])
@pytest.mark.parametrize(
    ("rule", "writes", "check"),
    [
        ("* text=auto", r"printf 'a\r\n' > new.txt", "test $(wc -c < new.txt) = 3"),
        ("* eol=crlf", "echo a > new.txt", "test $(wc -c < new.txt) = 2"),
        ("", "touch new.txt; echo '* eol=crlf' > .gitattributes", "test $(wc -c < old.txt) = 2"),
    ],
)
def test_checks_see_files_as_git_checks_them_out(project, rule, writes, check, adds):
    project.commit({"old.txt": "a\n", ".gitattributes": f"{rule}\n"})
    project.plan(1)
    project.on("implementer", times=1, sh=f"{writes}; {adds}")
    project.on("implementer", sh="true")
    project.run("--check", f"test ! -e new.txt || {check}", code=1)


@pytest.mark.slow
def test_an_executable_bit_is_committed_although_the_users_file_system_has_none(project):
    project.git("config", "core.fileMode", "false")
    project.plan(1)
    project.on("implementer", sh="echo true > new.sh; chmod +x new.sh")
    project.run("--check", "test ! -e new.sh || ./new.sh")
    assert project.git("ls-tree", "sdd/PLAN", "new.sh").startswith("100755")


@pytest.mark.slow
@pytest.mark.parametrize("writes", ["ln -s $PWD/PLAN.md link", "echo cat $PWD/PLAN.md > link"])
def test_the_private_repositorys_own_path_is_never_committed(project, writes):
    project.plan(1)
    project.on("implementer", round=0, sh=f"{writes}; git add -A; git commit -qm Link")
    project.on("implementer", sh="ln -sf PLAN.md link")
    project.run()
    assert "absolute path" in project.calls("implementer", round=1)[0]["items"][0]["text"]
    assert ".cache" not in project.git("log", "-p", "sdd/PLAN")


@pytest.mark.slow
def test_a_copied_file_that_names_the_checkout_is_repointed(shop):
    shop.commit({".gitignore": ".env\ndev.db\n"})
    shop.write(".env", f"export PYTHONPATH={shop.repo}/src DB={shop.repo}/dev.db\n")
    database = shop.write("dev.db", "the user's")
    shop.run("--check", f". ./.env && echo test > $DB && {TEST}", env={"SDD_COPY": ".env"})
    assert_break_was_caught(shop)
    assert database.read_text() == "the user's"


@pytest.mark.slow
def test_a_copied_link_to_a_tracked_file_follows_the_agents_edits(shop):
    shop.commit({".gitignore": "/shop.py\n"})
    (shop.repo / "shop.py").symlink_to(SHOP)
    shop.run("--check", TEST, env={"SDD_COPY": "shop.py"})
    assert_break_was_caught(shop)
    assert not shop.lines("Task 1: changes to ignored")
