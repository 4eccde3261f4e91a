"""The flow of `sdd run` in this process, with scripted agents, a toy git and a real journal format.

A run costs milliseconds here, so hypothesis can try hundreds.
"""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, count, cycle, repeat

from sdd.domain import facts, roles, steps
from sdd.domain.errors import NeedsPerson
from sdd.domain.findings import CheckRun, Finding
from sdd.domain.old_tests import OldTests
from sdd.domain.plan_snapshot import Document, PlannedTask, PlanSnapshot
from sdd.domain.proof import Proof
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.flows.run import run_plan
from sdd.store.journal import FORMAT, Entry, parse_journal, result_record

CHECK, PROBE = "make test", "try it"
DOCUMENT = Document(file="text.md", blob="blob:" + "0" * 64)
MOST_STEPS = 5000


@dataclass
class Script:
    """Judges repeat their sequences for ever, so only sdd's caps end a loop."""

    depends_on: Sequence[tuple[str, ...]] = ((),)
    batch: bool = False
    red_base: bool = False
    lean: bool = False
    probe: str = ""
    """What the probe of the one requirement shows: nothing if there is none, proved or imagined."""
    writes: Sequence[tuple[str, str]] = ()
    """A status, and what the commit is. After them, all is good.

    A commit is good, red, empty, rejected, or a relapse, which brings back every proved defect.
    """
    reviews: Sequence[tuple[bool, list[str]]] = ((True, []),)
    """A verdict, and its findings' kinds."""
    verdicts: Sequence[bool | None] = (True,)
    """On each finding of a re-review. None leaves it out."""
    decisions: Sequence[int] = (0,)
    stops: Sequence[bool] = ()
    merges: Sequence[str] = ("good",)
    delays: Sequence[int] = (0,)
    afterwards: Sequence[tuple[str, int]] = ()
    """What the user does after each verdict: fix, ask or overrule, and to which one."""


@dataclass
class Commit:
    parents: tuple[str, ...] = ()
    green: bool = True
    defects: dict[str, bool] = field(default_factory=dict)
    """By reproduction, whether this commit brings the defect in or mends it."""


