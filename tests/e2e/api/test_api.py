"""The Python API, called from a program of the user's in a process of its own."""

import json
import re
import shlex
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import sdd
from sdd.cli.main import COMMANDS
from tests.support.project import finding, is_alive, plan_text, wait_until

MANUAL = Path(__file__).parents[3] / "docs" / "python.md"
BACKEND = """
class Agent:
    async def run(self, request, emit):
        emit(sdd.Usage(input_tokens=5, output_tokens=1, cost_usd=0.25))
        if request.role == "implementer":
            (request.checkout / f"{request.task}.txt").write_text("done")
        return sdd.Outcome({
            "preflight": dict(findings=[], tasks=[], batches=[], checks=[], setup=[]),
            "implementer": dict(status="DONE", summary="Did it.", report="All.", tests="ok"),
            "reviewer": dict(spec_compliant=True, quality_approved=True, findings=[]),
            "final-reviewer": dict(findings=[]),
        }[request.role])
"""


def start(project, code, cwd=None):
    """By default outside the repository, which is `repo`."""
    head = f"import asyncio, dataclasses, json, os, signal, sdd\nrepo = {str(project.repo)!r}\n"
    script = project.folder / "program.py"
    script.write_text(head + BACKEND + textwrap.dedent(code))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    argv = [sys.executable, "-W", "error::DeprecationWarning", script]
    return subprocess.Popen(argv, cwd=cwd or project.home, env=project.env, text=True, **pipes)


def output_of(project, code, cwd=None):
    with start(project, code, cwd) as process:
        out, errors = process.communicate(timeout=120)
    assert (process.returncode, errors) == (0, "")
    return out


def test_each_command_has_a_function_and_each_public_name_exists():
    commands = {name for section in COMMANDS.values() for name in section}
    assert commands <= set(sdd.__all__)
    assert all(callable(getattr(sdd, name)) for name in commands)
    assert all(getattr(sdd, name) for name in sdd.__all__)


def test_the_examples_of_the_manual_run(project):
    project.plan()
    project.git("switch", "-qc", "feature")
    project.commit({"app.txt": "hello"})
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S)
    out = output_of(project, "\n".join(examples), cwd=project.repo)
    assert out.startswith("complete sdd/PLAN 0.06\n1 complete 0\n")
    assert "MISSING.md" in out and "Task 1: complete" in out


@pytest.mark.slow
def test_results_have_the_fields_of_the_json_and_the_process_is_left_as_it_was(project):
    project.plan()
    project.on("reviewer", task="1", result={"findings": [finding("A small thing", "minor")]})
    code = """
        def process():
            return os.getcwd(), dict(os.environ), list(map(signal.getsignal, (1, 2, 15, 17)))
        before, during = process(), []
        result = sdd.run("PLAN.md", cwd=repo, on_event=lambda event: during.append(process()))
        assert during and all(seen == before for seen in (*during, process()))
        results = {
            "status PLAN.md": result,
            "status": sdd.status(cwd=repo),
            "check PLAN.md": sdd.check("PLAN.md", cwd=repo),
            "audit PLAN.md": sdd.audit("PLAN.md", cwd=repo),
            "log PLAN.md": sdd.log("PLAN.md", cwd=repo),
            "run PLAN.md --dry-run": sdd.run("PLAN.md", cwd=repo, dry_run=True),
        }
        print(json.dumps({name: dataclasses.asdict(value) for name, value in results.items()}))
    """
    for command, result in json.loads(output_of(project, code)).items():
        assert result == json.loads(project.sdd(*command.split(), "--json").stdout), command
    assert "task-2.txt" in project.files()


@pytest.mark.slow
def test_events_are_the_ledgers_lines_and_the_dispatches(project):
    project.plan()
    code = """
        events = []
        sdd.run("PLAN.md", cwd=repo, on_event=events.append)
        print(json.dumps([[event.kind, event.text] for event in events]))
    """
    events = json.loads(output_of(project, code))
    assert [text for kind, text in events if kind == "dispatch"] == project.roles()
    assert [text for kind, text in events if kind == "ledger"] == list(
        filter(None, project.ledger())
    )


