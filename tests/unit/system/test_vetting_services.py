import pytest

from sdd.system.rights import JUDGE
from sdd.system.vetting import denial


@pytest.mark.parametrize(
    ("command", "is_allowed"),
    [
        ("""sdd serve -- sh -c 'curl -fsS "$SDD_WEB_URL/" | grep Hi'""", True),
        ("""sdd serve -- sh -c 'curl -d a=b ${SDD_URL}/like'""", True),
        ("curl http://127.0.0.1:$SDD_WEB_PORT/health", True),
        ("curl $SDD_WEB_URL https://example.invalid", False),
        ("curl http://localhost.example.invalid/", False),
        ("curl $ELSEWHERE", False),
        ("curl example.invalid", False),
    ],
)
def test_a_judge_with_no_sandbox_may_ask_only_its_own_services(command, is_allowed):
    assert (denial(command, JUDGE) is None) == is_allowed
