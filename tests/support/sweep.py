"""Kills sdd again and again, and compares where it ends with a run that nobody disturbed."""

import json
import re
import signal
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import count

from tests.support.project import Project, finding, plan_text

DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-01-01T00:00:00Z")
HASH = re.compile(r"\b[0-9a-f]{6,}\b")
# Lines that tell of the kills themselves, or count the dispatches that they cut short.
OF_KILLS = re.compile(r"Interrupted:|Resumed:|Totals:|- (dispatch|role|model|completed|at|\d+) ")
WHEN = re.compile(r"\d{4}-\d\d-\d\d [\d:]{8} [+-]\d{4}|dispatch \d+")
WHOSE_MERGE = re.compile(r"(?i)task[- ]\d(?=: merge|/merge)|(?<=/merge)-\d")


def _fix_loop_ruling_and_final_fix(project, task):
    project.env |= DATES | {
        "SDD_CHECK": "test -d node_modules",
        "SDD_SETUP": "mkdir -p node_modules",
    }
    repro = f"! grep -q 'round 0' task-{task}.txt"
    found = [finding("Off by one.", repro=repro), finding("A typo.", "minor")]
    project.on("reviewer", task=task, result={"findings": found, "unverified": ["Is it fast?"]})
    project.on("final-reviewer", result={"findings": [finding("The parts disagree.")]})


def serial(project):
    _fix_loop_ruling_and_final_fix(project, "1")
    project.on("implementer", task="2", sh="echo 2 > two.txt; git add -A; git commit -qm Two")
    project.plan(2)


def parallel(project):
    _fix_loop_ruling_and_final_fix(project, "3")
    project.env["SDD_JOBS"] = "4"
    project.on("implementer", prompt_has="conflicts in shared.txt", sh="echo 1 2 > shared.txt")
    for task in "12":
        project.on("implementer", task=task, sh="echo $TASK > shared.txt")
    project.commit(
        {"PLAN.md": plan_text(4).replace("Do thing", "**Depends on:** none\n\nDo thing")}
    )


def overlapped(project):
    """A chain, whose second task starts on a commit that then gets a fix. A probe fails too."""
    project.on("implementer", prompt_has="REQ-1 is not met", sh="touch wanted.txt")
    _fix_loop_ruling_and_final_fix(project, "1")
    project.env["SDD_JOBS"] = "2"
    project.on("preflight", result={"requirements": ["The wanted file is there."]})
    project.on("tester", result={"probes": [{"id": "REQ-1", "command": "test -e wanted.txt"}]})
    project.plan(3)


def in_place(project):
    serial(project)
    project.git("switch", "-qc", "work")
    project.branch = "work"

    def commit_meanwhile():
        project.commit({"mine.txt": "By a person\n"})
        project.write("draft.txt", "Not committed\n")

    return [(3, "run", "--in-place", "--until", "1"), commit_meanwhile, (0, "run")]


def do(project):
    """The task's text is PLAN.md, which every command gets as its first argument."""
    project.env |= DATES | {"SDD_CHECK": "test -e PLAN.md"}
    lines = "".join(f"{number}\n" for number in range(9))
    project.commit({"PLAN.md": "A file.\n", "both.txt": lines, "old.txt": "old\n"})
    project.write("draft.txt", "Not committed\n")
    project.on("implementer", sh="sed -i s/^0/zero/ both.txt; rm -f old.txt; echo $ROUND > new.txt")
    project.on("judge", round=0, result={"score": 3, "issues": [finding("It is rude.", "high")]})
    # The user edits a file that the work changes too.
    project.on("judge", sh=f"sed -i s/^8/eight/ {project.repo}/both.txt")
    project.branch, project.name = None, "do-plan"
    return [(0, "do")]


def steered(project):
    """Returns the user's commands with their exit codes, and what they do between them."""
    _fix_loop_ruling_and_final_fix(project, "1")
    project.on("implementer", prompt_has="conflicts in task-1.txt", sh="echo both > task-1.txt")
    # A killed agent starts again on its unfinished files, so each script must be safe to repeat.
    for number, asked in enumerate(("The parts disagree.", "Add a flag.", "It must be fast.")):
        project.on("implementer", task=None, prompt_has=asked, sh=f"echo {number} > fixes.txt")
    project.plan(3)

    def commit_on_the_run_branch():
        project.git("switch", "-q", "sdd/PLAN")
        project.commit({"mine.txt": "By a person\n"})
        project.git("switch", "-q", "main")

    return [
        (0, "steer", "Use tabs."),
        (3, "run", "--until", "1"),
        (0, "skip", "3", "Not now"),
        (0, "overrule", "R1", "It must be fast."),
        (3, "fix", "--deferred", "-m", "Add a flag.", "--until", "1"),
        commit_on_the_run_branch,
        (3, "run", "--adopt", "--until", "1"),
        lambda: project.commit({"task-1.txt": "The target's\n"}),
        (0, "sync"),
    ]


