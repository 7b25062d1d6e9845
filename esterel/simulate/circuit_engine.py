"""Simulates the levelised circuit: one pass over its nodes is one instant."""

from __future__ import annotations

from typing import Any, NamedTuple

from esterel.ir.circuit.netlist import Circuit, Gate, Step
from esterel.ir.grc.actions import Action, Cell, Invoke, Lifetime, Store, cell_of
from esterel.ir.kernel.data import Apply, Read, Value
from esterel.ir.kernel.terms import Call, Program
from esterel.ir.operators import Fault, Op
from esterel.ir.stimulus import zero
from esterel.pipeline import build_circuit
from esterel.simulate.engine import NO_RESULTS, Inputs, Reaction, ReactionError, Results, Start
from esterel.simulate.host import Host, PythonHost
from esterel.simulate.interpreter.evaluation import Evaluator, with_element
from esterel.support.recursion import deep_recursion


class CircuitState(NamedTuple):
    registers: tuple[bool, ...]
    cells: tuple[Any, ...] | None  # the kept ones; None before the first instant
    tasks: tuple[bool, ...]
    readings: tuple[tuple[str, Any], ...] = ()  # of the sensors that the circuit does not latch itself


class DataPath(Evaluator):
    """The cells and the input ports during one instant. The first check that fails raises ReactionError."""

    def __init__(self, host: Host, string_capacity: int, cells: dict[Cell, Any], ports: Inputs) -> None:
        super().__init__(host, string_capacity)
        self.cells = cells
        self._ports = ports

    def initial(self, cell: Cell) -> Any:
        return self.evaluate(cell.initial) if cell.initial else zero(cell.type)

    def run(self, action: Action) -> bool:
        """Gives the outcome of the test."""
        outcome = bool(action.test and self.evaluate(action.test))
        cells = self.cells
        for effect in action.effects:
            if isinstance(effect, Store) and effect.index:
                index, value = self.evaluate(effect.index), self.evaluate(effect.value)
                cells[effect.cell] = with_element(cells[effect.cell], index, value)
            elif isinstance(effect, Store):
                cells[effect.cell] = self.evaluate(effect.value)
            elif isinstance(effect, Invoke):
                call = Call(action.place, effect.procedure, effect.references, effect.arguments)
                arguments = [self.evaluate(argument) for argument in effect.arguments]
                results = self.host.procedure(call, [cells[cell] for cell in effect.references], arguments)
                for cell, value in zip(effect.references, results, strict=True):
                    cells[cell] = self.storable(cell.type, value, action.place, cell.name)
            elif not self.evaluate(effect.condition):
                raise ReactionError(effect.failure)
        return outcome

    def read(self, e: Read | Value) -> Any:
        return self.cells[cell_of(e)] if isinstance(e, Read) else self._ports.get(e.signal.name, zero(e.type))

    def apply(self, e: Apply) -> Any:
        if e.op not in (Op.INDEX, Op.REQUIRE, Op.FIT):
            return super().apply(e)
        first, *others = [self.evaluate(operand) for operand in e.operands]
        if e.op is Op.FIT:
            return self.storable(e.type, first, e.failure.place, e.failure.subject) if e.failure else first
        if e.op is Op.INDEX:
            index, *flags = others
            value, defined = first[index], not flags or flags[0][index]
        else:
            value, defined = others[0], all(first) if e.operands[0].type.element else first
        if not defined:
            self.report(e, Fault.UNDEFINED)
        return value

    def report(self, e: Apply, fault: Fault) -> None:
        if e.failure:
            raise ReactionError(e.failure)


