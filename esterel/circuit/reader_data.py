"""Reads the places, types, expressions and actions of a circuit's text."""

from __future__ import annotations

from esterel.circuit.words import Elsewhere, Malformed, Word, declare, expected, find, integer, matched, member, text
from esterel.ir.grc.actions import Action, Cell, Effect, Invoke, Require, Store
from esterel.ir.kernel import data as d
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, DOUBLE, FLOAT, INTEGER, MAX_WIDTH, STRING, Kind, Type, array
from esterel.source import Instance, Place, Source

MAX_LENGTH = 1 << 24


class DataReader:
    """Holds what has been declared so far. `here` is the line being read."""

    def __init__(self, here: Place) -> None:
        self.here = here
        self.types = {type_.name: type_ for type_ in (BOOLEAN, INTEGER, FLOAT, DOUBLE, STRING)}
        self.constants: dict[str, d.Constant] = {}
        self.functions: dict[str, d.Function] = {}
        self.procedures: dict[str, d.Procedure] = {}
        self.signals: dict[str, d.Signal] = {}
        self.cells: dict[str, Cell] = {}
        self._origins: dict[str, tuple[Source, Instance | None]] = {}

    def add_origin(self, name: str, file: str, run: list[Word]) -> None:
        instance = None
        match run:
            case ["run", module, label, place]:
                instance = Instance(text(module), text(label), self.place(place))
            case [other, *_]:
                raise expected("`run`, a module, a label and a place", other)
        declare(self._origins, name, (Elsewhere(file, ""), instance))

    def place(self, word: Word) -> Place:
        origin, line, column = matched(r"@(\w+):(\d{1,9}):(\d{1,9})", word, "a place").groups()
        source, instance = find(self._origins, origin, "a declared origin")
        offset = int(line) << Elsewhere.COLUMN_BITS | int(column)
        return Place(source, offset, offset, instance)

    def type(self, word: Word) -> Type:
        match word:
            case ["array", element, length] if element[:1] != ["array"] and 0 < integer(length) <= MAX_LENGTH:
                return array(self.type(element), integer(length))
            case ["sized" | "bits" as kind, low, high] if integer(low) <= integer(high):
                type_ = Type(Kind(kind), "", integer(low), integer(high))
                if type_.width > MAX_WIDTH:
                    raise Malformed(f"a type is wider than the limit of {MAX_WIDTH} bits")
                return type_
        return find(self.types, word, "a type")

    def type_list(self, words: list[Word]) -> tuple[Type, ...]:
        return tuple(map(self.type, words))

    def cell_list(self, words: list[Word]) -> tuple[Cell, ...]:
        return tuple(map(self._cell, words))

    def _cell(self, word: Word) -> Cell:
        return find(self.cells, word, "a declared cell")

    def action(self, words: list[Word], place: Place) -> Action:
        test = None
        match words:
            case [["test", condition], *words]:
                test = self.expression(condition)
        return Action(place, tuple(map(self._effect, words)), test)

    def _effect(self, word: Word) -> Effect:
        match word:
            case ["store", cell, value]:
                return Store(self._cell(cell), self.expression(value))
            case ["store", cell, index, value]:
                return Store(self._cell(cell), self.expression(value), self.expression(index))
            case ["call", name, list(references), *arguments]:
                procedure = find(self.procedures, name, "a declared procedure")
                return Invoke(procedure, self.cell_list(references), self._expressions(arguments))
            case ["require", condition, failure]:
                return Require(self.expression(condition), self._failure(failure))
        raise expected("a complete `store`, `call` or `require`", word)

    def _failure(self, word: Word) -> d.Failure:
        match word:
            case ["else", fault, place, subject]:
                return d.Failure(member(d.Fault, fault, "a run-time error"), self.place(place), text(subject))
        raise expected("`(else FAULT PLACE SUBJECT)`", word)

    def _expressions(self, words: list[Word]) -> tuple[d.Expression, ...]:
        return tuple([self.expression(word) for word in words])

    def expression(self, word: Word) -> d.Expression:
        match word:
            case "true" | "false":
                return d.Literal(BOOLEAN, word == "true")
            case str() if word[0] == "$":
                cell = self._cell(word)
                return d.Read(cell.type, cell, self.here)
            case str():
                return d.Literal(STRING, text(word)) if word[0] == '"' else _number(INTEGER, word)
            case ["literal", type_, value]:
                return _number(self.type(type_), value)
            case ["port", name]:
                signal = find(self.signals, name, "a declared input")
                if not signal.type or signal.role is d.Role.OUTPUT:
                    raise expected("a valued input or a sensor", name)
                return d.Value(signal.type, signal, self.here)
            case ["constant", name]:
                constant = find(self.constants, name, "a declared constant")
                return d.HostConstant(constant.type, constant)
            case ["call", name, *operands]:
                function = find(self.functions, name, "a declared function")
                return d.HostCall(function.result, function, self._expressions(operands), self.here)
            case [op, type_, *operands] if operands:
                failure = self._failure(operands.pop()) if operands[-1][:1] == ["else"] else None
                operator = member(Op, op, "an operator")
                return d.Apply(self.type(type_), operator, self._expressions(operands), self.here, failure)
        raise expected("an expression", word)


def _number(type_: Type, word: Word) -> d.Literal:
    if type_.is_real:
        return d.Literal(type_, float(matched(r"-?(\d+(\.\d+)?(e[-+]?\d+)?|inf|nan)", word, "a number")[0]))
    if not type_.is_whole or not type_.low <= integer(word) <= type_.high:
        raise expected(f"a literal of type {type_}", word)
    return d.Literal(type_, integer(word))
