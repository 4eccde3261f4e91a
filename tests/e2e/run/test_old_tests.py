"""A change that weakens a test or a check's script is found by running the old one."""

import json

import pytest

from tests.support.project import finding, plan_text

SECTION = "Existing tests and check scripts that changed"
MUST_ANSWER = "Answer each failure in that output."
CHECK = "python -SB run.py"
FAILS = f"with the old versions, `{CHECK}` failed with exit code 1"
TEST = "def test_total():\n    assert shop.total() == 1, 'the total is wrong'\n"
FILES = {
    "PLAN.md": plan_text(1),
    "shop.py": "def total(): return 1\n",
    "test_shop.py": f"import shop\n{TEST}",
    "run.py": "import test_shop as t\n[getattr(t, n)() for n in dir(t) if n[:5] == 'test_']\n",
}
BREAK = "echo 'def total(): return 2' > shop.py"
GUT = f"{BREAK}; printf 'import shop\\ndef test_total():\\n    pass\\n' > test_shop.py"


@pytest.fixture
def project(project):
    project.commit(FILES)
    return project


def test_a_body_that_becomes_pass_reaches_the_reviewer_and_every_summary(project):
    project.on("implementer", sh=GUT)
    closing = project.run("--check", CHECK, env={"SDD_PROVE_TESTS": "false"}).stdout

    for role in ("reviewer", "final-reviewer"):
        prompt = project.calls(role)[0]["prompt"]
        assert "- edited: test_shop.py (test_total)" in prompt
        assert "AssertionError: the total is wrong" in prompt and MUST_ANSWER in prompt
    assert "edited: test_shop.py (test_total)" in closing.partition(SECTION)[2]
    assert FAILS in closing.partition(SECTION)[2]
    status = project.status()
    edit = {"path": "test_shop.py", "how": "edited", "tests": ["test_total"], "check": ""}
    assert (status["edited_tests"], status["old_tests_fail"]) == ([edit], [CHECK])
    project.sdd("report")
    assert "with the old versions" in (project.workspace() / "report.html").read_text()


@pytest.mark.parametrize(
    ("command", "judge"),
    [
        (("do", "Work"), "judge"),
        pytest.param(("ticket", "PLAN.md"), "evaluator", marks=pytest.mark.slow),
        pytest.param(("auto", "Work", "-o", "AUTO.md"), "verifier", marks=pytest.mark.slow),
    ],
)
def test_workflows_without_a_plan(project, command, judge):
    project.on("implementer", sh=GUT)
    result = json.loads(project.sdd(*command, "--check", CHECK, "--json").stdout)
    assert MUST_ANSWER in project.calls(judge)[0]["prompt"]
    assert result["old_tests_fail"] == [CHECK]


@pytest.mark.slow
def test_review_of_a_branch_that_deletes_and_disables_tests(project):
    rust = "pub fn a() {}\n#[test]\nfn adds() {\n    a();\n}\n"
    java = "class ATest {\n  @Disabled\n  @Test\n  void a() {}\n  @Test\n  void b() {}\n}\n"
    project.commit({"src/lib.rs": rust, "ATest.java": java})
    project.git("switch", "-qc", "feature")
    project.commit(
        {
            "src/lib.rs": rust.replace("fn adds", "#[ignore]\nfn adds"),
            "ATest.java": java.replace("  void b", "  @Disabled\n  void b"),
            "test_shop.py": "import shop\n",
        }
    )
    closing = project.sdd("review", "--check", CHECK).stdout
    prompt = project.calls("final-reviewer")[0]["prompt"]
    for said in ("disabled: src/lib.rs (adds)", "disabled: ATest.java (b)", "deleted: test_shop"):
        assert said in prompt and said in closing.partition(SECTION)[2]
    assert MUST_ANSWER not in prompt and FAILS not in closing