class CircuitSimulator:
    """An Engine for a levelised circuit. It reports tasks only if that has them. A failed reaction changes nothing."""

    def __init__(self, circuit: Circuit, host: Host | None = None) -> None:
        self.circuit = circuit
        self._host = host or PythonHost()
        self._inputs = {signal.name: wire for signal, wire in circuit.inputs().items()}
        self._unlatched = [sensor.name for sensor in circuit.program.sensors if sensor.name not in self._inputs]
        self._registers = circuit.registers()
        self._logic = [(2 * n, node) for n, node in enumerate(circuit.nodes) if isinstance(node, (Gate, Step))]
        self._kept = [cell for cell in circuit.cells if cell.lifetime is Lifetime.KEPT]
        self._fresh = {cell: zero(cell.type) for cell in circuit.cells if cell.lifetime is not Lifetime.KEPT}
        self.reset()

    def reset(self) -> None:
        initial = tuple([register.initial for register in self._registers.values()])
        self._state = CircuitState(initial, None, (False,) * len(self.circuit.tasks))

    def save(self) -> CircuitState:
        return self._state

    def restore(self, state: CircuitState) -> None:
        self._state = state

    @deep_recursion
    def react(self, inputs: Inputs, results: Results = NO_RESULTS) -> Reaction:
        circuit, before = self.circuit, self._state
        ports = {**dict(before.readings), **inputs}
        data = DataPath(self._host, circuit.program.string_capacity, dict(self._fresh), ports)
        cells = data.cells
        kept = [data.initial(cell) for cell in self._kept] if before.cells is None else before.cells
        cells.update(zip(self._kept, kept, strict=True))
        for site in circuit.tasks:
            if site.launch.signal.name in results:
                cells.update(zip(site.references, results[site.launch.signal.name], strict=True))
        wires = self._propagate(inputs, data)
        frozen = {domain for domain, wire in circuit.frozen.items() if wires[wire]}
        self._state = CircuitState(
            tuple([wires[register.next] for register in self._registers.values()]),
            tuple([old if cell.domain in frozen else cells[cell] for cell, old in zip(self._kept, kept, strict=True)]),
            tuple([wires[wire] for wire in circuit.tasks.values()]),
            tuple([(name, ports[name]) for name in self._unlatched if name in ports]),
        )
        present = [signal for signal, wire in circuit.outputs.items() if wires[wire]]
        outputs = {signal.name: cells[circuit.values[signal]] if signal.type else True for signal in present}
        reaction = Reaction(outputs, circuit.alive is None or wires[circuit.alive])
        return self._report_tasks(reaction, before, inputs, data) if circuit.tasks else reaction

    def _propagate(self, inputs: Inputs, data: DataPath) -> list[bool]:
        """The value of every wire."""
        wires = [False, True] * len(self.circuit.nodes)
        for name in inputs.keys() - self._unlatched:
            wires[self._inputs[name]], wires[self._inputs[name] ^ 1] = True, False
        for wire, value in zip(self._registers, self._state.registers, strict=True):
            wires[wire], wires[wire ^ 1] = value, not value
        for wire, node in self._logic:
            value = False
            if isinstance(node, Step):
                value = wires[node.trigger] and data.run(node.action)
            else:
                for cube in node.cubes:
                    for part in cube:
                        if not wires[part]:
                            break
                    else:
                        value = True
                        break
            if value:
                wires[wire], wires[wire ^ 1] = True, False
        return wires

    def _report_tasks(self, reaction: Reaction, before: CircuitState, inputs: Inputs, data: DataPath) -> Reaction:
        started, suspended, killed = [], [], []
        for site, was_active, active in zip(self.circuit.tasks, before.tasks, self._state.tasks, strict=True):
            starts = active and data.cells[site.started]
            if starts:
                references = tuple([data.cells[cell] for cell in site.references])
                started.append(Start(site.launch, references, tuple([data.cells[cell] for cell in site.arguments])))
            elif active and not data.cells[site.resumed]:
                suspended.append(site.launch)
            if was_active and (starts or not active) and site.launch.signal.name not in inputs:
                killed.append(site.launch)
        return reaction._replace(started=tuple(started), suspended=tuple(suspended), killed=tuple(killed))


class CircuitEngine(CircuitSimulator):
    def __init__(self, program: Program, level: str = "1", host: Host | None = None) -> None:
        super().__init__(build_circuit(program, level, software=True, latched_sensors=True, unproved="monitor"), host)
