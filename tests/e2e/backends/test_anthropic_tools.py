import asyncio
import base64

import pytest

from sdd.backends.base import Activity, Said
from sdd.system.rights import JUDGE
from sdd.system.sandbox import Sandbox
from tests.support import messages_agent
from tests.support.images import png
from tests.support.messages_agent import bash, in_turn
from tests.support.messages_server import KEY, Reply, tool
from tests.support.project import is_alive, wait_until
from tests.support.sandboxes import working_sandbox

bench = messages_agent.bench


def test_the_agent_writes_edits_finds_and_reads_files(bench):
    results = bench.results(
        tool("write", file_path="src/é.py", content="a = 1\r\nb = 2\r\n"),
        tool("edit", file_path="src/é.py", old_string="b = 2", new_string="b = 3"),
        tool("glob", pattern="**/*.py"),
        tool("grep", pattern=r"b = \d"),
        tool("read", file_path="README.md", view_range=[2, 2]),
        bash("cat README.md | wc -l; echo oops >&2; exit 3"),
    )
    assert (bench.project.repo / "src/é.py").read_bytes() == b"a = 1\r\nb = 3\r\n"
    assert results[2:] == [
        "src/é.py",
        "src/é.py-1-a = 1\r\nsrc/é.py:2:b = 3\r\n",
        "2\tsecond",
        "3\noops\n[exit code 3]",
    ]
    assert Activity("edit src/é.py") in bench.events
    assert Said("tool_result", "2\tsecond") in bench.events


def test_grep_skips_what_git_ignores_unless_the_file_is_named(bench):
    bench.project.commit({".gitignore": "build\n"})
    bench.project.write("build/out", "second")
    everywhere, named, none, invalid = bench.results(
        tool("grep", pattern="second", context=0),
        tool("grep", pattern="second", path="build/out"),
        tool("grep", pattern="--absent"),
        tool("grep", pattern="("),
    )
    assert (everywhere, named) == ("README.md:2:second\n", "build/out:1:second\n")
    assert none == "no matches"
    assert "parenthesis" in invalid


def test_file_tools_cannot_write_outside_the_checkout_or_into_git(bench):
    repo, outside = bench.project.repo, bench.project.home
    (repo / "out").symlink_to(outside)
    (repo / "up").symlink_to("../home")
    (repo / "dangling").symlink_to("../home/new")
    (repo / "hooks").symlink_to(".git/hooks")
    paths = ["../home/new", f"{outside}/new", "out/new", "up/new", "dangling", "hooks/new"]
    paths += [".git/new", "src/../.git/new", ".GIT/new", "sub/.git"]
    config = (repo / ".git/config").read_text()
    bench.results(
        *(tool("write", file_path=path, content="x") for path in paths),
        tool("edit", file_path=".git/config", old_string="[core]", new_string="[x]"),
        tool("edit", file_path="out/.gitconfig", old_string="Test", new_string="x"),
        readable=(outside,),
    )
    assert all(result["is_error"] for result in bench.server.calls[-1].messages[-1]["content"])
    assert list(bench.project.folder.rglob("new")) == []
    assert (repo / ".git/config").read_text() == config


def test_a_judge_pages_the_files_it_was_given_and_can_read_no_others(bench):
    (given := bench.project.repo / ".git/sdd/blobs").mkdir(parents=True)
    (elsewhere := bench.project.folder / "given").mkdir()
    for folder in (given, elsewhere):
        (folder / "big.diff").write_text("".join(f"line {n}\n" for n in range(1, 50_001)))
    secret = str(bench.project.home / ".gitconfig")
    whole, page, other_page, found, *refused = bench.results(
        tool("read", file_path=f"{elsewhere}/big.diff"),
        tool("read", file_path=f"{elsewhere}/big.diff", view_range=[40_000, 40_001]),
        tool("read", file_path=f"{given}/big.diff", view_range=[7, 7]),
        tool("grep", pattern="line 49999", path=str(elsewhere)),
        tool("read", file_path=secret),
        tool("grep", pattern="name", path=secret),
        rights=JUDGE,
        readable=(given, elsewhere),
    )
    assert "view_range" in whole
    assert (page, other_page) == ("40000\tline 40000\n40001\tline 40001", "7\tline 7")
    assert "big.diff:49999:line 49999" in found
    assert not any("name = Test" in result for result in refused)


