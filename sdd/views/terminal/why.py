"""What `sdd why` prints."""

import textwrap

from sdd.domain.keys import Key
from sdd.domain.ledger import label_of
from sdd.domain.text import one_line, printable
from sdd.views.terminal.closing import ruling_line
from sdd.views.terminal.layout import heading, section
from sdd.views.why import LineOrigin, TrackedFindingSummary


def origin_text(origin: LineOrigin) -> str:
    found, judged, state = origin.result(), origin.judged, origin.run.state
    tasks = state.plan.by_id
    is_final = tasks and judged.work_item not in state.user.requests
    work = label_of(found.tasks, "The final review" if is_final else judged.label)
    titles = "; ".join(tasks[id].title for id in found.tasks if id in tasks)
    when = f"fix round {found.round}" if found.round else "the first attempt"
    if Key(judged.work_item).root != judged.work_item:
        when += " at resolving its merge"
    if found.model:
        when += f", by {one_line(found.model)}"
    lines = [
        heading(f"{found.path}:{found.line} {origin.where}"),
        f"    {one_line(found.text, 200)}",
        "",
        heading(f"{work}: {titles}" if titles else work),
        f"  run      {one_line(found.source)}",
        f"  commit   {(found.commit or '')[:7]} {one_line(found.subject)}",
        f"  written  in {when}",
        *section("Findings", map(_finding, found.findings)),
        *section("Rulings", map(ruling_line, found.rulings)),
    ]
    if found.brief:
        lines += ["", heading("Brief"), textwrap.indent(printable(found.brief).strip(), "  ")]
    return "\n".join(lines)


def _finding(finding: TrackedFindingSummary) -> str:
    detail = f" {finding.detail}" if finding.fate in ("addressed", "carried") else ""
    return f"[{finding.short_id}] [{finding.severity}, {finding.fate}{detail}] {finding.in_full}"
