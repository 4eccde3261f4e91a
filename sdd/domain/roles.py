"""The roles, the result that each owes, and the questions that the arbiter takes."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, TypeAlias

from pydantic import ValidationError

from sdd.domain import results

Role: TypeAlias = Literal[
    "preflight",
    "implementer",
    "reviewer",
    "re-reviewer",
    "final-reviewer",
    "arbiter",
    "triage",
    "meta-judge",
    "judge",
    "researcher",
    "planner",
    "refiner",
    "verifier",
    "evaluator",
]
Topic: TypeAlias = Literal[
    "concerns", "unverified", "plan-mandated", "needs-context", "blocked", "breaker"
]

RESULTS: dict[Role, type[results.Result]] = {
    "preflight": results.PreflightResult,
    "implementer": results.ImplementerResult,
    "reviewer": results.ReviewerResult,
    "re-reviewer": results.ReReviewerResult,
    "final-reviewer": results.FinalReviewerResult,
    "arbiter": results.ArbiterResult,
    "triage": results.TriageResult,
    "meta-judge": results.Rubric,
    "judge": results.JudgeResult,
    "researcher": results.MarkdownResult,
    "planner": results.MarkdownResult,
    "refiner": results.MarkdownResult,
    "verifier": results.VerifierResult,
    "evaluator": results.EvaluatorResult,
}
RUN_ROLES: tuple[Role, ...] = (
    *("preflight", "implementer", "reviewer", "re-reviewer", "final-reviewer", "arbiter"),
)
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


def validate(role: Role, raw: object, topic: Topic | None, ids: Sequence[str]) -> results.Result:
    if raw is None:
        raise InvalidResult("no result was submitted")
    try:
        result = RESULTS[role].model_validate(raw)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc'])) or 'result'}: {e['msg']}" for e in error.errors())
        raise InvalidResult("; ".join(faults)) from error
    if topic and isinstance(result, results.ArbiterResult):
        if sorted(decision.id for decision in result.decisions) != sorted(ids):
            raise InvalidResult(f"give exactly one decision for each of: {', '.join(ids)}")
        if any(decision.action not in ACTIONS[topic] for decision in result.decisions):
            raise InvalidResult(f"the actions for this question are: {', '.join(ACTIONS[topic])}")
    # Not rules of the models, which must go on reading what journals already hold.
    if isinstance(result, results.PreflightResult):
        for command in (*result.checks, *result.setup):
            if "\0" in command or len(command.encode(errors="replace")) > _MAX_COMMAND_BYTES:
                raise InvalidResult("a check or setup command holds a NUL or is over 100 kB")
    if isinstance(result, results.MarkdownResult) and "\0" in result.markdown:
        raise InvalidResult("markdown: it holds a NUL character")
    return result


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
