"""Removes variables that nothing reads or nothing sets, and the decisions that this makes pointless."""

from __future__ import annotations

from esterel.ir.flow.steps import Back, Branch, Copy, Flow, Put, Step, Switch, Var, in_order, reads, writes

ROUNDS = 4


def remove_dead_variables(flow: Flow) -> None:
    for _ in range(ROUNDS):
        order = in_order(flow.root)
        read = {*flow.outputs, *flow.results}
        raised = {*flow.inputs, flow.first}
        written: set[Var] = set()
        for step in order:
            read.update(() if isinstance(step, Back) else reads(step))
            written.update(writes(step))
            if not isinstance(step, Put) or step.value:
                raised.update(writes(step))
        if written <= read and read.difference(flow.outputs, flow.results) <= raised:
            return
        images: dict[Step, Step] = {}
        for step in reversed(order):
            images[step] = _rebuilt(flow, step, tuple([images[target] for target in step.targets]), read, raised)
        flow.root = images[flow.root]


def _rebuilt(flow: Flow, step: Step, targets: tuple[Step, ...], read: set[Var], raised: set[Var]) -> Step:
    if isinstance(step, Put):
        if step.var not in read or step.var not in raised:
            return targets[0]
    elif isinstance(step, Copy):
        rest = targets[0]
        for var, source in reversed(step.pairs):
            if var in read:
                rest = flow.builder.copy(var, source, rest) if source in raised else flow.builder.put(var, 0, rest)
        return rest
    elif isinstance(step, Switch) and step.var not in raised:
        return targets[0]
    elif isinstance(step, Branch) and not raised.issuperset(reads(step)):
        if any(value and var not in raised for var, value in step.cube):
            return targets[1]
        return flow.builder.branch(tuple((var, value) for var, value in step.cube if var in raised), *targets)
    return flow.builder.retargeted(step, targets)