@pytest.mark.slow
def test_what_exits_2_raises_and_a_pause_is_a_result(project):
    project.plan()
    code = """
        for keywords in ({"budgt": 1}, {"jobs": 0}, {"base": "nowhere"}, {"cwd": "/"}):
            try:
                sdd.run("PLAN.md", **{"cwd": repo} | keywords)
            except sdd.SddError as error:
                print(repr(str(error)))
        result = sdd.run("PLAN.md", cwd=repo, budget=0.015)
        print(result.state, result.exit_code, result.paused_because)
    """
    lines = output_of(project, code).splitlines()
    expected = ("budgt", "jobs", "nowhere", "git repository", "paused 3")
    assert all(part in line for part, line in zip(expected, lines, strict=True)), lines


@pytest.mark.slow
def test_the_agent_command_may_be_a_list(project):
    project.plan(1)
    argv = shlex.split(project.env.pop("SDD_AGENT_COMMAND"))
    code = f"print(sdd.run('PLAN.md', cwd=repo, agent_command={argv!r}).state)"
    assert output_of(project, code) == "complete\n"


@pytest.mark.slow
@pytest.mark.parametrize("call", ["sdd.run(*a, **k)", "asyncio.run(sdd.run_async(*a, **k))"])
def test_a_backend_object_does_the_work_and_its_cost_counts(project, call):
    project.plan()
    code = f"a, k = ['PLAN.md'], dict(cwd=repo, backend=Agent(), jobs=2)\nprint({call}.cost_usd)"
    assert output_of(project, code) == "1.5\n"
    assert project.files() == ["1.txt", "2.txt", "PLAN.md"] and not project.calls()
    project.sdd("audit", "PLAN.md")


@pytest.mark.slow
def test_two_async_runs_share_a_loop_that_stays_free(project):
    project.commit({"A.md": plan_text(1), "B.md": plan_text(1)})
    code = """
        async def main():
            both = asyncio.Barrier(2)  # bound to this loop, and passed only if the runs overlap
            class Meeting(Agent):
                async def run(self, request, emit):
                    await both.wait()
                    return await super().run(request, emit)
            runs = (sdd.run_async(plan, cwd=repo, backend=Meeting()) for plan in ("A.md", "B.md"))
            print(*(result.state for result in await asyncio.gather(*runs)))
        asyncio.run(main())
    """
    assert output_of(project, code) == "complete complete\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        "sdd.run('PLAN.md', cwd=repo)",
        "asyncio.run(sdd.run_async('PLAN.md', cwd=repo))",  # on Ctrl-C, asyncio cancels the task
    ],
)
def test_ctrl_c_ends_the_agent_and_the_same_call_resumes(project, call):
    project.plan()
    pid = project.folder / "pid"
    project.on("implementer", task="2", times=1, sh=f"echo $$ > {pid}; exec sleep 100")
    code = f"try: {call}\nexcept KeyboardInterrupt: print('stopped', flush=True)\n"
    with start(project, f"{code}input()\nprint({call}.state)") as process:
        agent = wait_until(lambda: pid.exists() and pid.read_text().strip())
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "stopped\n"
        wait_until(lambda: not is_alive(agent))
        assert process.communicate("\n", timeout=120) == ("complete\n", "")
    assert len(project.calls("implementer", task="1")) == 1


@pytest.mark.slow
def test_an_error_in_on_event_stops_the_run_and_reaches_the_caller(project):
    project.plan()
    project.on("implementer", times=1, sh="exec sleep 100")
    code = """
        try:
            sdd.run("PLAN.md", cwd=repo, on_event=lambda event: 1 / (event.text != "implementer"))
        except ZeroDivisionError:
            print(sdd.status("PLAN.md", cwd=repo).tasks[0].state != "complete")
    """
    assert output_of(project, code) == "True\n"


@pytest.mark.slow
def test_no_package_hides_the_function_of_a_command(project):
    project.commit({"README.md": "Hello"})
    code = """
        import inspect, pkgutil
        print(sdd.plan("Greet", cwd=repo).plan, sdd.demo().state)
        assert not {module.name for module in pkgutil.iter_modules(sdd.__path__)} & {*sdd.__all__}
        assert "on_event" in inspect.signature(sdd.plan).parameters
    """
    assert output_of(project, code) == "PLAN.md complete\n"


