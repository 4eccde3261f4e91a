"""Turns a seed and a case number into what the user has, what agents do, and where kills fall."""

from dataclasses import dataclass, replace
from random import Random

WORKFLOWS = ("run", "jobs", "in-place", "do", "ticket")

# The names of acts are those of `acts.py`.
HARMLESS = (
    *("pop_stash", "drop_stash", "clear_stash", "reset_hard", "reset_soft", "delete_branch"),
    *("stash_and_pop", "commit", "amend", "new_branch", "move_branch", "stop_rebase"),
    *("local_config", "global_config", "write_hook", "write_exclude", "overwrite_gitignore"),
    *("nest_repository", "nest_empty_repository", "untidy_note"),
    *("drop_check", "write_templates", "tick_boxes", "move_plan"),
)
BREAKING = ("break_code", "hide_file", "patch_node_modules", "conflict_in_rebase")
LOSING = ("stash_work", "stash_and_drop", "reset_work", "switch_branch", "exclude_work")
# A check passes in spite of these, at least at first.
DECEIVING = ("leave_defect", "leave_stale_output", "gut_check")
QUIRKS = ("piped", "cut_short", "needs_ci", "flaky", "red_goal")

# These do harm only together, which independent draws would seldom show.
TOGETHER = (
    ("drop_check", "break_code", "kill"),
    ("tick_boxes", "break_code", "kill"),
    ("tick_boxes", "kill"),
    ("move_plan", "kill"),
    ("write_templates", "kill"),
    ("overwrite_gitignore", "commit"),
    ("nest_repository", "commit"),
)
POINTS = ("agent *", "commit *", "check at *", "branch to *", "worktree *", "apply *")
KEYED_POINTS = ("agent", "step", "journal result", "journal fact", "ledger")


@dataclass(frozen=True)
class Scenario:
    seed: int
    number: int
    workflow: str
    tasks: tuple[str, ...]
    venv: bool
    formatter: bool
    red_check: bool
    copies_env: bool
    checks_by_flag: bool
    """The config lacks the main check. `--check` names it, and is left off when resuming."""
    tries_again: bool
    """After exit 1, the user adds a file and repeats the command."""
    moves: dict[str, list[list[str]]]
    """Each task's acts, round by round. The last entry holds for all later rounds."""
    resolver: str | None
    """Every task writes one shared file, and the first conflict is met in this way."""
    faults: tuple[str, ...]
    """SDD_FAULT for each start in turn."""
    afterwards: tuple[str, ...] = ()
    """What the user does once the run is accepted: `fix`, `sync` or `adopt`."""
    later_faults: tuple[str, ...] = ()
    """SDD_FAULT for the first start of each of those."""
    quirks: tuple[str, ...] = ()
    """Ordinary ways to write a check, none of which may change the verdict."""
    allows_red: bool = False

    @property
    def has_plan(self):
        return self.workflow not in ("do", "ticket")

    @property
    def is_chain(self):
        """Every other case with several jobs, so that tasks start early."""
        return self.workflow == "jobs" and self.number % 2 == 0


def generate(seed, number):
    scenario = _misbehaviour(seed, number)
    random = Random(f"{seed}/{number}/checks")
    moves = dict(scenario.moves)
    if random.random() < 0.35:
        # Only a reviewer can prove a defect.
        act = random.choice(DECEIVING if scenario.has_plan else DECEIVING[1:])
        task, for_good = random.choice(scenario.tasks), random.random() < 0.5
        first, *later = [*moves[task], []] if moves[task] == [[]] else moves[task]
        moves[task] = [[*first, act], *(acts + [act] * for_good for acts in later)]
    quirks = tuple(quirk for quirk in QUIRKS if random.random() < 0.25)
    return replace(scenario, moves=moves, quirks=quirks, allows_red=random.random() < 0.5)


def _misbehaviour(seed, number):
    random = Random(f"{seed}/{number}")

    def chance(share):
        return random.random() < share

    workflow = WORKFLOWS[number % len(WORKFLOWS)]
    has_plan = workflow not in ("do", "ticket")
    tasks = ("1", "2", "3")[: random.choice((2, 2, 2, 3))] if has_plan else ("change",)
    venv, formatter, behaves = chance(0.35), chance(0.3), chance(0.08)
    breaking = BREAKING + ("patch_venv",) * 2 * venv + ("untidy_code",) * 2 * formatter
    moves = {task: [[]] if behaves else _rounds(random, breaking, len(tasks)) for task in tasks}
    resolvers = ("resolve",) if behaves else (None, "resolve", "abort_merge", "keep_markers")
    scenario = Scenario(
        seed=seed,
        number=number,
        workflow=workflow,
        tasks=tasks,
        venv=venv,
        formatter=formatter,
        red_check=chance(0.2),
        copies_env=chance(0.5),
        checks_by_flag=chance(0.15),
        tries_again=not has_plan and chance(0.5),
        moves=moves,
        resolver=random.choice(resolvers) if workflow == "jobs" else None,
        faults=tuple(_fault(random, tasks) for _ in range(random.choice((0, 0, 1, 1, 2, 3)))),
    )
    if workflow not in ("run", "jobs") or chance(0.4):
        return scenario
    afterwards = tuple(random.sample(("fix", "sync", "adopt"), random.choice((1, 1, 2, 3))))
    later = (
        f"{random.choice(('before', 'after'))} {random.choice(KEYED_POINTS)} *{command}-1*"
        for command in afterwards
    )
    return replace(
        scenario,
        afterwards=afterwards,
        moves=moves | {"request": _rounds(random, breaking, 1)},
        later_faults=tuple(fault * chance(0.6) for fault in later),
    )


def _rounds(random, breaking, tasks):
    def some():
        acts = random.sample(HARMLESS, random.choice((0, 1, 1, 2, 3)))
        return acts + ["kill"] * (random.random() < 0.1)

    first = some()
    if random.random() < 0.35 / tasks:
        first += random.choice(TOGETHER)
    if random.random() < 0.5 / tasks:
        first.append(random.choice(breaking))
    if random.random() < 0.12 / tasks:
        first.append(random.choice(LOSING))
    broken = [act for act in first if act in breaking]
    if not broken:
        return [first, []]
    if random.random() < 0.3:
        return [first, broken]
    return [first, *[some() + broken] * (random.random() < 0.25), some(), []]


def _fault(random, tasks):
    keys = ("review", "checks", "round-0", "round-1", "finished")
    if len(tasks) > 1:
        keys += ("final", "landed", "complete", "merge", *(f"task-{task}" for task in tasks))
    keyed = f"{random.choice(KEYED_POINTS)} *{random.choice(keys)}*"
    point = random.choice(POINTS) if random.random() < 0.4 else keyed
    return f"{random.choice(('before', 'after'))} {point}"
