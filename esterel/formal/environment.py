"""All that comes from outside a program: inputs, which a script can give, and *free* values, which it cannot.

A float, a string or an abstract value is a *token*, a word that stands for its identity and says nothing else.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

from esterel.formal.system import Problem, Source, System, Trace
from esterel.ir.kernel.data import Constant, Role
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import to_single
from esterel.ir.stimulus import Stimulus
from esterel.ir.types import Kind, Type
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.logic.words import Word
from esterel.support.graphs import strong_components

GUESSES = 40  # at the values of real inputs


def is_exact(type_: Type) -> bool:
    return type_.is_whole or type_.kind is Kind.BOOLEAN


def constant_subject(name: str) -> str:
    return f"constant {name}"


class Environment:
    """Any values of the graph's inputs give inputs of the first program, within their types and all the relations.

    `tokens` is the most values that need telling apart at one time. With `functional`, a free operation gives equal
    results for equal operands within an instant.
    """

    def __init__(self, aig: Aig, programs: list[Program], tokens: int, functional: bool) -> None:
        self.aig = aig
        self.functional = functional
        self.sources: dict[Literal, Source] = {}
        self.free: dict[Literal, str] = {}  # what each free input is part of
        self.first = aig.delayed(TRUE) ^ 1
        self._program = program = programs[0]
        self._token_width = (tokens + 1).bit_length()
        self._literals: dict[tuple[Type, str], tuple[int, Any]] = {}
        self._constants: dict[tuple[str, Type], Word] = {}
        self._choices: dict[tuple[str, Type], Word] = {}  # the inputs that give each constant its value
        self._applications: dict[Hashable, list[tuple[Word, Word]]] = {}
        self.raw_presence = {signal.name: aig.input() for signal in program.inputs}
        self.presence = self._obeying(programs, self.raw_presence)
        self.values = {s.name: self._any(s.type) for s in (*program.inputs, *program.sensors) if s.type}
        self.results = {run.signal.name: list(map(self._any, run.task.references)) for run in program.launches}

    def width(self, type_: Type) -> int:
        if type_.element:
            return type_.length * self.width(type_.element)
        return type_.width if is_exact(type_) else self._token_width

    def sources_of(self, type_: Type, make: Callable[[], Literal], is_data: bool = True) -> Word:
        """New inputs or latches, one for each bit of the type."""
        word = [make() for _ in range(self.width(type_))]
        width = self.width(type_.element or type_)
        if is_data and width > 1:
            self.sources.update({literal: Source(literal, n % width) for n, literal in enumerate(word)})
        return word

    def literal(self, type_: Type, value: Any) -> Word:
        if not is_exact(type_):
            value, _ = self._literals.setdefault((type_, repr(value)), (len(self._literals) + 1, value))
        return words.constant(int(value), self.width(type_))

    def unknown(self, type_: Type, subject: str, operation: Hashable, operands: Word) -> Word:
        """The result of something that the verifier cannot compute."""
        word = fresh = self._any(type_, subject)
        if self.functional:  # the first application to these operands decides
            earlier = self._applications.setdefault((operation, type_, len(operands)), [])
            for arguments, result in reversed(earlier):
                word = words.choose(self.aig, words.equal(self.aig, arguments, operands), result, word)
            earlier.append((operands, fresh))
        return word

    def constant(self, constant: Constant) -> Word:
        """Chosen freely in the first instant, and kept."""
        key, aig = (constant.name, constant.type), self.aig
        if key not in self._constants:
            latches = self.sources_of(constant.type, aig.latch)
            chosen = self._any(constant.type, constant_subject(constant.name))
            self._choices[key] = chosen
            self._constants[key] = words.choose(aig, self.first, chosen, latches)
            for latch, bit in zip(latches, self._constants[key], strict=True):
                aig.connect(latch, bit)
        return self._constants[key]

    def _any(self, type_: Type, subject: str = "") -> Word:
        if type_.element:
            return [bit for _ in range(type_.length) for bit in self._any(type_.element, subject)]
        word = self.sources_of(type_, self.aig.input)
        if subject:
            self.free.update(dict.fromkeys(word, subject))
        has_gaps = type_.is_whole and type_.high - type_.low + 1 < 1 << type_.width
        return words.confined(self.aig, word, type_) if has_gaps else word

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

    @property
    def origins(self) -> list[Literal]:
        """The inputs of the graph that a script gives."""
        return self._decoding.origins

    def script(self, trace: Trace, guess: Callable[[int], float]) -> list[Stimulus]:
        """The inputs that a trace stands for. `guess` gives the real number for a token."""
        system = self._decoding
        columns = [sum([1 << n for n, true in enumerate(trace) if origin in true]) for origin in system.origins]
        values = system.evaluate(columns, [], (1 << len(trace)) - 1)
        instants = {FALSE: 0} | {bit: values[literal] for bit, literal in system.goals.items()}
        return _Decoder(self, instants, self._literals.values(), guess).steps(self._program, len(trace))

    def scripts(self, trace: Trace) -> Iterator[list[Stimulus]]:
        """Several guesses, if the trace leaves real numbers open."""
        yield (first := self.script(trace, float))
        if first == self.script(trace, lambda token: token + 0.5):
            return
        for value in self.thresholds[: GUESSES // 2]:
            yield self.script(trace, lambda _, value=value: value)  # type: ignore[misc]
        choose = random.Random(0).choice
        for _ in range(GUESSES // 2):
            yield self.script(trace, lambda _: choose(self.thresholds))

    def constants_in(self, trace: Trace) -> dict[str, Any]:
        """The values that a trace gives to the whole and boolean constants."""
        exact = {key: word for key, word in self._choices.items() if is_exact(key[1])}
        system = System(self.aig, Problem({bit: bit for word in exact.values() for bit in word}), {})
        values = system.evaluate([origin in trace[0] for origin in system.origins], [], 1)
        decoder = _Decoder(self, {bit: values[literal] for bit, literal in system.goals.items()}, (), float)
        return {name: decoder.value(type_, word, 0) for (name, type_), word in exact.items()}

    @cached_property
    def _decoding(self) -> System:
        results = [word for returned in self.results.values() for word in returned]
        bits = [*self.presence.values(), *[bit for word in (*self.values.values(), *results) for bit in word]]
        return System(self.aig, Problem({bit: bit for bit in bits}), {})

    @property
    def thresholds(self) -> list[float]:
        """Real inputs worth trying: near the literals of the program, and between them."""
        known = [value for _, value in self._literals.values() if isinstance(value, float) and math.isfinite(value)]
        near = [guess for x in (*known, 0.0) for guess in (x, x + 1, x - 1, 2 * x, x / 2, -x)]
        between = [low / 2 + high / 2 for low, high in pairwise(sorted(known))]
        return list(dict.fromkeys(filter(math.isfinite, [*near, *between, 1e6, -1e6])))


class _Decoder:
    """`instants` has, for each literal, a bit for each instant in which it is true."""

    def __init__(
        self,
        environment: Environment,
        instants: dict[Literal, int],
        literals: Iterable[tuple[int, Any]],
        guess: Callable[[int], float],
    ) -> None:
        self._environment = environment
        self._instants = instants
        self._texts = {token: value for token, value in literals if isinstance(value, str)}
        self._guess = guess

    def steps(self, program: Program, length: int) -> list[Stimulus]:
        environment, steps = self._environment, []
        readings: dict[str, Any] = {}
        for n in range(length):
            inputs, results = {}, {}
            for signal in program.interface:
                name, is_sensor = signal.name, signal.role is Role.SENSOR
                if is_sensor or signal.is_input and self._instants[environment.presence[name]] >> n & 1:
                    value = self.value(signal.type, environment.values[name], n) if signal.type else True
                    if not is_sensor or readings.get(name) != value:
                        inputs[name] = readings[name] = value
            for launch in program.launches:
                if (name := launch.signal.name) in inputs:
                    returned = zip(launch.task.references, environment.results[name], strict=True)
                    results[name] = tuple([self.value(type_, word, n) for type_, word in returned])
            steps.append(Stimulus(inputs, results))
        return steps

    def value(self, type_: Type, word: Word, instant: int) -> Any:
        if type_.element:
            width = len(word) // type_.length
            return tuple([self.value(type_.element, word[n : n + width], instant) for n in range(0, len(word), width)])
        number = sum([(self._instants[bit] >> instant & 1) << n for n, bit in enumerate(word)])
        if is_exact(type_):
            return type_.wrap(number) if type_.is_whole else bool(number)
        if type_.is_real:
            return to_single(self._guess(number)) if type_.kind is Kind.FLOAT else self._guess(number)
        if type_.kind is Kind.STRING and number in self._texts:
            return self._texts[number]
        text = str(number)
        while type_.kind is Kind.STRING and text in self._texts.values():
            text += "_"
        return text