@pytest.mark.slow
def test_a_run_is_steered_fixed_and_squashed(project):
    project.plan(2)
    code = """
        os.chdir(repo)
        print(sdd.steer("PLAN.md", "Use tabs.").live, sdd.run("PLAN.md", step=True).state)
        print(sdd.fix("PLAN.md", message="Say more.").state)
        sdd.finish("PLAN.md", merge=True, squash=True, title="Add it all")
    """
    base = project.git("rev-parse", "HEAD")
    assert output_of(project, code) == "False paused\ncomplete\n"
    assert "Use tabs." in project.calls("final-reviewer")[0]["prompt"]
    assert project.git("log", "--format=%s", f"{base}..") == "Add it all"


@pytest.mark.slow
def test_a_tasks_id_may_be_a_number(project):
    project.plan(1)
    project.on("implementer", times=1, result={"status": "BLOCKED"})
    project.on("arbiter", decide={"action": "stop", "what": "Which file?"})
    code = """
        os.chdir(repo)
        print(sdd.run("PLAN.md", redo=None).state)
        print(sdd.answer("PLAN.md", "Go on.", task=1).still_open, sdd.run("PLAN.md").state)
        assert sdd.log(task=1) == sdd.log(task="1") != sdd.log()
        print(sdd.run("PLAN", redo=1).state)
    """
    assert output_of(project, code) == "paused\n[] complete\ncomplete\n"
    assert len(project.calls("implementer")) == 3


@pytest.mark.slow
def test_a_flags_name_leads_to_its_setting_and_a_task_names_no_file(project):
    project.commit({"task.md": "The file's text"})
    code = """
        for keywords in ({"research": ["task.md"]}, {"check": "true"}):
            try:
                sdd.plan("Greet", cwd=repo, **keywords)
            except sdd.UsageError as error:
                print(str(error).split()[-1])
        sdd.do("@task.md", cwd=repo)
    """
    assert output_of(project, code) == "`research_sources`?\n`checks`?\n"
    assert "@task.md" in project.calls("implementer")[0]["prompt"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ("return sdd.Outcome(sdd.Usage())", "Usage is not JSON serializable"),
        ("return sdd.Outcome(good.result, uuid.uuid4())", "`resume` must be a str"),
        ("raise sdd.BackendFailure('spoiled', '', resume=uuid.uuid4())", "`resume` must be a str"),
        ("raise sdd.BackendFailure('transient', '', retry_after_s='1')", "must be a float"),
        ("raise asyncio.CancelledError", "raised CancelledError"),
    ],
)
def test_a_backend_objects_bad_result_is_its_own_failure(project, bad, reason):
    project.plan(1)
    code = f"""
        import uuid
        class Bad(Agent):
            async def run(self, request, emit):
                good = await super().run(request, emit)
                {bad}
        print(sdd.run("PLAN.md", cwd=repo, backend=Bad()).paused_because)
    """
    out = output_of(project, code)
    assert "keeps failing" in out and reason in out


@pytest.mark.slow
def test_a_python_without_utf8_keeps_the_text_whole(project):
    project.commit({"PLAN.md": plan_text(1).replace("Step number", "Café 漢")})
    project.env.update(LC_ALL="C", PYTHONUTF8="0")
    assert output_of(project, "print(sdd.run('PLAN.md', cwd=repo).state)") == "complete\n"
    assert "Café 漢" in project.git("log", "--format=%s", "sdd/PLAN")


@pytest.mark.slow
def test_a_sync_function_refuses_an_async_on_event(project):
    project.plan(1)
    code = """
        async def show(event): ...
        for on_event in (show, lambda event: show(event)):
            try:
                sdd.run("PLAN.md", cwd=repo, on_event=on_event)
            except sdd.UsageError as error:
                print("run_async" in str(error), len(sdd.status(cwd=repo).runs))
    """
    assert output_of(project, code) == "True 0\nTrue 1\n"
    assert not project.calls()


@pytest.mark.slow
def test_the_clock_of_timeouts_goes_on_in_a_forked_child(project):
    project.plan(1)
    code = """
        import multiprocessing, threading, warnings
        warnings.simplefilter("ignore")  # newer Pythons warn of a fork beside threads
        def work():
            sdd.run("PLAN.md", cwd=repo, backend=Agent(), redo=1)
            print([thread.name for thread in threading.enumerate()].count("sdd-clock"), flush=True)
        sdd.run("PLAN.md", cwd=repo, backend=Agent())
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
    """
    assert output_of(project, code) == "1\n"
