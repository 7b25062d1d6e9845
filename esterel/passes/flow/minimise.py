"""Merges the states of an explored machine that react alike."""

from __future__ import annotations

from esterel.ir.flow.steps import Step
from esterel.passes.flow.explore import Ask, Leaf, Machine, Run
from esterel.support.record import fields

MAX_WORK = 100_000  # nodes visited. Each round tells states apart by one more instant, so a long count needs many


def minimised(machine: Machine) -> Machine:
    """The machine as it is, if that takes too long."""
    alike: dict[tuple[object, ...], Step] = {}
    steps = dict.fromkeys(node.step for node in machine.nodes if isinstance(node, Run))
    same = {step: alike.setdefault(tuple([getattr(step, name) for name in fields(step)[1:]]), step) for step in steps}
    classes, count = [0] * len(machine.roots), 1
    for _ in range(MAX_WORK // len(machine.nodes)):
        numbers: dict[Ask | Run | Leaf, int] = {}
        images: list[int] = []
        for node in machine.nodes:
            if isinstance(node, Leaf):
                node = Leaf(classes[node.state], node.raised)
            elif isinstance(node, Run):
                node = Run(same[node.step], images[node.yes], images[node.no])
            elif images[node.yes] != images[node.no]:
                node = Ask(node.bit, images[node.yes], images[node.no])
            else:
                images.append(images[node.yes])
                continue
            images.append(numbers.setdefault(node, len(numbers)))
        found: dict[tuple[int, int], int] = {}
        classes = [
            found.setdefault(key, len(found)) for key in zip(classes, (images[r] for r in machine.roots), strict=True)
        ]
        if len(found) == count:
            return machine._replace(nodes=list(numbers), roots=[root for _, root in found])
        count = len(found)
    return machine
