"""A long campaign: `python -m tests.fuzzing sources --count 50000`."""

import argparse
import sys

from esterel.support.recursion import deep_recursion
from tests.fuzzing.campaign import TARGETS, campaign

parser = argparse.ArgumentParser(prog="python -m tests.fuzzing", description="Feeds mutated inputs to a reader.")
parser.add_argument("target", choices=TARGETS)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--count", type=int, default=10_000)
options = parser.parse_args()

with deep_recursion:
    crashes, tally = campaign(options.target, range(options.first, options.first + options.count))
for crash in crashes:
    print(f"seed {crash.seed}: {crash.text[:2000]!a}\n{crash.report}")
print(", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.items())))
sys.exit(bool(crashes))