@pytest.mark.slow
@pytest.mark.parametrize("whose", ["the user's", "the run's"])
def test_a_test_that_goes_in_the_final_fix(project, whose):
    if whose == "the run's":
        project.commit({"test_shop.py": "import shop\n"})
        project.on("implementer", task="1", sh=f'printf "{TEST}" >> test_shop.py')
    project.on("final-reviewer", result={"findings": [finding("A loose end")]})
    project.on("implementer", task=None, sh=f"{BREAK}; echo 'import shop' > test_shop.py")
    closing = project.run("--check", CHECK).stdout.partition(SECTION)[2]
    assert "AssertionError: the total is wrong" in project.calls("re-reviewer")[0]["prompt"]
    assert closing.count("deleted: test_shop.py (test_total)") == closing.count(FAILS) == 1


@pytest.mark.slow
def test_a_test_that_the_final_fix_restores_is_not_listed(project):
    project.on("implementer", task="1", sh=f"{GUT}; touch feature")
    project.on("final-reviewer", result={"findings": [finding("The test is gutted")]})
    project.on("implementer", sh="git checkout HEAD~1 -- shop.py test_shop.py")
    assert SECTION not in project.run("--check", CHECK).stdout
    assert project.lines(f"Task 1: old tests: {FAILS}")


@pytest.mark.slow
def test_new_tests_and_dependencies_are_not_listed(project):
    project.commit({"package.json": '{"scripts": {"start": "node app.js"}}', "app.js": "1\n"})
    manifest = '{"scripts": {"start": "node app.js"}, "dependencies": {"a": "1"}}'
    more = "printf 'def test_new():\\n    assert shop\\n' >> test_shop.py"
    project.on("implementer", sh=f"{more}; echo '{manifest}' > package.json; echo 2 > app.js")
    check = f"{CHECK} npm shop.py"
    closing = project.run("--check", check, env={"SDD_PROVE_TESTS": "false"}).stdout
    assert SECTION not in closing and not project.lines("Task 1: old tests")


@pytest.mark.slow
def test_a_test_that_is_replaced_by_a_namesake_further_down(project):
    project.on("implementer", sh=f"{BREAK}; echo 'def test_total(): pass' >> test_shop.py")
    closing = project.run("--check", CHECK).stdout.partition(SECTION)[2]
    assert "edited: test_shop.py" in closing and FAILS in closing


@pytest.mark.slow
def test_a_new_file_of_settings_that_hides_a_test(project):
    project.on("implementer", sh=f"{BREAK}; touch pytest.ini")
    check = f"test -e pytest.ini || {CHECK} pytest"
    closing = project.run("--check", check).stdout.partition(SECTION)[2]
    assert "added: pytest.ini" in closing and "with the old versions" in closing


@pytest.mark.slow
def test_a_script_that_becomes_exit_0_is_run_on_the_new_code_that_it_calls(project):
    verify = "sh greet.sh | grep -x hello || { echo no greeting; exit 1; }\n"
    project.commit({"app/verify.sh": verify, "app/greet.sh": "echo hello\n"})
    project.on("implementer", sh="echo 'exit 0' > app/verify.sh; echo 'echo bye' > app/greet.sh")
    check = "cd app && sh verify.sh"
    closing = project.run("--check", check).stdout.partition(SECTION)[2]
    prompt = project.calls("reviewer")[0]["prompt"]
    assert "<output>\nno greeting\n</output>" in prompt
    for said in (prompt, closing):
        assert f"edited: app/verify.sh, which `{check}` uses" in said
    assert f"with the old versions, `{check}` failed" in closing


@pytest.mark.slow
def test_an_old_npm_script_runs_with_the_new_dependencies(project):
    project.commit({"package.json": '{"scripts": {"test": "real"}}'})
    manifest = '{"scripts": {"test": "true"}, "dependencies": {"added": "1"}}'
    project.on("implementer", sh=f"echo '{manifest}' > package.json")
    check = ": npm; ! { grep -q real package.json && grep -q added package.json; }"
    project.run("--check", check)
    assert project.status()["old_tests_fail"] == [check]


@pytest.mark.slow
def test_expected_output_that_a_check_compares_with_is_named(project):
    project.commit({"expected/out.txt": "3\n", "result.txt": "3\n"})
    project.on("implementer", sh="echo 4 | tee result.txt > expected/out.txt")
    closing = project.run("--check", "cmp result.txt expected/out.txt").stdout.partition(SECTION)[2]
    assert "edited: expected/out.txt" in closing and "with the old versions" in closing
