"""The message that is printed when a run ends or pauses. A part appears if it has content."""

import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from sdd.domain.ledger import span
from sdd.domain.text import command_line, count, some_of
from sdd.views.run_result import FindingSummary, RulingSummary
from sdd.views.summary import BranchReview, Summary
from sdd.views.terminal.draft import draft_lines, question_lines
from sdd.views.terminal.layout import WIDTH, heading, labelled, section, styled, table, wrapped

_COLOURS = {"proved": "green", "failed": "red", "by_hand": "yellow"}
_STATE_WIDTH = len("by hand")


def closing_message(run: Summary) -> str:
    lines = [heading(run.headline)]
    if run.review and run.has_ended:
        lines.append(f"Reviewed {span(run.base, run.review.seen)}.")
    lines += (line for gap in run.gaps_in_review for line in wrapped(gap))
    for text in filter(None, (run.overview, run.description)):
        lines += ["", *wrapped(text)]
    lines += [*sections(run), "", *footer(run), *_next_steps(run)]
    return "\n".join(lines)


def sections(run: Summary) -> list[str]:
    """What the closing message and `sdd status` both say of the work."""
    submodules = run.submodule_commits.items()
    return [
        *section("Asked for, and not done yet", run.requested),
        *section("Still open", map(finding_line, run.open)),
        *release_list(run.before_release),
        *_requirement_table(run),
        *checklist(f"{step.source}: {step.text}" for step in run.by_hand),
        *section(
            "No longer by hand: the final review verified these",
            (f"{step.text} Evidence: {step.evidence}" for step in run.verified),
        ),
        *_decisions(run),
        *section("Overruled by you", (f"[{id}] {text}" for id, text in run.overruled.items())),
        *section("Left out", run.left_out),
        *section("Fixed", map(finding_line, run.review.fixed if run.review else ())),
        *section("Parked", map(finding_line, run.parked)),
        *section("Deferred", map(finding_line, run.deferred)),
        *section("Existing tests and check scripts that changed", run.old_tests),
        *section("Settings that pre-flight proposed", run.proposed_settings),
        *section("Steering that came too late for any agent", run.surroundings.unread_steering),
        *section("Failing since before the run", run.still_failing),
        *section("Flaky: failed, and then passed on the same files", run.flaky),
        *section(
            "Submodule commits that only your clone has; push them before you share the branch",
            (f"{path} at {commit[:7]}" for path, commit in submodules),
        ),
        *_attempt_table(run),
        *section("Files changed", run.files),
        *section("Key changes", run.key_changes),
        *section("Evidence", run.evidence),
        *section("The implementer's concerns", run.concerns),
        *section("Lines that you could add to AGENTS.md", run.learned),
        *section("Options", run.options),
    ]


def _decisions(run: Summary) -> list[str]:
    """A plan that the user has agreed with is not shown again."""
    draft = run.draft if run.draft and not run.draft.agreed else None
    lines = draft_lines(draft) if draft else []
    if draft and (run.workflow == "plan" or not run.rulings):  # its rulings are these answers
        return [*lines, *question_lines(draft)]
    return [*lines, *section("Rulings I made", map(ruling_line, run.rulings))]


def footer(run: Summary) -> list[str]:
    ledger = run.surroundings.ledger
    return [
        *labelled("Cost", f"{run.spend} in {count(run.dispatches, 'dispatch')}"),
        *labelled("Ledger", os.path.relpath(ledger) if ledger else f"sdd log {run.name}"),
    ]


def release_list(steps: Iterable[str]) -> list[str]:
    return section("Before release", (f"[ ] {step}" for step in steps))


def checklist(steps: Iterable[str]) -> list[str]:
    return section("Check by hand; no agent could", (f"[ ] {step}" for step in steps))


def ruling_line(ruling: RulingSummary) -> str:
    whose = f"Task {', '.join(ruling.tasks)}: " if ruling.tasks else ""
    about = f" (on: {ruling.about})" if ruling.finding else ""
    what, why = ruling.what.rstrip("."), ruling.why.rstrip(".") or "not stated"
    cost = ruling.cost_if_wrong or "not stated"
    decided = _sentence(f"{whose}{what}{about}")
    return f"[{ruling.id}] {decided} Why: {_sentence(why)} If wrong: {cost}"


def _sentence(text: str) -> str:
    return text if text.endswith(("?", "!")) else f"{text}."


