"""A program stops a run, by cancelling it or by raising from `on_event`."""

import re

import pytest

from tests.e2e.api.test_api import output_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("form", ["sdd.run(*a, **k)", "asyncio.run(sdd.run_async(*a, **k))"])
def test_no_agent_starts_before_on_event_has_returned_for_its_dispatch(project, form):
    project.plan()
    code = f"""
        class Refused(Exception): ...
        approved, started = [], []
        class Watched(Agent):
            async def run(self, request, emit):
                started.append((request.role, request.role in approved))
                return await super().run(request, emit)
        def ask(event):
            if event.kind == "dispatch":
                sdd.audit("PLAN.md", cwd=repo)  # gives a run that does not wait its chance
                if event.text == "reviewer":
                    raise Refused
                approved.append(event.text)
        a, k = ["PLAN.md"], dict(cwd=repo, backend=Watched(), on_event=ask)
        try:
            {form}
        except Refused:
            print(started, sdd.run("PLAN.md", cwd=repo, backend=Agent()).state)
    """
    assert output_of(project, code) == "[('preflight', True), ('implementer', True)] complete\n"


def test_the_wait_for_on_event_is_not_the_agents_time(project):
    project.plan(1)
    code = """
        from sdd.system import clock
        now, waited = clock.now, []
        clock.now = lambda: now() + sum(waited)
        def ask(event):
            if event.kind == "dispatch":
                sdd.status("PLAN.md", cwd=repo)
                waited.append(10_000)
        print(sdd.run("PLAN.md", cwd=repo, backend=Agent(), on_event=ask).state)
    """
    assert output_of(project, code) == "complete\n"
    seconds = re.findall(r'"seconds": ?([\d.]+)', project.journal().read_text())
    assert 0 < sum(map(float, seconds)) < 10_000


def test_cancelling_ends_a_waiting_on_event_and_drops_the_other_events(project):
    project.plan()
    code = """
        async def main():
            waiting, seen = asyncio.Event(), []
            async def never_returns(event):
                waiting.set()
                try:
                    await asyncio.Future()
                finally:
                    seen.append(event)
            run = asyncio.create_task(sdd.run_async("PLAN.md", cwd=repo, on_event=never_returns))
            await waiting.wait()
            run.cancel()
            await asyncio.wait([run])
            print(run.cancelled(), len(seen))
            print((await sdd.run_async("PLAN.md", cwd=repo, backend=Agent())).state)
        asyncio.run(main())
    """
    assert output_of(project, code) == "True 1\ncomplete\n"
    assert not project.calls()


@pytest.mark.parametrize("ending", ["raise", "raise OSError('a crash, which is tried again')"])
def test_a_run_that_is_cancelled_again_and_again_first_stops(project, ending):
    project.plan(1)
    code = f"""
        async def main():
            started, stopping, may_end = asyncio.Event(), asyncio.Event(), asyncio.Event()
            class SlowToStop:
                async def run(self, request, emit):
                    started.set()
                    try:
                        await asyncio.Future()
                    except asyncio.CancelledError:
                        stopping.set()
                        await may_end.wait()
                        {ending}
            keywords = dict(cwd=repo, backend=SlowToStop(), on_event=lambda event: None)
            run = asyncio.create_task(sdd.run_async("PLAN.md", **keywords))
            await started.wait()
            run.cancel()
            await stopping.wait()
            for _ in range(10):
                run.cancel()
                await asyncio.sleep(0)
            print(run.done())
            may_end.set()
            await asyncio.wait([run])
            print(run.cancelled(), sdd.run("PLAN.md", cwd=repo, backend=Agent()).state)
        asyncio.run(main())
    """
    assert output_of(project, code) == "False\nTrue complete\n"


def test_a_backend_that_crashes_as_it_is_stopped_is_not_tried_again(project):
    project.plan(1)
    code = """
        class Crashing:
            async def run(self, request, emit):
                print("started")
                emit(sdd.Activity("stop"))
                try:
                    await asyncio.Future()
                finally:
                    raise OSError
        try:
            stop = lambda event: 1 / (event.text != "stop")
            sdd.run("PLAN.md", cwd=repo, backend=Crashing(), on_event=stop)
        except ZeroDivisionError:
            print("stopped")
    """
    assert output_of(project, code) == "started\nstopped\n"
