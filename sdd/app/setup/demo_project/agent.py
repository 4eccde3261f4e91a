"""The demo's agent, for the `command` backend. No model: every answer is written here."""

import json
import shlex
import shutil
import sys
import time
from pathlib import Path
from textwrap import dedent
from typing import Any

PYTHON = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
SMOKE_TEST = """
    import unittest

    class Project(unittest.TestCase):
        def test_has_a_plan(self):
            with open("PLAN.md") as plan:
                self.assertIn("Task 1", plan.read())
"""
_AMOUNTS = """
    from decimal import Decimal

    def to_cents(text):
        return int(Decimal(text) * 100)

    def to_text(cents):
        return f"{Decimal(cents) / 100:.2f}"
"""
_AMOUNTS_TEST = """
    import unittest
    from amounts import to_cents, to_text

    class Amounts(unittest.TestCase):
        def test_there_and_back(self):
            self.assertEqual(to_cents("12.50"), 1250)
            self.assertEqual(to_text(1250), "12.50")
"""
_SHARES_THAT_LOSE_CENTS = """
    def share_out(cents, people):
        return [cents // people] * people
"""
_SHARES = """
    def share_out(cents, people):
        share, left_over = divmod(cents, people)
        return [share + (person < left_over) for person in range(people)]
"""
_SHARES_TEST = """
    import unittest
    from shares import share_out

    class Shares(unittest.TestCase):
        def test_even(self):
            self.assertEqual(share_out(900, 3), [300, 300, 300])
"""
_REMAINDER_TEST = """
        def test_no_cent_is_lost(self):
            self.assertEqual(share_out(1000, 3), [334, 333, 333])
"""
_BILL = """
    import os
    from urllib.parse import parse_qs
    from wsgiref.simple_server import make_server
    from amounts import to_cents, to_text
    from shares import share_out

    def page(query):
        [total], names = query["total"], query["name"]
        shares = map(to_text, share_out(to_cents(total), len(names)))
        return "".join(f"{name} owes {share}\\n" for name, share in zip(names, shares))

    def app(request, respond):
        body = page(parse_qs(request["QUERY_STRING"])).encode("ascii")
        respond("200 OK", [("Content-Type", "text/plain; charset=ascii")])
        return [body]

    if __name__ == "__main__":
        make_server("127.0.0.1", int(os.environ["PORT"]), app).serve_forever()
"""
_BILL_TEST = """
    import unittest
    from bill import page

    class Bill(unittest.TestCase):
        def test_two_ways(self):
            said = page({"total": ["0.03"], "name": ["Ana", "Zoë"]})
            self.assertEqual(said, "Ana owes 0.02\\nZoë owes 0.01\\n")
"""
# By task and round: the module, its code and its tests.
_WORK = {
    ("1", 0): ("amounts", _AMOUNTS, _AMOUNTS_TEST),
    ("2", 0): ("shares", _SHARES_THAT_LOSE_CENTS, _SHARES_TEST),
    ("2", 1): ("shares", _SHARES, _SHARES_TEST + _REMAINDER_TEST),
    ("3", 0): ("bill", _BILL, _BILL_TEST),
    (None, 1): ("bill", _BILL.replace("ascii", "utf-8"), _BILL_TEST),
}
_VISIT = """sdd serve -- {python} - <<'PY'
import os, urllib.request
page = urllib.request.urlopen(os.environ["SDD_WEB_URL"] + "/?{query}").read().decode()
assert {expected!a} in page, page
PY"""
_PROBES = {
    "The page says what each person owes.": _VISIT.format(
        python=PYTHON, query="total=10.00&name=Ana&name=Ben&name=Cy", expected="Ana owes 3.34"
    ),
    "No cent is lost, whatever the total.": (
        f"{PYTHON} -c 'import shares\n"
        "for cents in range(999): assert sum(shares.share_out(cents, 7)) == cents'"
    ),
    "The page takes any name, such as Zoë.": _VISIT.format(
        python=PYTHON, query="total=5&name=Zo%C3%AB", expected="Zoë owes 5.00"
    ),
}
_OVERVIEW = "A web page splits a bill among any number of people, in whole cents that add up."
_BEFORE_RELEASE = "Set `PORT` wherever `bill.py` is started."
_MISMATCH = {
    "severity": "important",
    "text": "Task 3 calls split_evenly, but Task 2 names it share_out",
    "tasks": ["3"],
    "ruling": "Task 3 uses share_out",
    "why": "Task 2 defines the name",
    "cost_if_wrong": "one rename in two files",
}
_FINDINGS = {
    "1": {
        "severity": "minor",
        "text": "to_cents drops a third decimal",
        "location": "amounts.py:4",
    },
    "2": {
        "severity": "critical",
        "text": "share_out(1000, 3) loses a cent, and the only test divides evenly",
        "location": "shares.py:2",
        "repro": f"{PYTHON} -c 'from shares import *; assert sum(share_out(1000, 3)) == 1000'",
    },
}


def write(name: str, text: str) -> None:
    Path(name).write_text(dedent(text).lstrip(), encoding="utf-8")


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    task = request["task"]
    match request["role"]:
        case "preflight":
            return {"findings": [_MISMATCH], "requirements": list(_PROBES)}
        case "implementer":
            module, code, tests = _WORK[task, request["round"]]
            write(f"{module}.py", code)
            write(f"test_{module}.py", tests)
            steps = [_BEFORE_RELEASE] if task == "3" else []
            return {"status": "DONE", "summary": f"Wrote {module}.py.", "before_release": steps}
        case "tester":
            asked = request["items"]
            return {"probes": [{"id": i["id"], "command": _PROBES[i["text"]]} for i in asked]}
        case "reviewer":
            findings = [_FINDINGS[task]] if task in _FINDINGS else []
            return {"spec_compliant": task != "2", "quality_approved": True, "findings": findings}
        case "re-reviewer":
            return {
                "verdicts": [{"id": item["id"], "addressed": True} for item in request["items"]]
            }
        case _:
            return {"findings": [], "overview": _OVERVIEW}


if __name__ == "__main__":
    time.sleep(float(sys.argv[1]))
    print(json.dumps({"result": _answer(json.load(sys.stdin)), "usage": {"cost_usd": 0}}))
