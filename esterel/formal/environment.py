"""All that comes from outside a program: inputs, which a script can give, and *free* values, which it cannot.

A float, a string or an abstract value is a *token*, a word that stands for its identity and says nothing else.
"""

from __future__ import annotations

import math
import operator
import random
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import pairwise, zip_longest
from typing import NamedTuple

from esterel.formal.abstraction import Abstraction
from esterel.formal.blasting import Operand, SourceWord, WordGraph
from esterel.formal.system import Instant, Problem, SourceBit, System, Trace
from esterel.ir.kernel.data import Constant, Function, Procedure, Role
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import to_single
from esterel.ir.stimulus import Stimulus
from esterel.ir.types import Kind, Scalar, Type, sized
from esterel.ir.values import leaves
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.logic.words import Word
from esterel.support.graphs import strong_components
from esterel.support.repeats import Repeated

GUESSES = 40  # at the values of real inputs
UNWATCHED_CELLS = "the cells of arrays that are not watched"


def is_exact(type_: Type) -> bool:
    return type_.is_whole or type_.kind is Kind.BOOLEAN


def _is_sparse(type_: Type) -> bool:
    return 0 < len(type_.enumerators) <= type_.high


def host_subject(item: Constant | Function | Procedure) -> str:
    """How a free value that comes from the host is named to the user, such as "function F"."""
    return f"{type(item).__name__.lower()} {item.name}"


class Guess(NamedTuple):
    """What a token stands for: a real number, and a position among the values that the user has listed for a type."""

    real: Callable[[int], float] = float
    position: Callable[[int], int] = int


_FIRST_GUESS = Guess()


def _always(value: float, _: int) -> float:
    return value


