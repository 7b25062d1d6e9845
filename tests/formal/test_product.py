"""The product machine follows the interpreter on random inputs of full width, in programs too large to search."""

import random
import sys

import pytest

from esterel.formal.product import Product
from esterel.ir.kernel.data import Failure
from esterel.support.recursion import deep_recursion
from esterel.verify.hosts import StandIn
from esterel.verify.project import Part, compile_parts
from esterel.verify.replay import Replayer
from tests.random.generator import generate
from tests.support import program

PROFILES = ["pure-cyclic", "data", "data-cyclic", "tasks", "v7", "v7-cyclic"]


@deep_recursion
def follow(profile, seed, instants=25):
    """Gives the number of values that it has compared."""
    linked, rng = program(generate(seed, profile), "Main"), random.Random(seed)
    parts = [Part(linked, StandIn())]
    product = Product(compile_parts(parts, str(seed % 2)))
    bits = {s.name: [product.output(0, s.name), *(product.value(0, s.name) if s.type else ())] for s in linked.outputs}
    watched = [product.failing, *(bit for word in bits.values() for bit in word)]
    system = product.system({bit: bit for bit in watched})
    trace = [system.instant(rng.random() < odds for _ in system.inputs) for odds in rng.choices([0.1, 0.5], k=instants)]
    run = Replayer(parts).replay(next(product.environment.scripts(trace)))
    state, compared = [0] * len(system.latches), 0
    for instant, (outcome,) in zip(trace, run.outcomes, strict=False):
        values = system.evaluate([origin in instant for origin in system.origins], state, 1, whole=True)
        assert all(values[fact] for fact in system.facts)
        assert values[system.goals[product.failing]] == isinstance(outcome, Failure)
        for signal in [] if isinstance(outcome, Failure) else linked.outputs:
            present, *word = [values[system.goals[bit]] for bit in bits[signal.name]]
            assert present == (signal.name in outcome.outputs), signal.name
            if present and signal.type:
                assert signal.type.wrap(sum(bit << n for n, bit in enumerate(word))) == outcome.outputs[signal.name]
            compared += present
        state = system.following(values)
    return compared


@pytest.mark.parametrize("profile", PROFILES)
def test_random_programs(profile):
    assert sum(follow(profile, seed) for seed in range(3)) > 3


if __name__ == "__main__":
    for name in PROFILES:
        print(name, sum(follow(name, seed) for seed in range(int(sys.argv[1]))), "outputs agree", flush=True)
