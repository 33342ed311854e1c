"""Measures each target, prints a Markdown table, and exits with status 1 if any is missed."""

import argparse
import sys

from benchmarks.agents import agents
from benchmarks.engines import engines
from benchmarks.experts import experts
from benchmarks.learning import learning
from benchmarks.memory import memory
from benchmarks.release import release
from benchmarks.review import review
from benchmarks.rivals import limits, pgx
from benchmarks.speed import scaling, settings
from benchmarks.startup import startup
from benchmarks.strength import first_expert, last_expert, last_ppo

_SPEEDS = settings, release, pgx, limits, scaling, startup, memory, agents
_PARTS = *_SPEEDS, engines, review, learning, experts, last_ppo, last_expert, first_expert
PARTS = {part.__name__: part for part in _PARTS}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")

    missed = 0
    print("| check | measured | target | |\n|---|---|---|---|")
    for name in names:
        for check in PARTS[name]():
            print(check, flush=True)
            missed += not check.is_met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
