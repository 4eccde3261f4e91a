"""The samples for Go, Gradle, RSpec and PHPUnit are written from their formats, not recorded."""

import pytest

from sdd.domain.test_output import ran_no_tests

RULE = "-" * 70
CARGO = "test result: ok. {} passed; 0 failed; {} ignored; 0 measured; 0 filtered out\n".format
MAVEN = "[INFO] Tests run: {}, Failures: 0, Errors: 0, Skipped: {}\n".format
CTEST = "1/1 Test #1: a ......{}    0.01 sec\n\n100% tests passed, 0 tests failed out of 1".format
NO_GO_TESTS = "?   \tshop/cmd\t[no test files]\n"
GO_OK = "ok  \tshop\t0.002s\n"

NONE = {
    "pytest, none": "\nno tests ran in 0.01s\n",
    "pytest, skipped": "test_a.py s     [100%]\n\n====== 1 skipped in 0.06s ======\n",
    "pytest -q": "s     [100%]\n1 skipped, 2 warnings in 0.02s\n",
    "pytest -qq": "s     [100%]\n",
    "unittest, none": f"\n{RULE}\nRan 0 tests in 0.000s\n\nOK\n",
    "unittest, skipped": f"s\n{RULE}\nRan 1 test in 0.000s\n\nOK (skipped=1)\n",
    "jest, none": "No tests found, exiting with code 0\n",
    "jest, skipped": "Test Suites: 1 skipped, 0 of 1 total\nTests:       1 skipped, 1 total\n",
    "vitest, none": "No test files found, exiting with code 0\n",
    "vitest, skipped": "\x1b[2m      Tests \x1b[22m \x1b[33m1 skipped\x1b[39m\x1b[90m (1)\x1b[39m",
    "node, tap": "ok 1 - a # SKIP\n1..1\n# tests 1\n# pass 0\n# fail 0\n# skipped 1\n",
    "node, spec": "\u2139 tests 0\r\n\u2139 suites 0\r\n\u2139 pass 0\r\n\u2139 fail 0\r\n",
    "mocha": "  - a\n\n  0 passing (5ms)\n  1 pending\n",
    "go, none": f"{NO_GO_TESTS}ok  \tshop\t0.002s [no tests to run]\n",
    "go -v": f"=== RUN   TestA\n--- SKIP: TestA (0.00s)\nPASS\n{GO_OK}",
    "cargo": CARGO(0, 1) + CARGO(0, 0),
    "maven, none": "[INFO] No tests to run.\n[INFO] BUILD SUCCESS\n",
    "maven, skipped": MAVEN(2, 2),
    "gradle": "> Task :compileTestJava NO-SOURCE\n> Task :test NO-SOURCE\n\nBUILD SUCCESSFUL",
    "rspec, none": "No examples found.\n\n0 examples, 0 failures\n",
    "rspec, pending": "2 examples, 0 failures, 2 pending\n",
    "ctest, none": "Test project /k\nNo tests were found!!!\n",
    "ctest, skipped": CTEST("***Skipped"),
    "phpunit, none": "No tests executed!\n",
    "phpunit, skipped": "OK, but some tests were skipped!\nTests: 2, Assertions: 0, Skipped: 2.\n",
    "after a linter": "All checks passed!\n1 skipped in 0.02s\n",
}
SOME = {
    "pytest": "s.     [100%]\n1 passed, 1 skipped in 0.02s\n",
    "pytest -qq": "..ss     [ 90%]\ns     [100%]\n",
    "unittest": f"s.\n{RULE}\nRan 2 tests in 0.000s\n\nOK (skipped=1)\n",
    "unittest, a skipped class": f"s.\n{RULE}\nRan 1 test in 0.000s\n\nOK (skipped=1)\n",
    "jest": "Tests:       1 skipped, 10 passed, 11 total\n",
    "vitest": "      Tests  1 passed | 1 skipped (2)\n",
    "node": "# tests 2\n# pass 1\n# fail 0\n# skipped 1\n",
    "mocha": "  10 passing (5ms)\n  1 pending\n",
    "go": NO_GO_TESTS + GO_OK,
    "go -v": f"=== RUN   TestA\n--- SKIP: TestA (0.00s)\n--- PASS: TestB (0.00s)\n{GO_OK}",
    "cargo": f"{CARGO(3, 0)}running 0 tests\n{CARGO(0, 0)}",
    "maven": f"[INFO] No tests to run.\n{MAVEN(1, 1)}{MAVEN(3, 1)}",
    "gradle": "> Task :api:test NO-SOURCE\n> Task :app:test\n",
    "rspec": "3 examples, 0 failures, 2 pending\n",
    "ctest": CTEST("***Skipped") + "\n" + CTEST("   Passed"),
    "phpunit": "OK (3 tests, 5 assertions)\n",
    "phpunit, skipped": "Tests: 3, Assertions: 1, Skipped: 2.\n",
}
NO_RUNNER = ["", "All checks passed!\n", "mypy....(no files to check)Skipped\n", "0 problems\n"]


@pytest.mark.parametrize("name", NONE)
def test_a_runner_that_ran_no_test(name):
    assert ran_no_tests(NONE[name])


@pytest.mark.parametrize("name", SOME)
def test_one_test_that_ran_is_enough_even_beside_a_runner_that_found_none(name):
    assert not ran_no_tests(SOME[name])
    assert not ran_no_tests(NONE["jest, none"] + SOME[name])


@pytest.mark.parametrize("output", NO_RUNNER)
def test_output_without_a_test_runner(output):
    assert not ran_no_tests(output)
