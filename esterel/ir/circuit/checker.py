"""The invariants of a circuit, for tests to run after each pass and for the reader of the text form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from esterel.ir.circuit.netlist import After, Circuit, Gate, Input, Node, Register, Step, Wire, Zero, fanin, inputs_of
from esterel.ir.grc.actions import Action, Cell, Invoke, Lifetime, Store
from esterel.ir.kernel.data import Apply, Expression, HostCall, Read, Value, subexpressions
from esterel.ir.operators import is_well_typed
from esterel.ir.types import BOOLEAN, Type


def check_circuit(circuit: Circuit, raw: bool = False) -> None:
    problems = [f"n{index}: {problem}" if index else problem for index, problem in violations(circuit, raw)]
    if problems:
        raise AssertionError("\n".join(problems))


def violations(circuit: Circuit, raw: bool = False) -> Iterator[tuple[int, str]]:
    """Each with the index of its node, or 0. Unless it is `raw`, the circuit must be levelised."""
    cells = set(circuit.cells)
    for index, node in enumerate(circuit.nodes):
        yield from ((index, problem) for problem in _node_problems(circuit, index, node, raw))
        if isinstance(node, Step):
            yield from ((index, problem) for problem in _action_problems(node.action, cells))
    yield from ((0, problem) for problem in _interface_problems(circuit, cells))


def _node_problems(circuit: Circuit, index: int, node: Node, raw: bool) -> Iterator[str]:
    wires = inputs_of(node)
    if isinstance(node, Zero) != (index == 0):
        yield "node 0, and no other, must be the constant"
    if not all(0 <= wire < 2 * len(circuit.nodes) for wire in wires):
        yield "it reads a node that does not exist"
    elif isinstance(node, After) and not (raw and isinstance(circuit.nodes[node.step >> 1], Step)):
        yield "`after` must name a step of a raw circuit"
    elif not raw and any(wire >> 1 >= index for wire in fanin(node)):
        yield "it reads a node that does not come before it"
    elif not isinstance(node, After) and any(_has_no_value(circuit, wire) for wire in wires):
        yield "it reads a step that has no test"
    if isinstance(node, Register) and node.domain and node.domain not in circuit.frozen:
        yield "no wire freezes its domain"
    if isinstance(node, Gate) and not raw:
        if not node.cubes or not all(node.cubes) or min(wires) < 2:
            yield "a constant is not folded"
        if any(len({wire >> 1 for wire in cube}) < len(cube) for cube in node.cubes):
            yield "a cube reads a node twice"


def _has_no_value(circuit: Circuit, wire: Wire) -> bool:
    node = circuit.nodes[wire >> 1]
    return isinstance(node, Step) and not node.action.test


def _interface_problems(circuit: Circuit, cells: set[Cell]) -> Iterator[str]:
    program = circuit.program
    received = Counter(node.signal for node in circuit.nodes if isinstance(node, Input))
    for signal in dict.fromkeys([*program.inputs, *received]):
        if received[signal] != 1 or not (signal.is_input or signal in program.sensors):
            yield f"{signal.name} has {received[signal]} input nodes"
    if list(circuit.outputs) != program.outputs:
        yield "the outputs are not those declared, in their order"
    for signal in program.outputs:
        cell = circuit.values.get(signal)
        if (cell.type if cell in cells and cell else None) != signal.type:
            yield f"the value of {signal.name} has no cell of its type"
    if not all(0 <= wire < 2 * len(circuit.nodes) and not _has_no_value(circuit, wire) for wire in circuit.observed()):
        yield "an observed wire does not exist, or is a step that has no test"
    listed = {None: -1} | {domain: number for number, domain in enumerate(circuit.frozen)}
    if any(listed.get(d.parent and d.parent.domain, len(listed)) >= listed[d] for d in circuit.frozen):
        yield "a domain does not come after its parent"
    for cell in circuit.cells:
        if cell.domain not in listed:
            yield f"no wire freezes the domain of {cell.name}"
        if cell.initial and not (_fits(cell.initial.type, cell.type) and _is_fixed(cell.initial)):
            yield f"the initial value of {cell.name} is not a constant of its type"
    for site in circuit.tasks:
        task, flags = site.launch.task, (site.started, site.resumed)
        owned = [*flags, *site.references, *site.arguments]
        typed = [cell.type for cell in owned] == [BOOLEAN, BOOLEAN, *task.references, *task.parameters]
        if not typed or not cells.issuperset(owned) or any(flag.lifetime is not Lifetime.FLAG for flag in flags):
            yield f"the cells of the task {task.name} do not suit it"


def _is_fixed(root: Expression) -> bool:
    return all(not isinstance(e, (Read, Value)) and _is_typed(e) for e in subexpressions(root))


def _action_problems(action: Action, cells: set[Cell]) -> Iterator[str]:
    for cell in (*action.read(), *action.written()):
        if cell not in cells:
            yield f"the cell {cell.name} is not listed"
    if action.test and action.test.type != BOOLEAN:
        yield "a test is not boolean"
    for e in action.expressions():
        if not _is_typed(e):
            yield f"the operands of {e.op.value if isinstance(e, Apply) else 'a call'} have the wrong number or types"
    for effect in action.effects:
        if isinstance(effect, Store):
            target = effect.cell.type.element if effect.index else effect.cell.type
            indexed = not effect.index or _indexes(effect.index.type, effect.cell.type)
            if not (target and indexed and _fits(effect.value.type, target)):
                yield f"what is stored does not fit {effect.cell.name}"
        elif isinstance(effect, Invoke):
            references = tuple([cell.type for cell in effect.references])
            if references != effect.procedure.references or not _all_fit(effect.arguments, effect.procedure.parameters):
                yield f"the arguments do not suit {effect.procedure.name}"
        elif effect.condition.type != BOOLEAN:
            yield "a requirement is not boolean"


def _fits(given: Type, wanted: Type) -> bool:
    if given.element and wanted.element:
        return given.length == wanted.length and _fits(given.element, wanted.element)
    return given == wanted or given.is_whole and wanted.is_whole


def _all_fit(given: tuple[Expression, ...], wanted: tuple[Type, ...]) -> bool:
    return len(given) == len(wanted) and all(_fits(e.type, type_) for e, type_ in zip(given, wanted, strict=True))


def _indexes(index: Type, array: Type) -> bool:
    return index.is_whole and index.low >= 0 and index.high < array.length


def _is_typed(e: Expression) -> bool:
    if isinstance(e, HostCall):
        return _all_fit(e.operands, e.function.parameters)
    return not isinstance(e, Apply) or is_well_typed(e.op, e.type, [operand.type for operand in e.operands])
