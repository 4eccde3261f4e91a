"""Has coding agents implement a Markdown plan, with every task checked and reviewed.

The names in `__all__` are the public API. They are imported on first use, which keeps the command
line quick to start. See docs/python.md.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from sdd import old_names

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
    from sdd.app.answer import AnswerResult
    from sdd.app.clean import CleanResult
    from sdd.app.detach import DetachedRun
    from sdd.app.doctor import DoctorResult
    from sdd.app.finish import FinishResult
    from sdd.app.init import InitResult
    from sdd.app.messages import MessageResult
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
    from sdd.mcp_server import mcp
    from sdd.views.audit import Audit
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
    *("views.log", "views.why", "app.answer", "app.clean", "app.doctor", "app.finish", "app.init"),
    *("app.messages", "cli.commands.completion", "mcp_server"),
)
"""Each public name comes from the first of these that has it."""


def _public(name: str) -> Any:
    modules = (import_module(f"sdd.{module}") for module in _MODULES)
    return next(vars(module)[name] for module in modules if name in vars(module))


_ALSO_PACKAGES = ("demo", "plan")
"""As an attribute, each is the function. It shares the package's names, such as `plan.parse`."""


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'sdd' has no attribute {name!r}")
        value = _public(name)
        if name in _ALSO_PACKAGES:
            value.__dict__ = vars(import_module(f"sdd.{name}"))
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name in _ALSO_PACKAGES and isinstance(value, ModuleType)):  # as an import does
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *__all__})


sys.modules[__name__].__class__ = _Package
old_names.install()
