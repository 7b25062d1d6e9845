"""An explored machine as code: one switch on the state, then only the decisions that this state leaves open."""

from __future__ import annotations

from esterel.ir.flow.steps import Builder, Step, Var
from esterel.passes.flow.automaton import positions
from esterel.passes.flow.explore import Ask, Leaf, Machine


def diagram_steps(machine: Machine, builder: Builder, after: Step) -> Step:
    points = {root: number for number, root in enumerate(dict.fromkeys(machine.roots))}
    point = Var("point", len(points), kept=True)
    steps: list[Step] = []
    settled: list[int | None] = []  # the next point, if it is the same on every path from a node. Its step omits that

    def entering(position: int) -> Step:
        following = settled[position]
        return (
            steps[position] if following is None or len(points) == 1 else builder.put(point, following, steps[position])
        )

    for node in machine.nodes:
        following: int | None
        if isinstance(node, Leaf):
            step, following = after, points[machine.roots[node.state]]
            for bit in positions(node.raised):
                step = builder.put(machine.raised[bit], 1, step)
        else:
            following = settled[node.yes] if settled[node.yes] == settled[node.no] else None
            yes, no = [entering(child) if following is None else steps[child] for child in (node.yes, node.no)]
            if isinstance(node, Ask):
                step = builder.branch(((machine.asked[node.bit], True),), yes, no)
            else:
                step = builder.retargeted(node.step, (yes, no)[: len(node.step.targets)])
        steps.append(step)
        settled.append(following)
    return builder.switch(point, [(number, entering(root)) for root, number in points.items()], len(points) - 1)
