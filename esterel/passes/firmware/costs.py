"""What the blocks of a routine cost on a processor, and a bound on the cost of a reaction.

A *step* is one statement or one decision of the reaction's code. Setting a whole array is one for each element.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, assert_never

from esterel.ir.flow import steps as f
from esterel.ir.flow import words as w
from esterel.ir.grc.actions import Cell, Invoke, Require, Store, operands
from esterel.ir.kernel.data import Apply, Expression, HostCall, HostConstant, Literal, Read, Role, Signal, Value
from esterel.ir.operators import OPERATORS, Fault, Op, Typing
from esterel.ir.types import STRING, Kind, Type, sized
from esterel.passes.expressions import as_table
from esterel.passes.firmware.cpus import Cpu, Work
from esterel.passes.flow.explore import Ask, Perform, explore
from esterel.support.budget import Budget

BUFFER_OPERATIONS = 16  # with which an input's function chooses where the value goes
JUMP_TABLE_ENTRY = 2  # bytes
_REAL_BITS = {Kind.FLOAT: 32, Kind.DOUBLE: 64}


class ReactionCost(NamedTuple):
    steps: int = 0
    host_calls: int = 0  # of functions, procedures, sensors, outputs, and the functions of abstract types
    cycles: float = 0  # an estimate

    def plus(self, other: ReactionCost, times: int = 1) -> ReactionCost:
        return ReactionCost(*[mine + times * theirs for mine, theirs in zip(self, other, strict=True)])  # type: ignore[arg-type]


def most(costs: Iterable[ReactionCost]) -> ReactionCost:
    """The largest of each figure, which may come from different costs."""
    return ReactionCost(*map(max, zip(*costs, strict=True)))


class CostModel:
    """With `callbacks`, each output is a call of the host. The first instant also runs `initialisations`."""

    def __init__(self, routine: w.Routine, cpu: Cpu, callbacks: bool, initialisations: Iterable[Store] = ()) -> None:
        self.routine, self.cpu, self.callbacks = routine, cpu, callbacks
        self.code_bytes = 0.0  # an estimate, without the interface
        self.tables: dict[tuple[object, ...], Type] = {}  # of constants, with the type of their entries
        self._work: Counter[Work] = Counter()
        self._host_calls = 0
        self.numbers: set[float] = set()  # the literals of the data
        self.first_instant, _ = self._priced(sum(map(self._command, initialisations)))
        self._known: dict[w.Command, tuple[ReactionCost, float]] = {}
        # For the routine (None) and each subroutine: the cost of running each block and going on to each successor.
        # The last block goes on to the number after its own. What a block's callees cost is apart.
        self.exits: dict[w.Subroutine | None, list[dict[int, ReactionCost]]] = {}
        self.bounds: dict[w.Subroutine, ReactionCost] = {}
        depths: dict[w.Subroutine | None, int] = {}
        for owner, blocks in (*routine.subroutines.items(), (None, routine.blocks)):
            for home in (owner.cells if owner else routine.homes).values():
                self._term(home)  # for its tables
            self._priced(0)
            self.exits[owner] = [self._exits(block, number + 1) for number, block in enumerate(blocks)]
            callees = {callee for block in blocks for command in block.commands for callee in _callees(command)}
            depths[owner] = max([1 + depths[callee] for callee in callees], default=0)
            if owner:
                self.bounds[owner] = longest_paths(self, owner)[0]
        self.call_depth = depths[None]

    def _exits(self, block: w.BasicBlock, following: int) -> dict[int, ReactionCost]:
        cost = ReactionCost()
        exits: dict[int, ReactionCost] = {}
        for command in block.commands:
            own, size = self._known[command] = self._known.get(command) or self._priced(self._command(command))
            cost, self.code_bytes = cost.plus(own), self.code_bytes + size
        for target, path in self._jump(following if block.jump is None else block.jump, following):
            exits[target] = most([cost.plus(path), exits.get(target, cost)])
        return exits

    @property
    def table_bytes(self) -> int:
        return sum([len(table) * self.cpu.size_of(type_) for table, type_ in self.tables.items()])

    @property
    def flash_bytes(self) -> float:
        return self.code_bytes + self.table_bytes

    def cycles_to_give(self, signal: Signal) -> float:
        """Of a call of an input's function, which is no part of the reaction but takes its time all the same."""
        self._work.update({Work.CALL: self.callbacks, Work.LOAD: 1, Work.OPERATION: 2, Work.STORE: 1})
        if signal.type:
            self._work[Work.OPERATION] += BUFFER_OPERATIONS * self.callbacks
            self._assignment(signal.type)
        return self._priced(0)[0].cycles

    def _priced(self, steps: int) -> tuple[ReactionCost, float]:
        """The cost and the bytes of the work that has been counted since the last call."""
        work, self._work, calls, self._host_calls = self._work, Counter(), self._host_calls, 0
        cycles, size = [
            sum(prices[kind] * n for kind, n in work.items()) for prices in (self.cpu.cycles, self.cpu.bytes)
        ]
        return ReactionCost(steps, calls, cycles), size

    def _jump(self, jump: w.Jump, following: int | None) -> Iterator[tuple[int, ReactionCost]]:
        """Each target, with the cost of the decisions on the way to it."""
        if isinstance(jump, int):
            self._work[Work.JUMP] += following is not None and jump != following
            ways: list[tuple[w.Jump, int | None]] = []
        elif isinstance(jump, w.JumpIf):
            self._term(jump.condition)
            self._work[Work.JUMP] += 1
            ways = [(jump.yes, None), (jump.no, following)]
        else:
            self._term(jump.var)
            self._work[Work.TABLE_JUMP] += 1
            self.code_bytes += JUMP_TABLE_ENTRY * (jump.runs[-1][0].stop - jump.runs[0][0].start)
            ways = [(target, None) for _, target in jump.runs]
        cost, size = self._priced(bool(ways))
        self.code_bytes += size
        if isinstance(jump, int):
            yield jump, cost
        for way, after in ways:
            yield from ((target, cost.plus(rest)) for target, rest in self._jump(way, after))

    def _command(self, command: w.Command) -> int:
        """Counts its work, and gives its steps."""
        match command:
            case w.SetWord():
                self._term(command.value)
                self._access(Work.STORE, command.target)
                self._work[Work.OPERATION] += isinstance(command.value, int)
            case w.SubroutineCall():
                self._term(command.which)
                self._term(command.argument)
                self._work.update({Work.CALL: 1, Work.TABLE_LOAD: len(command.choices) > 1})
            case w.TakeInputs():
                self._work[Work.CALL] += 1
            case w.Delivery():
                if command.value:
                    self._count(Work.LOAD, command.value.type)
                if self.callbacks:
                    self._call(Work.CALLBACK)
                elif command.value:
                    self._assignment(command.value.type)
            case Store() | Invoke() | Require():
                for operand in operands(command):
                    self._expression(operand)
                if isinstance(command, Invoke):
                    self._call(Work.HOST)
                elif isinstance(command, Require):
                    self._work[Work.JUMP] += 1
                else:
                    type_ = command.cell.type
                    elements = type_.length if type_.element and not command.index else 1
                    self._assignment(type_.element or type_, elements)
                    return elements
            case _:
                assert_never(command)
        return 1

    def _assignment(self, type_: Type, times: int = 1) -> None:
        if type_.kind is Kind.ABSTRACT:
            self._call(Work.CALLBACK, times)
        elif type_ == STRING:
            self._work[Work.TEXT] += times
        else:
            self._count(Work.STORE, type_, times)

    def _call(self, body: Work, times: int = 1) -> None:
        self._host_calls += times
        self._work.update({Work.CALL: times, body: times})

    def _count(self, work: Work, type_: Type, times: int = 1) -> None:
        self._work[work] += times * math.ceil(_REAL_BITS.get(type_.kind, type_.width) / (8 * self.cpu.register_bytes))

    def _access(self, work: Work, place: w.Var | Cell | w.ArrayElement) -> None:
        """Local variables are taken to be in registers."""
        if isinstance(place, Cell):
            self._count(work, place.type)
        elif isinstance(place, w.ArrayElement):
            self._term(place.index)
            self._work.update([work, Work.OPERATION])
        elif place.kept or self.routine.split:
            self._count(work, sized(0, place.size - 1))

    def _term(self, term: w.WordTerm) -> None:
        match term:
            case w.Var() | Cell() | w.ArrayElement():
                self._access(Work.LOAD, term)
            case w.LowestBit():
                self._term(term.word)
                self._work[Work.MULTIPLICATION] += 1  # about as dear
            case w.FlagBits():
                self._term(term.start)
                self._count(Work.LOAD, sized(0, w.BYTE_VALUES - 1), w.WORD if self.cpu.is_small else 2)
            case w.Datum():
                self._expression(term.expression)
            case w.Load():
                self._term(term.index)
                self._work[Work.TABLE_LOAD] += 1
                self.tables[term.table] = sized(min(term.table), max(term.table))
            case w.Combine(Op.EQ | Op.NE, (tested, 0)):  # the flags are set already
                self._term(tested)
            case w.Combine():
                for operand in term.operands:
                    self._term(operand)
                self._count(Work.OPERATION, sized(0, w.highest(term)), len(term.operands) - 1)

    def _expression(self, e: Expression) -> None:
        match e:
            case Literal():
                self.numbers.update([] if isinstance(e.value, str) or not math.isfinite(e.value) else [e.value])
                self._count(Work.OPERATION, e.type)
            case Value() if e.signal.role is Role.SENSOR and self.callbacks:
                self._call(Work.CALLBACK)
                self._assignment(e.type)
            case Read() | HostConstant() | Value():
                self._count(Work.LOAD, e.type)
            case Apply(_, Op.CHOOSE) if found := as_table(e):
                self._expression(found[0])
                self._work[Work.TABLE_LOAD] += 1
                self.tables[tuple([(entry.type.is_real, entry.value) for entry in found[1]])] = e.type
            case Apply() | HostCall():
                for operand in e.operands:
                    self._expression(operand)
                if isinstance(e, HostCall):
                    self._call(Work.HOST)
                else:
                    self._operation(e)
            case _:
                assert_never(e)

    def _operation(self, e: Apply) -> None:
        row, operand = OPERATORS[e.op], e.operands[0].type
        self._work[Work.JUMP] += row.lazy + bool(e.failure)
        if operand.kind is Kind.ABSTRACT and row.typing is Typing.EQUALITY:
            self._call(Work.CALLBACK)
        elif operand == STRING or operand.is_real:
            self._work[Work.TEXT if operand == STRING else Work.REAL] += 1
        else:
            work = Work.MULTIPLICATION if e.op is Op.MUL else Work.OPERATION
            self._count(Work.DIVISION if row.fault is Fault.DIVISION else work, operand)


