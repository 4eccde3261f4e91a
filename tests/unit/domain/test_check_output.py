from sdd.domain.check_output import new_lines, signature

BASE = "a.py:3:1: F401 `os` is unused\nb.py:9:1: E501 too long\nFound 2 errors in 0.31s.\n"


def test_moved_lines_counts_and_times_are_not_new():
    now = "a.py:5:1: F401 `os` is unused\nb.py:19:1: E501 too long\nFound 2 errors in 1.2s.\n"
    assert new_lines(now, BASE) == [] and signature(1, now) == signature(1, BASE)


def test_of_two_errors_that_are_alike_the_added_one_is_new():
    now = "b.py:2:1: E501 too long\n" + BASE.replace("2 errors", "3 errors")
    assert new_lines(now, BASE) == ["b.py:2:1: E501 too long"]
    assert signature(1, now) != signature(1, BASE) != signature(2, BASE)