def test_a_judge_has_no_way_to_edit_and_is_told_why(bench):
    write, redirect = bench.results(
        tool("write", file_path="new", content="x"), bash("echo x > new"), rights=JUDGE
    )
    assert list(bench.server.calls[0].tools) == ["bash", "read", "glob", "grep", "submit_result"]
    assert "There is no tool 'write'" in write
    assert redirect.startswith("Denied: output redirection")
    assert not (bench.project.repo / "new").exists()


def test_a_bad_call_is_answered_with_its_cause_and_the_work_goes_on(bench):
    (bench.project.repo / "binary").write_bytes(b"\xff\xfea\0")
    results = bench.results(
        tool("bash"),
        tool("bash", command=["ls"]),
        bash("echo \0"),
        tool("read", file_path="absent"),
        tool("read", file_path="binary"),
        tool("write", file_path="a\0b", content=""),
        tool("edit", file_path="README.md", old_string="absent", new_string=""),
        tool("grep", pattern="a\0"),
        bash("false"),
    )
    causes = ["command", "command", "NUL", "absent", "UTF-8", "null", "not found", "null", "code 1"]
    assert [(c, r) for c, r in zip(causes, results, strict=True) if c not in r] == []


def test_empty_and_undecodable_output_can_be_sent_back(bench):
    bench.project.write("empty", "")
    results = bench.results(
        bash("true"),
        tool("read", file_path="empty"),
        bash(r"printf 'a\377b'"),
        prompt="See odd\udcff.txt",
    )
    assert results == ["(nothing)", "(nothing)", "a\ufffdb"]
    assert bench.server.calls[0].prompt.startswith("See odd?.txt")


def test_an_image_reaches_the_model_as_an_image(bench):
    (bench.project.repo / "shot.png").write_bytes(png())
    bench.results(tool("read", file_path="shot.png"))
    (image,) = bench.server.calls[-1].messages[-1]["content"][0]["content"]
    assert base64.b64decode(image["source"]["data"]) == png()


@pytest.mark.parametrize("sandbox", ["off", "auto"])
def test_commands_that_flood_read_input_linger_or_hang_all_come_back(bench, sandbox):
    found = Sandbox() if sandbox == "off" else working_sandbox()
    backend = bench.backend(command_timeout=2, sandbox=found)
    flood, reads, lingers, long, hangs = bench.results(
        bash("echo start; head -c 20000000 /dev/zero | tr '\\0' x; echo end"),
        bash("cat; read -r line || echo no input"),
        bash("sleep 600 & echo started"),
        bash(f"wc -c <<'EOF'\n{'x' * 300_000}\nEOF"),
        bash("echo so far; sleep 600"),
        backend=backend,
    )
    assert flood.startswith("start") and flood.endswith("end\n") and "left out" in flood
    assert len(flood) < 31_000
    assert (reads, lingers, long.strip()) == ("no input\n", "started\n", "300001")
    assert hangs == "so far\n[ended after the limit of 2 seconds]"


def test_cancelling_a_dispatch_ends_its_command(bench):
    pid = bench.project.repo / "pid"
    bench.server.script = in_turn(Reply(bash("sleep 600 & echo $! > new; mv new pid; wait")))

    async def cancel_once_running():
        work = asyncio.create_task(bench.backend().run(bench.request(), bench.events.append))
        await asyncio.to_thread(wait_until, pid.exists)
        work.cancel()
        await asyncio.gather(work, return_exceptions=True)

    asyncio.run(cancel_once_running())
    assert wait_until(lambda: not is_alive(int(pid.read_text())))


def test_a_key_in_a_file_reaches_neither_the_model_nor_the_disk(bench):
    bench.project.write(".env", f"KEY={KEY}")
    outcome = bench.run(Reply(tool("read", file_path=".env"), bash("cat .env; env")))
    assert bench.server.calls[-1].results[0] == "1\tKEY=[masked:ANTHROPIC_API_KEY]"
    assert "ANTHROPIC_API_KEY=" not in bench.server.calls[-1].results[1]
    assert bench.run(resume=outcome.resume).result
    saved = [path.read_text() for path in bench.state.iterdir()]
    assert saved and KEY not in repr([saved, bench.events, [c.body for c in bench.server.calls]])


def test_pass_env_hands_a_key_to_commands(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    backend = bench.backend(pass_env=("OPENAI_API_KEY",))
    assert bench.results(bash("echo $OPENAI_API_KEY"), backend=backend) == ["dummy\n"]


def test_a_scaled_image_comes_with_its_real_size(bench):
    (bench.project.repo / "shot.png").write_bytes(png(10, 9000))
    assert "of 10 by 9000 pixels" in bench.results(tool("read", file_path="shot.png"))[0]
