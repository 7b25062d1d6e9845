"""Exhaustive searches with the interpreter, which the engines are held to. Numbers take a few values only."""

import itertools
from typing import NamedTuple

from esterel.formal.product import identity
from esterel.ir.kernel.data import Failure, Role
from esterel.ir.types import Kind
from esterel.simulate.engine import ReactionError
from esterel.simulate.interface import Interface
from esterel.simulate.interpreter import Interpreter


class TooMany(Exception):
    """The program is not small enough."""


def values_of(type_):
    if type_.kind is Kind.BOOLEAN:
        return [False, True]
    if type_.kind is Kind.INTEGER:
        return [-3, 0, 2]
    return sorted({type_.low, min(type_.low + 1, type_.high), type_.high})


def narrowing_observer(program):
    """The module Few objects to any other value of an input. None if the program has no numbers to narrow."""
    signals = [s for s in (*program.inputs, *program.sensors) if s.type and s.type.is_whole]
    if any("[" in signal.name or signal.type.kind is Kind.BITS for signal in signals):
        raise TooMany
    declarations, tests = [], []
    for s in signals:
        declarations.append(f"{'sensor' if s.role is Role.SENSOR else 'input'} {s.name} : {s.type};")
        test = f"if {' and '.join(f'?{s.name} <> {value}' for value in values_of(s.type))} then emit Many end"
        tests.append(test if s.role is Role.SENSOR else f"present {s.name} then {test} end")
    return signals and f"module Few: {' '.join(declarations)} output Many; loop {'; '.join(tests)} each tick end module"


def events(program, limit=200):
    choices = [
        [None] * (s.role is not Role.SENSOR) + (values_of(s.type) if s.type else [True]) for s in _given(program)
    ]
    combinations = list(itertools.islice(itertools.product(*choices), limit + 1))
    if len(combinations) > limit:
        raise TooMany
    every = [
        {s.name: v for s, v in zip(_given(program), values, strict=True) if v is not None} for values in combinations
    ]
    return [event for event in every if not Interface(program, None).broken_relation(event)]


def _given(program):
    return [*program.inputs, *program.sensors]


def react(interpreter, state, event):
    interpreter.restore(state)
    try:
        return interpreter.react(event)
    except ReactionError as error:
        return error.failure


def transitions(start, step, inputs, limit):
    """Calls step(state, event, instant) breadth first. It gives the next state, or None."""
    frontier, seen, instant = [start], {start}, 0
    while frontier:
        following, instant = [], instant + 1
        if len(seen) * len(inputs) > limit:
            raise TooMany
        for state, event in itertools.product(frontier, inputs):
            if (after := step(state, event, instant)) is not None and after not in seen:
                seen.add(after)
                following.append(after)
        frontier = following


class Truth(NamedTuple):
    """The first instant in which each thing can happen."""

    present: dict
    absent: dict
    errors: dict
    started: dict
    late: list  # for the response, if it can fail


def explore(program, signals, response, limit=1500):
    trigger, reply, instants = response
    interpreter, truth = Interpreter(program), Truth({}, {}, {}, {}, [])
    interpreter.observing = True

    def step(state, event, instant):
        outcome = react(interpreter, state[0], event)
        if isinstance(outcome, Failure):
            truth.errors.setdefault(identity(outcome), instant)
            return None
        views = interpreter.observation.signals
        present = {s for s in signals if s in views and views[s].status or s.is_input and s.name in event}
        present -= {s for s in signals if s.is_output and s.name not in outcome.outputs and s.name not in event}
        for signal in signals:
            (truth.present if signal in present else truth.absent).setdefault(signal, instant)
        for statement in interpreter.observation.executed:
            truth.started.setdefault(statement, instant)
        ages = set() if reply in present else {age + 1 for age in state[1]} | ({0} if trigger in present else set())
        if instants in ages:
            truth.late.append(instant)
        return interpreter.save(), frozenset(ages - {instants})

    transitions((interpreter.save(), frozenset()), step, events(program), limit)
    return truth


def can_differ(first, second, limit):
    interpreters, differences = (Interpreter(first), Interpreter(second)), []

    def step(states, event, instant):
        outcomes = [react(interpreter, state, event) for interpreter, state in zip(interpreters, states, strict=True)]
        shown = [None if isinstance(outcome, Failure) else outcome.outputs for outcome in outcomes]
        if shown[0] != shown[1]:
            differences.append(instant)
        return None if differences or shown[0] is None else tuple(one.save() for one in interpreters)

    transitions(tuple(one.save() for one in interpreters), step, events(first), limit)
    return bool(differences)
