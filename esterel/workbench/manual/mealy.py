"""The control of a small program as a Mealy machine. As in the circuit, each data test may come out either way."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from esterel.diagnostics import ProgramError, Undecided
from esterel.formal.symbolic import Model
from esterel.ir.circuit.netlist import Circuit, Input, Register, Wire
from esterel.ir.grc.actions import Action
from esterel.ir.kernel.terms import Program, statements
from esterel.logic.bdd import Bdd, create_manager
from esterel.logic.twolevel import irredundant
from esterel.passes.causality.levelise import levelise
from esterel.passes.circuit import translate
from esterel.passes.grc.build import build_graph
from esterel.source import Place
from esterel.support.budget import OutOfBudget
from esterel.workbench.text import clipped

MAX_STATEMENTS = 1_000
MAX_STATES = 12
MAX_TRANSITIONS = 48
MAX_PRODUCTS = 6  # of one guard
MAX_TEST_TEXT = 60
BUDGET = 3_000_000
_MANY_TRANSITIONS = f"it has more than {MAX_TRANSITIONS} transitions"

Product = tuple[tuple[str, bool], ...]  # inputs and data tests, with their outcomes
Valuation = tuple[bool, ...]  # of the registers, and then whether the program is alive


class MealyState(NamedTuple):
    kind: str  # start, waiting or ended
    pauses: list[Place]  # but not those that no longer affect any output
    remembered: list[str]  # the `pre` that hold


class Transition(NamedTuple):
    source: int
    target: int
    guard: list[Product]  # any of them
    outputs: list[str]


class MealyMachine(NamedTuple):
    """State 0 is the initial one, and only a transition that closes a cycle goes to a lower number.

    A transition that stays in its state and emits nothing is left out.
    """

    states: list[MealyState]
    transitions: list[Transition]
    tests: dict[str, str]  # what the short names of data tests stand for


class NotDrawn(Exception):
    """Its text ends the sentence "Not drawn, because ..."."""


def state_machine(program: Program) -> MealyMachine:
    """Raises NotDrawn."""
    if sum(1 for _ in statements(program.body)) > MAX_STATEMENTS:
        raise NotDrawn(f"it has more than {MAX_STATEMENTS:,} statements")
    try:
        return _StateSearch(levelise(translate(build_graph(program, checks=False)), budget=BUDGET)).explore()
    except (Undecided, OutOfBudget):
        raise NotDrawn("its states could not be explored quickly; `esterel check` tries harder") from None
    except ProgramError as error:
        raise NotDrawn(f"`esterel check` refuses it: {error.diagnostics[0].message}") from None


class _StateSearch:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._manager = create_manager(BUDGET)
        self._model = Model(circuit, self._manager)
        self._registers = circuit.registers()
        self._permitted = self._model.permitted()
        self._tests: dict[Wire, str] = {}

    def explore(self) -> MealyMachine:
        valuations = [(*[register.initial for register in self._registers.values()], True)]
        transitions = []
        for source, valuation in enumerate(valuations):
            for condition, outcome in self._cases(valuation) if valuation[-1] else ():
                following, emitted = outcome[: len(valuation)], outcome[len(valuation) :]
                if not following[-1]:
                    following = (False,) * len(following)  # whatever `pre` remembers, it has ended
                if following not in valuations:
                    valuations.append(following)
                outputs = [signal.name for signal, on in zip(self._circuit.outputs, emitted, strict=True) if on]
                if outputs or following != valuation:
                    transitions.append(Transition(source, valuations.index(following), self._guard(condition), outputs))
                if len(valuations) > MAX_STATES:
                    raise NotDrawn(f"it has more than {MAX_STATES} states")
                if len(transitions) > MAX_TRANSITIONS:
                    raise NotDrawn(_MANY_TRANSITIONS)
        order = _finishing_order(0, transitions, set())[::-1]
        states = [self._state(valuations[number]) for number in order]
        steps = self._circuit.steps()
        return MealyMachine(
            [states[0]._replace(kind="start"), *states[1:]],
            sorted(t._replace(source=order.index(t.source), target=order.index(t.target)) for t in transitions),
            {name: _test_text(steps[wire].action) for wire, name in self._tests.items()},
        )

    def _cases(self, valuation: Valuation) -> list[tuple[Bdd, Valuation]]:
        """Divides the inputs by the next valuation, and then by the outputs."""
        manager, model = self._manager, self._model
        state = {model.variables[wire]: value for wire, value in zip(self._registers, valuation[:-1], strict=True)}
        cases: list[tuple[Bdd, Valuation]] = [(self._permitted, ())]
        nexts, alive = [register.next for register in self._registers.values()], self._circuit.alive
        assert alive is not None
        for wire in (*nexts, alive, *self._circuit.outputs.values()):
            holds = manager.cofactor(model.function(wire), state)
            halves = [
                (manager.and_(condition, holds if value else ~holds), (*outcome, value))
                for condition, outcome in cases
                for value in (False, True)
            ]
            cases = [case for case in halves if case[0] != manager.false]
            if len(cases) > MAX_TRANSITIONS:
                raise NotDrawn(_MANY_TRANSITIONS)
        return cases

    def _guard(self, condition: Bdd) -> list[Product]:
        products = irredundant(self._manager, condition, self._manager.or_(condition, ~self._permitted), MAX_PRODUCTS)
        if products is None:
            raise NotDrawn(f"the condition of a transition has more than {MAX_PRODUCTS} alternatives")
        wired = [sorted((self._model.wires[variable], value) for variable, value in product) for product in products]
        return [tuple([(self._name(wire), value) for wire, value in product]) for product in sorted(wired)]

    def _name(self, wire: Wire) -> str:
        node = self._circuit.nodes[wire >> 1]
        if isinstance(node, Input):
            return node.signal.name
        return self._tests.setdefault(wire, f"[{len(self._tests) + 1}]")

    def _state(self, valuation: Valuation) -> MealyState:
        held: list[Register] = [r for r, value in zip(self._registers.values(), valuation[:-1], strict=True) if value]
        pauses = [stop.place for register in held for stop in register.stops if not stop.is_start]
        remembered = [r.label.name for r in held if r.label and r.label.role == "pre"]
        return MealyState("waiting" if valuation[-1] else "ended", pauses, remembered)


def _finishing_order(state: int, transitions: list[Transition], seen: set[int]) -> list[int]:
    """Of a depth-first search."""
    seen.add(state)
    order = []
    for transition in transitions:
        if transition.source == state and transition.target not in seen:
            order += _finishing_order(transition.target, transitions, seen)
    return [*order, state]


def _test_text(action: Action) -> str:
    place = action.place
    if any(cell.counts_for for cell in action.read()):
        return f"the count of line {place.line} " + ("runs out" if action.effects else "is above 0")
    return clipped(" ".join(place.source.text[place.start : place.end].split()), MAX_TEST_TEXT)


def format_product(product: Iterable[tuple[str, bool]]) -> str:
    return " ".join([name if holds else f"¬{name}" for name, holds in product]) or "tick"