def _callees(command: w.Command) -> tuple[w.Subroutine, ...]:
    if isinstance(command, w.TakeInputs):
        return (command.receiver,)
    return command.choices if isinstance(command, w.SubroutineCall) else ()


def longest_paths(model: CostModel, subroutine: w.Subroutine | None = None) -> list[ReactionCost]:
    """From each block to the end, whether or not an instant can take them. A loop runs all the rounds that it may."""
    blocks = model.routine.subroutines[subroutine] if subroutine else model.routine.blocks
    to_end = [ReactionCost()] * (len(blocks) + 1)
    to_head: list[dict[int, ReactionCost]] = [{} for _ in to_end]  # of each loop around the block
    for number in reversed(range(len(blocks))):
        called = ReactionCost()
        for command in filter(_callees, blocks[number].commands):
            times = command.receiver.parameter.size if isinstance(command, w.TakeInputs) else 1
            called = called.plus(most([model.bounds[callee] for callee in _callees(command)]), times)
        ends, heads = [ReactionCost()], to_head[number]
        for target, own in model.exits[subroutine][number].items():
            cost = own.plus(called)
            ends += [cost.plus(to_end[target])] * (target > number)
            for head, rest in (to_head[target] if target > number else {target: ReactionCost()}).items():
                heads[head] = most([cost.plus(rest), heads.get(head, cost)])
        to_end[number] = most(ends)
        if number in heads:
            repeats = heads.pop(number), blocks[number].rounds - 1
            to_end[number] = to_end[number].plus(*repeats)
            to_head[number] = {head: cost.plus(*repeats) for head, cost in heads.items()}
    return to_end[:-1]


