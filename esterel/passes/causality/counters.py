"""Counters with literal counts, and tests of literals, as gates and registers that the proof of causality follows."""

from __future__ import annotations

from collections import defaultdict

from esterel.ir.circuit.netlist import FALSE, After, Circuit, Gate, Node, Origin, Register, Step, Wire
from esterel.ir.grc.actions import Action, Cell, Store
from esterel.ir.kernel.data import Apply, Expression, Literal, Read
from esterel.ir.operators import compute
from esterel.ir.types import BOOLEAN
from esterel.support.record import replace

MAX_COUNT = 1024


def with_counters(raw: Circuit) -> Circuit | None:
    """The raw circuit with gates in the places of the tests that can be followed. None if there is no such test.

    A counter counts at most once in an instant, before anything loads it, so its test reads only registers.
    """
    nodes = list(raw.nodes)
    outcomes: dict[Wire, Wire] = {}
    users: dict[Cell, dict[Wire, Step]] = defaultdict(dict)
    steps = raw.steps()
    for wire, step in steps.items():
        if isinstance(step.action.test, Literal):
            outcomes[wire] = int(step.action.test.value)
        for cell in step.action.written():
            users[cell][wire] = step
    for cell, writers in users.items():
        loads = [step for step in writers.values() if not step.action.test]
        counting = [wire for wire, step in writers.items() if step.action.test]
        if cell.counts_for and not cell.domain and len(counting) == 1:
            step = steps[counting[0]]
            if count := _fixed_count(cell, [load.action for load in loads], step.action):
                outcomes[counting[0]] = _add_counter(nodes, cell, count, [load.trigger for load in loads], step.trigger)
    for wire, outcome in outcomes.items():
        go = steps[wire].trigger  # like the outcome of a step, the gate is unknown for as long as this is
        nodes[wire >> 1] = Gate(steps[wire].label, ((go, outcome), (go ^ 1, outcome), (go, go ^ 1)))
    for index, node in enumerate(raw.nodes):
        if isinstance(node, After) and node.step in outcomes:
            nodes[index] = Gate(node.label, ((steps[node.step].trigger,),))
    return replace(raw, nodes=nodes) if outcomes else None


def _fixed_count(cell: Cell, loads: list[Action], counting: Action) -> int | None:
    """How many times `counting` runs, from any load until its test holds. It is run, so any encoding will do."""
    starts = {_stored(load, cell, None) for load in loads}
    held = starts.pop() if len(starts) == 1 else None
    for count in range(1, MAX_COUNT + 1):
        if held is None or not counting.test or (is_last := _value(counting.test, cell, held)) is None:
            break
        if is_last:
            return count
        held = _stored(counting, cell, held)
    return None


def _stored(action: Action, cell: Cell, held: int | None) -> int | None:
    match action.effects:
        case (Store(value=value, index=None),):
            return _value(value, cell, held)
    return None


def _value(e: Expression, cell: Cell, held: int | None) -> int | None:
    """None if it takes more than literals and what the cell holds."""
    if isinstance(e, Literal) and (e.type.is_whole or e.type == BOOLEAN):
        return int(e.value)
    if isinstance(e, Read) and e.variable is cell:
        return held
    if not isinstance(e, Apply) or e.failure or e.type.element:
        return None
    operands = [_value(operand, cell, held) for operand in e.operands]
    known = [value for value in operands if value is not None]
    return int(compute(e.op, e.type, *known)) if len(known) == len(operands) else None


def _add_counter(nodes: list[Node], cell: Cell, count: int, loads: list[Wire], counts: Wire) -> Wire:
    """It runs from `count` - 1 down to zero, and stays there until it is loaded. Gives the wire that says so."""
    label = Origin("counter", "", cell.place)

    def add(node: Node) -> Wire:
        nodes.append(node)
        return 2 * len(nodes) - 2

    def gate(*cubes: tuple[Wire, ...]) -> Wire:
        return add(Gate(label, cubes))

    registers = [Register(label, False, FALSE) for _ in range((count - 1).bit_length())]
    bits = [add(register) for register in registers]
    zero, load = gate(tuple([bit ^ 1 for bit in bits])), gate(*[(trigger,) for trigger in loads])
    borrow = gate((counts, zero ^ 1))
    for position, (register, bit) in enumerate(zip(registers, bits, strict=True)):
        kept = (load ^ 1, bit, borrow ^ 1), (load ^ 1, bit ^ 1, borrow)
        register.next = gate(*kept, *[(load,)] * (count - 1 >> position & 1))
        borrow = gate((borrow, bit ^ 1))
    return zero
