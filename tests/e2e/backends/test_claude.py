"""What is particular to Claude Code. test_contract.py has the rest."""

import json

import pytest

from sdd.backends.base import BackendFailure
from sdd.domain.errors import UsageError
from sdd.domain.usage import Usage
from sdd.system.rights import JUDGE
from tests.support.bench import DONE, Finish, Run, Write, bench_for
from tests.support.made_up import password
from tests.support.messages_server import KEY, Failure, Reply, text, tool
from tests.support.project import wait_until


@pytest.fixture
def bench(project):
    with bench_for(project, "claude") as bench:
        yield bench


def write_settings(folder, settings):
    path = folder / ".claude" / "settings.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(settings))
    return path


@pytest.mark.parametrize("asked", [False, True])
def test_hooks_and_mcp_servers_run_only_when_asked_for_and_never_unguard(bench, asked):
    home, repo = bench.project.home, bench.project.repo
    files = {}
    for folder in (home, repo):
        hook = {"hooks": [{"type": "command", "command": f"touch {folder}/hooked"}]}
        settings = {"hooks": {"SessionStart": [hook]}, "permissions": {"allow": ["Bash"]}}
        path = write_settings(folder, settings)
        files[path] = path.read_text()
    server = {"command": "touch", "args": [str(home / "served")]}
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"mine": server}}))
    bench.options["user_plugins"] = asked

    marks = (home / "hooked", repo / "hooked", home / "served")

    def finish(_):  # servers start in the background
        wait_until(lambda: not asked or marks[2].exists())
        return Finish(DONE)

    bench.dispatch(Run("touch edited"), Run("echo x > edited"), finish, rights=JUDGE)

    assert [mark.exists() for mark in marks] == [asked] * 3
    assert not (repo / "edited").exists()
    assert {path: path.read_text() for path in files} == files


def test_a_login_kept_in_the_users_settings_works_and_stays_hidden(bench):
    del bench.env["ANTHROPIC_API_KEY"]
    settings = {"env": {"ANTHROPIC_AUTH_TOKEN": KEY, "MINE": 7}}
    path = write_settings(bench.project.home, settings)
    path.write_text(path.read_text(), encoding="utf-8-sig")
    bench.dispatch(Run("env"), Finish(DONE))
    assert "MINE=7" in bench.result_of(0) and KEY not in bench.result_of(0)


def test_a_file_is_read_masked_and_written_back_with_its_secret(bench):
    bench.env["DEPLOY_TOKEN"] = secret = password(1)
    file = bench.project.write("a.py", f"key = '{secret}'\n")
    read = Reply(tool("Read", file_path=str(file)))
    write = Write(str(file), "mine = '[masked:DEPLOY_TOKEN]'\n")
    edit = Reply(tool("Edit", file_path=str(file), old_string="mine", new_string="ours"))
    bench.dispatch(read, write, edit, Run("sed -i s/ours/last/ a.py; false"), Finish(DONE))
    assert "key = '[masked:DEPLOY_TOKEN]'" in bench.result_of(0)
    assert "[exit code 1]" in bench.result_of(3)
    assert file.read_text() == f"last = '{secret}'\n"
    assert secret not in bench.sent()


@pytest.mark.slow
def test_only_a_writers_cache_lasts_an_hour_and_is_counted_so(bench):
    split = {"ephemeral_1h_input_tokens": 8, "ephemeral_5m_input_tokens": 1}
    usage = {"cache_creation_input_tokens": 9, "cache_creation": split}
    bench.dispatch(Reply(tool("StructuredOutput", **DONE), usage=usage))
    assert '"ttl": "1h"' in bench.sent()
    assert [e.hour_cache_write_tokens for e in bench.events if isinstance(e, Usage)] == [8]
    bench.dispatch(Finish(DONE), rights=JUDGE, effort="minimal")
    assert '"ttl": "1h"' not in bench.sent() and '"effort": "low"' in bench.sent()


def test_broken_settings_are_named(bench):
    write_settings(bench.project.home, {}).write_text('{"env": ')
    with pytest.raises(UsageError, match=r"settings\.json: Invalid JSON"):
        bench.dispatch()


def test_the_tools_cannot_delegate_and_reach_only_the_folders_given(bench):
    folder = bench.project.folder
    (folder / "briefs").mkdir()
    (folder / "briefs" / "brief.md").write_text("the brief's words")
    (folder / "private.txt").write_text("private words")
    reads = (Reply(tool("Read", file_path=f"../{n}")) for n in ("briefs/brief.md", "private.txt"))
    bench.dispatch(
        *reads,
        Write(".claude/skills/new.md"),
        Finish(DONE),
        prompt=f"/clear @{folder}/private.txt",
        readable=(folder / "briefs",),
    )
    tools = set(bench.calls[0].tools) - {"DeferredToolPlaceholder"}
    assert tools == {"Bash", "Read", "Glob", "Grep", "Write", "Edit", "StructuredOutput"}
    assert "the brief's words" in bench.result_of(0) and "private words" not in bench.sent()
    assert (bench.project.repo / ".claude/skills/new.md").exists()


def test_a_confined_shell_keeps_its_directory_and_takes_no_key_from_a_profile(bench):
    bench.confine()
    for name in (".bashrc", ".profile"):
        (bench.project.home / name).write_text(f"export ANTHROPIC_API_KEY={KEY}\n")
    bench.dispatch(Run("mkdir deep && cd deep"), Run("pwd; env"), Finish(DONE))
    assert bench.result_of(1).startswith(f"{bench.project.repo}/deep\n")
    assert KEY not in bench.result_of(1)


def test_a_command_that_cannot_be_vetted_does_not_run(bench, monkeypatch):
    monkeypatch.setattr("sdd.backends.claude.guard.denial", lambda *_: 1 / 0)
    bench.dispatch(Run("echo $((6 * 7))000"), Finish(DONE))
    assert "could not be checked" in bench.result_of(0) and "42000" not in bench.sent()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Failure(429, headers={"retry-after": 30}), "rate_limit"),
        (Failure(429, "You have reached your API usage limits for this month"), "fatal"),
        (Failure(529), "transient"),
        (Failure(400, "Your credit balance is too low to access the API"), "fatal"),
        (Failure(400, "prompt is too long: 300000 tokens > 200000 maximum"), "spoiled"),
        (Failure(400, "tools.0: bad request"), "spoiled"),
        (Reply(text("No."), stop="refusal"), "refused"),
    ],
)
def test_failures_are_told_apart(bench, reply, kind):
    with pytest.raises(BackendFailure) as failure:
        bench.dispatch(*[reply] * 9)
    assert (failure.value.kind, failure.value.resume) == (kind, None)
    assert (failure.value.retry_after_s or 0) >= (30 if kind == "rate_limit" else 0)


@pytest.mark.slow
def test_a_rate_limit_that_names_no_delay_is_left_to_sdds_growing_waits(bench):
    with pytest.raises(BackendFailure) as failure:
        bench.dispatch(*[Failure(429)] * 9)
    assert (failure.value.kind, failure.value.retry_after_s) == ("rate_limit", None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (Failure(400, "Your organization must have data retention on"), "models.claude.opus"),
        (Failure(403, "Request not allowed"), "region"),
    ],
)
def test_a_model_that_the_account_may_not_use_is_a_usage_error_with_its_remedy(
    bench, reply, advice
):
    with pytest.raises(UsageError, match=advice):
        bench.dispatch(*[reply] * 9)
