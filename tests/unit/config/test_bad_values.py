import pytest

from sdd.config.loading import load_config
from sdd.domain.errors import UsageError


@pytest.mark.parametrize(
    ("given", "key", "said"),
    [
        ({"jobs": "many"}, "jobs", 'it is "many"; give a whole number'),
        ({"jobs": 0}, "jobs", "it is 0; give 1 or more"),
        ({"budget": [5]}, "budget", "it is [5]; give a number"),
        ({"prove_tests": 7}, "prove_tests", "it is 7; give true or false"),
        ({"checks": True}, "checks", "it is true; give a list in [brackets]"),
        ({"checks": ["a", 3]}, "checks[1]", "it is 3; give text in quotes"),
        ({"model": " "}, "model", 'it is " "; give text that is not blank'),
        ({"max_tier": "big"}, "max_tier", "it is \"big\"; give 'haiku', 'sonnet' or 'opus'"),
        ({"roles": {"judge": "opus"}}, "roles.judge", 'it is "opus"; give a table'),
        ({"model": "a\0"}, "model", 'it is "a\\u0000"; give text without a NUL character'),
    ],
)
def test_a_bad_value_gives_the_key_the_value_and_what_is_allowed(tmp_path, given, key, said):
    with pytest.raises(UsageError) as raised:
        load_config(tmp_path, given)
    assert str(raised.value) == f"bad value for `{key}` in the command line: {said}"
