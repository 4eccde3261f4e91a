import json
from copy import deepcopy

import pytest

from sdd.domain.errors import UsageError
from sdd.domain.proof import Proof
from sdd.store.journal import parse_journal, read_records
from sdd.store.upgrade import upgraded
from tests.stored_formats.releases import JOURNALS


def stored(release):
    return list(read_records(JOURNALS / release / "run" / "journal.jsonl"))


def proofs(records):
    found = (record["data"].get("proved") for record in upgraded(records))
    return [finding["text"] for finding in found if finding]


def test_the_stored_records_stay_as_they_are():
    records = stored("0.3.0")[1:]
    before = deepcopy(records)

    assert list(upgraded(records)) != before
    assert records == before


def test_a_time_out_among_a_proofs_runs_proves_nothing():
    runs = [{"command": "slow", "code": None, "output": ""}]
    record = {"step": "ProveTests", "key": "task-1/proof", "essence": "", "data": {"runs": runs}}

    [today] = upgraded([record])

    assert Proof.model_validate(today["data"]).remarks == [
        "without the change, its tests could not run (a time-out), so `slow` proves nothing"
    ]


@pytest.mark.parametrize(("accepted", "due"), [(False, ["Off by one."]), (True, [])])
def test_a_proof_of_format_3_gets_its_finding_unless_the_run_was_accepted_since(accepted, due):
    records = stored("0.3.0")[1:]
    end = {"fact": "Finished", "at": records[-1].get("at", 2e9), "data": {"accepted": accepted}}

    assert proofs([*records, end]) == due


@pytest.mark.parametrize(
    "damage", [None, 7, [], {}, {"fact": "Judged", "data": 7}, {"format": "1"}]
)
def test_a_damaged_line_of_an_old_journal_is_named(damage):
    records = stored("0.3.0")
    records.insert(-1, damage)
    lines = [json.dumps(record).encode() + b"\n" for record in records]

    with pytest.raises(UsageError, match=f"damaged at line {len(records) - 1},"):
        parse_journal(lines, "of the test")