def finding_line(finding: FindingSummary) -> str:
    where = f"{finding.label}, " if finding.label else ""
    # In the past tense, since one that was set aside is not run again.
    proved = "(proved: its reproduction failed) " if finding.proved_by else ""
    return f"[{finding.short_id}] {where}{finding.severity}: {proved}{finding.in_full}"


def _requirement_table(run: Summary) -> list[str]:
    if not run.probed:
        return []
    lines, width = ["", heading("Requirements")], max(len(tried.id) for tried in run.probed)
    margin = " " * (width + _STATE_WIDTH + 6)
    for tried in run.probed:
        colour = _COLOURS.get(tried.state, "dim")
        state = styled(tried.state.replace("_", " ").ljust(_STATE_WIDTH), colour)
        first, *rest = wrapped(tried.text, len(margin)) or [""]
        lines += [f"  {tried.id:<{width}}  {state}  {first}", *(margin + line for line in rest)]
        details = [f"$ {command_line(tried.probe, WIDTH - len(margin) - 2)}"] if tried.probe else []
        if tried.run and tried.run.images:
            details.append(f"in the report: {some_of([image.name for image in tried.run.images])}")
        lines += (margin + styled(detail, "dim") for detail in details)
    return lines


def _attempt_table(run: Summary) -> list[str]:
    rows = [
        (str(number), a.tier, "-" if a.score is None else f"{a.score:.2f}", a.verdict)
        for number, a in enumerate(run.attempts, 1)
    ]
    return ["", *table(("attempt", "tier", "score", "verdict"), rows)] if rows else []


def _next_steps(run: Summary) -> Iterator[str]:
    name, has_tasks = _argument(run), run.started.kind.has_tasks
    if run.has_ended:
        diff = [f"git diff {run.diff_base[:7]} {run.head[:7]}"] if run.head != run.diff_base else []
        yield from labelled("Read", *diff, f"sdd report {name}")
    if has_tasks:
        yield from labelled("Change", *_ways_to_disagree(run, name))
    if not run.has_ended:
        if run.questions:
            yield from labelled("Next", f'sdd answer {name} "your answer", then the same command')
    elif run.review:
        yield from _after_review(run, run.review)
    elif has_tasks:
        yield from _taken(run) or _how_to_take(run, name)


def _ways_to_disagree(run: Summary, plan: str) -> Iterator[str]:
    if run.rulings:
        yield f'sdd overrule {plan} {run.rulings[-1].id} "what you want instead"'
    if waiting := run.open + run.parked + run.deferred:
        others = " (or --deferred)" if run.deferred else ""
        yield f"sdd fix {plan} {waiting[0].short_id}{others}"
    yield f'sdd fix {plan} -m "what to change"'


def _taken(run: Summary) -> list[str]:
    finish = run.surroundings.finish
    return labelled("Taken", finish.text) if finish and finish.how != "kept" else []


def _how_to_take(run: Summary, plan: str) -> Iterator[str]:
    if run.surroundings.branch_is_gone:
        restore = f"git branch NAME {run.head[:7]}"
        yield from labelled("Branch", f"deleted; `{restore}` brings the work back")
    force = " --force" if run.state == "failed" else ""
    if run.started.in_place:
        how = f"--keep (or --pr{force})"
    else:
        how = f"--merge{force} (or --pr{force}, --keep, --discard)"
    yield from labelled("Take", f"sdd finish {plan} {how}")


def _after_review(run: Summary, review: BranchReview) -> list[str]:
    lines = []
    if run.head != review.seen:
        if taken := _taken(run):
            return taken
        where = run.branch or run.head[:12]
        merge = f"git merge --ff-only {shlex.quote(where)}"
        lines += labelled(
            "Fixes", f"on {where}; {run.source} and your checkout are as you left them"
        )
        lines += labelled("Take", f"{merge}, or sdd finish {run.name} --merge")
    elif review.can_be_fixed:
        lines += labelled(
            "Fix", "the same command with --fix, which commits to a branch of its own"
        )
    now = run.surroundings.reviewed_branch_head
    if now and now not in (review.seen, run.head):
        moved = f"{run.source} has moved to {now[:7]}"
        lines += labelled("Note", f"{moved}, which this verdict does not cover")
    return lines


def _argument(run: Summary) -> str:
    """The command-line argument that selects this run from the current folder."""
    if not run.started.kind.has_tasks:
        return run.name
    root = Path(run.workspace).parents[2]
    return shlex.quote(os.path.relpath(root / run.source))
