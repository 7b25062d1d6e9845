"""Explores the reachable states of a stretch of the flow, by running it on every state without its data.

What is left of each state's instant is a decision diagram over the signals that come from outside the stretch,
with the data actions and tests in place.
"""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from esterel.ir.flow.steps import Back, Branch, Copy, Decide, Do, Flow, Head, Put, Step, Switch, Var, reads, writes

MAX_BITS = 4096  # in the variables of one stretch

Implications = dict[tuple[Var, bool], list[tuple[Var, bool]]]


class Ask(NamedTuple):
    """Is the outside bit of this number set? Children are positions in `Machine.nodes`."""

    bit: int
    yes: int
    no: int


class Run(NamedTuple):
    step: Step  # a Do or a Decide
    yes: int
    no: int


class Leaf(NamedTuple):
    state: int
    raised: int  # a mask of `Machine.raised`


class Machine(NamedTuple):
    nodes: list[Ask | Run | Leaf]  # children first
    roots: list[int]  # of each state; 0 is the initial one
    asked: list[Var]
    raised: list[Var]
    taken: set[tuple[Step, Step]]  # the edges of Branch and Switch steps that some reachable state follows
    work: int


class NoMachine(Exception):
    """It would be too large, or the steps change something outside. `work` was spent in finding that out."""

    def __init__(self, work: int) -> None:
        self.work = work


def explore(
    flow: Flow, steps: list[Step], private: Container[Var], given: Container[Var], implied: Implications, budget: int
) -> Machine:
    """`steps` are in order, have one entry and one exit, and run in every instant.

    Variables that are not `private` must be bits. Those that are not `given` are zero on entry.
    """
    return _Explorer(flow, steps, private, given, implied, budget).machine()


_PUT, _BRANCH, _SWITCH, _DATA, _COPY, _END = range(6)


