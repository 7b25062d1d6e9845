"""A campaign: compares an engine with the interpreter on many random programs."""

import argparse
import os
import sys
from collections import Counter

from esterel.support.recursion import deep_recursion
from tests.random.adapters import LEVELS, all_adapters
from tests.random.comparison import compare, shrunk
from tests.random.generator import generate
from tests.random.profiles import PROFILES


@deep_recursion
def main():
    adapters = all_adapters()
    parser = argparse.ArgumentParser(prog="python -m tests.random", description=__doc__)
    parser.add_argument("--engine", choices=adapters, default="c")
    parser.add_argument("--level", choices=LEVELS, action="append", help="default: the engine's levels in turn")
    parser.add_argument("--every-level", action="store_true", help="run each program at all the levels, not at one")
    parser.add_argument("--profile", choices=PROFILES, action="append", help="default: the engine's profiles in turn")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many programs")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="shrink the first N mismatches")
    parser.add_argument("--stop", type=int, default=10, metavar="N", help="stop after N mismatches")
    parser.add_argument("--show", action="store_true", help="only print the program of the first seed")
    options = parser.parse_args()
    if options.show:
        print(generate(options.first, (options.profile or ["data"])[0]), end="")
        return 0
    adapter, tally = adapters[options.engine], Counter()
    if adapter.variable and adapter.variable not in os.environ:
        parser.error(f"the engine {options.engine} needs ${adapter.variable}")
    seeds = range(options.first, options.first + options.count)
    levels, profiles = options.level or adapter.levels, options.profile or adapter.profiles
    for mismatch in compare(adapter, levels, profiles, seeds, tally, options.every_level):
        print(str(mismatch).split("\n")[0], flush=True)
        if tally["differ"] <= options.shrink:
            print(shrunk(adapter, mismatch), end="\n\n", flush=True)
        if tally["differ"] >= options.stop:
            break
    print(", ".join(f"{count} {what}" for what, count in tally.items()), f"({sum(os.times()[:4]):.0f} s of CPU)")
    return 1 if tally["differ"] else 0


if __name__ == "__main__":
    sys.exit(main())
