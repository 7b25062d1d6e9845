"""Explores the reachable states of a flow, by running it on every state without its data.

What is left of each state's instant is a decision diagram over the inputs, with the data actions and tests in place.
"""

from __future__ import annotations

from typing import NamedTuple

from esterel.ir.flow.steps import (
    Back,
    Branch,
    Copy,
    DataAction,
    Do,
    Flow,
    FlowStep,
    Head,
    Put,
    Switch,
    consequences,
    reads,
    writes,
)
from esterel.ir.flow.words import Var
from esterel.support.budget import Budget, OutOfBudget

MAX_BITS = 4096  # in the variables of one flow
NODE_WORK = 4  # making a node of the diagram takes about as long as running this many steps
OWNERS_PER_WORK = 4  # and clearing this many dead threads as running one
FIRST_WORK = 200_000  # after so much, an exploration ends if at its pace the open states would take
HOPELESS = 30  # this many times its budget, as in a product of independent parts
MODERATE_NODES = 15_000  # before states are merged. More are seldom of use
WORK_IN_HAND = 30_000  # for one state
MINIMISING_WORK = 100_000  # nodes visited. Each round tells states apart by one more instant; a long count needs many


class Ask(NamedTuple):
    """Is the outside bit of this number set? Children are positions in `Automaton.nodes`."""

    bit: int
    yes: int
    no: int


class Perform(NamedTuple):
    """Without a test, both children are the same."""

    action: DataAction
    yes: int
    no: int


class Leaf(NamedTuple):
    state: int
    raised: int  # a mask of `Automaton.raised`


DiagramNode = Ask | Perform | Leaf


class Automaton(NamedTuple):
    nodes: list[DiagramNode]  # children first
    roots: list[int]  # of each state; 0 is the initial one
    asked: list[Var]
    raised: list[Var]
    taken: set[tuple[FlowStep, FlowStep]]  # the edges of Branch and Switch steps that some reachable state follows


def explore(flow: Flow, steps: list[FlowStep], budget: Budget, spare_work: int = 0) -> Automaton | None:
    """`steps` are those of the flow, or of a copy, in order and without its end. A unit of work is a step run.

    There is no automaton if it would be too large. The `spare_work` is added to the budget bit by bit, for as long as
    the diagram is of moderate size.
    """
    read = dict.fromkeys(var for step in steps for var in reads(step))
    written = dict.fromkeys(var for step in steps for var in writes(step))
    used = list(read | written)
    outside = {*flow.inputs, *flow.results, *flow.outputs * flow.exports}.intersection(used)
    asked = [var for var in dict.fromkeys(flow.inputs) if var in read]
    raised = [var for var in written if var in outside]
    lowered = (var for step in steps if not isinstance(step, Put) or not step.value for var in writes(step))
    bits = sum(_OUTSIDE_BITS if var in outside else var.width for var in used)
    if bits > MAX_BITS or any(var.kept for var in raised) or not outside.isdisjoint(lowered):
        budget.charge(len(steps))
        return None
    try:
        return _Exploration(flow, steps, used, outside, asked, raised, budget).automaton(spare_work)
    except OutOfBudget:
        return None


