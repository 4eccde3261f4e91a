"""The quick form of the crash sweep. `python -m benchmarks.crashes` kills at every point."""

from random import Random

import pytest

from tests.support.sweep import Sweep, do, in_place, overlapped, parallel, serial, steered

pytestmark = pytest.mark.slow

KINDS = ("Ruling: ", "is confirmed", "fix round 1/5", "Final: fix round 1/1")


def has_lines(sweep, *kinds):
    return all(any(kind in line for line in sweep.expected.ledger) for kind in kinds)


def test_kills_at_fault_points_lose_and_double_nothing(tmp_path):
    random = Random(1)
    sweep = Sweep(tmp_path, serial, random)
    assert has_lines(sweep, *KINDS)

    # Where a finished agent's work is at stake, and then anywhere.
    points = ["after journal fact task-1/round-0/write/*/end", "before branch to *"]
    assert sweep.at_points(points + random.sample(sorted(sweep.points), 5)) == []

    assert (sweep.score.lost, sweep.score.doubled) == ([], [])


def test_kills_lose_and_double_nothing_that_the_user_asked_for(tmp_path):
    random = Random(1)
    sweep = Sweep(tmp_path, steered, random)
    assert has_lines(sweep, "User: steers", "skipped (by the user", "Fix 2:", "Adopt 1:", "Sync 1:")

    points = [
        "after leave message",
        "after journal fact requested-*",
        "after journal fact paused-*",
    ]
    points += [f"after journal fact {key}/landed" for key in ("fix-2", "adopt-1", "sync-1")]
    assert sweep.at_points(points + random.sample(sorted(sweep.points), 5)) == []

    assert (sweep.score.lost, sweep.score.doubled) == ([], [])


@pytest.mark.parametrize("scenario", [do, in_place])
def test_kills_while_work_reaches_the_checkout_lose_and_double_nothing(tmp_path, scenario):
    sweep = Sweep(tmp_path, scenario, Random(1))
    points = [point for point in sweep.points if " appl" in point or "the index" in point]
    assert len(points) > 4 and sweep.at_points(points) == []
    assert (sweep.score.lost, sweep.score.doubled) == ([], [])


@pytest.mark.exhaustive
def test_kills_around_an_early_start_and_the_probes_lose_and_double_nothing(tmp_path):
    sweep = Sweep(tmp_path, overlapped, Random(1))
    points = [point for point in sweep.points if "early" in point or "probe" in point]
    assert len(points) > 10 and sweep.at_points(points) == []
    assert (sweep.score.lost, sweep.score.doubled) == ([], [])


def test_kills_at_random_times_with_four_jobs_lose_and_double_nothing(tmp_path):
    sweep = Sweep(tmp_path, parallel, Random(1))
    assert has_lines(sweep, *KINDS, "goes to an implementer")

    sweep.at_random(4)

    assert (sweep.score.lost, sweep.score.doubled) == ([], [])
