"""The demo's agent, for the `command` backend. No model: every answer is written here."""

import json
import sys
import time
from pathlib import Path
from textwrap import dedent
from typing import Any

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
    from amounts import to_cents, to_text
    from shares import share_out

    def split_bill(total, names):
        return dict(zip(names, map(to_text, share_out(to_cents(total), len(names)))))
"""
_BILL_TEST = """
    import unittest
    from bill import split_bill

    class Bill(unittest.TestCase):
        def test_three_ways(self):
            owed = split_bill("10.00", ["Ana", "Ben", "Cy"])
            self.assertEqual(owed, {"Ana": "3.34", "Ben": "3.33", "Cy": "3.33"})
"""
# By task and round: the module, its code and its tests.
_WORK = {
    ("1", 0): ("amounts", _AMOUNTS, _AMOUNTS_TEST),
    ("2", 0): ("shares", _SHARES_THAT_LOSE_CENTS, _SHARES_TEST),
    ("2", 1): ("shares", _SHARES, _SHARES_TEST + _REMAINDER_TEST),
    ("3", 0): ("bill", _BILL, _BILL_TEST),
}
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
        "repro": "python3 -c 'from shares import *; assert sum(share_out(1000, 3)) == 1000'",
    },
}


def write(name: str, text: str) -> None:
    Path(name).write_text(dedent(text).lstrip(), encoding="utf-8")


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    task = request["task"]
    match request["role"]:
        case "preflight":
            return {"findings": [_MISMATCH]}
        case "implementer":
            module, code, tests = _WORK[task, request["round"]]
            write(f"{module}.py", code)
            write(f"test_{module}.py", tests)
            return {"status": "DONE", "summary": f"Wrote {module}.py and its tests."}
        case "reviewer":
            findings = [_FINDINGS[task]] if task in _FINDINGS else []
            return {"spec_compliant": task != "2", "quality_approved": True, "findings": findings}
        case "re-reviewer":
            return {
                "verdicts": [{"id": item["id"], "addressed": True} for item in request["items"]]
            }
        case _:
            return {"findings": []}


if __name__ == "__main__":
    time.sleep(float(sys.argv[1]))
    print(json.dumps({"result": _answer(json.load(sys.stdin)), "usage": {"cost_usd": 0}}))
