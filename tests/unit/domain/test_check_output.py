import pytest

from sdd.domain.check_output import causes, new_lines, signature

BASE = "a.py:3:1: F401 `os` is unused\nb.py:9:1: E501 too long\nFound 2 errors in 0.31s.\n"


def test_moved_lines_counts_and_times_are_not_new():
    now = "a.py:5:1: F401 `os` is unused\nb.py:19:1: E501 too long\nFound 2 errors in 1.2s.\n"
    assert new_lines(now, BASE) == [] and signature(1, now) == signature(1, BASE)


def test_of_two_errors_that_are_alike_the_added_one_is_new():
    now = "b.py:2:1: E501 too long\n" + BASE.replace("2 errors", "3 errors")
    assert new_lines(now, BASE) == ["b.py:2:1: E501 too long"]
    assert signature(1, now) != signature(1, BASE) != signature(2, BASE)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("collected 9 items\n>   assert f()\nE   assert 1 == 2\n1 failed", "E assert 1 == 2"),
        (
            "Compiling a\nerror[E0308]: mismatched types\n --> a.rs",
            "error[E0308]: mismatched types",
        ),
        ("=== RUN TestA\n\x1b[31m--- FAIL: TestA\x1b[0m\nexit status 1", "--- FAIL: TestA"),
        ("a first line\nno greeting\n\n", "no greeting"),
    ],
)
def test_the_cause_of_a_failure_is_picked_from_a_long_log(output, cause):
    assert causes(output, 1) == [cause]
