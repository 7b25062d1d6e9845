"""What is known of the control variables at a point of the flow, and what each step makes of it."""

from __future__ import annotations

from collections.abc import Iterable

from esterel.ir.flow.steps import Back, Branch, Cube, Flow, Head, Put, Step, Switch, Var, Wake, reads, writes
from esterel.passes.flow.explore import Implications

Facts = int  # a bit for each value of each variable, set if the value is ruled out. `&` keeps what two paths share


class Knowledge:
    """`order` is the whole flow, whose variables are zero at the start of an instant unless they are kept or given."""

    def __init__(self, flow: Flow, order: list[Step], implied: Implications) -> None:
        self._shifts: dict[Var, int] = {}
        self._fields: dict[Var, int] = {}
        written = dict.fromkeys(var for step in order for var in writes(step))
        read = [var for step in order for var in reads(step)]
        position = 0
        for var in dict.fromkeys([*flow.inputs, flow.first, *flow.outputs, *flow.results, *read, *written]):
            self._shifts[var], self._fields[var] = position, (1 << var.size) - 1 << position
            position += var.size
        self._implied = {
            literal: self.values(fact for fact in facts if fact[0] not in written)
            for literal, facts in implied.items()
            if literal[0] not in written
        }
        self._changed_in_loop: dict[Step, int] = {}
        heads = {step.token: number for number, step in enumerate(order) if isinstance(step, Head)}
        for number, step in enumerate(order):
            if isinstance(step, Back):
                loop = order[heads[step.token] : number]
                self._changed_in_loop[loop[0]] = self.fields(var for inner in loop for var in writes(inner))
        self.state = self.fields(var for var in self._fields if var.kept)
        given = {*flow.inputs, flow.first}
        zeros = self.values((var, 0) for var in self._fields if var not in given)
        self.in_first_instant = zeros | self.values([(flow.first, 1)])
        self.in_later_instants = zeros & ~self.state | self.values([(flow.first, 0)]) | self._invariant(order)

    def _invariant(self, order: list[Step]) -> Facts:
        """The values of the state that the first instant does not leave, and that no step writes."""
        arriving = {order[0]: self.in_first_instant}
        unwritten = self.state
        for step in order[:-1]:
            if isinstance(step, Put):
                unwritten &= ~(1 << self._shifts[step.var] + step.value)
            else:
                unwritten &= ~self.fields(writes(step))
            for side, facts in self.sides(step, arriving.pop(step)) if step in arriving else ():
                arriving[step.targets[side]] = arriving.get(step.targets[side], -1) & facts
        return arriving[order[-1]] & unwritten

    def fields(self, variables: Iterable[Var]) -> int:
        fields = 0
        for var in variables:
            fields |= self._fields[var]
        return fields

    def values(self, pairs: Iterable[tuple[Var, int]]) -> Facts:
        facts = 0
        for var, value in pairs:
            facts |= self._fields[var] ^ 1 << self._shifts[var] + value
        return facts

    def _may_be(self, facts: Facts, var: Var, value: int) -> bool:
        return not facts >> self._shifts[var] + value & 1

    def _assuming(self, facts: Facts, cube: Cube) -> Facts:
        for literal in cube:
            facts |= self._implied.get(literal, 0)
        return facts | self.values(cube)

    def open_cube(self, step: Branch, facts: Facts) -> Cube:
        return tuple([(var, value) for var, value in step.cube if self._may_be(facts, var, not value)])

    def open_masks(self, step: Wake, facts: Facts) -> dict[int, tuple[Var, ...] | None]:
        """For each value that the variable may have."""
        return {
            value: None
            if mask is None or not all(self._may_be(facts, var, 0) for var in mask)
            else tuple([var for var in mask if self._may_be(facts, var, 1)])
            for value, mask in enumerate(step.masks)
            if not step.var or self._may_be(facts, step.var, value)
        }

    def sides(self, step: Step, facts: Facts) -> list[tuple[int, Facts]]:
        """The targets that the step may go to, at least one, and what is known there."""
        if isinstance(step, Put):
            return [(0, facts & ~self._fields[step.var] | self.values([(step.var, step.value)]))]
        if isinstance(step, Branch):
            if not all(self._may_be(facts, var, value) for var, value in step.cube):
                return [(1, facts)]
            if not (cube := self.open_cube(step, facts)):
                return [(0, facts)]
            failed = ((cube[0][0], not cube[0][1]),) if len(cube) == 1 else ()
            return [(0, self._assuming(facts, cube)), (1, self._assuming(facts, failed))]
        if isinstance(step, Switch):
            field, shift = self._fields[step.var], self._shifts[step.var]
            runs = [(1 << len(values)) - 1 << values.start + shift for values, _ in step.runs()]
            return [(side, facts | field ^ run) for side, run in enumerate(runs) if run & ~facts] or [(0, facts)]
        if isinstance(step, Wake):
            masks = set(self.open_masks(step, facts).values())
            return [(0, facts)] if masks <= {None} else [(1, facts)] if masks == {()} else [(0, facts), (1, facts)]
        facts &= ~(self._changed_in_loop.get(step, 0) | self.fields(writes(step)))
        return [(side, facts) for side in range(len(step.targets))]
