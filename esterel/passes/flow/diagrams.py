"""An explored automaton as code: one switch on the state, then only the decisions that this state leaves open."""

from __future__ import annotations

from esterel.ir.flow.steps import Advance, DataAction, Do, FlowBuilder, FlowStep, LookUp
from esterel.ir.flow.words import Var
from esterel.passes.flow.automata import positions
from esterel.passes.flow.explore import Ask, Automaton, Leaf, Perform


def diagram_steps(builder: FlowBuilder, automaton: Automaton, after: FlowStep) -> FlowStep:
    """Each path sets the next state itself."""
    points = {root: number for number, root in enumerate(dict.fromkeys(automaton.roots))}
    point = Var("point", len(points), kept=True)
    steps: list[FlowStep] = []
    settled: list[int | None] = []  # the next point, if it is the same on every path from a node. Its step omits that

    def entering(position: int) -> FlowStep:
        following, step = settled[position], steps[position]
        return step if following is None or len(points) == 1 else builder.put(point, following, step)

    for node in automaton.nodes:
        following: int | None
        builder.place = node.action.place if isinstance(node, Perform) else builder.end.place
        if isinstance(node, Leaf):
            step, following = after, points[automaton.roots[node.state]]
            for bit in positions(node.raised):
                step = builder.put(automaton.raised[bit], 1, step)
        else:
            following = settled[node.yes] if settled[node.yes] == settled[node.no] else None
            yes, no = [entering(child) if following is None else steps[child] for child in (node.yes, node.no)]
            if isinstance(node, Ask):
                step = builder.if_set(automaton.asked[node.bit], yes, no)
            else:
                step = builder.step(Do, (yes, no) if node.action.test else (yes,), node.action)
        steps.append(step)
        settled.append(following)
    return builder.switch(point, [(number, entering(root)) for root, number in points.items()], len(points) - 1)


class SharedDiagram:
    """Most nodes of a large diagram differ only in the states that they lead to. These become one.

    Each path through what remains gets a number, as Ball and Larus number them, by which a table gives the next state:

    s1: if A -> s2, s3                   path := start
    s2: deliver O; point := 4        s1: if A -> s2, s3
    s3: if B -> s4, s5               s2: path += 2; deliver O -> s4
    s4: point := 2                   s3: path += 1 if B
    s5: point := 1                   s4: look up path: point := <1 2 4>
    """

    def __init__(self, automaton: Automaton) -> None:
        self._automaton = automaton
        self._points = {root: number for number, root in enumerate(dict.fromkeys(automaton.roots))}
        numbers: dict[tuple[int | DataAction | None, int, int], int] = {}
        self._shared: list[int] = []  # the number of the shared node for each of the automaton
        self._ends: list[Leaf | None] = []  # where all the paths from each end, if that is one leaf
        deciding: set[int] = set()  # the shared nodes whose outcome can matter to the next state
        for node in automaton.nodes:
            if isinstance(node, Leaf):
                self._shared.append(numbers.setdefault((None, 0, 0), len(numbers)))
                self._ends.append(node)
                continue
            self._shared.append(
                numbers.setdefault((node[0], self._shared[node.yes], self._shared[node.no]), len(numbers))
            )
            self._ends.append(self._ends[node.yes] if self._ends[node.yes] == self._ends[node.no] else None)
            if not self._ends[-1] and node.yes != node.no:
                deciding.add(self._shared[-1])
        self.nodes = list(numbers)
        self._amounts: list[int] = []  # that each adds to the path if it goes to `yes`
        self._paths: list[int] = []  # how many numbers those from each take
        for number, (what, yes, no) in enumerate(self.nodes):
            self._amounts.append(self._paths[no] if number in deciding else 0)
            self._paths.append(1 if what is None else max(self._amounts[-1] + self._paths[yes], self._paths[no]))
        self.entries = sum([self._paths[self._shared[root]] for root in self._points])

    def _row(self, root: int) -> list[Leaf]:
        """A number that no path has keeps any leaf."""
        row: dict[int, Leaf] = {}
        pending = [(root, 0)]
        while pending:
            position, path = pending.pop()
            node, shared = self._automaton.nodes[position], self._shared[position]
            if end := self._ends[position]:
                row |= dict.fromkeys(range(path, path + self._paths[shared]), end)
            elif not isinstance(node, Leaf):
                pending += dict.fromkeys([(node.no, path), (node.yes, path + self._amounts[shared])])
        return [row.get(path, row[0]) for path in range(self._paths[self._shared[root]])]

    def steps(self, builder: FlowBuilder, after: FlowStep) -> FlowStep:
        automaton = self._automaton
        roots = [self._shared[root] for root in self._points]
        entrances = {shared: number for number, shared in enumerate(dict.fromkeys(roots))}
        starts, leaves = [], list[Leaf]()
        for root in self._points:
            starts.append(len(leaves))
            leaves += self._row(root)
        path, start = Var("path", len(leaves) + 1), Var("start", len(leaves) + 1, kept=True)
        point, entrance = Var("point", len(roots) + 1), Var("entrance", len(entrances) + 1, kept=True)
        columns = (start, tuple(starts)), (entrance, tuple([entrances[shared] for shared in roots]))
        closing = builder.step(LookUp, (after,), point, (point,), columns, (), (0,) * len(roots))
        following = tuple([self._points[automaton.roots[leaf.state]] for leaf in leaves])
        masks = tuple([leaf.raised for leaf in leaves])
        closing = builder.step(LookUp, (closing,), path, (path,), ((point, following),), tuple(automaton.raised), masks)
        steps: list[FlowStep] = []
        for (what, yes, no), amount in zip(self.nodes, self._amounts, strict=True):
            builder.place = what.place if isinstance(what, DataAction) else builder.end.place
            if what is None:
                steps.append(closing)
            elif isinstance(what, int) and amount and yes == no:
                steps.append(builder.step(Advance, (steps[yes],), path, amount, automaton.asked[what]))
            else:
                taken = builder.step(Advance, (steps[yes],), path, amount, None) if amount else steps[yes]
                if isinstance(what, int):
                    steps.append(builder.if_set(automaton.asked[what], taken, steps[no]))
                else:
                    steps.append(builder.step(Do, (taken, steps[no]) if what.test else (taken,), what))
        runs = [(number, steps[shared]) for shared, number in entrances.items()]
        return builder.copy(path, start, builder.switch(entrance, runs, len(entrances) - 1))
