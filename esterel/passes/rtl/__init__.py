"""A dataflow that is fit for hardware comes in, and the register-transfer model goes out.

Nothing is optimised here. `ports` names the outside, `logic` turns terms into wires, and this file turns the state
elements into registers and processes. Names come from the user's own and from instance paths, never from lines.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from esterel.ir import rtl
from esterel.ir.circuit.netlist import Origin, Register
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.grc.selection import Region, stable_name
from esterel.ir.kernel.data import Signal
from esterel.ir.operators import Fault, Op
from esterel.ir.rtl import BIT, Assignment, Expression, IfChain, Net, SizedNumber, Statement
from esterel.ir.types import Type
from esterel.passes.datapath.costs import is_large
from esterel.passes.datapath.memories import changes_of, fills_of
from esterel.passes.datapath.memory_reads import registered_reads
from esterel.passes.rtl.enumerations import declared_types
from esterel.passes.rtl.logic import WireMaker, negated
from esterel.passes.rtl.ports import Pinout, file_name, origin
from esterel.source import Instance, Place
from esterel.support.version import VERSION

ALWAYS = SizedNumber(BIT, 1)


class Submodule(NamedTuple):
    instance: Instance
    pinout: Pinout
    signals: Mapping[Signal, Signal]  # for each of its ports, the hidden signal that it is joined to
    parameters: tuple[tuple[str, int], ...] = ()


def build_module(flow: Dataflow, pinout: Pinout, submodules: Sequence[Submodule] = ()) -> rtl.RtlModule:
    """The dataflow must have been through the passes that the options of the pinout call for."""
    actions = [step.action for step in flow.circuit.steps().values()]
    pinout.check_types((e.type, action.place) for action in actions for e in action.expressions())
    return _ModuleMaker(flow, pinout).module(submodules)


class _ModuleMaker:
    def __init__(self, flow: Dataflow, pinout: Pinout) -> None:
        self._flow = flow
        self._pinout = pinout
        terms = flow.live()
        self._memory_outputs = {held for read, held in registered_reads(flow).items() if is_large(read.operands[0])}
        # Labelled pauses come as outputs that have no port.
        self._probes = {
            s: pinout.names.fresh(stable_name(s.name, s.place)) for s in flow.outputs if s not in pinout.outputs
        }
        self._probed = {flow.outputs[signal]: signal for signal in reversed(self._probes)}
        self._registers = {term: self._register(term) for term in terms if term in flow.states}
        self._types = {
            self._registers[held]: type_ for held, type_ in declared_types(flow).items() if held in self._registers
        }
        nets = {term: net for term in terms if (net := self._outside(term))}
        self._tables = {
            term: Net(pinout.net_type(term.type), pinout.names.fresh("lookup"), length=len(_padded(term)))
            for term in terms
            if term.op is Form.LITERAL and term.type.element
        }
        self._logic = WireMaker(flow, pinout, nets | self._registers | self._tables, terms)
        self._clock_gate: rtl.Component | None = None
        self._gated_clocks: dict[Region, Net] = {}
        self._gated = False  # is the process being made on a gated clock?
        self._samples: dict[Net, Net] = {}
        self._resetting = pinout.reset if pinout.options.reset_level else negated(pinout.reset)

    def module(self, submodules: Sequence[Submodule]) -> rtl.RtlModule:
        flow, pinout, logic = self._flow, self._pinout, self._logic
        logic.top.wires = dict.fromkeys(pinout.inner) | logic.top.wires
        for signal, (presence, value) in pinout.outputs.items():
            self._drive(presence, flow.outputs[signal])
            self._drive(value, flow.values.get(signal), signal.type)
        for signal, name in self._probes.items():
            if (term := flow.outputs[signal]) not in self._registers or self._probed[term] is not signal:
                logic.body, logic.label = logic.top, None
                logic.top.wires[Net(BIT, name, origin(signal.place))] = logic.driver(term, BIT)
        errors = [error for error in map(self._instantiate, submodules) if error]
        if pinout.error and flow.error and errors:
            logic.top.outputs.append((pinout.error, logic.gate(Op.OR, [logic.value(flow.error), *errors]), ""))
        else:
            self._drive(pinout.error, flow.error)
        assertions = self._assertions() if pinout.options.assertions else []
        groups: dict[object, list[Term]] = defaultdict(list)
        for held in self._registers:
            state = flow.states[held]
            groups[held if held.type.element else (state.domain, bool(state.initial))].append(held)
        for group in groups.values():
            self._add_process(group)
        program, arrays = flow.circuit.program, [net for net in (self._tables | self._registers).values() if net.length]
        # Otherwise an X before reset could reach another module.
        is_alone = not (pinout.options.hierarchy or pinout.options.kept or submodules)
        running = negated(self._resetting)
        is_instant = rtl.WordOperation(BIT, Op.AND, (running, pinout.enable)) if pinout.enable else running
        return rtl.RtlModule(
            pinout.name,
            f"Module {program.name} of {file_name(program.place.source.name)}, compiled by esterel {VERSION}.",
            {net: constant in pinout.host_objects for constant, net in pinout.parameters.items()},
            pinout.ports,
            {net: _padded(term) for term, net in self._tables.items()},
            list(self._registers.values()),
            pinout.options.power_up,
            is_alone and all(flow.states[held].initial for held in self._registers),
            {net: pinout.names.fresh(f"{net.name}_all") for net in arrays},
            logic.top,
            list(logic.loops.values()),
            self._clock_gate,
            [rtl.AssertionBlock(pinout.clock, self._resetting, is_instant, assertions)] if assertions else [],
            pinout.clock,
        )

    def _instantiate(self, submodule: Submodule) -> Net | None:
        """Gives the wire of its error port."""
        (instance, inner, signals, parameters), pinout, logic = submodule, self._pinout, self._logic
        logic.body, logic.label, label = logic.top, None, "_".join(instance.path)
        error = logic.declare(BIT, f"{label}_error") if inner.error else None
        nets = {inner.clock: pinout.clock, inner.reset: pinout.reset, inner.enable: pinout.enable, inner.error: error}
        for ports, facing in ((inner.inputs, pinout.outputs), (inner.outputs, pinout.inputs)):
            for signal in ports.keys() & signals.keys():
                nets |= zip(ports[signal], facing[signals[signal]], strict=True)
        for signal in [signal for signal in inner.outputs if signal.held]:  # it has a value in every cycle
            always = pinout.inputs[signals[signal]].presence
            assert always
            logic.top.outputs.append((always, ALWAYS, ""))
        inputs, outputs = (tuple([net for net in inner.ports if inner.ports[net] == way]) for way in (False, True))
        connections = tuple([net for port in inner.ports if (net := nets[port])])
        component = rtl.Component(inner.name, inputs, outputs, parameters)
        logic.top.instances.append(
            rtl.Instantiation(component, pinout.names.fresh(label), connections, origin(instance.place), True)
        )
        return error

    def _assertions(self) -> list[rtl.HdlAssertion]:
        """Those of the source, and the relations, which the design assumes too."""
        pinout, logic, program, found = self._pinout, self._logic, self._flow.circuit.program, []

        def add(name: str, place: Place, is_assumed: bool, broken: Expression) -> None:
            found.append(
                rtl.HdlAssertion(
                    pinout.names.fresh(stable_name(name, place)), is_assumed, negated(broken), origin(place)
                )
            )

        def present(*signals: Signal) -> list[Net]:
            return [net for signal in signals if (net := pinout.inputs[signal].presence)]

        for failure, broken in self._flow.assertions.items():
            logic.body, logic.label = logic.top, Origin("failure", "", failure.place)
            name = failure.fault.value if failure.subject == f"line_{failure.place.line}" else failure.subject
            add(name, failure.place, failure.fault is Fault.ASSUMPTION, logic.value(broken))
        for exclusion in program.exclusions:
            add("exclusion", exclusion.signals[0].place, True, logic.several(present(*exclusion.signals)))
        for implication in program.implications:
            premise, conclusion = present(implication.premise, implication.conclusion)
            add("implication", implication.premise.place, True, logic.gate(Op.AND, [premise, negated(conclusion)]))
        return found

    def _drive(self, port: Net | None, term: Term | None, type_: Type | None = None) -> None:
        logic = self._logic
        if port and term:
            logic.body, logic.label = logic.top, self._flow.labels.get(term)
            logic.top.outputs.append(
                (port, logic.named_arms(logic.driver(term, port.type), type_), logic.comment(term))
            )

    def _outside(self, term: Term) -> Net | None:
        pinout = self._pinout
        if term.op in (Form.PRESENT, Form.PORT):
            presence, value = pinout.inputs[term.signal]
            return presence if term.op is Form.PRESENT else value
        if term.op is Form.CONSTANT:
            return pinout.parameters[term.constant]
        return pinout.enable if term.op is Form.CLOCK_ENABLE else None

    def _register(self, held: Term) -> Net:
        """One that holds what the user named is `x_reg`, which leaves `x` to the port or wire."""
        if probe := self._probed.get(held):
            return Net(BIT, self._probes[probe], origin(probe.place))
        owner, state = held.owner, self._flow.states[held]
        named, suffix = (owner.label, "") if isinstance(owner, Register) else (owner, "" if owner.hidden else "_reg")
        name = self._pinout.names.fresh(
            stable_name((named.name or "state") + suffix, named.place) if named else "state"
        )
        packed = bool(held.type.element and fills_of(held, state))
        comment = origin(named.place) if named else ""
        net = Net(self._pinout.net_type(held.type), name, comment, held.type.length, packed)
        net.memory_output, net.collision_free = held in self._memory_outputs, held in self._flow.collision_free
        net.synchronises = held in self._flow.synchronisers
        return net

    # Processes

    def _add_process(self, group: list[Term]) -> None:
        """For one array, or for the other registers of a domain that have a reset, or for those that have none."""
        flow, logic, first = self._flow, self._logic, self._flow.states[group[0]]
        logic.body, logic.label = logic.top, None
        self._gated = bool(first.domain and self._pinout.options.clock_gating)
        clock = self._gated_clock(first.domain) if first.domain and self._gated else self._pinout.clock
        options = self._pinout.options
        enable = logic.value(flow.enables[first.domain])
        is_memory = group[0].type.element and first.next.op is not Form.EACH
        update = self._writes if is_memory else self._update
        resets: list[Statement] = []
        updates: list[Statement] = []
        for held in group:
            state = flow.states[held]
            logic.label = flow.labels.get(state.next)
            resets += update(held, state.initial) if state.initial else []
            updates += update(held, state.next)
        arms: list[tuple[Expression | None, list[Statement]]] = []
        if resets and not options.asynchronous_reset:
            arms.append((self._sampled(self._resetting), resets))
        if updates:
            arms.append((None if self._gated or enable == ALWAYS else enable, updates))
        process = rtl.ClockedProcess(clock, _chain(arms) if arms else [])
        if resets and options.asynchronous_reset:
            reset = rtl.AsynchronousReset(logic.as_net(self._sampled(self._pinout.reset)), options.reset_level)
            process = process._replace(asynchronous=(reset, resets))
        logic.body.processes += [process] * bool(resets or updates)

    def _update(self, held: Term, value: Term) -> list[Statement]:
        """Synthesis finds a register's enable in an arm that is left out.

        next x = choose(a, u, choose(b, v, x))    becomes    if (a) x <= u; else if (b) x <= v;
        """
        logic, register, lane, index = self._logic, self._registers[held], None, None
        if value.op is Form.EACH:
            lane, value = value.operands
            logic.body, index = logic.loops[lane].body, logic.loops[lane].counter

        def assign(term: Term, *causes: Term) -> list[Statement]:
            new = self._sampled(logic.named(logic.value(term, register.type), self._types.get(register)))
            return [Assignment(register, new, index, logic.comment(term, *causes))]

        arms: list[tuple[Expression | None, list[Statement]]] = []
        while logic.is_open_choice(value):
            condition, chosen, value = value.operands
            arms.append((self._sampled(logic.value(condition)), assign(chosen, condition)))
        if value is not held and not (value.op is Op.INDEX and value.operands == (held, lane)):
            arms.append((None, assign(value)))
        return _chain(arms) if arms else []

    def _writes(self, held: Term, value: Term) -> list[Statement]:
        """The write ports of a memory. A later one has priority.

        next m = write(write(m, a, i, u), b, j, v)    becomes    if (a) m[i] <= u; if (b) m[j] <= v;
        """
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
                low, width = change.entries if change.detail else (None, array.type.width)
                stored = self._sampled(logic.value(element, array.type._replace(width=width)))
                write = Assignment(array, stored, self._sampled(position), logic.comment(condition), low)
            for guard in (inside, logic.value(condition)):
                if guard and guard != ALWAYS:
                    write = IfChain([(self._sampled(guard), [write])])
            statements.append(write)
        return statements

    def _fill(self, array: Net, fill: Term) -> Assignment:
        return Assignment(array, self._sampled(self._logic.value(fill.operands[0], array.type)))

    # Gated clocks

    def _gated_clock(self, domain: Region) -> Net:
        """Each comes straight from the main clock: a domain is frozen whenever its parent is."""
        if domain not in self._gated_clocks:
            pinout, logic = self._pinout, self._logic
            if not self._clock_gate:
                inputs, output = (Net(BIT, "clk"), Net(BIT, "enable")), Net(BIT, "gated_clk")
                self._clock_gate = rtl.Component(pinout.module_name("clock_gate"), inputs, (output,))
            logic.label, stem = Origin("control", "", domain.place), stable_name(domain.name, domain.place)
            opens = logic.value(self._flow.enables[domain])
            if not pinout.options.asynchronous_reset:  # the other kind needs an edge
                opens = rtl.WordOperation(BIT, Op.OR, (self._resetting, opens))
            nets = pinout.clock, logic.wire(opens, f"{stem}_enable"), logic.declare(BIT, f"{stem}_clk")
            name = pinout.names.fresh(f"{stem}_gate")
            logic.top.instances.append(rtl.Instantiation(self._clock_gate, name, nets, origin(domain.place)))
            self._gated_clocks[domain] = nets[-1]
        return self._gated_clocks[domain]

    def _sampled(self, value: Expression) -> Expression:
        """In VHDL a gated clock rises one delta cycle late, just as the other registers and the inputs change.

        Its processes therefore read only wires, which change a delta cycle later still.
        """
        logic = self._logic
        if not self._gated or isinstance(value, SizedNumber):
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


def _chain(arms: list[tuple[Expression | None, list[Statement]]]) -> list[Statement]:
    condition, statements = arms[0]
    return [IfChain(arms)] if condition else statements


def _padded(table: Term) -> tuple[int, ...]:
    """With an entry for every value of the index's bits, so that no read needs a guard."""
    length = 1 << (table.type.length - 1).bit_length()
    return tuple([int(table.entries[min(position, table.type.length - 1)]) for position in range(length)])
