"""The table of roles, the questions that the arbiter takes, and the validation of results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from pydantic import ValidationError

from sdd.domain import results
from sdd.domain.tiers import Tier


@dataclass(frozen=True)
class RoleSpec:
    """One role. Its prompt is `templates/<name>.md.j2`."""

    result: type[results.Result]
    kind: Literal["plans", "writes", "reviews", "rules"]
    """Only a `writes` role may change files. The audit reads verdicts from `reviews` roles."""
    tier: Tier
    """The usual tier. Pre-flight, triage or an escalation may choose another."""
    returns_plan: bool = False
    """Its result must pass `sdd check`."""
    agents_setting: str | None = None
    """The setting that gives each of several agents in this role its own model."""
    effort: Literal["low", "medium", "high"] = "medium"
    """Used unless the user sets one, since each vendor's default differs and may change."""
    follows_task: bool = False
    """It works at the tier that pre-flight or triage gives the task, which may be below `tier`."""


ROLES: dict[str, RoleSpec] = {
    "preflight": RoleSpec(results.PreflightResult, "plans", "opus"),
    "implementer": RoleSpec(results.ImplementerResult, "writes", "sonnet", follows_task=True),
    "reviewer": RoleSpec(results.ReviewerResult, "reviews", "sonnet"),
    "re-reviewer": RoleSpec(results.ReReviewerResult, "reviews", "sonnet"),
    "final-reviewer": RoleSpec(
        results.FinalReviewerResult,
        "reviews",
        "opus",
        agents_setting="final_reviewers",
        effort="high",
    ),
    "tester": RoleSpec(results.TesterResult, "reviews", "sonnet"),
    "arbiter": RoleSpec(results.ArbiterResult, "rules", "opus"),
    "triage": RoleSpec(results.TriageResult, "plans", "sonnet", effort="low"),
    "meta-judge": RoleSpec(results.Rubric, "plans", "sonnet", follows_task=True),
    "judge": RoleSpec(results.JudgeResult, "reviews", "sonnet", follows_task=True),
    "researcher": RoleSpec(results.MarkdownResult, "plans", "sonnet", agents_setting="researchers"),
    "planner": RoleSpec(results.PlanResult, "plans", "opus", True, "planners", effort="high"),
    "refiner": RoleSpec(results.PlanResult, "plans", "opus", returns_plan=True),
    "verifier": RoleSpec(results.VerifierResult, "reviews", "opus", effort="high"),
    "evaluator": RoleSpec(results.EvaluatorResult, "reviews", "opus", effort="high"),
}

if TYPE_CHECKING:
    Role: TypeAlias = str
else:
    Role = Literal[tuple(ROLES)]  # so that pydantic refuses any other name


RESULTS = {role: spec.result for role, spec in ROLES.items()}
TIER_CHOOSERS = ("preflight", "triage")
"""These run first, and give each task its tier."""

Topic: TypeAlias = Literal[
    "concerns", "unverified", "plan-mandated", "needs-context", "blocked", "breaker"
]
ACTIONS: dict[Topic, tuple[results.Action, ...]] = {
    "concerns": ("fix", "note", "stop"),
    "unverified": ("fix", "note", "stop"),
    "plan-mandated": ("fix", "park", "stop"),
    "needs-context": ("answer", "stop"),
    "blocked": ("answer", "escalate", "split", "rule", "stop"),
    "breaker": ("park", "carry", "stop"),
}
_MAX_COMMAND_BYTES = 100_000
"""Linux refuses an argument of more than 128 kB."""


class InvalidResult(Exception):
    """The message tells the agent what to repair."""


def validate(
    role: Role, raw: object, topic: Topic | None, ids: Sequence[str], also: Iterable[Topic] = ()
) -> results.Result:
    """`also` are the other topics of a question that has several."""
    if raw is None:
        raise InvalidResult("no result was submitted")
    try:
        result = RESULTS[role].model_validate(raw)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, e['loc'])) or 'result'}: {e['msg']}" for e in error.errors()
        )
        raise InvalidResult("; ".join(problems)) from error
    if topic and isinstance(result, results.ArbiterResult):
        if sorted(decision.id for decision in result.decisions) != sorted(ids):
            raise InvalidResult(f"give exactly one decision for each of: {', '.join(ids)}")
        actions = dict.fromkeys(action for asked in (topic, *also) for action in ACTIONS[asked])
        if any(decision.action not in actions for decision in result.decisions):
            raise InvalidResult(f"the actions for this question are: {', '.join(actions)}")
    if ids and any(given.id not in ids for given in getattr(result, "corrections", ())):
        raise InvalidResult(f"corrections: each `id` is one of: {', '.join(ids)}")
    if ids and isinstance(result, results.TesterResult):
        given = [probe.id for probe in result.probes]
        if len(set(given).intersection(ids)) < len(given):
            raise InvalidResult(f"probes: give at most one for each of: {', '.join(ids)}")
    # These are not pydantic validators, because results in existing journals must still load.
    for command in _commands_in(result):
        if "\0" in command or len(command.encode(errors="replace")) > _MAX_COMMAND_BYTES:
            raise InvalidResult("a check, setup or repro command holds a NUL or is over 100 kB")
    if isinstance(result, results.MarkdownResult) and "\0" in result.markdown:
        raise InvalidResult("markdown: it holds a NUL character")
    return result


def _commands_in(result: results.Result) -> list[str]:
    if isinstance(result, results.PreflightResult):
        return [*result.checks, *result.setup]
    lists = ("findings", "verdicts", "issues", "gaps", "repros", "corrections")
    repros = [part.repro for name in lists for part in getattr(result, name, ())]
    return repros + [probe.command for probe in getattr(result, "probes", ())]


@cache
def schema(role: Role) -> dict[str, Any]:
    """The role's JSON Schema, cut down to the keywords that every provider accepts."""
    full = RESULTS[role].model_json_schema()

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        if "anyOf" in node:  # always `X | None`, and leaving the key out says the same
            node = node["anyOf"][0] | node
        if "$ref" in node:
            node = full["$defs"][node["$ref"].rpartition("/")[2]] | node
        kept = {key: value for key, value in node.items() if key in ("type", "description", "enum")}
        if "items" in node:
            kept["items"] = plain(node["items"])
        if "properties" in node:
            kept["properties"] = {name: plain(sub) for name, sub in node["properties"].items()}
            kept |= {"required": node.get("required", []), "additionalProperties": False}
        return kept

    return plain(full)