@dataclass
class Ending:
    """What a finished run must have in common with every other."""

    work: str
    ledger: list[str]
    finished: Counter[str]
    paid_again: list[str]

    @classmethod
    def of(cls, project):
        in_order = "SDD_JOBS" not in project.env
        finished, paid_again, begun = Counter(), [], 0
        for record in map(json.loads, project.journal(project.name).read_text().splitlines()):
            data = record.get("data", {})
            if record.get("fact") == "AttemptStarted":
                begun += 1
                paid_again += [data["step"]] * finished[data["step"]]
            elif record.get("fact") == "AttemptEnded" and data["outcome"] == "done":
                finished[data["step"]] += 1
        paid_again += ["a call that the journal lacks"] * (len(project.calls()) - begun)
        ledger = [
            WHEN.sub("?", line) for line in project.ledger(project.name) if not OF_KILLS.match(line)
        ]
        files = {path.name: path.read_text() for path in project.repo.glob("*.txt")}
        checkout = f"{sorted(files.items())} {project.git('status', '--short')}"
        if not project.branch:  # its meta-judge and its implementer are at work together
            ledger.sort()
        if in_order:
            work = project.git("rev-parse", project.branch or "HEAD") + checkout
            return cls(work, ledger, finished, paid_again)
        # Which of two clashing tasks has the merge is a race, and so is whether one starts early.
        ledger = sorted(
            WHOSE_MERGE.sub("?", HASH.sub("?", line)) for line in ledger if " early" not in line
        )
        steps = (step.removesuffix("-early") for step in finished.elements())
        finished = Counter(WHOSE_MERGE.sub("?", step) for step in steps)
        return cls(project.git("rev-parse", "sdd/PLAN^{tree}"), ledger, finished, paid_again)

    @property
    def steps(self):
        return Counter(self.ledger) + self.finished


@dataclass
class Score:
    runs: int = 0
    kills_at_points: int = 0
    kills_at_random: int = 0
    lost: list[str] = field(default_factory=list)
    doubled: list[str] = field(default_factory=list)


class Sweep:
    """Many kills are chained through one run, which is far cheaper than a run for each."""

    def __init__(self, folder, scenario, random):
        self._folders = (folder / f"{scenario.__name__}-{number}" for number in count())
        self._scenario, self._random, self.score = scenario, random, Score()
        project = self._fresh()
        for code, *args in _commands(project):
            project.sdd(*args, code=code)
        self.expected = Ending.of(project)
        self.points = list(dict.fromkeys(map(_pattern, _points_passed(project))))

    def at_points(self, points):
        """Kills once at each point. Returns those that no run came by."""
        waiting, idle = list(points), 0
        while waiting and idle < 3:
            # A kill can skip the points right after it, so those wait for another run.
            armed = self._random.sample(waiting, max(len(waiting) // 2, min(len(waiting), 20)))
            project, idle = self._fresh(), idle + 1
            for code, *args in _commands(project):
                while _was_killed(
                    project.sdd(*args, env={"SDD_FAULT": "\n".join(armed)}, code=None), code
                ):
                    last = _points_passed(project)[-1]
                    hit = next(pattern for pattern in armed if fnmatchcase(last, pattern))
                    armed.remove(hit)
                    waiting.remove(hit)
                    self.score.kills_at_points, idle = self.score.kills_at_points + 1, 0
            self._compare(project)
        return waiting

    def at_random(self, kills):
        """Kills from outside, so also in the middle of an agent, a check or a git command."""
        goal = self.score.kills_at_random + kills
        while self.score.kills_at_random < goal:
            project = self._fresh()
            for code, *args in _commands(project):
                while self.score.kills_at_random < goal:
                    if not _was_killed(self._kill_soon(project, args), code):
                        break
                    self.score.kills_at_random += 1
                project.sdd(*args, code=code)
            self._compare(project)

    def _kill_soon(self, project, args):
        # Counted in points and then in time, so that a slow machine gets as far as a fast one.
        mark = len(_points_passed(project)) + self._random.randrange(1, 40)
        delay = self._random.uniform(0, 0.03)
        with project.start(*args) as process:
            while process.poll() is None and len(_points_passed(project)) < mark:
                time.sleep(0.005)
            time.sleep(delay)
            process.kill()
            output = process.communicate()
        return subprocess.CompletedProcess((), process.returncode, *output)

    def _fresh(self):
        project = Project(next(self._folders))
        project.env["SDD_FAULT_LOG"] = str(project.folder / "points")
        (project.folder / "points").touch()
        project.branch, project.name = "sdd/PLAN", "PLAN"
        project.script = self._scenario(project) or [(0, "run")]
        return project

    def _compare(self, project):
        ending, expected, score = Ending.of(project), self.expected, self.score
        lost = list((expected.steps - ending.steps).elements())
        doubled = [*(ending.steps - expected.steps).elements(), *ending.paid_again]
        if ending.work != expected.work:
            lost.append("the work on the branch")
        if ending.ledger != expected.ledger and not (lost or doubled):
            lost.append("the ledger's order")
        if (audit := project.sdd("audit", project.name, code=None)).returncode:
            lost.append(audit.stdout)
        score.runs += 1
        score.lost += [f"{project.folder.name}: {what}" for what in lost]
        score.doubled += [f"{project.folder.name}: {what}" for what in doubled]


def _commands(project):
    """Each exit code with its arguments. What the user does by hand is done on the way."""
    for step in project.script:
        if callable(step):
            step()
        else:
            yield step[0], step[1], "PLAN.md", *step[2:]


def _points_passed(project):
    return (project.folder / "points").read_text().splitlines()


def _pattern(point):
    """Hashes and attempt numbers differ from run to run."""
    point = HASH.sub(lambda match: "?" * len(match[0]), point)
    point = re.sub(r"(?<=attempt-\?{6}-)\d", "?", point)
    return re.sub(r"task-\d/merge-\d", "task-?/merge-?", point)


def _was_killed(done, code):
    assert done.returncode in (code, -signal.SIGKILL), f"exit {done.returncode}\n{done.stderr}"
    return done.returncode != code
