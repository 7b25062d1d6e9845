"""Expressions and actions as C. Every expression is written so that it needs no parentheses as an operand.

Whole numbers are computed in an unsigned type, where C defines overflow, and then converted to the result's type.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import assert_never

from esterel.backends.c.aggregates import AggregatePrinter, field_of, is_on_words, needs_admission
from esterel.backends.c.frame import Frame
from esterel.backends.c.host import (
    HostDeclarations,
    field_type,
    is_passed_as_pointer,
    literal,
    passed_range,
    quoted,
    value_type,
    whole_literal,
)
from esterel.files import encode
from esterel.ir.grc.actions import Cell, Effect, Invoke, Require, Store, cell_of, operands, read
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
from esterel.ir.operators import OPERATORS, Fault, Notation, Op
from esterel.ir.types import BOOLEAN, STRING, Kind, StructField, Type, of_width, sized
from esterel.passes.expressions import as_table, with_limited_depth, with_ordered_calls

# The operators that C has too. `DataPrinter._apply` says how each operator is printed.
_SIGNS = {
    Op.AND: "&&", Op.OR: "||",
    Op.EQ: "==", Op.NE: "!=", Op.LT: "<", Op.LE: "<=", Op.GT: ">", Op.GE: ">=",
    Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.DIV: "/", Op.MOD: "%",
    Op.BIT_AND: "&", Op.BIT_OR: "|", Op.BIT_XOR: "^",
}  # fmt: skip

_RING = (Op.ADD, Op.SUB, Op.MUL, Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR)  # low bits of results follow from low bits

_INT32 = of_width(32, True)
_UNSIGNED_64 = "unsigned long long"
_CARRIERS = {  # and the values that each is sure to hold
    "int": of_width(16, True),
    "unsigned": of_width(16, False),
    "esterel_int32": _INT32,
    "esterel_word": of_width(32, False),
    "long long": of_width(64, True),
}
_DIVISION_SUFFIXES = {
    "esterel_integer": "",
    "int": "_32",
    "unsigned": "_32",
    "esterel_int32": "_32",
    "long long": "_long",
}


def _carrier(*types: Type) -> str:
    """The C type in which values of all these types are compared and divided."""
    if all(type_.kind is Kind.INTEGER for type_ in types):
        return "esterel_integer"
    return next((name for name, range_ in _CARRIERS.items() if all(map(range_.holds, types))), _UNSIGNED_64)


def _modular(type_: Type) -> str:
    """The unsigned C type in which a result of this type is computed."""
    if type_.kind is Kind.INTEGER:
        return "esterel_unsigned"
    return "unsigned" if type_.width <= 16 else "esterel_word" if type_.width <= 32 else _UNSIGNED_64


def _cast(c_type: str, e: Expression, text: str) -> str:
    """For an operand. C converts a small literal to the type of the other operand by itself."""
    return text if isinstance(e, Literal) and 0 <= int(e.value) <= _CARRIERS["int"].high else f"({c_type}){text}"


def _wrapped(type_: Type, bits: str) -> str:
    """The number whose low bits are those of the unsigned expression `bits`."""
    if type_.width not in (32, 64):
        mask, sign = (1 << type_.width) - 1, 1 << type_.width - 1
        bits = f"(({bits}) & {mask:#x}u)"
        if type_.signed:
            bits = f"({bits} ^ {sign:#x}u) - {sign:#x}u"  # copies the sign to the higher bits
    return f"({_carrier(type_)})({bits})"


class DataPrinter:
    """Booleans are 0 or 1, whatever the host gives. An index has a `+`, or compilers warn of one of type `char`."""

    def __init__(self, frame: Frame, host: HostDeclarations, port: Callable[[Signal], str]) -> None:
        self._frame = frame
        self._host = host
        self._port = port  # what `Value` reads
        self._saved: dict[Cell, str] = {}  # what is computed ahead, and how each is read
        self._widened: dict[Expression, bool] = {}
        self._aggregates = AggregatePrinter(frame)
        self._index = frame.names.prefix + "i"

    # Expressions

    def expression(self, e: Expression) -> str:
        calls, (rest,) = self._calls_first([e])
        return f"({', '.join([*calls, self._text(rest)])})" if calls else self._text(rest)

    def condition(self, test: Expression, holds: bool = True) -> str:
        """What stands between the parentheses of an `if` that is taken if the test `holds`."""
        while isinstance(test, Apply) and test.op is Op.NOT:
            test, holds = test.operands[0], not holds
        text = self.expression(test)
        is_enclosed = isinstance(test, Apply) and test.op in _SIGNS
        return f"!{text}" if not holds else text[1:-1] if is_enclosed else text

    def _calls_first(self, expressions: Sequence[Expression]) -> tuple[list[str], Sequence[Expression]]:
        """Assignments that make the host calls in the right order, and what is then left of the expressions."""
        frame, calls = self._frame, []

        def save(e: Apply | HostCall) -> Expression:
            type_ = self._computed_type(e)
            text, cell = self._text(e), Cell("result", type_, e.place)
            declare = frame.kept if type_.kind is Kind.ABSTRACT or type_.is_aggregate else frame.temporary
            result = self._saved[cell] = declare(value_type(type_), "result")
            calls.append(f"{result} = {self._string_copy(text) if type_ == STRING else text}")
            if type_ == STRING and frame.checks:
                digest, failure = frame.temporary("esterel_word", "digest"), Failure(Fault.STRING_LENGTH, e.place)
                calls.append(f"{digest} = {frame.call('digest', result)}")
                self._saved[cell] = frame.call("unchanged", result, digest, frame.reporting(failure))
            return read(cell)

        return calls, [with_limited_depth(e, save) for e in with_ordered_calls(expressions, save)]

    def _string_copy(self, string: str) -> str:
        """For a string that may change before it is used: the host may use its buffer again."""
        return self._frame.call("keep_text", self._frame.kept("char", "text", "[STRLEN]"), string, "STRLEN")

    def _text(self, e: Expression) -> str:
        match e:
            case Read():
                cell = cell_of(e)
                self._frame.read.add(cell)
                if cell in self._saved:
                    return self._saved[cell]
                return (
                    self._admitted(e, self._frame.cell(cell)) if cell in self._frame.shared else self._frame.cell(cell)
                )
            case Literal():
                return self._aggregates.literal(e.type, int(e.value)) if e.type.is_aggregate else literal(e)
            case Apply():
                return self._apply(e)
            case HostCall():
                text = f"{self._host.function(e.function)}({', '.join(self._arguments(e.operands))})"
                return self._admitted(e, _declared_as(e.type, text))
            case HostConstant():
                return self._admitted(e, _declared_as(e.type, self._host.constant(e.constant)))
            case Value():
                return self._admitted(e, self._port(e.signal))
            case _:
                assert_never(e)

    def _admitted(self, e: Read | HostCall | HostConstant | Value, text: str, part: Type | None = None) -> str:
        """The host may give anything that its C type holds, whereas indices rely on the declared range."""
        type_ = part or e.type
        if not needs_admission(type_):
            return _from_host(type_, text)
        failure = Failure(Fault.RANGE, e.constant.place if isinstance(e, HostConstant) else e.place)
        reporting = self._frame.reporting(failure if self._frame.checks else None)
        if type_.kind is Kind.INTEGER:
            return self._frame.call("narrow_16", text, reporting)
        if type_.enumerators or type_.is_aggregate:
            return self._aggregates.admitted(type_, text, reporting)
        return self._narrowed(type_, passed_range(type_), text, reporting)

    def _arguments(self, arguments: Iterable[Expression]) -> list[str]:
        """Whole numbers are cast, since the function may have no prototype."""
        texts = []
        for e in arguments:
            if isinstance(e, Read) and e.type.kind is Kind.ARRAY:
                self._frame.shared.add(cell_of(e))
            is_exact = isinstance(e, (HostCall, HostConstant)) or isinstance(e, Read) and e.variable.type == e.type
            texts.append("(integer)" * (e.type.kind is Kind.INTEGER and not is_exact) + self._text(e))
        return texts

    def _apply(self, e: Apply) -> str:
        op, first, last, frame = e.op, e.operands[0], e.operands[-1], self._frame
        if is_on_words(e):
            text = self._aggregates.bitwise(op, e.type, [(each.type, self._text(each)) for each in e.operands])
            return self._modulo_width(e, text) if e.type.is_word else text
        match op:
            case Op.NOT:
                return f"(!{self._text(first)})"
            case Op.AND | Op.OR:
                return self._connective(e)
            case Op.CHOOSE:
                return self._choice(e)
            case Op.EQ | Op.NE | Op.LT | Op.LE | Op.GT | Op.GE:
                return self._comparison(op, first, last)
            case Op.NEG if e.type.is_real:
                return f"({e.type.name})(-{self._text(first)})"
            case Op.MUL if e.type.is_real:
                return frame.call(f"multiply_{e.type.name}", self._text(first), self._text(last))
            case Op.ADD | Op.SUB | Op.DIV if e.type.is_real:
                return f"({e.type.name})({self._text(first)} {_SIGNS[op]} {self._text(last)})"
            case Op.ADD | Op.SUB | Op.MUL | Op.BIT_AND | Op.BIT_OR | Op.BIT_XOR:
                return _wrapped(self._computed_type(e), self._ring(e))
            case Op.NEG:
                return self._modulo_width(e, self._text(first), "0u - ")
            case Op.BIT_NOT:
                return self._modulo_width(e, self._text(first), "~")
            case Op.WRAP if isinstance(first, Apply) and first.op in _RING and self._has_the_low_bits(first, e):
                return _wrapped(e.type, self._ring(first))
            case Op.WRAP:
                return self._modulo_width(e, self._text(first))
            case Op.DIV | Op.MOD:
                return self._division(e)
            case Op.SHIFT_LEFT:
                return self._shift_left(e)
            case Op.SHIFT_RIGHT if not first.type.signed and last.type.high < first.type.width:
                return self._modulo_width(e, f"(({_modular(first.type)}){self._text(first)} >> {self._text(last)})")
            case Op.SHIFT_RIGHT:
                function = "shift_right" if first.type.signed else "shift_right_unsigned"
                return self._modulo_width(e, frame.call(function, self._text(first), self._text(last)))
            case Op.SATURATE | Op.NARROW:
                return f"({_carrier(e.type)}){self._restricted(e)}"
            case Op.INDEX:
                array, index = self._text(first), self._text(e.operands[1])
                if e.failure:
                    index = frame.call("defined_index", self._text(last), index, frame.reporting(e.failure))
                return _from_host(e.type, f"{array}[+{index}]")
            case Op.REQUIRE:
                defined = self._text(first)
                if first.type.element:
                    defined = frame.call("all_defined", defined, str(first.type.length))
                return f"({defined} ? (void)0 : {frame.call('fail', frame.reporting(e.failure))}, {self._text(last)})"
            case Op.FIT:
                return frame.call("fit", self._text(first), "STRLEN", frame.reporting(e.failure))
            case Op.FIELD:
                return self._field(e)
            case Op.WITH_FIELD:
                index, value = self._text(e.operands[2]), self._as_field(field_of(e), last)
                return self._aggregates.with_field(e.type, field_of(e), self._text(first), index, value)
            case Op.FILL | Op.REINTERPRET:
                raise AssertionError("a filled array is only ever stored, and only the dataflow reinterprets")
            case _:
                assert_never(op)

    def _field(self, e: Apply) -> str:
        """Of a variable that the host shares, only this field is checked."""
        whole, member = e.operands[0], self._aggregates.member(field_of(e), self._text(e.operands[2]))
        if isinstance(whole, Read) and (cell := cell_of(whole)) in self._frame.shared and cell not in self._saved:
            return self._admitted(whole, self._frame.cell(cell) + member, e.type)
        return self._text(whole) + member

    def _as_field(self, field: StructField, value: Expression) -> str:
        text = self._text(value)
        return f"({field_type(field.type)}){text}" if field.type.is_word or field.type == BOOLEAN else text

    def _connective(self, e: Apply) -> str:
        """A chain such as `a && b && c` stays flat, since compilers limit nesting."""
        first, parts = e.operands[0], [self.expression(e.operands[1])]
        while isinstance(first, Apply) and first.op is e.op:
            parts.append(self.expression(first.operands[1]))
            first = first.operands[0]
        return f"({f' {_SIGNS[e.op]} '.join([self.expression(first), *reversed(parts)])})"

    def _choice(self, e: Apply) -> str:
        if not e.type.is_aggregate and (found := as_table(e)):
            index, entries = found
            stored = "unsigned char" if e.type == BOOLEAN else value_type(e.type)
            offset = f" - {whole_literal(index.type.low)}" if index.type.low else ""
            table = self._frame.table(stored, map(literal, entries))
            return self._frame.entry(table, f"+{self.expression(index)}{offset}")
        test, yes, no = [self.expression(operand) for operand in e.operands]
        cast = f"({_carrier(self._computed_type(e))})" if e.type.is_word else ""
        return f"({test} ? {cast}{yes} : {cast}{no})"

    def _comparison(self, op: Op, left: Expression, right: Expression) -> str:
        type_ = left.type
        if type_ == STRING:
            left, right = (right, left) if isinstance(left, Literal) else (left, right)
            if isinstance(right, Literal):
                same = self._frame.call("same_as_literal", self._text(left), self._constant_string(right))
            else:
                same = self._frame.call("same_text", self._text(left), self._text(right))
            return f"({'!' * (op is Op.NE)}{same})"
        a, b = self._text(left), self._text(right)
        if type_.kind is Kind.ABSTRACT:
            return f"(({self._host.comparison(type_, op is Op.EQ)}({a}, {b})) != 0)"
        if type_.fields:
            return f"({'!' * (op is Op.NE)}{self._aggregates.equal(type_, a, b)})"
        mixed = type_.is_whole and not type_.kind is right.type.kind is Kind.INTEGER
        if mixed:
            a, b = _cast(_carrier(type_, right.type), left, a), _cast(_carrier(type_, right.type), right, b)
        return f"({a} {_SIGNS[op]} {b})"

    def _constant_string(self, string: Literal) -> str:
        """It may lie in flash, so it is not for the host, which expects RAM and may keep the pointer."""
        return self._frame.table("char", [quoted(str(string.value))])

    # Arithmetic on whole types

    def _computed_type(self, e: Expression) -> Type:
        """Where `integer` is C's `int`, C's rule holds, as in v5: `x * 40000` has 32 bits even if `x` has 16."""
        return _INT32 if e.type.least_width and self._needs_more_than_int(e, e.type) else e.type

    def _needs_more_than_int(self, e: Expression, integer: Type) -> bool:
        if isinstance(e, Literal):
            return not integer.holds(sized(int(e.value), int(e.value)))
        if e.type != integer:
            return not integer.holds(e.type)
        if not isinstance(e, Apply) or OPERATORS[e.op].notation in (Notation.CAST, Notation.SUBSCRIPT):
            return False
        if e not in self._widened:
            numbers = [operand for operand in e.operands if operand.type.is_whole_number]
            self._widened[e] = True in [self._needs_more_than_int(operand, integer) for operand in numbers]
        return self._widened[e]

    def _modulo_width(self, e: Apply, operand: str, before: str = "", after: str = "") -> str:
        type_ = self._computed_type(e)
        return _wrapped(type_, f"{before}({_modular(type_)}){operand}{after}")

    def _has_the_low_bits(self, operand: Apply, e: Apply) -> bool:
        type_ = self._computed_type(operand)
        return _modular(type_) == _modular(e.type) and type_.width >= e.type.width

    def _ring(self, e: Apply) -> str:
        """The result in its modular type. A chain such as `a + b - c` stays flat, since compilers limit nesting."""
        type_, rest = self._computed_type(e), []
        level = (Op.ADD, Op.SUB) if e.op in (Op.ADD, Op.SUB) else (e.op,)

        def operand(part: Expression) -> str:
            if isinstance(part, Apply) and part.op in _RING and self._computed_type(part) == type_:
                return f"({self._ring(part)})"  # only its low bits count
            return _cast(_modular(type_), part, self._text(part))

        first: Expression = e
        while isinstance(first, Apply) and first.op in level and self._computed_type(first) == type_:
            rest.append(f" {_SIGNS[first.op]} {operand(first.operands[1])}")
            first = first.operands[0]
        head = f"({_modular(type_)}){self._text(first)}" if isinstance(first, Literal) else operand(first)
        return head + "".join(reversed(rest))

    def _shift_left(self, e: Apply) -> str:
        number, distance = e.operands
        type_ = self._computed_type(e)
        sure_width = 16 if (type_.least_width or type_.width) <= 16 else 32  # of its modular type
        if distance.type.high < sure_width:
            return self._modulo_width(e, self._text(number), after=f" << {self._text(distance)}")
        return self._modulo_width(e, self._frame.call("shift_left", self._text(number), self._text(distance)))

    def _division(self, e: Apply) -> str:
        dividend, divisor = e.operands
        result, types = self._computed_type(e), [self._computed_type(operand) for operand in e.operands]
        a, b = [_cast(_carrier(*types), operand, self._text(operand)) for operand in (dividend, divisor)]
        if isinstance(divisor, Literal) and divisor.value not in (0, -1):
            return f"({_carrier(result)})({a} {_SIGNS[e.op]} {b})"
        suffix = _DIVISION_SUFFIXES.get(_carrier(*types, result), "_unsigned")
        function = ("divide" if e.op is Op.DIV else "modulo") + suffix
        exact = self._frame.call(function, a, b, self._frame.reporting(e.failure))
        # -32768 / -1 wraps in a 16-bit integer, but not in the `int` that holds it.
        wraps = result.kind is Kind.INTEGER and result.width == 16
        return self._modulo_width(e, exact) if wraps else f"({_carrier(result)}){exact}"

    def _restricted(self, e: Apply) -> str:
        source, text = e.operands[0].type, self._text(e.operands[0])
        if e.type.holds(source):
            return text
        if e.op is Op.NARROW:
            return self._narrowed(e.type, source, text, self._frame.reporting(e.failure))
        if source.high < e.type.low or e.type.high < source.low:
            return f"((void){text}, {self._bounds(e.type, e.type)[source.low > e.type.high]})"
        function = "saturate" if source.signed else "saturate_unsigned"
        return self._frame.call(function, text, *self._bounds(e.type, source))

    def _narrowed(self, type_: Type, source: Type, number: str, reporting: str) -> str:
        """The number if the type holds it, and else the lowest of the type."""
        (low, high), lowest = self._bounds(type_, source), self._bounds(type_, type_)[0]
        if type_.high < source.low or source.high < type_.low:
            low, high = "1", "0"
        function = "narrow_32" if _INT32.holds(source) and _INT32.holds(type_) else "narrow"
        function = function if source.high < 1 << 63 else "narrow_unsigned"
        return f"({value_type(type_)}){self._frame.call(function, number, low, high, lowest, reporting)}"

    def _bounds(self, type_: Type, source: Type) -> tuple[str, str]:
        """The lowest and the highest value of the type, or those of `source` where they are nearer."""
        if type_.least_width:
            self._frame.support.add("int_max")
            return "(-ESTEREL_INT_MAX - 1)" if source.signed else "0", "ESTEREL_INT_MAX"
        return whole_literal(max(type_.low, source.low)), whole_literal(min(type_.high, source.high))

    # Effects

    def effects(self, effects: Iterable[Effect]) -> str:
        return "\n".join([self._effect(effect) for effect in effects])

    def _effect(self, effect: Effect) -> str:
        calls, rest = self._calls_first(operands(effect))
        match effect:
            case Store():
                statement = self._store(effect.cell, rest[-1], rest[0] if effect.index else None)
            case Invoke():
                statement = self._invoke(effect, rest)
            case Require(Literal(_, False)):
                statement = self._frame.call("fail", self._frame.reporting(effect.failure)) + ";"
            case Require():
                statement = self._fail_if(self.condition(rest[0], holds=False), effect.failure)
            case _:
                assert_never(effect)
        return ";\n".join([*calls, statement])

    def _fail_if(self, condition: str, failure: Failure | None) -> str:
        return f"if ({condition}) {{ {self._frame.call('fail', self._frame.reporting(failure))}; }}"

    def _invoke(self, invoke: Invoke, arguments: Sequence[Expression]) -> str:
        """A string is a value even if it is also a reference, and each reference is brought back into its type."""
        passed = list(map(self.address, invoke.references))
        for argument, text in zip(arguments, self._arguments(arguments), strict=True):
            cells = (cell_of(e) for e in subexpressions(argument) if isinstance(e, Read))
            aliased = argument.type == STRING and any(cell in invoke.references for cell in cells)
            passed.append(self._string_copy(text) if aliased else text)
        statement = f"{self._host.procedure(invoke.procedure)}({', '.join(invoke.procedure.as_declared(passed))});"
        return "\n".join([statement, *filter(None, map(self._readmission, invoke.references))])

    def _readmission(self, cell: Cell) -> str:
        type_, target = cell.type, self._frame.cell(cell)
        if type_.element and needs_admission(type_.element):
            element = self._admitted(read(cell), f"{target}[{self._index}]", type_.element)
            return self._for_each(type_.element, target, 0, type_.length, element)
        return self._store(cell, read(cell), None) if type_ == BOOLEAN or needs_admission(type_) else ""

    def address(self, cell: Cell) -> str:
        self._frame.shared.add(cell)
        return "&" * (not is_passed_as_pointer(cell.type)) + self._frame.cell(cell)

    def _store(self, cell: Cell, value: Expression, index: Expression | None) -> str:
        type_, target = cell.type, self._frame.cell(cell)
        if not type_.element:
            return self._assignment(type_, target, value)
        if index:
            return self._assignment(type_.element, f"{target}[+{self._text(index)}]", value)
        if isinstance(value, Apply) and value.op is Op.FILL:
            first = self._assignment(type_.element, f"{target}[0]", value.operands[0])
            return f"{first}\n{self._for_each(type_.element, target, 1, type_.length, f'{target}[0]')}"
        check = ""
        if isinstance(value, Apply):  # all of it must be defined
            check, value = f"(void){self._text(value)};\n", value.operands[1]
        source = _from_host(type_.element, f"{self._text(value)}[{self._index}]")
        return check + self._for_each(type_.element, target, 0, type_.length, source)

    def _for_each(self, element: Type, target: str, start: int, end: int, source: str) -> str:
        i = self._index
        return f"for (long {i} = {start}; {i} < {end}; {i}++) {{ {self.copy(element, f'{target}[{i}]', source)} }}"

    def _assignment(self, type_: Type, target: str, value: Expression) -> str:
        match value:
            case Apply(_, Op.FIT, (Literal() as string,)):  # the C compiler settles this check
                check = self._fail_if(f"STRLEN <= {len(encode(str(string.value)))}", value.failure)
                return f"{check}\n{self._assignment(type_, target, string)}"
            case Literal() if type_ == STRING:
                return self._frame.call("copy_literal", target, self._constant_string(value), "STRLEN") + ";"
            case Apply(_, Op.WITH_FIELD, (whole, _, index, part)) if self._text(whole) == target:  # `p.x = e`
                field = field_of(value)
                target += self._aggregates.member(field, self._text(index))
                if field.type.fields:
                    return self._assignment(field.type, target, part)
                return f"{target} = {self._as_field(field, part)};"
        return self.copy(type_, target, self._text(value))

    def copy(self, type_: Type, target: str, source: str) -> str:
        """The statement that assigns one value."""
        if type_ == STRING:
            return self._frame.call("copy_text", target, source, "STRLEN") + ";"
        if type_.kind is Kind.ABSTRACT:
            return f"{self._host.assignment(type_)}(&{target}, {source});"
        needs_cast = type_.kind in (Kind.SIZED, Kind.BITS, Kind.ENUM) and type_.is_word and not source.isdigit()
        return f"{target} = {f'({value_type(type_)})' * needs_cast}{source};"


def _declared_as(type_: Type, text: str) -> str:
    """A macro has whatever type its text has: `#define Half 1` is no float. It may also lack parentheses."""
    text = f"({text})"
    return f"({value_type(type_)}){text}" if type_.is_word or type_.is_real else text


def _from_host(type_: Type, text: str) -> str:
    return f"({text} != 0)" if type_ == BOOLEAN else text
