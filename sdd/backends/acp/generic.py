"""An agent with no preset. It keeps its own tools, and sdd knows only what it chooses to report."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from acp import schema

from sdd.backends.acp.agent import Agent, News, Start, tool_server
from sdd.backends.base import Options, Request
from sdd.backends.prices import split_usage
from sdd.backends.runtime.edits import edit_denial
from sdd.domain.tiers import TIERS
from sdd.domain.usage import Usage
from sdd.system.environment import agent_environment
from sdd.system.vetting import denial

_OUTPUT = (schema.AgentMessageChunk, schema.AgentThoughtChunk, schema.ToolCallStart)


class GenericAgent(Agent):
    login_remedy = "Log in with the agent itself, or name its key's variable in `pass_env`."
    has_preset = False

    def __init__(self, argv: Sequence[str], request: Request, options: Options) -> None:
        super().__init__(argv, request, options)
        self.name = f"the agent {Path(argv[0]).name}"
        self._calls = 0
        self._usage: list[Usage] = []
        self._has_reported = self._has_worked_since = False

    def start(self, bridge_env: Mapping[str, str]) -> Start:
        env = agent_environment(self._options.pass_env) | self._request.env
        return Start(self._argv, self._request.checkout, env, [tool_server(bridge_env)])

    def chooses_in_session(self, model: str) -> bool:
        return model not in TIERS  # a tier's name stands for the agent's own choice

    def observe(self, update: object) -> None:
        # The protocol does not show model calls, so each tool call stands for one.
        self._calls += isinstance(update, schema.ToolCallStart)
        self._has_worked_since |= isinstance(update, _OUTPUT)
        if isinstance(update, schema.UsageUpdate):
            self._count(update)

    def _count(self, update: schema.UsageUpdate) -> None:
        """Its figures are totals for the session, earlier dispatches included."""
        before = Usage.model_validate_json(self.counted or "{}")
        totals = dict(before) | _totals(update)
        self.counted = Usage(**totals).model_dump_json(exclude_defaults=True)
        added = {}
        for name, total in _totals(update).items():
            earlier = getattr(before, name) or 0
            added[name] = total - earlier if total >= earlier else total  # or it started again
        if any(added.values()):
            self._usage.append(Usage(**added))
            self._has_reported, self._has_worked_since = True, False

    async def news(self, session: str) -> News:
        news = News(self._calls, self._usage)
        self._calls, self._usage = 0, []
        return news

    def is_counted(self, *, has_ended: bool) -> bool:
        return not self._has_worked_since or (self._has_reported and has_ended)

    def denial(self, call: schema.ToolCallUpdate) -> str | None:
        request = self._request
        if call.kind in ("edit", "delete", "move"):
            paths = [location.path for location in call.locations or ()] or ["."]
            reasons = (edit_denial(path, request.checkout, request.rights) for path in paths)
            return next(filter(None, reasons), None)
        match call.raw_input:
            case {"command": str(command)}:
                return denial(command, request.rights)
            case {"command": list(words)}:
                return denial(shlex.join(map(str, words)), request.rights)
        return None


def _totals(update: schema.UsageUpdate) -> dict[str, float]:
    """The fields of a `Usage` that the update gives."""
    totals: dict[str, float] = {}
    # Agents report a cost of 0 for a model whose price they do not know.
    if (cost := update.cost) and cost.currency == "USD" and 0 < cost.amount < float("inf"):
        totals["cost_usd"] = cost.amount
    if (tokens := update.cumulative_usage) and tokens.input_tokens and tokens.output_tokens:
        read, written = tokens.cached_read_tokens or 0, tokens.cached_write_tokens or 0
        usage = split_usage(tokens.input_tokens, tokens.output_tokens, read, written)
        totals |= usage.model_dump(exclude_unset=True)
    return totals
