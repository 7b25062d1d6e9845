"""Expressions and actions as C. Every expression is written so that it needs no parentheses as an operand."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from esterel.backends.c.arithmetic import Arithmetic, carrier, narrowed
from esterel.backends.c.frame import Frame
from esterel.backends.c.host import Host, is_passed_as_pointer, literal, passed_width, value_type, whole_literal
from esterel.backends.c.lookup import as_table
from esterel.backends.c.ordering import in_order, shallow
from esterel.backends.c.support import call
from esterel.ir.grc.actions import Cell, Effect, Invoke, Store, cell_of, operands, read
from esterel.ir.kernel.data import (
    Apply,
    Expression,
    Failure,
    HostCall,
    HostConstant,
    Literal,
    Read,
    Signal,
    Value,
    subexpressions,
)
from esterel.ir.operators import Fault, Op
from esterel.ir.types import BOOLEAN, INTEGER, STRING, Kind, Type

_COMPARISONS = {Op.EQ: "==", Op.NE: "!=", Op.LT: "<", Op.LE: "<=", Op.GT: ">", Op.GE: ">="}
_CONNECTIVES = {Op.AND: " && ", Op.OR: " || "}


class Data:
    """Booleans are 0 or 1, whatever the host gives. An index has a `+`, or compilers warn of one of type `char`."""

    def __init__(
        self, frame: Frame, host: Host, port: Callable[[Signal], str], literals: Callable[[Literal], str] = literal
    ) -> None:
        self.frame = frame
        self.host = host
        self.port = port  # what `Value` reads
        self._literal = literals
        self._arithmetic = Arithmetic(frame, self._text)
        self._saved: dict[Cell, str] = {}  # what is computed ahead, and where each is kept
        self._index = frame.names.private("i")

    def expression(self, e: Expression) -> str:
        calls, (rest,) = self._calls_first([e])
        return f"({', '.join([*calls, self._text(rest)])})" if calls else self._text(rest)

    def _calls_first(self, expressions: Sequence[Expression]) -> tuple[list[str], Sequence[Expression]]:
        """Assignments that make the host calls in the right order, and what is then left of the expressions."""
        calls = []

        def save(e: Apply | HostCall) -> Expression:
            text, cell = self._text(e), Cell("result", e.type, e.place)
            if e.type == STRING:  # the host may use its buffer again
                text = self._string_copy(text)
            declare = self.frame.kept if e.type.kind is Kind.ABSTRACT else self.frame.temporary
            self._saved[cell] = declare(value_type(e.type), "result")
            calls.append(f"{self._saved[cell]} = {text}")
            return read(cell)

        return calls, [shallow(e, save) for e in in_order(expressions, save)]

    def _string_copy(self, string: str) -> str:
        return call("keep_text", self.frame.kept("char", "text", "[STRLEN]"), string, "STRLEN")

    def _text(self, e: Expression) -> str:
        match e:
            case Read():
                cell = cell_of(e)
                if cell in self._saved:
                    return self._saved[cell]
                return self._admitted(e, self.frame.cell(cell)) if cell in self.frame.shared else self.frame.cell(cell)
            case Literal():
                return self._literal(e)
            case Apply():
                return self._apply(e)
            case HostCall():
                text = f"{self.host.function(e.function)}({', '.join(self._arguments(e.operands))})"
                return self._admitted(e, _declared_as(e.type, text))
            case HostConstant():
                return self._admitted(e, _declared_as(e.type, self.host.constant(e.constant)))
        assert isinstance(e, Value)
        return self._admitted(e, self.port(e.signal))

    def _admitted(self, e: Read | HostCall | HostConstant | Value, text: str) -> str:
        """The host may give anything that its C type holds, whereas indices rely on the declared range."""
        if not _is_narrower_than_c(e.type):
            return _from_host(e.type, text)
        failure = Failure(Fault.RANGE, e.constant.place if isinstance(e, HostConstant) else e.place)
        return narrowed(
            e.type, e.type.low, e.type.high, text, self.frame.reporting(failure if self.frame.checks else None)
        )

    def _arguments(self, arguments: Iterable[Expression]) -> list[str]:
        """Whole numbers are cast, since the function may have no prototype."""
        texts = []
        for e in arguments:
            if isinstance(e, Read) and e.type.kind is Kind.ARRAY:
                self.frame.shared.add(cell_of(e))
            texts.append(f"({value_type(e.type)})" * (e.type == INTEGER) + self._text(e))
        return texts

    def _apply(self, e: Apply) -> str:
        first, last = e.operands[0], e.operands[-1]
        if e.op in _COMPARISONS:
            return self._comparison(e.op, first, last)
        if e.op in _CONNECTIVES:
            parts = [self.expression(last)]
            while isinstance(first, Apply) and first.op is e.op:
                parts.append(self.expression(first.operands[1]))
                first = first.operands[0]
            return f"({_CONNECTIVES[e.op].join([self.expression(first), *reversed(parts)])})"
        if e.op not in (Op.CHOOSE, Op.INDEX, Op.REQUIRE) and e.type.is_whole:
            return self._arithmetic.result(e)
        if e.op is Op.CHOOSE and (table := as_table(e)):
            return self._looked_up(e.type, *table)
        text = self.expression if e.op is Op.CHOOSE else self._text
        texts = [text(operand) for operand in e.operands]
        match e.op:
            case Op.NOT:
                return f"(!{texts[0]})"
            case Op.CHOOSE:
                cast = f"({carrier(e.type)})" if e.type.is_whole else ""
                return f"({texts[0]} ? {cast}{texts[1]} : {cast}{texts[2]})"
            case Op.INDEX:
                index = texts[1]
                if e.failure:
                    index = call("defined_index", texts[2], index, self.frame.reporting(e.failure))
                return _from_host(e.type, f"{texts[0]}[+{index}]")
            case Op.REQUIRE:
                defined = call("all_defined", texts[0], str(first.type.length)) if first.type.element else texts[0]
                return f"({defined} ? (void)0 : {call('fail', self.frame.reporting(e.failure))}, {texts[1]})"
            case Op.FIT:
                return call("fit", texts[0], "STRLEN", self.frame.reporting(e.failure))
        operation = f"-{texts[0]}" if e.op is Op.NEG else f" {e.op.value} ".join(texts)
        return f"({e.type.name})({operation})"

    def _looked_up(self, type_: Type, index: Expression, entries: list[Literal]) -> str:
        stored = "unsigned char" if type_ == BOOLEAN else value_type(type_)
        table = self.frame.table(stored, [literal(entry) for entry in entries])
        offset = f" - {whole_literal(index.type.low)}" if index.type.low else ""
        return f"{table}[+{self.expression(index)}{offset}]"

    def _comparison(self, op: Op, left: Expression, right: Expression) -> str:
        a, b, type_ = self._text(left), self._text(right), left.type
        if type_ == STRING:
            return f"({'!' * (op is Op.NE)}{call('same_text', a, b)})"
        if type_.kind is Kind.ABSTRACT:
            return f"(({self.host.comparison(type_, op is Op.EQ)}({a}, {b})) != 0)"
        cast = f"({carrier(type_, right.type)})" if type_.is_whole and not type_ == right.type == INTEGER else ""
        return f"({cast}{a} {_COMPARISONS[op]} {cast}{b})"

    def effects(self, effects: Iterable[Effect]) -> str:
        return " ".join([self._effect(effect) for effect in effects])

    def _effect(self, effect: Effect) -> str:
        calls, rest = self._calls_first(operands(effect))
        if isinstance(effect, Store):
            statement = self._store(effect.cell, rest[-1], rest[0] if effect.index else None)
        elif isinstance(effect, Invoke):
            statement = self._invoke(effect, rest)
        else:
            report = call("fail", self.frame.reporting(effect.failure))
            statement = f"if (!{self._text(rest[0])}) {{ {report}; }}"
        return "; ".join([*calls, statement])

    def _invoke(self, invoke: Invoke, arguments: Sequence[Expression]) -> str:
        """A string is a value even if it is also a reference, and each reference is brought back into its type."""
        passed = list(map(self.address, invoke.references))
        for argument, text in zip(arguments, self._arguments(arguments), strict=True):
            cells = (cell_of(e) for e in subexpressions(argument) if isinstance(e, Read))
            aliased = argument.type == STRING and any(cell in invoke.references for cell in cells)
            passed.append(self._string_copy(text) if aliased else text)
        loose = [cell for cell in invoke.references if cell.type == BOOLEAN or _is_narrower_than_c(cell.type)]
        statement = f"{self.host.procedure(invoke.procedure)}({', '.join(passed)});"
        return " ".join([statement, *(self._store(cell, read(cell), None) for cell in loose)])

    def address(self, cell: Cell) -> str:
        self.frame.shared.add(cell)
        return "&" * (not is_passed_as_pointer(cell.type)) + self.frame.cell(cell)

    def _store(self, cell: Cell, value: Expression, index: Expression | None) -> str:
        type_, target = cell.type, self.frame.cell(cell)
        if not type_.element:
            return self.copy(type_, target, self._text(value))
        if index:
            return self.copy(type_.element, f"{target}[+{self._text(index)}]", self._text(value))
        if isinstance(value, Apply) and value.op is Op.FILL:
            first = self.copy(type_.element, f"{target}[0]", self._text(value.operands[0]))
            return f"{first} {self._for_each(type_.element, target, 1, type_.length, f'{target}[0]')}"
        check = ""
        if isinstance(value, Apply):  # all of it must be defined
            check, value = f"(void){self._text(value)}; ", value.operands[1]
        source = _from_host(type_.element, f"{self._text(value)}[{self._index}]")
        return check + self._for_each(type_.element, target, 0, type_.length, source)

    def _for_each(self, element: Type, target: str, start: int, end: int, source: str) -> str:
        i = self._index
        return f"for (long {i} = {start}; {i} < {end}; {i}++) {{ {self.copy(element, f'{target}[{i}]', source)} }}"

    def copy(self, type_: Type, target: str, source: str) -> str:
        """The statement that assigns one value."""
        if type_ == STRING:
            return call("copy_text", target, source, "STRLEN") + ";"
        if type_.kind is Kind.ABSTRACT:
            return f"{self.host.assignment(type_)}(&{target}, {source});"
        return f"{target} = {f'({value_type(type_)})' * (type_.kind in (Kind.SIZED, Kind.BITS))}{source};"


def _declared_as(type_: Type, text: str) -> str:
    """A macro has whatever type its text has: `#define Half 1` is no float. It may also lack parentheses."""
    text = f"({text})"
    return f"({value_type(type_)}){text}" if type_.is_whole or type_.is_real else text


def _is_narrower_than_c(type_: Type) -> bool:
    return type_.kind in (Kind.SIZED, Kind.BITS) and type_.high - type_.low < (1 << passed_width(type_)) - 1


def _from_host(type_: Type, text: str) -> str:
    return f"({text} != 0)" if type_ == BOOLEAN else text
