"""Evaluates the nodes of a cycle by the constructive rules.

Every fact has two rails: known to be true, and known to be false. Rails only ever rise. The nodes are visited in
an order in which few of them read a signal before all its emitters, and the visit is repeated while that helps.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from esterel.ir.flow.steps import Back, Cube, FlowStep, Head, in_order, reads
from esterel.ir.flow.words import Var
from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import FALSE, Require
from esterel.ir.grc.dependencies import visiting_order
from esterel.ir.kernel.data import Failure
from esterel.ir.operators import Fault
from esterel.passes.flow.nodes import NodeTranslator
from esterel.passes.grc.schedule import Island

Rail = tuple[Var, bool]
Piece = Callable[[FlowStep], FlowStep]  # some steps, given what follows them


class Fact(NamedTuple):
    yes: Rail
    no: Rail

    def inverse(self) -> Fact:
        return Fact(self.no, self.yes)


def _certain(var: Var) -> Fact:
    return Fact((var, True), (var, False))


def _failing(rails: list[Rail]) -> Cube:
    return tuple((var, not value) for var, value in rails)


def _chained(pieces: list[Piece], step: FlowStep) -> FlowStep:
    for piece in reversed(pieces):
        step = piece(step)
    return step


class IslandEvaluation:
    def __init__(self, island: Island, nodes: NodeTranslator) -> None:
        self._island = island
        self._nodes = nodes
        self._builder = nodes.builder
        self._vars: list[Var] = []
        self._opening: list[Piece] = []  # samples the state, which the loop may overwrite
        self._loop: list[Piece] = []
        self._edges: dict[g.Node, list[Fact]] = defaultdict(list)
        self._codes: dict[g.Node, dict[int, list[tuple[int, Fact]]]] = defaultdict(lambda: defaultdict(list))
        self._outcomes: dict[g.Node, Fact] = {}  # has the member run, or is it ruled out?
        self._emitters: dict[g.Incarnation, list[g.Node]] = defaultdict(list)
        self._writers: dict[g.Incarnation, list[g.Node]] = defaultdict(list)
        self._settled: dict[tuple[g.Incarnation, bool], Var] = {}  # is the status (or the value) known?
        self._complete: set[tuple[g.Incarnation, bool]] = set()  # those whose emitters have all been visited
        self._feedback: list[tuple[g.Incarnation, bool]] = []
        for node, entry in island.entries.items():
            self._edges[node].append(_certain(nodes.bit(entry)))
        for member in island.members:
            if isinstance(member, g.Emit):
                self._emitters[member.incarnation].append(member)
            elif isinstance(member, g.Act) and member.writes:
                self._writers[member.writes].append(member)

    def steps(self, constructive: bool, after: FlowStep) -> FlowStep:
        """For an instant in which control enters the island.

        Unless the program is known to be `constructive`, a visit that gets stuck reports a causality error.
        """
        builder, island = self._builder, self._island
        order, early = visiting_order(island.members)
        decided = {}
        for member in order:
            facts = self._visit(member)
            for successor, fact in zip(member.successors, facts, strict=False):
                self._edges[successor].append(fact)
            if member in early:
                decided[member] = self._raised_by_any([self._outcomes[member].no, *(fact.yes for fact in facts)])
        again = self._var()
        for key in self._feedback:
            self._note_progress(self._settle(*key), again)
        leaving: list[Piece] = []
        for node, signal in island.exits.items():
            rails = [self._outcomes[node].yes] if node in self._outcomes else [fact.yes for fact in self._edges[node]]
            leaving.append(partial(self._set_unless, self._nodes.bit(signal), _failing(rails)))
        step = stuck = _chained(leaving, after)
        if early and not constructive:
            stuck = builder.do([Require(FALSE, Failure(Fault.CAUSALITY, early[0].place))], step)
        if early:
            back = Back((stuck,), island.place, object(), ())
            retry = builder.if_set(again, builder.put(again, 0, back), stuck)
            step = _chained(self._loop, builder.branch(tuple(decided.values()), step, retry))
            back.reads = tuple(dict.fromkeys(var for inner in in_order(step, after) for var in reads(inner)))
            step = Head((step,), island.place, back.token, len(self._feedback) + 1)  # each round settles one
        else:
            step = _chained(self._loop, step)
        return self._nodes.clear(self._vars, _chained(self._opening, step), always=self._nodes.wide)

    # Rails

    def _var(self) -> Var:
        self._vars.append(Var("rail"))
        return self._vars[-1]

    def _set_if(self, var: Var, cube: Cube, then: FlowStep) -> FlowStep:
        return self._builder.branch(cube, self._builder.put(var, 1, then), then)

    def _set_unless(self, var: Var, cube: Cube, then: FlowStep) -> FlowStep:
        return self._builder.branch(cube, then, self._builder.put(var, 1, then))

    def _raised_by_all(self, rails: list[Rail]) -> Rail:
        var = self._var()
        self._loop.append(partial(self._set_if, var, tuple(rails)))
        return var, True

    def _raised_by_any(self, rails: list[Rail]) -> Rail:
        var = self._var()
        self._loop.append(partial(self._set_unless, var, _failing(rails)))
        return var, True

    def _all(self, facts: list[Fact]) -> Fact:
        if len(facts) == 1:
            return facts[0]
        return Fact(self._raised_by_all([f.yes for f in facts]), self._raised_by_any([f.no for f in facts]))

    def _any(self, facts: list[Fact]) -> Fact:
        return self._all([fact.inverse() for fact in facts]).inverse()

    def _note_progress(self, known: Var, again: Var) -> None:
        seen, put = self._var(), self._builder.put
        self._loop.append(
            lambda then: self._builder.branch(((known, True), (seen, False)), put(seen, 1, put(again, 1, then)), then)
        )

    # Signals

    def _settle(self, incarnation: g.Incarnation, value: bool) -> Var:
        """Whether the status or the value is known, brought up to date if all its sources have been visited."""
        key = incarnation, value
        if key not in self._settled:
            self._settled[key] = self._var()
        known, sources = self._settled[key], (self._writers if value else self._emitters)[incarnation]
        if key in self._complete:
            return known
        if not value:
            self._loop.append(partial(self._set_if, known, ((self._nodes.bit(incarnation), True),)))
        if all(source in self._outcomes for source in sources):
            self._complete.add(key)
            outcomes = [self._outcomes[source] for source in sources]
            rails = [self._raised_by_any(list(fact)) if value else fact.no for fact in outcomes]
            self._loop.append(partial(self._set_if, known, tuple(rails)))
        elif key not in self._feedback:
            self._feedback.append(key)
        return known

    def _formula(self, formula: g.Formula) -> Fact:
        if isinstance(formula, g.Inverse):
            return self._formula(formula.operand).inverse()
        if isinstance(formula, g.Junction):
            return (self._all if formula.conjunctive else self._any)([self._formula(part) for part in formula.operands])
        if isinstance(formula, g.Memory):
            sample = self._var()
            self._opening.append(partial(self._set_if, sample, ((self._nodes.bit(formula), True),)))
            return _certain(sample)
        bit = self._nodes.bit(formula.incarnation)
        if formula.incarnation not in self._emitters:
            return _certain(bit)
        return Fact((bit, True), self._raised_by_all([(self._settle(formula.incarnation, False), True), (bit, False)]))

    # Nodes

    def _visit(self, node: g.Node) -> list[Fact]:
        """The facts on the edges that leave the node."""
        if isinstance(node, g.Join):
            return self._synchronise(node)
        go = self._outcomes[node] = self._any(self._edges[node])
        match node:
            case g.Test():
                holds = self._formula(node.formula)
                return [self._all([go, holds]), self._all([go, holds.inverse()])]
            case g.Dispatch():
                samples = [self._var() for _ in node.selections]
                pairs, put = list(zip(node.selections, samples, strict=True)), self._builder.put
                self._opening.append(
                    lambda then: self._nodes.sample([(s, put(var, 1, then)) for s, var in pairs], then)
                )
                return [self._all([go, _certain(sample)]) for sample in samples]
            case g.Act():
                return self._act(node, go)
            case g.Terminate():
                self._codes[node.successors[0]][node.branch].append((node.code, go))
            case g.Open():
                self._opening.append(partial(self._nodes.effect, node))
            case g.Emit():
                self._loop.append(lambda then: self._builder.branch((go.yes,), self._nodes.effect(node, then), then))
            case g.Enter() | g.Remember() | g.Checkpoint() | g.Hold():
                self._once([go.yes], partial(self._nodes.effect, node))
        return [go] * len(node.successors)

    def _once(self, rails: list[Rail], piece: Piece) -> Rail:
        done, builder = self._var(), self._builder
        self._loop.append(lambda then: builder.branch((*rails, (done, False)), builder.put(done, 1, piece(then)), then))
        return done, True

    def _act(self, node: g.Act, go: Fact) -> list[Fact]:
        del self._outcomes[node]  # it may wait for a value that it writes itself
        ready = [(self._settle(incarnation, True), True) for incarnation in node.awaits if incarnation in self._writers]
        taken = [self._var() for _ in node.successors] if node.action.test else []
        put = self._builder.put
        done = self._once(
            [go.yes, *ready], lambda then: self._nodes.act(node.action, [put(v, 1, then) for v in taken] or [then])
        )
        self._outcomes[node] = Fact(done, go.no)
        if not taken:
            return [self._outcomes[node]]
        return [Fact((own, True), self._raised_by_any([go.no, (other, True)])) for own, other in (taken, taken[::-1])]

    def _synchronise(self, join: g.Join) -> list[Fact]:
        """A code is given once some branch gives it and every branch gives no higher one."""
        branches = list(self._codes[join].values())
        facts = []
        for code in join.codes:
            exactly = self._any([fact for branch in branches for given, fact in branch if given == code])
            at_most = [self._any([fact for given, fact in branch if given <= code]) for branch in branches]
            facts.append(self._all([exactly, *at_most]))
        return facts