@dataclass
class World:
    """All that outlives a process."""

    script: Script
    commits: dict[str, Commit] = field(default_factory=dict)
    done: list[tuple[str, steps.AnyStep]] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    written_in_turn: set[str] = field(default_factory=set)
    raised: list[str] = field(default_factory=list)
    """Every finding has a text of its own."""
    addressed: list[str] = field(default_factory=list)
    repros: list[str] = field(default_factory=list)

    def __post_init__(self):
        script = self.script
        self.journal = [json.dumps({"format": FORMAT}).encode() + b"\n"]
        self.base = self.branch = self._commit(green=not script.red_base)
        self.delays = cycle(script.delays)
        self._writes = chain(script.writes, repeat(("DONE", "good")))
        self._stops = chain(script.stops, repeat(False))
        self._reviews, self._verdicts = cycle(script.reviews), cycle(script.verdicts)
        self._decisions, self._merges = cycle(script.decisions), cycle(script.merges)
        self._serials = count(1)

    def run(self, jobs, lives=()):
        """To the end, answering each question. A process is killed after `lives` records."""
        process = Process(self)
        process.add("started", facts.Started(workflow="run", source="PLAN.md", base=self.base))
        process.add("plan", facts.PlanRead(plan=self._plan()))
        afterwards = list(self.script.afterwards)
        for life in chain(lives, repeat(None)):
            process = Process(self, life)
            try:
                asyncio.run(
                    process.live(RunOptions(jobs=jobs, lean=self.script.lean, checks=(CHECK,)))
                )
            except asyncio.CancelledError:
                continue
            except NeedsPerson as pause:
                if not (questions := process.state.questions.open()):
                    assert "could not be committed" in str(pause)
                    return Process(self)
                for question in questions:
                    answer = facts.Answer(question=question.id, text="Go on.")
                    process.add(f"{question.id}/answer", answer)
            else:
                if not afterwards:
                    return Process(self)
                self._steer(process, *afterwards.pop(0))
        raise AssertionError("unreachable")

    def _steer(self, process, act, choice):
        state, key = process.state, f"message-{next(self._serials)}"
        rulings = list(state.rulings.by_id())
        waiting = [*(fact.finding for fact in state.findings.set_aside()), *state.finished.open]
        if act == "overrule" and rulings:
            process.add(key, facts.Overruled(ruling=rulings[choice % len(rulings)], text=key))
            return
        finding = Finding(id=f"user:{key}", severity="important", text=key)
        if act == "fix" and waiting:
            finding = waiting[choice % len(waiting)]
        wanted = finding.replace(required=True, source="judge")
        process.add(key, facts.Requested(kind="fix", findings=(wanted,)))

    def shows(self, repro, commit):
        """Whether the defect is there, by the newest commit that touches it."""
        newest_first = (self.commits[id].defects for id in sorted(self.history(commit))[::-1])
        return next((defects[repro] for defects in newest_first if repro in defects), False)

    def history(self, commit):
        seen, waiting = set(), [commit]
        while waiting:
            if (commit := waiting.pop()) not in seen:
                seen.add(commit)
                waiting += self.commits[commit].parents
        return seen

    def carry_out(self, key, step):
        self.done.append((key, step))
        assert len(self.done) < MOST_STEPS, "the run does not end"
        match step:
            case steps.Dispatch(role="implementer"):
                reply = self._write(step)
                if not key.endswith("early"):  # a hook's refusal may cost the merge with that
                    self.written_in_turn.add(reply.head)
                return reply
            case steps.Dispatch():
                raw, ids = self._judge(step), [item.id for item in step.items]
                roles.validate(step.role, raw, step.topic, ids, step.briefing.topics.values())
                return steps.Reply(result=raw, head=step.commit, resume="a judge's conversation")
            case steps.RunChecks(commit=commit):
                code = 0 if self.commits[commit].green else 1
                runs = (CheckRun(command=CHECK, code=code, output=DOCUMENT.blob),)
                return steps.CheckResults(commit=commit, tree=commit, setup=(), runs=runs)
            case steps.Reproduce(command=command, commit=commit):
                code = 1 if self.shows(command, commit) else 0
                run = CheckRun(command=command, code=code, output=DOCUMENT.blob)
                return steps.Reproduced(commit=commit, run=run)
            case steps.Merge():
                return self._merge(step.tip, step.head)
            case steps.AdvanceBranch(commit=commit):
                if commit not in self.history(self.branch):
                    assert self.branch in self.history(commit), "the branch would lose commits"
                    self.branch = commit
                return steps.AdvanceResult()
            case steps.RunOldTests():
                return OldTests()
            case steps.ProveTests():
                return Proof()
            case _:
                return DOCUMENT

    def _plan(self):
        tasks = (
            PlannedTask(
                id=str(n), title="A task", line=n, end_line=n, fingerprint=str(n), depends_on=on
            )
            for n, on in enumerate(self.script.depends_on, 1)
        )
        return PlanSnapshot(title="A plan", text=DOCUMENT, tasks=tuple(tasks))

    def _commit(self, *parents, green):
        id = f"{len(self.commits):07}".ljust(40, "a")
        self.commits[id] = Commit(parents, green)
        return id

    def _merge(self, tip, head):
        if head in self.history(tip):
            return steps.MergeResult(commit=tip)
        if (outcome := next(self._merges)) == "conflict":
            return steps.MergeResult(commit=None, trouble="conflicts in a file")
        return steps.MergeResult(commit=self._commit(tip, head, green=outcome == "good"))

    def _write(self, step):
        (status, work), head, leftover = next(self._writes), step.commit, None
        unmerged = [step.merging] if step.merging not in {None, *self.history(head)} else []
        if work == "rejected":
            leftover = self._commit(head, green=True)
        elif work != "empty" or unmerged:
            head = self._commit(head, *unmerged, green=work != "red")
            self.written.append(head)
            if work == "relapse":
                self.commits[head].defects = dict.fromkeys(self.repros, True)
            elif work == "good":
                asked = (*step.briefing.findings, *step.briefing.carried)
                self.commits[head].defects = {finding.repro: False for finding in asked}
        result = {"status": status, "summary": "Did it."}
        return steps.Reply(result=result, head=head, leftover=leftover, resume="a conversation")

    def _judge(self, step):
        if step.role == "preflight":
            return {
                "batches": [["1", "2"]] * self.script.batch,
                "requirements": ["It works."] if self.script.probe else [],
            }
        if step.role == "tester":
            if self.script.probe == "proved":
                self.repros.append(PROBE)
                self.commits[step.commit].defects[PROBE] = True
            return {"probes": [{"id": item.id, "command": PROBE} for item in step.items]}
        if step.role == "arbiter":
            topics = step.briefing.topics
            return {"decisions": [self._decide(topics[item.id], item) for item in step.items]}
        approved, kinds = next(self._reviews)
        findings = [self._finding(kind, step.commit) for kind in kinds if kind != "unverified"]
        if step.role == "final-reviewer":
            return {"findings": findings}
        if step.role == "reviewer":
            unverified = [self._raise() for kind in kinds if kind == "unverified"]
            verdicts = {"spec_compliant": approved, "quality_approved": True}
            return verdicts | {"findings": findings, "unverified": unverified}
        said = [(item, next(self._verdicts)) for item in step.items]
        self.addressed += [item.text for item, addressed in said if addressed]
        verdicts = [{"id": item.id, "addressed": ok} for item, ok in said if ok is not None]
        return {"verdicts": verdicts, "findings": findings}

    def _raise(self):
        self.raised.append(f"<defect {len(self.raised)}>")
        return self.raised[-1]

    def _finding(self, kind, commit):
        severity = kind if kind in ("minor", "critical") else "important"
        found = {"severity": severity, "text": self._raise(), "plan_mandated": kind == "mandated"}
        if kind in ("proved", "imagined"):
            found["repro"] = f"show {found['text']}"
        if kind == "proved":
            self.repros.append(found["repro"])
            self.commits[commit].defects[found["repro"]] = True
        return found

    def _decide(self, topic, item):
        *actions, stop = roles.ACTIONS[topic]
        action = stop if next(self._stops) else actions[next(self._decisions) % len(actions)]
        what = f"{action} (decision {next(self._serials)})"
        return {"id": item.id, "action": action, "what": what, "why": "so", "cost_if_wrong": "some"}


