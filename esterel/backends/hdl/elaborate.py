"""From a levelised circuit to the register-transfer model."""

from __future__ import annotations

from collections import defaultdict

from esterel.backends.hdl import rtl
from esterel.backends.hdl.interface import Interface
from esterel.backends.hdl.logic import Logic
from esterel.backends.hdl.names import file_name, origin
from esterel.backends.hdl.rtl import BIT, Assignment, Choice, Expression, Net, Number, Operation, Process, Statement
from esterel.ir.circuit.netlist import Circuit, Label, Register
from esterel.ir.dataflow.terms import Form, Term
from esterel.ir.grc.selection import Region
from esterel.ir.operators import Op
from esterel.passes.datapath.fitting import Machine
from esterel.passes.datapath.memories import changes_of, fills_of
from esterel.support.version import VERSION


def elaborate(circuit: Circuit, interface: Interface) -> rtl.Module:
    return _Elaboration(circuit, interface).module()


class _Elaboration:
    def __init__(self, circuit: Circuit, interface: Interface) -> None:
        self._program = circuit.program
        self._interface = interface
        self._machine = machine = Machine(circuit, interface)
        terms = machine.live_terms()
        self._registers = {term: self._register(term) for term in terms if term in machine.states}
        nets = {term: net for term in terms if (net := self._outside(term))}
        self._tables = {
            term: Net(interface.shape(term.type), interface.names.fresh("lookup"), length=term.type.length)
            for term in terms
            if term.op is Form.LITERAL and term.type.element
        }
        self._logic = Logic(machine, interface, nets | self._registers | self._tables, terms)
        self._clock_gate: rtl.Cell | None = None
        self._gated_clocks: dict[Region, Net] = {}
        self._gated = False  # is the process being made on a gated clock?
        self._samples: dict[Net, Net] = {}

    def module(self) -> rtl.Module:
        interface, logic = self._interface, self._logic
        for port, term in self._machine.outputs.items():
            logic.body, logic.label = logic.top, self._machine.labels.get(term)
            logic.top.drivers.append(Assignment(port, logic.whole_value(term, port.shape), None, logic.comment(term)))
        groups: dict[object, list[Term]] = defaultdict(list)
        for held in self._registers:
            state = self._machine.states[held]
            groups[held if held.type.element else (state.domain, bool(state.initial))].append(held)
        for group in groups.values():
            self._add_process(group)
        source = file_name(self._program.place.source.name)
        return rtl.Module(
            interface.name,
            [f"Module {self._program.name} of {source}, compiled by esterel {VERSION}."],
            [rtl.Parameter(net, constant in interface.host_objects) for constant, net in interface.parameters.items()],
            interface.ports,
            {net: tuple(map(int, term.detail)) for term, net in self._tables.items()},
            list(self._registers.values()),
            all(self._machine.states[held].initial for held in self._registers),
            {
                net: interface.names.fresh(f"{net.name}_all")
                for net in (self._tables | self._registers).values()
                if net.length
            },
            logic.top,
            list(logic.loops.values()),
            self._clock_gate,
        )

    def _outside(self, term: Term) -> Net | None:
        interface = self._interface
        if term.op is Form.PRESENT:
            return interface.inputs[term.detail].presence if term.detail else interface.enable
        if term.op is Form.PORT:
            return interface.inputs[term.detail].value
        return interface.parameters.get(term.detail) if term.op is Form.CONSTANT else None

    def _register(self, held: Term) -> Net:
        state = self._machine.states[held]
        owner = state.owner
        if not isinstance(owner, Register):
            stem, comment = f"{owner.name}_{owner.place.line if owner.hidden else 'reg'}", origin(owner.place)
        elif label := owner.label:
            stem, comment = label.name + f"_{label.place.line}" * (label.role == "pause"), origin(label.place)
        else:
            stem, comment = "state", ""
        name = self._interface.names.fresh(stem or "state")
        packed = bool(held.type.element and fills_of(held, state))
        return Net(self._interface.shape(held.type), name, comment, held.type.length, packed)

    # Processes

    def _add_process(self, group: list[Term]) -> None:
        """For one array, or for the other registers of a domain that have a reset, or for those that have none."""
        machine, logic = self._machine, self._logic
        domain, lane = machine.states[group[0]].domain, machine.lanes.get(group[0])
        logic.body, logic.label = logic.top, None
        self._gated = bool(domain and self._interface.settings.clock_gating)
        clock = self._gated_clock(domain) if domain and self._gated else self._interface.clock
        reset = self._sampled(self._interface.reset)
        enable = logic.value(machine.enables[domain])
        if lane:
            logic.body = logic.loops[lane].body
        resets: list[Statement] = []
        updates: list[Statement] = []
        for held in group:
            state = machine.states[held]
            logic.label = machine.labels.get(state.next)
            update = self._writes if held.type.element and not lane else self._update
            resets += update(held, state.initial) if state.initial else []
            updates += update(held, state.next)
        arms: list[tuple[Expression | None, list[Statement]]] = [(reset, resets)] if resets else []
        if updates:
            arms.append((None if self._gated or enable == Number(BIT, 1) else enable, updates))
        if arms:
            logic.body.processes.append(Process(clock, [Choice(arms)] if arms[0][0] else updates))

    def _update(self, held: Term, value: Term) -> list[Statement]:
        logic, register, lane = self._logic, self._registers[held], self._machine.lanes.get(held)
        index = logic.loops[lane].counter if lane else None

        def assign(term: Term, *causes: Term) -> list[Statement]:
            new = self._sampled(logic.value(term, register.shape))
            return [Assignment(register, new, index, logic.comment(term, *causes))]

        arms: list[tuple[Expression | None, list[Statement]]] = []
        while logic.is_open_choice(value):
            condition, chosen, value = value.operands
            arms.append((self._sampled(logic.value(condition)), assign(chosen, condition)))
        if value is not held and not (value.op is Op.INDEX and value.operands == (held, lane)):
            arms.append((None, assign(value)))
        if not arms:
            return []
        return [Choice(arms)] if arms[0][0] else arms[0][1]

    def _writes(self, held: Term, value: Term) -> list[Statement]:
        logic, array = self._logic, self._registers[held]
        base, *changes = changes_of(value)
        statements: list[Statement] = [] if base is held else [self._fill(array, base)]
        for change in changes:
            write: Statement
            if change.op is Op.CHOOSE:
                condition, inside = change.operands[0], None
                write = self._fill(array, change.operands[1])._replace(comment=logic.comment(condition))
            else:
                _, condition, index, element = change.operands
                position, inside = logic.position(array, index)
                stored = self._sampled(logic.value(element, array.shape))
                write = Assignment(array, stored, self._sampled(position), logic.comment(condition))
            for guard in filter(None, (inside, logic.value(condition))):
                if guard != Number(BIT, 1):
                    write = Choice([(self._sampled(guard), [write])])
            statements.append(write)
        return statements

    def _fill(self, array: Net, fill: Term) -> Assignment:
        return Assignment(array, self._sampled(self._logic.value(fill.operands[0], array.shape)))

    # Gated clocks

    def _gated_clock(self, domain: Region) -> Net:
        """Each comes straight from the main clock: a domain is frozen whenever its parent is."""
        if domain not in self._gated_clocks:
            interface, logic = self._interface, self._logic
            if not self._clock_gate:
                inputs, output = (Net(BIT, "clk"), Net(BIT, "enable")), Net(BIT, "gated_clk")
                self._clock_gate = rtl.Cell(interface.module_name("clock_gate"), inputs, (output,))
            logic.label, line = Label("control", "", domain.place), domain.place.line
            opens = Operation(BIT, Op.OR, (interface.reset, logic.value(self._machine.enables[domain])))
            nets = interface.clock, logic.wire(opens, f"enable_{line}"), logic.declare(BIT, f"clk_{line}")
            name = interface.names.fresh(f"gate_{line}")
            logic.top.instances.append(rtl.Instance(self._clock_gate, name, nets, origin(domain.place)))
            self._gated_clocks[domain] = nets[-1]
        return self._gated_clocks[domain]

    def _sampled(self, value: Expression) -> Expression:
        """In VHDL a gated clock rises one delta cycle late, just as the other registers and the inputs change.

        Its processes therefore read only wires, which change a delta cycle later still.
        """
        logic = self._logic
        if not self._gated or isinstance(value, Number):
            return value
        if not isinstance(value, Net):
            return logic.wire(value)
        if value in logic.top.wires or value in logic.body.wires:
            return value
        if value not in self._samples:
            inner, logic.body = logic.body, logic.top
            self._samples[value] = logic.wire(value, f"{value.name}_sample")
            logic.body = inner
        return self._samples[value]
