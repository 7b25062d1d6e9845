"""A campaign: compares engines with the interpreter on many random programs."""

import argparse
import os
import sys
from collections import Counter

from esterel.support.recursion import deep_recursion
from tests.random.adapters import LEVELS, all_adapters
from tests.random.comparison import compare_all, shrunk
from tests.random.generator import generate
from tests.random.profiles import PROFILES


@deep_recursion
def main():
    adapters = all_adapters()
    parser = argparse.ArgumentParser(prog="python -m tests.random", description=__doc__)
    parser.add_argument("--engine", choices=adapters, action="append", help="may be repeated; default: c")
    parser.add_argument("--level", choices=LEVELS, action="append", help="default: the first engine's in turn")
    parser.add_argument("--every-level", action="store_true", help="run each program at all the levels, not at one")
    parser.add_argument(
        "--profile", choices=PROFILES, action="append", help="default: those of all the engines in turn"
    )
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many programs")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="shrink the first N mismatches")
    parser.add_argument("--stop", type=int, default=10, metavar="N", help="stop after N mismatches")
    parser.add_argument("--show", action="store_true", help="only print the program of the first seed")
    options = parser.parse_args()
    if options.show:
        print(generate(options.first, (options.profile or ["data"])[0]), end="")
        return 0
    names = {adapters[name]: name for name in options.engine or ["c"]}
    for adapter, name in names.items():
        if adapter.variable and adapter.variable not in os.environ:
            parser.error(f"the engine {name} needs ${adapter.variable}")
    first, tallies, differ = next(iter(names)), {adapter: Counter() for adapter in names}, 0
    profiles = options.profile or [name for name in first.profiles if all(name in each.profiles for each in names)]
    if not profiles:
        parser.error("these engines have no profile in common")
    seeds = range(options.first, options.first + options.count)
    for adapter, mismatch in compare_all(tallies, options.level or first.levels, profiles, seeds, options.every_level):
        differ += 1
        print(f"{names[adapter]}:", str(mismatch).split("\n")[0], flush=True)
        if differ <= options.shrink:
            print(shrunk(adapter, mismatch), end="\n\n", flush=True)
        if differ >= options.stop:
            break
    for adapter, tally in tallies.items():
        print(f"{names[adapter]}:", ", ".join(f"{count} {what}" for what, count in tally.items()))
    print(f"{sum(os.times()[:4]):.0f} s of CPU")
    return 1 if differ else 0


if __name__ == "__main__":
    sys.exit(main())
