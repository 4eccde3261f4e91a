"""`sdd run --dry-run`: what a run would do, as far as can be told without a model."""

import json
from collections.abc import Sequence
from typing import Any

from sdd.domain.graph import Unit, critical_path, schedule
from sdd.domain.outline import Outline
from sdd.domain.roles import RUN_ROLES, Role
from sdd.domain.state import State
from sdd.domain.text import count, one_line
from sdd.domain.tiers import Tier, highest
from sdd.effects.cast import Cast
from sdd.effects.config import Config
from sdd.views.layout import heading, section, table

_BEFORE_PREFLIGHT = "Pre-flight may still change tiers, add dependencies and batch small tasks."


def render(
    state: State, outline: Outline, config: Config, redo: Sequence[str], as_json: bool
) -> str:
    data = _forecast(state, outline, config, redo)
    if as_json:
        return json.dumps(data)
    rows = (
        (
            task["id"],
            one_line(task["title"], 44),
            task["state"],
            one_line(", ".join(task["after"]), 24),
            task["model"] or "",
        )
        for task in data["tasks"]
    )
    path = data["critical_path"]
    return "\n".join(
        (
            heading(f"Dry run: {count(len(outline.cards), 'task')}; nothing is dispatched."),
            "",
            *table(("task", "title", "state", "after", "implementer"), rows),
            "",
            f"Critical path: {' -> '.join(path) or 'none'} ({count(len(path), 'step')})",
            *section("Models", (f"{role}: {model}" for role, model in data["models"].items())),
            *section("Checks", data["checks"] or ["none declared; pre-flight will propose some"]),
            *section("Setup", data["setup"]),
            *([] if state.preflight else ["", _BEFORE_PREFLIGHT]),
        )
    )


def _forecast(
    state: State, outline: Outline, config: Config, redo: Sequence[str]
) -> dict[str, Any]:
    states = {
        card.id: "complete" if card.id in state.completed else "skipped"
        for card in outline.cards
        if card.id not in redo and (card.id in state.completed or state.is_skipped(card))
    }
    pending = [card for card in outline.cards if card.id not in states]
    ticked = [card for card in outline.cards if states.get(card.id) == "skipped"]
    units = schedule(pending, state.guidance, state.batches, ticked)
    unit_of = {id: unit for unit in units for id in unit.ids}
    cast, ladder = Cast(config, RUN_ROLES), config.terms.ladder

    def model(role: Role, tier: Tier) -> str:
        player = cast.player(role, ladder.allow(tier), ladder.model)
        return f"{player.model} ({player.backend})"

    def tier_of(unit: Unit) -> Tier:
        guidance = (state.guidance.get(id) for id in unit.ids)
        return highest(*((said and said.tier) or "sonnet" for said in guidance))

    def after(unit: Unit) -> list[str]:
        return [other.ids[0] for other in sorted(unit.after, key=lambda u: u.cards[0].line)]

    tasks = [
        {
            "id": card.id,
            "title": card.title,
            "state": states.get(card.id, "pending"),
            "after": after(unit) if unit else [],
            "model": model("implementer", tier_of(unit)) if unit else None,
        }
        for card in outline.cards
        for unit in [unit_of.get(card.id)]
    ]
    on_sonnet = ("implementer", "reviewer", "re-reviewer")
    return {
        "state": "dry-run",
        "tasks": tasks,
        "critical_path": [unit.ids[0] for unit in critical_path(units)],
        "models": {r: model(r, "sonnet" if r in on_sonnet else "opus") for r in RUN_ROLES},
        "checks": list(dict.fromkeys(config.checks + outline.checks) or state.checks),
        "setup": list(config.setup or state.setup),
    }
