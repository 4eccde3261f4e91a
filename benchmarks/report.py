"""How long a big run takes to read: its report, its audit and one line's origin."""

from benchmarks.controller import median_time, run, scratch
from tests.support.project import plan_text


def measure(tasks: int = 1000) -> dict[str, float]:
    with scratch(plan_text(tasks)) as project:
        run(project, "--check", "true")
        page = project.home / "report.html"

        def seconds(*args: object) -> float:
            return median_time(lambda: project.sdd(*args))

        figures = {
            "tasks": tasks,
            "HTML report, seconds": seconds("report", "PLAN.md", "-o", page),
            "its size in MB": page.stat().st_size / 1e6,
            "Markdown report, seconds": seconds("report", "PLAN.md", "-o", "-"),
            "audit, seconds": seconds("audit", "PLAN.md"),
            "why, seconds": seconds("why", "task-1.txt:1"),
        }
        assert page.read_text().count("<ins>") == tasks, "the page lacks some task's diff"
        return figures