class Environment:
    """Any values of the graph's inputs give inputs of the first program, within their types and all the relations.

    `tokens` is the most values that need telling apart at one time. With `functional`, a free operation gives equal
    results for equal operands within an instant; without, only the functions named in `pure` do.
    """

    def __init__(
        self, aig: Aig, programs: list[Program], tokens: int, functional: bool, abstraction: Abstraction
    ) -> None:
        self.aig = aig
        self.graph = WordGraph(aig)
        self.narrowed = abstraction.widths
        self.pure: set[str] = set()
        self.listed: Mapping[str, Sequence[object]] = {}  # values for the inputs of each abstract type, by its name
        self._watched_counts = abstraction.watched
        self._watched: dict[int, list[Operand]] = {}
        self.functional = functional
        self.sources: dict[Literal, SourceBit] = {}
        self.free: dict[Literal, str] = {}  # what each free input is part of
        self.first = aig.delayed(TRUE) ^ 1
        self._program = program = programs[0]
        self._token_width = (tokens + 1).bit_length()
        self._literals: dict[tuple[Type, str], tuple[int, Scalar | None]] = {}
        self._constants: dict[tuple[str, Type], Word] = {}
        self._free_constants: list[Constant] = []
        self._free_words: dict[str, list[tuple[Type, Word]]] = defaultdict(list)  # by subject
        self._applications: dict[Hashable, list[tuple[Word, Word]]] = {}
        self.raw_presence = {signal.name: aig.input() for signal in program.inputs}
        self.presence = self._obeying(programs, self.raw_presence)
        ports = (*program.inputs, *program.sensors)
        self.values = {s.name: self._any(s.type, width=self.narrowed.get(s.name)) for s in ports if s.type}
        self.results = {run.signal.name: list(map(self._any, run.task.references)) for run in program.launches}

    def width(self, type_: Type) -> int:
        if type_.element:
            return type_.length * self.width(type_.element)
        return type_.width if is_exact(type_) else self._token_width

    def sources_of(
        self, type_: Type, make: Callable[[], Literal], is_data: bool = True, width: int | None = None
    ) -> Word:
        """New inputs or latches, one for each bit of the type. Bits from `width` up are zero instead."""
        if type_.element:
            return [bit for _ in range(type_.length) for bit in self.sources_of(type_.element, make, is_data, width)]
        word = [make() for _ in range(width or self.width(type_))]
        if is_data and self.width(type_) > 1:
            self.sources.update({literal: SourceBit(literal, n) for n, literal in enumerate(word)})
        return words.resize(word, False, self.width(type_))

    def literal(self, type_: Type, value: Scalar | None) -> Word:
        if not is_exact(type_):
            value, _ = self._literals.setdefault((type_, repr(value)), (len(self._literals) + 1, value))
        assert value is not None
        return words.constant(int(value), self.width(type_))

    def unknown(self, type_: Type, subject: str, operation: Hashable, operands: Word | None) -> Word:
        """The result of something that the verifier cannot compute. It depends on the `operands` alone, if given."""
        word = fresh = self._any(type_, subject)
        if operands is not None:  # the first application to these operands decides
            earlier = self._applications.setdefault((operation, type_, len(operands)), [])
            for arguments, result in reversed(earlier):
                word = words.choose(self.aig, words.equal(self.aig, arguments, operands), result, word)
            earlier.append((operands, fresh))
        return word

    def constant(self, constant: Constant) -> Word:
        """Chosen freely in the first instant, and kept."""
        key = constant.name, constant.type
        if key not in self._constants:
            self._free_constants.append(constant)
            self._constants[key] = self._frozen(constant.type, host_subject(constant))
        return self._constants[key]

    def _frozen(self, type_: Type, subject: str = "") -> Word:
        latches = self.sources_of(type_, self.aig.latch)
        word = self.graph.choose(type_, self.first, self._any(type_, subject), latches)
        self.graph.connect(latches, Operand(type_, word))
        return word

    def watched(self, length: int) -> list[Operand]:
        """The indices of the cells that stand for all arrays of this length: any, but the same throughout a run.

        There are none if those arrays are kept whole.
        """
        if length not in self._watched:
            type_, count = sized(0, max(0, length - 1)), self._watched_counts.get(length, 0)
            self._watched[length] = [Operand(type_, self._frozen(type_)) for _ in range(count)]
        return self._watched[length]

    def unwatched_cell(self, type_: Type, width: int | None) -> Word:
        return self._any(type_, UNWATCHED_CELLS, width)

    def _any(self, type_: Type, subject: str = "", width: int | None = None) -> Word:
        if type_.element:
            return [bit for _ in range(type_.length) for bit in self._any(type_.element, subject)]
        word = self.sources_of(type_, self.aig.input, width=width)
        bits = word[:width]
        if subject:
            self.free.update(dict.fromkeys(bits, subject))
            self._free_words[subject].append((type_, bits))
        word = word if width else self._confined(type_, word)
        if type_.is_whole and not type_.fields and not _is_sparse(type_):
            self.graph.declare(type_, word, bits)
        return word

    def _confined(self, type_: Type, word: Word) -> Word:
        """Bits that are no value of the type stand for one that is."""
        aig = self.aig
        if type_.fields:
            parts = [(leaf.type, word[leaf.offset :][: leaf.type.storage_width]) for leaf in leaves(type_)]
            return [bit for part in parts for bit in self._confined(*part)]
        if _is_sparse(type_):
            codes = [self.literal(type_, code) for _, code in type_.enumerators]
            return words.choose(aig, aig.any_of([words.equal(aig, word, code) for code in codes]), word, codes[0])
        has_gaps = type_.is_whole and type_.high - type_.low + 1 < 1 << type_.width
        return words.confine(aig, word, type_.signed, type_.low, type_.high) if has_gaps else word

    def _obeying(self, programs: list[Program], raw: dict[str, Literal]) -> dict[str, Literal]:
        """Signals that relations tie together are all absent whenever one of those relations would be broken."""
        aig = self.aig
        neighbours: dict[str, list[str]] = {name: [] for name in raw}
        breaches: dict[str, list[Literal]] = {name: [] for name in raw}

        def note(names: list[str], breach: Literal) -> None:
            breaches[names[0]].append(breach)
            for name, other in zip(names, names[1:] + names[:1], strict=True):
                neighbours[name].append(other)

        for program in programs:
            for exclusion in program.exclusions:
                names = [signal.name for signal in exclusion.signals]
                note(names, aig.several([raw[name] for name in names]))
            for implication in program.implications:
                names = [implication.premise.name, implication.conclusion.name]
                note(names, aig.and_(raw[names[0]], raw[names[1]] ^ 1))
        presence = {}
        for group in strong_components(raw, neighbours.__getitem__):
            obeyed = aig.any_of([breach for name in group for breach in breaches[name]]) ^ 1
            presence.update({name: aig.and_(raw[name], obeyed) for name in group})
        return presence

    def script(self, trace: Trace, guess: Guess = _FIRST_GUESS) -> list[Stimulus]:
        """The inputs that a trace stands for."""
        return _without_repeated_readings(self._program, list(map(self._stimuli(trace, guess).__getitem__, trace)))

    def long_script(self, trace: Repeated[Instant]) -> Repeated[Stimulus]:
        """The first part of the trace must be one instant. A sensor that never changes is given only there."""
        stimuli = self._stimuli(list(trace.items()), Guess())
        first, *_ = stimuli.values()
        sensors = [sensor.name for sensor in self._program.sensors]
        steady = {name for name in sensors if all(one.inputs[name] == first.inputs[name] for one in stimuli.values())}
        later = {instant: _without(stimulus, steady) for instant, stimulus in stimuli.items()}
        return Repeated([first, *trace.map(later.__getitem__).parts[1:]])

    def _stimuli(self, trace: Trace, guess: Guess) -> dict[Instant, Stimulus]:
        system, instants = self.inputs, list(dict.fromkeys(trace))  # a long trace has few different ones
        columns = [sum([1 << n for n, true in enumerate(instants) if origin in true]) for origin in system.origins]
        values = system.evaluate(columns, [], (1 << len(instants)) - 1)
        lanes = {FALSE: 0} | {bit: values[literal] for bit, literal in system.goals.items()}
        decoder = _Decoder(self, lanes, self._literals.values(), guess)
        return {instant: decoder.stimulus(self._program, lane) for lane, instant in enumerate(instants)}

    def scripts(self, trace: Trace) -> Iterator[list[Stimulus]]:
        """Several guesses, if the trace leaves real numbers open, or a choice among listed values."""
        yield (first := self.script(trace))
        if first == self.script(trace, Guess(lambda token: token + 0.5, lambda token: token + 1)):
            return
        longest = max(map(len, self.listed.values()), default=0)
        for shift, real in zip_longest(range(1, min(longest, GUESSES)), self.thresholds[: GUESSES // 2]):
            yield self.script(trace, Guess(partial(_always, real or 0.0), partial(operator.add, shift or 0)))
        chance = random.Random(0)
        guess = Guess(lambda _: chance.choice(self.thresholds), lambda _: chance.randrange(longest))
        for _ in range(GUESSES // 2):
            yield self.script(trace, guess) if not longest else [self.script([instant], guess)[0] for instant in trace]

    def constants_in(self, trace: Trace) -> dict[Constant, Scalar]:
        """The values that a trace gives to the whole and boolean constants."""
        return {one: value for one in self._free_constants for value in self.values_in(trace[:1], host_subject(one))}

    def values_in(self, trace: Trace, subject: str) -> list[Scalar]:
        """The different values that a trace gives to a whole or boolean free value, the earliest first."""
        found: dict[Scalar, None] = {}
        for instant in dict.fromkeys(trace):
            for type_, word in self._free_words[subject]:
                if is_exact(type_):
                    number = type_.wrap(sum([1 << n for n, bit in enumerate(word) if bit in instant]))
                    number = number if type_.low <= number <= type_.high else type_.low
                    found[number if type_.is_whole else bool(number)] = None
        return list(found)

    def with_value(self, trace: Trace, subject: str, value: Scalar) -> Trace:
        """The trace in which a whole or boolean free value is the same everywhere."""
        bits = {bit: int(value) >> n & 1 for _, word in self._free_words[subject] for n, bit in enumerate(word)}
        true = {bit for bit, is_set in bits.items() if is_set}
        images = {instant: instant.difference(bits) | true for instant in set(trace)}
        return list(map(images.__getitem__, trace))

    @cached_property
    def inputs(self) -> System:
        """The part of the graph that a script's inputs go through. Its goals are their bits."""
        results = [word for returned in self.results.values() for word in returned]
        bits = [*self.presence.values(), *[bit for word in (*self.values.values(), *results) for bit in word]]
        return System(self.aig, Problem({bit: bit for bit in bits}), {})

    @property
    def names(self) -> dict[Literal, str]:
        """Of the graph's inputs that a script gives."""
        names = {literal: name for name, literal in self.raw_presence.items()}
        for name, word in self.values.items():
            source = self.graph.meanings.get(tuple(word))
            bits = source.bits if isinstance(source, SourceWord) else word
            names |= {bit: f"{name}_value[{position}]" for position, bit in enumerate(bits)}
        return names

    @property
    def thresholds(self) -> list[float]:
        """Real inputs worth trying: near the literals of the program, and between them."""
        known = [value for _, value in self._literals.values() if isinstance(value, float) and math.isfinite(value)]
        near = [guess for x in (*known, 0.0) for guess in (x, x + 1, x - 1, 2 * x, x / 2, -x)]
        between = [low / 2 + high / 2 for low, high in pairwise(sorted(known))]
        return list(dict.fromkeys(filter(math.isfinite, [*near, *between, 1e6, -1e6])))


def _without_repeated_readings(program: Program, steps: list[Stimulus]) -> list[Stimulus]:
    """A sensor keeps its value until the script gives another."""
    sensors = [sensor.name for sensor in program.sensors]
    if not sensors:
        return steps
    shorter = steps[:1]
    for before, step in pairwise(steps):
        if same := [name for name in sensors if step.inputs[name] == before.inputs[name]]:
            step = _without(step, same)
        shorter.append(step)
    return shorter


def _without(step: Stimulus, names: Container[str]) -> Stimulus:
    return step._replace(inputs={name: value for name, value in step.inputs.items() if name not in names})


class _Decoder:
    """`instants` has, for each literal, a bit for each instant in which it is true."""

    def __init__(
        self,
        environment: Environment,
        instants: dict[Literal, int],
        literals: Iterable[tuple[int, Scalar | None]],
        guess: Guess,
    ) -> None:
        self._environment = environment
        self._instants = instants
        self._texts = {token: value for token, value in literals if isinstance(value, str)}
        self._guess = guess

    def stimulus(self, program: Program, instant: int) -> Stimulus:
        environment = self._environment
        inputs: dict[str, object] = {}
        for signal in program.interface:
            name = signal.name
            if (
                signal.role is Role.SENSOR
                or signal.is_input
                and self._instants[environment.presence[name]] >> instant & 1
            ):
                inputs[name] = self.value(signal.type, environment.values[name], instant) if signal.type else True
        results = {}
        for launch in program.launches:
            if (name := launch.signal.name) in inputs:
                returned = zip(launch.task.references, environment.results[name], strict=True)
                results[name] = tuple([self.value(type_, word, instant) for type_, word in returned])
        return Stimulus(inputs, results)

    def value(self, type_: Type, word: Word, instant: int) -> object:
        if type_.element:
            width = len(word) // type_.length
            return tuple([self.value(type_.element, word[n : n + width], instant) for n in range(0, len(word), width)])
        number = sum([(self._instants[bit] >> instant & 1) << n for n, bit in enumerate(word)])
        if is_exact(type_):
            return type_.wrap(number) if type_.is_whole else bool(number)
        if type_.is_real:
            return to_single(self._guess.real(number)) if type_.kind is Kind.FLOAT else self._guess.real(number)
        if listed := self._environment.listed.get(type_.name):
            return listed[self._guess.position(number) % len(listed)]
        if type_.kind is Kind.STRING and number in self._texts:
            return self._texts[number]
        text = str(number)
        while type_.kind is Kind.STRING and text in self._texts.values():
            text += "_"
        return text
