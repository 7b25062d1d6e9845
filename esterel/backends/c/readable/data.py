"""Expressions and actions, within MISRA's rules on types and side effects.

An expression's text has no effect and cannot fail. Its host calls and its checks become statements before it:

    y := F(x) / n        const integer F_result = F(x);
                         if (n == 0) { esterel_fail(ESTEREL_DIVISION); }
                         y = esterel_divide(F_result, n);

Operands are converted to one C type that holds them and the exact result. What must wrap is computed unsigned.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, assert_never

from esterel.backends.c.aggregates import AggregatePrinter, field_of, is_on_words, needs_admission
from esterel.backends.c.host import (
    TEXT,
    HostDeclarations,
    literal,
    passed_range,
    quoted,
    stored_type,
    value_type,
)
from esterel.backends.c.readable.code import Code, conditional, when
from esterel.backends.c.readable.layout import CVariable, Layout, Span, declared
from esterel.ir.grc.actions import Cell, Effect, Invoke, Lifetime, Require, Store, cell_of
from esterel.ir.kernel import data as d
from esterel.ir.kernel.data import Apply, Expression, HostCall, Literal, Read
from esterel.ir.operators import COMPARISONS, Fault, Op
from esterel.ir.ranges import exact_range
from esterel.ir.types import BOOLEAN, STRING, Kind, Type, of_width, sized
from esterel.passes.expressions import as_table
from esterel.support.record import record

MAX_TEXT = 400  # a longer operand gets a name, which also bounds the nesting of parentheses
LITERAL_TEXT = "const char *"

_WORD, _LONG_WORD = "esterel_word", "unsigned long long"
_RANGES = {
    value_type(type_): type_
    for type_ in (of_width(width, signed) for width in (8, 16, 32, 64) for signed in (False, True))
}
_CARRIERS = _WORD, "esterel_int32", "long long", _LONG_WORD
_SIGNS = {Op.EQ: "==", Op.NE: "!=", Op.MOD: "%", Op.NEG: "-", Op.AND: "&&", Op.OR: "||"}  # others are spelled alike
_ON_INTEGERS = {
    Op.ADD: "add", Op.SUB: "subtract", Op.MUL: "multiply", Op.NEG: "negate", Op.DIV: "divide", Op.MOD: "modulo",
}  # fmt: skip
_BITWISE = Op.BIT_NOT, Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR
_OPPOSITES = {" == ": " != ", " != ": " == "}
_SPANS = {Lifetime.KEPT: Span.KEPT, Lifetime.FLAG: Span.FLAG, Lifetime.SCRATCH: Span.SCRATCH}


class CText(NamedTuple):
    text: str
    type: str
    sign: str = ""  # of its outermost operator, if it needs parentheses as an operand
    number: int | None = None  # of a whole literal

    @property
    def operand(self) -> str:
        return f"({self.text})" if self.sign else self.text


_ROOM = CText("(long)(STRLEN)", "long")  # the user's header, which may define it, comes after the support functions


def negation(test: CText) -> CText:
    if test.sign == "!":
        return CText(test.text[1:], "bool")
    for sign, opposite in _OPPOSITES.items():
        if test.sign == sign.strip() and sum(map(test.text.count, _OPPOSITES)) == 1 and '"' not in test.text:
            return CText(test.text.replace(sign, opposite), "bool", opposite.strip())
    return CText(f"!{test.operand}", "bool", "!")


def junction(sign: str, tests: Sequence[CText]) -> CText:
    """`sign` is && or ||."""
    if len(tests) < 2:
        return tests[0] if tests else CText("true" if sign == "&&" else "false", "bool")
    return CText(f" {sign} ".join([t.text if t.sign in (sign, "!") else t.operand for t in tests]), "bool", sign)


def choice(test: CText, yes: Code, no: Code) -> Code:
    return conditional(test.text, negation(test).text, yes, no)


def _infix(left: CText, sign: str, right: CText, type_: str) -> CText:
    return CText(f"{left.operand} {sign} {right.operand}", type_, sign)


@record
class DataContext:
    """What the data of one program draws on."""

    layout: Layout
    host: HostDeclarations
    integer: Type
    checks: bool
    shared: set[Cell]  # the cells whose address the host gets, which therefore have its type for a boolean
    support: set[str]  # the sections of runtime/readable/support.c that are used
    cells: dict[Cell, CVariable]
    fallback: Callable[[Apply, list[str]], str]  # prints an operator that is not known here
    aggregates: AggregatePrinter
    enumerations: dict[str, Type]  # by name


class ReadableData:
    """`port` gives the value of a sensor or an input, and says whether it comes straight from the host."""

    def __init__(self, context: DataContext, port: Callable[[d.Signal], tuple[str, bool]]) -> None:
        self._context = context
        self._layout = context.layout
        self._port = port
        self._ranges = _RANGES | {"integer": context.integer}
        self._ranges |= {name: passed_range(type_) for name, type_ in context.enumerations.items()}
        self._out: Code = []

    def variable(self, cell: Cell) -> CVariable:
        cells = self._context.cells
        if cell not in cells:
            name = cell.name + "_value" * bool(cell.signal and cell.signal.name == cell.name)
            type_, dimensions = stored_type(cell.type)
            type_ = "bool" if type_ == "boolean" and cell not in self._context.shared else type_
            made = cells[cell] = self._layout.variable(name, type_, cell.place.instance, _SPANS[cell.lifetime])
            made.dimensions, made.signal = dimensions, cell.signal
            made.is_small = not dimensions and cell.type.kind is not Kind.ABSTRACT and not cell.type.is_aggregate
            if made.is_small and type_ != "bool":
                made.zero = literal(Literal(cell.type, 0.0))[1:-1] if cell.type.is_real else self._number(0, type_).text
        return cells[cell]

    def test(self, e: Expression) -> tuple[Code, CText]:
        self._out = []
        return self._out, self._value(e)

    def host_value(self, e: Expression) -> tuple[Code, str]:
        self._out = []
        return self._out, self._converted(self._value(e), value_type(e.type)).text

    def effects(self, effects: Iterable[Effect]) -> Code:
        code: Code = []
        for effect in effects:
            self._out = []
            match effect:
                case Store():
                    self._store(effect)
                case Invoke():
                    self._invoke(effect)
                case Require() if isinstance(effect.condition, Literal) and not effect.condition.value:
                    self._out.append(self.failure(effect.failure.fault))
                case Require():
                    self._check(negation(self._value(effect.condition)), effect.failure.fault)
                case _:
                    assert_never(effect)
            code += self._out
        return code

    def failure(self, fault: Fault) -> str:
        self._context.support.add("fail")
        return f"esterel_fail(ESTEREL_{fault.name});"

    def _check(self, wrong: CText, fault: Fault) -> None:
        if self._context.checks:
            self._out += when(wrong.text, [self.failure(fault)])

    def _call(self, function: str, type_: str, *arguments: CText) -> CText:
        self._context.support.add(function)
        return CText(f"esterel_{function}({', '.join([argument.text for argument in arguments])})", type_)

    def _temporary(self, hint: str, value: CText, constant: bool = True) -> CText:
        name = self._layout.variable(hint, value.type, None, Span.TEMPORARY).read
        is_plain = value.type == "bool" or value.type in self._ranges or value.type in ("boolean", "float", "double")
        self._out.append(f"{'const ' * (constant and is_plain)}{declared(value.type, name)} = {value.text};")
        return CText(name, value.type)

    def _named(self, hint: str, value: CText) -> CText:
        """For a value that is used twice."""
        return self._temporary(hint, value) if value.sign or "(" in value.text and value.number is None else value

    def _apart(self, e: Expression) -> tuple[Code, CText]:
        """For an operand that may not be evaluated."""
        outer, self._out = self._out, []
        value = self._value(e)
        inner, self._out = self._out, outer
        return inner, value

    # Types

    def _number(self, number: int, type_: str) -> CText:
        range_ = self._ranges.get(type_, self._context.integer)
        number = range_.wrap(number)
        suffix = "u" * (not range_.signed) + "LL" * (range_.width > 32)
        if number == range_.low and range_.width > 15 and range_.signed:  # C would negate a number that is too large
            return CText(f"({number + 1}{suffix} - 1{suffix})", type_, number=number)
        return CText(f"{number}{suffix}", type_, "-" * (number < 0), number)

    def _converted(self, value: CText, type_: str) -> CText:
        """MISRA lets the result of an operator only be narrowed. For anything else it first gets a name."""
        old, new = self._ranges.get(value.type), self._ranges.get(type_)
        if value.number is not None:
            return self._number(value.number, type_)
        if value.type == type_ or old and new and (old.low, old.high) == (new.low, new.high) or type_ == LITERAL_TEXT:
            return value._replace(type=type_)
        if (value.type, type_) == ("boolean", "bool"):
            return CText(f"{value.operand} != 0", type_, "!=")
        if type_ == "boolean":
            return CText({"true": "1", "false": "0"}.get(value.text, f"{value.operand} ? 1 : 0"), type_, "?")
        if value.sign and old and new and (old.signed != new.signed or old.width < new.width):
            value = self._temporary("exact", value)
        return CText(f"({type_}){value.operand}", type_)

    def _carrier(self, *types: Type) -> str | None:
        return next((name for name in _CARRIERS if all(map(_RANGES[name].holds, types))), None)

    def _from_host(self, value: CText, type_: Type) -> CText:
        """The host may give anything that its C type holds, whereas indices rely on the declared range."""
        if type_ == BOOLEAN:
            return self._converted(value, "bool")
        if not needs_admission(type_):
            return value
        if type_.enumerators or type_.is_aggregate:
            wrong = self._temporary("wrong", CText("0", "int"), constant=False)
            admitted = self._context.aggregates.admitted(type_, value.text, f"&{wrong.text}, 1")
            value = self._temporary("admitted", CText(admitted, value_type(type_)))
            self._check(CText(f"{wrong.text} != 0", "bool", "!="), Fault.RANGE)
            return value
        source = _RANGES.get(value.type, _RANGES["esterel_int32"])
        return self._restricted(self._converted(value, value_type(source)), source, type_, checked=True)

    # Expressions

    def _value(self, e: Expression) -> CText:
        host = self._context.host
        match e:
            case Literal(value=str(text)):
                return CText(_string(text), LITERAL_TEXT)
            case Literal() if e.type.is_real:
                return CText(
                    literal(e) if "/" in literal(e) or "-" in literal(e)[:2] else literal(e)[1:-1], e.type.name
                )
            case Literal():
                return CText(str(bool(e.value)).lower(), "bool") if e.type == BOOLEAN else self._literal(e)
            case Read():
                variable = self.variable(cell_of(e))
                value = CText(variable.read, TEXT if e.type == STRING else variable.type)
                if e.type.element:
                    return value
                return self._from_host(value, e.type) if e.variable in self._context.shared else value
            case d.Value():
                text, is_raw = self._port(e.signal)
                value = CText(text, value_type(e.type) if is_raw or e.type != BOOLEAN else "bool")
                if text.endswith("()"):
                    value = self._temporary(e.signal.name, value)
                return self._from_host(value, e.type) if is_raw else value
            case d.HostConstant():
                value = CText(host.constant(e.constant), value_type(e.type))
                return self._from_host(self._temporary(f"{e.constant.name}_value", value), e.type)
            case HostCall():
                text = f"{host.function(e.function)}({', '.join(self._arguments(e.operands))})"
                value = self._temporary(f"{e.function.name}_result", CText(text, value_type(e.type)))
                return self._from_host(value, e.type)
            case Apply():
                value = self._apply(e)
                return self._temporary("part", value) if len(value.text) > MAX_TEXT else value
            case _:
                assert_never(e)

    def _literal(self, e: Literal) -> CText:
        if e.type.is_aggregate:
            return CText(self._context.aggregates.literal(e.type, int(e.value)), value_type(e.type))
        return CText(literal(e), e.type.name) if e.type.enumerators else self._number(int(e.value), value_type(e.type))

    def _values(self, operands: Sequence[Expression]) -> list[CText]:
        """A string from the host is copied if another call comes before its use, since that may reuse the buffer."""
        calls = [n for n, e in enumerate(operands) if _calls_host(e)] if STRING in [e.type for e in operands] else []
        values, digests = [], {}
        for number, operand in enumerate(operands):
            values.append(self._value(operand))
            if (
                operand.type.is_real and values[-1].sign
            ):  # storing rounds it, on a machine that computes in a wider type
                values[-1] = self._temporary("rounded", values[-1])
            if operand.type == STRING and number in calls[:-1]:
                values[-1] = self._copy_of(values[-1])
                if self._context.checks:
                    digest = self._call("digest", _WORD, values[-1])
                    digests[digest] = self._temporary("digest", digest)
        for now, before in digests.items():  # one that was too long to copy may be lost
            self._check(_infix(now, "!=", before, "bool"), Fault.STRING_LENGTH)
        return values

    def _arguments(self, arguments: Sequence[Expression]) -> list[str]:
        """A function that takes a string may have no prototype, so a literal must then have the right type."""
        values = [
            self._converted(v, value_type(e.type)) for v, e in zip(self._values(arguments), arguments, strict=True)
        ]
        is_loose = any(argument.type == STRING for argument in arguments)
        return [f"({v.type}){v.operand}" if is_loose and v.number is not None else v.text for v in values]

    def _copy_of(self, text: CText) -> CText:
        """The string itself if it is too long for a copy."""
        room = self._layout.variable("text", "char", None, Span.SCRATCH)
        room.dimensions, room.is_small = "[STRLEN]", False
        kept = self._temporary("kept", text, constant=False)
        copying = self._call("copy_text", "void", CText(room.written, TEXT), kept, _ROOM)
        self._out += when(
            self._call("fits", "bool", kept, _ROOM).text, [f"{copying.text};", f"{kept.text} = {room.read};"]
        )
        return kept

    def _apply(self, e: Apply) -> CText:
        op, first, last = e.op, e.operands[0], e.operands[-1]
        if op in (Op.AND, Op.OR):
            return self._connective(_SIGNS[op], first, last)
        if op is Op.CHOOSE:
            return self._choice(e)
        values = self._values(e.operands)
        if op is Op.NOT:
            return negation(values[0])
        if op in (Op.FIELD, Op.WITH_FIELD) or is_on_words(e) or first.type.fields and op in COMPARISONS:
            return self._on_aggregates(e, values)
        if op in COMPARISONS:
            return self._comparison(op, first.type, last.type, *values)
        if op is Op.INDEX:
            return self._element(e, *values)
        if op is Op.REQUIRE:
            length = self._number(first.type.length, _WORD)
            defined = self._call("all_defined", "bool", values[0], length) if first.type.element else values[0]
            self._check(negation(defined), Fault.UNDEFINED)
            return values[1]
        if op is Op.FIT:
            self._check(negation(self._call("fits", "bool", values[0], _ROOM)), Fault.STRING_LENGTH)
            return values[0]
        if op in (Op.SATURATE, Op.NARROW):
            return self._restricted(values[0], first.type, e.type, checked=op is Op.NARROW)
        if e.type.is_real and op in _ON_INTEGERS:
            return self._real(op, e.type.name, values)
        if op in _ON_INTEGERS:
            return self._arithmetic(e, values)
        if op in (*_BITWISE, Op.WRAP, Op.SHIFT_LEFT):
            return self._modular(e, values)
        if op is Op.SHIFT_RIGHT:
            return self._shift_right(e, *values)
        texts = [self._converted(v, value_type(o.type)).operand for v, o in zip(values, e.operands, strict=True)]
        return self._from_host(
            CText(f"({value_type(e.type)}){self._context.fallback(e, texts)}", value_type(e.type)), e.type
        )

    def _on_aggregates(self, e: Apply, values: list[CText]) -> CText:
        printer, type_, texts = self._context.aggregates, value_type(e.type), [value.operand for value in values]
        if e.op is Op.FIELD:
            member = texts[0] + printer.member(field_of(e), texts[2]).replace("[+", "[")
            return CText(f"{member} != 0u", "bool", "!=") if e.type == BOOLEAN else CText(member, type_)
        if e.op is Op.WITH_FIELD:
            stored = self._as_field(field_of(e).type, values[3])
            return CText(printer.with_field(e.type, field_of(e), texts[0], texts[2], stored), type_)
        if e.operands[0].type.fields:
            same = CText(f"{printer.equal(e.operands[0].type, *texts)} != 0", "bool", "!=")
            return same if e.op is Op.EQ else negation(same)
        text = printer.bitwise(
            e.op, e.type, [(operand.type, text) for operand, text in zip(e.operands, texts, strict=True)]
        )
        if e.type == BOOLEAN:
            return CText(f"{text} != 0", "bool", "!=")
        return self._wrapped(CText(text, _LONG_WORD), e.type) if e.type.is_word else CText(text, type_)

    def _as_field(self, type_: Type, value: CText) -> str:
        return f"(unsigned char){value.operand}" if type_ == BOOLEAN else self._converted(value, value_type(type_)).text

    def _connective(self, sign: str, first: Expression, second: Expression) -> CText:
        left = self._value(first)
        before, right = self._apart(second)
        if not before:
            return junction(sign, [left, right])
        result = self._temporary("holds", left, constant=False)
        self._out += when(
            (result if sign == "&&" else negation(result)).text, [*before, f"{result.text} = {right.text};"]
        )
        return result

    def _choice(self, e: Apply) -> CText:
        type_ = "bool" if e.type == BOOLEAN else value_type(e.type)
        if not e.type.is_aggregate and (found := as_table(e)):
            index, entries = found
            table = self._layout.variable("constants", type_, None, Span.TEMPORARY).read
            listed = ", ".join([self._converted(self._value(entry), type_).text for entry in entries])
            self._out.append(f"static const {type_} {table}[{len(entries)}] = {{{listed}}};")
            low = Literal(sized(index.type.low, index.type.low), index.type.low)
            offset = Apply(sized(0, len(entries) - 1), Op.SUB, (index, low), e.place) if low.value else index
            return CText(f"{table}[{self._value(offset).text}]", type_)
        test, arms = self._value(e.operands[0]), []
        for operand in e.operands[1:]:
            outer, self._out = self._out, []
            value = self._converted(self._value(operand), type_)
            if e.type.enumerators and isinstance(operand, Literal):  # C++ warns of an enumerator beside a number
                value = CText(f"({type_}){value.text}", type_)
            arms.append((self._out, value))
            self._out = outer
        (first, yes), (second, no) = arms
        if not first and not second:
            return CText(f"{test.operand} ? {yes.operand} : {no.operand}", type_, "?")
        result = self._layout.variable("chosen", type_, None, Span.TEMPORARY).read
        self._out.append(f"{declared(type_, result)};")
        self._out += choice(test, [*first, f"{result} = {yes.text};"], [*second, f"{result} = {no.text};"])
        return CText(result, type_)

    def _comparison(self, op: Op, type_: Type, other: Type, left: CText, right: CText) -> CText:
        if type_ == STRING:
            same = self._call("same_text", "bool", left, right)
            return same if op is Op.EQ else negation(same)
        if type_.kind is Kind.ABSTRACT:
            call = f"{self._context.host.comparison(type_, op is Op.EQ)}({left.text}, {right.text})"
            return self._converted(self._temporary("compared", CText(call, "boolean")), "bool")
        if type_ == BOOLEAN:
            left, right = self._named("left", left), self._named("right", right)
        if type_.is_whole:
            own = next((value.type for value in (left, right) if value.number is None), left.type)
            common = own if self._ranges[own].holds(type_) and self._ranges[own].holds(other) else None
            for value, rest in (left, right), (right, left):
                if value.number is not None and self._ranges[rest.type].holds(sized(value.number, value.number)):
                    common = rest.type
            common = common or self._carrier(type_, other) or _LONG_WORD
            left, right = self._converted(left, common), self._converted(right, common)
        return _infix(left, _SIGNS.get(op, op.value), right, "bool")

    def _element(self, e: Apply, array: CText, index: CText, flags: CText | None = None) -> CText:
        if flags:
            index = self._named("index", index)
            self._check(CText(f"!{flags.text}[{index.text}]", "bool", "!"), Fault.UNDEFINED)
        return CText(f"{array.text}[{index.text}]", TEXT if e.type == STRING else array.type)

    def _real(self, op: Op, type_: str, values: list[CText]) -> CText:
        if op is Op.MUL:
            return self._call(f"multiply_{type_}", type_, *values)
        return (
            CText(f"-{values[0].operand}", type_, "-")
            if op is Op.NEG
            else _infix(values[0], op.value, values[1], type_)
        )

    # Whole numbers

    def _arithmetic(self, e: Apply, values: list[CText]) -> CText:
        op, types = e.op, [operand.type for operand in e.operands]
        divides = op in (Op.DIV, Op.MOD)
        is_safe = values[-1].number not in (None, 0, -1)
        if divides and not is_safe:
            values[1] = self._named("divisor", values[1])
            if e.failure and types[1].low <= 0 <= types[1].high:
                self._check(_infix(values[1], "==", self._number(0, values[1].type), "bool"), Fault.DIVISION)
        if {type_.kind for type_ in (e.type, *types)} == {Kind.INTEGER}:
            values = [self._converted(value, "integer") for value in values]
            if not (divides and is_safe):
                return self._call(_ON_INTEGERS[op], "integer", *values)
            return _infix(values[0], _SIGNS.get(op, op.value), values[1], "integer")
        exact = exact_range(op, *types)
        assert exact
        carrier = self._carrier(exact, *types, *[sized(-1, 0)] * (op is Op.NEG))
        if not divides and not (carrier and e.type.holds(exact)):
            return self._modular(e, values)
        carrier = carrier or "long long"
        left, *others = self._operands(values, carrier)
        if not others:
            return CText(f"-{left.operand}", carrier, "-")
        result = _infix(left, _SIGNS.get(op, op.value), others[0], carrier)
        if divides and not is_safe:  # the lowest number modulo -1 overflows in C
            avoided = [n for n in (0, -1)[: 1 + (op is Op.MOD)] if types[1].low <= n <= types[1].high]
            if avoided:
                test = junction("||", [_infix(others[0], "==", self._number(n, carrier), "bool") for n in avoided])
                result = CText(f"{test.operand} ? {self._number(0, carrier).text} : {result.operand}", carrier, "?")
        return result if e.type.holds(exact) else self._wrapped(self._converted(result, _unsigned(e.type)), e.type)

    def _operands(self, values: list[CText], type_: str) -> list[CText]:
        """A bare literal may have only 16 bits, which does no harm beside an operand of the full type."""
        first, *others = [self._converted(value, type_) for value in values]
        if first.number is not None and all(other.number is not None for other in others):
            first = CText(f"({type_}){first.operand}", type_)
        return [first, *others]

    def _modular(self, e: Apply, values: list[CText]) -> CText:
        op, word = e.op, _unsigned(e.type)
        exact = e.operands[0].type if op is Op.WRAP else exact_range(op, *[operand.type for operand in e.operands])
        if op is Op.WRAP and exact and e.type.holds(exact):
            return values[0]
        if op is Op.SHIFT_LEFT:
            bits = self._shifted(self._operands(values[:1], word)[0], "<<", values[1], e.operands[1].type)
        else:
            first, *others = self._operands(values, word)
            if op is Op.NEG:
                bits = _infix(self._number(0, word), "-", first, word)
            elif others:
                bits = _infix(first, op.value, others[0], word)
            else:
                bits = CText(f"~{first.operand}", word, "~") if op is Op.BIT_NOT else first
        return bits if exact and not e.type.signed and e.type.holds(exact) else self._wrapped(bits, e.type)

    def _wrapped(self, bits: CText, type_: Type) -> CText:
        """The number whose low bits are those of an unsigned value."""
        word, width = bits.type, _RANGES[bits.type].width
        suffix = "u" + "LL" * (width > 32)
        if bits.number is not None:
            return self._number(type_.wrap(bits.number), value_type(type_))
        if type_.width < width:
            bits = _infix(bits, "&", CText(f"{(1 << type_.width) - 1:#x}{suffix}", word), word)
            if type_.signed:  # copies the sign to the higher bits
                sign = CText(f"{1 << type_.width - 1:#x}{suffix}", word)
                bits = _infix(_infix(bits, "^", sign, word), "-", sign, word)
        return self._converted(bits, value_type(of_width(width, True))) if type_.signed else bits

    def _shifted(self, bits: CText, sign: str, distance: CText, range_: Type) -> CText:
        width, distance = _RANGES[bits.type].width, self._converted(distance, _unsigned(range_))
        if (range_.high if distance.number is None else distance.number) < width:
            return _infix(bits, sign, distance, bits.type)
        distance = self._temporary("distance", distance)
        within = _infix(distance, "&", self._number(width - 1, distance.type), distance.type)
        near = _infix(distance, "<", self._number(width, distance.type), "bool")
        shifted, zero = _infix(bits, sign, within, bits.type), self._number(0, bits.type)
        return CText(f"{near.operand} ? {shifted.operand} : {zero.text}", bits.type, "?")

    def _shift_right(self, e: Apply, value: CText, distance: CText) -> CText:
        source, range_ = e.operands[0].type, e.operands[1].type
        if source.signed:
            is_long = max(source.width, range_.width) > 32
            name, type_, word = ("_long", "long long", _LONG_WORD) if is_long else ("", "esterel_int32", _WORD)
            given = self._converted(value, type_), self._converted(distance, word)
            result = self._call(f"shift_right{name}", type_, *given)
        else:
            result = self._shifted(self._operands([value], _unsigned(source))[0], ">>", distance, range_)
        exact = exact_range(Op.SHIFT_RIGHT, source, range_)
        if exact and e.type.holds(exact):
            return result
        return self._wrapped(self._converted(result, _unsigned(e.type)), e.type)

    def _restricted(self, value: CText, source: Type, type_: Type, checked: bool) -> CText:
        """Outside the type, the nearest of its values or, if that is `checked`, an error and the lowest."""
        if type_.holds(source):
            return value
        value, own = self._named("exact", value), value_type(type_)
        result = self._temporary("in_range", self._converted(value, own), constant=False)
        reports = [self.failure(Fault.RANGE)] * (checked and self._context.checks)
        if source.high < type_.low or source.low > type_.high:
            nearest = type_.low if checked or source.high < type_.low else type_.high
            self._out += [*reports, f"{result.text} = {self._number(nearest, own).text};"]
            return result
        sides = {"<": type_.low} if source.low < type_.low else {}
        sides |= {">": type_.high} if source.high > type_.high else {}
        tests = {bound: _infix(value, sign, self._number(bound, value.type), "bool") for sign, bound in sides.items()}
        if checked or len(tests) < len(sides):
            each = [_infix(value, sign, self._number(bound, value.type), "bool") for sign, bound in sides.items()]
            tests = {type_.low: junction("||", each)}
        for bound, test in tests.items():
            self._out += when(test.text, [*reports, f"{result.text} = {self._number(bound, own).text};"])
        return result

    # Effects

    def _store(self, store: Store, from_host: bool = False) -> None:
        variable, type_, value = self.variable(store.cell), store.cell.type, store.value
        if isinstance(value, Apply) and value.op is Op.WITH_FIELD and _is_read_of(value.operands[0], store.cell):
            field, (position, part) = field_of(value), self._values(value.operands[2:])
            member = self._context.aggregates.member(field, position.text).replace("[+", "[")
            self._out.append(f"{variable.written}{member} = {self._as_field(field.type, part)};")
        elif not type_.element:
            self._assign(type_, CText(variable.written, variable.type), self._value(value), variable.address)
        elif store.index:
            target = f"{variable.written}[{self._value(store.index).text}]"
            self._assign(type_.element, CText(target, variable.type), self._value(value))
        else:
            index = self._layout.variable("i", _WORD, None, Span.TEMPORARY).read
            if isinstance(value, Apply) and value.op is Op.FILL:
                element = self._named("element", self._value(value.operands[0]))
            else:
                source = self._value(value)
                element = CText(f"{source.text}[{index}]", source.type)
            before, self._out = self._out, []
            element = self._from_host(element, type_.element) if from_host else element
            self._assign(type_.element, CText(f"{variable.written}[{index}]", variable.type), element)
            self._out = [
                *before,
                f"for ({_WORD} {index} = 0u; {index} < {type_.length}u; {index}++) {{",
                self._out,
                "}",
            ]

    def _assign(self, type_: Type, target: CText, value: CText, address: str = "") -> None:
        if type_ == STRING:
            self._out.append(self._call("copy_text", "void", target, value, _ROOM).text + ";")
        elif type_.kind is Kind.ABSTRACT:
            self._out.append(f"{self._context.host.assignment(type_)}({address or '&' + target.text}, {value.text});")
        else:
            text = self._converted(value, target.type).text
            last = self._out[-1] if self._out else ""
            if isinstance(last, str) and last.startswith(f"const {target.type} {text} = "):  # it needs no name
                text = str(self._out.pop()).partition(" = ")[2].removesuffix(";")
            self._out.append(f"{target.text} = {text};")

    def _invoke(self, invoke: Invoke) -> None:
        """A string is a value even if it is also a reference, and each reference is brought back into its type."""
        arguments = self._arguments(invoke.arguments)
        for number, argument in enumerate(invoke.arguments):
            reads = [e.variable for e in d.subexpressions(argument) if isinstance(e, Read)]
            if argument.type == STRING and any(cell in invoke.references for cell in reads):
                arguments[number] = self._copy_of(CText(arguments[number], TEXT)).text
        passed = [self.variable(cell).address for cell in invoke.references]
        passed = invoke.procedure.as_declared(passed + arguments)
        self._out.append(f"{self._context.host.procedure(invoke.procedure)}({', '.join(passed)});")
        for cell in invoke.references:
            if needs_admission(cell.type.element or cell.type):
                self._store(Store(cell, Read(cell.type, cell, cell.place)), from_host=True)


def _string(text: str) -> str:
    """MISRA wants each octal escape to end at the next one, or at the end of a literal."""
    spelled = re.sub(r"\\(134|042|077)", lambda escape: "\\" + chr(int(escape[1], 8)), quoted(text))
    return re.sub(r'(\\[^0-7])|(\\[0-7]{3})(?!\\|"$)', lambda escape: escape[1] or escape[2] + '" "', spelled)


def _is_read_of(e: Expression, cell: Cell) -> bool:
    return isinstance(e, Read) and e.variable is cell


def _calls_host(root: Expression) -> bool:
    return any(isinstance(e, HostCall) for e in d.subexpressions(root))


def _unsigned(type_: Type) -> str:
    return _WORD if type_.width <= 32 else _LONG_WORD