def minimised(automaton: Automaton) -> Automaton:
    """Merges the states that react alike, by refining one class of all states. Gives up if that takes too long."""
    classes, count = [0] * len(automaton.roots), 1
    for _ in range(MINIMISING_WORK // len(automaton.nodes)):
        numbers: dict[DiagramNode, int] = {}
        images: list[int] = []
        for node in automaton.nodes:
            if isinstance(node, Leaf):
                node = Leaf(classes[node.state], node.raised)
            elif isinstance(node, Perform):
                node = Perform(node.action, images[node.yes], images[node.no])
            elif images[node.yes] != images[node.no]:
                node = Ask(node.bit, images[node.yes], images[node.no])
            else:
                images.append(images[node.yes])
                continue
            images.append(numbers.setdefault(node, len(numbers)))
        found: dict[tuple[int, int], int] = {}
        roots = [images[root] for root in automaton.roots]
        classes = [found.setdefault(key, len(found)) for key in zip(classes, roots, strict=True)]
        if len(found) == count:
            return automaton._replace(nodes=list(numbers), roots=[root for _, root in found])
        count = len(found)
    return automaton


_PUT, _BRANCH, _SWITCH, _DATA, _COPY, _END = range(6)


# An outside bit has a field of three: its value, is that known yet, and have these steps raised it.
_OUTSIDE_BITS = 3
_KNOWN, _RAISED = 1, 2  # their distances from the value


class _Exploration:
    """All variables are fields of one integer, so that a step is a few operations on it, and a state is a key."""

    def __init__(
        self,
        flow: Flow,
        steps: list[FlowStep],
        used: list[Var],
        outside: set[Var],
        asked: list[Var],
        raised: list[Var],
        budget: Budget,
    ) -> None:
        self._steps = steps
        self._outside = outside
        self._asked = asked
        self._raised = raised
        self._budget, self._allowed = budget, budget.remaining
        self._roots: list[int] = []
        self._switches = {number: step for number, step in enumerate(steps) if isinstance(step, Switch)}
        self._actions = {number: step.action for number, step in enumerate(steps) if isinstance(step, Do)}
        self._copies: dict[int, list[tuple[int, int, int, int]]] = {}
        self._shifts: dict[Var, int] = {}
        self._masks: dict[Var, int] = {}
        position = 0
        for var in used:
            self._shifts[var], self._masks[var] = position, (1 << var.width) - 1 << position
            position += _OUTSIDE_BITS if var in outside else var.width
        kept = [var for var in self._shifts if var.kept and var not in self._outside]
        self._state_mask = sum(self._masks[var] for var in kept)
        self._raised_mask = sum(self._masks[var] << _RAISED for var in self._raised)
        self._owned = self._ownership(kept)
        self._answers = {
            self._masks[var] << _KNOWN: (number, [self._learned(flow, var, value) for value in (True, False)])
            for number, var in enumerate(self._asked)
        }
        self._operations, self._live = self._compiled()
        self._states = [self._masks.get(flow.first, 0)]
        self._state_numbers = {self._states[0]: 0}
        self._nodes: dict[DiagramNode, int] = {}
        self._visited: list[dict[int, int]] = [{} for _ in self._operations]
        self._taken: set[tuple[int, int]] = set()

    def _ownership(self, kept: list[Var]) -> list[tuple[int, int, int]]:
        """For each thread's variable: when it is alive (a mask and its value), and how to clear it otherwise."""
        owned = []
        for var in kept:
            mask, value, owner = 0, 0, var.owner
            while owner:
                if owner[0] in self._masks:
                    mask, value = mask | self._masks[owner[0]], value | owner[1] << self._shifts[owner[0]]
                owner = owner[0].owner
            if mask:
                owned.append((mask, value, ~self._masks[var]))
        return owned

    def _learned(self, flow: Flow, var: Var, value: bool) -> tuple[int, int]:
        """The values that follow from an answer, and the bits that say they are known."""
        facts = [fact for fact in consequences(flow.implied, var, value) if fact[0] in self._masks]
        return sum({self._masks[v] for v, true in facts if true}), sum({self._masks[v] << _KNOWN for v, _ in facts})

    def _questions(self, step: FlowStep) -> int:
        """The bits that say whether what the step reads is known."""
        return sum({self._masks[var] << _KNOWN for var in reads(step)} & self._answers.keys())

    def _compiled(self) -> tuple[list[tuple[int, int, int, int, int, int]], list[int]]:
        """Each step as a tuple that is quick to run, and the fields that still matter when it starts.

        A tuple is (kind, mask, value, questions, first target, last target). A Put keeps the mask and adds the value,
        a Branch holds if the masked bits equal the value, and the value of a Switch is the shift of its variable.
        """
        numbers = {step: number for number, step in enumerate(self._steps)}
        heads = {step.token: step for step in self._steps if isinstance(step, Head)}
        end = len(self._steps)
        self._targets = [[numbers.get(target, end) for target in step.targets] for step in self._steps]
        operations = [(_END, 0, 0, 0, 0, 0)] * (end + 1)
        live = [self._state_mask | self._raised_mask] * (end + 1)
        for number in reversed(range(end)):
            step, targets = self._steps[number], self._targets[number]
            needed = 0
            for target in targets:
                needed |= live[target]
            first, last = targets[0], targets[-1]
            if isinstance(step, Put):
                mask = self._masks[step.var]
                all_three = mask | mask << _KNOWN | mask << _RAISED
                value = all_three if step.var in self._outside else step.value << self._shifts[step.var]
                operations[number], needed = (_PUT, ~mask, value, 0, first, 0), needed & ~mask
            elif isinstance(step, Branch):
                mask = sum(self._masks[var] for var, _ in step.cube)
                wanted = sum(self._masks[var] for var, value in step.cube if value)
                operations[number] = _BRANCH, mask, wanted, self._questions(step), first, last
            elif isinstance(step, Switch):
                operations[number] = _SWITCH, self._masks[step.var], self._shifts[step.var], 0, 0, 0
            elif isinstance(step, Copy):
                operations[number] = _COPY, 0, 0, self._questions(step), first, 0
                self._copies[number] = [
                    (self._masks[a], self._shifts[a], self._masks[b], self._shifts[b]) for a, b in step.pairs
                ]
            elif isinstance(step, Do):
                operations[number] = _DATA, 0, 0, 0, first, last
            else:
                operations[number] = _PUT, -1, 0, 0, numbers[heads[step.token]] if isinstance(step, Back) else first, 0
            for var in reads(step):
                mask = self._masks[var]
                needed |= mask | mask << _KNOWN if var in self._outside else mask
            live[number] = needed
        return operations, live

    def automaton(self, spare_work: int) -> Automaton:
        for state in self._states:  # the list grows as states are found
            if len(self._nodes) <= MODERATE_NODES:
                more = min(spare_work, max(0, WORK_IN_HAND - self._budget.remaining))
                self._budget.remaining += more
                self._allowed += more
                spare_work -= more
            self._roots.append(self._run(0, state))
        taken = {(self._steps[at], self._steps[at].targets[side]) for at, side in self._taken}
        return Automaton(list(self._nodes), self._roots, self._asked, self._raised, taken)

    def _node(self, node: DiagramNode) -> int:
        return self._nodes.setdefault(node, len(self._nodes))

    def _run(self, at: int, values: int) -> int:
        """Runs up to data, the end, or an outside bit that is not known yet, and gives the diagram from there."""
        operations, taken = self._operations, self._taken
        work = 0
        while True:
            kind, mask, value, questions, first, last = operations[at]
            work += 1
            if kind == _PUT:
                values = values & mask | value
                at = first
            elif kind == _BRANCH:
                unknown = questions & ~values
                known_bits = mask & ~(unknown >> _KNOWN)
                fails = values & known_bits != value & known_bits
                if unknown and not fails:
                    break
                taken.add((at, fails))
                at = last if fails else first
            elif kind == _SWITCH:
                side = self._switches[at].side((values & mask) >> value)
                taken.add((at, side))
                at = self._targets[at][side]
            elif kind == _COPY:
                if unknown := questions & ~values:
                    break
                for target, up, source, down in self._copies[at]:
                    values = values & ~target | (values & source) >> down << up
                at = first
            else:
                break
        values &= self._live[at]
        visited = self._visited[at]
        if values in visited:
            self._budget.spend(work)
            return visited[values]
        self._budget.spend(work + NODE_WORK)
        if kind == _END:
            node = self._leaf(values)
        elif kind == _DATA:
            yes = self._run(first, values)
            node = self._node(Perform(self._actions[at], yes, yes if first == last else self._run(last, values)))
        else:
            lowest_unknown = unknown & -unknown
            node = self._ask(at, values, lowest_unknown)
        visited[values] = node
        return node

    def _ask(self, at: int, values: int, question: int) -> int:
        """What an answer implies does not overrule a value that is known already."""
        bit, answers = self._answers[question]
        yes, no = [self._run(at, values | ones & ~(values >> _KNOWN) | known) for ones, known in answers]
        return yes if yes == no else self._node(Ask(bit, yes, no))

    def _leaf(self, values: int) -> int:
        state = values & self._state_mask
        for mask, value, clear in self._owned:
            if values & mask != value:
                state &= clear
        self._budget.charge(len(self._owned) // OWNERS_PER_WORK)
        if state not in self._state_numbers:
            self._state_numbers[state] = len(self._states)
            self._states.append(state)
            spent, begun = self._allowed - self._budget.remaining, len(self._roots) + 1
            if spent > FIRST_WORK and spent * len(self._states) > HOPELESS * self._allowed * begun:
                raise OutOfBudget
        raised = sum(1 << n for n, var in enumerate(self._raised) if values & self._masks[var] << _RAISED)
        return self._node(Leaf(self._state_numbers[state], raised))
