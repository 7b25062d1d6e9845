"""Seeded inputs for any linked program. They respect its relations."""

import random

from esterel.ir.stimulus import Stimulus as Instant
from esterel.ir.types import Kind
from esterel.ir.values import leaves, to_bits


def stimuli(program, seed, length=30):
    """The Instants of one run from reset. Every sensor is given in each; a value of an abstract type is its text."""
    rng = random.Random(seed)
    references = {launch.signal.name: launch.task.references for launch in program.launches}
    instants, readings = [], {}
    for number in range(length):
        if number % 15 == 0:  # calm spells let long bodies run, and busy ones make events coincide
            odds = {signal.name: rng.choice([0.1, 0.25, 0.25, 0.5, 0.5, 0.8]) for signal in program.inputs}
        readings |= {
            s.name: _value(rng, s.type) for s in program.sensors if s.name not in readings or rng.random() < 0.4
        }
        present = _permitted(program, rng, [name for name in odds if rng.random() < odds[name]])
        instant = {signal.name: _value(rng, signal.type) for signal in program.inputs if signal.name in present}
        results = {name: tuple(_value(rng, t) for t in types) for name, types in references.items() if name in instant}
        instants.append(Instant(readings | instant, results))
    return instants


def _permitted(program, rng, wanted):
    """As many of the wanted inputs as the relations allow, with those that they imply."""
    present = set()
    for name in rng.sample(wanted, len(wanted)):
        trial = present | {name}
        while implied := {i.conclusion.name for i in program.implications if i.premise.name in trial} - trial:
            trial |= implied
        if all(sum(s.name in trial for s in exclusion.signals) <= 1 for exclusion in program.exclusions):
            present = trial
    return present


def _value(rng, type_):
    if type_ is None:
        return True
    if type_.kind is Kind.BOOLEAN:
        return rng.random() < 0.5
    if type_.enumerators:
        return rng.choice(type_.enumerators)[1]
    if type_.fields:
        return sum(to_bits(leaf.type, _value(rng, leaf.type)) << leaf.offset for leaf in leaves(type_))
    if type_.is_real:
        return rng.randint(-8, 40) / 4
    if type_.kind is Kind.STRING:
        return rng.choice(["a", "on", "off", "two words"])
    if type_.kind is Kind.ABSTRACT:
        return str(rng.randrange(4))
    if rng.random() < (0.06 if type_.kind is Kind.INTEGER else 0.6):
        low = type_.low + (type_.kind is Kind.INTEGER)  # the simulator of v5_100 cannot read the very lowest
        return rng.choice([low, type_.high, rng.randint(type_.low, type_.high)])
    return max(type_.low, min(type_.high, rng.choice([rng.randint(0, 3), rng.randint(-5, 12), rng.randint(0, 200)])))
