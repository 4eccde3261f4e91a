"""Has coding agents implement a Markdown plan, with every task checked and reviewed.

The names in `__all__` are the public API. They are imported on first use, which keeps the command
line quick to start. See docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sdd.api.commands import (
        ReportResult,
        answer,
        audit,
        brief,
        check,
        clean,
        doctor,
        finish,
        init,
        log,
        overrule,
        package,
        pause,
        report,
        skip,
        status,
        steer,
        why,
        workspace,
    )
    from sdd.api.events import Event
    from sdd.api.workflows import (
        auto,
        auto_async,
        demo,
        demo_async,
        do,
        do_async,
        evaluate,
        evaluate_async,
        fix,
        fix_async,
        plan,
        plan_async,
        review,
        review_async,
        run,
        run_async,
        sync,
        sync_async,
        ticket,
        ticket_async,
        worker,
        worker_async,
    )
    from sdd.app.detach import DetachedRun
    from sdd.app.finish.clean import CleanResult
    from sdd.app.finish.finish import FinishResult
    from sdd.app.setup.doctor import DoctorResult
    from sdd.app.setup.init import InitResult
    from sdd.app.steering.answer import AnswerResult
    from sdd.app.steering.messages import MessageResult
    from sdd.auditor import Audit
    from sdd.backends.base import (
        Activity,
        Backend,
        BackendFailure,
        Emit,
        Outcome,
        Request,
        Said,
        Turn,
    )
    from sdd.cli.commands.completion import completion
    from sdd.domain.errors import SddError, UsageError
    from sdd.domain.usage import Usage
    from sdd.integrations.mcp import mcp
    from sdd.views.dry_run import DryRun
    from sdd.views.log import DispatchList, DispatchRecord, LedgerLines
    from sdd.views.plan import PlanSummary
    from sdd.views.queue import QueueDryRun, QueueResult
    from sdd.views.run_result import RunList, RunResult
    from sdd.views.why import NotFromARun, WhyResult

__all__ = [
    "Activity",
    "AnswerResult",
    "Audit",
    "Backend",
    "BackendFailure",
    "CleanResult",
    "DetachedRun",
    "DispatchList",
    "DispatchRecord",
    "DoctorResult",
    "DryRun",
    "Emit",
    "Event",
    "FinishResult",
    "InitResult",
    "LedgerLines",
    "MessageResult",
    "NotFromARun",
    "Outcome",
    "PlanSummary",
    "QueueDryRun",
    "QueueResult",
    "ReportResult",
    "Request",
    "RunList",
    "RunResult",
    "Said",
    "SddError",
    "Turn",
    "Usage",
    "UsageError",
    "WhyResult",
    "answer",
    "audit",
    "auto",
    "auto_async",
    "brief",
    "check",
    "clean",
    "completion",
    "demo",
    "demo_async",
    "do",
    "do_async",
    "doctor",
    "evaluate",
    "evaluate_async",
    "finish",
    "fix",
    "fix_async",
    "init",
    "log",
    "mcp",
    "overrule",
    "package",
    "pause",
    "plan",
    "plan_async",
    "report",
    "review",
    "review_async",
    "run",
    "run_async",
    "skip",
    "status",
    "steer",
    "sync",
    "sync_async",
    "ticket",
    "ticket_async",
    "why",
    "worker",
    "worker_async",
    "workspace",
]


_MODULES = (
    *("domain.errors", "api.workflows", "api.commands", "api.events", "backends.base"),
    *("views.log", "views.why", "app.steering.answer", "app.finish.clean", "app.setup.doctor"),
    *("app.finish.finish", "app.setup.init", "app.steering.messages"),
    *("cli.commands.completion", "integrations.mcp"),
)
"""Each public name comes from the first of these that has it."""


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'sdd' has no attribute {name!r}")
    modules = (import_module(f"sdd.{module}") for module in _MODULES)
    return next(vars(module)[name] for module in modules if name in vars(module))


def __dir__() -> list[str]:
    return __all__
