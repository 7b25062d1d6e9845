"""Turns the three-valued nodes of a raw circuit into Boolean gates, unrolling its cycles."""

from __future__ import annotations

from collections.abc import Iterable

from esterel.ir.circuit.netlist import FALSE, TRUE, After, Circuit, Gate, Input, Label, Register, Step, Wire, fanin
from esterel.ir.grc.actions import Action, Require
from esterel.ir.kernel.data import Failure, Literal
from esterel.ir.operators import Fault
from esterel.ir.types import BOOLEAN
from esterel.passes.causality.cycles import Cycle, Move
from esterel.passes.sweep import GateBuilder, tidy
from esterel.support.record import replace

NAMED_SIGNALS = 6


class Unrolling:
    """Each raw wire has a *rail*, which says that it is known to be true. Its negation has another.

    Where a node is sure to be known, each of its rails is the negation of the other, and there is only one gate.
    """

    def __init__(self, raw: Circuit) -> None:
        self._raw = raw
        self._builder = GateBuilder()
        self._rails = [FALSE, TRUE] * len(raw.nodes)
        self._watched: list[Cycle] = []  # the cycles that may stay unknown
        self._fired: dict[int, tuple[Wire, Wire]] = {}  # has the step run in an earlier round, and with what outcome?
        for index, node in enumerate(raw.nodes):
            if isinstance(node, (Input, Register)):
                self._settle(index, self._builder.add(replace(node)))

    def add_node(self, index: int) -> None:
        """Adds a node that is on no cycle."""
        self._evaluate(index, runs=True, known=not self._watched or self._reads_known([index]), final=True)

    def has_known_inputs(self, cycle: Cycle) -> bool:
        return not self._watched or self._reads_known(cycle.order)

    def add_cycle(self, cycle: Cycle, moves: Iterable[Move], watched: bool) -> None:
        """Unless the cycle is `watched`, it is trusted to be known after the moves.

        Then, if no step is urgent, one rail is enough: what a round knows does not depend on the guess for the rest.
        """
        guessing = not watched and not cycle.urgent
        if not guessing:
            for index in cycle.order:
                self._rails[2 * index + 1] = FALSE
        for index, runs, settles in moves:
            self._evaluate(index, runs and index in cycle.urgent, settles or guessing, final=settles)
        for index in cycle.order:
            known = not watched
            if isinstance(self._raw.nodes[index], Step) and index not in cycle.urgent:
                self._evaluate(index, runs=True, known=known, final=True)
            elif known:
                self._settle(index, self._rails[2 * index])
        if watched:
            self._watched.append(cycle)

    def circuit(self) -> Circuit:
        for cycle in self._watched:
            self._add_monitor(cycle)
        for node in self._builder.nodes:
            if isinstance(node, Register):
                node.next = self._rails[node.next]
        return tidy(self._raw.rebuilt(self._builder.nodes, self._rails.__getitem__))

    def _reads_known(self, indices: list[int]) -> bool:
        rails, nodes = self._rails, self._raw.nodes
        return all(rails[wire] ^ rails[wire ^ 1] == 1 for index in indices for wire in fanin(nodes[index]))

    def _settle(self, index: int, wire: Wire) -> None:
        self._rails[2 * index], self._rails[2 * index + 1] = wire, wire ^ 1

    def _evaluate(self, index: int, runs: bool, known: bool, final: bool) -> None:
        node, rails, builder = self._raw.nodes[index], self._rails, self._builder
        label = node.label
        unnamed = Label("control", "", label.place) if label and not (final and known) else label
        if isinstance(node, Gate):
            true = builder.cover([[rails[wire] for wire in cube] for cube in node.cubes], unnamed)
            false = true ^ 1
            if not known:
                blocked = [builder.disjoin([rails[wire ^ 1] for wire in cube], unnamed) for cube in node.cubes]
                false = builder.conjoin(blocked, unnamed)
        elif isinstance(node, After):
            (trigger,) = self._raw.operands(index)
            true, false = rails[trigger], rails[trigger ^ 1]
        elif isinstance(node, Step):
            true = self._run(index, node) if runs else self._fired.get(index, (FALSE, FALSE))[1]
            false = true ^ 1
            if not known:
                true, false = (builder.conjoin([rails[node.trigger], wire], unnamed) for wire in (true, false))
        else:
            return
        rails[2 * index], rails[2 * index + 1] = true, true ^ 1 if known else false

    def _run(self, index: int, step: Step) -> Wire:
        """Adds a copy of the step for the instants in which it has just become ready, and gives its outcome so far."""
        builder, ready = self._builder, self._rails[step.trigger]
        fired, outcome = self._fired.get(index, (FALSE, FALSE))
        label = step.label and Label("control", "", step.label.place)
        trigger = builder.conjoin([ready, fired ^ 1], label) if fired != FALSE else ready
        if trigger != FALSE:
            copy = builder.add(Step(step.label, trigger, step.action))
            if step.action.test:
                outcome = builder.choose(fired, outcome, copy, label) if fired != FALSE else copy
            self._fired[index] = ready, outcome
        return outcome

    def _add_monitor(self, cycle: Cycle) -> None:
        """It comes last, since the interpreter too does all that it can before it gives up."""
        labels = [label for index in sorted(cycle.order) if (label := self._raw.nodes[index].label)]
        tests = [label for label in labels if label.role == "test"]
        names = list(dict.fromkeys([label.name.lstrip("?") for label in tests]))
        place = tests[0].place
        failure = Failure(
            Fault.CAUSALITY, place, ", ".join(names[:NAMED_SIGNALS] + ["..."] * (len(names) > NAMED_SIGNALS))
        )
        unknown = [[self._rails[2 * index] ^ 1, self._rails[2 * index + 1] ^ 1] for index in cycle.feedback]
        control = Label("control", "", place)
        trigger = self._builder.disjoin([self._builder.conjoin(cube, control) for cube in unknown], control)
        action = Action(place, (Require(Literal(BOOLEAN, False), failure),))
        self._builder.add(Step(Label("action", "", place), trigger, action))
