from __future__ import annotations

from esterel.backends.c.flow_printer import print_routine
from esterel.backends.c.unit import Reaction, Unit
from esterel.ir.grc.graph import Graph
from esterel.passes.flow import LEVELS as LEVELS
from esterel.passes.flow import Strategy, build_flow
from esterel.passes.flow import is_split as is_split
from esterel.passes.flow.lower import lower

Shape = Strategy


def fast_reaction(graph: Graph, unit: Unit, strategy: Strategy, constructive: bool) -> Reaction:
    received = unit.take_receptions(graph.receptions) if strategy.simplify and constructive else ()
    flow = build_flow(
        graph,
        strategy,
        split=unit.frame.spilled,
        callbacks=not unit.reentrant,
        received=received,
        constructive=constructive,
    )
    return print_routine(lower(flow), unit)
