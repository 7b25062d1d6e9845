"""Steps many instances at once, in a loop without jumps that a C compiler turns into vector instructions.

Each instance is a *lane*. Every step runs in every lane, under a guard that is 255 if control would reach it and 0
otherwise, so a byte is as wide as most of the work gets. A step that is dear or has effects is *slow*: a lane that
reaches one keeps its old state, and afterwards runs the ordinary body alone.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Container

from esterel.ir.flow import steps as f
from esterel.ir.flow import words as w
from esterel.ir.flow.steps import FlowStep
from esterel.ir.flow.words import (
    BYTE_VALUES,
    WORD,
    WORD_VALUES,
    ArrayElement,
    Load,
    SetWord,
    Var,
    WordTerm,
    combine,
    shifted,
    updated,
)
from esterel.ir.grc.actions import Cell, Store
from esterel.ir.kernel.data import Failure
from esterel.ir.operators import Op
from esterel.passes.flow.regions import is_harmless, only_stores_words
from esterel.passes.flow.wide.binding import Binding, counted_loop, each_bit
from esterel.passes.flow.wide.segments import Outline, is_transient

LANES = 16  # bytes in the narrowest vectors. The instances are padded to a multiple, so that no scalar loop remains
MAX_STEPS = 200  # gcc is quadratic on a long stretch without jumps
BYTE_BITS = 8
PORT_SIGNALS = BYTE_BITS  # up to so many signals on one port are told apart by a mask for each lane
ALL = BYTE_VALUES - 1


class Lanes:
    """Which steps of some instances can run in lanes. Someone sleeps until one of the `watched` is written."""

    def __init__(self, outlines: list[Outline], pinned: Collection[Cell], watched: Container[object]) -> None:
        first = outlines[0]
        self._pinned = pinned
        self._watched = watched
        columns = zip(*[outline.objects for outline in outlines], strict=True)
        self.actuals: dict[Var | Cell, list[Var | Cell]] = {}
        for column in columns:
            if not isinstance(column[0], Failure):
                self.actuals[column[0]] = [item for item in column if not isinstance(item, Failure)]
        self._users = Counter([item for column in self.actuals.values() for item in column])
        self._written = {item for outline in outlines for item in outline.footprint.writes}
        self._read = {item for outline in outlines for item in outline.footprint.reads}
        self._exclusive = {formal for formal, items in self.actuals.items() if all(self._users[i] == 1 for i in items)}
        self.private = first.private
        self.in_lanes = [formal for formal in self.actuals if formal in self._exclusive and not is_transient(formal)]
        self.slow: set[FlowStep] = set()
        for step in reversed(first.steps):
            if not self._fits(step) or self.slow.issuperset(step.targets):
                self.slow.add(step)
        reached = {first.steps[0]}
        for step in first.steps:
            if step in reached and step not in self.slow:
                reached.update(step.targets[:1] if isinstance(step, f.Boundary) else step.targets)
        self.fast = [step for step in first.steps if step in reached and step not in self.slow]
        if len(self.fast) > MAX_STEPS or all(isinstance(step, f.Boundary) for step in self.fast):
            self.fast = []

    def waking_signals(self) -> list[Var] | None:
        """Unless one of these formals is present, no lane does anything after the first instant. None if one may."""
        signals: list[Var] = []
        reached = {self.fast[0]}
        for step in filter(reached.__contains__, self.fast):
            targets = list(step.targets)
            if isinstance(step, f.Put) or isinstance(step, f.Do) and step.action.effects:
                return None
            if isinstance(step, f.Switch):
                targets = [target for values, target in step.runs() if values.stop > step.var.has_start]
            elif isinstance(step, f.Branch):
                absent = [(var, wanted) for var, wanted in step.cube if not var.kept and var not in self.private]
                signals += [var for var, _ in absent]
                if any(wanted for _, wanted in absent):
                    targets = targets[1:]
                elif len(absent) == len(step.cube) or step.cube[0][0].has_start:
                    targets = targets[:1]
            reached.update(targets)
        return None if reached & self.slow else signals

    def gathered_ports(self) -> int:
        """How many are bound to so many signals that their statuses must be fetched lane by lane."""
        read = {var for step in self.fast for var in f.reads(step) if not var.kept and var not in self.private}
        return sum(len(set(self.actuals[var])) > PORT_SIGNALS for var in read)

    def _fits(self, step: FlowStep) -> bool:
        if isinstance(step, f.Do):
            action = step.action
            cells = [item for item in action.objects if isinstance(item, Cell)]
            is_cheap = only_stores_words(action, self._pinned) and (
                not action.test or is_harmless(action.test, self._pinned)
            )
            return is_cheap and all(map(self._may_read, cells)) and all(map(self._may_write, action.written()))
        is_control = isinstance(step, (f.Branch, f.Switch, f.Put, f.Boundary))
        return is_control and all(map(self._may_read, f.reads(step))) and all(map(self._may_write, f.writes(step)))

    def _may_read(self, formal: Var | Cell) -> bool:
        if isinstance(formal, Var) and formal.size > BYTE_VALUES:
            return False
        if formal in self.in_lanes or isinstance(formal, Var) and formal in self.private:
            return True
        is_stamped = isinstance(formal, Var) and formal.packed and not formal.kept
        return self._written.isdisjoint(self.actuals[formal]) and (is_stamped or len(set(self.actuals[formal])) == 1)

    def _may_write(self, formal: Var | Cell) -> bool:
        actuals = self.actuals[formal]
        if isinstance(formal, Var) and not formal.kept and formal not in self.private:
            return formal.packed and len(set(actuals)) <= PORT_SIGNALS and self._read.isdisjoint(actuals)
        return (
            self._may_read(formal)
            and (formal in self.in_lanes or is_transient(formal))
            and not any(item in self._watched for item in actuals)
        )


def vector_steps(lanes: Lanes, binding: Binding, scalar: w.Subroutine) -> FlowStep:
    """The body of a subroutine that steps all the instances. `scalar` is the ordinary body of one."""
    return _Vectoriser(lanes, binding).steps(scalar)


def _mask(condition: WordTerm) -> WordTerm:
    """255 for 1, and 0 for 0."""
    return combine(Op.BIT_AND, combine(Op.SUB, 0, condition), ALL)


class _Vectoriser:
    def __init__(self, lanes: Lanes, binding: Binding) -> None:
        self._lanes = lanes
        self._binding = binding
        self._builder = binding.builder
        self._lane = binding.instance
        self._count = binding.family.count
        self._padded = self._count + -self._count % LANES
        self._before: list[w.Command] = []  # the loop
        self._gathering: list[w.Command] = []  # the body of a scalar loop before it
        self._commands: list[w.Command] = []
        self._present: dict[Var, WordTerm] = {}
        # Bytes with a bit for each of some signals.
        self._statuses: dict[tuple[Var | Cell, ...], Var] = {
            (*binding.storage.first_inputs,): binding.storage.input_byte
        }
        self._locals: dict[Var, WordTerm] = defaultdict(int)
        self._raised: dict[Var, list[WordTerm]] = defaultdict(list)

    def _named(self, name: str, value: WordTerm, size: int = BYTE_VALUES) -> WordTerm:
        if isinstance(value, int):
            return value
        var = Var(name, size)
        self._commands.append(SetWord(var, value, defines=True))
        return var

    def _port_masks(self, formal: Var, signals: tuple[Var | Cell, ...]) -> Load:
        masks = [1 << signals.index(signal) for signal in self._lanes.actuals[formal]]
        return Load((*masks, *[0] * (self._padded - self._count)), self._lane)

    def _is_present(self, formal: Var) -> WordTerm:
        """Ports that are bound to the same few signals share one byte of their statuses."""
        if formal in self._present:
            return self._present[formal]
        storage, actuals = self._binding.storage, self._lanes.actuals[formal]
        signals = next(
            (known for known in self._statuses if set(actuals).issubset(known)), tuple(dict.fromkeys(actuals))
        )
        value: WordTerm
        if len(signals) > PORT_SIGNALS:
            value = ArrayElement(w.WordArray(f"{formal.name}_present", BYTE_VALUES, self._padded), self._lane)
            self._gathering.append(SetWord(value, _mask(self._binding.value(formal))))
        else:
            if signals not in self._statuses:
                self._statuses[signals] = Var("statuses", BYTE_VALUES)
                bits = [shifted(storage.is_present(storage.number(signal)), n) for n, signal in enumerate(signals)]
                self._before.append(SetWord(self._statuses[signals], combine(Op.BIT_OR, *bits)))
            bound = combine(Op.BIT_AND, self._statuses[signals], self._port_masks(formal, signals))
            value = _mask(combine(Op.NE, bound, 0))
        self._present[formal] = self._named(formal.name, value)
        return self._present[formal]

    def _value(self, var: Var) -> WordTerm:
        return self._locals[var] if var in self._lanes.private and not var.kept else self._binding.value(var)

    def _holds(self, var: Var, wanted: bool) -> WordTerm:
        if var.packed and not var.kept and var not in self._lanes.private:
            return self._is_present(var) if wanted else combine(Op.BIT_XOR, self._is_present(var), ALL)
        return _mask(combine(Op.NE if wanted else Op.EQ, self._value(var), 0))

    def _blended(self, old: WordTerm, new: WordTerm, guard: WordTerm, width: int) -> WordTerm:
        if width > BYTE_BITS:
            guard = combine(Op.SUB, 0, combine(Op.BIT_AND, guard, 1))
        return combine(Op.BIT_XOR, old, combine(Op.BIT_AND, combine(Op.BIT_XOR, old, new), guard))

    def _assign(self, formal: Var | Cell, value: WordTerm, guard: WordTerm) -> None:
        target = formal if isinstance(formal, Cell) else self._binding.home(formal)
        width = formal.type.width if isinstance(formal, Cell) else formal.width
        self._commands.append(SetWord(target, self._blended(target, value, guard, width)))

    def _edges(self, step: FlowStep, guard: WordTerm) -> list[WordTerm]:
        """Does what the step does, and gives the guards of its targets."""
        holds: WordTerm | None = None
        if isinstance(step, f.Switch):
            value = self._named(step.var.name, self._value(step.var))
            return [
                self._named("on", combine(Op.BIT_AND, guard, _mask(_is_among(value, run)))) for run, _ in step.runs()
            ]
        if isinstance(step, f.Branch):
            holds = self._named("on", combine(Op.BIT_AND, guard, *[self._holds(*literal) for literal in step.cube]))
        elif isinstance(step, f.Do):
            action = self._binding.action(step)
            if action.test:
                holds = self._named("on", combine(Op.BIT_AND, guard, _mask(w.without_jumps(action.test))))
            for store in action.effects:
                assert isinstance(store, Store)
                self._assign(store.cell, w.without_jumps(store.value), guard)
        elif isinstance(step, f.Put) and step.var.kept:
            self._assign(step.var, step.value, guard)
        elif isinstance(step, f.Put) and step.var in self._lanes.private:
            value = self._blended(self._locals[step.var], step.value, guard, step.var.width)
            self._locals[step.var] = self._named(step.var.name, value)
        elif isinstance(step, f.Put):
            self._raised[step.var].append(guard)
        return [guard] if holds is None else [holds, combine(Op.BIT_XOR, guard, holds)]

    def _undoable(self) -> list[Var | Cell]:
        """What a lane may write before it turns out to be slow."""
        doubtful = set(self._lanes.slow)
        written: list[Var | Cell] = []
        for step in reversed(self._lanes.fast):
            if not doubtful.isdisjoint(step.targets):
                doubtful.add(step)
                written += step.action.written() if isinstance(step, f.Do) else f.writes(step)
        return [item for item in dict.fromkeys(written) if not is_transient(item)]

    def steps(self, scalar: w.Subroutine) -> FlowStep:
        builder, lanes, binding = self._builder, self._lanes, self._binding
        old: dict[Var | Cell, WordTerm] = {}
        for item in self._undoable():
            if isinstance(item, Var):
                old[item] = self._named("old", binding.home(item))
            else:
                is_byte = item.type.width <= BYTE_BITS
                value = combine(Op.BIT_AND, item, ALL) if is_byte else item
                old[item] = self._named("old", value, BYTE_VALUES if is_byte else WORD_VALUES)
        arriving: dict[FlowStep, list[WordTerm]] = defaultdict(list, {lanes.fast[0]: [ALL]})
        for step in lanes.fast:
            guard = self._named("on", combine(Op.BIT_OR, *arriving.pop(step, ())))
            for target, edge in zip(step.targets, self._edges(step, guard), strict=False):
                arriving[target].append(edge)
        then: FlowStep = builder.end
        if edges := [edge for step in arriving if step in lanes.slow for edge in arriving[step]]:
            is_slow = self._named("slow", combine(Op.BIT_OR, *edges))
            for item, value in old.items():
                self._assign(item, value, is_slow)
            flags = w.WordArray("slow", BYTE_VALUES, self._count + -self._count % WORD)
            self._commands.append(SetWord(ArrayElement(flags, self._lane), is_slow))
            then = self._slow_lanes(flags, scalar, then)
        for formal, guards in self._raised.items():
            then = self._raise(formal, guards, then)
        commands, gathering = self._commands, self._gathering
        then = counted_loop(builder, self._lane, self._padded, lambda next_: builder.compute(commands, next_), then)
        if gathering:
            then = counted_loop(builder, self._lane, self._count, lambda next_: builder.compute(gathering, next_), then)
        return builder.compute(self._before, then)

    def _raise(self, formal: Var, guards: list[WordTerm], then: FlowStep) -> FlowStep:
        """The lanes collect a bit for each signal. What a slow lane has raised so far, it will only raise again."""
        signals, raised = tuple(dict.fromkeys(self._lanes.actuals[formal])), Var("raised", BYTE_VALUES)
        bits = combine(Op.BIT_AND, combine(Op.BIT_OR, *guards), self._port_masks(formal, signals))
        self._commands.append(updated(raised, Op.BIT_OR, bits))
        for bit, signal in enumerate(signals):
            raising = self._builder.compute(self._binding.raising(signal), then)
            then = self._builder.test(combine(Op.BIT_AND, raised, 1 << bit), raising, then)
        return then

    def _slow_lanes(self, flags: w.WordArray, scalar: w.Subroutine, then: FlowStep) -> FlowStep:
        builder, words = self._builder, flags.length // WORD
        word = Var("word", words + 1)
        start = shifted(word, (WORD - 1).bit_length())
        real = tuple(
            [(1 << min(WORD, self._count - n * WORD)) - 1 for n in range(words)]
        )  # the lanes that are no padding
        bits = combine(Op.BIT_AND, w.FlagBits(flags, start), Load(real, word))

        def visit(next_word: FlowStep) -> FlowStep:
            return each_bit(builder, bits, lambda bit: [w.call(scalar, combine(Op.ADD, start, bit))], next_word)

        return counted_loop(builder, word, words, visit, then)


def _is_among(value: WordTerm, run: range) -> WordTerm:
    if len(run) == 1:
        return combine(Op.EQ, value, run.start)
    return combine(Op.LT, combine(Op.BIT_AND, combine(Op.SUB, value, run.start), ALL), len(run))
