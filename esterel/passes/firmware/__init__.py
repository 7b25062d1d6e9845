"""Shapes the fast C for a small chip. A way to build flows comes in, and the routine that suits the chip goes out.

Such a chip has no branch predictor and little flash, and what counts is its worst reaction. Tables, masks and guards
then all lose to plain jumps. So a few shapes of plain code are built, each is priced by the chip's cost model, and the
level says how cycles trade against bytes. Every shape is a flow of `passes.flow`, and reacts as the others do.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from esterel.ir.flow.steps import Flow, Switch, in_order
from esterel.ir.flow.words import Routine
from esterel.passes.firmware.costs import CostModel, longest_paths, reaction_bound
from esterel.passes.firmware.cpus import CPUS as CPUS
from esterel.passes.firmware.cpus import Cpu, Work
from esterel.passes.firmware.lifetimes import shorten_lifetimes
from esterel.passes.firmware.tables import compress_tables
from esterel.passes.flow import LARGEST_UNSPLIT, LEVELS, PLAIN, Strategy
from esterel.passes.flow.diagrams import diagram_steps
from esterel.passes.flow.explore import explore, minimised
from esterel.passes.flow.lower import lower
from esterel.passes.flow.states import MAX_DIAGRAM, AutomatonLimits
from esterel.support.budget import Budget


class Aim(NamedTuple):
    """The shape with the least cycles ** `time` * bytes ** `size` wins."""

    time: float
    size: float
    work: int  # steps that one exploration may run


AIMS = {
    "1": Aim(time=1, size=1, work=150_000),
    "area": Aim(time=0, size=1, work=1_500_000),
    "speed": Aim(time=1, size=0.12, work=3_000_000),  # twice the bytes must save 8% of the cycles
}
# A smaller saving is not worth a second body in the C. The sizes count statements, and the desktop's are the dearer.
MUCH_LARGER, FEW_BYTES = 1.03, 40
LEAST_BYTES = 400  # of the compact body, with its interface
LEAST_BYTES_PER_NODE = 2  # and for each node of the graph
SEPARATION = 4  # a switch reaches a target one comparison sooner if the target needs this many jumps' time more
HEAVIEST = 1 << 20  # the weight of the target of a switch that needs the most time


class ShapedRoutine(NamedTuple):
    flow: Flow
    routine: Routine


def shape_by_strategy(build: Callable[[Strategy], Flow], cpu: Cpu, strategy: Strategy, nodes: int = 0) -> ShapedRoutine:
    """`nodes` is the size of the program, by which its tables are bounded."""
    flow = build(strategy)
    routine = lower(flow, cpu.word)
    compress_tables(routine, cpu, nodes)
    return ShapedRoutine(flow, routine)


def compact_shape(build: Callable[[Strategy], Flow]) -> ShapedRoutine:
    """One that is quick to make, and good on any small chip."""
    return _lowered(build(PLAIN), CPUS["avr"], "area")


def may_need_compact_body(size: int, nodes: int) -> bool:
    """`size` is that of the desktop's body. A program too large for one function is too large for a small chip."""
    return nodes <= LARGEST_UNSPLIT and is_much_smaller(LEAST_BYTES + LEAST_BYTES_PER_NODE * nodes, size)


def is_much_smaller(compact_size: int, size: int) -> bool:
    return size > MUCH_LARGER * compact_size + FEW_BYTES


def shape_for_chip(build: Callable[[Strategy], Flow], cpu: Cpu, level: str) -> ShapedRoutine:
    if level not in AIMS:
        return shape_by_strategy(build, cpu, LEVELS[level])
    aim = AIMS[level]

    def price(shaped: ShapedRoutine) -> float:
        flow, routine = shaped
        model = CostModel(routine, cpu, callbacks=not flow.exports)
        # Every shape pays for the calls of the input functions, in time and in flash.
        cycles = len(flow.inputs) * (cpu.cycles[Work.CALL] + cpu.cycles[Work.CALLBACK]) + 1
        cycles += reaction_bound(flow, model, Budget(aim.work)).cycles if aim.time else 0
        size = model.flash_bytes + (len(flow.inputs) + 1) * (3 * cpu.bytes[Work.LOAD] + cpu.bytes[Work.STORE])
        return float(cycles**aim.time * size**aim.size)

    return min([_lowered(flow, cpu, level) for flow in _shapes(build, aim, level)], key=price)


def _shapes(build: Callable[[Strategy], Flow], aim: Aim, level: str) -> Iterator[Flow]:
    pruned = PLAIN._replace(prune=True, limits=AutomatonLimits(aim.work, entries=0))
    yield build(pruned)
    if level == "speed":
        yield build(pruned._replace(paths=True))
    flow = build(PLAIN)
    if not flow.split and write_out_automaton(flow, Budget(aim.work)):
        yield flow


def write_out_automaton(flow: Flow, budget: Budget) -> bool:
    """Makes the whole flow one switch on the state, if its automaton is small enough. No shape decides less."""
    steps = in_order(flow.root, flow.builder.end)
    automaton = steps and explore(flow, steps, budget)
    if not automaton or len((automaton := minimised(automaton)).nodes) > MAX_DIAGRAM:
        return False
    flow.root = diagram_steps(flow.builder, automaton, flow.builder.end)
    return True


def _lowered(flow: Flow, cpu: Cpu, level: str) -> ShapedRoutine:
    """Lowering finds the targets of a switch by comparisons if they have counts, and otherwise by a table."""
    if level == "speed":
        _favour_slow_targets(flow, CostModel(lower(flow, cpu.word), cpu, callbacks=not flow.exports))
    else:
        for step in in_order(flow.root):
            if isinstance(step, Switch) and len(step.targets) * cpu.bytes[Work.JUMP] <= cpu.bytes[Work.TABLE_JUMP]:
                step.var.counts = (step.var.counts or Counter()) | Counter(step.starts)
    routine = lower(flow, cpu.word)
    shorten_lifetimes(flow, routine)
    return ShapedRoutine(flow, routine)


def _favour_slow_targets(flow: Flow, model: CostModel) -> None:
    """Gives the targets with the most left to do the highest counts, so that they are found first."""
    order = in_order(flow.root)
    remaining = dict(zip(order, [cost.cycles for cost in longest_paths(model)], strict=True))
    halving = SEPARATION * model.cpu.cycles[Work.JUMP]
    for step in reversed(order):
        if isinstance(step, Switch):
            slowest = max([remaining[target] for target in step.targets])
            step.var.counts = step.var.counts or Counter()
            for values, target in step.runs():
                step.var.counts[values.start] = int(HEAVIEST * 2 ** ((remaining[target] - slowest) / halving))
