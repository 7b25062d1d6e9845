"""Gives instances that are alike one body, and lays out what they use in arrays that the instance's number indexes.

The first instance stands for all. Each variable or cell of its steps is a *formal*, with an *actual* in each instance:

    Door:    if Open -> ...; Door_thread := 2         if stamps[<7 3>[instance]] = now -> ...;
    Door_2:  if Lock -> ...; Door_2_thread := 2       Door_thread[instance] := 2

A signal that several bodies use is present if its *stamp* is `now`, so that nothing has to be cleared between instants.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from esterel.ir.flow import steps as f
from esterel.ir.flow import words as w
from esterel.ir.flow.steps import FlowBuilder, FlowStep
from esterel.ir.flow.words import (
    WORD,
    WORD_VALUES,
    ArrayElement,
    Load,
    SetWord,
    Var,
    WordArray,
    WordTerm,
    combine,
    updated,
)
from esterel.ir.grc.actions import Cell, Lifetime
from esterel.ir.kernel.data import Apply, Failure, Literal
from esterel.ir.operators import Op
from esterel.ir.types import array
from esterel.passes.flow.operands import merged_action, operand_type, with_ports
from esterel.passes.flow.wide.families import Family
from esterel.passes.flow.wide.segments import Named, Segment
from esterel.support.graphs import strong_components

WORD_SHIFT = (WORD - 1).bit_length()
FEW_STATES = 8  # a switch on no more is made of comparisons

# The commands that must follow when each of some actuals is written by its instance, given the term for their numbers.
Notifying = Callable[[Sequence[Named], Sequence[Segment | None], Callable[[], WordTerm]], list[w.Command]]


def column(values: Sequence[int], index: Var) -> WordTerm:
    """The value for each index, without a table where that can be done."""
    if len(set(values)) == 1:
        return values[0]
    if all(value == values[0] + number for number, value in enumerate(values)):
        return plus(index, values[0])
    return Load(tuple(values), index)


def plus(term: WordTerm, other: WordTerm) -> WordTerm:
    return combine(Op.ADD, *filter(None, (term, other)))


def bit_of(words: WordArray, number: WordTerm) -> tuple[ArrayElement, WordTerm]:
    """The word and the mask of one bit of an array."""
    word = ArrayElement(words, w.shifted(number, -WORD_SHIFT))
    return word, combine(Op.SHIFT_LEFT, 1, combine(Op.BIT_AND, number, WORD - 1))


def counted_loop(
    builder: FlowBuilder, index: Var, end: int, body: Callable[[FlowStep], FlowStep], then: FlowStep
) -> FlowStep:
    """The `body` is given the step that goes on to the next index."""

    def one_round(again: FlowStep) -> FlowStep:
        return body(builder.compute([updated(index, Op.ADD, 1)], builder.test(combine(Op.NE, index, end), again, then)))

    return builder.compute([SetWord(index, 0)], builder.loop(end, one_round, then))


def while_loop(builder: FlowBuilder, term: WordTerm, most: int, commands: list[w.Command], then: FlowStep) -> FlowStep:
    """Runs the commands until the term is 0, which takes at `most` so many times."""
    return builder.loop(most + 1, lambda again: builder.test(term, builder.compute(commands, again), then), then)


def each_bit(
    builder: FlowBuilder, word: WordTerm, commands: Callable[[WordTerm], list[w.Command]], then: FlowStep
) -> FlowStep:
    """Runs the commands with the number of each bit that is set."""
    rest = Var("rest", WORD_VALUES)
    body = [*commands(w.LowestBit(rest)), updated(rest, Op.BIT_AND, combine(Op.SUB, rest, 1))]
    return builder.compute([SetWord(rest, word)], while_loop(builder, rest, WORD, body, then))


class Storage:
    """Where everything lies. Actuals of one formal share an array, in the order of the first family that has them."""

    def __init__(self, families: list[Family]) -> None:
        self.now = Var("now", kept=True)
        self.stamps = WordArray("stamps")
        # Vectors get the statuses of the first inputs sooner from this byte than from their stamps.
        self.input_byte, self.first_inputs = Var("inputs", w.BYTE_VALUES, kept=True), list[Var]()
        self.numbers: dict[Named, int] = {}
        self.homes: dict[Cell, ArrayElement] = {}  # of the cells that lie in arrays and are also used by name
        self.initial: dict[WordArray, dict[int, int]] = defaultdict(dict)  # what the first instant sets
        self._places: dict[Named, tuple[WordArray | Cell, int]] = {}
        self._singles: dict[Var, Var] = {}
        columns = [(family.padding, family.actuals[formal]) for family in families for formal in family.in_lanes]
        columns += [(0, family.actuals[formal]) for family in families for formal in family.stored()]
        columns = [(padding, actuals) for padding, actuals in columns if len(set(actuals)) > 1]
        neighbours: dict[Named, list[Named]] = defaultdict(list)
        for _, actuals in columns:
            neighbours[actuals[0]] += actuals
            for item in actuals[1:]:
                neighbours[item].append(actuals[0])
        leaders = {item: group[0] for group in strong_components(neighbours, neighbours.__getitem__) for item in group}
        contents: dict[Named, list[Named | None]] = defaultdict(list)
        placed: set[Named] = set()
        for padding, actuals in columns:
            fresh = [item for item in dict.fromkeys(actuals) if item not in placed]
            placed.update(fresh)
            contents[leaders[actuals[0]]] += [*fresh, *[None] * padding]
        for items in contents.values():
            home = self._array(items)
            self._places.update((item, (home, index)) for index, item in enumerate(items) if item)

    def _array(self, items: list[Named | None]) -> WordArray | Cell:
        first = items[0]
        if isinstance(first, Var):
            return WordArray(first.name, first.size, len(items))
        cells = [item for item in items if isinstance(item, Cell)]
        first, type_ = cells[0], array(cells[0].type, len(items))
        home = Cell(first.name, type_, first.place, hidden=True)
        initial = {repr(cell.initial.value) if isinstance(cell.initial, Literal) else cell.initial for cell in cells}
        if first.initial and len(initial) == 1 and not first.type.element:
            home.initial = Apply(type_, Op.FILL, (first.initial,), first.place)
        else:
            self.homes |= {c: ArrayElement(home, n) for n, c in enumerate(items) if isinstance(c, Cell) and c.initial}
        return home

    def number(self, item: Named) -> int:
        """Of the stamp of a signal, and of the list of those who wait for it or for a variable. None is 0."""
        return self.numbers.setdefault(item, len(self.numbers) + 1)

    def is_present(self, number: WordTerm, wanted: bool = True) -> WordTerm:
        return combine(Op.EQ if wanted else Op.NE, ArrayElement(self.stamps, number), self.now)

    def array_of(self, item: Named) -> WordArray | Cell | None:
        return self._places[item][0] if item in self._places else None

    def place(self, actuals: Sequence[Named], instance: Var) -> ArrayElement | None:
        if actuals[0] not in self._places:
            return None
        indices = [self._places[item][1] for item in actuals]
        return ArrayElement(self._places[actuals[0]][0], column(indices, instance))

    def single(self, var: Var) -> Var:
        if var not in self._singles:
            self._singles[var] = Var(var.name, var.size, kept=True)
        return self._singles[var]


class Binding:
    """Turns the steps of a family's first instance into those of its one body."""

    def __init__(self, builder: FlowBuilder, storage: Storage, family: Family, notifying: Notifying) -> None:
        self.builder = builder
        self.storage = storage
        self.family = family
        self.instance = Var("instance", family.count + family.padding + 1)
        self.is_running = ArrayElement(WordArray("is_running", 2, family.count), self.instance)  # between its slices
        self._notifying = notifying
        self._numbers: dict[Named, WordTerm] = {}
        self._homes: dict[Var, Var | ArrayElement] = {}
        self._positions = {step: number for number, step in enumerate(family.outline.steps)}
        self._actions: dict[FlowStep, f.DataAction] = {}
        self._merged: dict[f.DataAction, list[f.DataAction]] = {}  # what each stands for in each instance
        self._cells: dict[Cell, ArrayElement | Load] = {}
        self._failures: dict[Failure, list[Failure]] = {}
        for formal in family.stored():
            if isinstance(formal, Cell) and (home := storage.place(family.actuals[formal], self.instance)):
                (storage.homes if isinstance(home.index, int) else self._cells)[formal] = home
        for failure, actuals in family.actuals.items():
            if isinstance(failure, Failure) and len(set(actuals)) > 1:
                self._failures[failure] = [item for item in actuals if isinstance(item, Failure)]

    def subroutine(self, name: str) -> w.Subroutine:
        return w.Subroutine(name, self.instance, self._cells, self._failures)

    def column(self, values: Sequence[int]) -> WordTerm:
        return column(values, self.instance)

    def actuals(self, formal: Named) -> Sequence[Named]:
        return self.family.actuals.get(formal, (formal,))

    def number(self, formal: Named) -> WordTerm:
        if formal not in self._numbers:
            self._numbers[formal] = self.column([self.storage.number(item) for item in self.actuals(formal)])
        return self._numbers[formal]

    def is_local(self, var: Var) -> bool:
        return var in self.family.locals or var not in self.family.actuals

    def home(self, var: Var) -> Var | ArrayElement:
        if var not in self._homes:
            self._homes[var] = self.storage.place(self.actuals(var), self.instance) or self.storage.single(var)
        return self._homes[var]

    def value(self, var: Var) -> WordTerm:
        if self.is_local(var):
            return var
        return self.storage.is_present(self.number(var)) if self.family.is_stamped(var) else self.home(var)

    def raising(self, signal: Named) -> list[w.Command]:
        """Of one that is the same for all instances."""
        number = self.storage.number(signal)
        stamping = SetWord(ArrayElement(self.storage.stamps, number), self.storage.now)
        return [stamping, *self._notifying([signal], [None], lambda: number)]

    def _notices(self, formal: Var | Cell) -> list[w.Command]:
        writers = [member[0] for member in self.family.members]
        return self._notifying(self.actuals(formal), writers, partial(self.number, formal))

    def assignment(self, var: Var, value: WordTerm) -> list[w.Command]:
        if self.is_local(var):
            return [SetWord(var, value)]
        if self.family.is_stamped(var):
            assert value == 1, "a signal is only ever raised"
            return [SetWord(ArrayElement(self.storage.stamps, self.number(var)), self.storage.now), *self._notices(var)]
        return [SetWord(self.home(var), value), *self._notices(var)]

    def action(self, step: f.Do) -> f.DataAction:
        """With a column of literals wherever the instances differ."""
        if self.family.count == 1:
            return step.action

        def operand(values: list[int]) -> Cell:
            cell = Cell("operand", operand_type(values), step.place, hidden=True, lifetime=Lifetime.SCRATCH)
            self._cells[cell] = Load((*values, *values[-1:] * self.family.padding), self.instance)
            return cell

        if step not in self._actions:
            steps = [outline.steps[self._positions[step]] for outline in self.family.outlines]
            alike = [each.action for each in steps if isinstance(each, f.Do)]
            self._actions[step] = merged_action(self.builder, alike, operand)
            self._merged[self._actions[step]] = alike
        return self._actions[step]

    def _on_own_ports(self, action: f.DataAction, targets: tuple[FlowStep, ...]) -> FlowStep:
        """The host's function for a port may be a macro, so a switch reaches it rather than a table of pointers."""
        builder, alike = self.builder, self._merged.get(action, [action])
        distinct = {each.ports: each for each in alike}
        if len(distinct) == 1:
            return builder.step(f.Do, targets, action)
        cases = [builder.step(f.Do, targets, with_ports(builder, action, each)) for each in distinct.values()]
        port, numbers = Var("port", len(cases)), {ports: number for number, ports in enumerate(distinct)}
        choosing = SetWord(port, self.column([numbers[each.ports] for each in alike]))
        return builder.compute([choosing], builder.switch(port, enumerate(cases), len(cases) - 1))

    def bound(self, step: FlowStep, targets: tuple[FlowStep, ...]) -> FlowStep:
        builder = self.builder
        match step:
            case f.Branch():
                local = tuple([literal for literal in step.cube if self.is_local(literal[0])])
                tests = [self._holds(var, wanted) for var, wanted in step.cube if not self.is_local(var)]
                rest = builder.branch(local, *targets)
                return builder.test(combine(Op.BIT_AND, *tests), rest, targets[1]) if tests else rest
            case f.Switch() if not self.is_local(step.var):
                var = step.var
                state = Var("state", var.size)
                state.counts = Counter(range(var.has_start, var.size)) if var.size <= FEW_STATES else None
                switch = builder.switch(state, zip(step.starts, targets, strict=True), step.last)
                return builder.compute([SetWord(state, self.home(var))], switch)
            case f.Put() if not self.is_local(step.var):
                commands = self.assignment(step.var, step.value)
                setting = builder.compute(commands, targets[0])
                if step.var.kept and len(commands) > 1:  # the same value again must wake nobody
                    return builder.test(combine(Op.NE, self.home(step.var), step.value), setting, targets[0])
                return setting
            case f.Copy():
                commands = [c for var, source in step.pairs for c in self.assignment(var, self.value(source))]
                return builder.compute(commands, targets[0])
            case f.Do():
                notices = [command for cell in dict.fromkeys(step.action.written()) for command in self._notices(cell)]
                return self._on_own_ports(step.action, tuple([builder.compute(notices, each) for each in targets]))
        return builder.retargeted(step, targets)

    def _holds(self, var: Var, wanted: bool) -> WordTerm:
        if self.family.is_stamped(var):
            return self.storage.is_present(self.number(var), wanted)
        return combine(Op.NE if wanted else Op.EQ, self.home(var), 0)
