"""The quick form of the crash sweep. `python -m benchmarks.crashes` kills at every point."""

from random import Random

import pytest

from tests.support.sweep import Sweep, parallel, serial


@pytest.mark.parametrize(("scenario", "kills"), [(serial, 10), (parallel, 5)])
def test_a_run_that_is_killed_again_and_again_loses_and_doubles_nothing(tmp_path, scenario, kills):
    random = Random(1)
    sweep = Sweep(tmp_path, scenario, random)
    kinds = ["Ruling: ", "fix round 1/5", "Final: fix round 1/1"]
    kinds += ["goes to an implementer"] * (scenario is parallel)
    assert all(any(kind in line for line in sweep.expected.ledger) for kind in kinds)

    # Where a finished agent's work is at stake, and then anywhere.
    points = ["after journal fact task-1/round-0/write/*/end", "before branch to *"]
    certain = sorted(point for point in sweep.points if "merge" not in point)
    assert sweep.at_points(points + random.sample(certain, kills - 2)) == []
    sweep.at_random(kills // 2)

    assert (sweep.score.lost, sweep.score.doubled) == ([], [])
