"""The `finish` tool. The client asks the user for consent, so no argument can stand in for it."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver import Context, Elicit, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

from sdd.api import commands
from sdd.api.threads import call
from sdd.app.caller import Caller
from sdd.app.records.archiving import head_of
from sdd.app.records.find import find_record
from sdd.domain.errors import UsageError
from sdd.domain.text import one_line
from sdd.integrations.mcp.tool_types import Json, Plan, as_tool_errors, tool_result
from sdd.views import summary

Action: TypeAlias = Literal["merge", "pr", "keep", "discard"]


class Consent(BaseModel):
    agree: bool = Field(title="Yes, do this")


@dataclass(frozen=True)
class FinishOffer:
    question: str
    """It names the commit, so consent holds for that commit only."""
    command: str

    @classmethod
    def of(cls, caller: Caller, plan: str, action: Action, squash: bool) -> "FinishOffer":
        repository = caller.repository
        run = find_record(repository, Path(plan))
        started, name = run.state.started, run.paths.name
        if action in ("merge", "pr") and (state := summary.run_state(run)) != "complete":
            raise UsageError(f"the run {name} is {state}, and this tool takes only accepted work")
        work = f"{started.branch or name} (at {head_of(repository, run)[:7]})"
        target = started.user_branch or repository.current_branch()
        deed = {
            "merge": f"Merge {work} into {target}",
            "pr": f"Push {work} with its record, and open or update its pull request",
            "discard": f"Discard {work} with its journal and transcripts",
            "keep": f"Keep {work}",
        }[action]
        command = ["sdd", "finish", name, f"--{action}"]
        if squash:
            deed += ", as one commit"
            command.append("--squash")
        return cls(one_line(f"{deed}? The repository is {repository.root}."), shlex.join(command))

    def refusal(self, why: str) -> ToolError:
        return ToolError(
            f"Nothing was changed: {why}. Do not do this another way. The user can type, in a "
            f"terminal: {self.command}"
        )


def _can_ask(context: Context) -> bool:
    offered = context.client_capabilities.elicitation if context.client_capabilities else None
    # A client that names neither mode has forms.
    return offered is not None and (offered.form is not None or offered.url is None)


def finish_tool(folder: Path) -> Callable[..., Json]:
    def propose(plan: str, action: Action, squash: bool) -> FinishOffer:
        with as_tool_errors():
            return call(lambda caller: FinishOffer.of(caller, plan, action, squash), folder)

    def ask(
        action: Action, proposal: Annotated[FinishOffer, Resolve(propose)], context: Context
    ) -> Consent | Elicit[Consent]:
        if action == "keep":
            return Consent(agree=True)
        if not _can_ask(context):
            raise proposal.refusal("this needs the user's consent, and this client cannot ask")
        return Elicit(proposal.question, Consent)

    def finish(
        plan: Plan,
        action: Action,
        proposal: Annotated[FinishOffer, Resolve(propose)],
        reply: Annotated[ElicitationResult[Consent], Resolve(ask)],
        squash: Annotated[bool, Field(description="With merge or pr: make one commit.")] = False,
    ) -> Json:
        """Merges a run's branch, opens its pull request, keeps it or discards it.

        For all but `keep`, the user is asked to confirm. If `taken` is null, nothing was changed,
        and `detail` says why.
        """
        if not (isinstance(reply, AcceptedElicitation) and reply.data.agree):
            raise proposal.refusal("the user did not confirm")
        if propose(plan, action, squash) != proposal:
            raise proposal.refusal("the run changed while the user was being asked")
        return tool_result(
            lambda tell: commands.finish(
                plan,
                cwd=folder,
                on_event=tell,
                merge=action == "merge",
                pr=action == "pr",
                keep=action == "keep",
                discard=action == "discard",
                squash=squash,
            )
        )

    return finish
