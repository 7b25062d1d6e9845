"""The form of a wide program, whose reaction costs what happens in it, and not what it has of threads and signals.

A plain flow with a Boundary around each thread comes in. `levels` and `summaries` rewrite what could not sleep as it
is, and `plan` takes batches of segments out of it. What goes out is the rest, with a subroutine for each family of
segments that are alike (`binding`). A batch is swept for the members that are awake (`waking`, `sleep`), run in a loop,
or stepped as vectors (`vectors`). Threads keep the order that their signals and data require, and the host sees its
calls in the order of the plain flow.
"""

from __future__ import annotations

from collections.abc import Collection

from esterel.ir.flow.steps import Flow, in_order
from esterel.ir.grc.actions import Cell
from esterel.passes.flow.wide.assembly import Assembly
from esterel.passes.flow.wide.levels import keep_sustained_signals
from esterel.passes.flow.wide.plan import Planner, WideForms
from esterel.passes.flow.wide.segments import Footprint
from esterel.passes.flow.wide.summaries import summarise_long_tests

__all__ = ["WideForms", "widened"]


def widened(flow: Flow, pinned: Collection[Cell], forms: WideForms, largest_unsplit: int) -> Flow | None:
    """None if the plain flow is better. The interface has its own place for the `pinned` cells."""
    pinned = {*pinned, *(cell for site in flow.watched for cell in site.references + site.arguments)}
    plain = flow.root
    if forms.waking:
        keep_sustained_signals(flow, forms.weighed)
        summarise_long_tests(flow, forms.weighed)
    whole = Footprint(in_order(flow.root))
    whole.writes.update([*flow.inputs, flow.first, *pinned])
    whole.reads.update([*flow.results, *flow.outputs * flow.exports, *pinned])
    planner = Planner(flow, whole, pinned, forms)
    if forms.weighed and planner.is_busy and (planner.has_sleepers or flow.root is not plain):
        # An instance with sleepers in it can share no body, and the rewriting has only added steps.
        flow.root = plain
        return widened(flow, pinned, forms._replace(waking=False), largest_unsplit)
    return Assembly(flow, whole, pinned, planner).flow(largest_unsplit) if planner.is_worthwhile else None
