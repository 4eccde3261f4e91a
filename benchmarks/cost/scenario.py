"""A ten-task plan, and a scripted model that does the same work for any version of sdd."""

import re
from collections import Counter

from tests.support.messages_server import Call, Reply, tool

UNITS = ("length", "mass", "time", "area", "volume", "speed", "force", "power", "data", "angle")
WITH_REMARK, UNVERIFIABLE, WITH_DEFECT = (2, 5, 8), (3, 6, 9), (4, 7)
CHECK = "python -m pytest -v --color=yes -p no:cacheprovider"

_RULE = """\
## {0}

`convert_{0}(value, source, target)` converts between the units of {0} that its table names.
The table maps each unit's name to its size in the base unit, and is the only place where a size is
written. Names are lower case, and a caller's name is used as given. An unknown name raises
`KeyError`, which the command line turns into a message. A negative value raises `ValueError`,
because no quantity here has a direction. The result is a float and is never rounded: rounding is
for whoever prints it. Converting to the same unit gives the value back. The function keeps no
state, reads no file and logs nothing, so that it can be called from any thread. Its tests cover
each unit against the base unit, zero, a negative value and an unknown name, and use no fixture.

"""
_TASK = """\
### Task {0}: Convert units of {1}

**Files:** `units/{1}.py`, `tests/test_{1}.py`

Add `convert_{1}(value, source, target)`, modelled on `units/count.py`, with the units `base`,
`kilo` and `milli`. A negative value raises `ValueError`, and an unknown unit `KeyError`.

- [ ] Write the tests, and see them fail.
- [ ] Write the module, and see them pass.
- [ ] Commit.

"""
_GUARD = '    if value < 0:\n        raise ValueError(f"{value} is negative")\n'


def module(unit: str, guard: str = _GUARD) -> str:
    return f'''\
"""Units of {unit}."""

SIZES = {{"base": 1.0, "kilo": 1000.0, "milli": 0.001}}


def convert_{unit}(value: float, source: str, target: str) -> float:
    """Converts `value` from the unit `source` to the unit `target`."""
{guard}    return value * SIZES[source] / SIZES[target]
'''


def tests(unit: str) -> str:
    return f"""\
import pytest

from units.{unit} import convert_{unit}


@pytest.mark.parametrize(("source", "size"), [("base", 1), ("kilo", 1000), ("milli", 0.001)])
def test_each_unit_against_the_base(source, size):
    assert convert_{unit}(2, source, "base") == pytest.approx(2 * size)


def test_an_unknown_unit_is_refused():
    with pytest.raises(KeyError):
        convert_{unit}(1, "base", "other")
"""


FILES = {
    "PLAN.md": "# Unit conversions\n\n**Spec:** SPEC.md\n\nOne module for each quantity.\n\n"
    + "".join(_TASK.format(number, unit) for number, unit in enumerate(UNITS, 1)),
    "SPEC.md": "# Unit conversions\n\n" + "".join(map(_RULE.format, UNITS)),
    ".gitignore": "__pycache__/\n",
    "units/__init__.py": "",
    "units/count.py": module("count"),
    "tests/test_count.py": tests("count"),
}
_ROLE_WITH_FIELD = {
    "batches": "preflight",
    "status": "implementer",
    "spec_compliant": "reviewer",
    "verdicts": "re-reviewer",
    "decisions": "arbiter",
    "findings": "final-reviewer",
}


class Script:
    """Plays every role. Each method yields a dispatch's turns, and then its result."""

    def __init__(self, reads_spec: bool) -> None:
        self.reads_spec, self.dispatches = reads_spec, Counter()
        self.role, self.turn, self._task, self._left = "", 0, 0, []

    def reply(self, call: Call) -> Reply:
        self.turn += 1
        if not self._left:
            fields = call.tools["submit_result"]["input_schema"]["properties"]
            self.role = next(role for field, role in _ROLE_WITH_FIELD.items() if field in fields)
            self.dispatches[self.role] += 1
            *turns, result = getattr(self, "_" + self.role.replace("-", "_"))(call)
            self.turn, self._left = 0, [*turns, [tool("submit_result", **result)]]
        return Reply(*self._left.pop(0))

    @property
    def _unit(self) -> str:
        return UNITS[self._task - 1]

    def _preflight(self, call):
        yield [tool("glob", pattern="**/*.py"), tool("read", file_path="units/count.py")]
        task = {"tier": "sonnet", "reason": "It is given as prose.", "fits": "One quantity."}
        yield {"tasks": [task | {"id": str(n)} for n in range(1, len(UNITS) + 1)]}

    def _implementer(self, call):
        is_fix = call.turn > 0
        self._task += not is_fix
        unit = self._unit
        if not is_fix:
            paths = ["units/count.py", "tests/test_count.py", *["SPEC.md"] * self.reads_spec]
            yield [tool("read", file_path=path) for path in paths]
            yield [
                tool("write", file_path=f"tests/test_{unit}.py", content=tests(unit)),
                tool("bash", command=CHECK),
            ]
        code = module(unit, "") if self._task in WITH_DEFECT and not is_fix else module(unit)
        yield [
            tool("write", file_path=f"units/{unit}.py", content=code),
            tool("bash", command=CHECK),
        ]
        yield [tool("bash", command=f"git add -A && git commit -m 'Convert units of {unit}'")]
        result = {
            "status": "DONE",
            "summary": f"Added convert_{unit} and its tests.",
            "report": f"units/{unit}.py follows units/count.py. The tests failed, then passed.",
            "tests": f"{CHECK}: all passed",
        }
        if self._task in WITH_REMARK:
            result["observations"] = [
                "The modules repeat one another, and could share a helper some day."
            ]
        yield result

    def _probe(self) -> str:
        call = f"from units.{self._unit} import *; convert_{self._unit}(-1, 'base', 'kilo')"
        return f'python -c "{call}" 2>&1 | grep ValueError'

    def _reviewer(self, call):
        yield [tool("bash", command=self._probe())]
        is_sound = self._task not in WITH_DEFECT
        text = "A negative value is converted, not refused."
        finding = {"severity": "important", "text": text, "repro": self._probe()}
        result = {"spec_compliant": is_sound, "quality_approved": True}
        result["findings"] = [] if is_sound else [finding]
        if self._task in UNVERIFIABLE:
            result["check_by_hand"] = [f"The billing service uses the same sizes for {self._unit}."]
        yield result

    def _re_reviewer(self, call):
        yield [tool("bash", command=self._probe())]
        verdict = {"addressed": True, "evidence": "It raises ValueError now."}
        yield {"verdicts": [verdict | {"id": id} for id in _ids(call)], "findings": []}

    def _arbiter(self, call):
        yield [tool("read", file_path=f"units/{self._unit}.py")]
        decision = {
            "action": "note",
            "what": "Go on as it is",
            "why": "nothing in this repository can settle it",
            "cost_if_wrong": "a small later change",
        }
        yield {"decisions": [decision | {"id": id} for id in _ids(call)]}

    def _final_reviewer(self, call):
        yield [tool("bash", command=CHECK)]
        yield {"findings": []}


def _ids(call: Call) -> list[str]:
    return re.findall(r"^- \[([^] x][^]]*)\] ", call.prompt, re.MULTILINE)