class Process:
    """A flow's Context. It knows nothing but what it reads from the journal."""

    def __init__(self, world, life=None):
        self._world, self._life = world, life
        self.contents, self.state = parse_journal(world.journal, "the journal"), State()
        for entry in self.contents.entries:
            self.state.apply(entry.fact)
        self._keys = {entry.key for entry in self.contents.entries}

    async def live(self, options):
        self._main = asyncio.current_task()
        await run_plan(self, options)

    async def do(self, key, step):
        stored = self.contents.results
        if (key, step.cache_key()) not in stored:
            if isinstance(step, steps.Dispatch):
                assert step.task not in self.state.tasks.completed, (
                    "a completed task was dispatched"
                )
            for _ in range(next(self._world.delays)):  # lets other tasks overtake this one
                await asyncio.sleep(0)
            self._age()
            result = self._world.carry_out(key, step)
            self._record(result_record(key, step.tag, step.cache_key(), result))
        return step.returns.model_validate(stored[key, step.cache_key()]["data"])

    async def next_message(self):
        await asyncio.Event().wait()

    def inputs_changed(self):
        return False

    async def note(self, key, fact):
        if key not in self._keys:
            self._age()
            self.add(key, fact)

    def add(self, key, fact):
        self._record(Entry(key, 0, fact, fact.lines()).record())
        self._keys.add(key)
        self.state.apply(fact)

    def _record(self, record):
        self._world.journal.append(json.dumps(record).encode() + b"\n")
        self.contents.add(record)

    def _age(self):
        if self._life == 0:
            self._main.cancel()
            raise asyncio.CancelledError
        if self._life:
            self._life -= 1
