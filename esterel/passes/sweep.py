"""The Boolean clean-up of a levelised circuit: gate by gate as it is built, and then of the whole.

It takes linear time, and keeps every input and step. `wire >> 1` is a wire's node, and `wire ^ 1` its negation.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from itertools import chain

from esterel.ir.circuit import netlist
from esterel.ir.circuit.netlist import FALSE, TRUE, Circuit, Cube, Gate, Node, Origin, Register, Step, Wire, inputs_of
from esterel.ir.grc.selection import Selection
from esterel.support.record import replace

ROUNDS = 3  # sharing two registers can make two more equal, and so on down a chain
ABSORBED_LITERALS = 24  # a gate stops swallowing others at this size

# The two outcomes of a test reach an `or` side by side, so a short look back finds them, in linear time.
MERGE_WINDOW = 6
MERGE_DEPTH = 3  # how many nested `and`s a merge looks through
NARROW = 8  # the most wires of a gate that another one looks into

_LABEL_RANKS = {"signal": 2, "emit": 1}  # how much a role tells a reader; the others count 0


class GateBuilder:
    """Makes gates in levelised order, folding and sharing them as they come.

    Its rewrites do not hold in three-valued logic: never give it the wires of a raw circuit as they are.
    """

    def __init__(self) -> None:
        self.nodes: list[Node] = [netlist.Zero(None)]
        self._by_cube: dict[Cube, Wire] = {}
        self._by_cover: dict[tuple[Cube, ...], Wire] = {}
        self._conjuncts: dict[Wire, Cube] = {}  # of each narrow `and`, and of the negation of each narrow `or`

    def add(self, node: Node) -> Wire:
        """Appends an input, a register or a step."""
        self.nodes.append(node)
        return 2 * len(self.nodes) - 2

    def conjoin(self, wires: Iterable[Wire], label: Origin | None = None) -> Wire:
        return self._conjunction(set(wires), label, negated=False)

    def disjoin(self, wires: Iterable[Wire], label: Origin | None = None) -> Wire:
        terms: list[Wire] = []
        for wire in wires:
            position = len(terms) - 1
            while position >= 0 and position >= len(terms) - MERGE_WINDOW:
                merged = self._merged(terms[position], wire, label, MERGE_DEPTH)
                if merged is None:
                    position -= 1
                else:
                    del terms[position]
                    wire, position = merged, len(terms) - 1
            if wire != FALSE:
                terms.append(wire)
        return self._conjunction({term ^ 1 for term in terms}, label, negated=True)

    def choose(self, condition: Wire, yes: Wire, no: Wire, label: Origin | None = None) -> Wire:
        return self.disjoin([self.conjoin([condition, yes], label), self.conjoin([condition ^ 1, no], label)], label)

    def cover(self, cubes: Iterable[Iterable[Wire]], label: Origin | None = None) -> Wire:
        """The `or` of the cubes, as one gate."""
        found: dict[Cube, None] = {}
        for cube in cubes:
            wires = set(cube)
            wires.discard(TRUE)
            if not wires:
                return TRUE
            if FALSE not in wires and (len(wires) == 1 or not _has_opposites(wires)):
                found[tuple(sorted(wires))] = None
        if len(found) == 1:
            return self.conjoin(next(iter(found)), label)
        singles = [cube[0] for cube in found if len(cube) == 1]
        if len(singles) == len(found):
            return self.disjoin(singles, label)
        if _has_opposites(singles):
            return TRUE
        key = tuple(sorted(found))
        if key not in self._by_cover:
            self._by_cover[key] = self.add(Gate(label, key))
        return self._named(self._by_cover[key], label)

    def _conjunction(self, wires: set[Wire], label: Origin | None, negated: bool) -> Wire:
        """With `negated`, the negation of the `and`, written as an `or`."""
        wires.discard(TRUE)
        if FALSE in wires:
            return FALSE ^ negated
        if len(wires) > 1:
            implied = {part for wire in wires for part in self._conjuncts.get(wire, ())}
            if _has_opposites(implied | wires):
                return FALSE ^ negated
            wires -= implied
        if len(wires) < 2:
            return self._named((wires.pop() if wires else TRUE) ^ negated, label)
        cube = tuple(sorted(wires))
        if cube in self._by_cube:
            return self._named(self._by_cube[cube] ^ negated, label)
        gate = self.add(Gate(label, tuple([(wire ^ 1,) for wire in cube]) if negated else (cube,)))
        self._by_cube[cube] = gate ^ negated
        if len(cube) <= NARROW:
            self._conjuncts[gate ^ negated] = cube
        return gate

    def _merged(self, first: Wire, second: Wire, label: Origin | None, depth: int) -> Wire | None:
        """`first or second` without an `or`, where they are `g.a` and `g.not a`, or `g` and `g.a`."""
        if first >> 1 == second >> 1:
            return first if first == second else TRUE
        left, right = self._conjuncts.get(first, ()), self._conjuncts.get(second, ())
        if first in right or second in left:
            return first if first in right else second
        if not depth or not left or len(left) != len(right):
            return None
        shared = set(left).intersection(right)
        if len(shared) != len(left) - 1:
            return None
        (own,), (other,) = set(left) - shared, set(right) - shared
        merged = self._merged(own, other, label, depth - 1)
        return None if merged is None else self.conjoin([*shared, merged], label)

    def _named(self, wire: Wire, label: Origin | None) -> Wire:
        """A gate that stands for several wires of the source keeps the most telling label."""
        if label and label.role in _LABEL_RANKS and not wire & 1:
            node = self.nodes[wire >> 1]
            rank = _LABEL_RANKS.get(node.label.role, 0) if node.label else 0
            if isinstance(node, Gate) and rank < _LABEL_RANKS[label.role]:
                node.label = label
        return wire


def _has_opposites(wires: Collection[Wire]) -> bool:
    """Is one of these distinct wires the negation of another?"""
    return len({wire >> 1 for wire in wires}) < len(wires)


def tidy(circuit: Circuit) -> Circuit:
    """Takes gates that come from a GateBuilder, and so are folded and shared already.

    Shares equal registers, folds those that never change, removes what nothing observes, and absorbs lone gates.
    """
    circuit = _compact(circuit)
    for _ in range(ROUNDS):
        replacements = _equal_registers(circuit) | _constant_registers(circuit)
        if not replacements:
            break
        circuit = _compact(_substitute(circuit, replacements))
    return circuit


def _compact(circuit: Circuit) -> Circuit:
    return _prune(_absorb(_prune(circuit)))


def _substitute(circuit: Circuit, replacements: Mapping[Wire, Wire]) -> Circuit:
    """Rebuilds the gates, with each register or gate in `replacements` replaced by a constant or an earlier wire."""
    builder = GateBuilder()
    images = [FALSE, TRUE]
    registers = []
    inherited: dict[Register, list[Selection]] = {}
    for node in circuit.nodes[1:]:
        if len(images) in replacements:
            wire = images[replacements[len(images)]]
            heir = builder.nodes[wire >> 1]
            if isinstance(node, Register) and isinstance(heir, Register) and not wire & 1:
                inherited.setdefault(heir, []).extend(node.stops)
        elif isinstance(node, Gate):
            wire = builder.cover([[images[wire] for wire in cube] for cube in node.cubes], node.label)
        elif isinstance(node, Step):
            wire = builder.add(Step(node.label, images[node.trigger], node.action))
        elif isinstance(node, Register):
            registers.append(replace(node))
            wire = builder.add(registers[-1])
        else:
            wire = builder.add(node)
        images += wire, wire ^ 1
    for register in registers:
        register.next = images[register.next]
    for register, stops in inherited.items():
        register.stops += tuple(stops)
    return circuit.rebuilt(builder.nodes, images.__getitem__)


def _prune(circuit: Circuit) -> Circuit:
    """Removes the gates and registers that nothing observes, and changes nothing else."""
    old = circuit.nodes
    live = [False] * len(old)
    pending = [FALSE, *circuit.observed(), *circuit.inputs().values(), *circuit.steps()]
    while pending:
        index = pending.pop() >> 1
        if not live[index]:
            live[index] = True
            pending += inputs_of(old[index])
    if all(live):
        return circuit
    images: list[Wire] = []
    wire = 0
    for is_live in live:
        images += wire, wire + 1
        wire += 2 * is_live
    nodes = [netlist.rewired(node, images.__getitem__) for node, is_live in zip(old, live, strict=True) if is_live]
    return circuit.rebuilt(nodes, images.__getitem__)


def _equal_registers(circuit: Circuit) -> dict[Wire, Wire]:
    """Those with the same next wire, or with the same next gate once each is put in the place of the other."""
    firsts: dict[tuple[object, ...], Wire] = {}
    found = {}
    for wire, register in circuit.registers().items():
        kind = register.initial, register.domain
        first = firsts.setdefault((*kind, register.next), wire)
        gate = circuit.nodes[register.next >> 1]
        if first == wire and isinstance(gate, Gate):
            itself = {wire: -1, wire ^ 1: -2}  # numbers that no wire has
            pattern = frozenset([frozenset([itself.get(part, part) for part in cube]) for cube in gate.cubes])
            first = firsts.setdefault((*kind, register.next & 1, pattern), wire)
        if first != wire:
            found[wire] = first
    return found


def _constant_registers(circuit: Circuit) -> dict[Wire, Wire]:
    """Spreads "may be true" from the initial state and the inputs. What it never reaches is constant."""
    # A rule makes its wire possible once all its clauses are met; a clause is met by any one of its wires.
    clauses_with: list[list[int]] = [[] for _ in range(2 * len(circuit.nodes))]
    rule_of: list[int] = []
    unmet: list[int] = []
    conclusions: list[Wire] = []
    pending = [TRUE]

    def add_rule(conclusion: Wire, clauses: list[list[Wire]]) -> None:
        for clause in clauses:
            for wire in clause:
                clauses_with[wire].append(len(rule_of))
            rule_of.append(len(unmet))
        unmet.append(len(clauses))
        conclusions.append(conclusion)

    for index, node in enumerate(circuit.nodes):
        wire = 2 * index
        if isinstance(node, Gate):
            for cube in node.cubes:
                add_rule(wire, [[part] for part in cube])
            add_rule(wire ^ 1, [[part ^ 1 for part in cube] for cube in node.cubes])
        elif isinstance(node, Register):
            changed = wire ^ node.initial  # the wire that is true once the register has left its initial value
            pending.append(changed ^ 1)
            add_rule(changed, [[node.next ^ node.initial]])
        elif index:
            pending += wire, wire ^ 1
    possible = [False] * len(clauses_with)
    met = [False] * len(rule_of)
    while pending:
        wire = pending.pop()
        if not possible[wire]:
            possible[wire] = True
            for clause in clauses_with[wire]:
                if not met[clause]:
                    met[clause] = True
                    rule = rule_of[clause]
                    unmet[rule] -= 1
                    if not unmet[rule]:
                        pending.append(conclusions[rule])
    registers = circuit.registers().items()
    return {wire: int(register.initial) for wire, register in registers if not possible[wire ^ register.initial]}


def _absorb(circuit: Circuit) -> Circuit:
    """Moves each gate that is read once, and is no signal, into its reader where that multiplies nothing out."""
    nodes = list(circuit.nodes)
    readers = [0] * len(nodes)
    for wire in circuit.observed():
        readers[wire >> 1] += 1
    for node in nodes:
        for wire in inputs_of(node):
            readers[wire >> 1] += 1
    covers: dict[Wire, tuple[Cube, ...]] = {}  # of the wires that may be absorbed
    for index, node in enumerate(nodes):
        if isinstance(node, Gate):
            cubes = node.cubes
            if not covers.keys().isdisjoint(chain.from_iterable(cubes)):
                cubes = _expanded(cubes, covers)
                nodes[index] = Gate(node.label, cubes)
            if readers[index] == 1 and not (node.label and node.label.role == "signal"):
                covers[2 * index] = cubes
                if len(cubes) == 1:
                    covers[2 * index + 1] = tuple([(wire ^ 1,) for wire in cubes[0]])
                elif max(map(len, cubes)) == 1:
                    covers[2 * index + 1] = (tuple([cube[0] ^ 1 for cube in cubes]),)
    return replace(circuit, nodes=nodes)


def _expanded(cubes: tuple[Cube, ...], covers: dict[Wire, tuple[Cube, ...]]) -> tuple[Cube, ...]:
    room = ABSORBED_LITERALS - sum(map(len, cubes))
    result: list[Cube] = []
    for cube in cubes:
        wires: set[Wire] = set()
        for wire in cube:
            inner = covers.get(wire, ())
            growth = sum(map(len, inner)) - 1
            if not inner or growth > room or len(inner) > 1 and len(cube) > 1:
                wires.add(wire)
                continue
            room -= growth
            result += inner[:-1]
            wires.update(inner[-1])
        if _has_opposites(wires):  # a contradiction: leave it to the next GateBuilder
            return cubes
        result.append(tuple(sorted(wires)))
    return tuple(dict.fromkeys(result))
