"""Turns the three-valued nodes of a raw circuit into Boolean gates, unrolling its cycles.

A cycle is evaluated in rounds, of which only the evaluations that the proof shows to learn something become gates. If
it holds only statuses, one rail is enough, with false as the first guess, and its actions run after the last round. A
data test, a host call or a value on it takes two rails, and a copy of the action for each round in which that can first
become ready. At most one copy runs in an instant, so the host is called exactly when the program calls it.
"""

from __future__ import annotations

from collections.abc import Iterable

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.circuit.netlist import FALSE, TRUE, After, Circuit, Gate, Input, Origin, Register, Step, Wire, fanin
from esterel.ir.grc.actions import Action, Require
from esterel.ir.kernel.data import Failure, Literal, Role, Signal
from esterel.ir.operators import Fault
from esterel.ir.types import BOOLEAN
from esterel.passes.causality.cycles import Cycle, Finding, Move
from esterel.passes.sweep import GateBuilder, tidy
from esterel.support.record import replace

NAMED_SIGNALS = 6
MAX_MOVES = 2_000_000


def unroll(
    raw: Circuit,
    components: list[list[int]],
    findings: list[Finding],
    monitor: bool,
    unknown: dict[int, Signal] | None = None,
) -> Circuit:
    """`components` are in dependency order. With `monitor`, a cycle that is not proved fails where it stays unknown.

    If `unknown` is given, each node of such a cycle gets an output in it, which is present when that node does.
    """
    by_node = {min(finding.cycle.order): finding for finding in findings}
    unroller = _Unroller(raw)
    for component in components:
        if not (finding := by_node.get(min(component))):
            unroller.add_node(component[0])
            continue
        cycle, proved, moves = finding if unroller.has_known_inputs(finding.cycle) else Finding(finding.cycle)
        unroller.add_cycle(cycle, _every_move(raw, cycle) if moves is None else moves, monitor and not proved)
    return unroller.circuit(unknown)


def _every_move(raw: Circuit, cycle: Cycle) -> list[Move]:
    if cycle.rounds * len(cycle.order) > MAX_MOVES:
        label = raw.nodes[cycle.feedback[0]].label
        assert label
        message = f"unrolling the cycle through {label.name} takes more than the limit of {MAX_MOVES:,} gates"
        raise ProgramError(Diagnostic("limit", message, label.place))
    return [Move(index) for index in cycle.order] * cycle.rounds


class _Unroller:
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

    def circuit(self, unknown: dict[int, Signal] | None) -> Circuit:
        for cycle in self._watched:
            self._add_monitor(cycle)
        for node in self._builder.nodes:
            if isinstance(node, Register):
                node.next = self._rails[node.next]
        circuit = self._raw.rebuilt(self._builder.nodes, self._rails.__getitem__)
        if unknown is not None:
            for index in [index for cycle in self._watched for index in cycle.order]:
                unknown[index] = Signal(f"_unknown{index}", Role.OUTPUT, None, circuit.program.place, hidden=True)
                circuit.outputs[unknown[index]] = self._is_unknown(index, None)
        return tidy(circuit)

    def _is_unknown(self, index: int, label: Origin | None) -> Wire:
        return self._builder.conjoin([self._rails[2 * index] ^ 1, self._rails[2 * index + 1] ^ 1], label)

    def _reads_known(self, indices: list[int]) -> bool:
        rails, nodes = self._rails, self._raw.nodes
        return all(rails[wire] ^ rails[wire ^ 1] == 1 for index in indices for wire in fanin(nodes[index]))

    def _settle(self, index: int, wire: Wire) -> None:
        self._rails[2 * index], self._rails[2 * index + 1] = wire, wire ^ 1

    def _evaluate(self, index: int, runs: bool, known: bool, final: bool) -> None:
        node, rails, builder = self._raw.nodes[index], self._rails, self._builder
        label = node.label
        unnamed = Origin("control", "", label.place) if label and not (final and known) else label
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
        label = step.label and Origin("control", "", step.label.place)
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
        control = Origin("control", "", place)
        trigger = self._builder.disjoin([self._is_unknown(index, control) for index in cycle.feedback], control)
        action = Action(place, (Require(Literal(BOOLEAN, False), failure),))
        self._builder.add(Step(Origin("action", "", place), trigger, action))
