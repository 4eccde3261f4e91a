"""A scripted agent for the `command` backend: `agent.py FOLDER`.

FOLDER/script.json holds rules (see `Project.on`); each request is appended to FOLDER/calls.jsonl.
Where no rule applies, writers write one file and judges approve.
"""

import _json
import os
import sys

PLAN = """# Greeting

## Global Constraints
- Plain text only.

## Validation Commands
- `true`

### Task 1: Write the greeting
**Files:** `greeting.txt`
**Depends on:** none

Write a greeting to the file. Acceptance: `test -f greeting.txt`
"""
FIRST_ACTION = {"concerns": "note", "unverified": "note", "plan-mandated": "park"}
FIRST_ACTION |= {"needs-context": "answer", "blocked": "answer", "breaker": "park"}


class json:
    """The standard library's own C code. Importing `json` would double this program's time."""

    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float

    def load(file):
        return _json.make_scanner(json)(file.read(), 0)[0]

    def dumps(value):
        style = (_json.encode_basestring_ascii, None, ": ", ", ", False, False, True)
        return "".join(_json.make_encoder(None, None, *style)(value, 0))


def default_result(request, rule):
    ids = [item["id"] for item in request["items"]]
    decision = {
        "action": FIRST_ACTION.get(request["question"]),
        "what": "the decision",
        "why": "the reason",
        "cost_if_wrong": "the cost",
    }
    report = f"Report of task {request['task']}, round {request['round']}."
    return {
        "preflight": {"findings": [], "tasks": [], "batches": [], "checks": [], "setup": []},
        "implementer": {"status": "DONE", "summary": "Did it.", "report": report, "tests": "ok"},
        "reviewer": {"spec_compliant": True, "quality_approved": True, "findings": []},
        "re-reviewer": {
            "verdicts": [{"id": id, "addressed": rule.get("addressed", True)} for id in ids]
        },
        "final-reviewer": {"findings": []},
        "tester": {"probes": []},
        "arbiter": {"decisions": [decision | rule.get("decide", {}) | {"id": id} for id in ids]},
        "triage": {"tier": "sonnet"},
        "meta-judge": {"criteria": [{"name": "correctness", "weight": 1}], "checklist": []},
        "judge": {"score": 4.5, "issues": []},
        "researcher": {"markdown": "What the sources say."},
        "planner": {"markdown": PLAN},
        "refiner": {"markdown": PLAN},
        "verifier": {"pass": True, "summary": "All there.", "gaps": []},
        "evaluator": {"verdict": "pass", "reasons": []},
    }[request["role"]]


def claim(path):
    try:
        os.mkdir(path)
    except FileExistsError:
        return False
    return True


def find_rule(folder, request):
    with open(f"{folder}/script.json") as file:
        rules = json.load(file)
    for rule in rules:
        matches = all(request[key] == value for key, value in rule["when"].items())
        if matches and rule.get("prompt_has", "") in request["prompt"]:
            uses = (f"{folder}/used-{rule['id']}-{n}" for n in range(rule.get("times", 0)))
            if "times" not in rule or any(map(claim, uses)):
                return rule
    return {}


def main(folder):
    request = json.load(sys.stdin)
    call = request | {"cwd": os.getcwd(), "env": dict(os.environ)}
    with open(f"{folder}/calls.jsonl", "ab", buffering=0) as log:
        log.write(f"\n{json.dumps(call)}\t".encode())  # the tab shows that no kill tore it
    rule = find_rule(folder, request)
    os.environ.update(TASK=request["task"] or "change", ROUND=str(request["round"]))
    writes = request["role"] == "implementer" and "reply" not in rule
    if shell := rule.get("sh", 'echo "round $ROUND" > "task-$TASK.txt"' if writes else ""):
        os.system(shell)
    if "stdout" in rule:
        print(rule["stdout"])
        sys.exit(rule.get("exit", 0))
    reply = {
        "result": default_result(request, rule) | rule.get("result", {}),
        "resume": rule.get("token", f"{request['role']}-{request['task']}"),
        "usage": rule.get("usage", {"input_tokens": 100, "output_tokens": 10, "cost_usd": 0.01}),
    }
    print(json.dumps(rule.get("reply", reply)))


if __name__ == "__main__":
    main(sys.argv[1])
