import subprocess
import sys

import pytest

from sdd.system.ci_shell import ci_script

CHATTY = f"{sys.executable} -IS -c 'for n in range(50000): print(n)'"


def run(command):
    env = {"PATH": "/usr/bin:/bin"}
    return subprocess.run(["bash", "-c", ci_script(command)], env=env, capture_output=True)


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("echo $CI", "true\n"),
        (f"{CHATTY} | head -1", "0\n"),
        (f"{CHATTY} 2>&1 | grep -q 7", ""),
        ("yes | head -1", "y\n"),
        ("yes | tr y n | head -1", "n\n"),
        ("{ echo usage; exit 2; } | grep -iq USAGE", ""),
        ("cd /usr && pwd 2>&1 | cat && pwd", "/usr\n/usr\n"),
        ("! echo a | grep b", ""),
        ("echo 'a | b' \"$(seq 50000 | head -1)\" # c | d", "a | b 1\n"),
        ("case a in a|b) echo a |\n  # why\n  cat;; esac", "a\n"),
        ("cat <<EOF | tr a b\na | c\nEOF", "b | c\n"),
        ("for n in 1 2; do echo $n; done | while read n; do echo é$n; done", "é1\né2\n"),
        ("(echo a >&2) |& cat", "a\n"),
        ("yes | head -1\n(echo a; exit 2) | grep -q a\necho b", "y\nb\n"),
    ],
)
def test_a_good_check_passes_and_prints_what_it_would(command, printed):
    done = run(command)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.decode() == printed


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("sh -c 'exit 3' 2>&1 | tail -5", 3),
        ("sh -c 'exit 3'\ntrue", 3),
        (f"({CHATTY}; exit 3) | head -1", 3),
        ("true && sh -c 'exit 3' | tee /dev/null | grep -v x", 1),
        ("sh -c 'echo failed; exit 3' | grep -E 'passed|failed'", 3),
        ("echo a | grep -q b", 1),
        (f"! {CHATTY} | grep -q 7", 1),
        ("echo a |", 2),
    ],
)
def test_a_failure_anywhere_in_a_pipeline_fails_the_check(command, code):
    assert run(command).returncode == code
