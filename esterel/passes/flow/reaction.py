"""The passes from a GRC to the code of its reaction."""

from __future__ import annotations

from typing import NamedTuple

from esterel.backends.c.flow_layout import Layout
from esterel.backends.c.flow_printer import Printer
from esterel.backends.c.unit import Reaction, Unit
from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.flow.steps import Builder, Flow, Step, in_order
from esterel.ir.grc.actions import Lifetime
from esterel.ir.grc.graph import Graph, in_control_order
from esterel.passes.flow.cleanup import remove_dead_variables
from esterel.passes.flow.groups import MAX_DIAGRAM, Budget, Groups, implications
from esterel.passes.flow.nodes import Nodes
from esterel.passes.flow.profile import Profile
from esterel.passes.flow.sequence import sequential_flow
from esterel.passes.flow.specialise import specialise
from esterel.passes.flow.tuning import Techniques, tune
from esterel.passes.grc.schedule import schedule
from esterel.passes.grc.simplify import simplify


class Shape(NamedTuple):
    """Which techniques to use. A level is one such choice; tests force others."""

    simplify: bool = True
    tables: bool = True  # automata for groups of threads
    prune: bool = False  # explore the other groups too, to drop what no reachable state does
    guards: bool = True
    masks: bool = True  # small regions without jumps
    look_ups: bool = True  # tables for regions without data
    paths: bool = True  # copies of the code for frequent paths
    weighed: bool = True  # use a technique where the cost model favours it, rather than wherever it can be used
    automaton: bool = False  # one automaton for the whole program, or an error
    split: bool = False  # as if the program were too large for one function
    budget: Budget = Budget(work=150_000, entries=1 << 15)


LEVELS = {
    "0": Shape(simplify=False, tables=False, guards=False, masks=False, look_ups=False, paths=False, weighed=False),
    "1": Shape(),
    "area": Shape(
        tables=False,
        prune=True,
        guards=False,
        masks=False,
        look_ups=False,
        paths=False,
        weighed=False,
        budget=Budget(1_500_000, 0),
    ),
    "speed": Shape(prune=True, budget=Budget(work=3_000_000, entries=1 << 17)),
}
AUTOMATON_LIMIT = Budget(work=20_000_000, entries=1 << 20)
LARGEST_UNSPLIT = 5_000  # GRC nodes; on a larger function, C compilers take more than linear time


def is_split(graph: Graph, shape: Shape) -> bool:
    return shape.split or len(in_control_order(graph.root)) > LARGEST_UNSPLIT


def fast_reaction(graph: Graph, unit: Unit, shape: Shape, constructive: bool) -> Reaction:
    """If the program is not known to be `constructive`, the code finds out as it runs."""
    if shape.simplify and constructive:
        simplify(graph, set(unit.take_receptions(graph.receptions)))
    builder = Builder()
    nodes = Nodes(graph, unit, builder)
    flow = sequential_flow(graph, schedule(graph.root, constructive), unit, nodes, builder, monitor=not constructive)
    if shape.simplify:
        remove_dead_variables(flow)
    odds = _reshape(flow, unit, shape)
    order = in_order(flow.root)
    layout = Layout(flow, order, unit)
    printer = Printer(order, layout, unit, odds)
    body = printer.body() + layout.exports()
    ended, *active = map(layout.result, flow.results)
    returned = [layout.result(nodes.bit(graph.inputs[site.launch.signal])) for site in graph.tasks]
    tasks = dict(zip(graph.tasks, zip(active, returned, strict=True), strict=True))
    opening = layout.opening()
    if unit.frame.spilled:
        flags = [cell for cell in unit.frame.cells if cell.lifetime is Lifetime.FLAG]
        opening += [f"{unit.frame.cell(flag)} = 0;" for flag in flags if flag not in nodes.cleared_cells]
    first = layout.assignment(flow.first, 1) if flow.first in layout.bits else ""
    return Reaction(printer.definitions, opening, first, body, f"!{ended}", tasks)


def _reshape(flow: Flow, unit: Unit, shape: Shape) -> dict[Step, float]:
    """Returns the odds of the decisions that the cost model has seen."""
    implied = implications(flow, unit)
    if shape.automaton:
        _make_one_automaton(Groups(flow, unit, implied, AUTOMATON_LIMIT), unit)
        return {}
    profile = Profile(flow, implied) if shape.weighed else None
    if shape.tables or shape.prune:
        groups = Groups(flow, unit, implied, shape.budget)
        if shape.tables and not (profile and groups.make_one_automaton_if_faster(profile)):
            groups.tabulate_parts(profile)
        if shape.prune:
            groups.explore_the_rest()
        images = groups.apply()
        if groups.is_written_out:
            profile = Profile(flow, implied)
        elif profile:
            profile.follow(images)
        elif shape.prune:
            remove_dead_variables(flow)
    if shape.guards or shape.masks or shape.look_ups:
        tune(flow, profile, unit.names.private("on"), Techniques(shape.guards, shape.masks, shape.look_ups))
    if shape.paths and not unit.frame.spilled:
        return specialise(flow, implied, profile)
    return profile.odds() if profile else {}


def _make_one_automaton(groups: Groups, unit: Unit) -> None:
    if not groups.make_one_automaton():
        message = f"the automaton of {unit.program.name} is too large for -A"
        work, entries = AUTOMATON_LIMIT
        notes = (
            f"note: the limits are {work:,} steps to find it, then {entries:,} table entries or {MAX_DIAGRAM:,} nodes",
            "help: without -A, the parts that are small still become automata",
        )
        raise ProgramError(Diagnostic("limit", message, unit.program.place, notes=notes))
    groups.apply()
