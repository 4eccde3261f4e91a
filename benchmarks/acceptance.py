"""Plays seeded cases of misbehaving agents and kills, and lists what an outside oracle objects to.

One case alone, with its folder kept: --first 37 --cases 1 --keep FOLDER
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tests.e2e.acceptance.case import Outcome, play
from tests.e2e.acceptance.scenario import WORKFLOWS, generate
from tests.support.project import Project
from tests.support.warm import WarmStarter


def outcomes(numbers: range, seed: int, jobs: int, keep: Path | None) -> Iterator[Outcome]:
    with (
        WarmStarter.serving() as warm,
        ProcessPoolExecutor(min(jobs, len(numbers)), initializer=_use, initargs=[warm]) as pool,
    ):
        yield from pool.map(partial(_play, seed, keep), numbers)


def _use(warm: WarmStarter) -> None:
    Project.warm = warm


def _play(seed: int, keep: Path | None, number: int) -> Outcome:
    if keep:
        return play(keep / f"case-{number}", generate(seed, number))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return play(Path(folder), generate(seed, number))


def summary(played: list[Outcome]) -> Iterator[str]:
    for workflow in WORKFLOWS:
        if own := [outcome for outcome in played if outcome.scenario.workflow == workflow]:
            codes = Counter(str(outcome.code) for outcome in own)
            exits = ", ".join(f"exit {code}: {codes[code]}" for code in sorted(codes))
            yield f"{workflow:9}{len(own):4} cases{sum(o.kills for o in own):5} kills   {exits}"
    kinds = Counter(kind for outcome in played for kind in dict(outcome.violations))
    yield from (f"{cases:4} cases: {kind}" for kind, cases in kinds.most_common())
    refused = kinds["sound work refused"]
    yield f"{refused} cases of sound work that was not accepted"
    kills, violations = sum(o.kills for o in played), sum(len(o.violations) for o in played)
    yield f"{len(played)} cases, {kills} kills, {violations} violations"


def _positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=_positive, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the first case's number")
    parser.add_argument("--jobs", type=_positive, default=os.cpu_count())
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each case's files here")
    args, played, began = parser.parse_args(), [], time.monotonic()
    numbers = range(args.first, args.first + args.cases)
    if args.keep and any((args.keep / f"case-{number}").exists() for number in numbers):
        parser.error(f"{args.keep} holds one of these cases already")
    for outcome in outcomes(numbers, args.seed, args.jobs, args.keep):
        played.append(outcome)
        for line in outcome.lines():
            print(line, flush=True)
    print(*summary(played), f"seed {args.seed}, {time.monotonic() - began:.0f} s", sep="\n")
    return any(outcome.violations for outcome in played)


if __name__ == "__main__":
    sys.exit(main())
