from functools import partial
from typing import Any

from sdd.app.detach import carry_out
from sdd.app.work.review import review
from sdd.cli.options import command_with, json_option
from sdd.cli.output import exit_or_leave_going
from sdd.cli.terminal import Terminal
from sdd.config.flags import split


@command_with("review", review, carry_out, settings_of="review")
@json_option
def command(as_json: bool, **given: Any) -> None:
    """Run the checks on this branch, and give its commits the final review. It needs no plan.

    Your branch and checkout are never changed. The same command resumes. Exit codes: 0 accepted,
    1 not accepted, 2 bad input, 3 paused, 130 interrupted.
    """
    options, how, settings = split(given, review, carry_out)
    work = partial(review, **options)
    terminal = Terminal(**settings)
    exit_or_leave_going(terminal, carry_out(terminal, work, **how), as_json)
