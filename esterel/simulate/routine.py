"""Runs the routine that the fast C is printed from, and adds up what each instant costs."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Mapping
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

    words: dict[w.Var | tuple[w.WordArray, int], int]
    cells: dict[Cell, Any]
    running: tuple[Signal, ...] = ()  # the return signals of the tasks that are active
    started: bool = False


class CountedReaction(NamedTuple):
    state: RoutineState  # after it
    cost: ReactionCost
    path: list[int]  # the blocks that ran, in one numbering for the routine and its subroutines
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


_Home = tuple[Cell, Callable[[], int]] | Callable[[], int]  # an array and an index, or a constant


class _Cells(dict[Cell, Any]):
    """In a wide program, some cells stand for an element of an array, or for an entry of a table."""

    homes: Mapping[Cell, _Home] = {}

    def __getitem__(self, cell: Cell) -> Any:
        if not (home := self.homes.get(cell)):
            return super().__getitem__(cell)
        return self[home[0]][home[1]()] if isinstance(home, tuple) else home()

    def __setitem__(self, cell: Cell, value: Any) -> None:
        if isinstance(home := self.homes.get(cell), tuple):
            cell, index = home[0], home[1]()
            value = (*self[cell][:index], value, *self[cell][index + 1 :])
        super().__setitem__(cell, value)


class _Function(NamedTuple):
    """The routine or a subroutine. A block is its commands, its jump, and the cost of going on to each target."""

    blocks: list[tuple[list[Callable[[], object]], Callable[[], int], dict[int, ReactionCost]]]
    first_number: int
    homes: dict[Cell, _Home]


class RoutineSimulator:
    """`cells` are all that the routine uses. `received` is what the input functions do, outside the reaction."""

    def __init__(
        self, program: Program, model: CostModel, cells: Collection[Cell], received: Mapping[Signal, Action], host: Host
    ) -> None:
        self._program, self._model, self._received, self._host = program, model, received, host
        self._routine = routine = model.routine
        # A wide routine skips the threads that sleep, and so relies on every cell to keep its value.
        stale = set(routine.stale)
        fresh = [
            cell for cell in cells if (cell in stale if routine.subroutines else cell.lifetime is not Lifetime.KEPT)
        ]
        self._fresh = {cell: zero(cell.type) for cell in fresh}
        self._kept = [cell for cell in cells if cell not in self._fresh and cell not in routine.homes]
        self._numbers = {signal.name: number for number, signal in enumerate(program.inputs)}
        # What the instant at hand has done so far.
        self._words: dict[w.Var | tuple[w.WordArray, int], int] = {}
        self._locals: dict[w.Var | tuple[w.WordArray, int], int] = {}
        self._cells = _Cells()
        self._data = _CountingDataPath(host, program, self._cells, {})
        self._present: list[int] = []
        self._outputs: dict[str, Any] = {}
        self._path: list[int] = []
        self._steps, self._cycles = 0, 0.0
        self._functions: dict[w.Subroutine | None, _Function] = {}
        count = 0
        for owner, blocks in (*routine.subroutines.items(), (None, routine.blocks)):
            homes = {
                cell: self._home(home) for cell, home in {**routine.homes, **(owner.cells if owner else {})}.items()
            }
            compiled = [
                (
                    list(map(self._command, block.commands)),
                    self._jump(len(blocks) if block.jump is None else block.jump),
                    exits,
                )
                for block, exits in zip(blocks, model.exits[owner], strict=True)
            ]
            self._functions[owner] = _Function(compiled, count, homes)
            count += len(blocks)
        self._first = [self._command(routine.first)] if routine.first else []
        self._tasks = {site.launch.signal: self._term(terms.active) for site, terms in routine.tasks.items()}

    def react(self, state: RoutineState, stimulus: Stimulus) -> CountedReaction:
        """Raises ReactionError at a run-time error."""
        self._words, self._locals, self._outputs, self._path = dict(state.words), {}, {}, []
        cells = self._cells = _Cells(self._fresh | state.cells)
        cells.homes = self._functions[None].homes
        data = self._data = _CountingDataPath(self._host, self._program, cells, stimulus.inputs)
        if not state.started:
            for cell in (*self._kept, *(cell for cell in self._routine.homes if cell.initial)):
                cells[cell] = data.initial(cell)
        self._give(stimulus)
        self._steps, data.calls, self._cycles = ReactionCost() if state.started else self._model.first_instant
        for command in self._first * (not state.started):
            command()
        self._run(self._functions[None])
        if self._model.callbacks:  # a sensor is read once, and copied
            data.calls += len(self._outputs)
            data.calls += sum([1 + (s.type is not None and s.type.kind is Kind.ABSTRACT) for s in data.sensors])
        after = RoutineState(
            {var: value for var, value in self._words.items() if value},
            {cell: cells[cell] for cell in self._kept},
            tuple([signal for signal, is_active in self._tasks.items() if is_active()]),
            started=True,
        )
        return CountedReaction(after, ReactionCost(self._steps, data.calls, self._cycles), self._path, self._outputs)

    def _give(self, stimulus: Stimulus) -> None:
        routine = self._routine
        self._present = sorted([self._numbers[name] for name in stimulus.inputs if name in self._numbers])
        for number in self._present if routine.inputs else ():
            if word := routine.inputs[number // routine.word]:
                words = self._words if word.kept else self._locals
                words[word] = words.get(word, 0) | 1 << number % routine.word
        for signal, action in self._received.items():
            if signal.name in stimulus.inputs:
                self._data.run(action)
        for site in routine.tasks:
            for cell, value in zip(site.references, stimulus.results.get(site.launch.signal.name, ()), strict=False):
                self._cells[cell] = value

    def _run(self, function: _Function) -> None:
        blocks, first_number, _ = function
        number = 0
        while number < len(blocks):
            commands, jump, exits = blocks[number]
            self._path.append(first_number + number)
            for command in commands:
                command()
            number = jump()
            self._steps += exits[number].steps
            self._cycles += exits[number].cycles

    def _call(self, subroutine: w.Subroutine, argument: int) -> None:
        outer = self._locals, self._cells.homes
        self._locals, self._cells.homes = {subroutine.parameter: argument}, self._functions[subroutine].homes
        self._run(self._functions[subroutine])
        self._locals, self._cells.homes = outer

    # Each part of the routine becomes a function, once.

    def _home(self, home: w.ArrayElement | w.Load) -> _Home:
        if isinstance(home, w.ArrayElement) and isinstance(home.array, Cell):
            return home.array, self._term(home.index)
        return self._term(home)

    def _command(self, command: w.Command) -> Callable[[], object]:
        match command:
            case w.SetWord():
                return self._assignment(command.target, self._term(command.value))
            case w.Delivery(signal, cell):
                return lambda: self._outputs.setdefault(signal.name, self._cells[cell] if cell else True)
            case w.SubroutineCall():
                choices, which, argument = command.choices, self._term(command.which), self._term(command.argument)
                return lambda: self._call(choices[which()], argument())
            case w.TakeInputs(receiver):

                def take() -> None:
                    for number in self._present:
                        self._call(receiver, number)

                return take
        action = Action(self._program.place, (command,))
        return lambda: self._data.run(action)

    def _assignment(self, target: w.Var | Cell | w.ArrayElement, value: Callable[[], int]) -> Callable[[], None]:
        """A variable of one byte keeps the low bits, as a lane of a vector does."""
        if isinstance(target, Cell):
            convert = bool if target.type == BOOLEAN else target.type.wrap
            return lambda: self._cells.__setitem__(target, convert(value()))
        mask = w.BYTE_VALUES - 1 if w.highest(target) == w.BYTE_VALUES - 1 else _MASK
        if isinstance(target, w.Var):
            return lambda: (self._words if target.kept else self._locals).__setitem__(target, value() & mask)
        array, index = target.array, self._term(target.index)
        assert isinstance(array, w.WordArray)
        return lambda: self._words.__setitem__((array, index()), value() & mask)

    def _jump(self, jump: w.Jump) -> Callable[[], int]:
        match jump:
            case int():
                return lambda: jump
            case w.JumpIf():
                condition, yes, no = self._term(jump.condition), self._jump(jump.yes), self._jump(jump.no)
                return lambda: yes() if condition() else no()
            case w.JumpTable():
                targets = {value: target for values, target in jump.runs for value in values}
                value = self._term(jump.var)
                return lambda: targets[value()]
            case _:
                assert_never(jump)

    def _term(self, term: w.WordTerm) -> Callable[[], int]:
        match term:
            case int():
                return lambda: term
            case w.Var():
                return (lambda: self._words.get(term, 0)) if term.kept else lambda: self._locals.get(term, 0)
            case w.ArrayElement() | w.FlagBits():
                return self._of_array(term)
            case w.LowestBit():
                word = self._term(term.word)
                return lambda: (word() & -word()).bit_length() - 1
            case Cell():
                return lambda: int(self._cells[term]) & _MASK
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

    def _of_array(self, term: w.ArrayElement | w.FlagBits) -> Callable[[], int]:
        array, at = term.array, self._term(term.index if isinstance(term, w.ArrayElement) else term.start)
        assert isinstance(array, w.WordArray)
        if isinstance(term, w.ArrayElement):
            return lambda: self._words.get((array, at()), 0)
        return lambda: sum([(self._words.get((array, at() + bit), 0) & 1) << bit for bit in range(w.WORD)])
