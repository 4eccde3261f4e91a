"""The commands that are timed."""

from dataclasses import replace

from benchmarks.commands.interfaces import Command

PLAN = {"plan": "PLAN.md"}
TASK = {"task": "Add a greeting"}

READING = {
    "check": Command("check", PLAN, tool="check"),
    "run --dry-run": Command("run", PLAN, {"dry_run": True}, "dry_run"),
    "status": Command("status", PLAN, tool="status"),
    "status, of all runs": Command("status", tool="list_runs"),
    "log": Command("log", PLAN, tool="log"),
    "report": Command("report", PLAN, {"output": "../report.html"}),
    "why": Command("why", {"location": "task-1.txt:1"}),
    "audit": Command("audit", PLAN),
    "workspace": Command("workspace", PLAN),
    "brief": Command("brief", PLAN | {"task": "1"}),
    "package": Command("package", PLAN | {"base": "main", "head": "sdd/PLAN"}),
    "doctor": Command("doctor"),
}
_RUN = Command("run", PLAN, tool="run", tool_options={"budget": 100_000})
# In this order these two take a run from a question about its last task to its end.
RESUMING = {
    "pause": Command("pause", PLAN, tool="pause"),
    "answer": Command("answer", PLAN | {"text": "Yes"}, tool="answer"),
    "run, up to that pause": replace(_RUN, exit_code=3),
}
CHANGING = {
    "steer": Command("steer", PLAN | {"text": "Use tabs"}, tool="steer"),
    "overrule": Command("overrule", PLAN | {"ruling": "R1", "text": "Use B"}, tool="overrule"),
    "skip": Command("skip", PLAN | {"task": "9999"}),
    "run, from the last task on": _RUN,
    "run, when finished": _RUN,
    "fix": Command("fix", PLAN, {"message": "Say more"}, "fix", {"text": "Say more"}),
    "sync": Command("sync", PLAN, tool="sync"),
    "finish --keep": Command("finish", PLAN, {"keep": True}, "finish", {"action": "keep"}),
    "clean": Command("clean"),
}
WITHOUT_A_PLAN = {
    "review": Command("review", options={"base": "HEAD^"}),
    "init": Command("init"),
    "trust": Command("trust"),
    "plan": Command("plan", TASK, {"output": "NEW.md"}, "plan", {"plan": "NEW.md"}),
    "do": Command("do", TASK),
    "ticket": Command("ticket", {"ticket": "TICKET.md"}),
    "evaluate": Command("evaluate", {"ticket": "TICKET.md"}),
    "auto": Command("auto", {"task": "Add a farewell"}, {"output": "AUTO.md"}),
}
ON_THE_COMMAND_LINE = ("--help", "completion bash", "demo", "doctor --checks", "serve -- true")
