"""Runs the routine that the fast C is printed from, and adds up what each instant costs."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any, NamedTuple, assert_never

from esterel.ir.flow import words as w
from esterel.ir.grc.actions import Action, Cell, Invoke, Lifetime, Store
from esterel.ir.kernel.data import Apply, Expression, HostCall, Read, Role, Signal, Value
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import Op
from esterel.ir.stimulus import Stimulus, zero
from esterel.ir.types import BOOLEAN, Kind
from esterel.passes.firmware.costs import CostModel, ReactionCost
from esterel.simulate.circuit_engine import DataPath
from esterel.simulate.host import Host

_MASK = w.WORD_VALUES - 1
_WORD_OPERATIONS: dict[Op, Callable[[int, int], int]] = {
    Op.BIT_AND: operator.and_, Op.BIT_OR: operator.or_, Op.BIT_XOR: operator.xor,
    Op.ADD: operator.add, Op.SUB: operator.sub, Op.SHIFT_LEFT: operator.lshift, Op.SHIFT_RIGHT: operator.rshift,
    Op.EQ: operator.eq, Op.NE: operator.ne, Op.LT: operator.lt,
}  # fmt: skip


class RoutineState(NamedTuple):
    """Before the first instant it is empty."""

    words: dict[w.Var, int]
    cells: dict[Cell, Any]
    running: tuple[Signal, ...] = ()  # the return signals of the tasks that are active
    started: bool = False


class CountedReaction(NamedTuple):
    state: RoutineState  # after it
    cost: ReactionCost
    path: list[int]  # of blocks
    outputs: dict[str, Any]  # those that were delivered


class _CountingDataPath(DataPath):
    """Counts the calls that the C would make of the host."""

    def __init__(self, host: Host, program: Program, cells: dict[Cell, Any], ports: Mapping[str, Any]) -> None:
        super().__init__(host, program.string_capacity, cells, ports)
        self.calls = 0
        self.sensors: set[Signal] = set()

    def evaluate(self, e: Expression) -> Any:
        is_comparison = isinstance(e, Apply) and e.op in (Op.EQ, Op.NE) and e.operands[0].type.kind is Kind.ABSTRACT
        self.calls += isinstance(e, HostCall) or is_comparison
        return super().evaluate(e)

    def read(self, e: Read | Value) -> Any:
        if isinstance(e, Value) and e.signal.role is Role.SENSOR:
            self.sensors.add(e.signal)
        return super().read(e)

    def run(self, action: Action) -> bool:
        for effect in action.effects:
            if isinstance(effect, Store) and (effect.cell.type.element or effect.cell.type).kind is Kind.ABSTRACT:
                self.calls += 1 if effect.index else effect.cell.type.length or 1
            self.calls += isinstance(effect, Invoke)
        return super().run(action)


class RoutineSimulator:
    """`cells` are all that the routine uses. `received` is what the input functions do, outside the reaction."""

    def __init__(
        self, program: Program, model: CostModel, cells: Iterable[Cell], received: Mapping[Signal, Action], host: Host
    ) -> None:
        self._program, self._model, self._received, self._host = program, model, received, host
        self._routine = routine = model.routine
        self._kept = [cell for cell in cells if cell.lifetime is Lifetime.KEPT]
        self._fresh = {cell: zero(cell.type) for cell in cells if cell.lifetime is not Lifetime.KEPT}
        self._bits = {signal.name: divmod(number, routine.word) for number, signal in enumerate(program.inputs)}
        self._words: dict[w.Var, int] = {}
        self._outputs: dict[str, Any] = {}
        self._data = _CountingDataPath(host, program, {}, {})
        self._blocks = [
            ([self._command(command) for command in block.commands], self._jump(block.jump or 0))
            for block in routine.blocks
        ]
        self._first = [self._command(routine.first)] if routine.first else []
        self._tasks = {site.launch.signal: self._term(active) for site, (active, _) in routine.tasks.items()}

    def react(self, state: RoutineState, stimulus: Stimulus) -> CountedReaction:
        """Raises ReactionError at a run-time error."""
        words = self._words = dict(state.words)
        data = self._data = _CountingDataPath(self._host, self._program, self._fresh | state.cells, stimulus.inputs)
        self._outputs = {}
        if not state.started:
            data.cells |= {cell: data.initial(cell) for cell in self._kept}
        self._give(stimulus)
        data.calls = 0
        cost = ReactionCost() if state.started else self._model.first_instant
        for command in self._first * (not state.started):
            command()
        path, last, exits = [0], len(self._blocks) - 1, self._model.exits
        steps, calls, cycles = cost
        while (number := path[-1]) != last:
            commands, jump = self._blocks[number]
            for command in commands:
                command()
            path.append(target := jump())
            edge = exits[number][target]
            steps, cycles = steps + edge.steps, cycles + edge.cycles
        if self._model.callbacks:  # a sensor is read once, and copied
            calls += len(self._outputs) + sum(
                [1 + (s.type is not None and s.type.kind is Kind.ABSTRACT) for s in data.sensors]
            )
        after = RoutineState(
            {var: value for var, value in words.items() if var.kept and value},
            {cell: data.cells[cell] for cell in self._kept},
            tuple([signal for signal, is_active in self._tasks.items() if is_active()]),
            started=True,
        )
        return CountedReaction(after, ReactionCost(steps, calls + data.calls, cycles), path, self._outputs)

    def _give(self, stimulus: Stimulus) -> None:
        for name in stimulus.inputs.keys() & self._bits.keys():
            number, bit = self._bits[name]
            if word := self._routine.inputs[number]:
                self._words[word] = self._words.get(word, 0) | 1 << bit
        for signal, action in self._received.items():
            if signal.name in stimulus.inputs:
                self._data.run(action)
        for site in self._routine.tasks:
            self._data.cells.update(
                zip(site.references, stimulus.results.get(site.launch.signal.name, ()), strict=False)
            )

    # Each part of the routine becomes a function, once.

    def _command(self, command: w.Command) -> Callable[[], object]:
        if isinstance(command, w.Delivery):
            name, cell = command.signal.name, command.value
            return lambda: self._outputs.setdefault(name, self._data.cells[cell] if cell else True)
        if not isinstance(command, w.SetWord):
            action = Action(self._program.place, (command,))
            return lambda: self._data.run(action)
        target, value = command.target, self._term(command.value)
        if isinstance(target, w.Var):
            return lambda: self._words.__setitem__(target, value())
        convert = bool if target.type == BOOLEAN else target.type.wrap
        return lambda: self._data.cells.__setitem__(target, convert(value()))

    def _jump(self, jump: w.Jump) -> Callable[[], int]:
        match jump:
            case int():
                return lambda: jump
            case w.JumpIf():
                condition, yes, no = self._term(jump.condition), self._jump(jump.yes), self._jump(jump.no)
                return lambda: yes() if condition() else no()
            case w.JumpTable():
                targets = {value: target for values, target in jump.runs for value in values}
                return lambda: targets[self._words.get(jump.var, 0)]
            case _:
                assert_never(jump)

    def _term(self, term: w.WordTerm) -> Callable[[], int]:
        match term:
            case int():
                return lambda: term
            case w.Var():
                return lambda: self._words.get(term, 0)
            case Cell():
                return lambda: int(self._data.cells[term]) & _MASK
            case w.Datum():
                return lambda: int(self._data.evaluate(term.expression)) & _MASK
            case w.Load():
                index = self._term(term.index)
                return lambda: term.table[index()]
            case w.Combine():
                operation = _WORD_OPERATIONS[term.op]

                def combined(a: Callable[[], int], b: Callable[[], int]) -> Callable[[], int]:
                    return lambda: operation(a(), b()) & _MASK

                return reduce(combined, map(self._term, term.operands))
            case w.Packing():
                raise AssertionError("a routine has no packed variables")
            case _:
                assert_never(term)
