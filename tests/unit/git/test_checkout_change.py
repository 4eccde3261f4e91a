import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sdd.git.checkout_change import CheckoutChange

LINES = "".join(f"{number}\n" for number in range(10))


def change(project, before, script):
    """The change that `script` makes, planned for a checkout that is back at `before`."""
    old = project.commit(before)
    project.git("-c", f"alias.do=!{script}", "do")
    project.git("add", "-Af")
    new = project.commit({})
    project.git("reset", "-q", "--hard", old)
    return lambda: CheckoutChange(project.repo, old, new)


@pytest.mark.parametrize(
    "script",
    [
        "rm file; mkdir file; echo new > file/inner",
        "rm -r folder; echo new > folder",
        "rm file; ln -s folder file",
        "rm -r folder; ln -s file folder",
        "chmod +x file",
        "mv file File",
        "echo new > ':(top)*'; echo new > 'a\tb é'",
    ],
)
def test_any_kind_of_change_arrives_and_can_be_repeated(project, script):
    planned = change(project, {"file": "old\n", "folder/inner": "old\n"}, script)
    planned().write()
    assert not (planned().writes or planned().conflicts)
    project.git("add", "-A")
    assert project.git("write-tree") == project.git("rev-parse", f"{planned().new}^{{tree}}")


@pytest.mark.parametrize(
    ("script", "users", "conflict"),
    [
        ("echo new > file", "rm file", "file"),
        ("rm file", "echo mine > file", "file"),
        ("echo new > .env", "echo mine > .env", ".env"),
        ("echo new > file", "git update-index --assume-unchanged file; echo mine > file", "file"),
        ("mkdir lib; echo new > lib/code", "git init -q lib", "lib/code"),
        ("mkdir lib; echo new > lib/code", "mkdir ../outside; ln -s ../outside lib", "lib/code"),
        ("rm -r folder; echo new > folder", "echo mine > folder/.env", "folder"),
    ],
)
def test_nothing_of_the_users_is_overwritten(project, script, users, conflict):
    before = {".gitignore": ".env\n", "file": "old\n", "folder/inner": "old\n"}
    planned = change(project, before, script)
    project.git("-c", f"alias.do=!{users}", "do")
    assert planned().conflicts == [conflict]


def test_a_file_keeps_its_rights_and_gets_the_checkouts_line_endings(project):
    planned = change(project, {".gitattributes": "* text eol=crlf\n", "a": LINES}, "echo end >> a")
    project.write("a", f"mine\n{LINES}".replace("\n", "\r\n")).chmod(0o600)
    planned().write()
    assert (project.repo / "a").read_bytes() == f"mine\n{LINES}end\n".replace("\n", "\r\n").encode()
    assert (project.repo / "a").stat().st_mode & 0o777 == 0o600


texts = st.lists(st.sampled_from(["a\n", "b\n", "\n"]), min_size=6, max_size=9).map("".join)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(texts, st.integers(0, 12), st.integers(0, 12))
def test_a_merge_among_repeated_lines_is_never_made_twice(project, text, ours, theirs):
    def with_line(at):
        lines = text.splitlines(keepends=True)
        return "".join((*lines[:at], "a\n", *lines[at:]))

    old, new = project.commit({"file": text}), project.commit({"file": with_line(theirs)})
    file = project.write("file", with_line(ours))
    if not (first := CheckoutChange(project.repo, old, new)).conflicts:
        first.write()
        once = file.read_text()
        CheckoutChange(project.repo, old, new).write()
        assert file.read_text() == once
