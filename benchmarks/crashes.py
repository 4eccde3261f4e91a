"""Kills sdd at every fault point and at random times, and counts what was lost or doubled."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from random import Random

from tests.support.sweep import Sweep, do, in_place, overlapped, parallel, serial, steered

RANDOM_KILLS = 300
SCENARIOS = {play.__name__: play for play in (serial, parallel, overlapped, steered, in_place, do)}


def measure(
    kills: int | None = None, seed: int = 0, only: list[str] | None = None
) -> dict[str, object]:
    """With fewer kills than points, a sample of the points gets four fifths of them."""
    random = Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        sweeps = [Sweep(Path(folder), SCENARIOS[name], random) for name in only or SCENARIOS]
        points = sum(len(sweep.points) for sweep in sweeps)
        kills = points + RANDOM_KILLS if kills is None else kills
        share = 1 if kills >= points else 0.8 * kills / points
        unreached = []
        for sweep in sweeps:
            chosen = random.sample(sweep.points, round(share * len(sweep.points)))
            unreached += sweep.at_points(chosen)
        at_points = sum(sweep.score.kills_at_points for sweep in sweeps)
        each, odd = divmod(kills - at_points, len(sweeps))
        for number, sweep in enumerate(sweeps):
            sweep.at_random(each + (number < odd))
    lost = [step for sweep in sweeps for step in sweep.score.lost]
    doubled = [step for sweep in sweeps for step in sweep.score.doubled]
    return {
        "fault_points": points,
        "kills_at_points": at_points,
        "kills_at_random": sum(sweep.score.kills_at_random for sweep in sweeps),
        "runs": sum(sweep.score.runs for sweep in sweeps),
        "lost": len(lost),
        "doubled": len(doubled),
        "details": {"lost": lost, "doubled": doubled, "points_not_reached": unreached},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, help=f"default: every point and {RANDOM_KILLS} more")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=SCENARIOS)
    result = measure(**vars(parser.parse_args()))
    print(json.dumps(result, indent=2))
    sys.exit(1 if result["lost"] or result["doubled"] else 0)
