import pytest

from sdd.domain import facts
from sdd.domain.verdict import verdict
from tests.unit.domain.story import BASE, HEAD, check, finding, fold, judged, landed, opened, ruled

BUG = finding("final:0.1")
FOUND = [opened("final"), judged("final", raised=[BUG])]
RED_BASE = [
    facts.Baseline(commit=BASE, runs=(check(False),)),
    facts.ChecksChosen(checks=("make",), setup=()),
]


def test_a_plan_with_nothing_to_do_is_accepted_at_its_base():
    assert verdict(fold(), False) == facts.Finished(accepted=True, head=BASE)


@pytest.mark.parametrize(
    ("settled", "still_open"),
    [
        ([], (BUG,)),
        (ruled(facts.Carried, BUG), (BUG,)),
        (ruled(facts.Parked, BUG), ()),
        (judged("final", addressed=[BUG]), ()),
    ],
)
def test_a_finding_counts_until_it_is_addressed_or_parked(settled, still_open):
    ended = verdict(fold(FOUND, settled, landed("final")), True)
    assert (ended.accepted, ended.open) == (not still_open, still_open)


def test_the_verdict_is_on_what_landed_or_else_on_the_last_attempt():
    assert verdict(fold(FOUND, landed("final").replace(tip=BASE)), True).head == BASE
    assert verdict(fold(opened("do"), judged("do"), workflow="do"), True).head == HEAD


def test_a_check_that_never_passed_counts_only_with_require_green():
    state = fold(RED_BASE, opened("do"), judged("do", checks=[check(False)]), workflow="do")
    assert verdict(state, require_green=False).accepted

    strict = verdict(state, require_green=True)
    assert not strict.accepted and [found.check for found in strict.open] == ["make"]

    state.apply(judged("do", checks=[check(True)]))
    assert verdict(state, require_green=True).accepted
