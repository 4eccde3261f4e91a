"""The flow of `sdd run` in this process, with scripted agents, a toy git and a real journal format.

A run costs milliseconds here, so hypothesis can try hundreds.
"""

import asyncio
import json
from dataclasses import dataclass, field
from itertools import chain, count, cycle, repeat

from sdd.domain import facts, roles, steps
from sdd.domain.errors import NeedsPerson
from sdd.domain.findings import CheckRun
from sdd.domain.plan_snapshot import Document, PlannedTask, PlanSnapshot
from sdd.domain.proof import Proof
from sdd.domain.run_options import RunOptions
from sdd.domain.state import State
from sdd.flows.run import run_plan
from sdd.store.journal import FORMAT, Entry, parse_journal, result_record

CHECK = "make test"
DOCUMENT = Document(file="text.md", blob="blob:" + "0" * 64)
MOST_STEPS = 1000


@dataclass
class Script:
    """Judges repeat their sequences for ever, so only sdd's caps end a loop."""

    depends_on: list[tuple[str, ...]]
    batch: bool
    red_base: bool
    writes: list[tuple[str, str]]
    """A status, and what the commit is: good, red, empty or rejected. After them, all is good."""
    reviews: list[tuple[bool, list[str]]]
    """A verdict, and its findings' kinds."""
    verdicts: list[bool | None]
    """On each finding of a re-review. None leaves it out."""
    decisions: list[int]
    stops: list[bool]
    merges: list[str]
    delays: list[int]


@dataclass
class Commit:
    parents: tuple[str, ...] = ()
    green: bool = True


@dataclass
class World:
    """All that outlives a process."""

    script: Script
    commits: dict[str, Commit] = field(default_factory=dict)
    done: list[tuple[str, steps.AnyStep]] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    raised: list[str] = field(default_factory=list)
    """Every finding has a text of its own."""
    addressed: list[str] = field(default_factory=list)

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
        process.add("plan", facts.PlanRead(plan=self._outline()))
        for life in chain(lives, repeat(None)):
            process = Process(self, life)
            try:
                asyncio.run(process.live(RunOptions(jobs=jobs, checks=(CHECK,))))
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
                return Process(self)
        raise AssertionError("unreachable")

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
                return self._write(step)
            case steps.Dispatch():
                raw = self._judge(step)
                roles.validate(step.role, raw, step.topic, [item.id for item in step.items])
                return steps.Reply(result=raw, head=step.commit, resume="a judge's conversation")
            case steps.RunChecks(commit=commit):
                code = 0 if self.commits[commit].green else 1
                runs = (CheckRun(command=CHECK, code=code, output=DOCUMENT.blob),)
                return steps.CheckResults(commit=commit, tree=commit, setup=(), runs=runs)
            case steps.Merge():
                return self._merge(step.tip, step.head)
            case steps.AdvanceBranch(commit=commit):
                if commit not in self.history(self.branch):
                    assert self.branch in self.history(commit), "the branch would lose commits"
                    self.branch = commit
                return steps.AdvanceResult()
            case steps.ProveTests():
                return Proof()
            case _:
                return DOCUMENT

    def _outline(self):
        cards = (
            PlannedTask(
                id=str(n), title="A task", line=n, end_line=n, fingerprint=str(n), depends_on=on
            )
            for n, on in enumerate(self.script.depends_on, 1)
        )
        return PlanSnapshot(title="A plan", text=DOCUMENT, tasks=tuple(cards))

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
        result = {"status": status, "summary": "Did it."}
        return steps.Reply(result=result, head=head, leftover=leftover, resume="a conversation")

    def _judge(self, step):
        if step.role == "preflight":
            return {"batches": [["1", "2"]] * self.script.batch}
        if step.role == "arbiter":
            return {"decisions": [self._decide(step.topic, item) for item in step.items]}
        approved, kinds = next(self._reviews)
        findings = [self._finding(kind) for kind in kinds if kind != "unverified"]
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

    def _finding(self, kind):
        mandated = kind == "mandated"
        severity = "important" if mandated else kind
        return {"severity": severity, "text": self._raise(), "plan_mandated": mandated}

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

    async def live(self, terms):
        self._main = asyncio.current_task()
        await run_plan(self, terms)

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
