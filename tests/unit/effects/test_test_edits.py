import json
import tomllib

import pytest

from sdd.effects.checks import test_edits
from sdd.effects.checks.edited_scripts import with_old_checks

OLD = "import pytest\nfrom shop import a\n\ndef test_old():\n    b = a()\n    assert b\n"
IF = "@pytest.mark.skipif(WINDOWS, reason='x')"
GO = "func TestOld(t *testing.T) {\n\tcheck(t)\n}\n"
GO_SKIP = "\tif testing.Short() {\n\t\tt.Skip()\n\t}\n"
JS = "describe('a', () => {\n  it('old', () => {\n    check()\n  })\n})\n"
RUST = "fn a() {}\nmod tests {\n    #[test]\n    fn adds() {\n        assert!(a());\n    }\n}\n"
JAVA = "class ATest {\n  @Disabled\n  @Test\n  void a() {}\n  @Test\n  void b() {}\n}\n"


def compare(old, new):
    """What is said of the file."""
    files = test_edits.TestFile(old), test_edits.TestFile(new)
    edits = [f"{e.how} {' '.join(e.tests)}" for e in test_edits.edits_of_tests("f", *files, ())]
    whole = test_edits.edit_around_tests(*files)
    return edits + ([whole] if whole else [])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD, OLD.replace("import a", "import a, c") + "def test_new():\n    assert c()\n"),
        (OLD, OLD.replace("import a", "import (\n    a,\n    c,\n)")),
        (OLD, f"{OLD}@pytest.fixture\ndef db():\n    return\n"),
        (OLD, f"{OLD}{IF}\ndef test_new(): ..."),
        (OLD, f"{OLD}def test_new():\n    if WINDOWS:\n        pytest.skip('x')"),
        (OLD, f"{OLD}@unittest.skipUnless(A, 'x')\nclass B:\n    def test_new(self): ..."),
        (OLD, f"{OLD}class B:\n    def test_old(self): ..."),
        (OLD, f"{OLD}posix = {IF[1:]}"),
        ("", f"pytestmark = {IF[1:]}\ndef test_new(): ..."),
        (GO, f"{GO}func TestNew(t *testing.T) {{\n{GO_SKIP}}}"),
        ("", "test('new', () => {\n  test.skip(isMobile, 'x')\n})"),
        (JS, JS.replace("  })\n", "  })\n  it('new', () => {\n    other()\n  })\n")),
        (f"{IF}\ndef test_a(): ...", f"{IF}\ndef test_b(): ...\n{IF}\ndef test_a(): ..."),
        ("grep a f\n", "grep a f\ngrep b f\nexit 0\n"),
    ],
)
def test_a_file_that_only_gains_tests_is_not_named(old, new):
    assert compare(old, new) == []


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (OLD, OLD.replace("assert b", "pass"), "edited test_old"),
        (OLD, OLD.replace("test_old", "test_renamed"), "edited test_old"),
        (OLD, OLD.partition("def")[0], "deleted test_old"),
        (OLD, OLD.replace("test_old", "old"), "deleted test_old"),
        (OLD, OLD.replace("def", "# def").replace("    ", "# "), "deleted test_old"),
        (JS, JS.replace("  ", "// "), "deleted old"),
        (OLD, OLD.replace("def", f"{IF}\ndef"), "disabled test_old"),
        (OLD, OLD.replace("def", "@pytest.mark.skip(\n    reason='x'\n)\ndef"), "disabled"),
        (OLD, OLD.replace("b = ", "if CI:\n        pytest.skip()\n    b = "), "disabled test_old"),
        (OLD, OLD.replace("b = ", "return\n    b = "), "disabled test_old"),
        (OLD, f"{OLD}pytestmark = {IF[1:]}\n", "disabled"),
        (OLD, OLD.replace("from shop", "from fake"), "edited"),
        (GO, GO.replace("{\n", "{\n" + GO_SKIP), "disabled TestOld"),
        (JS, JS.replace("it(", "it.skip("), "disabled old"),
        (JS, JS.replace("describe", "describe.skip"), "disabled"),
        (JS, f"{JS}it.only('new', () => {{}})", "disabled"),
        (RUST, RUST.replace("#[test]", "#[test]\n    #[ignore]"), "disabled adds"),
        (RUST, RUST.replace("#[test]", "#[ignore] #[test]"), "disabled adds"),
        (RUST, RUST.replace("assert!(a());", ""), "edited adds"),
        (RUST, RUST.replace("#[test]", ""), "deleted adds"),
        (JAVA, JAVA.replace("  void b", "  @Disabled\n  void b"), "disabled b"),
        (JAVA, f"@Disabled\n{JAVA}", "disabled"),
        ("grep a f\n", "true\n", "edited"),
        ("grep a f\n", "exit 0\ngrep a f\n", "disabled"),
    ],
)
def test_a_weakened_test_is_named(old, new, said):
    assert compare(old, new) == [said]


@pytest.mark.parametrize(
    ("new", "said"),
    [
        (f"{OLD}    assert b > 1\n", "edited test_old"),
        (f"{OLD}@pytest.mark.skip(reason='if only')\ndef test_new(): ...", "disabled test_new"),
        (f"{OLD}test.skip('new', () => {{}})", "disabled new"),
    ],
)
def test_an_extended_test_and_a_new_one_that_never_runs_are_named(new, said):
    assert compare(OLD, new) == [said]


def test_code_and_comments_in_a_source_file_are_no_tests():
    source = test_edits.TestFile(f'// Make it "fast".\nfn test_connection() {{}}\n{RUST}')
    assert [test.name for test in source.tests] == ["adds"]


def test_a_manifest_keeps_its_new_dependencies():
    def package(test, *needs):
        return json.dumps({"scripts": {"test": test}, "dependencies": dict.fromkeys(needs, "1")})

    def project(options, needs):
        return f'[tool.pytest]\naddopts = "{options}"\n[project]\ndependencies = {needs}\n'

    assert with_old_checks("package.json", package("a"), package("a", "b")) == package("a", "b")
    restored = with_old_checks("package.json", package("a"), package("true", "b"))
    assert json.loads(restored) == json.loads(package("a", "b"))
    assert with_old_checks("package.json", package("a"), "{") == package("a")

    old, new = project("", []), project("", ["b"])
    assert with_old_checks("pyproject.toml", old, new) == new
    restored = with_old_checks("pyproject.toml", old, project("-k nothing", ["b"]))
    assert tomllib.loads(restored) == tomllib.loads(new)


def test_a_rust_module_of_tests_that_is_no_longer_declared_is_noticed():
    old, new = map(test_edits.TestFile, ("fn a() {}\n#[cfg(test)]\nmod tests;\n", "fn a() {}\n"))
    assert test_edits.loses_a_test_module(old, new)
    assert not test_edits.loses_a_test_module(old, old)