class _Explorer:
    """All variables are fields of one integer. An outside bit has three: its value, is it known, was it raised."""

    def __init__(
        self,
        flow: Flow,
        steps: list[Step],
        private: Container[Var],
        given: Container[Var],
        implied: Implications,
        budget: int,
    ) -> None:
        self._steps = steps
        self._switches = {number: step for number, step in enumerate(steps) if isinstance(step, Switch)}
        self._copies: dict[int, list[tuple[int, int, int, int]]] = {}
        self._budget = budget
        self._work = 0
        read = dict.fromkeys(var for step in steps for var in reads(step))
        written = dict.fromkeys(var for step in steps for var in writes(step))
        self._outside = {var for var in read | written if var not in private and var is not flow.first}
        inputs = dict.fromkeys(flow.inputs)
        self._asked = [var for var in inputs | read if var in read and var in given and var is not flow.first]
        self._raised = [var for var in written if var in self._outside]
        lowered = (var for step in steps if not isinstance(step, Put) or not step.value for var in writes(step))
        if any(var.kept for var in self._raised) or not self._outside.isdisjoint(lowered):
            raise NoMachine(len(steps))
        self._shifts: dict[Var, int] = {}
        self._masks: dict[Var, int] = {}
        position = 0
        for var in read | written:
            width = (var.size - 1).bit_length()
            self._shifts[var], self._masks[var] = position, (1 << width) - 1 << position
            position += 3 if var in self._outside else width
            if position > MAX_BITS:
                raise NoMachine(len(steps))
        kept = [var for var in self._shifts if var.kept and var not in self._outside]
        self._state_mask = sum(self._masks[var] for var in kept)
        self._raised_mask = sum(self._masks[var] << 2 for var in self._raised)
        self._owned = self._ownership(kept)
        self._answers = {
            self._masks[var] << 1: (number, [self._learned(var, value, implied) for value in (True, False)])
            for number, var in enumerate(self._asked)
        }
        self._operations, self._live = self._compiled()
        self._states = [self._masks.get(flow.first, 0)]
        self._state_numbers = {self._states[0]: 0}
        self._nodes: dict[Ask | Run | Leaf, int] = {}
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

    def _learned(self, var: Var, value: bool, implied: Implications) -> tuple[int, int]:
        """The values that follow from an answer, and the bits that say they are known."""
        facts = [(var, value), *(fact for fact in implied.get((var, value), ()) if fact[0] in self._masks)]
        return sum({self._masks[v] for v, true in facts if true}), sum({self._masks[v] << 1 for v, _ in facts})

    def _compiled(self) -> tuple[list[tuple[int, int, int, int, int, int]], list[int]]:
        """Each step as a tuple that is quick to run, and the fields that still matter when it starts."""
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
                value = mask * 7 if step.var in self._outside else step.value << self._shifts[step.var]
                operations[number], needed = (_PUT, ~mask, value, 0, first, 0), needed & ~mask
            elif isinstance(step, Branch):
                mask = sum(self._masks[var] for var, _ in step.cube)
                wanted = sum(self._masks[var] for var, value in step.cube if value)
                known = sum(self._masks[var] << 1 for var, _ in step.cube if self._masks[var] << 1 in self._answers)
                operations[number] = _BRANCH, mask, wanted, known, first, last
            elif isinstance(step, Switch):
                operations[number] = _SWITCH, self._masks[step.var], self._shifts[step.var], 0, 0, 0
            elif isinstance(step, Copy):
                known = sum({self._masks[var] << 1 for var in reads(step) if self._masks[var] << 1 in self._answers})
                operations[number] = _COPY, 0, 0, known, first, 0
                self._copies[number] = [
                    (self._masks[a], self._shifts[a], self._masks[b], self._shifts[b]) for a, b in step.pairs
                ]
            elif isinstance(step, (Do, Decide)):
                operations[number] = _DATA, 0, 0, 0, first, last
            else:
                operations[number] = _PUT, -1, 0, 0, numbers[heads[step.token]] if isinstance(step, Back) else first, 0
            for var in reads(step):
                needed |= self._masks.get(var, 0) * (3 if var in self._outside else 1)
            live[number] = needed
        return operations, live

    def machine(self) -> Machine:
        roots = [self._run(0, state) for state in self._states]  # the list grows as states are found
        steps = self._steps
        taken = {(steps[n], steps[n].targets[side]) for n, side in self._taken}
        return Machine(list(self._nodes), roots, self._asked, self._raised, taken, self._work)

    def _node(self, node: Ask | Run | Leaf) -> int:
        return self._nodes.setdefault(node, len(self._nodes))

    def _run(self, at: int, values: int) -> int:
        operations, taken = self._operations, self._taken
        work = 0
        while True:
            kind, a, b, c, first, last = operations[at]
            work += 1
            if kind == _PUT:
                values = values & a | b
                at = first
            elif kind == _BRANCH:
                unknown = c & ~values
                fails = (values ^ b) & a & ~(unknown >> 1) != 0
                if unknown and not fails:
                    break
                taken.add((at, fails))
                at = last if fails else first
            elif kind == _SWITCH:
                side = self._switches[at].side((values & a) >> b)
                taken.add((at, side))
                at = self._targets[at][side]
            elif kind == _COPY:
                if unknown := c & ~values:
                    break
                for target, up, source, down in self._copies[at]:
                    values = values & ~target | (values & source) >> down << up
                at = first
            else:
                break
        self._work += work
        if self._work > self._budget:
            raise NoMachine(self._work)
        values &= self._live[at]
        visited = self._visited[at]
        if values not in visited:
            self._work += 4
            if kind == _END:
                node = self._leaf(values)
            elif kind == _DATA:
                yes = self._run(first, values)
                node = self._node(Run(self._steps[at], yes, yes if first == last else self._run(last, values)))
            else:
                node = self._ask(at, values, unknown & -unknown)
            visited[values] = node
        return visited[values]

    def _ask(self, at: int, values: int, question: int) -> int:
        bit, answers = self._answers[question]
        yes, no = [self._run(at, values | true & ~(values >> 1) | known) for true, known in answers]
        return yes if yes == no else self._node(Ask(bit, yes, no))

    def _leaf(self, values: int) -> int:
        state = values & self._state_mask
        for mask, value, clear in self._owned:
            if values & mask != value:
                state &= clear
        self._work += len(self._owned) // 4
        if state not in self._state_numbers:
            self._state_numbers[state] = len(self._states)
            self._states.append(state)
        raised = sum(1 << n for n, var in enumerate(self._raised) if values & self._masks[var] << 2)
        return self._node(Leaf(self._state_numbers[state], raised))
