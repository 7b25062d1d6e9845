"""Searches for the most expensive reaction that a program can reach, and for the inputs that lead to it.

The search keeps each state in which something is new: the control state, a jump that was taken, the magnitude of a
variable. It goes on from those at random, and last improves the dearest reactions by changing their recent inputs.
Everything that it reports has been run, so it is reachable; only the bound can show that nothing is dearer.
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, assert_never

from esterel.ir.grc.actions import Cell
from esterel.ir.kernel.data import Constant, Function, Signal
from esterel.ir.kernel.terms import Call, Program
from esterel.ir.operators import to_single
from esterel.ir.stimulus import Stimulus
from esterel.ir.types import Kind, Type
from esterel.ir.values import leaves, to_bits
from esterel.passes.firmware.costs import CostModel, ReactionCost
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import Host, SharedObjects
from esterel.simulate.routine import RoutineSimulator, RoutineState
from esterel.support.budget import Budget, OutOfBudget
from esterel.support.record import record

WORK = 2_000_000  # blocks that are run
WORK_PER_INSTANT = 20  # choosing the inputs and judging the state take as long as this many blocks
CLIMBING_SHARE = 4  # one part in this many of the work goes to improving what was found
PATIENCE = 150_000  # work without anything new, after which exploration ends
ODDS = (0, 0, 0.02, 0.2, 0.5, 0.9, 1, 1)  # of an input during one burst
BURSTS = (2, 2, 4, 4, 8, 8, 16, 32, 64)  # instants
FOLLOWING = 128  # instants that a burst goes on for after something has counted further, so that timers run out
LONGEST_BURST = WORK // 2
FINALISTS = 12
RECENT = 4  # instants whose inputs an improvement may change
ABSTRACT_TEXTS = ("0", "1", "2")  # for an abstract type, beside those that scenarios give and outputs show


class WorstReaction(NamedTuple):
    cost: ReactionCost
    script: list[Stimulus]  # from reset; the last instant is the reaction. An abstract value is its text


@record
class _Moment:
    """A state, and the reaction that led to it."""

    state: RoutineState
    before: _Moment | None = None
    stimulus: Stimulus = Stimulus({})
    cost: ReactionCost = ReactionCost()
    giving: float = 0  # the cycles of the input functions
    instant: int = 0
    visits: int = 0

    def history(self, length: int) -> list[_Moment]:
        """The last moments up to this one, each of which has one before it."""
        moments: list[_Moment] = []
        moment = self
        while moment.before and len(moments) < length:
            moments.append(moment)
            moment = moment.before
        return moments[::-1]

    def rank(self) -> tuple[float, int]:
        return self.cost.cycles + self.giving, -self.instant


class _ValuePool:
    """Draws values of each type, often beside the numbers that the program mentions."""

    def __init__(self, numbers: Iterable[float], rng: random.Random) -> None:
        self._numbers = sorted({0, 1, *(number + step for number in numbers for step in (-1, 0, 1))})
        self._rng = rng
        self.texts: dict[Type, list[str]] = defaultdict(lambda: list(ABSTRACT_TEXTS))

    def draw(self, type_: Type) -> Any:
        rng = self._rng
        number = rng.choice([rng.choice(self._numbers), rng.randint(0, 10)])
        match type_.kind:
            case Kind.BOOLEAN:
                return rng.random() < 0.5
            case Kind.INTEGER | Kind.SIZED | Kind.BITS:
                fits = abs(number) < 1 << 64 and type_.low <= number <= type_.high and rng.random() < 0.8
                return int(number) if fits else rng.randint(type_.low, type_.high)
            case Kind.ENUM:
                return rng.choice(type_.enumerators)[1]
            case Kind.STRUCT:
                return sum(to_bits(leaf.type, self.draw(leaf.type)) << leaf.offset for leaf in leaves(type_))
            case Kind.FLOAT | Kind.DOUBLE:
                return to_single(number / rng.choice([1, 1, 4]))
            case Kind.STRING:
                return rng.choice(["", "on", "off"])
            case Kind.ABSTRACT:
                return rng.choice(self.texts[type_])
            case Kind.ARRAY:
                assert type_.element
                return tuple([self.draw(type_.element) for _ in range(type_.length)])
            case _:
                assert_never(type_.kind)


class ArbitraryHost(SharedObjects):
    """Stands in for a host that is not given. Each call has an arbitrary result, which depends on its arguments."""

    def __init__(self, numbers: Iterable[float]) -> None:
        self._rng = random.Random()
        self._values = _ValuePool(numbers, self._rng)

    def _drawn(self, types: Iterable[Type], *call: object) -> tuple[Any, ...]:
        self._rng.seed(repr(call))
        return tuple(map(self._values.draw, types))

    def prepare(self, program: Program) -> None:
        pass

    def constant(self, constant: Constant) -> Any:
        return self._drawn([constant.type], constant.name)[0]

    def function(self, function: Function, arguments: Sequence[Any]) -> Any:
        return self._drawn([function.result], function.name, arguments)[0]

    def procedure(self, call: Call, references: Sequence[Any], arguments: Sequence[Any]) -> tuple[Any, ...]:
        return self._drawn(call.procedure.references, call.procedure.name, references, arguments)


def find_worst_reaction(
    program: Program, simulator: RoutineSimulator, host: Host, model: CostModel, scenarios: Iterable[list[Stimulus]]
) -> WorstReaction | None:
    """The search starts with the user's `scenarios`. It finds none if every first reaction is a run-time error."""
    search = _Search(program, simulator, host, model)
    for scenario in scenarios:
        search.play(scenario)
    with suppress(OutOfBudget):
        search.explore(Budget(WORK - WORK // CLIMBING_SHARE))
    finalists = sorted(search.dearest.values(), key=_Moment.rank)[-FINALISTS:]
    share = min(WORK, search.work) // CLIMBING_SHARE // max(1, len(finalists))
    best = max([search.improved(moment, Budget(share)) for moment in finalists], key=_Moment.rank, default=None)
    if not best:
        return None
    script = [moment.stimulus for moment in best.history(best.instant)]
    return WorstReaction(best.cost.plus(ReactionCost(cycles=best.giving)), script)


class _Search:
    def __init__(self, program: Program, simulator: RoutineSimulator, host: Host, model: CostModel) -> None:
        self._program, self._simulator, self._host, numbers = program, simulator, host, model.numbers
        self._input_cycles = {signal.name: model.cycles_to_give(signal) for signal in program.inputs}
        self._shown = {s.name: s.type for s in program.outputs if s.type and s.type.kind is Kind.ABSTRACT}
        self._rng = random.Random(1)
        self._values = _ValuePool(numbers, self._rng)
        self._inputs = {signal.name: signal for signal in program.inputs}
        self._references = {launch.signal: launch.task.references for launch in program.launches}
        self._implied: dict[Signal, list[Signal]] = {signal: [] for signal in program.inputs}
        for rule in program.implications:
            self._implied[rule.premise].append(rule.conclusion)
        self._exclusions: dict[Signal, list[int]] = {signal: [] for signal in program.inputs}
        for number, exclusion in enumerate(program.exclusions):
            for signal in exclusion.signals:
                self._exclusions[signal].append(number)
        self._types = {
            s.name: s.type for s in program.inputs + program.sensors if s.type and s.type.kind is Kind.ABSTRACT
        }
        self._largest = max(map(abs, numbers), default=0)
        self._counted: set[tuple[Cell, int]] = set()
        self._seen: set[object] = set()
        self._kept = [_Moment(RoutineState({}, {}))]
        self.dearest: dict[tuple[int, ...], _Moment] = {}  # for each path
        self.work = self._work_at_news = 0

    def play(self, scenario: list[Stimulus]) -> None:
        moment = self._kept[0]
        readings: dict[str, object] = {}
        for stimulus in scenario:
            for name in filter(self._types.__contains__, stimulus.inputs):
                self._learn(self._types[name], stimulus.inputs[name])
            readings |= {name: value for name, value in stimulus.inputs.items() if name not in self._inputs}
            unset = self._stimulus(moment.state, []).inputs  # the other sensors
            inputs = {**unset, **readings, **stimulus.inputs}
            moment = self._after(moment, stimulus._replace(inputs=inputs), Budget()) or moment

    def _learn(self, type_: Type, text: object) -> None:
        if isinstance(text, str) and text not in self._values.texts[type_]:
            self._values.texts[type_].append(text)

    def explore(self, budget: Budget) -> None:
        rng = self._rng
        while self.work - self._work_at_news < max(PATIENCE, self._work_at_news):
            rivals = rng.choices(self._kept, k=3)
            moment = min(rivals, key=lambda each: each.visits) if rng.random() < 0.7 else max(rivals, key=_Moment.rank)
            moment.visits += 1
            odds = [(signal, rng.choice(ODDS)) for signal in self._program.inputs]
            left, limit = rng.choice(BURSTS), self.work + LONGEST_BURST
            while left and self.work < limit:
                wanted = [signal for signal, chance in odds if rng.random() < chance]
                rng.shuffle(wanted)
                before, moment = moment, self._after(moment, self._stimulus(moment.state, wanted), budget) or moment
                left = FOLLOWING if self._has_counted_further(before.state, moment.state) else left - 1

    def _has_counted_further(self, before: RoutineState, after: RoutineState) -> bool:
        """Has a counter, or a variable that is still within the program's own numbers, stepped to a new value?"""
        count = len(self._counted)
        for cell, value in after.cells.items():
            if (
                isinstance(value, int)
                and before.cells.get(cell) in (value - 1, value + 1)
                and (cell.counts_for or abs(value) <= self._largest)
            ):
                self._counted.add((cell, value))
        if len(self._counted) > count:
            self._work_at_news = self.work
        return len(self._counted) > count

    def improved(self, best: _Moment, budget: Budget) -> _Moment:
        rng = self._rng
        with suppress(OutOfBudget):
            while True:
                changed, *later = best.history(rng.choice([1, rng.randint(1, RECENT)]))
                assert changed.before
                given = changed.stimulus.inputs
                flipped = rng.sample(self._program.inputs, min(len(self._inputs), rng.randint(1, 2)))
                wanted = [signal for signal in flipped if signal.name not in given]
                wanted += [
                    self._inputs[name] for name in given if name in self._inputs.keys() - {s.name for s in flipped}
                ]
                fresh = self._stimulus(changed.before.state, wanted)
                values = {name: given[name] for name in fresh.inputs if name in given and rng.random() < 0.8}
                moment = self._after(changed.before, fresh._replace(inputs={**fresh.inputs, **values}), budget)
                for step in later:
                    moment = moment and self._after(moment, step.stimulus, budget)
                best = moment if moment and moment.rank() >= best.rank() else best
        return best

    def _stimulus(self, state: RoutineState, wanted: list[Signal]) -> Stimulus:
        """As many of the wanted inputs as the relations allow, the first ones first, and a value for each sensor."""
        present: dict[Signal, None] = {}
        used: set[int] = set()  # exclusions
        for signal in wanted:
            group = [signal] * (signal not in present)
            for member in group:
                group += [other for other in self._implied[member] if other not in group and other not in present]
            needed = [number for member in group for number in self._exclusions[member]]
            if used.isdisjoint(needed) and len(set(needed)) == len(needed):
                present |= dict.fromkeys(group)
                used.update(needed)
        returns = [signal for signal in present if signal in self._references]
        if idle := [signal for signal in returns if signal not in state.running]:
            return self._stimulus(state, [s for s in wanted if s not in idle and not self._implied[s]])
        draw = self._values.draw
        inputs = {s.name: draw(s.type) if s.type else True for s in (*present, *self._program.sensors)}
        return Stimulus(inputs, {signal.name: tuple(map(draw, self._references[signal])) for signal in returns})

    def _after(self, moment: _Moment, stimulus: Stimulus, budget: Budget) -> _Moment | None:
        """None if the reaction is an error, or the inputs are not ones that this state or the host takes."""
        self.work += WORK_PER_INSTANT
        budget.spend(WORK_PER_INSTANT)
        if stimulus.results.keys() - {signal.name for signal in moment.state.running}:
            return None
        try:
            reaction = self._simulator.react(moment.state, self._admitted(stimulus))
        except (ReactionError, ValueError):
            return None
        self.work += len(reaction.path)
        budget.charge(len(reaction.path))
        giving = sum([self._input_cycles.get(name, 0) for name in stimulus.inputs])
        after, path = (
            _Moment(reaction.state, moment, stimulus, reaction.cost, giving, moment.instant + 1),
            tuple(reaction.path),
        )
        self.dearest[path] = max(after, self.dearest.get(path, after), key=_Moment.rank)
        features = set(_features(reaction.state, path))
        if not features <= self._seen:
            self._seen |= features
            self._kept.append(after)
            for name in filter(self._shown.__contains__, reaction.outputs):
                self._learn(self._shown[name], self._host.present(self._shown[name], reaction.outputs[name]))
            self._work_at_news = self.work
        return after

    def _admitted(self, stimulus: Stimulus) -> Stimulus:
        """With the host's values in the place of texts."""

        def admit(type_: Type, value: object) -> object:
            return self._host.admit(type_, value) if type_.kind is Kind.ABSTRACT else value

        if not self._program.types:
            return stimulus
        inputs = {
            name: admit(self._types[name], v) if name in self._types else v for name, v in stimulus.inputs.items()
        }
        results = stimulus.results.items()
        return Stimulus(
            inputs, {name: tuple(map(admit, self._references[self._inputs[name]], v)) for name, v in results}
        )


def _features(state: RoutineState, path: tuple[int, ...]) -> Iterator[object]:
    """Timers that end together make a dear reaction, so those about to end count as part of the control state."""
    numbers = {cell: value for cell, value in state.cells.items() if isinstance(value, int)}
    control = [
        (cell, value <= 1 if cell.counts_for else value)
        for cell, value in numbers.items()
        if cell.hidden and cell.type.high < 1 << 10 or cell.counts_for
    ]
    yield frozenset(state.words.items()), *control
    yield from zip(path, path[1:], strict=False)
    yield from [(cell, value < 0, value.bit_length()) for cell, value in numbers.items()]
