"""Turns a parsed plan into the snapshot that a run records, and the texts that it names."""

from sdd.domain.plan_snapshot import Document, PlanSnapshot
from sdd.domain.steps import ApplyReading
from sdd.domain.text import one_line
from sdd.plans.model import Plan
from sdd.store.blobs import Blobs, blob_id
from sdd.system.secrets import mask_model

CONTEXT = "plan-context.md"


def snapshot_of(plan: Plan, text: str) -> PlanSnapshot:
    """Without the files that the plan refers to. Its blobs are `text` and `plan.context`."""
    context = Document(file=CONTEXT, blob=blob_id(plan.context))
    snapshot = PlanSnapshot(
        title=plan.title,
        text=Document(file="plan.md", blob=blob_id(text)),
        tasks=plan.tasks,
        constraints=plan.constraints,
        checks=plan.checks,
        background=(context,) if plan.context.strip() else (),
        spec=plan.spec,
        siblings=plan.siblings,
        rules=plan.rules,
        links=plan.links,
        guessed=plan.guessed,
        is_reading=plan.dialect == "reading",
    )
    return mask_model(snapshot)


def apply_reading(step: ApplyReading, blobs: Blobs) -> PlanSnapshot:
    from sdd.plans.parse import parse_plan  # slow to import

    known, text = step.plan, blobs.get(step.plan.text.blob)
    plan = parse_plan(text, step.reading)
    blobs.put(plan.context)
    snapshot = snapshot_of(plan, text)
    tasks = (
        task.replace(title=one_line(read.title, 200), done=read.done)
        for task, read in zip(snapshot.tasks, step.reading, strict=True)
    )
    sources = (document for document in known.background if document.source)
    return snapshot.replace(
        tasks=tuple(tasks), background=(*snapshot.background, *sources), linked=known.linked
    )
