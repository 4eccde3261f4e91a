"""What is particular to Codex. test_contract.py has the rest."""

import os
import re
import sys
from unittest import mock

import pytest

from sdd.backends.base import BackendFailure, Turn
from sdd.backends.codex.schema import strict
from sdd.domain.errors import UsageError
from sdd.domain.roles import RESULTS, schema
from sdd.domain.usage import Usage
from sdd.system.sandbox import Sandbox
from tests.support.bench import DONE, Finish, Run, bench_for
from tests.support.project import wait_until
from tests.support.responses_server import KEY, Failure, is_strict


@pytest.fixture
def bench(project):
    with bench_for(project, "codex") as bench:
        yield bench


def configure(bench, toml):
    bench.codex_config.write_text(bench.codex_config.read_text() + toml)


def test_every_roles_schema_is_made_strict_and_only_optional_values_may_be_null():
    assert all(is_strict(strict(schema(role))) for role in RESULTS)
    task = strict(schema("preflight"))["properties"]["tasks"]["items"]["properties"]
    assert task["id"]["type"] == "string"
    assert task["tier"] == {"type": ["string", "null"], "enum": ["haiku", "sonnet", "opus", None]}


def add_trusted_hook(bench, command):
    from openai_codex.client import CodexClient
    from openai_codex.generated.v2_all import HooksListResponse

    configure(bench, f'[[hooks.SessionStart]]\nhooks = [{{type="command", command="{command}"}}]\n')
    with mock.patch.dict(os.environ, bench.env, clear=True), CodexClient() as client:
        client.initialize()
        where = {"cwds": [str(bench.project.repo)]}
        listed = client.request("hooks/list", where, response_model=HooksListResponse)
    hook = listed.data[0].hooks[0].root
    configure(bench, f'[hooks.state."{hook.key}"]\ntrusted_hash = "{hook.current_hash}"\n')


@pytest.mark.parametrize("asked", [False, True])
def test_hooks_and_mcp_servers_run_only_when_asked_for_and_the_config_is_unchanged(bench, asked):
    hooked, served = bench.project.home / "hooked", bench.project.home / "served"
    add_trusted_hook(bench, f"touch {hooked}")
    configure(bench, f'[mcp_servers."my.own"]\ncommand = "touch"\nargs = ["{served}"]\n')
    before = bench.codex_config.read_text()
    bench.options |= {"user_plugins": asked, "sandbox": Sandbox("bwrap")}

    def finish(_):  # servers start in the background
        wait_until(lambda: not asked or served.exists())
        return Finish(DONE)

    bench.dispatch(finish)
    assert (hooked.exists(), served.exists()) == (asked, asked)
    assert bench.codex_config.read_text() == before
    assert "spawn_agent" not in bench.sent()


@pytest.mark.slow
@pytest.mark.parametrize("policy", ['exclude = ["MINE"]', 'filters = { MINE = "exclude" }'])
def test_a_providers_own_key_is_hidden_beside_what_the_user_hides(bench, policy):
    config = bench.codex_config.read_text().replace("OPENAI_API_KEY", "GATEWAY")
    bench.codex_config.write_text(f"{config}[shell_environment_policy]\n{policy}\n")
    bench.env |= {"GATEWAY": KEY, "MINE": "hidden-by-me", "OTHER": "shown"}
    bench.dispatch(Run("env"), Finish(DONE))
    seen = bench.result_of(0)
    assert "OTHER=shown" in seen and KEY not in seen and "hidden-by-me" not in seen
    assert re.search(r"TMPPREFIX=\S+/zsh", seen)


def test_codex_api_key_logs_in_without_being_stored(bench):
    bench.require_codex_login()
    bench.env["CODEX_API_KEY"] = bench.env.pop("OPENAI_API_KEY")
    assert bench.dispatch(Finish(DONE)).result["status"] == "DONE"
    assert Usage(input_tokens=100, cache_read_tokens=40, output_tokens=10) in bench.events
    files = (path for path in bench.project.home.rglob("*") if path.is_file())
    assert [path for path in files if KEY.encode() in path.read_bytes()] == []


@pytest.mark.slow
def test_a_command_that_cannot_be_vetted_does_not_run(bench):
    broken = bench.project.folder / "broken"
    broken.mkdir()
    (broken / "tree_sitter.py").write_text("import os; os._exit(1)")
    bench.env["PYTHONPATH"] = str(broken)
    bench.dispatch(Run("touch ran"), Finish(DONE))
    assert "refused by sdd" in bench.result_of(0) and not (bench.project.repo / "ran").exists()


@pytest.mark.slow
def test_a_file_name_that_is_not_utf8_and_minimal_effort_are_sent_as_codex_takes_them(bench):
    bench.dispatch(Finish(DONE), prompt=os.fsdecode(b"Read caf\xe9.txt"), effort="minimal")
    assert "Read caf?.txt" in bench.sent()
    assert bench.calls[0].body["reasoning"]["effort"] == "low"


def test_a_broken_config_is_named(bench):
    configure(bench, "not toml")
    with pytest.raises(UsageError, match=r"config\.toml:\d+"):
        bench.dispatch()


@pytest.mark.skipif(sys.platform != "linux", reason="only there does Codex use bubblewrap")
def test_a_sandbox_that_does_not_work_costs_no_model_call(bench):
    bwrap = bench.project.folder / "bin" / "bwrap"
    bwrap.parent.mkdir()
    bwrap.write_text(
        '#!/bin/sh\n[ "$1" = --help ] && exec echo --argv0 --perms --as-pid-1 --ro-bind-fd\n'
        "echo no namespaces here >&2; exit 1\n"
    )
    bwrap.chmod(0o755)
    bench.env["PATH"] = f"{bwrap.parent}{os.pathsep}{bench.env['PATH']}"
    bench.options["sandbox"] = Sandbox("bwrap")
    with pytest.raises(UsageError, match=r'no namespaces here.*sandbox = "off"'):
        bench.dispatch(Finish(DONE))
    assert bench.calls == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Failure(429, {"code": "rate_limit_exceeded"}), "rate_limit"),
        (Failure(429, {"code": "insufficient_quota", "type": "insufficient_quota"}), "fatal"),
        (Failure(429, {"type": "usage_not_included"}), "fatal"),
        (Failure(502), "transient"),
        (Failure(400, {"code": "unsupported_value"}), "fatal"),
        (Failure(422), "fatal"),
        (Failure(200, {"code": "context_length_exceeded"}), "spoiled"),
    ],
)
def test_failures_are_told_apart(bench, reply, kind):
    with pytest.raises(BackendFailure) as failure:
        bench.dispatch(*[reply] * 9)
    assert (failure.value.kind, failure.value.resume) == (kind, None)
    assert bench.events.count(Turn()) == 1
