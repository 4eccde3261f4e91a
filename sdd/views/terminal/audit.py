"""What `sdd audit` prints."""

from sdd.auditor import Audit
from sdd.domain.text import count, one_line
from sdd.views.terminal.layout import heading, styled


def audit_text(audit: Audit) -> str:
    verdict = count(len(audit.exceptions), "exception") if audit.exceptions else "the record holds"
    so_far = "" if audit.finished else " so far"
    lines = [heading(f"Audit of {audit.source}: {verdict}{so_far}."), ""]
    for section in audit.sections:
        for text in section.exceptions:
            lines.append(_row(styled("FAIL", "red", "bold"), section.name, text))
        if not section.exceptions:
            lines.append(_row(styled("ok  ", "green"), section.name, section.verified))
        lines += (_row("note", section.name, text) for text in section.remarks)
    return "\n".join(lines)


def _row(mark: str, name: str, text: str) -> str:
    return f"{mark}  {name:<9}  {one_line(text)}"
