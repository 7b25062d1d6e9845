"""A circuit's wires as BDDs over its registers, inputs and data tests."""

from __future__ import annotations

from collections.abc import Iterable

from esterel.ir.circuit.netlist import (
    Circuit,
    Gate,
    Register,
    Wire,
    cone,
    selection_groups,
    thread_activities,
    variable_order,
)
from esterel.logic.bdd import Bdd, Manager
from esterel.logic.bdd.reachability import Reachability
from esterel.support.graphs import in_pairs


class Model:
    """Has a variable for each register, input and step that can affect `roots` (by default, for all of them).

    Wires are evaluated on demand.
    """

    def __init__(self, circuit: Circuit, manager: Manager, roots: Iterable[Wire] | None = None) -> None:
        self.circuit = circuit
        self.manager = manager
        self.variables: dict[Wire, int] = {}
        self.wires: dict[int, Wire] = {}  # the inverse of `variables`
        self.following: dict[Wire, int] = {}  # for each register, the variable of its next value
        self._functions = {0: manager.false}
        inputs, program = circuit.inputs(), circuit.program
        self._exclusions = [[inputs[signal] for signal in relation.signals] for relation in program.exclusions]
        self._implications = [[inputs[r.premise], inputs[r.conclusion]] for r in program.implications]
        related = [wire for wires in self._exclusions + self._implications for wire in wires]
        indices = list(range(len(circuit.nodes))) if roots is None else cone(circuit, [*roots, *related])
        for wire in variable_order(circuit, indices):
            self.free(wire)
            if isinstance(circuit.nodes[wire >> 1], Register):
                self.following[wire] = manager.new_variable(beside_last=True)

    def free(self, wire: Wire) -> None:
        """Makes a node a variable of its own, below the others. For a gate, that cuts off what it reads."""
        variable = self.variables[wire] = self.manager.new_variable()
        self.wires[variable] = wire
        self.define(wire, self.manager.variable(variable))

    def define(self, wire: Wire, function: Bdd) -> None:
        """The wires of a cycle must be defined before anything reads them."""
        self._functions[wire >> 1] = ~function if wire & 1 else function

    def function(self, wire: Wire) -> Bdd:
        functions, manager = self._functions, self.manager
        pending = [wire >> 1]
        while pending:
            index = pending.pop()
            if index in functions:
                continue
            operands = self.circuit.operands(index)
            node = self.circuit.nodes[index]
            if missing := [operand >> 1 for operand in operands if operand >> 1 not in functions]:
                pending += index, *missing
            elif isinstance(node, Gate):
                functions[index] = manager.any_of([manager.all_of(map(self._known, cube)) for cube in node.cubes])
            else:
                functions[index] = self._known(operands[0])
        return self._known(wire)

    def _known(self, wire: Wire) -> Bdd:
        return ~self._functions[wire >> 1] if wire & 1 else self._functions[wire >> 1]

    def register(self, wire: Wire) -> Register:
        node = self.circuit.nodes[wire >> 1]
        assert isinstance(node, Register)
        return node

    def next_function(self, register: Wire) -> Bdd:
        return self.function(self.register(register).next)

    def initial(self, registers: Iterable[Wire]) -> Bdd:
        return self.manager.cube({self.variables[wire]: self.register(wire).initial for wire in registers})

    def reachability(self, registers: list[Wire], care: Bdd) -> Reachability:
        """Explores the states of these registers, with any other free. `care` is at most `permitted()`."""
        following = {self.variables[wire]: self.following[wire] for wire in registers}
        return Reachability(
            self.manager, following, lambda v: self.next_function(self.wires[v]), self.initial(registers), care
        )

    def registers_of(self, function: Bdd) -> list[Wire]:
        return [self.wires[v] for v in self.manager.support(function) if self.wires.get(v) in self.following]

    def influence(self, function: Bdd) -> list[Wire]:
        """The registers that can affect a function, now or later, in the order of their variables."""
        return self.widened(self.registers_of(function), len(self.following))

    def widened(self, registers: list[Wire], instants: int) -> list[Wire]:
        """These registers, and those that can affect them within some instants."""
        found = set(fresh := registers)
        while fresh and instants:
            read = {wire for register in fresh for wire in self.registers_of(self.next_function(register))}
            fresh, instants = sorted(read - found), instants - 1
            found.update(fresh)
        return sorted(found, key=self.variables.__getitem__)

    def permitted(self) -> Bdd:
        """The inputs that obey the relations."""
        manager = self.manager
        implied = [manager.or_(~self.function(first), self.function(second)) for first, second in self._implications]
        exclusive = [self._at_most_one([*map(self.function, wires)]) for wires in self._exclusions]
        return manager.all_of(implied + exclusive)

    def structural(self, registers: Iterable[Wire] | None = None) -> Bdd:
        """The states of these registers (all by default) that the selection tree allows."""
        groups = selection_groups(self.circuit, self.following if registers is None else registers)
        exclusive, _ = thread_activities(groups, self.function, self.manager.any_of)
        return self.manager.all_of(map(self._at_most_one, exclusive))

    def _at_most_one(self, functions: list[Bdd]) -> Bdd:
        manager = self.manager

        def combine(first: tuple[Bdd, Bdd], second: tuple[Bdd, Bdd]) -> tuple[Bdd, Bdd]:
            """Each pair says where at most one of its functions holds, and where none does."""
            return manager.ite(first[1], second[0], manager.and_(first[0], second[1])), manager.and_(
                first[1], second[1]
            )

        return in_pairs(combine, [(manager.true, ~function) for function in functions])[0]