def reaction_bound(flow: f.Flow, model: CostModel, budget: Budget) -> ReactionCost:
    """`model` is that of `flow`. If its states cannot be explored, every path counts as possible."""
    by_state = _longest_reachable_paths(flow, model, budget) or longest_paths(model)[:1]
    return most([by_state[0].plus(model.first_instant), *by_state])


def _longest_reachable_paths(flow: f.Flow, model: CostModel, budget: Budget) -> list[ReactionCost]:
    """From each reachable control state, the initial one first, if any data test may go either way.

    Each decision's exits get markers, and the flow is explored as if to make an automaton, whose longest path counts
    the markers.
    """
    order = f.in_order(flow.root)
    if model.routine.subroutines or not all(
        isinstance(step, (f.Branch, f.Switch, f.Put, f.Copy, f.Do, f.End)) for step in order
    ):
        return []
    numbers = {step: number for number, step in enumerate(order)}
    markers: dict[f.DataAction, ReactionCost] = {}
    images = {order[-1]: order[-1]}
    straight = {order[-1]: ReactionCost()}  # from each step up to the next decision

    def marked(step: f.FlowStep, cost: ReactionCost) -> f.FlowStep:
        marker = f.DataAction(step.place, (), None, 0)
        markers[marker] = cost.plus(straight[step])
        return f.Do((images[step],), step.place, marker)

    for step in reversed(order[:-1]):
        costs = [model.exits[None][numbers[step]][numbers[target]] for target in step.targets]
        targets: tuple[f.FlowStep, ...]
        if len(costs) == 1:
            straight[step], targets = costs[0].plus(straight[step.targets[0]]), (images[step.targets[0]],)
        else:
            straight[step], targets = ReactionCost(), tuple(map(marked, step.targets, costs))
        is_silent = isinstance(step, f.Do) and len(costs) == 1
        images[step] = targets[0] if is_silent else type(step)(targets, step.place, *f.details(step))
    steps = f.in_order(marked(flow.root, ReactionCost()), order[-1])
    automaton = explore(flow, steps, budget)
    if not automaton:
        return []
    longest: list[ReactionCost] = []
    for node in automaton.nodes:
        rest = most([longest[node.yes], longest[node.no]]) if isinstance(node, (Ask, Perform)) else ReactionCost()
        longest.append(
            rest.plus(markers[node.action]) if isinstance(node, Perform) and node.action in markers else rest
        )
    return [longest[root] for root in automaton.roots]
