"""The product machine: programs and their observers as one and-inverter graph.

An observer cannot act on what it watches, so each is compiled alone and wired to the signals of the first program.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from enum import Enum
from functools import cached_property
from itertools import product
from typing import NamedTuple

from esterel.formal.abstraction import abstraction_of, reads_by_length, roots_of
from esterel.formal.blasting import Operand, SourceWord
from esterel.formal.dataflow import Blaster, Ports
from esterel.formal.environment import Environment, is_exact
from esterel.formal.system import Original, Problem, SourceBit, System, Wait
from esterel.ir.circuit.netlist import (
    Circuit,
    Gate,
    Input,
    Origin,
    Step,
    Wire,
    selection_groups,
    thread_activities,
    variable_order,
)
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.grc.actions import Cell, Lifetime
from esterel.ir.grc.selection import Selection
from esterel.ir.kernel.conditions import Holds, atoms
from esterel.ir.kernel.data import Constant, Failure, HostCall, Role, Signal, subexpressions
from esterel.ir.kernel.terms import Assert, Program, statements
from esterel.ir.operators import Fault, Op
from esterel.ir.types import Scalar
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.logic.words import Word
from esterel.support.record import replace

MAX_NODES = 3_000_000
WATCH_FROM = 2048  # cells: by default, only arrays that are too large to be kept whole
TERMS_BEHIND_A_COMPARISON = 40  # that are searched for the cells it is about
MAX_BOUNDS, MAX_PAIRS = 200, 40  # hints that compare a cell with a number, and with another cell


class Duty(Enum):
    SUBJECT = "subject"  # takes the inputs
    OBSERVER = "observer"  # takes the signals of the first subject
    ASSUMPTION = "assumption"  # likewise; a run counts only until it emits an output or violates an assertion
    REQUIREMENTS = "requirements"  # an observer that has been generated, whose outputs are not all alarms

    def is_error(self, failure: Failure) -> bool:
        """If not, it only means that the run does not count."""
        return failure.fault is not Fault.ASSUMPTION and (
            self is not Duty.ASSUMPTION or failure.fault is not Fault.ASSERTION
        )


def identity(failure: Failure) -> Hashable:
    """What all engines agree on. Which emission is the second, or which test of a cycle waits, they may not."""
    if failure.fault is Fault.CAUSALITY:
        return failure.fault
    return failure.fault, failure.subject if failure.fault is Fault.EMITTED_TWICE else failure.place[:3]


class ProductPart(NamedTuple):
    """`scopes` come from `with_scope_outputs`, and `constants` are those of the host whose values are known."""

    program: Program
    flow: Dataflow
    scopes: Mapping[Cell, Signal]
    duty: Duty = Duty.SUBJECT
    constants: Mapping[Constant, Scalar] = {}


def with_scope_outputs(raw: Circuit) -> tuple[Circuit, dict[Cell, Signal]]:
    """Adds to a raw circuit, for some cells, an output that is present if their scope outlives the instant.

    The product clears a cell that is out of scope. Stale values are never read, but they multiply the states, and keep
    the cells of two equivalent programs apart.
    """
    nodes, outputs = list(raw.nodes), dict(raw.outputs)
    wires: dict[Selection, Wire | None] = {stop: r.next for r in raw.registers().values() for stop in r.stops}

    def selected_next(part: Selection) -> Wire | None:
        if part not in wires:
            inner = part.alternatives or [thread.body for thread in part.branches if thread.body]
            known = [(wire,) for wire in map(selected_next, inner) if wire is not None]
            wires[part] = None
            if inner and len(known) == len(inner):
                wires[part] = 2 * len(nodes)
                nodes.append(Gate(Origin("control", "", part.place), tuple(known)))
        return wires[part]

    found: dict[Cell, Signal] = {}
    for cell in raw.cells:
        is_scalar_state = cell.lifetime is Lifetime.KEPT and not cell.type.element
        if is_scalar_state and cell.scope and (wire := selected_next(cell.scope)) is not None:
            found[cell] = Signal(f"_scope{len(found)}", Role.OUTPUT, None, cell.place, hidden=True)
            outputs[found[cell]] = wire
    return replace(raw, nodes=nodes, outputs=outputs, alive=None), found


class Product:
    """A *part* is the index of a component.

    If it `compares` two subjects, host functions and real arithmetic depend on their operands alone. Arrays of
    `watch_from` cells or more, and numbers that it `narrows`, are treated as `abstraction` describes. So many
    `watched_reads`, the latest, are exact at each place that reads such an array.
    """

    def __init__(
        self,
        components: Sequence[ProductPart],
        limit: int = MAX_NODES,
        watch_from: float = WATCH_FROM,
        narrows: bool = True,
        watched_reads: int = 1,
    ) -> None:
        self.components = components
        self.compares = sum(component.duty is Duty.SUBJECT for component in components) > 1
        self.aig = Aig(limit)
        self._watched_reads = watched_reads
        self.copies: dict[Literal, Literal] = {}  # latches that questions have added, each to hold what another did
        self.flows = [component.flow for component in components]
        programs = [component.program for component in components if component.duty in (Duty.SUBJECT, Duty.ASSUMPTION)]
        abstraction = abstraction_of(self.flows, watch_from, narrows, watched_reads)
        self._kinds = abstraction.kinds
        self.environment = environment = Environment(
            self.aig, programs, sum(map(_tokens, self.flows)), self.compares, abstraction
        )
        environment.pure.update(*map(_assumed_functions, components))
        given = Ports(lambda s: environment.presence[s.name], lambda s: environment.values[s.name])
        watched = Ports(lambda s: self.status(s.name), self._watched_value)
        self.blasters = []
        for _, flow, scopes, duty, constants in components:
            in_scope = {cell: flow.outputs[signal] for cell, signal in scopes.items()}
            ports = given if duty is Duty.SUBJECT else watched
            self.blasters.append(Blaster(flow, in_scope, environment, ports, constants))
        self._outputs = [{signal.name: signal for signal in flow.outputs} for flow in self.flows]

    def output(self, part: int, name: str) -> Literal:
        return self.blasters[part].bit(self.flows[part].outputs[self._outputs[part][name]])

    def value(self, part: int, name: str) -> Word:
        """Of an output, while it is present."""
        signal = self._outputs[part][name]
        assert signal.type
        return self.blasters[part].word(self.flows[part].values[signal], signal.type)

    def status(self, name: str) -> Literal:
        """Of a signal in the interface of the first part."""
        emitted = self.output(0, name) if name in self._outputs[0] else FALSE
        return self.aig.or_(emitted, self.environment.presence.get(name, FALSE))

    def _watched_value(self, signal: Signal) -> Word:
        name, received = signal.name, self.environment.values.get(signal.name)
        if name not in self._outputs[0]:
            return self.environment.values[name]
        emitted = self.value(0, name)
        assert signal.type
        return (
            self.environment.graph.choose(signal.type, self.output(0, name), emitted, received) if received else emitted
        )

    @cached_property
    def errors(self) -> dict[Hashable, list[tuple[Failure, int, Term]]]:
        """Those that the compiler could not rule out, by identity, each with its part and the term that reports it."""
        found = defaultdict(list)
        for part, component in enumerate(self.components):
            for failure, term in component.flow.failures.items():
                if component.duty.is_error(failure):
                    found[identity(failure)].append((failure, part, term))
        return found

    def reporting(self, wanted: Callable[[Failure], bool], parts: Container[int] | None = None) -> Literal:
        """Is some such error reported in this instant?"""
        errors = [error for alike in self.errors.values() for error in alike if parts is None or error[1] in parts]
        return self.aig.any_of([self.blasters[part].bit(term) for failure, part, term in errors if wanted(failure)])

    @cached_property
    def failing(self) -> Literal:
        return self.reporting(lambda _: True)

    @cached_property
    def failed(self) -> Literal:
        return self.aig.earlier(self.failing)

    @cached_property
    def permitted(self) -> Literal:
        breaches: list[Literal] = []
        for (program, flow, _, duty, _), blaster in zip(self.components, self.blasters, strict=True):
            alarms = [
                flow.outputs[signal] for signal in program.outputs if duty is Duty.ASSUMPTION and not signal.hidden
            ]
            violations = [term for failure, term in flow.failures.items() if not duty.is_error(failure)]
            breaches += map(blaster.bit, alarms + violations)
        return self.aig.any_of(breaches) ^ 1

    def focused(self, goal: Literal) -> Literal:
        """The goal, in a run where the latest reads of each array were of watched cells.

        That loses no run, since the watched indices can be any. But it keeps a read of another cell, which is free,
        from being the cause of the goal.
        """
        if not self._reads_watched:
            return goal
        cone = self.aig.influence([goal])
        relevant = [hit for index, hit in self._reads_watched if index.word[0] >> 1 in cone]
        return self.aig.all_of([goal, *relevant])

    @cached_property
    def _reads_watched(self) -> list[tuple[Operand, Literal]]:
        """For each watched index: is it that of its read? That is the latest in some places, or the one before..."""
        aig, found = self.aig, []
        for length, reads in reads_by_length(self.flows).items():
            watched = self.environment.watched(length)
            groups = len(watched) // self._watched_reads
            for number, index in enumerate(watched):
                missed_before = missed = [aig.latch() for _ in range(1 + number // groups)]  # the latest first
                for (part, term), guards in list(reads.items())[number % groups :: groups]:
                    blaster = self.blasters[part]
                    blaster.word(term, term.type)
                    shifted = [blaster.is_at(term, index) ^ 1, *missed[:-1]]
                    missed = words.choose(aig, aig.any_of(map(blaster.bit, guards)), shifted, missed)
                for latch, following in zip(missed_before, missed, strict=True):
                    aig.connect(latch, following)
                found.append((index, missed[-1] ^ 1))
        return found

    def bare_system(self, goal: Literal) -> System:
        return System(self.aig, Problem({0: goal}, self.permitted), self.environment.sources)

    def system(self, goals: Mapping[int, Literal], waits: Mapping[int, Wait | None] | None = None) -> System:
        """With all that may help a proof."""
        aig, permitted = self.aig, self.permitted
        cone = aig.influence([*goals.values(), permitted])
        facts: list[Literal] = []
        hints: list[Literal] = []
        for blaster in self.blasters:
            exclusive, endless = _thread_invariants(aig, blaster, cone)
            facts += exclusive
            hints += endless + _bounds(aig, blaster, cone)
        registers = [
            one for one in self.environment.graph.meanings.values() if isinstance(one, SourceWord) and one.next
        ]
        numbers = [register.bits for register in registers if register.next and register.next.type.is_whole]
        moved = [(word, self._kinds[t]) for one in self.blasters for t, word in one.stored.items() if t in self._kinds]
        kinds = {bit & ~1: kind for word, kind in moved for bit in word}
        lengths = sorted(reads_by_length(self.flows))
        problem = Problem(goals, permitted, facts, hints, numbers, waits or {}, lengths, kinds)
        system = System(aig, problem, self._ordered_sources())
        system.original = Original(self.environment.graph, problem)
        return system

    def _ordered_sources(self) -> dict[Literal, SourceBit]:
        sources = dict(self.environment.sources)

        def place(word: Word, position: float) -> None:
            for literal in [bit & ~1 for bit in word if bit > TRUE]:
                sources[literal] = sources.get(literal, SourceBit(literal))._replace(position=position)

        for blaster, known in zip(self.blasters, self._places, strict=True):
            for held, word in blaster.stored.items():
                place(word, known.get(held.owner, -1))
        for name, literal in self.environment.raw_presence.items():
            place([literal], self._places[0].get(name, -1))
        for copy, latch in self.copies.items():
            sources[copy] = sources.get(latch, SourceBit(latch))._replace(origin=copy)
        return sources

    @cached_property
    def _places(self) -> list[dict[object, float]]:
        return list(map(_positions, self.flows))


def _assumed_functions(component: ProductPart) -> list[str]:
    """An assumption can say something of a function only if its other calls give the same."""
    claims = [s for s in statements(component.program.body) if isinstance(s, Assert)]
    assumed = [s for s in claims if not component.duty.is_error(Failure(s.fault, s.place))]
    tests = [atom.expression for s in assumed for atom in atoms(s.condition) if isinstance(atom, Holds)]
    return [e.function.name for test in tests for e in subexpressions(test) if isinstance(e, HostCall)]


def _tokens(flow: Dataflow) -> int:
    """No instant has more values that are not exact."""
    terms = flow.cone(roots_of(flow))
    types = [term.type for term in terms] + [signal.type for signal in flow.circuit.program.interface if signal.type]
    return sum([max(1, type_.length) for type_ in types if not is_exact(type_.element or type_)])


# What the text of a program says about its states (facts), and what it suggests (hints, for the engines to check)


def _thread_invariants(aig: Aig, blaster: Blaster, cone: Container[int]) -> tuple[list[Literal], list[Literal]]:
    """About the registers of a cone. Facts: at most one part of a thread is active. Hints: a thread never ends."""
    flow = blaster.flow
    stored = {wire: blaster.stored.get(flow.nodes[wire >> 1]) for wire in flow.circuit.registers()}
    latches = {wire: word[0] for wire, word in stored.items() if word and word[0] >> 1 in cone}
    exclusive, parallels = thread_activities(selection_groups(flow.circuit, latches), latches.__getitem__, aig.any_of)
    hints = []
    for branches in parallels:
        is_idle = aig.any_of(branches) ^ 1
        hints += [aig.or_(is_idle, branch) for branch in branches]
    return [aig.several(parts) ^ 1 for parts in exclusive], hints


def _bounds(aig: Aig, blaster: Blaster, cone: Container[int]) -> list[Literal]:
    """Hints: a number may stay within its type, or on one side of something that it is compared with."""
    cells = {term: word for term, word in blaster.stored.items() if term.type.is_whole and word[0] >> 1 in cone}
    limits: dict[tuple[Term, int], None] = {}
    pairs: dict[tuple[Term, Term], None] = {}
    for term, word in blaster.words.items():
        if term.op in (Op.EQ, Op.LT) and term.operands[0].type.is_whole and word[0] >> 1 in cone:
            left, right = [_origins(blaster, operand) for operand in term.operands]
            for cell, other in (*product(left, right), *product(right, left)):
                if cell in cells and other.op is Form.LITERAL:
                    limits.update({(cell, other.integer + offset): None for offset in (-1, 0)})
                elif cell in cells and other in cells and cell is not other:
                    pairs[cell, other] = None
    ends = [(cell, end) for cell in cells for end in (-1, cell.type.low - 1, cell.type.high)]
    useful = [(cell, limit) for cell, limit in dict.fromkeys([*ends, *limits]) if _divides(cell, limit)]
    hints = [words.at_most(aig, cells[cell], cell.type.signed, limit) for cell, limit in useful[:MAX_BOUNDS]]
    for a, b in list(pairs)[:MAX_PAIRS]:
        hints.append(words.less(aig, *words.aligned(cells[a], a.type.signed, cells[b], b.type.signed)))
    return [hint ^ negated for hint in hints for negated in (0, 1)]


def _divides(cell: Term, limit: int) -> bool:
    """Can the cell's bits hold both the limit and the number above it?"""
    return cell.type.wrap(limit) == limit and cell.type.wrap(limit + 1) == limit + 1


def _origins(blaster: Blaster, operand: Term) -> list[Term]:
    """The literal that the operand is, or else the nearest cells whose values flow into it."""
    if operand.op is Form.LITERAL:
        return [operand]
    met = [operand]
    for term in met:
        state = blaster.flow.states.get(term)
        behind = (state.next,) if state else term.operands
        met += [other for other in behind if other.type.is_whole and other not in met]
        del met[TERMS_BEHIND_A_COMPARISON:]
    return [term for term in met if term.op is Form.HELD]


def _positions(flow: Dataflow) -> dict[object, float]:
    """For each register, cell and name of an input: its place in the order that suits the circuit's BDDs."""
    circuit, found = flow.circuit, {}
    order = variable_order(circuit, list(range(len(circuit.nodes))))
    for rank, wire in enumerate(order):
        node = circuit.nodes[wire >> 1]
        owners: list[object] = [node.signal.name if isinstance(node, Input) else node]
        if isinstance(node, Step):
            owners = [*node.action.read()]
        found.update(dict.fromkeys(owners, rank / len(order)))
    return found
