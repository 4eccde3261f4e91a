"""`sdd ticket` and `sdd evaluate`: implement a ticket, or judge an existing change by one."""

from pathlib import Path

from sdd.app.caller import Caller
from sdd.app.checkout_run import CheckoutRequest, CheckoutRun
from sdd.app.fork_point import fork_point
from sdd.app.inputs import read_text
from sdd.app.session import RunOutcome
from sdd.config.rule_files import RuleFiles
from sdd.domain.errors import UsageError
from sdd.domain.frozen import digest
from sdd.domain.plan_snapshot import Document
from sdd.domain.roles import roles_of
from sdd.flows import ticket as flows
from sdd.plan.ticket import Ticket, parse_ticket
from sdd.store.run import LockedRun


def load_ticket(path: Path, root: Path | None = None) -> tuple[str, Ticket]:
    text = read_text(RuleFiles(root).users_version(path) if root else path, "ticket")
    ticket = parse_ticket(text)
    if not ticket.criteria:
        raise UsageError(
            f'{path} has no criteria; list them, one "- item" a line, under a heading '
            '"Acceptance criteria", and any commands under "Mechanical checks"'
        )
    return text, ticket


def ticket(caller: Caller, file: Path) -> RunOutcome:
    repository = caller.repository
    text, parsed = load_ticket(caller.cwd / file, repository.root)
    checkout = CheckoutRun(caller, caller.config(), roles_of("ticket"))
    path = repository.relative(file)
    request = CheckoutRequest("ticket", f"{digest(text)}:{path}", path, text, own_files=(path,))
    known = checkout.latest(request)

    def work(run: LockedRun) -> None:
        if not run.state.finished:
            checkout.run_to_verdict(
                run, lambda ctx: flows.work_ticket(ctx, checkout.options, parsed.commands)
            )

    return checkout.start_or_resume(
        request, known if known and checkout.is_current(known) else None, work
    )


def evaluate(caller: Caller, file: Path, base: str | None, handoff: Path | None) -> RunOutcome:
    repository = caller.repository
    text, parsed = load_ticket(caller.cwd / file, repository.root)
    note = handoff and read_text(caller.cwd / handoff, "handoff note")
    config, fork = caller.config(), fork_point(repository, base)
    checkout = CheckoutRun(caller, config, roles_of("evaluate"))

    own_files = tuple(repository.relative(path) for path in (file, handoff) if path)
    head = checkout.snapshot(own_files)
    if (tree := repository.git.tree_of(head)) == repository.git.tree_of(fork):
        caller.warn(f"nothing differs from {fork[:7]}; for a committed change, give its --base")
    identity = f"{digest(text, note, fork, tree, config.checks)}:{own_files[0]}"
    request = CheckoutRequest("evaluate", identity, own_files[0], text, own_files, base=fork)
    known = checkout.latest(request)
    if known and known.state.finished and known.state.standing("evaluate").open_from("check"):
        known = None  # the cause may lie outside the files, and be gone by now

    def work(run: LockedRun) -> None:
        if not run.state.finished:
            repository.pin(run.paths.refs, head)
            report = Document(file="handoff.md", blob=run.blobs.put(note)) if note else None
            checkout.run_to_verdict(
                run,
                lambda ctx: flows.evaluate(ctx, checkout.options, parsed.commands, head, report),
            )

    return checkout.start_or_resume(request, known, work)
