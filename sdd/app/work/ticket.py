"""`sdd ticket` and `sdd evaluate`: implement a ticket, or judge an existing change by one."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from sdd.app.caller import Caller
from sdd.app.inputs import read_text
from sdd.app.session.lifecycle import RunOutcome
from sdd.app.work.checkout_run import CheckoutRequest, CheckoutRun
from sdd.app.work.fork_point import fork_point
from sdd.app.work.ticket_issue import GitHubIssue, fetch_issue, names_an_issue
from sdd.config.flags import Flag
from sdd.config.rule_files import RuleFiles
from sdd.domain.errors import Paused, UsageError
from sdd.domain.frozen import digest
from sdd.domain.plan_snapshot import Document
from sdd.domain.text import one_line, printable
from sdd.domain.workflows import roles_of
from sdd.flows import ticket as flows
from sdd.plans.ticket import Ticket, parse_ticket
from sdd.store.run import LockedRun


@dataclass(frozen=True)
class TicketText:
    text: str
    source: str
    """What its runs are known by: a path in the repository, or the name of an issue."""
    inputs: tuple[str, ...] = ()
    issue: GitHubIssue | None = None

    @classmethod
    def typed(cls, text: str) -> "TicketText":
        return cls(text, f"stdin-{digest(text)[:7]}")


TicketSource = Path | str | TicketText
"""A string that is no file may name a GitHub issue."""
AcceptCommands = Annotated[
    bool, Flag("Run the commands in an issue that someone else wrote, without asking.")
]


def load_ticket(path: Path, root: Path | None = None) -> tuple[str, Ticket]:
    text = read_text(RuleFiles(root).users_version(path) if root else path, "ticket")
    return text, parse_ticket(text)


def _read(caller: Caller, source: TicketSource) -> tuple[TicketText, Ticket]:
    repository = caller.repository
    if isinstance(source, TicketText):
        given = source
    elif isinstance(source, str) and names_an_issue(source) and not (caller.cwd / source).is_file():
        issue = fetch_issue(source, repository.root)
        given = TicketText(issue.text, issue.name, issue=issue)
    elif " " in str(source) and not os.path.lexists(caller.cwd / source):
        name = one_line(str(source), 200)
        raise UsageError(f"there is no ticket at {name}; give a file, or - with the text on stdin")
    else:
        text, _ = load_ticket(path := caller.cwd / source, repository.root)
        given = TicketText(text, repository.recorded_name(path), (repository.relative(path),))
    parsed = parse_ticket(given.text)
    if not parsed.criteria:
        caller.warn(
            "the ticket lists no acceptance criteria, so the evaluator will work them out from "
            'its text; to set them yourself, list them under a heading "Acceptance criteria"'
        )
    return given, parsed


def _require_consent(caller: Caller, given: TicketText, commands: tuple[str, ...]) -> None:
    if not commands or not given.issue or given.issue.is_users_own():
        return
    listed = "".join(f"\n  {printable(line)}" for text in commands for line in text.split("\n"))
    shown = f"{one_line(given.source)} is not yours alone, and gives commands to run:{listed}"
    caller.warn(shown)
    if not caller.approves_commands():
        raise Paused("nothing was run. If you trust these commands, add --accept-commands.")


def ticket(
    caller: Caller, file: TicketSource, accept_commands: AcceptCommands = False
) -> RunOutcome:
    given, parsed = _read(caller, file)
    checkout = CheckoutRun(caller, caller.config(), roles_of("ticket"), given.inputs)
    identity = f"{digest(given.text)}:{given.source}"
    request = CheckoutRequest("ticket", identity, given.source, given.text)
    known = checkout.latest(request)
    if not (known or accept_commands):  # a run of this very text has had the user's consent
        _require_consent(caller, given, parsed.commands)

    def work(run: LockedRun) -> None:
        if not run.state.finished:
            checkout.run_to_verdict(
                run,
                lambda ctx: flows.work_ticket(
                    ctx, checkout.options, parsed.commands, parsed.criteria
                ),
            )

    return checkout.start_or_resume(
        request, known if known and checkout.is_current(known) else None, work
    )


def evaluate(
    caller: Caller,
    file: TicketSource,
    base: Annotated[
        str | None, Flag("What to compare with.  [default: default branch]", "REF")
    ] = None,
    handoff: Annotated[Path | None, Flag("The author's note on the change.", "FILE")] = None,
    accept_commands: AcceptCommands = False,
) -> RunOutcome:
    repository, (given, parsed) = caller.repository, _read(caller, file)
    note = handoff and read_text(caller.cwd / handoff, "handoff note")
    config, fork = caller.config(), fork_point(repository, base)
    inputs = given.inputs + ((repository.relative(handoff),) if handoff else ())
    checkout = CheckoutRun(caller, config, roles_of("evaluate"), inputs)
    if not accept_commands:
        _require_consent(caller, given, parsed.commands)

    head = checkout.snapshot
    if (tree := repository.git.tree_of(head)) == repository.git.tree_of(fork):
        caller.warn(f"nothing differs from {fork[:7]}; for a committed change, give its --base")
    identity = f"{digest(given.text, note, fork, tree, config.checks)}:{given.source}"
    request = CheckoutRequest("evaluate", identity, given.source, given.text, base=fork)
    known = checkout.latest(request)
    if known and known.state.finished and known.state.work.loop_of("evaluate").open_from("check"):
        known = None  # the cause may lie outside the files, and be gone by now

    def work(run: LockedRun) -> None:
        if not run.state.finished:
            repository.pin(run.paths.refs, head)
            report = Document(file="handoff.md", blob=run.blobs.put(note)) if note else None
            checkout.run_to_verdict(
                run,
                lambda ctx: flows.evaluate(
                    ctx, checkout.options, parsed.commands, parsed.criteria, head, report
                ),
            )

    return checkout.start_or_resume(request, known, work)
