"""Reads a circuit's text back. `ir/circuit/printer.py` has the format.

The program keeps its interface but has no body, and registers lose their stops.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from enum import Enum
from math import prod
from typing import TypeVar

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir import types as t
from esterel.ir.circuit.checker import violations
from esterel.ir.circuit.netlist import After, Circuit, Gate, Input, Node, Origin, Register, Step, Wire, Zero
from esterel.ir.grc.actions import Action, Cell, Effect, Invoke, Lifetime, Require, Store
from esterel.ir.grc.graph import TaskSite
from esterel.ir.grc.selection import Region
from esterel.ir.kernel import data as d
from esterel.ir.kernel import terms as k
from esterel.ir.operators import Fault, Op
from esterel.ir.types import BOOLEAN, DOUBLE, FLOAT, INTEGER, MAX_WIDTH, STRING, Kind, Type
from esterel.source import MAX_CODE, MAX_STRUCT_BITS, MAX_VECTOR_BITS, Instance, Place, Source
from esterel.support.recursion import deep_recursion

T = TypeVar("T")
E = TypeVar("E", bound=Enum)

Word = str | list["Word"]

MAX_NESTING = 20_000  # of lists; the recursion over them must stay within `deep_recursion`
MAX_LENGTH = 1 << 24  # of an array

_WORD = re.compile(r'[()]|"(?:[^"\\]|\\.)*+"|[^\s()"]+|"')


@deep_recursion
def parse_circuit(source: Source, raw: bool = False) -> Circuit:
    """Raises ProgramError unless the text is a valid circuit, and a levelised one unless it is `raw`."""
    reader = _Reader(Place(source, 0, 0))
    start = 0
    try:
        for line in source.text.split("\n"):
            reader.here = Place(source, start, start + len(line))
            start += len(line) + 1
            if not line.lstrip().startswith("%") and (words := _split(line)):
                reader.read(words)
        circuit = reader.circuit()
    except _Malformed as problem:
        raise ProgramError(Diagnostic("syntax", str(problem), reader.here)) from None
    for index, violation in violations(circuit, raw):
        raise ProgramError(Diagnostic("circuit", violation, reader.lines[index]))
    return circuit


class _Malformed(Exception):
    """Something is wrong on the line being read."""


class _AbsentSource(Source):
    """A source of which only positions are known. An offset holds the line above the column."""

    COLUMN_BITS = 32

    def position(self, offset: int) -> tuple[int, int]:
        return divmod(offset, 1 << self.COLUMN_BITS)

    def line(self, number: int) -> str:
        return ""


class _Reader:
    """Holds what has been declared so far. `here` is the line being read."""

    def __init__(self, here: Place) -> None:
        self.here = here
        self._types = {type_.name: type_ for type_ in (BOOLEAN, INTEGER, FLOAT, DOUBLE, STRING)}
        self._constants: dict[str, d.Constant] = {}
        self._functions: dict[str, d.Function] = {}
        self._procedures: dict[str, d.Procedure] = {}
        self._signals: dict[str, d.Signal] = {}
        self._cells: dict[str, Cell] = {}
        self._origins: dict[str, tuple[Source, Instance | None]] = {}
        self.lines = [here]  # of each node
        self._module: tuple[str, Place] | None = None
        self._is_past_head = False
        self._widest = 0
        self._string_capacity = t.STRING_CAPACITY
        self._tasks: dict[str, d.Procedure] = {}
        self._exclusions: list[k.Exclusion] = []
        self._implications: list[k.Implication] = []
        self._domains: dict[str, Region] = {}
        self._nodes: list[Node] = [Zero(None)]
        self._outputs: dict[d.Signal, Wire] = {}
        self._values: dict[d.Signal, Cell] = {}
        self._frozen: dict[Region, Wire] = {}
        self._sites: dict[TaskSite, Wire] = {}
        self._alive: Wire | None = None

    def circuit(self) -> Circuit:
        if not self._module:
            raise _Malformed("there is no `module` line")
        name, place = self._module
        program = k.Program(
            name,
            place,
            tuple(self._signals.values()),
            k.Nothing(place),
            tuple(self._exclusions),
            tuple(self._implications),
            tuple([type_ for type_ in self._types.values() if type_.kind is Kind.ABSTRACT]),
            tuple(self._constants.values()),
            tuple(self._functions.values()),
            tuple(self._procedures.values()),
            tuple(self._tasks.values()),
            tuple([site.launch for site in self._sites]),
            integer=self._types["integer"],
            string_capacity=self._string_capacity,
            named_types=tuple(type_ for type_ in self._types.values() if type_.enumerators or type_.fields),
            widest_vector=self._widest if self._widest > MAX_WIDTH else 0,
        )
        cells = list(self._cells.values())
        return Circuit(program, self._nodes, self._outputs, self._values, cells, self._frozen, self._sites, self._alive)

    def read(self, words: list[Word]) -> None:
        match words:
            case [name, "=", *definition]:
                if name != f"n{len(self._nodes)}":
                    raise _expected(f"n{len(self._nodes)}", name)
                end = definition.index(";") if ";" in definition else len(definition)
                self._nodes.append(self._node(definition[:end], self._label(definition[end:])))
                self.lines.append(self.here)
            case ["emit" | "freeze" | "exec" | "alive", *_]:
                self._observe(words)
            case ["input" | "output" | "inputoutput" | "return" | "sensor" as role, name, *channel]:
                signal = self._signal(_text(name), _member(d.Role, role, "a role"), channel)
                _declare(self._signals, signal.name, signal)
            case _:
                self._declare(words)
        self._is_past_head |= words[0] != "origin"

    def _declare(self, words: list[Word]) -> None:
        match words:
            case ["origin", name, file, *run]:
                self._add_origin(_text(name), _text(file), run)
            case ["module", name, place, *settings] if not self._module:
                self._module = _text(name), self._place(place)
                self.lines[0] = self.here
                self._configure(settings)
            case ["type", name]:
                _declare(self._types, _text(name), t.abstract(_text(name)))
            case ["enum" | "struct" as keyword, name, *parts] if parts:
                _declare(self._types, _text(name), self._named_type(keyword, _text(name), parts))
            case ["constant", name, type_]:
                _declare(self._constants, _text(name), d.Constant(_text(name), self._type(type_), self.here))
            case ["function", name, list(parameters), result]:
                function = d.Function(_text(name), self._type_list(parameters), self._type(result), self.here)
                _declare(self._functions, function.name, function)
            case ["procedure" | "task" as keyword, name, list(references), list(parameters), *order]:
                types = self._type_list(references), self._type_list(parameters)
                procedure = d.Procedure(_text(name), *types, self.here, tuple(map(_integer, order)))
                if order and sorted(procedure.order) != list(range(len(references) + len(parameters))):
                    raise _Malformed("the order must name each parameter once")
                _declare(self._tasks if keyword == "task" else self._procedures, procedure.name, procedure)
            case ["exclusion", _, _, *_]:
                self._exclusions.append(k.Exclusion(tuple(map(self._input, words[1:]))))
            case ["implication", premise, conclusion]:
                self._implications.append(k.Implication(self._input(premise), self._input(conclusion)))
            case ["domain", name, place, *within]:
                _declare(self._domains, _text(name), Region(self._place(place), True, self._domain(within)))
            case ["cell", word, type_, lifetime, "hidden" | "named" as kind, place, *rest]:
                key, name = _matched(r"(\$([\w\[\]]*)(?:\.\d+)?)", word, "the name of a cell").groups()
                cell = Cell(name, self._type(type_), self._place(place), None, kind == "hidden")
                if len(rest) > 1 and rest[0] == ":=":
                    cell.initial, rest = self._expression(rest[1]), rest[2:]
                cell.lifetime, cell.domain = _member(Lifetime, lifetime, "a lifetime"), self._domain(rest)
                _declare(self._cells, key, cell)
            case _:
                raise _expected("a complete declaration or a node", words[0])

    def _configure(self, settings: list[Word]) -> None:
        if settings and self._is_past_head:
            raise _Malformed("a `module` line with settings must come before the declarations")
        while settings:
            match settings:
                case ["integer-bits", width, *settings] if _integer(width) in t.INTEGER_WIDTHS:
                    self._types["integer"] = t.integer_type(_integer(width))
                case ["string-capacity", size, *settings] if _integer(size) >= 0:
                    self._string_capacity = _integer(size)
                case _:
                    raise _Malformed("expected `integer-bits 16` or `string-capacity` and a number of bytes")

    def _signal(self, name: str, role: d.Role, channel: list[Word]) -> d.Signal:
        signal = d.Signal(name, role, self._type(channel[0]) if channel else None, self.here)
        match channel[1:]:
            case [["call", function]]:
                signal.combine = _find(self._functions, function, "a declared function")
            case ["+" | "*" | "and" | "or" | "&" | "|" | "^" as op]:
                signal.combine = Op(op)
            case [other, *_]:
                raise _expected("a way to combine values", other)
        if role is d.Role.SENSOR and not signal.type:
            raise _Malformed("a sensor needs a type")
        return signal

    def _input(self, word: Word) -> d.Signal:
        signal = _find(self._signals, word, "a declared input")
        if not signal.is_input:
            raise _expected("an input", word)
        return signal

    def _domain(self, words: list[Word]) -> Region | None:
        match words:
            case ["in", name]:
                return _find(self._domains, name, "a declared domain")
            case [other, *_]:
                raise _expected("`in` and a domain", other)
        return None

    def _label(self, words: list[Word]) -> Origin | None:
        match words:
            case []:
                return None
            case [";", role, *name, place] if len(name) < 2:
                return Origin(_text(role), "".join(map(_text, name)), self._place(place))
        raise _Malformed("expected a role, perhaps a name, and a place after `;`")

    def _node(self, words: list[Word], label: Origin | None) -> Node:
        match words:
            case ["input", name]:
                return Input(label, _find(self._signals, name, "a declared input"))
            case ["register", "0" | "1" as initial, following, *within]:
                return Register(label, initial == "1", _wire(following), self._domain(within))
            case ["step", trigger, *parts]:
                return Step(label, _wire(trigger), self._action(parts, label.place if label else self.here))
            case ["after", step]:
                return After(label, _wire(step))
        return _gate(label, words)

    def _observe(self, words: list[Word]) -> None:
        match words:
            case ["emit", name, wire, *value] if len(value) < 2:
                signal = _find(self._signals, name, "a declared output")
                if signal in self._outputs:
                    raise _Malformed("this output already has a wire")
                self._outputs[signal] = _wire(wire)
                if value:
                    (self._values[signal],) = self._cell_list(value)
            case ["freeze", name, wire]:
                self._frozen[_find(self._domains, name, "a declared domain")] = _wire(wire)
            case ["exec", task, name, wire, [_, _] as flags, list(references), list(arguments)]:
                copies = self._cell_list(references)
                launch = k.Launch(_find(self._tasks, task, "a declared task"), copies, (), self._input(name), self.here)
                started, resumed = self._cell_list(flags)
                self._sites[TaskSite(launch, None, started, resumed, copies, self._cell_list(arguments))] = _wire(wire)
            case ["alive", wire]:
                self._alive = _wire(wire)
            case _:
                raise _Malformed(f"this `{words[0]}` line has the wrong number or kind of parts")

    # Places, types, actions and expressions

    def _add_origin(self, name: str, file: str, run: list[Word]) -> None:
        instance = None
        match run:
            case ["run", module, label, place, *own_name] if len(own_name) < 2:
                instance = Instance(_text(module), _text(label), self._place(place), *map(_text, own_name))
            case [other, *_]:
                raise _expected("`run`, a module, a label and a place", other)
        _declare(self._origins, name, (_AbsentSource(file, ""), instance))

    def _place(self, word: Word) -> Place:
        origin, line, column = _matched(r"@(\w+):(\d{1,9}):(\d{1,9})", word, "a place").groups()
        source, instance = _find(self._origins, origin, "a declared origin")
        offset = int(line) << _AbsentSource.COLUMN_BITS | int(column)
        return Place(source, offset, offset, instance)

    def _type(self, word: Word) -> Type:
        match word:
            case ["array", element, length] if element[:1] != ["array"] and 0 < _integer(length) <= MAX_LENGTH:
                return t.array(self._type(element), _integer(length))
            case ["sized" | "bits" as kind, low, high] if _integer(low) <= _integer(high):
                type_ = Type(Kind(kind), "", _integer(low), _integer(high))
                if type_.width > (limit := MAX_VECTOR_BITS if kind == "bits" else MAX_WIDTH):
                    raise _Malformed(f"a type is wider than the limit of {limit} bits")
                self._widest = max(self._widest, type_.width)
                return type_
        return _find(self._types, word, "a type")

    def _named_type(self, keyword: str, name: str, parts: list[Word]) -> Type:
        codes, fields = [], []
        for part in parts:
            match part:
                case [value, code] if keyword == "enum" and 0 <= _integer(code) < MAX_CODE:
                    codes.append((_text(value), _integer(code)))
                case [field, type_, *sizes] if keyword == "struct" and all(_integer(size) > 0 for size in sizes):
                    fields.append((_text(field), self._type(type_), tuple(map(_integer, sizes))))
                case _:
                    raise _expected("a name and a code" if keyword == "enum" else "a field", part)
        if any(type_.element or not t.KINDS[type_.kind].field for _, type_, _ in fields):
            raise _Malformed("a structure cannot hold that type")
        if sum(prod(sizes) * type_.storage_width for _, type_, sizes in fields) > MAX_STRUCT_BITS:
            raise _Malformed(f"a structure is wider than the limit of {MAX_STRUCT_BITS} bits")
        return t.structure(name, fields) if fields else t.enumeration(name, codes)

    def _type_list(self, words: list[Word]) -> tuple[Type, ...]:
        return tuple(map(self._type, words))

    def _cell_list(self, words: list[Word]) -> tuple[Cell, ...]:
        return tuple(map(self._cell, words))

    def _cell(self, word: Word) -> Cell:
        return _find(self._cells, word, "a declared cell")

    def _action(self, words: list[Word], place: Place) -> Action:
        test = None
        match words:
            case [["test", condition], *words]:
                test = self._expression(condition)
        return Action(place, tuple(map(self._effect, words)), test)

    def _effect(self, word: Word) -> Effect:
        match word:
            case ["store", cell, value]:
                return Store(self._cell(cell), self._expression(value))
            case ["store", cell, index, value]:
                return Store(self._cell(cell), self._expression(value), self._expression(index))
            case ["call", name, list(references), *arguments]:
                procedure = _find(self._procedures, name, "a declared procedure")
                return Invoke(procedure, self._cell_list(references), self._expressions(arguments))
            case ["require", condition, failure]:
                return Require(self._expression(condition), self._failure(failure))
        raise _expected("a complete `store`, `call` or `require`", word)

    def _failure(self, word: Word) -> d.Failure:
        match word:
            case ["else", fault, place, subject]:
                return d.Failure(_member(Fault, fault, "a run-time error"), self._place(place), _text(subject))
        raise _expected("`(else FAULT PLACE SUBJECT)`", word)

    def _expressions(self, words: list[Word]) -> tuple[d.Expression, ...]:
        return tuple([self._expression(word) for word in words])

    def _expression(self, word: Word) -> d.Expression:
        match word:
            case "true" | "false":
                return d.Literal(BOOLEAN, word == "true")
            case str() if word[0] == "$":
                cell = self._cell(word)
                return d.Read(cell.type, cell, self.here)
            case str():
                return d.Literal(STRING, _text(word)) if word[0] == '"' else _number(self._types["integer"], word)
            case ["literal", type_, value]:
                return _number(self._type(type_), value)
            case ["port", name]:
                signal = _find(self._signals, name, "a declared input")
                if not signal.type or signal.role is d.Role.OUTPUT:
                    raise _expected("a valued input or a sensor", name)
                return d.Value(signal.type, signal, self.here)
            case ["constant", name]:
                constant = _find(self._constants, name, "a declared constant")
                return d.HostConstant(constant.type, constant)
            case ["call", name, *operands]:
                function = _find(self._functions, name, "a declared function")
                return d.HostCall(function.result, function, self._expressions(operands), self.here)
            case [op, type_, *operands] if operands:
                failure = self._failure(operands.pop()) if operands[-1][:1] == ["else"] else None
                operator = _member(Op, op, "an operator")
                return d.Apply(self._type(type_), operator, self._expressions(operands), self.here, failure)
        raise _expected("an expression", word)


def _wire(word: Word) -> Wire:
    constant, negated, index = _matched(r"([01])|(!?)n([1-9]\d{0,11})", word, "a wire").groups()
    return int(constant) if constant else 2 * int(index) + len(negated)


def _gate(label: Origin | None, words: list[Word]) -> Gate:
    cubes: list[list[Wire]] = [[]]
    for operator, word in zip(["&", *words[1::2]], [*words[::2], "the end of the line"], strict=False):
        if operator == "|":
            cubes.append([])
        elif operator != "&":
            raise _expected("`&` or `|`", operator)
        cubes[-1].append(_wire(word))
    return Gate(label, tuple(map(tuple, cubes)))


def _number(type_: Type, word: Word) -> d.Literal:
    if type_.is_real:
        return d.Literal(type_, float(_matched(r"-?(\d+(\.\d+)?(e[-+]?\d+)?|inf|nan)", word, "a number")[0]))
    if not type_.is_whole or not type_.low <= _integer(word) <= type_.high:
        raise _expected(f"a literal of type {type_}", word)
    return d.Literal(type_, _integer(word))


# The words and bracketed lists that a line is made of


def _split(line: str) -> list[Word]:
    open_lists: list[list[Word]] = [[]]
    for match in _WORD.finditer(line):
        word = match[0]
        if word == '"':
            raise _Malformed("a string is not closed")
        if word == ")":
            if len(open_lists) == 1:
                raise _Malformed("a `)` closes nothing")
            inner = open_lists.pop()
            open_lists[-1].append(inner)
        elif word != "(":
            open_lists[-1].append(word)
        elif len(open_lists) < MAX_NESTING:
            open_lists.append([])
        else:
            raise _Malformed(f"lists nest deeper than the limit of {MAX_NESTING:,}")
    if len(open_lists) > 1:
        raise _Malformed("a `(` is not closed")
    return open_lists[0]


def _expected(what: str, found: Word) -> _Malformed:
    return _Malformed(f"expected {what}, not {ascii(found[:40]) if isinstance(found, str) else 'this list'}")


def _matched(pattern: str, word: Word, what: str) -> re.Match[str]:
    match = re.fullmatch(pattern, word, re.ASCII) if isinstance(word, str) else None
    if not match:
        raise _expected(what, word)
    return match


def _text(word: Word) -> str:
    """A name, bare or quoted."""
    found = _matched(r'(?s)".*|[A-Za-z][\w.\[\]]*', word, "a name")[0]
    try:
        return str(json.loads(found)) if found[0] == '"' else found
    except ValueError:
        raise _expected("a string with valid escapes", word) from None


def _integer(word: Word) -> int:
    return int(_matched(r"-?\d{1,2500}", word, "an integer")[0])


def _member(kind: type[E], word: Word, what: str) -> E:
    return _find({item.value: item for item in kind}, word, what)


def _find(table: Mapping[str, T], word: Word, what: str) -> T:
    name = _text(word) if word[:1] == '"' else word
    if not isinstance(name, str) or name not in table:
        raise _expected(what, word)
    return table[name]


def _declare(table: dict[str, T], name: str, item: T) -> None:
    if name in table:
        raise _Malformed(f"{name[:40]!a} is declared twice")
    table[name] = item
