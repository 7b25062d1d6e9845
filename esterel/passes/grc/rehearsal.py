"""Opens the cycles of a constructive program by rehearsing them, so that its threads stay ordinary code.

A few tests come too early: they close the cycle. Their signals do not depend on what those tests find, or the program
would not be constructive. So a copy of the cycle without its effects can guess the outcome, and still emits them right:

    present A then emit B end            present A0 then emit B1 end; present A1 then emit B end
    ||                                   ||
    present B then emit A end            present B1 then emit A1 end; present B then emit A end

Nothing emits A0, and an emitter outside the cycle also emits the copies. With several such signals, each rehearsal
starts from the result of the last, and gets one more of them right.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import suppress

from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Action, cell_of
from esterel.ir.grc.dependencies import visiting_order
from esterel.ir.kernel.codes import ENDED
from esterel.ir.kernel.data import Apply, Expression, Literal, Read, subexpressions
from esterel.ir.types import Kind
from esterel.support.budget import Budget, OutOfBudget
from esterel.support.record import replace

MAX_REHEARSALS = 3
COPIES_PER_NODE = 3  # in each. A node is copied for every entry of the cycle that leads to it

Versions = dict[g.Incarnation, g.Incarnation]


def rehearse_cycles(nodes: list[g.Node], cycles: list[list[g.Node]]) -> g.Node:
    """The new root. `nodes` are in control order, and are modified. A cycle that cannot be rehearsed stays."""
    numbers = {node: number for number, cycle in enumerate(cycles) for node in cycle}
    members: list[list[g.Node]] = [[] for _ in cycles]
    entrances: list[list[g.Node]] = [[] for _ in cycles]  # the nodes outside that lead into each
    emitters: dict[g.Incarnation, list[g.Emit]] = defaultdict(list)
    top = g.Kill(nodes[0].place, nodes[:1])
    for node in (top, *nodes):
        if node in numbers:
            members[numbers[node]].append(node)
        for number in {numbers[each] for each in node.successors if each in numbers} - {numbers.get(node)}:
            entrances[number].append(node)
        if isinstance(node, g.Emit):
            emitters[node.incarnation].append(node)
    echoes: list[tuple[g.Emit, g.Incarnation]] = []
    for cycle, outside in zip(members, entrances, strict=True):
        rehearsal = _Rehearsal(cycle)
        with suppress(OutOfBudget):
            for versions in rehearsal.insert(outside) if rehearsal.is_possible() else ():
                echoes += [(x, copy) for s, copy in versions.items() for x in emitters[s] if x not in rehearsal.members]
    for emitter, copy in echoes:
        emitter.successors = [g.Emit(emitter.place, emitter.successors, copy)]
    return top.successors[0]


class _Rehearsal:
    def __init__(self, members: list[g.Node]) -> None:
        self.members = dict.fromkeys(members)
        self._early = dict.fromkeys(visiting_order(members)[1])
        emitted = {node.incarnation for node in members if isinstance(node, g.Emit)}
        self._cyclic = [signal for signal in _tested(members) if signal in emitted]
        self._count = len(emitted.intersection(_tested(list(self._early))))
        self._budget = Budget(COPIES_PER_NODE * len(members) * self._count)

    def is_possible(self) -> bool:
        forks = {node.join for node in self.members if isinstance(node, g.Fork)}
        acts = [node for node in self.members if isinstance(node, g.Act)]
        writers = Counter([cell for node in acts for cell in set(node.action.written())])
        values = {node.writes for node in acts}

        def can_be_repeated(node: g.Act) -> bool:
            """Its test must be harmless on any path, and not depend on the effects that a rehearsal leaves out."""
            if not node.action.test:
                return True
            parts, own = list(subexpressions(node.action.test)), set(node.action.written())
            cells = [cell_of(e) for e in parts if isinstance(e, Read)]
            is_steady = values.isdisjoint(node.awaits) and all(writers[cell] == (cell in own) for cell in cells)
            return is_steady and all(map(_is_harmless, parts))

        return (
            0 < self._count <= MAX_REHEARSALS
            and all(isinstance(node, g.Test) for node in self._early)
            and all(node in forks for node in self.members if isinstance(node, g.Join))
            and all(map(can_be_repeated, acts))
        )

    def insert(self, outside: list[g.Node]) -> list[Versions]:
        """Gives the signals of each rehearsal. Raises OutOfBudget before it has changed anything."""
        versions = [{s: g.Incarnation(s.signal) for s in self._cyclic} for _ in range(self._count + 1)]
        starts = {entry: entry for node in outside for entry in node.successors if entry in self.members}
        for number in reversed(range(self._count)):
            self._before, self._now = versions[number : number + 2]
            self._copies: dict[tuple[g.Node, g.Node], g.Node] = {}
            starts = {entry: self._copy(entry, then) for entry, then in starts.items()}
        for node in outside:
            node.successors = [starts.get(successor, successor) for successor in node.successors]
        for node in self._early:
            assert isinstance(node, g.Test)
            node.formula = _renamed(node.formula, versions[-1])
        return versions[1:]

    def _copy(self, node: g.Node, then: g.Node) -> g.Node:
        """It goes on to `then` wherever the node's paths leave the cycle."""
        if node not in self.members:
            return then
        if (node, then) not in self._copies:
            self._budget.spend(1)
            self._copies[node, then] = self._new_copy(node, then)
        return self._copies[node, then]

    def _new_copy(self, node: g.Node, then: g.Node) -> g.Node:
        if isinstance(node, g.Fork) and node.join not in self.members:
            join = g.Join(node.place, [then], [ENDED])
            inside = [each for each in node.successors if each in self.members]
            ends = [g.Terminate(node.place, [join], number, ENDED) for number in range(len(inside))]
            return g.Fork(node.place, list(map(self._copy, inside, ends)), join, node.resumes)
        successors = [self._copy(successor, then) for successor in node.successors]
        match node:
            case g.Fork():
                return replace(node, successors=successors, join=self._copy(node.join, then))
            case g.Join() | g.Terminate():
                return replace(node, successors=successors)
            case g.Emit() if node.incarnation in self._now:
                return g.Emit(node.place, successors, self._now[node.incarnation])
        if len(set(successors)) == 1:
            return successors[0]
        match node:
            case g.Test():
                versions = self._before if node in self._early else self._now
                return g.Test(node.place, successors, _renamed(node.formula, versions))
            case g.Act():
                return g.Act(node.place, successors, Action(node.place, (), node.action.test), node.awaits)
        return replace(node, successors=successors)


def _is_harmless(e: Expression) -> bool:
    is_ours = isinstance(e, (Literal, Read)) or isinstance(e, Apply) and not e.failure
    return is_ours and e.type.kind is not Kind.ABSTRACT


def _tested(nodes: list[g.Node]) -> list[g.Incarnation]:
    leaves = [leaf for node in nodes if isinstance(node, g.Test) for leaf in g.leaves(node.formula)]
    return list(dict.fromkeys([leaf.incarnation for leaf in leaves if isinstance(leaf, g.Status)]))


def _renamed(formula: g.Formula, versions: Versions) -> g.Formula:
    match formula:
        case g.Status():
            return g.Status(versions.get(formula.incarnation, formula.incarnation), formula.place)
        case g.Inverse():
            return g.Inverse(_renamed(formula.operand, versions))
        case g.Junction():
            return g.Junction(formula.conjunctive, tuple([_renamed(each, versions) for each in formula.operands]))
    return formula
